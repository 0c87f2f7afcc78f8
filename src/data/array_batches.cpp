#include "eagerflow/data/array_batches.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/fail.h"
#include "core/text.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/runtime/step.h"

namespace ef {
namespace {

void check_has_rows(const Shape& shape) {
  if (shape.rank() > 0) return;
  fail(ErrorKind::Value,
       "The data must have a first axis that counts examples, but it is a scalar.");
}

/// Moves `count` elements that lie `stride` bytes apart to consecutive places.
using RunCopier = void (*)(const std::byte* from, int64_t stride, int64_t count, std::byte* to);

template <class From, class To>
void copy_run(const std::byte* from, int64_t stride, int64_t count, std::byte* to) {
  if (std::is_same_v<From, To> && stride == sizeof(From) && count > 1) {
    std::memcpy(to, from, count * sizeof(From));
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    From element;
    std::memcpy(&element, from + i * stride, sizeof(From));  // a foreign array may be unaligned
    reinterpret_cast<To*>(to)[i] = static_cast<To>(element);
  }
}

RunCopier copier_for(size_t from_size, size_t to_size) {
  if (from_size != to_size) return copy_run<double, float>;
  return from_size == 1   ? copy_run<uint8_t, uint8_t>
         : from_size == 2 ? copy_run<uint16_t, uint16_t>
         : from_size == 4 ? copy_run<uint32_t, uint32_t>
                          : copy_run<uint64_t, uint64_t>;
}

class StridedRows final : public Rows {
 public:
  StridedRows(StridedArray array, DType float_type)
      : array_(std::move(array)),
        result_type_(is_floating(array_.type.dtype) ? float_type : array_.type.dtype),
        // The common conversion is part of the copy; any other follows it.
        copied_type_(array_.type.dtype == float64 && result_type_ == float32 ? float32
                                                                             : array_.type.dtype),
        copier_(copier_for(item_size(array_.type.dtype), item_size(copied_type_))) {
    const std::span<const int64_t> sizes = array_.type.shape.values();
    // The trailing axes whose elements are evenly spaced make one run.
    outer_rank_ = static_cast<int>(sizes.size());
    run_stride_ = static_cast<int64_t>(item_size(array_.type.dtype));
    for (; outer_rank_ > 1; --outer_rank_) {
      const int axis = outer_rank_ - 1;
      if (sizes[axis] == 1) continue;
      if (run_length_ == 1) run_stride_ = array_.strides[axis];
      if (array_.strides[axis] != run_stride_ * run_length_) break;
      run_length_ *= sizes[axis];
    }
  }

  int64_t count() const override { return array_.type.shape[0].value(); }

  Tensor gather(std::span<const int64_t> numbers) const override {
    const auto rows = static_cast<int64_t>(numbers.size());
    Shape shape = array_.type.shape;
    shape.set(0, rows);
    Tensor batch = Tensor::empty(copied_type_, shape);
    if (const auto bytes = static_cast<int64_t>(batch.view().bytes()); bytes > 0) {
      const int64_t row_bytes = bytes / rows;
      auto* out = batch.mutable_data<std::byte>();
      constexpr double kNanosecondsPerByte = 0.05;
      parallel_for(rows, kNanosecondsPerByte * static_cast<double>(row_bytes),
                   [&](int64_t begin, int64_t end) {
                     copy_rows(numbers.subspan(begin, end - begin), out + begin * row_bytes);
                   });
    }
    if (copied_type_ == result_type_) return batch;
    const Step at_once(nullptr, Step::Mode::Immediate);
    return cast(batch, result_type_);
  }

  /// Shuffled rows miss the cache. A small step takes little longer than those misses.
  void anticipate(std::span<const int64_t> numbers) const override {
    constexpr int64_t kLine = 64;
    constexpr int64_t kMostBytes = 16 << 10;
    const int64_t last = (run_length_ - 1) * run_stride_;
    if (last < 0 || (last + kLine) * std::ssize(numbers) > kMostBytes) return;
    for (const int64_t number : numbers) {
      for (int64_t at = 0; at < last; at += kLine) __builtin_prefetch(row(number) + at, 0, 2);
      __builtin_prefetch(row(number) + last, 0, 2);
    }
  }

 private:
  const std::byte* row(int64_t number) const {
    return static_cast<const std::byte*>(array_.data) + number * array_.strides[0];
  }

  void copy_rows(std::span<const int64_t> numbers, std::byte* to) const {
    constexpr size_t kRowsAhead = 8;
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (i + kRowsAhead < numbers.size()) __builtin_prefetch(row(numbers[i + kRowsAhead]));
      to =
          outer_rank_ == 1 ? copy_one_run(row(numbers[i]), to) : copy_block(row(numbers[i]), 1, to);
    }
  }

  std::byte* copy_one_run(const std::byte* from, std::byte* to) const {
    copier_(from, run_stride_, run_length_, to);
    return to + run_length_ * item_size(copied_type_);
  }

  std::byte* copy_block(const std::byte* from, int axis, std::byte* to) const {
    if (axis == outer_rank_) return copy_one_run(from, to);
    const int64_t size = array_.type.shape.values()[axis];
    for (int64_t i = 0; i < size; ++i)
      to = copy_block(from + i * array_.strides[axis], axis + 1, to);
    return to;
  }

  StridedArray array_;
  DType result_type_;
  DType copied_type_;
  RunCopier copier_;
  int outer_rank_;
  int64_t run_length_ = 1;
  int64_t run_stride_;
};

/// Strings own their bytes, so an op has to gather them.
class StringRows final : public Rows {
 public:
  explicit StringRows(Tensor strings) : strings_(std::move(strings)) {}
  int64_t count() const override { return strings_.dim(0).value(); }
  Tensor gather(std::span<const int64_t> numbers) const override {
    return ef::gather(strings_, constant(numbers));
  }

 private:
  Tensor strings_;
};

std::vector<Ref<Rows>> rows_of_each(const Nest& data, DType float_type) {
  std::vector<Ref<Rows>> arrays;
  data.for_each([&](const Tensor& tensor) { arrays.push_back(rows_of(tensor, float_type)); });
  return arrays;
}

}  // namespace

Ref<Rows> rows_of(StridedArray array, DType float_type) {
  check_has_rows(array.type.shape);
  if (array.type.dtype == DType::String || array.strides.size() != array.type.shape.rank()) {
    fail(ErrorKind::Value,
         "rows_of: a strided array holds numbers, and has a stride for each axis.");
  }
  return make_ref<StridedRows>(std::move(array), float_type);
}

Ref<Rows> rows_of(const Tensor& tensor, DType float_type) {
  const Tensor values = tensor.computed();
  check_has_rows(values.shape());
  if (values.dtype() == DType::String) return make_ref<StringRows>(values);
  const View view = values.view();
  StridedArray array{view.data, values.type(), {}, values.storage()};
  for (int axis = 0; axis < view.rank(); ++axis) {
    array.strides.push_back(view.count(axis + 1, view.rank()) *
                            static_cast<int64_t>(item_size(view.dtype)));
  }
  return rows_of(std::move(array), float_type);
}

ArrayBatches::ArrayBatches(Nest structure, std::vector<Ref<Rows>> arrays, Options options)
    : structure_(std::move(structure)), arrays_(std::move(arrays)), options_(options) {
  if (options.batch_size < 1) {
    fail(ErrorKind::Value, "`batch_size` must be at least 1, but it is {}.", options.batch_size);
  }
  if (arrays_.empty())
    fail(ErrorKind::Value, "The data holds no array: {}.", to_string(structure_));
  count_ = arrays_[0]->count();
  std::string counts;
  bool equal = true;
  for (const Ref<Rows>& array : arrays_) {
    append_item(counts, std::to_string(array->count()));
    equal = equal && array->count() == count_;
  }
  if (!equal) {
    fail(ErrorKind::Value,
         "Data cardinality is ambiguous: the inputs, labels and weights have {} rows. All must "
         "have one row for each example.",
         counts);
  }
}

ArrayBatches::ArrayBatches(const Nest& data, Options options, DType float_type)
    : ArrayBatches(data, rows_of_each(data, float_type), options) {}

ArrayBatches ArrayBatches::split_off(double fraction, int64_t batch_size) {
  const bool is_fraction = fraction > 0 && fraction < 1;
  const double kept = is_fraction ? std::floor(static_cast<double>(count_) * (1 - fraction)) : 0;
  if (kept < 1 || kept >= static_cast<double>(count_)) {
    fail(ErrorKind::Value,
         "`validation_split={}` must leave some of the {} examples to train on and some to "
         "validate on.",
         fraction, count_);
  }
  ArrayBatches rest(structure_, arrays_, {.batch_size = batch_size});
  rest.first_ = first_ + static_cast<int64_t>(kept);
  rest.count_ = count_ - static_cast<int64_t>(kept);
  count_ = static_cast<int64_t>(kept);
  return rest;
}

void ArrayBatches::start() {
  position_ = 0;
  if (!options_.shuffle) return;
  const Step at_once(nullptr, Step::Mode::Immediate);
  order_ = random_permutation(count_).to_vector<int64_t>();
  for (int64_t& number : order_) number += first_;
}

RowRange part_of_rows(int64_t rows, int part, int parts) {
  const int64_t longer = rows % parts;
  return {rows / parts * part + std::min<int64_t>(part, longer), rows / parts + (part < longer)};
}

int64_t ArrayBatches::next_size() const {
  return std::clamp<int64_t>(count_ - position_, 0, options_.batch_size);
}

std::optional<Nest> ArrayBatches::next() {
  if (position_ >= count_) return std::nullopt;
  return next_rows({0, next_size()});
}

Nest ArrayBatches::next_rows(RowRange wanted) {
  const int64_t rows = next_size();
  if (wanted.first < 0 || wanted.count < 0 || wanted.count > rows - wanted.first) {
    fail(ErrorKind::Value, "A batch of {} rows does not have {} from row {} on.", rows,
         wanted.count, wanted.first);
  }
  if (!options_.shuffle) {
    order_.resize(rows);
    std::iota(order_.begin(), order_.end(), first_ + position_);
  } else if (order_.empty()) {
    start();
  }
  const std::span<const int64_t> numbers(
      order_.data() + (options_.shuffle ? position_ : 0) + wanted.first, wanted.count);
  position_ += rows;
  SmallVector<Tensor, 4> parts;
  for (const Ref<Rows>& array : arrays_) parts.push_back(array->gather(numbers));
  if (options_.shuffle && position_ + rows <= std::ssize(order_)) {
    for (const Ref<Rows>& array : arrays_)
      array->anticipate({numbers.data() + rows, numbers.size()});
  }
  return structure_.pack(parts);
}

std::optional<int64_t> ArrayBatches::batch_count() {
  return count_ == 0 ? 0 : (count_ - 1) / options_.batch_size + 1;
}

}  // namespace ef
