#include "eagerflow/nn/layers/normalization.h"

#include "eagerflow/core/host.h"
#include "eagerflow/nn/backend.h"
#include "eagerflow/nn/initializers.h"
#include "eagerflow/nn/replica.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/normalization.h"
#include "eagerflow/ops/reduce.h"
#include "nn/layers/support.h"

namespace ef {
namespace {

template <class Normalization>
void add_scale_and_offset(Normalization& layer, const Shape& shape) {
  const auto& o = layer.options();
  if (o.scale) {
    layer.gamma = layer.add_weight(
        {"gamma", shape, o.gamma_initializer, o.gamma_regularizer, o.gamma_constraint});
  }
  if (o.center) {
    layer.beta = layer.add_weight(
        {"beta", shape, o.beta_initializer, o.beta_regularizer, o.beta_constraint});
  }
}

/// Over the elements that `mask`, if any, keeps: those of all replicas if `replica` is given.
BatchNormResult masked_batch_norm(const Tensor& x, const Tensor& mask, const Tensor& offset,
                                  const Tensor& scale, double variance_epsilon, int axis,
                                  Replica* replica) {
  const Tensor moved = move_axis(x, axis, -1);
  const Tensor weights =
      !mask.defined()
          ? ones_like(moved)
          : move_axis(broadcast_to(expand_mask(mask, x.rank(), x.dtype()), x.shape()), axis, -1);
  const Axes others = Axes::range(0, x.rank() - 1);
  const auto total = [&](const Tensor& values) {
    const Tensor own = reduce_sum(values, others);
    return replica ? replica->sum({&own, 1})[0] : own;
  };
  const Tensor count = total(weights) + epsilon();
  const Tensor mean = total(moved * weights) / count;
  const Tensor variance = total(squared_difference(moved, mean) * weights) / count;
  const Tensor output = batch_normalization(moved, mean, variance, offset, scale, variance_epsilon);
  return {move_axis(output, -1, axis), stop_gradient(mean), stop_gradient(variance)};
}

}  // namespace

void BatchNormalization::build(const Shape& input_shape) {
  const BatchNormalizationOptions& o = options_;
  const int64_t channels = known_size(input_shape, o.axis);
  const int rank = input_shape.rank();
  set_input_spec({{.min_rank = rank, .max_rank = rank, .axes = {{o.axis, channels}}}});
  add_scale_and_offset(*this, {channels});
  const auto add_statistic = [&](const char* name, const Handle<Initializer>& initializer) {
    return add_weight(
        {.name = name, .shape = {channels}, .initializer = initializer, .trainable = false});
  };
  moving_mean = add_statistic("moving_mean", o.moving_mean_initializer);
  moving_variance = add_statistic("moving_variance", o.moving_variance_initializer);
}

Nest BatchNormalization::call(const Nest& inputs, const CallOptions& options) {
  const BatchNormalizationOptions& o = options_;
  const Tensor x = cast(only_tensor(inputs), dtype());
  const Tensor offset = read_if_any(beta);
  const Tensor scale = read_if_any(gamma);
  if (!training() || !trainable()) {
    const Tensor mean = read(moving_mean);
    return batch_norm_inference(x, mean, read(moving_variance), offset, scale, o.epsilon, o.axis);
  }
  Replica* const replica = o.synchronized ? current_replica() : nullptr;
  const Tensor mask = options.mask.is_none() ? Tensor() : only_tensor(options.mask);
  const BatchNormResult result =
      !mask.defined() && !replica
          ? batch_norm_training(x, offset, scale, o.epsilon, o.axis)
          : masked_batch_norm(x, mask, offset, scale, o.epsilon, o.axis, replica);
  // A replica without rows has no statistics, but must write what the others write.
  const bool keeps = !replica && current_replica() && x.shape().fully_known() && x.size() == 0;
  const auto update = [&](const Variable& average, const Tensor& statistic) {
    const Tensor kept = read(average) * o.momentum;
    average.assign(keeps ? read(average) : kept + cast(statistic, dtype()) * (1 - o.momentum));
  };
  update(moving_mean, result.mean);
  update(moving_variance, result.variance);
  return result.output;
}

void LayerNormalization::configure() {
  Layer::configure();
  check_option(*this, !options_.axis.empty(), "axis", "one or more axes", to_value(options_.axis));
}

void LayerNormalization::build(const Shape& input_shape) {
  if (!options_.scale && !options_.center) return;
  add_scale_and_offset(*this, fix_axes(*this, input_shape, options_.axis));
}

Tensor LayerNormalization::forward(const Tensor& input) {
  const Tensor offset = read_if_any(beta);
  return layer_normalization(cast(input, dtype()), offset, read_if_any(gamma), options_.epsilon,
                             Axes(options_.axis));
}

void GroupNormalization::build(const Shape& input_shape) {
  const int64_t channels = fix_axes(*this, input_shape, options_.axis).size().value();
  if (options_.groups == -1) options_.groups = channels;
  check_option(*this, options_.groups > 0 && channels % options_.groups == 0, "groups",
               fmt::format("a divisor of the input's {} channels", channels), options_.groups);
  check_option(*this, normalize_axis(class_name(), options_.axis, input_shape.rank()) > 0, "axis",
               "another axis than the batch", options_.axis);
  add_scale_and_offset(*this, {channels});
}

Tensor GroupNormalization::forward(const Tensor& input) {
  const Tensor moved = move_axis(cast(input, dtype()), options_.axis, -1);
  const Dim batch = moved.dim(0), channels = moved.dim(-1);
  const Tensor x =
      reshape(moved, {batch, moved.shape().subshape(1, moved.rank() - 1).size(), channels});
  // Positions are averaged first, so that the passes over the whole input have long rows.
  const auto group_mean = [&](const Tensor& values) {
    const Shape grouped{batch, options_.groups, floor_div(channels, options_.groups)};
    const Tensor means = reduce_mean(reshape(reduce_mean(values, 1), grouped), 2, true);
    return reshape(broadcast_to(means, grouped), {batch, 1, channels});
  };
  const Tensor centred = x - group_mean(x);
  Tensor factor = rsqrt(group_mean(square(centred)) + options_.epsilon);
  if (gamma.defined()) factor *= gamma;
  const Tensor output = beta.defined() ? centred * factor + beta : centred * factor;
  return move_axis(reshape(output, moved.shape()), -1, options_.axis);
}

Tensor UnitNormalization::forward(const Tensor& input) {
  constexpr double kLeastNorm = 1e-12;
  return l2_normalize(cast(input, dtype()), Axes(options_.axis), kLeastNorm * kLeastNorm);
}

void RMSNormalization::build(const Shape& input_shape) {
  scale = add_weight({"scale", fix_axes(*this, input_shape, options_.axis), "ones"});
}

Tensor RMSNormalization::forward(const Tensor& input) {
  const Tensor x = cast(input, dtype());
  const Tensor mean_square = reduce_mean(square(x), Axes(options_.axis), true);
  return x * rsqrt(mean_square + options_.epsilon) *
         reshape(read(scale), shape_along_axes(x.shape(), options_.axis));
}

void SpectralNormalization::configure() {
  Layer::configure();
  check_option(*this, static_cast<bool>(options_.layer), "layer", "a layer", options_.layer);
  check_positive_option(*this, "power_iterations", options_.power_iterations);
}

void SpectralNormalization::build(const Shape& input_shape) {
  {
    const NameScope scope(&options_.layer->label());
    options_.layer->ensure_built(input_shape);
  }
  FieldList attributes;
  options_.layer->list_attributes(attributes);
  const Field* field = attributes.find(attributes.find("kernel") ? "kernel" : "embeddings");
  if (field) kernel = field->read().as_variable();
  check_option(*this, kernel.defined(), "layer", "a built-in layer with a kernel or embeddings",
               options_.layer);
  track(kernel);  // so that it comes first among the weights, as in Keras
  vector_u = add_weight({.name = "vector_u",
                         .shape = {1, kernel.shape()[-1]},
                         .initializer = make<TruncatedNormal>({.stddev = 0.02}),
                         .trainable = false});
}

Tensor SpectralNormalization::forward(const Tensor& input) {
  if (training()) {
    const Tensor weights = stop_gradient(read(kernel));
    const Tensor matrix = reshape(weights, {-1, weights.dim(-1)});
    Tensor u = vector_u, projected;
    for (int64_t step = 0; step < options_.power_iterations; ++step) {
      host().check_interrupt();
      projected = matmul(l2_normalize(matmul(u, matrix, false, true)), matrix);
      u = l2_normalize(projected);
    }
    // A kernel of zeros has no direction, and must not cost the estimate its own.
    const Tensor singular_value = reduce_sum(projected * u);
    vector_u.assign(where(singular_value > 0, u, vector_u));
    kernel.assign(divide_no_nan(weights, singular_value));
  }
  return options_.layer(input);
}

void register_normalization_layers() {
  register_class<SpectralNormalization>("SpectralNormalization");
  register_class<GroupNormalization>("GroupNormalization");
  register_class<UnitNormalization>("UnitNormalization");
  register_class<RMSNormalization>("RMSNormalization");
  register_class<BatchNormalization>("BatchNormalization");
  register_class<LayerNormalization>("LayerNormalization");
}

}  // namespace ef
