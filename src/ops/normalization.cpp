// Training-mode batch normalisation is a chain of primitives that a plan can split by rows: sums,
// a small step that finishes them, and a normalising pass; backward, sums and a pass again. The
// sums of squares are float64, which leaves too few digits for a float64 variance: that takes two
// passes.
#include "eagerflow/ops/normalization.h"

#include "cpu/normalization.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"
#include "ops/composed_gradient.h"
#include "ops/late_sizes.h"
#include "ops/support.h"

namespace ef {
namespace {

/// A call's operands, which all hold T.
template <class T>
struct NormalizationCall {
  const KernelCall& call;

  const T* input(int index) const { return call.inputs[index].as<const T>(); }
  T* output(int index = 0) const { return call.outputs[index].as<T>(); }
  int64_t attr(int index) const { return call.attrs[index]; }
  T epsilon() const { return static_cast<T>(call.attrs.real(0)); }
  cpu::ChannelRows<T> rows() const {
    const View& x = call.inputs[0];
    return {input(0), x.count(0, x.rank() - 1), x.dim(-1)};
  }
  /// From the input at `index` and the next.
  cpu::ChannelStatistics<T> statistics(int index) const {
    return {input(index), input(index + 1), epsilon()};
  }
};

/// A kernel that gives `Body` the NormalizationCall for its dtype.
template <auto Body>
void normalization_kernel(const KernelCall& call) {
  visit_float(call.inputs[0].dtype, [&]<class T>(T) { Body(NormalizationCall<T>{call}); });
}

Axes all_but_channels(const Tensor& x) { return Axes::range(0, x.rank() - 1); }
Dim rows_per_channel(const Tensor& x) { return x.shape().subshape(0, x.rank() - 1).size(); }

Tensor normalized_over(const Axes& axes, const Tensor& x, const Tensor& offset, const Tensor& scale,
                       double epsilon) {
  const Moments statistics = moments(x, axes, true);
  return batch_normalization(x, statistics.mean, statistics.variance, offset, scale, epsilon);
}

void check_channel_vector(std::string_view op, const Tensor& vector, const Dim& channels) {
  if (compatible(vector.shape(), {channels})) return;
  fail("{}: each of the {} channels needs one value, but a parameter has the shape {}.", op,
       channels, vector.shape());
}

void check_channel_vectors(std::string_view op, Inputs inputs) {
  for (const Tensor& vector : inputs.subspan(1))
    check_channel_vector(op, vector, inputs[0].dim(-1));
}

constexpr Primitive kChannelSums{
    .name = "batch_norm_sums",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          outputs.push_back({float64, {2, inputs[0].dim(-1)}});
        },
    .kernel =
        [](const KernelCall& call) {
          cpu::channel_power_sums(NormalizationCall<float>{call}.rows(),
                                  call.outputs[0].as<double>());
        },
    .split = split_by_rows<0, 1>,
};

void channel_moments_kernel(const KernelCall& call) {
  const int64_t channels = call.inputs[0].dim(1);
  const auto* sums = call.inputs[0].as<const double>();
  const auto count = static_cast<double>(call.attrs[0]);
  for (int64_t c = 0; c < channels; ++c) {
    const double mean = sums[c] / count;
    const double variance = sums[channels + c] / count - mean * mean;
    call.outputs[0].as<float>()[c] = static_cast<float>(mean);
    call.outputs[1].as<float>()[c] = static_cast<float>(variance < 0 ? 0 : variance);
  }
}

/// The mean and the variance from the sums. The attr is the number of rows.
constexpr Primitive kChannelMoments{
    .name = "batch_norm_moments",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          for (int i = 0; i < 2; ++i) outputs.push_back({float32, {inputs[0].dim(1)}});
        },
    .kernel = channel_moments_kernel,
};

/// Takes x, dy, the mean and the variance; gives the gradients of the offset and the scale.
constexpr Primitive kBatchNormParameterGradients{
    .name = "batch_norm_parameter_gradients",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          for (int i = 0; i < 2; ++i) outputs.push_back(inputs[2].type());
        },
    .kernel = normalization_kernel<[](const auto& call) {
      cpu::batch_norm_parameter_gradients(call.rows(), call.statistics(2), call.input(1),
                                          call.output(0), call.output(1));
    }>,
    .gradient =
        [](Backward& b) {
          differentiate_as(b, 2, [&](Inputs in) -> Outputs {
            const Axes rows = all_but_channels(in[0]);
            const Tensor normal = normalized_over(rows, in[0], {}, {}, b.attrs().real(0));
            return {reduce_sum(in[1], rows), reduce_sum(in[1] * normal, rows)};
          });
        },
    .saved_inputs = 0b11,
    .split = split_by_rows<0b1100, 0b11>,
};

/// Takes x, dy, the scale, the mean, the variance, and the gradients of the offset and the scale.
/// The attrs are epsilon and the number of rows.
constexpr Primitive kBatchNormInputGradient{
    .name = "batch_norm_input_gradient",
    .infer = infer_like_first_input,
    .kernel = normalization_kernel<[](const auto& call) {
      cpu::batch_norm_input_gradient(call.rows(), call.statistics(3), call.input(2), call.input(1),
                                     {call.input(5), call.input(6), call.attr(1)}, call.output());
    }>,
    .gradient =
        [](Backward& b) {
          differentiate_as(b, 3, [&](Inputs in) {
            return pull_back(in.first(1), in.subspan(1, 1), [&](Inputs x) -> Outputs {
              return {normalized_over(all_but_channels(x[0]), x[0], {}, in[2], b.attrs().real(0))};
            });
          });
        },
    .saved_inputs = 0b111,
    .split = split_by_rows<0b1111100>,
};

void batch_norm_gradient(Backward& b) {
  const double epsilon = b.attrs().real(0);
  if (b.attrs()[1] == 0) {
    return differentiate_as(b, 5, [&](Inputs in) -> Outputs {
      return {batch_normalization(in[0], in[1], in[2], in[3], in[4], epsilon)};
    });
  }
  const Tensor& x = b.input(0);
  const Outputs sums = dispatch_all(kBatchNormParameterGradients,
                                    {x, b.grad(), b.input(1), b.input(2)}, {real_attr(epsilon)});
  if (b.needs(3)) b.set(3, sums[0]);
  if (b.needs(4)) b.set(4, sums[1]);
  if (!b.needs(0)) return;
  b.set(0, dispatch(kBatchNormInputGradient,
                    {x, b.grad(), b.input(4), b.input(1), b.input(2), sums[0], sums[1]},
                    {real_attr(epsilon), rows_per_channel(x)}));
}

/// Takes x, the mean, the variance, the offset and the scale. The attrs are epsilon, and whether
/// the statistics are those of x, which the gradient then accounts for.
constexpr Primitive kBatchNorm{
    .name = "batch_norm",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          check_channel_vectors("batch_norm", inputs);
          outputs.push_back(inputs[0].type());
        },
    .kernel = normalization_kernel<[](const auto& call) {
      cpu::batch_norm(call.rows(), call.statistics(1), call.input(3), call.input(4), call.output());
    }>,
    .gradient = batch_norm_gradient,
    .saved_inputs = 0b11111,
    .split = split_by_rows<0b11110>,
};

/// Takes x, the offset, the scale, dy and the row statistics; gives the first three's gradients.
constexpr Primitive kLayerNormGradient{
    .name = "layer_norm_gradient",
    .infer = infer_like_first_inputs<3>,
    .kernel = normalization_kernel<[](const auto& call) {
      cpu::layer_norm_gradients(call.rows(), call.input(2), call.input(4), call.input(3),
                                {call.output(0), call.output(1), call.output(2)});
    }>,
    .gradient =
        [](Backward& b) {
          differentiate_as(b, 4, [&](Inputs in) {
            return pull_back(in.first(3), in.last(1), [&](Inputs x) -> Outputs {
              return {normalized_over(-1, x[0], x[1], x[2], b.attrs().real(0))};
            });
          });
        },
    .saved_inputs = 0b1111,
    .split = split_by_rows<0b110, 0b110>,
};

void layer_norm_gradient(Backward& b) {
  if (!b.grad().defined()) return;
  set_needed(b,
             dispatch_all(kLayerNormGradient,
                          {b.input(0), b.input(1), b.input(2), b.grad(), b.output(1)}, b.attrs()));
}

/// Takes x, the offset and the scale; gives the result and two statistics for each row.
constexpr Primitive kLayerNorm{
    .name = "layer_norm",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          check_channel_vectors("layer_normalization", inputs);
          Shape statistics = inputs[0].shape();
          statistics.set(statistics.rank() - 1, 2);
          outputs.push_back(inputs[0].type());
          outputs.push_back({inputs[0].dtype(), statistics});
        },
    .kernel = normalization_kernel<[](const auto& call) {
      cpu::layer_norm(call.rows(), call.input(1), call.input(2), call.epsilon(), call.output(0),
                      call.output(1));
    }>,
    .gradient = layer_norm_gradient,
    .saved_inputs = 0b111,
    .saved_outputs = 0b10,
    .split = split_by_rows<0b110>,
};

/// x in the dtype that it is normalised in, with its channels last.
class NormalizedOperand {
 public:
  NormalizedOperand(std::string_view op, const Tensor& x, int axis)
      : op_(op), dtype_(x.dtype()), axis_(normalize_axis(op, axis, x.rank())) {
    check_floating(op, x);
    x_ = cast(axis_ == x.rank() - 1 ? x : move_axis(x, axis_, -1),
              is_half(dtype_) ? float32 : dtype_);
  }

  const Tensor& x() const { return x_; }
  /// A per-channel vector in the same dtype; `neutral` everywhere if it is undefined.
  Tensor parameter(const Tensor& vector, double neutral) const {
    if (!vector.defined()) return fill({x_.dim(-1)}, neutral, x_.dtype());
    if (vector.dtype() != dtype_) check_same_dtype(op_, x_, vector);
    check_channel_vector(op_, vector, x_.dim(-1));
    return cast(vector, x_.dtype());
  }
  /// A result, back in the caller's layout and dtype.
  Tensor restore(const Tensor& y) const {
    return cast(axis_ == y.rank() - 1 ? y : move_axis(y, -1, axis_), dtype_);
  }

 private:
  std::string_view op_;
  DType dtype_;
  int axis_;
  Tensor x_;
};

/// The mean and the variance, as constants.
Outputs channel_moments(const Tensor& x) {
  if (x.dtype() == float32) {
    return dispatch_all(kChannelMoments, {dispatch(kChannelSums, {x})}, {rows_per_channel(x)});
  }
  const auto [mean, variance] = moments(stop_gradient(x), all_but_channels(x));
  return {mean, variance};
}

Tensor layer_norm_of_last_axis(const Tensor& x, const Tensor& offset, const Tensor& scale,
                               double epsilon) {
  const NormalizedOperand in("layer_normalization", x, -1);
  const Tensor beta = in.parameter(offset, 0);
  const Tensor gamma = in.parameter(scale, 1);
  return in.restore(dispatch_all(kLayerNorm, {in.x(), beta, gamma}, {real_attr(epsilon)})[0]);
}

}  // namespace

Tensor bias_add(const Tensor& x, const Tensor& bias, int axis) {
  check_numeric("bias_add", x);
  check_same_dtype("bias_add", x, bias);
  check_rank("bias_add", "bias", bias, 1);
  if (!x.shape().has_rank() && axis == -1) return add(x, bias);
  const int channel_axis = normalize_axis("bias_add", axis, x.rank());
  if (differ(x.dim(channel_axis), bias.dim(0))) {
    fail("bias_add: the bias is {}, but axis {} of the input, which is {}, has {} channels.",
         bias.shape(), channel_axis, x.shape(), x.dim(channel_axis));
  }
  Tensor checked = with_late_size_checks(bias, {x.dim(channel_axis)});
  if (channel_axis + 1 == x.rank()) return add(x, std::move(checked));
  Shape shape{bias.dim(0)};
  while (channel_axis + shape.rank() < x.rank()) shape.push_back(1);
  return add(x, reshape(checked, shape));
}

Tensor local_response_normalization(const Tensor& x, int64_t radius, double bias, double alpha,
                                    double beta) {
  check_rank("local_response_normalization", "input", x, 4);
  if (radius < 0) fail("local_response_normalization: the radius {} is negative.", radius);
  const Tensor window = band_part(ones({x.dim(3), x.dim(3)}, x.dtype()), radius, radius);
  return x * exp(-beta * log(bias + alpha * matmul(square(x), window)));
}

Tensor l2_loss(const Tensor& x) {
  check_floating("l2_loss", x);
  return reduce_sum(square(x)) * 0.5;
}

Moments moments(const Tensor& x, const Axes& axes, bool keepdims) {
  check_floating("moments", x);
  const Tensor wide = widened(x);
  const Tensor mean = reduce_mean(wide, axes, true);
  const Tensor variance = reduce_mean(squared_difference(wide, mean), axes, keepdims);
  return {cast(keepdims ? mean : reduce_sum(mean, axes), x.dtype()), cast(variance, x.dtype())};
}

Tensor batch_normalization(const Tensor& x, const Tensor& mean, const Tensor& variance,
                           const Tensor& offset, const Tensor& scale, double epsilon) {
  check_floating("batch_normalization", x);
  Tensor gain = rsqrt(variance + epsilon);
  if (scale.defined()) gain *= scale;
  const Tensor y = (cast(x, mean.dtype()) - mean) * gain;
  return cast(offset.defined() ? y + offset : y, x.dtype());
}

Tensor batch_norm_inference(const Tensor& x, const Tensor& mean, const Tensor& variance,
                            const Tensor& offset, const Tensor& scale, double epsilon, int axis) {
  const NormalizedOperand in("batch_norm", x, axis);
  const Tensor operands[] = {in.x(), in.parameter(mean, 0), in.parameter(variance, 1),
                             in.parameter(offset, 0), in.parameter(scale, 1)};
  return in.restore(dispatch(kBatchNorm, operands, {real_attr(epsilon), 0}));
}

BatchNormResult batch_norm_training(const Tensor& x, const Tensor& offset, const Tensor& scale,
                                    double epsilon, int axis) {
  const NormalizedOperand in("batch_norm", x, axis);
  const Tensor beta = in.parameter(offset, 0);
  const Tensor gamma = in.parameter(scale, 1);
  const Outputs statistics = channel_moments(in.x());
  const Tensor y = dispatch(kBatchNorm, {in.x(), statistics[0], statistics[1], beta, gamma},
                            {real_attr(epsilon), 1});
  return {in.restore(y), statistics[0], statistics[1]};
}

Tensor layer_normalization(const Tensor& x, const Tensor& offset, const Tensor& scale,
                           double epsilon, const Axes& axes) {
  const int rank = x.rank();
  const uint32_t chosen = axes.mask("layer_normalization", rank);
  if (rank > 0 && chosen == 1U << (rank - 1)) {
    return layer_norm_of_last_axis(x, offset, scale, epsilon);
  }
  // The chosen axes move to the end and become one.
  Shape order;
  Shape inverse = x.shape();
  Shape rows;
  Shape features;
  for (const uint32_t group : {0U, 1U}) {
    for (int axis = 0; axis < rank; ++axis) {
      if ((chosen >> axis & 1) != group) continue;
      inverse.set(axis, order.rank());
      order.push_back(axis);
      (group == 0 ? rows : features).push_back(x.dim(axis));
    }
  }
  const auto flat = [&](const Tensor& parameter) {
    if (!parameter.defined()) return parameter;
    if (!compatible(parameter.shape(), features)) {
      fail("layer_normalization: the axes have the sizes {}, but a parameter is {}.", features,
           parameter.shape());
    }
    return reshape(parameter, {features.size()});
  };
  const Tensor moved = transpose(x, order);
  rows.push_back(features.size());
  const Tensor y =
      layer_norm_of_last_axis(reshape(moved, rows), flat(offset), flat(scale), epsilon);
  return transpose(reshape(y, moved.shape()), inverse);
}

}  // namespace ef
