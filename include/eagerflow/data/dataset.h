// Input pipelines:
//
//   auto data = ef::Dataset::from_tensor_slices({images, labels})
//                   .map(ef::pure([](ef::Tensor x, ef::Tensor y) { return ef::Nest{x / 255, y}; }))
//                   .shuffle(1000)
//                   .batch(32)
//                   .prefetch();
//   for (const ef::Nest& batch : data) use(batch[0], batch[1]);
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "eagerflow/data/element_function.h"

namespace ef {

namespace pipeline {
class Node;
}
class DatasetIterator;

/// For a buffer size or a number of parallel calls: let the pipeline choose.
inline constexpr int64_t kAutotune = -1;
inline constexpr int64_t kInfiniteCardinality = -1;
inline constexpr int64_t kUnknownCardinality = -2;

/// How padded_batch() pads. Each is None, one tensor for all components, or has the element's
/// structure, where None stands for the default.
struct BatchPadding {
  /// Integer vectors. A size of -1, the default, is the largest in the batch.
  Nest shapes;
  /// Scalars. The default is zero or the empty string.
  Nest values;
};

struct BucketOptions {
  BatchPadding padding;
  /// Pads each unspecified size to one less than the bucket's upper boundary.
  bool pad_to_bucket_boundary = false;
  bool no_padding = false;
  bool drop_remainder = false;
};

struct SampleOptions {
  std::optional<int64_t> seed;
  /// Ends when a dataset that has ended is chosen, instead of going on with the others.
  bool stop_on_empty_dataset = false;
  bool rerandomize_each_iteration = true;
};

/// An immutable description of a sequence of elements. Copying one is cheap. An element is a Nest
/// of tensors and of nested datasets; a list at its top becomes a tuple, which fit() reads as
/// (x, y).
class Dataset {
 public:
  /// Gives the next element, or nothing at the end.
  using Generator = std::function<std::optional<Nest>()>;

  explicit Dataset(Ref<const pipeline::Node> node) : node_(std::move(node)) {}

  /// The one element `element`.
  static Dataset from_tensors(const Nest& element);
  /// The slices of `tensors` along axis 0.
  static Dataset from_tensor_slices(const Nest& tensors);
  /// These elements, whose structures and dtypes have to agree.
  static Dataset from_list(const std::vector<Nest>& elements);
  /// `start` is called once for each pass. Elements have to match `spec`: see element_spec().
  static Dataset from_generator(std::function<Generator()> start, const Nest& spec);
  static Dataset range(int64_t stop) { return range(0, stop); }
  static Dataset range(int64_t start, int64_t stop, int64_t step = 1, DType dtype = int64);
  static Dataset counter(int64_t start = 0, int64_t step = 1, DType dtype = int64);
  /// Endless int64 scalars in [0, 2^32).
  static Dataset random(std::optional<int64_t> seed = {}, bool rerandomize_each_iteration = true);

  /// Tuples of one element of each dataset, until the shortest ends.
  static Dataset zip(const std::vector<Dataset>& datasets);
  /// The same, for any structure of nested datasets.
  static Dataset zip_nested(const Nest& datasets);
  /// Takes each element from a dataset that is drawn by weight. No weights means equal ones.
  static Dataset sample_from_datasets(std::vector<Dataset> datasets,
                                      std::vector<double> weights = {}, SampleOptions options = {});
  /// The same, with a vector of weights for each draw.
  static Dataset sample_from_datasets(std::vector<Dataset> datasets, const Dataset& weights,
                                      SampleOptions options = {});
  /// Takes each element from the dataset whose number `choices` gives.
  static Dataset choose_from_datasets(std::vector<Dataset> datasets, const Dataset& choices,
                                      bool stop_on_empty_dataset = true);
  Dataset concatenate(const Dataset& other) const;
  Dataset enumerate(int64_t start = 0) const;

  /// Parallel calls keep the order of the elements.
  Dataset map(ElementFunction function, std::optional<int64_t> parallel_calls = {}) const;
  Dataset filter(ElementFunction predicate) const;
  Dataset take_while(ElementFunction predicate) const;
  /// `function` maps (state, element) to (new state, result).
  Dataset scan(const Nest& initial_state, ElementFunction function) const;
  /// Joins the datasets that `function` returns.
  Dataset flat_map(ElementFunction function) const;
  /// Takes `block_length` elements in turn from `cycle_length` datasets that `function` returns.
  Dataset interleave(ElementFunction function, int64_t cycle_length = kAutotune,
                     int64_t block_length = 1, std::optional<int64_t> parallel_calls = {}) const;

  /// A negative count means all elements, or for ever.
  Dataset take(int64_t count) const;
  Dataset skip(int64_t count) const;
  Dataset repeat(int64_t count = -1) const;
  /// Elements `index`, `index + count`, `index + 2 * count` and so on.
  Dataset shard(int64_t count, int64_t index) const;
  /// Draws each element from the next `buffer_size`; kUnknownCardinality stands for all.
  Dataset shuffle(int64_t buffer_size, std::optional<int64_t> seed = {},
                  bool reshuffle_each_iteration = true) const;
  /// Keeps in memory the elements of the first pass that reaches the end without an error.
  Dataset cache() const;
  /// Computes up to `buffer_size` elements ahead, on another thread if that pays.
  Dataset prefetch(int64_t buffer_size = kAutotune) const;
  /// Declares the cardinality. A pass that finds another throws FailedPrecondition.
  Dataset assert_cardinality(int64_t expected) const;
  /// Drops each element whose computation throws something that `ignores` accepts.
  Dataset ignore_errors(std::function<bool(const std::exception&)> ignores) const;
  /// The same elements. `owner` lives as long as anything uses the result.
  Dataset keeping(Ref<RefCounted> owner) const;

  Dataset batch(int64_t size, bool drop_remainder = false) const;
  Dataset padded_batch(int64_t size, BatchPadding padding = {}, bool drop_remainder = false) const;
  /// Each component whose shape may vary becomes a ragged tensor.
  Dataset ragged_batch(int64_t size, bool drop_remainder = false) const;
  Dataset unbatch() const;
  /// Divides the rows of the batches anew, into batches of these sizes in turn.
  Dataset rebatch(std::vector<int64_t> sizes, bool drop_remainder = false) const;
  /// Each component of each window is a nested dataset. The default `shift` is `size`.
  Dataset window(int64_t size, std::optional<int64_t> shift = {}, int64_t stride = 1,
                 bool drop_remainder = false) const;
  /// Collects elements by their integer `key`. Each group of `window_size(key)`, and what is left
  /// at the end, goes as (key, nested dataset) to `reduce`, whose datasets are joined.
  Dataset group_by_window(ElementFunction key, ElementFunction reduce,
                          ElementFunction window_size) const;
  /// Padded batches of elements of similar length. There is one more batch size than boundaries.
  Dataset bucket_by_sequence_length(ElementFunction length, std::vector<int64_t> boundaries,
                                    std::vector<int64_t> batch_sizes,
                                    BucketOptions options = {}) const;

  /// `function` maps (state, element) to the new state. Tapes see its ops.
  Nest reduce(const Nest& initial_state, const ElementFunction& function) const;
  /// Throws InvalidArgument unless there is exactly one element.
  Nest get_single_element() const;

  /// The number of elements, kInfiniteCardinality or kUnknownCardinality.
  int64_t cardinality() const;
  /// An element whose tensors are symbolic and have only a dtype and a shape. This traces the
  /// functions that are not pure; if that fails, it looks at the first few elements.
  Nest element_spec() const;
  /// A line for each stage, which tells how its function is run.
  std::string explain(std::string_view language = "C++") const;

  /// The dataset as a component of an element, and back.
  Nest as_element() const;
  static bool is_nested(const Nest& component);
  static Dataset nested(const Nest& component);

  class Cursor;
  struct End {};
  Cursor begin() const;
  End end() const { return {}; }

  const pipeline::Node& node() const;

 private:
  Ref<const pipeline::Node> node_;
};

/// A tensor for an element_spec().
Tensor spec_tensor(const TensorType& type);

/// One pass over a dataset. Threads may share it. Destroying it stops the pipeline's threads.
class DatasetIterator {
 public:
  /// What an iterator over the same pipeline needs to go on from here, also in another process.
  using Position = std::vector<int64_t>;
  /// Values for symbolic tensors that the dataset was made from.
  using Feeds = std::vector<std::pair<Tensor, Tensor>>;

  explicit DatasetIterator(const Dataset& dataset, Feeds feeds = {});
  DatasetIterator(DatasetIterator&&) noexcept;
  DatasetIterator& operator=(DatasetIterator&&) noexcept;
  ~DatasetIterator();

  /// The next element, or nothing at the end. What an element's computation throws is thrown in
  /// its place, and the pass can go on afterwards.
  std::optional<Nest> next();

  Position position() const;
  /// The next call of next() computes the earlier elements again, and drops them.
  void restore(const Position& position);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// For range-based loops.
class Dataset::Cursor {
 public:
  explicit Cursor(const Dataset& dataset) : iterator_(dataset), element_(iterator_.next()) {}
  const Nest& operator*() const { return *element_; }
  void operator++() { element_ = iterator_.next(); }
  bool operator==(End /*end*/) const { return !element_; }

 private:
  DatasetIterator iterator_;
  std::optional<Nest> element_;
};

inline Dataset::Cursor Dataset::begin() const { return Cursor(*this); }

}  // namespace ef
