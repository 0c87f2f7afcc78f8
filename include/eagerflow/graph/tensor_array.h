#pragma once

#include <memory>

#include "eagerflow/runtime/primitive.h"

namespace ef {

struct TensorArrayOptions {
  /// A write past the end makes the array longer.
  bool dynamic_size = false;
  /// All elements have one shape, which is learned from those that are written.
  bool infer_shape = true;
  Shape element_shape = Shape::unknown_rank();
};

/// A list of tensors of one dtype that a loop in a graph can carry. It is a value: a write returns
/// a new array, in constant time if the position was empty. Gradients flow through its elements.
class TensorArray {
 public:
  TensorArray(DType dtype, const Dim& size, const TensorArrayOptions& options = {});

  DType dtype() const;
  bool dynamic_size() const;
  /// What is known of every element's shape.
  const Shape& element_shape() const;
  /// An int32 scalar.
  Tensor size() const;

  [[nodiscard]] TensorArray write(const Tensor& index, const Tensor& value) const;
  /// Writes the rows of `value` at the positions in the vector `indices`.
  [[nodiscard]] TensorArray scatter(const Tensor& indices, const Tensor& value) const;
  /// Writes the rows of `value` from position 0 on.
  [[nodiscard]] TensorArray unstack(const Tensor& value) const;
  /// Writes consecutive blocks of `lengths[i]` rows of `value` from position 0 on.
  [[nodiscard]] TensorArray split(const Tensor& value, const Tensor& lengths) const;

  // A position that was never written reads as zeros.
  Tensor read(const Tensor& index) const;
  Tensor gather(const Tensor& indices) const;
  Tensor stack() const;
  /// The elements joined along their first axis.
  Tensor concat() const;

  /// The contents, as one opaque tensor that control flow can pass along. No op applies to it.
  const Tensor& flow() const { return flow_; }
  /// An array like this one with the contents `flow`.
  TensorArray with_flow(Tensor flow) const;

  /// Shared by all the arrays that come from one, so a shape learned in a loop is known after it.
  struct Description;

 private:
  void learn_element(DType dtype, const Shape& shape) const;

  std::shared_ptr<Description> description_;
  Tensor flow_;
};

}  // namespace ef
