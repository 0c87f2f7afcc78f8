// Special functions. The arguments of those that take two broadcast.
#pragma once

#include "eagerflow/ops/math.h"

namespace ef {

/// The regularised incomplete gamma functions P(a, x) and Q(a, x) = 1 - P(a, x). They are NaN
/// unless `a` is positive and `x` is not negative.
Tensor igamma(const Tensor& a, const Tensor& x);
Tensor igammac(const Tensor& a, const Tensor& x);
/// How `x` changes with `a` while igamma(a, x) stays the same: the derivative of a
/// gamma-distributed sample by its concentration. It has no gradient itself.
Tensor gamma_quantile_slope(const Tensor& a, const Tensor& x);

/// The logarithm of the beta function of the last axis.
Tensor lbeta(const Tensor& x);

}  // namespace ef
