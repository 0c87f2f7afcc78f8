#include "eagerflow/ops/dropout.h"

#include "cpu/dropout.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/random.h"
#include "ops/dropout_operands.h"
#include "ops/shape_arithmetic.h"
#include "ops/support.h"

namespace ef {
namespace {

void dropout_kernel(const KernelCall& call) {
  const View& x = call.inputs[0];
  const cpu::DropoutMask mask = dropout_mask_of(call.inputs[1], call.inputs[2]);
  const int64_t first = call.first_row * x.count(1, x.rank());
  parallel_for(x.count(), 0.2, [&](int64_t begin, int64_t end) {
    const size_t skipped = begin * item_size(x.dtype);
    cpu::apply_dropout(mask, first + begin, end - begin, x.dtype, x.as<const char>() + skipped,
                       call.outputs[0].as<char>() + skipped);
  });
}

void dropout_gradient(Backward& backward);

/// Takes x, the key, and the rate as a float64 scalar.
constexpr Primitive kDropout{
    .name = "dropout",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          check_dropout_operands("dropout", inputs[1], inputs[2]);
          outputs.push_back(inputs[0].type());
        },
    .kernel = dropout_kernel,
    .check_values =
        [](Inputs inputs, const Attrs&) {
          check_dropout_rate("dropout", inputs[2].values<double>()[0]);
        },
    .gradient = dropout_gradient,
    .saved_inputs = 0b110,
    .split = split_by_rows<0b110, 0, 1>,
};

// The mask is drawn again, which costs less than storing it.
void dropout_gradient(Backward& b) {
  b.set(0, dispatch(kDropout, {b.grad(), b.input(1), b.input(2)}));
}

Shape dropout_mask_shape(const Shape& x, const Shape& noise_shape) {
  Shape shape = noise_shape;
  bool fits = !x.has_rank() || shape.rank() <= x.rank();
  for (int back = 1; fits && x.has_rank() && back <= shape.rank(); ++back) {
    const Dim size = shape[-back];
    if (!is_given(size)) shape.set(shape.rank() - back, x[-back]);
    fits = size == 1 || !differ(size, x[-back]);
  }
  if (!fits) fail("dropout: noise_shape {} does not broadcast to x, which is {}.", noise_shape, x);
  return shape;
}

Tensor dropout_at_rate(const Tensor& x, const Tensor& rate, const Tensor& key,
                       const Shape& noise_shape) {
  if (!noise_shape.has_rank()) return dispatch_widened(kDropout, {x, key, rate});
  const Tensor kept = ones(dropout_mask_shape(x.shape(), noise_shape), x.dtype());
  return multiply_no_nan(x, dispatch_widened(kDropout, {kept, key, rate}));
}

void check_dropout_input(const Tensor& x) {
  if (is_floating(x.dtype())) return;
  fail(ErrorKind::Value, "dropout: x is {}, which cannot be scaled. Cast it to a float.",
       x.dtype());
}

}  // namespace

void check_dropout_rate(std::string_view op, double rate) {
  if (rate >= 0 && rate < 1) return;
  fail(ErrorKind::Value, "{}: the rate is {}, but a probability of dropping must be in [0, 1).", op,
       rate);
}

void check_dropout_operands(std::string_view op, const Tensor& key, const Tensor& rate) {
  if (key.dtype() != int64 || !compatible(key.shape(), {2})) {
    fail("{}: a random key is int64 (2,), but this one is {} {}.", op, key.dtype(), key.shape());
  }
  if (!compatible(rate.shape(), Shape())) {
    fail(ErrorKind::Value, "{}: the rate must be a scalar, but it is {}.", op, rate.shape());
  }
}

Tensor dropout(const Tensor& x, double rate, const Tensor& key, const Shape& noise_shape) {
  check_dropout_input(x);
  check_dropout_rate("dropout", rate);
  if (rate == 0) return identity(x);
  if (!key.defined())
    return dropout_at_rate(x, constant(rate), next_random_key({}, {x}), noise_shape);
  return dropout_at_rate(x, constant(rate), key, noise_shape);
}

Tensor dropout(const Tensor& x, const Tensor& rate, const Tensor& key, const Shape& noise_shape) {
  check_dropout_input(x);
  check_floating("dropout", rate);
  const Tensor exact = cast(rate, float64);
  const Tensor fixed = stop_gradient(exact);
  // This is 1, and carries the gradient that the rate has through the scaling.
  const Tensor unit = cast((1 - fixed) / (1 - exact), x.dtype());
  return dropout_at_rate(x, fixed, key.defined() ? key : next_random_key({}, {x}), noise_shape) *
         unit;
}

}  // namespace ef
