#include "eagerflow/core/tensor.h"

#include <cstring>

#include "core/allocator.h"
#include "core/conversion.h"
#include "core/fail.h"
#include "core/storage.h"

namespace ef {
namespace detail {

struct Annotations final : RefCounted {
  Tensor values[static_cast<int>(Annotation::Attachment) + 1];
};

void* TensorStorage::operator new(size_t bytes) { return allocate(bytes); }
void TensorStorage::operator delete(void* memory, size_t bytes) { deallocate(memory, bytes); }

}  // namespace detail

namespace {

/// Threads take ids in blocks, so a thread's ids rise and it rarely touches the shared counter.
constexpr uint64_t kIdBlock = 1 << 16;
constinit std::atomic<uint64_t> next_id_block{kIdBlock};
constinit thread_local uint64_t next_tensor_id = 0;

template <class From>
Tensor converted_scalar(From value, DType dtype) {
  Tensor result = Tensor::empty(dtype, Shape());
  visit_dtype(dtype, [&]<class T>(T) { *result.mutable_data<T>() = Conversion<From, T>()(value); });
  return result;
}

}  // namespace

size_t checked_bytes_of_odd_shape(DType dtype, const Shape& shape) {
  auto bytes = static_cast<int64_t>(item_size(dtype));
  bool overflow = false;
  bool empty = false;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t size = shape.values()[axis];
    if (size < 0 && shape.at(axis).value() < 0) {
      fail("a tensor cannot have the shape {}: sizes must not be negative.", shape);
    }
    // The other sizes of an empty tensor are bounded too, since kernels multiply them.
    empty |= size == 0;
    if (size > 0) overflow |= __builtin_mul_overflow(bytes, size, &bytes);
  }
  if (overflow) fail("a tensor of shape {} has too many elements.", shape);
  return empty ? 0 : bytes;
}

void own_strings(Storage& storage) {
  const View old = view_of(storage);
  const std::span strings(old.as<const std::string_view>(), old.count());
  size_t text_bytes = 0;
  for (std::string_view text : strings) text_bytes += text.size();
  Ref<Buffer> buffer = Buffer::allocate(strings.size_bytes() + text_bytes);
  auto* element = static_cast<std::string_view*>(buffer->data());
  char* bytes = reinterpret_cast<char*>(element + strings.size());
  for (std::string_view text : strings) {
    *element++ = {bytes, text.size()};
    bytes += text.copy(bytes, text.size());
  }
  attach_buffer(storage, buffer, buffer->data());
}

Dim SymbolicValue::element(int64_t index) {
  return symbolic_size(SizeExpression::Kind::Element, Ref<SymbolicValue>::share(this), index);
}

uint64_t Tensor::new_id() {
  uint64_t& next = next_tensor_id;
  if (next % kIdBlock == 0) next = next_id_block.fetch_add(kIdBlock, std::memory_order_relaxed);
  return next++;
}

Tensor Tensor::empty(DType dtype, const Shape& shape) {
  const size_t bytes = checked_bytes(dtype, shape);
  auto storage = make_ref<Storage>(dtype, shape);
  allocate_elements(*storage, bytes);
  if (dtype == DType::String) std::memset(storage->data, 0, bytes);
  return Tensor(std::move(storage));
}

Tensor Tensor::copy_of(DType dtype, const Shape& shape, const void* elements) {
  Tensor result = empty(dtype, shape);
  const size_t bytes = view_of(*result.storage_).bytes();
  if (bytes > 0) std::memcpy(result.mutable_data(), elements, bytes);
  if (dtype == DType::String) own_strings(*result.storage_);
  return result;
}

Tensor Tensor::share(DType dtype, const Shape& shape, Ref<Buffer> buffer, const void* data) {
  checked_bytes(dtype, shape);
  auto storage = make_ref<Storage>(dtype, shape);
  attach_buffer(*storage, std::move(buffer), const_cast<void*>(data));
  return Tensor(std::move(storage));
}

Tensor Tensor::symbolic(Ref<SymbolicValue> value, const TensorType& type) {
  auto storage = make_ref<Storage>(type.dtype, type.shape);
  for (int axis = 0; axis < type.shape.length(); ++axis) {
    const Dim size = type.shape.at(axis);
    if (!size.known() && !size.expression()) {
      storage->shape.set(axis, symbolic_size(SizeExpression::Kind::Axis, value, axis));
    }
  }
  storage->symbolic = std::move(value);
  return Tensor(std::move(storage));
}

Tensor Tensor::scalar(double value, DType dtype) { return converted_scalar(value, dtype); }
Tensor Tensor::integer(int64_t value, DType dtype) { return converted_scalar(value, dtype); }

void Tensor::fail_undefined() {
  fail(ErrorKind::Value,
       "expected a tensor, but got None. A gradient is None if its target does not depend on its "
       "source through ops that the tape recorded.");
}

Tensor Tensor::computed() const {
  if (is_symbolic()) return storage_->symbolic->evaluate().computed();
  view();
  return *this;
}

View Tensor::view() const {
  if (Producer* producer = present().producer.load(std::memory_order_acquire)) {
    producer->produce();
    // A trace that fails hands its tensors to a producer that throws.
    if (is_pending()) storage_->producer.load(std::memory_order_acquire)->produce();
  } else if (is_symbolic()) {
    fail(ErrorKind::Type, "a symbolic tensor of shape {} has no elements in memory.", shape());
  }
  return view_of(*storage_);
}

View Tensor::typed_view(DType expected) const {
  if (dtype() != expected) fail("expected a tensor of {}, but it holds {}.", expected, dtype());
  return view();
}

void Tensor::convert_into(DType target, void* out, int64_t count) const {
  const Tensor concrete = computed();
  const View source = concrete.view();
  if (source.count() != count) {
    fail(ErrorKind::Type, "only a tensor of one element can be a number; this one has shape {}.",
         concrete.shape());
  }
  // Integers pass through int64 and the rest through double, which keeps the cases few.
  for (int64_t i = 0; i < count; ++i) {
    int64_t whole = 0;
    double real = 0;
    visit_dtype(source.dtype, [&]<class T>(T) {
      real = static_cast<double>(source.as<T>()[i]);
      if constexpr (std::is_integral_v<T>) whole = static_cast<int64_t>(source.as<T>()[i]);
    });
    const bool exact = is_integer(source.dtype) && is_integer(target);
    visit_dtype(target, [&]<class T>(T) {
      static_cast<T*>(out)[i] = exact ? static_cast<T>(whole) : Conversion<double, T>()(real);
    });
  }
}

Dim Tensor::element_as_dim(int64_t index) const {
  if (!is_integer(dtype())) fail("a size must be an integer, but the tensor holds {}.", dtype());
  if (is_symbolic()) return storage_->symbolic->element(index);
  const View elements = view();
  if (index < 0 || index >= elements.count()) {
    fail("there is no element {} in a tensor of shape {}.", index, shape());
  }
  const int64_t value = visit_dtype(
      dtype(), [&]<class T>(T) { return static_cast<int64_t>(elements.as<T>()[index]); });
  return value == Dim::kUnknown ? value + 1 : value;
}

Shape Tensor::as_shape() const {
  if (!shape().fully_known()) {
    fail(ErrorKind::Value, "a list of sizes must have a known length, but its shape is {}.",
         shape());
  }
  if (rank() > 1) fail("a list of sizes must be a vector, but its shape is {}.", shape());
  Shape sizes;
  for (int64_t i = 0; i < size(); ++i) sizes.push_back(element_as_dim(i));
  return sizes;
}

Tensor Tensor::annotation(Annotation kind) const {
  return annotations_ ? annotations_->values[static_cast<int>(kind)] : Tensor();
}

void Tensor::annotate(Annotation kind, Tensor value) {
  if (!annotations_ && !value.defined()) return;
  auto changed = make_ref<detail::Annotations>();
  for (int i = 0; annotations_ && i < std::size(changed->values); ++i) {
    changed->values[i] = annotations_->values[i];
  }
  // Logits lose their own annotations, or `x = sigmoid(x)` in a loop would keep every x.
  const bool logits = kind == Annotation::SoftmaxLogits || kind == Annotation::SigmoidLogits;
  changed->values[static_cast<int>(kind)] = logits ? value.with_id(value.id()) : std::move(value);
  annotations_ = changed;
}

Tensor constant(DType dtype, const void* elements, size_t count, const Shape& shape) {
  const auto length = static_cast<int64_t>(count);
  if (!shape.has_rank()) return Tensor::copy_of(dtype, {length}, elements);
  if (!(shape.size() == length)) {
    fail(ErrorKind::Type, "constant: {} values do not fill the shape {}.", count, shape);
  }
  return Tensor::copy_of(dtype, shape, elements);
}

Tensor constant(const std::vector<std::string>& values, const Shape& shape) {
  return constant(std::vector<std::string_view>(values.begin(), values.end()), shape);
}

Tensor constant(std::string_view text) { return Tensor::copy_of(DType::String, Shape(), &text); }

}  // namespace ef
