// Distributions that are made of others.
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/softmax.h"
#include "probability/distribution_options.h"
#include "probability/formulas.h"

namespace ef::distributions {
namespace {

using enum Distribution::Quantity;

void require_same_events(Distribution& a, Distribution& b) {
  if (compatible(a.event_shape(), b.event_shape())) return;
  fail(ErrorKind::Value, "kl_divergence: the event shapes differ: {} and {}.", a.event_shape(),
       b.event_shape());
}

/// Moves `count` axes that start at `from` so that they start at `to`.
Tensor move_axes(const Tensor& x, int from, int count, int to) {
  if (from == to || count == 0) return x;
  Shape order;
  for (int place = 0, other = 0; place < x.rank(); ++place) {
    if (other == from) other += count;
    order.push_back(place >= to && place < to + count ? from + place - to : other++);
  }
  return transpose(x, order);
}

Tensor with_unit_axes(Tensor x, int axis, int count) {
  for (int i = 0; i < count; ++i) x = expand_dims(x, axis);
  return x;
}

/// Samples that are independent over all of `batch`, to which the distribution's own broadcasts.
Tensor sample_over(Distribution& distribution, const Shape& sample_shape, const Shape& batch,
                   const Tensor& key) {
  const Shape own = distribution.batch_shape();
  if (own == batch) return distribution.sample(sample_shape, key);
  // The axes that the distribution lacks are drawn as samples, and then moved to their places.
  Shape missing;
  Shape kept;
  SmallVector<bool, kMaxRank> is_missing;
  for (int axis = -batch.rank(); axis < 0; ++axis) {
    is_missing.push_back(axis < -own.rank() || own[axis] == 1);
    (is_missing.back() ? missing : kept).push_back(batch[axis]);
  }
  const Shape leading = joined(sample_shape, missing);
  Tensor drawn = reshape(distribution.sample({leading.size()}, key),
                         joined(joined(leading, kept), distribution.event_shape()));
  for (int axis = batch.rank() - 1, last = leading.rank() - 1; axis >= 0; --axis) {
    if (is_missing[axis]) drawn = move_axes(drawn, last--, 1, sample_shape.rank() + axis);
  }
  return drawn;
}

}  // namespace

void Independent::configure() {
  std::optional<int>& count = options_.reinterpreted_batch_ndims;
  const Shape batch = present(options_.distribution).batch_shape();
  if (!count) count = std::max(batch.rank() - 1, 0);
  if (*count < 0 || (batch.has_rank() && *count > batch.rank())) {
    fail(
        ErrorKind::Value,
        "Independent: `reinterpreted_batch_ndims` is {}, but the distribution's batch shape is {}.",
        *count, batch);
  }
  adopt_distribution(options_.distribution, "distribution");
}

bool Independent::is_reparameterized() const {
  return present(options_.distribution).is_reparameterized();
}

Shape Independent::compute_batch_shape() {
  const Shape batch = present(options_.distribution).batch_shape();
  if (!batch.has_rank()) return batch;
  return batch.subshape(0, batch.rank() - options_.reinterpreted_batch_ndims.value_or(0));
}

Shape Independent::compute_event_shape() {
  Distribution& inner = present(options_.distribution);
  const Shape batch = inner.batch_shape();
  if (!batch.has_rank()) return batch;
  const int first = batch.rank() - options_.reinterpreted_batch_ndims.value_or(0);
  return joined(batch.subshape(first, batch.rank()), inner.event_shape());
}

Tensor Independent::sum_event(const Tensor& terms) const {
  return reduce_sum(terms, Axes::range(-options_.reinterpreted_batch_ndims.value_or(0), 0));
}

Tensor Independent::draw(const Shape& sample_shape, const Value& seed) {
  return present(options_.distribution).sample(sample_shape, seed);
}

Tensor Independent::compute(Quantity quantity, const Tensor& x) {
  Distribution& inner = present(options_.distribution);
  switch (quantity) {
    case LogProb:
    case LogCdf:
    case Entropy:
      return sum_event(inner.evaluate(quantity, x));
    case Mean:
    case Variance:
    case Stddev:
    case Mode:
      return inner.evaluate(quantity);
    default:
      return {};
  }
}

Tensor Independent::divergence_to(Distribution& other) {
  auto* independent = dynamic_cast<Independent*>(&other);
  if (!independent) return {};
  require_same_events(*this, other);
  if (options_.reinterpreted_batch_ndims != independent->options_.reinterpreted_batch_ndims) {
    return {};
  }
  return sum_event(
      kl_divergence(present(options_.distribution), present(independent->options_.distribution)));
}

void Sample::configure() {
  bool valid = options_.sample_shape.fully_known();
  for (const int64_t size : options_.sample_shape.values()) valid = valid && size >= 0;
  if (!valid) {
    fail(ErrorKind::Value, "Sample: `sample_shape` must be known and not negative, but it is {}.",
         options_.sample_shape);
  }
  adopt_distribution(options_.distribution, "distribution");
}

bool Sample::is_reparameterized() const {
  return present(options_.distribution).is_reparameterized();
}

Shape Sample::compute_batch_shape() { return present(options_.distribution).batch_shape(); }

Shape Sample::compute_event_shape() {
  return joined(options_.sample_shape, present(options_.distribution).event_shape());
}

Tensor Sample::draw(const Shape& sample_shape, const Value& seed) {
  const Tensor drawn =
      present(options_.distribution).sample(joined(sample_shape, options_.sample_shape), seed);
  return move_axes(drawn, sample_shape.rank(), options_.sample_shape.rank(),
                   sample_shape.rank() + batch_shape().rank());
}

Tensor Sample::compute(Quantity quantity, const Tensor& x) {
  Distribution& inner = present(options_.distribution);
  const int draws = options_.sample_shape.rank();
  switch (quantity) {
    case LogProb: {
      const Tensor whole = widened_to(x, joint_shape("Sample", x.shape(), whole_shape({})));
      const Tensor draws_first = move_axes(whole, whole.rank() - event_shape().rank(), draws, 0);
      return reduce_sum(inner.log_prob(draws_first), Axes::range(0, draws));
    }
    case Mean:
    case Variance:
    case Stddev:
    case Mode:
      return with_unit_axes(inner.evaluate(quantity), batch_shape().rank(), draws);
    case Entropy:
      return inner.entropy() * options_.sample_shape.size().value();
    default:
      return {};
  }
}

Tensor Sample::divergence_to(Distribution& other) {
  auto* sample = dynamic_cast<Sample*>(&other);
  if (!sample) return {};
  require_same_events(*this, other);
  if (!(options_.sample_shape == sample->options_.sample_shape)) return {};
  return kl_divergence(present(options_.distribution), present(sample->options_.distribution)) *
         options_.sample_shape.size().value();
}

Categorical& MixtureSameFamily::mixture() const {
  Distribution& given = present(options_.mixture_distribution);
  if (auto* categorical = dynamic_cast<Categorical*>(&given)) return *categorical;
  fail(ErrorKind::Value, "MixtureSameFamily: `mixture_distribution` is a {}, not a Categorical.",
       given.class_name());
}

void MixtureSameFamily::configure() {
  if (options_.reparameterize) {
    fail(ErrorKind::NotImplemented, "MixtureSameFamily: `reparameterize` is not implemented.");
  }
  track(Handle(mixture()));
  adopt_distribution(options_.components_distribution, "components_distribution");
}

Shape MixtureSameFamily::compute_batch_shape() {
  const Shape batch = present(options_.components_distribution).batch_shape();
  if (batch.rank() == 0 || differ(batch[-1], mixture().classes())) {
    fail(ErrorKind::Value,
         "MixtureSameFamily: there are {} classes, but the components' batch shape is {}.",
         mixture().classes(), batch);
  }
  return joint_shape("MixtureSameFamily", mixture().batch_shape(),
                     batch.subshape(0, batch.rank() - 1));
}

Shape MixtureSameFamily::compute_event_shape() {
  return present(options_.components_distribution).event_shape();
}

Tensor MixtureSameFamily::draw(const Shape& sample_shape, const Value& seed) {
  const Tensor key = key_for(seed);
  const Shape batch = batch_shape();
  const Dim classes = mixture().classes();
  const int event_rank = event_shape().rank();
  const Tensor all = sample_over(present(options_.components_distribution), sample_shape,
                                 joined(batch, {classes}), fold_in(key, 0));
  const Tensor chosen = cast(sample_over(mixture(), sample_shape, batch, fold_in(key, 1)), int32);
  const Tensor mask =
      with_unit_axes(equal(expand_dims(chosen, -1), range(classes)), -1, event_rank);
  return reduce_sum(where(mask, all, 0), -1 - event_rank);
}

Tensor MixtureSameFamily::compute(Quantity quantity, const Tensor& x) {
  Distribution& components = present(options_.components_distribution);
  const int event_rank = event_shape().rank();
  const int axis = -1 - event_rank;
  const Tensor logits = mixture().logits_parameter();
  const auto average = [&](const Tensor& values, int trailing) {
    const Tensor weights = with_unit_axes(softmax(logits), -1, trailing);
    return reduce_sum(cast(weights, values.dtype()) * values, -1 - trailing);
  };
  const auto offsets = [&] { return components.mean() - expand_dims(mean(), axis); };
  switch (quantity) {
    case LogProb:
    case LogCdf: {
      const Tensor event =
          widened_to(x, joint_shape("MixtureSameFamily", x.shape(), event_shape()));
      const Tensor terms = components.evaluate(quantity, expand_dims(event, axis));
      return reduce_logsumexp(terms + cast(log_softmax(logits), terms.dtype()), -1);
    }
    case Mean:
      return average(components.mean(), event_rank);
    case Variance:
      return average(components.variance() + square(offsets()), event_rank);
    case Covariance: {
      if (event_rank != 1) return {};
      const Tensor column = expand_dims(offsets(), -1);
      return average(components.covariance() + column * matrix_transpose(column), 2);
    }
    default:
      return {};
  }
}

}  // namespace ef::distributions
