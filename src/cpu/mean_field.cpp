#include "cpu/mean_field.h"

#include <cfloat>
#include <numbers>

#include "cpu/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/mean_field.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {

double mean_field_noise_loop(const float* loc, const float* raw, const float* normal, int64_t count,
                             float* noise) {
  // Few enough terms for each lane that a sum in float loses little, and a product of mantissas
  // stays in range. One logarithm of that product stands for the sum of the scales' logarithms.
  constexpr int64_t kBlock = 64 * kLanesOf<float>;
  const hn::ScalableTag<float> d;
  double total = 0;
  for (int64_t begin = 0; begin < count; begin += kBlock) {
    auto squares = hn::Zero(d), exponents = hn::Zero(d), mantissas = hn::Set(d, 1);
    for_each_vector(d, HWY_MIN(kBlock, count - begin), [&](int64_t offset, auto part) EF_LOOP_BODY {
      const int64_t i = begin + offset;
      const auto scale = hn::Add(vector_softplus(d, part.load(raw + i)), hn::Set(d, FLT_EPSILON));
      const auto mean = part.load(loc + i);
      part.store(hn::Mul(scale, part.load(normal + i)), noise + i);
      const auto term = hn::MulAdd(mean, mean, hn::MulAdd(scale, scale, hn::Set(d, -1)));
      squares = hn::Add(squares, part.or_zero(term));
      const LogParts<hn::ScalableTag<float>> parts(d, scale);
      exponents = hn::Add(exponents, part.or_zero(parts.exponent));
      mantissas = hn::MulAdd(mantissas, part.or_zero(parts.fraction), mantissas);
    });
    const auto logs =
        hn::MulAdd(exponents, hn::Set(d, std::numbers::ln2_v<float>), vector_log(d, mantissas));
    total += sum_of_lanes(d, hn::MulSub(squares, hn::Set(d, 0.5F), logs));
  }
  return total;
}

void mean_field_gradient_loop(const float* raw, const float* noise, const float* noise_gradient,
                              float divergence_gradient, int64_t count, float* raw_gradient) {
  const hn::ScalableTag<float> d;
  const auto weight = hn::Set(d, divergence_gradient);
  for_each_vector(d, count, [&](int64_t i, auto part) EF_LOOP_BODY {
    const auto x = part.load(raw + i);
    const auto scale = hn::Add(vector_softplus(d, x), hn::Set(d, FLT_EPSILON));
    // sigmoid(x) is `above / (1 + small)`, from the exponential that the softplus has taken.
    const auto small = vector_exp_of_negative(d, hn::Neg(hn::Abs(x)));
    const auto above = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), small, hn::Set(d, 1));
    const auto times_scale = hn::MulAdd(part.load(noise_gradient + i), part.load(noise + i),
                                        hn::Mul(weight, hn::MulAdd(scale, scale, hn::Set(d, -1))));
    const auto factor = hn::Div(above, hn::MulAdd(scale, small, scale));
    part.store(hn::Mul(times_scale, factor), raw_gradient + i);
  });
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(mean_field_noise_loop);
HWY_EXPORT(mean_field_gradient_loop);

double mean_field_noise(const float* loc, const float* raw, const float* normal, int64_t count,
                        float* noise) {
  return HWY_DYNAMIC_DISPATCH(mean_field_noise_loop)(loc, raw, normal, count, noise);
}

void mean_field_gradient(const float* raw, const float* noise, const float* noise_gradient,
                         float divergence_gradient, int64_t count, float* raw_gradient) {
  HWY_DYNAMIC_DISPATCH(mean_field_gradient_loop)
  (raw, noise, noise_gradient, divergence_gradient, count, raw_gradient);
}

}  // namespace ef::cpu
#endif
