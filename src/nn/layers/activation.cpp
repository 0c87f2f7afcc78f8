#include "eagerflow/nn/layers/activation.h"

#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/softmax.h"
#include "nn/layers/support.h"

namespace ef {

Tensor general_relu(const Tensor& x, const ReLUOptions& options) {
  const auto& [max_value, slope, threshold] = options;
  Tensor y;
  if (threshold != 0) {
    y = where(x > threshold, x, slope * (x - threshold));
  } else {
    y = slope != 0 ? leaky_relu(x, slope) : relu(x);
  }
  return max_value ? minimum(y, *max_value) : y;
}

void ReLU::configure() {
  Layer::configure();
  const auto& [max_value, slope, threshold] = options_;
  check_option(*this, max_value.value_or(0) >= 0, "max_value", "at least 0", to_value(max_value));
  check_option(*this, slope >= 0, "negative_slope", "at least 0", slope);
  check_option(*this, threshold >= 0, "threshold", "at least 0", threshold);
}

void LeakyReLU::configure() {
  Layer::configure();
  const double slope = options_.negative_slope;
  check_option(*this, slope >= 0, "negative_slope", "at least 0", slope);
}

Tensor LeakyReLU::forward(const Tensor& input) {
  return leaky_relu(input, options_.negative_slope);
}

Tensor ELU::forward(const Tensor& input) { return elu(input, options_.alpha); }

void PReLU::build(const Shape& input_shape) {
  const int rank = input_shape.rank();
  const uint32_t shared = Axes(options_.shared_axes).mask("PReLU", rank);
  InputSpec spec{.min_rank = rank, .max_rank = rank};
  Shape shape;
  for (int axis = 1; axis < rank; ++axis) {
    const bool one_slope = (shared >> axis & 1) != 0;
    shape.push_back(one_slope ? 1 : known_size(input_shape, axis));
    if (!one_slope) spec.axes.emplace_back(axis, shape[-1].value());
  }
  set_input_spec({spec});
  const PReLUOptions& o = options_;
  alpha =
      add_weight({"alpha", shape, o.alpha_initializer, o.alpha_regularizer, o.alpha_constraint});
}

Tensor PReLU::forward(const Tensor& input) { return relu(input) - read(alpha) * relu(-input); }

Tensor softmax_over(const Tensor& x, const AxisList& axes) {
  if (axes.size() == 1) return softmax(x, normalize_axis("softmax", axes[0], x.rank()));
  return exp(x - reduce_logsumexp(x, axes.empty() ? Axes() : Axes(axes), true));
}

Nest Softmax::call(const Nest& inputs, const CallOptions& options) {
  const Tensor& logits = only_tensor(inputs);
  if (options.mask.is_none()) return softmax_over(logits, options_.axis);
  // A mask that came with the input covers its leading axes; one that was given broadcasts.
  const Tensor& given = options.mask.tensor();
  const bool carried = given.id() == logits.annotation(Annotation::Mask).id();
  const Tensor mask = expand_mask(given, carried ? logits.rank() : 0, bool_);
  const double very_negative = logits.dtype() == float16 ? -3e4 : -1e9;
  return where(mask, softmax_over(where(mask, logits, very_negative), options_.axis), 0);
}

void register_activation_layers() {
  register_class<Activation>("Activation");
  register_class<ReLU>("ReLU");
  register_class<LeakyReLU>("LeakyReLU");
  register_class<ELU>("ELU");
  register_class<PReLU>("PReLU");
  register_class<Softmax>("Softmax");
}

}  // namespace ef
