// Each draw is bound twice: with TensorFlow's optional `seed` last, and with a key second.
#include "eagerflow/ops/random.h"

#include "core/fail.h"
#include "eagerflow/ops/random_counts.h"
#include "eagerflow/ops/shape.h"
#include "operands.h"

namespace ef::python {
namespace {

Tensor if_tensor(nb::handle x) { return is_tensor(x) ? unbox<Tensor>(x) : Tensor(); }

using OpSeed = std::optional<int64_t>;

Tensor draw_uniform(const Shape& shape, const Tensor& key, nb::handle minval, nb::handle maxval,
                    DType dtype) {
  if (is_integer(dtype) && maxval.is_none()) {
    if (minval.is_none()) return random_bits(shape, dtype, key);
    fail(ErrorKind::Value, "uniform: an integer dtype, here {}, needs a maxval.", dtype);
  }
  return random_uniform(shape, minval.is_none() ? Operand(0) : to_operand(minval, dtype),
                        maxval.is_none() ? Operand(1) : to_operand(maxval, dtype), dtype, key);
}

template <Tensor (*Draw)(const Shape&, Operand, Operand, DType, const Tensor&)>
Tensor draw_bell(const Shape& shape, const Tensor& key, nb::handle mean, nb::handle stddev,
                 DType dtype) {
  return Draw(shape, to_operand(mean, dtype), to_operand(stddev, dtype), dtype, key);
}

Tensor draw_gamma(const Shape& shape, const Tensor& key, nb::handle alpha, nb::handle beta,
                  DType dtype) {
  const Tensor unit = random_gamma(broadcast_to(to_tensor(alpha, dtype), shape), key);
  return beta.is_none() ? unit : unit / to_operand(beta, dtype);
}

/// Here `shape` counts the samples for each pair of parameters.
Tensor draw_gamma_samples(const Shape& shape, const Tensor& key, nb::handle alpha, nb::handle beta,
                          DType dtype) {
  Shape whole = shape;
  whole.append(broadcast_shapes("gamma", to_tensor(alpha, dtype).shape(),
                                beta.is_none() ? Shape() : to_tensor(beta, dtype).shape()));
  return draw_gamma(whole, key, alpha, beta, dtype);
}

/// Counts are drawn as float64, which holds them exactly.
Tensor count_parameter(const Tensor& parameter, const Shape& shape) {
  return broadcast_to(cast(parameter, float64), shape);
}

Tensor draw_poisson(const Shape& shape, const Tensor& key, const Tensor& rate, DType dtype) {
  return cast(random_poisson(count_parameter(rate, shape), key), dtype);
}

template <Tensor (*Draw)(const Shape&, const Tensor&, nb::handle, nb::handle, DType)>
Tensor with_op_seed(const Shape& shape, nb::handle first, nb::handle second, DType dtype,
                    OpSeed seed) {
  const Tensor key = next_random_key(seed, {if_tensor(first), if_tensor(second)}, shape);
  return Draw(shape, key, first, second, dtype);
}

}  // namespace

EF_BINDINGS(random) {
  def(m, "set_seed(seed)",
      "Makes all later draws reproducible; None makes them unpredictable again.", &set_seed);
  def(m, "random_uniform(shape, minval=0, maxval=None, dtype=float32, seed=None, name=None)",
      "Uniform values in [minval, maxval). For floats, `maxval` defaults to 1.",
      &with_op_seed<draw_uniform>);
  def(m, "random_normal(shape, mean=0.0, stddev=1.0, dtype=float32, seed=None, name=None)",
      "Normally distributed values.", &with_op_seed<draw_bell<random_normal>>);
  def(m, "truncated_normal(shape, mean=0.0, stddev=1.0, dtype=float32, seed=None, name=None)",
      "Normal values, drawn again if they are more than two standard deviations from the mean.",
      &with_op_seed<draw_bell<truncated_normal>>);
  def(m, "random_gamma(shape, alpha, beta=None, dtype=float32, seed=None, name=None)",
      "`shape` gamma-distributed samples for each `alpha` and rate `beta`.",
      &with_op_seed<draw_gamma_samples>);
  def(m, "random_poisson(shape, lam, dtype=float32, seed=None, name=None)",
      "`shape` Poisson-distributed counts for each rate in `lam`.",
      [](Shape shape, const Tensor& rate, DType dtype, OpSeed seed) {
        shape.append(rate.shape());
        return draw_poisson(shape, next_random_key(seed), rate, dtype);
      });
  def(m, "categorical(logits, num_samples, dtype=None, seed=None, name=None)",
      "`num_samples` class indices for each row of unnormalised log-probabilities.",
      [](const Tensor& logits, const Dim& count, std::optional<DType> dtype, OpSeed seed) {
        return random_categorical(logits, count, dtype.value_or(int64),
                                  next_random_key(seed, {logits}));
      });
  def(m, "random_shuffle(value, seed=None, name=None)", "`value` with its rows in a random order.",
      [](const Tensor& value, OpSeed seed) {
        return random_shuffle(value, next_random_key(seed, {value}));
      });
  def(m, "next_random_key(seed=None, operand=None)",
      "The key that an op with this `seed`, and perhaps this operand, would use now.",
      [](OpSeed seed, nb::handle operand) { return next_random_key(seed, {if_tensor(operand)}); });
  def(m, "random_key(seed)", "The key for a stateless op's seed.", &random_key);
}

EF_BINDINGS(stateless_random) {
  def(m,
      "stateless_uniform(shape, seed, minval=0, maxval=None, dtype=float32, ?name=None, "
      "?alg='auto_select')",
      "`uniform` as a function of `seed`, two integers. Without bounds, an integer may be any.",
      &draw_uniform);
  def(m,
      "stateless_normal(shape, seed, mean=0.0, stddev=1.0, dtype=float32, ?name=None, "
      "?alg='auto_select')",
      "`normal` as a function of `seed`, two integers.", &draw_bell<random_normal>);
  def(m,
      "stateless_truncated_normal(shape, seed, mean=0.0, stddev=1.0, dtype=float32, ?name=None, "
      "?alg='auto_select')",
      "`truncated_normal` as a function of `seed`, two integers.", &draw_bell<truncated_normal>);
  def(m, "stateless_gamma(shape, seed, alpha, beta=None, dtype=float32, name=None)",
      "Gamma-distributed values of the whole `shape`, as a function of `seed`, two integers.",
      &draw_gamma);
  def(m, "stateless_poisson(shape, seed, lam, dtype=int32, name=None)",
      "Poisson-distributed counts of the whole `shape`, as a function of `seed`, two integers.",
      &draw_poisson);
  def(m, "stateless_binomial(shape, seed, counts, probs, output_dtype=int32, name=None)",
      "The successes in `counts` trials, of the whole `shape`, as a function of `seed`, two "
      "integers.",
      [](const Shape& shape, const Tensor& key, const Tensor& counts, const Tensor& probs,
         DType dtype) {
        return cast(
            random_binomial(count_parameter(counts, shape), count_parameter(probs, shape), key),
            dtype);
      });
  def(m, "stateless_categorical(logits, num_samples, seed, dtype=int64, name=None)",
      "`categorical` as a function of `seed`, two integers.",
      [](const Tensor& logits, const Dim& count, const Tensor& seed, DType dtype) {
        return random_categorical(logits, count, dtype, seed);
      });
  def(m, "stateless_shuffle(value, seed, ?alg='auto_select', name=None)",
      "`shuffle` as a function of `seed`, two integers.", &random_shuffle);
  def(m, "stateless_rademacher(shape, seed, dtype=float32)",
      "-1 or 1 with equal probability, as a function of `seed`, two integers.",
      [](const Shape& shape, const Tensor& seed, DType dtype) {
        return random_rademacher(shape, dtype, seed);
      });
  def(m, "split_seed(seed, num=2, ?alg='auto_select')", "`num` unrelated seeds, one in each row.",
      [](const Tensor& seed, const Dim& count) {
        return random_bits({count, 2}, seed.dtype(), seed);
      });
  def(m, "fold_in(seed, data, ?alg='auto_select')",
      "An unrelated seed for each value of the integer `data`.",
      [](const Tensor& seed, const Tensor& data) {
        return cast(fold_in(seed, data), seed.dtype());
      });
}

EF_BINDINGS(random_stream) {
  const nb::class_<RandomStream> type(m, "RandomStream", "A seed and a count of the keys taken.");
  def(m, "random_stream(seed=None)",
      "A new stream. Without a seed, it gets one from the global stream.",
      [](OpSeed seed) { return seed ? RandomStream(*seed) : RandomStream::from_global(); });
  def(type, "next_key(self)", "A new seed for a stateless op.",
      [](const RandomStream& stream) { return stream.next_key(); });
  def(type, "state(self)", "The seed and the counter.",
      [](const RandomStream& stream) { return std::tuple(stream.seed(), stream.counter()); });
  def(type, "reset(self, seed, counter=0)", "Sets the seed and the counter.",
      [](const RandomStream& stream, int64_t seed, int64_t counter) {
        stream.reset(seed, counter);
      });
}

}  // namespace ef::python
