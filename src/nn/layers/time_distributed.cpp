#include "eagerflow/nn/layers/time_distributed.h"

#include "nn/layers/cell_protocol.h"
#include "nn/layers/support.h"
#include "ops/shape_arithmetic.h"

namespace ef {
namespace {

/// `x` with `leading` in place of its first `count` axes, and likewise a mask that has further
/// axes.
Tensor with_leading_axes(const Tensor& x, int count, const Shape& leading, const Tensor& mask) {
  const auto reshaped = [&](const Tensor& tensor) {
    return reshape(tensor, joined(leading, tensor.shape().subshape(count, tensor.rank())));
  };
  Tensor result = reshaped(x);
  result.annotate(Annotation::Mask,
                  mask.defined() && mask.rank() > count ? reshaped(mask) : Tensor());
  for (const Annotation kind : {Annotation::SoftmaxLogits, Annotation::SigmoidLogits}) {
    if (x.annotation(kind).defined()) result.annotate(kind, reshaped(x.annotation(kind)));
  }
  return result;
}

}  // namespace

void TimeDistributed::configure() {
  Layer::configure();
  check_option(*this, static_cast<bool>(options_.layer), "layer", "a layer", options_.layer);
  track_only(*this, {&options_.layer, 1});
  disable_autocast();
}

void TimeDistributed::build_for(const Value& shapes, const CallOptions& /*options*/) {
  const NameScope scope(&options_.layer->label());
  options_.layer->ensure_built(shapes_of_one_step(shapes));
}

Nest TimeDistributed::call(const Nest& inputs, const CallOptions& options) {
  Shape leading;
  const Nest steps = with_masks(inputs, options.mask).map([&](const Tensor& x) {
    if (x.rank() < 3 || (leading.rank() > 0 && !compatible(leading, x.shape().subshape(0, 2)))) {
      fail(ErrorKind::Value, "The inputs must all be (batch, time, ...), but they are {}.",
           to_string(inputs));
    }
    leading = x.shape().subshape(0, 2);
    return with_leading_axes(x, 2, {leading.size()}, x.annotation(Annotation::Mask));
  });
  return options_.layer(steps).map([&](const Tensor& y) {
    return with_leading_axes(y, 1, leading, y.annotation(Annotation::Mask));
  });
}

Nest TimeDistributed::compute_mask(const Nest& /*inputs*/, const CallOptions& options) {
  return step_mask(options.mask);
}

void register_time_distributed_layer() { register_class<TimeDistributed>("TimeDistributed"); }

}  // namespace ef
