// Softmax, cross-entropy, normalisation and dropout.
#include "core/fail.h"
#include "eagerflow/ops/attention.h"
#include "eagerflow/ops/dropout.h"
#include "eagerflow/ops/normalization.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/softmax.h"
#include "operands.h"

namespace ef::python {
namespace {

Tensor dropout_by_key(const Tensor& x, nb::handle rate, const Tensor& key,
                      const Shape& noise_shape) {
  return is_tensor(rate) || is_variable(rate) ? dropout(x, to_tensor(rate), key, noise_shape)
                                              : dropout(x, to_real(rate), key, noise_shape);
}

void bind_softmax(nb::module_& m) {
  def(m, "softmax(logits, axis=None, name=None)",
      "exp(logits), scaled to sum to one along `axis`, by default the last.",
      [](const Tensor& x, std::optional<int> axis) { return softmax(x, axis.value_or(-1)); });
  def(m, "log_softmax(logits, axis=None, name=None)",
      "The logarithm of `softmax`, without its underflow.",
      [](const Tensor& x, std::optional<int> axis) { return log_softmax(x, axis.value_or(-1)); });
  def(m, "softmax_cross_entropy_with_logits(labels, logits, axis=-1, name=None)",
      "-sum(labels * log_softmax(logits)) along `axis`.",
      [](nb::handle labels, const Tensor& logits, int axis) {
        return softmax_cross_entropy_with_logits(to_tensor_like(labels, logits.dtype()), logits,
                                                 axis);
      });
  def(m, "sparse_softmax_cross_entropy_with_logits(labels, logits, name=None)",
      "-log_softmax(logits) at each row's class number.",
      &sparse_softmax_cross_entropy_with_logits);
  def(m, "sigmoid_cross_entropy_with_logits(~labels, ~logits, name=None)",
      "The binary cross-entropy of each element's sigmoid.", &sigmoid_cross_entropy_with_logits);
  def(m, "weighted_cross_entropy_with_logits(~labels, ~logits, ~pos_weight, name=None)",
      "The binary cross-entropy, with the term of the positive class times `pos_weight`.",
      &weighted_cross_entropy_with_logits);
}

void bind_normalization(nb::module_& m) {
  def(m, "bias_add(~value, ~bias, data_format=None, name=None)",
      "Adds a vector along the axis of channels.",
      [](const Tensor& value, const Tensor& bias, std::optional<std::string_view> format) {
        if (format &&
            !(format->starts_with("NC") || (format->starts_with('N') && format->ends_with('C')))) {
          fail(ErrorKind::Value, "bias_add: data_format must be 'N...C' or 'NC...', but is '{}'.",
               *format);
        }
        return bias_add(value, bias, format && format->starts_with("NC") ? 1 : -1);
      });
  def(m, "moments(x, axes, ?shift=None, keepdims=False, name=None)",
      "The mean and the variance over `axes`.", [](const Tensor& x, const Axes& axes, bool keep) {
        const Moments result = moments(x, axes, keep);
        return std::pair(result.mean, result.variance);
      });
  def(m, "batch_normalization(x, mean, variance, offset, scale, variance_epsilon, name=None)",
      "(x - mean) * scale / sqrt(variance + variance_epsilon) + offset. `offset` and `scale` may "
      "be None.",
      [](const Tensor& x, nb::handle mean, nb::handle variance, nb::handle offset, nb::handle scale,
         double epsilon) {
        const auto like_x = [&](nb::handle value) { return to_tensor_like(value, x.dtype()); };
        return batch_normalization(x, like_x(mean), like_x(variance),
                                   offset.is_none() ? Tensor() : like_x(offset),
                                   scale.is_none() ? Tensor() : like_x(scale), epsilon);
      });
  def(m, "l2_loss(t, name=None)", "Half the sum of the squares.", &l2_loss);
}

}  // namespace

EF_BINDINGS(neural) {
  bind_softmax(m);
  bind_normalization(m);
  def(m, "dropout(x, rate, noise_shape=None, seed=None, name=None)",
      "Zeroes each element with probability `rate`, and divides the others by 1 - rate. The mask "
      "has the shape `noise_shape`, which broadcasts to x.",
      [](const Tensor& x, nb::handle rate, const Shape& noise_shape, std::optional<int64_t> seed) {
        return dropout_by_key(x, rate, next_random_key(seed, {x}), noise_shape);
      });
  def(m, "attention(query, key, value, bias, mask, scale, causal)",
      "Scaled dot-product attention. A query that sees no key gives the mean of the values.",
      [](const Tensor& query, const Tensor& key, const Tensor& value, nb::handle bias,
         nb::handle mask, std::optional<double> scale, bool causal) {
        AttentionOptions options{.causal = causal, .scale = scale, .average_if_all_masked = true};
        if (!mask.is_none()) options.masks.push_back(cast(to_tensor(mask), bool_));
        if (bias.is_none()) return attention(query, key, value, options);
        return apply_attention_weights(attention_weights(query, key, options, to_tensor(bias)),
                                       value);
      });
  def(m, "stateless_dropout(x, rate, seed, noise_shape=None, name=None)",
      "`dropout`, whose mask depends only on a `seed` of two integers.",
      [](const Tensor& x, nb::handle rate, const Tensor& seed, const Shape& noise_shape) {
        return dropout_by_key(x, rate, random_key(seed), noise_shape);
      });
}

}  // namespace ef::python
