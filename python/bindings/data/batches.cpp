// Sources of batches over Python's arrays and iterables.
#include "bindings.h"
#include "eagerflow/data/array_batches.h"

namespace ef::python {
namespace {

/// An object that has a `count` and a method `take(row_numbers)`.
class PythonRows final : public Rows {
 public:
  explicit PythonRows(nb::handle rows)
      : rows_(hold(rows)), count_(to_integer(rows.attr("count"))) {}

  int64_t count() const override { return count_; }
  Tensor gather(std::span<const int64_t> numbers) const override {
    return to_tensor(held(rows_).attr("take")(to_numpy(constant(numbers))));
  }

 private:
  Ref<HostValue> rows_;
  int64_t count_;
};

/// From a tensor, a NumPy array of native numbers, or what PythonRows takes.
Ref<Rows> rows_from(nb::handle source, DType float_type) {
  if (is_tensor(source)) return rows_of(to_tensor(source), float_type);
  if (!is_numpy(source)) return make_ref<PythonRows>(source);
  const nb::object address = source.attr("ctypes").attr("data");
  StridedArray array{PyLong_AsVoidPtr(address.ptr()), to_tensor_type(source), {}, hold(source)};
  for (nb::handle stride : source.attr("strides")) array.strides.push_back(to_integer(stride));
  return rows_of(std::move(array), float_type);
}

/// An object with the methods `start`, which returns an iterator, `finish` and `batch_count`.
class IteratedBatches final : public BatchSource {
 public:
  explicit IteratedBatches(nb::handle passes) : passes_(nb::borrow(passes)) {}

  void start() override { iterator_ = nb::iter(passes_.attr("start")()); }
  std::optional<Nest> next() override {
    if (!iterator_) start();
    const nb::object batch = nb::steal(PyIter_Next(iterator_.ptr()));
    if (batch) return to_nest(batch);
    if (PyErr_Occurred()) throw nb::python_error();
    return std::nullopt;
  }
  void finish() override {
    iterator_.reset();
    passes_.attr("finish")();
  }
  std::optional<int64_t> batch_count() override {
    return Convert<std::optional<int64_t>>::from(passes_.attr("batch_count")());
  }

 private:
  nb::object passes_;
  nb::object iterator_;
};

nb::object owned_source(BatchSource* source) {
  return nb::cast(source, nb::rv_policy::take_ownership);
}

}  // namespace

EF_BINDINGS_IN_ORDER(batch_sources, -1) {
  const nb::class_<BatchSource> batch_source_class(
      m, "BatchSource", "Where fit, evaluate and predict get their data.");
  def(m, "array_batches(structure, arrays, batch_size, shuffle, float_type)",
      "Batches that are `structure` with each tensor i replaced by rows of `arrays[i]`.",
      [](const Nest& structure, nb::handle arrays, int64_t batch_size, bool shuffle,
         DType float_type) {
        std::vector<Ref<Rows>> rows;
        structure.for_each([&](const Tensor& index) {
          rows.push_back(rows_from(arrays[index.item<size_t>()], float_type));
        });
        return owned_source(new ArrayBatches(structure, std::move(rows), {batch_size, shuffle}));
      });
  def(m, "iterated_batches(passes)", "Batches from the iterators that `passes.start()` returns.",
      [](nb::handle passes) { return owned_source(new IteratedBatches(passes)); });
}

}  // namespace ef::python
