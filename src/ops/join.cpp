// Joining tensors and taking them apart. All four primitives see the whole tensor as rows, each of
// which holds one row of every piece in turn.
#include "eagerflow/core/threads.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"

namespace ef {
namespace {

/// Attr 0 of every primitive here is an axis of the whole tensor.
int joined_axis(const Attrs& attrs, int rank) {
  return static_cast<int>(attrs[0] < 0 ? attrs[0] + rank : attrs[0]);
}

void copy_pieces(const View& whole, std::span<const View> pieces, int axis, bool into_whole) {
  const size_t item = item_size(whole.dtype);
  const int64_t rows = whole.count(0, axis);
  const int64_t whole_width = whole.count(axis, whole.rank());
  const auto copy_rows = [&](int64_t begin, int64_t end) {
    std::byte* place = whole.as<std::byte>() + begin * whole_width * item;
    for (const View& piece : pieces) {
      const int64_t width = piece.count(axis, piece.rank());
      std::byte* own = piece.as<std::byte>() + begin * width * item;
      const cpu::CopyAxis axes[] = {
          {end - begin, into_whole ? whole_width : width, into_whole ? width : whole_width},
          {width, 1, 1}};
      cpu::copy_strided(into_whole ? place : own, into_whole ? own : place, item, axes);
      place += width * item;
    }
  };
  // With few rows, each piece's copy divides itself among the threads.
  if (rows < 8 * available_threads()) return copy_rows(0, rows);
  const double row_cost = cpu::copy_nanoseconds(static_cast<double>(whole_width * item));
  parallel_for(rows, row_cost + static_cast<double>(pieces.size()), copy_rows);
}

void join_kernel(const KernelCall& call) {
  const View& whole = call.outputs[0];
  copy_pieces(whole, call.inputs, joined_axis(call.attrs, whole.rank()), true);
}

void divide_kernel(const KernelCall& call) {
  const View& whole = call.inputs[0];
  copy_pieces(whole, call.outputs, joined_axis(call.attrs, whole.rank()), false);
}

RowSplit split_join(const KernelCall& call) {
  return {joined_axis(call.attrs, call.outputs[0].rank()) > 0};
}

RowSplit split_divide(const KernelCall& call) {
  return {joined_axis(call.attrs, call.inputs[0].rank()) > 0};
}

void infer_concat(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  const Tensor* model = nullptr;
  for (const Tensor& input : inputs) {
    check_same_dtype("concat", inputs[0], input);
    if (!model && input.shape().has_rank()) model = &input;
  }
  if (!model) return outputs.push_back(inputs[0].type());
  if (model->rank() == 0) fail("concat: scalars have no axis to join along. Use stack.");

  Shape shape = model->shape();
  const int axis = normalize_axis("concat", attrs[0], shape.rank());
  Dim total = 0;
  for (const Tensor& input : inputs) {
    const Shape& own = input.shape();
    bool fits = !own.has_rank() || own.rank() == shape.rank();
    for (int other = 0; fits && other < own.length(); ++other) {
      if (other == axis || own.values()[other] == shape.values()[other]) continue;
      fits = !differ(own.at(other), shape.at(other));
      shape.set(other, merge(shape.at(other), own.at(other)));
    }
    if (!fits) {
      fail("concat: the shapes may differ only in axis {}, but two are {} and {}.", attrs[0],
           model->shape(), own);
    }
    total = total + (own.has_rank() ? own.at(axis) : none);
  }
  shape.set(axis, total);
  outputs.emplace_back(inputs[0].dtype(), shape);
}

void concat_gradient(Backward& backward) {
  const int axis = joined_axis(backward.attrs(), backward.grad().rank());
  std::vector<Dim> sizes;
  for (int i = 0; i < backward.input_count(); ++i) sizes.push_back(backward.input_shape(i)[axis]);
  std::vector<Tensor> parts = split_sizes(backward.grad(), sizes, axis);
  for (int i = 0; i < backward.input_count(); ++i) {
    if (backward.needs(i)) backward.set(i, std::move(parts[i]));
  }
}

void infer_stack(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  Shape shape = inputs[0].shape();
  for (const Tensor& input : inputs.subspan(1)) {
    check_same_dtype("stack", inputs[0], input);
    shape = merge_shapes("stack", "the shapes", shape, input.shape());
  }
  if (shape.has_rank()) {
    const int axis = normalize_axis("stack", attrs[0], shape.rank() + 1);
    shape = replace_axes(shape, axis, axis, {static_cast<int64_t>(inputs.size())});
  }
  outputs.emplace_back(inputs[0].dtype(), shape);
}

void stack_gradient(Backward& backward) {
  std::vector<Tensor> parts = unstack(backward.grad(), static_cast<int>(backward.attrs()[0]));
  for (int i = 0; i < backward.input_count(); ++i) {
    if (backward.needs(i)) backward.set(i, std::move(parts[i]));
  }
}

/// Attrs: the axis and the number of parts.
void infer_unstack(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  Shape shape = inputs[0].shape();
  if (shape.has_rank()) {
    const int axis = normalize_axis("unstack", attrs[0], shape.rank());
    if (differ(shape[axis], attrs[1])) {
      fail("unstack: axis {} of {} does not have {} slices.", attrs[0], shape, attrs[1]);
    }
    shape = replace_axes(shape, axis, axis + 1, {});
  }
  outputs.reserve(attrs[1]);
  for (int64_t part = 0; part < attrs[1]; ++part) outputs.emplace_back(inputs[0].dtype(), shape);
}

/// A split's attrs are the axis, the number of parts and, unless they are equal, their sizes.
Shape part_shape(const Shape& whole, const Attrs& attrs, int part) {
  if (!whole.has_rank()) return whole;
  const int axis = joined_axis(attrs, whole.rank());
  Shape shape = whole;
  shape.set(axis, attrs.length() == 2 ? floor_div(whole[axis], attrs[1]) : attrs.at(2 + part));
  return shape;
}

void infer_split(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  const Shape& whole = inputs[0].shape();
  if (whole.has_rank()) {
    const Dim size = whole[normalize_axis("split", attrs[0], whole.rank())];
    Dim total = attrs.length() == 2 ? floor_div(size, attrs[1]) * attrs[1] : Dim(0);
    for (int i = 2; i < attrs.length(); ++i) {
      if (attrs.at(i).value_or(0) < 0) fail("split: the size {} is negative.", attrs[i]);
      total = total + attrs.at(i);
    }
    if (differ(total, size)) {
      fail("split: axis {} of {} does not divide into {} parts {}.", attrs[0], whole, attrs[1],
           attrs.length() == 2 ? "of equal size" : "whose sizes add up to " + to_string(total));
    }
  }
  outputs.reserve(attrs[1]);
  for (int part = 0; part < attrs[1]; ++part) {
    outputs.emplace_back(inputs[0].dtype(), part_shape(whole, attrs, part));
  }
}

/// The gradient of each part, with zeros for those that have none.
std::vector<Tensor> part_gradients(const Backward& backward, FunctionRef<Shape(int)> shape_at) {
  std::vector<Tensor> parts;
  for (int part = 0; part < backward.attrs()[1]; ++part) {
    const Tensor& grad = backward.grad(part);
    parts.push_back(grad.defined() ? grad : zeros(shape_at(part), backward.input_type(0).dtype));
  }
  return parts;
}

void unstack_gradient(Backward& backward) {
  const Shape& whole = backward.input_shape(0);
  const int axis = joined_axis(backward.attrs(), whole.rank());
  const Shape shape = replace_axes(whole, axis, axis + 1, {});
  backward.set(0, stack(part_gradients(backward, [&](int) { return shape; }), axis));
}

void split_gradient(Backward& backward) {
  const Shape& whole = backward.input_shape(0);
  const auto shape_at = [&](int part) { return part_shape(whole, backward.attrs(), part); };
  backward.set(0,
               concat(part_gradients(backward, shape_at), static_cast<int>(backward.attrs()[0])));
}

using InferRule = decltype(Primitive::infer);
using GradientOfOp = decltype(Primitive::gradient);

constexpr Primitive joining(std::string_view name, InferRule infer, GradientOfOp gradient) {
  return {.name = name,
          .infer = infer,
          .kernel = join_kernel,
          .gradient = gradient,
          .split = split_join};
}

constexpr Primitive dividing(std::string_view name, InferRule infer, GradientOfOp gradient) {
  return {.name = name,
          .infer = infer,
          .kernel = divide_kernel,
          .gradient = gradient,
          .split = split_divide};
}

constexpr Primitive kConcat = joining("concat", infer_concat, concat_gradient);
constexpr Primitive kStack = joining("stack", infer_stack, stack_gradient);
constexpr Primitive kUnstack = dividing("unstack", infer_unstack, unstack_gradient);
constexpr Primitive kSplit = dividing("split", infer_split, split_gradient);

/// The join of values of this rank, if they are sizes and some are symbolic; else no tensor.
Tensor joined_sizes(Inputs values, int rank, int axis) {
  bool symbolic = false;
  int64_t length = 0;
  for (const Tensor& value : values) {
    if (!is_integer(value.dtype()) || value.dtype() != values[0].dtype()) return {};
    if (value.is_symbolic() && !lists_sizes(value)) return {};
    if (value.rank() != rank) return {};
    symbolic = symbolic || value.is_symbolic();
    length += value.size();
  }
  if (!symbolic || length > kMaxRank || (axis != 0 && axis != -1)) return {};
  Shape sizes;
  for (const Tensor& value : values) sizes.append(value.as_shape());
  return shape_tensor(sizes, values[0].dtype());
}

Tensor join_values(const Primitive& primitive, Inputs values, int axis, int rank_of_sizes) {
  if (values.empty()) fail("{}: the list of tensors is empty.", primitive.name);
  const Tensor sizes = joined_sizes(values, rank_of_sizes, axis);
  return sizes.defined() ? sizes : dispatch(primitive, values, {axis});
}

/// TensorFlow raises ValueError for a bad axis of these ops, and InvalidArgument for others'.
void check_axis_value(std::string_view op, int axis, int rank) {
  if (axis >= -rank && axis < rank) return;
  fail(ErrorKind::Value, "{}: the axis {} is not in [{}, {}).", op, axis, -rank, rank);
}

std::vector<Tensor> divide_value(const Primitive& primitive, const Tensor& x, const Attrs& attrs) {
  if (attrs[1] != static_cast<int32_t>(attrs[1])) {
    fail("{}: {} parts are too many.", primitive.name, attrs[1]);
  }
  const Outputs parts = dispatch_all(primitive, Inputs(&x, 1), attrs);
  return {parts.begin(), parts.end()};
}

}  // namespace

Tensor concat(Inputs values, int axis) {
  return values.size() == 1 ? identity(values[0]) : join_values(kConcat, values, axis, 1);
}

Tensor stack(Inputs values, int axis) {
  if (!values.empty() && values[0].shape().has_rank()) {
    check_axis_value("stack", axis, values[0].rank() + 1);
  }
  return join_values(kStack, values, axis, 0);
}

std::vector<Tensor> unstack(const Tensor& x, int axis, const Dim& count) {
  const Shape& shape = x.shape();
  if (shape.has_rank()) check_axis_value("unstack", axis, shape.rank());
  const Dim size = shape.has_rank() ? shape[axis] : none;
  const Dim parts = merge(count, size);
  if (parts.value_or(-1) < 0) {
    fail(ErrorKind::Value, "unstack: give the number of slices along axis {} of {}.", axis, shape);
  }
  if (parts == 0 && !differ(size, 0)) return {};
  if (lists_sizes(x) && parts == size) {
    std::vector<Tensor> sizes;
    for (int64_t i = 0; i < size.value(); ++i) sizes.push_back(strided_slice(x, {i}));
    return sizes;
  }
  return divide_value(kUnstack, x, {axis, parts});
}

std::vector<Tensor> split(const Tensor& x, int64_t count, int axis) {
  if (count <= 0) fail("split: the number of parts must be positive, but is {}.", count);
  return divide_value(kSplit, x, {axis, count});
}

std::vector<Tensor> split_sizes(const Tensor& x, const std::vector<Dim>& sizes, int axis) {
  if (sizes.empty()) fail("split: the list of sizes is empty.");
  axis = normalize_axis("split", axis, x.rank());
  const auto count = static_cast<int64_t>(sizes.size());
  Dim given = 0;
  bool open = false;
  bool equal = true;
  for (const Dim& size : sizes) {
    if (open && size == -1) fail("split: only one size may be -1.");
    open = open || size == -1;
    equal = equal && size == sizes[0];
    if (!(size == -1)) given = given + size;
  }
  if (equal && given == x.dim(axis) && !open) return split(x, count, axis);
  const auto size_at = [&](int64_t i) { return sizes[i] == -1 ? x.dim(axis) - given : sizes[i]; };

  // Attrs hold only so many sizes, so the last part is the rest, which is split in turn.
  constexpr int64_t kMostSizes = 32;
  std::vector<Tensor> parts;
  Tensor rest = x;
  for (int64_t first = 0; first < count; first += kMostSizes) {
    const bool more = first + kMostSizes < count;
    const int64_t end = more ? first + kMostSizes : count;
    Attrs attrs{axis, end - first + more};
    Dim left = rest.dim(axis);
    for (int64_t i = first; i < end; ++i) {
      attrs.push_back(size_at(i));
      left = left - size_at(i);
    }
    if (more) attrs.push_back(left);
    const std::vector<Tensor> some = divide_value(kSplit, rest, attrs);
    parts.insert(parts.end(), some.begin(), some.end() - more);
    rest = some.back();
  }
  return parts;
}

}  // namespace ef
