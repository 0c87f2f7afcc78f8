// Reductions and scans. With `keepdims`, each reduced axis stays, with size 1.
#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "eagerflow/core/tensor.h"

namespace ef {

/// The axes to reduce: all of them (the default), one, or a list. A negative axis counts from the
/// end. An empty list reduces nothing.
class Axes {
 public:
  Axes() = default;
  Axes(int64_t axis) : all_(false) { list_.push_back(axis); }
  Axes(std::span<const int64_t> axes) : all_(false), list_(axes) {}
  Axes(std::initializer_list<int64_t> axes) : Axes(std::span(axes.begin(), axes.size())) {}
  Axes(const std::vector<int64_t>& axes) : Axes(std::span(axes)) {}
  static Axes all() { return {}; }
  /// Axes [begin, end).
  static Axes range(int begin, int end);

  bool is_all() const { return all_; }
  std::span<const int64_t> list() const { return list_.values(); }
  /// Bit i is set if axis i of a tensor of this rank is named. An error opens with `op`.
  uint32_t mask(std::string_view op, int rank) const;

 private:
  bool all_ = true;
  Shape list_;
};

Tensor reduce_sum(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// The mean of integers is truncated.
Tensor reduce_mean(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor reduce_prod(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// NaN if any element is.
Tensor reduce_max(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor reduce_min(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor reduce_all(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor reduce_any(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// Of the population: the divisor is the number of elements.
Tensor reduce_variance(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor reduce_std(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// log(sum(exp(x))), without overflow.
Tensor reduce_logsumexp(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// sqrt(sum(square(x))).
Tensor reduce_euclidean_norm(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor count_nonzero(const Tensor& x, const Axes& axes = {}, bool keepdims = false,
                     DType dtype = int64);

/// Undoes broadcasting: sums `x` to `shape`, which broadcasts to x's. Returns `x` itself if it has
/// that shape. This is how gradient rules treat an operand that was broadcast.
Tensor sum_to(const Tensor& x, const Shape& shape);

/// The index of the first greatest, or least, element along `axis`.
Tensor argmax(const Tensor& x, int64_t axis = 0, DType output_type = int64);
Tensor argmin(const Tensor& x, int64_t axis = 0, DType output_type = int64);

/// With `exclusive`, an element's result leaves that element out. `reverse` starts from the end.
Tensor cumsum(const Tensor& x, int64_t axis = 0, bool exclusive = false, bool reverse = false);
Tensor cumprod(const Tensor& x, int64_t axis = 0, bool exclusive = false, bool reverse = false);

/// x / sqrt(max(sum(square(x)), epsilon)).
Tensor l2_normalize(const Tensor& x, const Axes& axes = {}, double epsilon = 1e-12);
/// Scales `x` down so that its Euclidean norm over `axes` is at most `clip_norm`.
Tensor clip_by_norm(const Tensor& x, const Tensor& clip_norm, const Axes& axes = {});
/// The Euclidean norm of all the elements of all the tensors. Undefined tensors are skipped.
Tensor global_norm(std::span<const Tensor> tensors);
/// Scales all the tensors by one factor, so that `norm`, their global norm, falls to `clip_norm`.
std::vector<Tensor> clip_by_global_norm(std::span<const Tensor> tensors, const Tensor& clip_norm,
                                        const Tensor& norm);

}  // namespace ef
