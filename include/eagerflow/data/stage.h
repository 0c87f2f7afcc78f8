// How to write a source or a transformation. A Stage describes it, and opens a Stream for each
// pass:
//
//   Dataset lines(std::string path) {
//     return pipeline::make_dataset({
//         .name = "lines",
//         .open = [path](const Pass&) {
//           return stream_of([file = File(path)]() mutable -> std::optional<Chunk> {
//             std::vector<std::string> lines = file.read_some_lines();
//             if (lines.empty()) return std::nullopt;
//             return Chunk::of_rows(constant(lines), std::ssize(lines));
//           });
//         },
//         .spec = [] { return Nest(spec_tensor({DType::String, {}})); },
//     });
//   }
//
// Elements travel in chunks, so that small ones cost no allocation each. A stream gives as many as
// it has at hand, about kChunkBytes if it has to make them, and one at a time if making them runs
// the user's code. If element n is bad, it gives those before n, and throws on the next call.
#pragma once

#include "eagerflow/data/dataset.h"

namespace ef::pipeline {

inline constexpr int64_t kChunkBytes = 128 << 10;

/// One element, or several that are stacked along axis 0 of each tensor. Never empty.
struct Chunk {
  static Chunk of(Nest element) { return {std::move(element), 1, false}; }
  /// `rows` holds only plain tensors.
  static Chunk of_rows(Nest rows, int64_t count) { return {std::move(rows), count, true}; }

  /// These share the chunk's memory.
  Nest element(int64_t index) const;
  Chunk slice(int64_t first, int64_t length) const;

  Nest values;
  int64_t count = 1;
  bool stacked = false;
};

/// One thread at a time calls a stream, but not always the same one.
class Stream {
 public:
  virtual ~Stream() = default;
  /// It is called again after it throws, but not after it returns nothing.
  virtual std::optional<Chunk> next() = 0;
};
using StreamPtr = std::unique_ptr<Stream>;

template <class Next>
StreamPtr stream_of(Next next) {
  struct CallableStream final : Stream {
    explicit CallableStream(Next&& given) : callable(std::move(given)) {}
    std::optional<Chunk> next() override { return callable(); }
    Next callable;
  };
  return StreamPtr(new CallableStream(std::move(next)));
}

/// Hands out a stream's elements in portions of the caller's choice.
class Reader {
 public:
  /// One that has ended.
  Reader() = default;
  explicit Reader(StreamPtr stream) : stream_(std::move(stream)) {}

  /// Gets a chunk unless an element is at hand. False at the end.
  bool fill() { return available() > 0 || pull(); }
  int64_t available() const { return chunk_.count - used_; }
  bool ended() const { return !stream_ && available() == 0; }
  /// Whether what is at hand is stacked.
  bool stacked() const { return chunk_.stacked; }

  /// From 1 to `most` elements, or nothing at the end.
  std::optional<Chunk> next(int64_t most = INT64_MAX);
  std::optional<Nest> next_element();
  /// Returns how many there were to skip.
  int64_t skip(int64_t count);
  /// The first `count` of the elements at hand, which stay there.
  Chunk peek(int64_t count) const { return chunk_.slice(used_, count); }

 private:
  bool pull();
  /// As fill(), but a long chunk that is read in small parts can be interrupted too.
  bool fill_to_read();

  StreamPtr stream_;
  Chunk chunk_{Nest(), 0, false};
  int64_t used_ = 0;
  uint8_t reads_ = 0;
};

/// What a stage's random choices in one pass derive from.
struct Draws {
  /// The stage's own, for choices without a seed.
  int64_t key = 0;
  /// Differs from pass to pass, and agrees between stages that have been through the same passes.
  int64_t pass = 0;
};

struct Run;

/// One pass over one stage. Copying it is cheap.
class Pass {
 public:
  Pass(Dataset dataset, Ref<const Run> run) : dataset_(std::move(dataset)), run_(std::move(run)) {}

  Reader open() const;
  /// Starts a pass over one of the stage's inputs.
  Reader input(size_t index = 0) const;
  /// Starts a pass over a dataset that is not an input, such as element `number`'s.
  Reader nested(const Dataset& dataset, int64_t number) const;
  /// The same pass with other draws.
  Pass repetition(int64_t number) const;

  /// Needs Stage::random_key.
  Draws draws() const;
  /// The pass only finds out what the elements look like: it leaves no trace and starts no thread.
  bool is_probe() const;
  /// The value of a tensor in Stage::tensors.
  Tensor value_of(const Tensor& tensor) const;

 private:
  static constexpr int64_t kNotNumbered = -1;

  Dataset dataset_;
  Ref<const Run> run_;
  int64_t first_draws_ = 0;  // among the run's
  uint64_t salt_ = 0;
};

/// Each count is a number, kInfiniteCardinality or kUnknownCardinality.
struct Extent {
  Extent() = default;
  Extent(int64_t count) : cardinality(count), distinct(count) {}

  int64_t cardinality = kUnknownCardinality;
  /// The elements if nothing were repeated.
  int64_t distinct = kUnknownCardinality;
  /// The rows of those, if they are batches.
  int64_t examples = kUnknownCardinality;
};

struct Stage {
  std::string name;
  std::vector<Dataset> inputs;
  /// The stage outlives its streams.
  std::function<StreamPtr(const Pass&)> open;
  /// The default is the first input's. If it gives nothing, the first elements are looked at.
  std::function<std::optional<Nest>()> spec;
  Extent extent;
  /// For a stage that makes random choices: see new_random_key().
  std::optional<int64_t> random_key;
  /// Making its elements runs code that may have effects.
  bool has_effects = false;
  /// Finding its spec runs the user's code or reads elements.
  bool spec_is_costly = false;
  /// What explain() says after the name. The argument is the language of the user's functions.
  std::function<std::string(std::string_view)> detail;
  /// The tensors that it holds, which may be pending or symbolic.
  std::vector<Tensor> tensors;
};

Dataset make_dataset(Stage stage);
const Extent& extent_of(const Dataset& dataset);
/// The symbolic tensors that a dataset was made from.
std::vector<Tensor> symbolic_sources(const Dataset& dataset);
/// Drawn from the global stream.
int64_t new_random_key();

/// Throws if the user has interrupted the program, or if this thread works for an iterator that is
/// gone. Readers call it; so does any other loop that may take long. Let all that it throws pass.
void check_stop();
/// For a host that is shutting down: after this, no pipeline's thread starts on another element.
void halt_threads();

}  // namespace ef::pipeline
