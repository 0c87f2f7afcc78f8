#include "probability/mean_field.h"

#include <numeric>

#include "cpu/mean_field.h"
#include "eagerflow/core/threads.h"
#include "ops/composed_gradient.h"
#include "ops/support.h"
#include "probability/formulas.h"

namespace ef {
namespace {

constexpr double kNanosecondsPerWeight = 0.5;

/// Inputs: raw, the noise, and the gradients of the noise and of the divergence.
constexpr Primitive kMeanFieldGradient{
    .name = "mean_field_gradient",
    .infer = infer_like_first_input,
    .kernel =
        [](const KernelCall& call) {
          const auto in = [&](int index) { return call.inputs[index].as<const float>(); };
          const View& out = call.outputs[0];
          parallel_for(out.count(), kNanosecondsPerWeight, [&](int64_t begin, int64_t end) {
            cpu::mean_field_gradient(in(0) + begin, in(1) + begin, in(2) + begin, *in(3),
                                     end - begin, out.as<float>() + begin);
          });
        },
    .gradient =
        [](Backward& b) {
          differentiate_as(b, 4, [](Inputs x) -> Outputs {
            const Tensor scale = positive_scale(x[0]);
            return {sigmoid(x[0]) * (x[2] * x[1] + x[3] * (square(scale) - 1)) / scale};
          });
        },
    .saved_inputs = 0b1111,
    .split = split_by_rows<0b1000, 0, 1>,
};

/// Inputs: loc, raw, the standard normal values. Outputs: the noise, the divergence.
constexpr Primitive kMeanFieldDraw{
    .name = "mean_field_draw",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          outputs.push_back(inputs[0].type());
          outputs.push_back({float32, {}});
        },
    .kernel =
        [](const KernelCall& call) {
          const auto in = [&](int index) { return call.inputs[index].as<const float>(); };
          const int64_t count = call.outputs[0].count();
          const int parts = worthwhile_parts(kNanosecondsPerWeight * static_cast<double>(count));
          SmallVector<double, 16> sums;
          for (int part = 0; part < parts; ++part) sums.push_back(0);
          run_tasks(parts, [&](int part) {
            const int64_t begin = count * part / parts;
            sums[part] = cpu::mean_field_noise(in(0) + begin, in(1) + begin, in(2) + begin,
                                               count * (part + 1) / parts - begin,
                                               call.outputs[0].as<float>() + begin);
          });
          *call.outputs[1].as<float>() =
              static_cast<float>(std::accumulate(sums.begin(), sums.end(), 0.0));
        },
    .gradient =
        [](Backward& b) {
          const Tensor of_noise = b.grad(0).defined() ? b.grad(0) : zeros(b.input_shape(0));
          const Tensor of_divergence = b.grad(1).defined() ? b.grad(1) : zeros({});
          if (b.needs(0) && b.grad(1).defined()) b.set(0, b.input(0) * of_divergence);
          if (!b.needs(1)) return;
          b.set(1,
                dispatch(kMeanFieldGradient, {b.input(1), b.output(0), of_noise, of_divergence}));
        },
    .saved_inputs = 0b11,
    .saved_outputs = 0b1,
    .split = split_by_rows<0, 0b10, 1>,
};

}  // namespace

Tensor positive_scale(const Tensor& raw) {
  const DType dtype = raw.dtype();
  const int digits = dtype == float64 ? 52 : dtype == float32 ? 23 : dtype == float16 ? 10 : 7;
  return softplus(raw) + std::ldexp(1.0, -digits);
}

MeanFieldDraw mean_field_draw(const Tensor& loc, const Tensor& raw, const Tensor& normal) {
  const Outputs outputs = dispatch_all(kMeanFieldDraw, {loc, raw, normal});
  return {outputs[0], outputs[1]};
}

}  // namespace ef
