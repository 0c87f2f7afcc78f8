// A primitive is an op that has a kernel. One definition holds all that the runtime knows of it.
#pragma once

#include <bit>
#include <span>
#include <string_view>

#include "eagerflow/core/small_vector.h"
#include "eagerflow/core/tensor.h"

namespace ef {

using Inputs = std::span<const Tensor>;
/// A call's inputs in braces.
using InputList = std::initializer_list<BorrowedTensor>;
using Outputs = SmallVector<Tensor, 4>;
using OutputTypes = SmallVector<TensorType, 4>;

/// A call's static arguments. They are part of a plan's key, so a number that may change from step
/// to step (a rate, a seed) is a scalar input instead. Elements are symbolic only in a graph.
class Attrs : public DimList<4 * kMaxRank> {
 public:
  using DimList::DimList;
  Attrs() {}  // NOLINT(modernize-use-equals-default): `{}` must not zero the storage

  /// An element that is known: any, in a kernel or a gradient.
  int64_t operator[](int index) const { return values()[index]; }
  template <class Enum>
  Enum as(int index) const {
    return static_cast<Enum>(values()[index]);
  }
  /// An element stored by real_attr().
  double real(int index) const { return std::bit_cast<double>(values()[index]); }
  /// Elements [begin, begin + count).
  Shape shape(int begin, int count) const;
};

/// Adding zero turns -0.0, whose bits mean "unknown", into 0.0.
inline int64_t real_attr(double value) { return std::bit_cast<int64_t>(value + 0.0); }
template <class Enum>
int64_t enum_attr(Enum value) {
  return static_cast<int64_t>(value);
}

/// A kernel writes every element of its outputs. It is not called if all outputs are empty.
struct KernelCall {
  std::span<const View> inputs;
  std::span<const View> outputs;
  const Attrs& attrs;
  /// Where this call's rows start in the whole tensors, if a plan split them: see RowSplit.
  int64_t first_row = 0;
  /// This thread has called the kernel on earlier rows of the same tensors.
  bool continues = false;
  /// Null, or RowSplit::memo_bytes that hold what the call before left there, if this continues it.
  void* memo = nullptr;
};

/// How a call may be divided along axis 0. A plan runs chains of such calls a few rows at a time,
/// so that what passes between them stays in one core's cache. The kernel then gets views of those
/// rows, so it takes sizes from its views, not from attrs. Bit i stands for input or output i.
struct RowSplit {
  bool possible = false;
  /// Inputs that every part sees whole, such as weights.
  uint32_t shared_inputs = 0;
  /// Floating-point outputs that are the sum of the parts' outputs, such as a weight's gradient.
  uint32_t summed_outputs = 0;
  /// The fewest rows at which the kernel is still efficient.
  int64_t min_rows = 1;
  /// A call that continues another adds to its summed outputs. Otherwise the plan does the adding.
  bool adds_to_sums = false;
  /// Room to keep what the kernel makes of its shared inputs, such as a copy in another layout.
  int64_t memo_bytes = 0;
};

/// What a gradient rule works from. Rules are written in ordinary ops, so they can be compiled and
/// differentiated again. All shapes are concrete, since a graph differentiates when it runs.
class Backward {
 public:
  virtual const Attrs& attrs() const = 0;
  virtual int input_count() const = 0;
  /// Defined only if the primitive saves it.
  virtual const Tensor& input(int index) const = 0;
  virtual const Tensor& output(int index = 0) const = 0;
  /// Always available.
  virtual const TensorType& input_type(int index) const = 0;
  const Shape& input_shape(int index) const { return input_type(index).shape; }
  /// The gradient of an output. Of several outputs, some may have none: it is then undefined.
  virtual const Tensor& grad(int index = 0) const = 0;
  /// Whether an input's gradient is wanted. Only floating-point inputs ever are.
  virtual bool needs(int index) const = 0;
  /// Gives an input's gradient, with the input's shape and dtype.
  virtual void set(int index, Tensor gradient) = 0;

 protected:
  ~Backward() = default;
};

inline constexpr uint32_t kAllOperands = ~0U;

/// Define one as `constexpr Primitive kName{.name = ..., ...}`. It has exactly one of `kernel`,
/// `evaluate` and an `aliasing` other than None.
struct Primitive {
  enum class Aliasing : uint8_t {
    None,
    Reshape,   // the output is input 0's elements in the same order, in another shape
    Identity,  // the output is input 0 under a new identity
  };

  /// Unique, in snake case.
  std::string_view name;
  /// Checks dtypes, shapes and attrs, and appends each output's type. Sizes may be unknown.
  void (*infer)(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) = nullptr;
  /// Cannot fail. It may run later, in a plan.
  void (*kernel)(const KernelCall& call) = nullptr;
  /// For an op whose output shape depends on values, that makes new strings or that has an effect.
  /// It runs at once, on computed inputs, and may throw.
  Outputs (*evaluate)(Inputs inputs, const Attrs& attrs) = nullptr;
  Aliasing aliasing = Aliasing::None;
  /// Rejects bad values (indices, labels, divisors) when the op is called. Read only the inputs
  /// that need it, since reading a pending one flushes the step. Never gets symbolic inputs.
  void (*check_values)(Inputs inputs, const Attrs& attrs) = nullptr;
  /// Null if the outputs are constant as far as gradients go.
  void (*gradient)(Backward& backward) = nullptr;
  /// The inputs and outputs that `gradient` reads. Bit 31 stands for all from the 32nd on.
  uint32_t saved_inputs = 0;
  uint32_t saved_outputs = 0;
  /// Null if no call can be split. The views have sizes and dtypes but no data.
  RowSplit (*split)(const KernelCall& call) = nullptr;
  /// Bit i: the kernel works when output i and input i are the same memory.
  uint32_t in_place = 0;
  /// The cpu::ElementOp that this is, or -1. Plans fuse such ops and know how to split them.
  int element_op = -1;
  /// It has an effect or differs from call to call, so a graph neither drops nor folds it.
  bool stateful = false;
};

/// The one path that every op takes: it is checked, then run, recorded or added to a graph, and
/// shown to the active tapes.
Outputs dispatch_all(const Primitive& primitive, Inputs inputs, const Attrs& attrs = Attrs());
inline Outputs dispatch_all(const Primitive& primitive, InputList inputs,
                            const Attrs& attrs = Attrs()) {
  return dispatch_all(primitive, BorrowedTensor::as_tensors(inputs), attrs);
}

/// The same, for a primitive with one output.
Tensor dispatch(const Primitive& primitive, Inputs inputs, const Attrs& attrs = Attrs());
inline Tensor dispatch(const Primitive& primitive, InputList inputs, const Attrs& attrs = Attrs()) {
  return dispatch(primitive, BorrowedTensor::as_tensors(inputs), attrs);
}

/// The same value as a new tensor, through which gradients flow.
Tensor identity(const Tensor& x);
/// The same value as a new tensor, through which no gradient flows.
Tensor stop_gradient(const Tensor& x);

}  // namespace ef
