// Batches of arrays that stay where they are: only one batch at a time is copied and converted.
#pragma once

#include <vector>

#include "eagerflow/core/small_vector.h"
#include "eagerflow/data/batch_source.h"

namespace ef {

/// An array that is read by rows, which are its slices along axis 0.
class Rows : public RefCounted {
 public:
  virtual int64_t count() const = 0;
  /// The rows with these numbers, each of which is in range, as a tensor.
  virtual Tensor gather(std::span<const int64_t> numbers) const = 0;
  /// Says that these rows will be gathered next.
  virtual void anticipate(std::span<const int64_t> /*numbers*/) const {}
};

/// Memory that someone else owns, laid out in any way.
struct StridedArray {
  const void* data = nullptr;
  TensorType type;
  /// In bytes, for each axis.
  SmallVector<int64_t, kMaxRank> strides;
  /// Keeps `data` alive.
  Ref<RefCounted> owner;
};

/// Floating-point elements come out as `float_type`. Throws a Value error for a scalar.
Ref<Rows> rows_of(StridedArray array, DType float_type = float32);
Ref<Rows> rows_of(const Tensor& tensor, DType float_type = float32);

struct RowRange {
  int64_t first = 0;
  int64_t count = 0;
};
/// One of `parts` ranges that cover the rows in order. The earlier ones may be one row longer.
RowRange part_of_rows(int64_t rows, int part, int parts);

class ArrayBatches final : public BatchSource {
 public:
  struct Options {
    int64_t batch_size = 32;
    /// Draws a new order for each pass, from the global random stream.
    bool shuffle = false;
  };

  /// Each batch is `structure` with its tensors replaced, in the order of a walk, by rows of
  /// `arrays`. Throws a Value error unless all arrays have the same number of rows.
  ArrayBatches(Nest structure, std::vector<Ref<Rows>> arrays, Options options);
  /// The same for the tensors of `data`, with floating-point ones converted to `float_type`.
  ArrayBatches(const Nest& data, Options options, DType float_type = float32);

  /// Gives up the last `fraction` of the rows, and returns them as a source that is not shuffled.
  ArrayBatches split_off(double fraction, int64_t batch_size);

  void start() override;
  std::optional<Nest> next() override;
  /// The number of rows in the next batch; 0 at the end of the pass.
  int64_t next_size() const;
  /// Takes the next batch, but gathers only these of its rows.
  Nest next_rows(RowRange wanted);
  std::optional<int64_t> batch_count() override;
  std::optional<int64_t> example_count() override { return count_; }

 private:
  Nest structure_;
  std::vector<Ref<Rows>> arrays_;
  Options options_;
  int64_t first_ = 0;
  int64_t count_ = 0;
  int64_t position_ = 0;
  std::vector<int64_t> order_;  // of the whole pass if it is shuffled, else of one batch
};

}  // namespace ef
