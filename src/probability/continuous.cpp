// Distributions over real scalars.
#include "eagerflow/ops/special.h"
#include "probability/formulas.h"

namespace ef::distributions {
namespace {

using enum Distribution::Quantity;

Tensor standard_normal_cdf(const Tensor& z) { return 0.5 * erfc(z * -std::sqrt(0.5)); }

/// Far in the lower tail the CDF underflows, and its asymptotic series takes over.
Tensor standard_normal_log_cdf(const Tensor& z) {
  const double switch_at = z.dtype() == float64 ? -30 : -10;
  const Tensor far = minimum(z, switch_at);
  const Tensor r = 1 / square(far);
  const Tensor series = r * (-1 + r * (3 + r * (-15 + r * (105 - 945 * r))));
  const Tensor tail = -0.5 * square(far) - log(-far) - kHalfLogTwoPi + log1p(series);
  const Tensor lower = log(standard_normal_cdf(maximum(z, switch_at)));
  const Tensor upper = log1p(-standard_normal_cdf(-maximum(z, 0)));
  return where(z < switch_at, tail, where(z < 0, lower, upper));
}

Tensor rate_of(const GammaOptions& o) {
  return o.rate.defined() ? o.rate.value() : exp(o.log_rate.value());
}

Tensor log_rate_of(const GammaOptions& o) {
  return o.rate.defined() ? log(o.rate.value()) : o.log_rate.value();
}

}  // namespace

void Normal::configure() { adopt_parameters({&options_.loc, &options_.scale}); }

Shape Normal::compute_batch_shape() {
  return joint_shape("Normal", options_.loc.shape(), options_.scale.shape());
}

void Normal::check_parameters() { require(options_.scale.value() > 0, "`scale` must be positive"); }

Tensor Normal::draw(const Shape& sample_shape, const Value& seed) {
  return random_normal(whole_shape(sample_shape), options_.loc.value(), options_.scale.value(),
                       dtype_, key_for(seed));
}

Tensor Normal::compute(Quantity quantity, const Tensor& x) {
  if (quantity == Mean || quantity == Mode) return options_.loc.value();
  const Tensor scale = options_.scale.value();
  const auto standardized = [&] { return (x - options_.loc.value()) / scale; };
  switch (quantity) {
    case LogProb:
      return -0.5 * square(standardized()) - (log(scale) + kHalfLogTwoPi);
    case Cdf:
      return standard_normal_cdf(standardized());
    case LogCdf:
      return standard_normal_log_cdf(standardized());
    case SurvivalFunction:
      return standard_normal_cdf(-standardized());
    case LogSurvivalFunction:
      return standard_normal_log_cdf(-standardized());
    case Quantile:
      return options_.loc.value() + scale * ndtri(x);
    case Stddev:
      return scale;
    case Entropy:
      return log(scale) + (0.5 + kHalfLogTwoPi);
    default:
      return {};
  }
}

// This runs over every weight of a variational layer on every step, so a standard prior costs none
// of its passes.
Tensor Normal::divergence_to(Distribution& other) {
  const auto* normal = dynamic_cast<const Normal*>(&other);
  if (!normal) return {};
  const auto& [other_loc, other_scale] = normal->options_;
  Tensor offset = options_.loc.value();
  Tensor ratio = options_.scale.value();
  if (!other_loc.is_always(0)) offset -= other_loc.value();
  if (!other_scale.is_always(1)) {
    const Tensor scale = other_scale.value();
    offset /= scale;
    ratio /= scale;
  }
  return widened_to(0.5 * (square(offset) + (square(ratio) - 1)) - log(ratio),
                    joint_shape("kl_divergence", batch_shape(), other.batch_shape()));
}

void Uniform::configure() { adopt_parameters({&options_.low, &options_.high}); }

Shape Uniform::compute_batch_shape() {
  return joint_shape("Uniform", options_.low.shape(), options_.high.shape());
}

void Uniform::check_parameters() {
  require(options_.low.value() < options_.high.value(), "`low` must be less than `high`");
}

Tensor Uniform::draw(const Shape& sample_shape, const Value& seed) {
  return random_uniform(whole_shape(sample_shape), options_.low.value(), options_.high.value(),
                        dtype_, key_for(seed));
}

Tensor Uniform::compute(Quantity quantity, const Tensor& x) {
  const Tensor low = options_.low.value();
  const Tensor high = options_.high.value();
  const Tensor width = high - low;
  switch (quantity) {
    case Prob:
      return where(is_nan(x), x, where((x < low) | (x > high), 0, 1 / width));
    case Cdf:
      return clip_by_value((x - low) / width, 0, 1);
    case Quantile:
      return (1 - x) * low + x * high;
    case Mean:
      return (low + high) / 2;
    case Variance:
      return square(width) / 12;
    case Entropy:
      return log(width);
    default:
      return {};
  }
}

Tensor Uniform::divergence_to(Distribution& other) {
  const auto* uniform = dynamic_cast<const Uniform*>(&other);
  if (!uniform) return {};
  const Tensor inside = (uniform->options_.low.value() <= options_.low.value()) &
                        (options_.high.value() <= uniform->options_.high.value());
  return where(inside, other.entropy() - entropy(), -kImpossible);
}

void Gamma::configure() {
  adopt_parameters({&options_.concentration, &options_.rate, &options_.log_rate});
}

Shape Gamma::compute_batch_shape() {
  const Parameter& rate = one_of(*this, options_.rate, options_.log_rate, "`rate` and `log_rate`");
  return joint_shape("Gamma", options_.concentration.shape(), rate.shape());
}

void Gamma::check_parameters() {
  require(options_.concentration.value() > 0, "`concentration` must be positive");
  if (options_.rate.defined()) require(options_.rate.value() > 0, "`rate` must be positive");
}

void Gamma::check_support(const Tensor& x) { require(x >= 0, "a sample must not be negative"); }

Tensor Gamma::draw(const Shape& sample_shape, const Value& seed) {
  const Tensor alpha = widened_to(options_.concentration.value(), whole_shape(sample_shape));
  return random_gamma(alpha, key_for(seed)) / rate_of(options_);
}

Tensor Gamma::compute(Quantity quantity, const Tensor& x) {
  const Tensor alpha = options_.concentration.value();
  const Tensor rate = rate_of(options_);
  switch (quantity) {
    case LogProb: {
      const Tensor density =
          xlogy(alpha - 1, x) - rate * x - (lgamma(alpha) - alpha * log_rate_of(options_));
      return options_.force_probs_to_zero_outside_support ? where(x < 0, kImpossible, density)
                                                          : density;
    }
    case Cdf:
      return igamma(alpha, rate * maximum(x, 0));
    case SurvivalFunction:
      return igammac(alpha, rate * maximum(x, 0));
    case Mean:
      return alpha / rate;
    case Variance:
      return alpha / square(rate);
    case Mode:
      return where_defined(alpha > 1, (alpha - 1) / rate, "the mode needs a concentration above 1");
    case Entropy:
      return alpha - log_rate_of(options_) + lgamma(alpha) + (1 - alpha) * digamma(alpha);
    default:
      return {};
  }
}

Tensor Gamma::divergence_to(Distribution& other) {
  const auto* gamma = dynamic_cast<const Gamma*>(&other);
  if (!gamma) return {};
  const Tensor a = options_.concentration.value();
  const Tensor b = gamma->options_.concentration.value();
  const Tensor log_ratio = log_rate_of(gamma->options_) - log_rate_of(options_);
  return (a - b) * digamma(a) + lgamma(b) - lgamma(a) - b * log_ratio + a * expm1(log_ratio);
}

void Deterministic::configure() {
  adopt_parameters({&options_.loc, &options_.atol, &options_.rtol}, false);
}

Shape Deterministic::compute_batch_shape() {
  const Shape slack = joint_shape("Deterministic", options_.atol.shape(), options_.rtol.shape());
  return joint_shape("Deterministic", options_.loc.shape(), slack);
}

void Deterministic::check_parameters() {
  for (const Parameter* slack : {&options_.atol, &options_.rtol}) {
    if (slack->defined()) require(slack->value() >= 0, "`atol` and `rtol` must not be negative");
  }
}

Tensor Deterministic::draw(const Shape& sample_shape, const Value& /*seed*/) {
  return widened_to(options_.loc.value(), whole_shape(sample_shape));
}

Tensor Deterministic::compute(Quantity quantity, const Tensor& x) {
  const Tensor loc = options_.loc.value();
  const DType real = is_floating(dtype_) ? dtype_ : float32;
  const auto slack = [&] {
    const Tensor absolute = options_.atol.defined() ? options_.atol.value() : zeros({}, dtype_);
    return options_.rtol.defined() ? absolute + options_.rtol.value() * abs(loc) : absolute;
  };
  switch (quantity) {
    case Prob:
      return cast(abs(x - loc) <= slack(), real);
    case Cdf:
      return cast(x >= loc - slack(), real);
    case Mean:
    case Mode:
      return loc;
    case Variance:
    case Stddev:
      return zeros({}, dtype_);
    case Entropy:
      return zeros({}, real);
    default:
      return {};
  }
}

Tensor Deterministic::divergence_to(Distribution& other) {
  return -other.log_prob(options_.loc.value());
}

}  // namespace ef::distributions
