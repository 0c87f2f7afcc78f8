// Reductions, scans and norms.
#include "eagerflow/ops/statistics.h"
#include "operands.h"

namespace ef::python {
namespace {

template <Tensor (*Find)(const Tensor&, int64_t, DType)>
Tensor find_along_axis(const Tensor& x, std::optional<int64_t> axis, DType output_type) {
  return Find(x, axis.value_or(0), output_type);
}

std::vector<Tensor> tensors_or_undefined(nb::handle values) {
  std::vector<Tensor> tensors;
  for (nb::handle value : values) tensors.push_back(value.is_none() ? Tensor() : to_tensor(value));
  return tensors;
}

std::tuple<std::vector<Tensor>, Tensor> clip_list(nb::handle values, const Operand& clip_norm,
                                                  nb::handle use_norm) {
  const std::vector<Tensor> tensors = tensors_or_undefined(values);
  const Tensor norm = use_norm.is_none() ? global_norm(tensors) : to_tensor(use_norm);
  return {clip_by_global_norm(tensors, cast(clip_norm.to_tensor(norm.dtype()), norm.dtype()), norm),
          norm};
}

}  // namespace

EF_BINDINGS(reductions) {
  def(m, "reduce_sum(input_tensor, axis=None, keepdims=False, name=None)",
      "The sum over `axis`, by default every axis.", &reduce_sum);
  def(m, "reduce_mean(input_tensor, axis=None, keepdims=False, name=None)",
      "The mean over `axis`, by default every axis.", &reduce_mean);
  def(m, "reduce_prod(input_tensor, axis=None, keepdims=False, name=None)",
      "The product over `axis`, by default every axis.", &reduce_prod);
  def(m, "reduce_max(input_tensor, axis=None, keepdims=False, name=None)",
      "The greatest element over `axis`, by default every axis.", &reduce_max);
  def(m, "reduce_min(input_tensor, axis=None, keepdims=False, name=None)",
      "The least element over `axis`, by default every axis.", &reduce_min);
  def(m, "reduce_all(input_tensor, axis=None, keepdims=False, name=None)",
      "Whether every bool is true, over `axis`, by default every axis.", &reduce_all);
  def(m, "reduce_any(input_tensor, axis=None, keepdims=False, name=None)",
      "Whether any bool is true, over `axis`, by default every axis.", &reduce_any);
  def(m, "reduce_variance(input_tensor, axis=None, keepdims=False, name=None)",
      "The population variance over `axis`, by default every axis.", &reduce_variance);
  def(m, "reduce_std(input_tensor, axis=None, keepdims=False, name=None)",
      "The population standard deviation over `axis`, by default every axis.", &reduce_std);
  def(m, "reduce_logsumexp(input_tensor, axis=None, keepdims=False, name=None)",
      "`log(sum(exp(x)))`, without overflow, over `axis`, by default every axis.",
      &reduce_logsumexp);
  def(m, "reduce_euclidean_norm(input_tensor, axis=None, keepdims=False, name=None)",
      "`sqrt(sum(x * x))` over `axis`, by default every axis.", &reduce_euclidean_norm);
  def(m, "count_nonzero(input, axis=None, keepdims=None, dtype=int64, name=None)",
      "How many elements along `axis` are not zero, false or empty.", &count_nonzero);
  def(m, "quantile(x, shares, axis, method, keepdims)",
      "The values below which the shares lie. `method` is a position in QuantileMethod.",
      [](const Tensor& x, const Tensor& shares, const Axes& axes, int method, bool keepdims) {
        return quantile(x, shares, axes, static_cast<QuantileMethod>(method), keepdims);
      });
  def(m, "argmax(input, axis=None, output_type=int64, name=None)",
      "The index of the first greatest element along `axis`, by default axis 0.",
      &find_along_axis<argmax>);
  def(m, "argmin(input, axis=None, output_type=int64, name=None)",
      "The index of the first least element along `axis`, by default axis 0.",
      &find_along_axis<argmin>);
  def(m, "cumsum(x, axis=0, exclusive=False, reverse=False, name=None)",
      "Running sums along `axis`. With `exclusive`, each leaves its own element out.", &cumsum);
  def(m, "cumprod(x, axis=0, exclusive=False, reverse=False, name=None)",
      "Running products along `axis`. With `exclusive`, each leaves its own element out.",
      &cumprod);
  def(m, "l2_normalize(x, axis=None, epsilon=1e-12, ?name=None, dim=None)",
      "`x`, scaled to length 1 along `axis`. `dim` is an older name for `axis`.",
      [](const Tensor& x, const Axes& axis, double epsilon, const Axes& dim) {
        return l2_normalize(x, axis.is_all() ? dim : axis, epsilon);
      });
  def(m, "clip_by_norm(~t, ~clip_norm, axes=None, name=None)",
      "`t`, scaled down where its Euclidean norm over `axes` exceeds `clip_norm`.", &clip_by_norm);
  def(m, "global_norm(t_list, name=None)",
      "The Euclidean norm of all the tensors together. None is skipped.",
      [](nb::handle values) { return global_norm(tensors_or_undefined(values)); });
  def(m, "clip_by_global_norm(t_list, clip_norm, use_norm=None, name=None)",
      "The tensors, scaled so that their global norm is at most `clip_norm`, and the norm before.",
      &clip_list);
}

}  // namespace ef::python
