// Distributions over whole numbers.
#include "eagerflow/ops/random_counts.h"
#include "eagerflow/ops/softmax.h"
#include "eagerflow/ops/special.h"
#include "probability/formulas.h"

namespace ef::distributions {
namespace {

using enum Distribution::Quantity;

constexpr std::string_view kLogitsOrProbs = "`logits` and `probs`";

/// The logarithms of the probabilities of 0 and of 1.
std::pair<Tensor, Tensor> outcome_log_probs(const BernoulliOptions& o) {
  if (o.probs.defined()) {
    const Tensor probs = o.probs.value();
    return {log1p(-probs), log(probs)};
  }
  const Tensor logits = o.logits.value();
  return {-softplus(logits), log_sigmoid(logits)};
}

/// The terms of E_p[log p - log q], with nothing for an outcome that p rules out.
Tensor expected_log_ratio(const Tensor& log_p, const Tensor& log_q) {
  return multiply_no_nan(log_p - log_q, exp(log_p));
}

Tensor is_count(const Tensor& x) {
  return is_floating(x.dtype()) ? (x >= 0) & equal(x, floor(x)) : x >= 0;
}

}  // namespace

void Bernoulli::configure() {
  adopt_parameters({&options_.logits, &options_.probs});
  dtype_ = options_.dtype;
}

Shape Bernoulli::compute_batch_shape() {
  return one_of(*this, options_.logits, options_.probs, kLogitsOrProbs).shape();
}

void Bernoulli::check_parameters() {
  if (!options_.probs.defined()) return;
  const Tensor probs = options_.probs.value();
  require((probs >= 0) & (probs <= 1), "`probs` must be between 0 and 1");
}

void Bernoulli::check_support(const Tensor& x) {
  const Tensor number = cast(x, float64);
  require(equal(number, 0) | equal(number, 1), "a sample must be 0 or 1");
}

Tensor Bernoulli::logits_parameter() const {
  if (options_.logits.defined()) return options_.logits.value();
  const auto [log_zero, log_one] = outcome_log_probs(options_);
  return log_one - log_zero;
}

Tensor Bernoulli::probs_parameter() const {
  return options_.probs.defined() ? options_.probs.value() : sigmoid(options_.logits.value());
}

Tensor Bernoulli::draw(const Shape& sample_shape, const Value& seed) {
  const Tensor probs = probs_parameter();
  const Tensor unit = random_uniform(whole_shape(sample_shape), 0, 1, probs.dtype(), key_for(seed));
  return cast(unit < probs, dtype_);
}

Tensor Bernoulli::compute(Quantity quantity, const Tensor& x) {
  switch (quantity) {
    case LogProb: {
      if (options_.probs.defined()) {
        const Tensor probs = options_.probs.value();
        return xlog1py(1 - x, -probs) + xlogy(x, probs);
      }
      const auto [log_zero, log_one] = outcome_log_probs(options_);
      return multiply_no_nan(log_zero, 1 - x) + multiply_no_nan(log_one, x);
    }
    case Cdf:
      return where(x < 0, 0, where(x < 1, 1 - probs_parameter(), 1));
    case Mean:
      return probs_parameter();
    case Variance: {
      const auto [log_zero, log_one] = outcome_log_probs(options_);
      return exp(log_zero + log_one);
    }
    case Mode:
      return cast(probs_parameter() > 0.5, dtype_);
    case Entropy: {
      const auto [log_zero, log_one] = outcome_log_probs(options_);
      return -(multiply_no_nan(log_zero, exp(log_zero)) + multiply_no_nan(log_one, exp(log_one)));
    }
    default:
      return {};
  }
}

Tensor Bernoulli::divergence_to(Distribution& other) {
  const auto* bernoulli = dynamic_cast<const Bernoulli*>(&other);
  if (!bernoulli) return {};
  const auto [own_zero, own_one] = outcome_log_probs(options_);
  const auto [other_zero, other_one] = outcome_log_probs(bernoulli->options_);
  return expected_log_ratio(own_zero, other_zero) + expected_log_ratio(own_one, other_one);
}

void Categorical::configure() {
  adopt_parameters({&options_.logits, &options_.probs});
  dtype_ = options_.dtype;
}

Shape Categorical::compute_batch_shape() {
  const Shape shape = one_of(*this, options_.logits, options_.probs, kLogitsOrProbs).shape();
  if (!shape.has_rank()) return shape;
  if (shape.rank() == 0 || shape[-1] == 0) {
    fail(ErrorKind::Value, "Categorical: the last axis must list the classes, but the shape is {}.",
         shape);
  }
  return shape.subshape(0, shape.rank() - 1);
}

Dim Categorical::classes() const {
  return one_of(*this, options_.logits, options_.probs, kLogitsOrProbs).shape()[-1];
}

void Categorical::check_parameters() {
  if (!options_.probs.defined()) return;
  const Tensor probs = options_.probs.value();
  require(probs >= 0, "`probs` must not be negative");
  require(abs(reduce_sum(probs, -1) - 1) < 1e-5, "`probs` must sum to 1");
}

void Categorical::check_support(const Tensor& x) {
  require(is_count(x) & (x < cast(dim_tensor(classes()), x.dtype())), "a sample must be a class");
}

Tensor Categorical::logits_parameter() const {
  return options_.logits.defined() ? options_.logits.value() : log(options_.probs.value());
}

Tensor Categorical::probs_parameter() const {
  return options_.probs.defined() ? options_.probs.value() : softmax(options_.logits.value());
}

Tensor Categorical::draw(const Shape& sample_shape, const Value& seed) {
  const Tensor rows = reshape(logits_parameter(), {-1, classes()});
  const Tensor drawn = random_categorical(rows, sample_shape.size(), int64, key_for(seed));
  return cast(reshape(transpose(drawn), whole_shape(sample_shape)), dtype_);
}

Tensor Categorical::compute(Quantity quantity, const Tensor& x) {
  const Tensor logits = logits_parameter();
  const Tensor numbers = range(0, classes(), 1, int32);
  const auto expectation = [&](const Tensor& of_class) {
    return reduce_sum(multiply_no_nan(cast(of_class, logits.dtype()), softmax(logits)), -1);
  };
  switch (quantity) {
    case LogProb: {
      const Shape shape = joint_shape("Categorical", x.shape(), batch_shape());
      const auto at = [&](const Tensor& values) {
        return -sparse_softmax_cross_entropy_with_logits(
            widened_to(cast(values, int64), shape), widened_to(logits, joined(shape, {classes()})));
      };
      if (!options_.force_probs_to_zero_outside_support) return at(x);
      const Tensor valid = is_count(x) & (x < cast(dim_tensor(classes()), x.dtype()));
      return where(valid, at(where(valid, x, 0)), kImpossible);
    }
    case Cdf:
      return minimum(expectation(cast(numbers, x.dtype()) <= expand_dims(x, -1)), 1);
    case Mean:
      return expectation(numbers);
    case Variance:
      return expectation(
          squared_difference(cast(numbers, logits.dtype()), expand_dims(expectation(numbers), -1)));
    case Mode:
      return cast(argmax(logits, -1), dtype_);
    case Entropy:
      return -expectation(log_softmax(logits));
    default:
      return {};
  }
}

Tensor Categorical::divergence_to(Distribution& other) {
  const auto* categorical = dynamic_cast<const Categorical*>(&other);
  if (!categorical) return {};
  const Tensor log_p = log_softmax(logits_parameter());
  return reduce_sum(expected_log_ratio(log_p, log_softmax(categorical->logits_parameter())), -1);
}

void Poisson::configure() { adopt_parameters({&options_.rate, &options_.log_rate}); }

Shape Poisson::compute_batch_shape() {
  return one_of(*this, options_.rate, options_.log_rate, "`rate` and `log_rate`").shape();
}

void Poisson::check_parameters() { require(rate_parameter() >= 0, "`rate` must not be negative"); }

void Poisson::check_support(const Tensor& x) { require(is_count(x), "a sample must be a count"); }

Tensor Poisson::rate_parameter() const {
  return options_.rate.defined() ? options_.rate.value() : exp(options_.log_rate.value());
}

Tensor Poisson::log_rate_parameter() const {
  return options_.rate.defined() ? log(options_.rate.value()) : options_.log_rate.value();
}

Tensor Poisson::draw(const Shape& sample_shape, const Value& seed) {
  return random_poisson(widened_to(rate_parameter(), whole_shape(sample_shape)), key_for(seed));
}

Tensor Poisson::compute(Quantity quantity, const Tensor& x) {
  const Tensor rate = rate_parameter();
  const bool only_counts = options_.force_probs_to_zero_outside_support;
  const auto count = [&] { return maximum(only_counts ? floor(x) : x, 0); };
  switch (quantity) {
    case LogProb: {
      const Tensor k = count();
      const Tensor power =
          options_.rate.defined() ? xlogy(k, rate) : multiply_no_nan(options_.log_rate.value(), k);
      const Tensor outside = only_counts ? !is_count(x) : x < 0;
      return where(outside, kImpossible, power - lgamma(k + 1) - rate);
    }
    case Cdf:
      return where(x < 0, 0, igammac(count() + 1, rate));
    case SurvivalFunction:
      return where(x < 0, 1, igamma(count() + 1, rate));
    case Mean:
    case Variance:
      return rate;
    case Mode:
      return floor(rate);
    default:
      return {};
  }
}

}  // namespace ef::distributions
