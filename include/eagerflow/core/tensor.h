#pragma once

#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "eagerflow/core/buffer.h"
#include "eagerflow/core/shape.h"
#include "eagerflow/core/view.h"

namespace ef {

class GraphBuilder;
class Tensor;
struct Index;

/// Whatever owes a pending tensor its value: the trace of the step that made it.
class Producer {
 public:
  /// Computes every tensor that it owes. Any thread may call this.
  virtual void produce() = 0;

 protected:
  ~Producer() = default;
};

/// One output of a node of a symbolic graph. It must not hold its own tensor or that tensor's Dims.
class SymbolicValue : public RefCounted {
 public:
  /// Takes the ops on this value when no graph is being built.
  virtual GraphBuilder& builder() = 0;
  /// The value as a tensor that is not symbolic, or an error that names the unfed input.
  virtual Tensor evaluate() = 0;
  /// Element `index` of an integer value, as a size. A node that knows more may say so.
  virtual Dim element(int64_t index);
};

/// Facts that travel with a tensor but are not part of its value.
enum class Annotation : uint8_t {
  SoftmaxLogits,  // the tensor is the softmax of this one over the last axis
  SigmoidLogits,  // the tensor is the sigmoid of this one
  Mask,           // the Keras mask
  Attachment,     // an empty tensor whose buffer is an Attachment: see attachment.h
};

namespace detail {

struct Annotations;

/// Shared by a tensor's handles. It is concrete (`buffer`), pending (`producer`) or symbolic.
struct TensorStorage final : RefCounted {
  TensorStorage(DType element_type, const Shape& sizes) : dtype(element_type), shape(sizes) {}
  static void* operator new(size_t bytes);
  static void operator delete(void* memory, size_t bytes);

  DType dtype;
  std::atomic<bool> in_variable{false};  // a variable has held it, so an update may want its memory
  int32_t slot = 0;                      // where the producer keeps it
  void* data = nullptr;
  std::atomic<Producer*> producer{nullptr};
  Ref<Buffer> buffer;
  Ref<SymbolicValue> symbolic;
  Shape shape;
};

}  // namespace detail

/// An immutable, dense, row-major array. Copying one is cheap. Inside a step its value may not have
/// been computed yet; reading it computes it.
class Tensor {
 public:
  /// No tensor: Python's None. Using it as a tensor is a Value error.
  Tensor() = default;
  /// Wraps storage, under a new identity.
  explicit Tensor(Ref<detail::TensorStorage> storage) : Tensor(std::move(storage), new_id()) {}
  Tensor(Ref<detail::TensorStorage> storage, uint64_t id) : storage_(std::move(storage)), id_(id) {}

  /// Uninitialised elements (empty, for strings), to be written through mutable_data().
  static Tensor empty(DType dtype, const Shape& shape);
  /// A copy of `shape.size()` elements. For strings they are std::string_views.
  static Tensor copy_of(DType dtype, const Shape& shape, const void* elements);
  /// Elements at `data`, inside `buffer`, with no copy.
  static Tensor share(DType dtype, const Shape& shape, Ref<Buffer> buffer, const void* data);
  /// A tensor of a graph. Its unknown sizes become expressions over `value`.
  static Tensor symbolic(Ref<SymbolicValue> value, const TensorType& type);
  /// A scalar of any bool or numeric dtype, converted as by static_cast.
  static Tensor scalar(double value, DType dtype = float32);
  static Tensor integer(int64_t value, DType dtype = int32);

  bool defined() const { return static_cast<bool>(storage_); }
  DType dtype() const { return present().dtype; }
  const Shape& shape() const { return present().shape; }
  TensorType type() const { return {dtype(), shape()}; }
  int rank() const { return shape().rank(); }
  /// The size of an axis; a negative axis counts from the end.
  Dim dim(int axis) const { return shape()[axis]; }
  /// The number of elements, which must be known.
  int64_t size() const { return shape().size().value(); }

  /// NumPy's indexing, with the items of ops/index.h: `x[0]`, `x[{Slice{1, 3}, newaxis}]`.
  Tensor operator[](const Index& index) const;
  Tensor operator[](std::initializer_list<Index> indices) const;

  bool is_symbolic() const { return static_cast<bool>(present().symbolic); }
  bool is_pending() const { return storage_->producer.load(std::memory_order_acquire) != nullptr; }
  SymbolicValue* symbolic_value() const { return storage_->symbolic.get(); }

  /// This tensor with its elements in memory: flushes a pending one, evaluates a symbolic one.
  Tensor computed() const;
  /// The elements of a tensor that is not symbolic; valid while the tensor lives.
  View view() const;
  template <class T>
  std::span<const T> values() const {
    const View elements = typed_view(dtype_of<T>());
    return {elements.as<const T>(), static_cast<size_t>(elements.count())};
  }
  /// For filling a tensor from empty(), before anything else has seen it.
  template <class T = void>
  T* mutable_data() {
    return static_cast<T*>(storage_->data);
  }
  /// The only element, converted to the arithmetic type T.
  template <class T = double>
  T item() const {
    T result;
    convert_into(dtype_of<T>(), &result, 1);
    return result;
  }
  /// All elements, converted to the arithmetic type T (not bool).
  template <class T = float>
  std::vector<T> to_vector() const {
    const Tensor concrete = computed();
    std::vector<T> result(concrete.size());
    concrete.convert_into(dtype_of<T>(), result.data(), concrete.size());
    return result;
  }
  /// Element `index` of an integer tensor as a size, which is symbolic if the tensor is.
  Dim element_as_dim(int64_t index = 0) const;
  /// An integer scalar or vector as a list of sizes, which are symbolic if the tensor is.
  Shape as_shape() const;

  /// What tapes know this tensor by. Copies of a handle share it; every op's result has a new one.
  uint64_t id() const { return id_; }
  /// The same elements under another identity, without annotations. No tape or graph is told.
  Tensor with_id(uint64_t id) const& { return {storage_, id}; }
  Tensor with_id(uint64_t id) && { return {std::move(storage_), id}; }
  static uint64_t new_id();

  /// The annotation, or an undefined tensor. Annotations belong to the handle and its later copies.
  Tensor annotation(Annotation kind) const;
  void annotate(Annotation kind, Tensor value);

  const Ref<detail::TensorStorage>& storage() const { return storage_; }
  /// Leaves the tensor undefined.
  Ref<detail::TensorStorage> take_storage() { return std::move(storage_); }

 private:
  friend class BorrowedTensor;
  View typed_view(DType expected) const;
  void convert_into(DType target, void* out, int64_t count) const;
  const detail::TensorStorage& present() const {
    if (!storage_) fail_undefined();
    return *storage_;
  }
  [[noreturn, gnu::cold]] static void fail_undefined();

  Ref<detail::TensorStorage> storage_;
  Ref<const detail::Annotations> annotations_;
  uint64_t id_ = 0;
};

/// A copy of a handle that must not outlive the original. It counts no reference, which would take
/// two atomic updates: a small op spends more on those than on its arithmetic.
class BorrowedTensor {
 public:
  BorrowedTensor(const Tensor& original) : tensor_() {
    tensor_.storage_.object_ = original.storage_.object_;
    tensor_.annotations_.object_ = original.annotations_.object_;
    tensor_.id_ = original.id_;
  }
  BorrowedTensor(const BorrowedTensor& other) : BorrowedTensor(other.tensor_) {}
  BorrowedTensor& operator=(const BorrowedTensor&) = delete;
  ~BorrowedTensor() {}  // NOLINT(modernize-use-equals-default): the member is never destroyed

  static std::span<const Tensor> as_tensors(std::span<const BorrowedTensor> borrowed) {
    return {reinterpret_cast<const Tensor*>(borrowed.data()), borrowed.size()};
  }

 private:
  union {
    Tensor tensor_;
  };
};

/// A vector, or with `shape` any tensor: `constant({1.f, 2.f, 3.f, 4.f}, {2, 2})`.
Tensor constant(DType dtype, const void* elements, size_t count, const Shape& shape);
template <class T>
Tensor constant(std::span<const T> values, const Shape& shape = Shape::unknown_rank()) {
  return constant(dtype_of<T>(), values.data(), values.size(), shape);
}
template <class T>
Tensor constant(std::initializer_list<T> values, const Shape& shape = Shape::unknown_rank()) {
  return constant(dtype_of<T>(), values.begin(), values.size(), shape);
}
template <class T>
Tensor constant(const std::vector<T>& values, const Shape& shape = Shape::unknown_rank()) {
  return constant(dtype_of<T>(), values.data(), values.size(), shape);
}
Tensor constant(const std::vector<std::string>& values, const Shape& shape = Shape::unknown_rank());
/// A scalar of the argument's own type.
template <class T>
requires std::is_arithmetic_v<T> Tensor constant(T value) {
  return Tensor::copy_of(dtype_of<T>(), Shape(), &value);
}
Tensor constant(std::string_view text);

/// The elements in nested brackets. A long axis shows `edge_items` at each end; -1 shows all.
std::string format_elements(const Tensor& tensor, int edge_items = 3);
/// "Tensor([1 2], shape=(2,), dtype=int32)".
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);
std::ostream& operator<<(std::ostream& out, const Shape& shape);
std::ostream& operator<<(std::ostream& out, const Dim& size);
std::ostream& operator<<(std::ostream& out, DType dtype);

}  // namespace ef
