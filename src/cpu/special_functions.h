// Scalar functions that <cmath> lacks. Each gives NaN outside its domain.
#pragma once

namespace ef::cpu {

/// log |gamma(x)|. Unlike std::lgamma, it writes no global.
double log_gamma(double x);
/// The derivative of digamma of a whole order; order 0 is digamma itself.
double polygamma(double order, double x);
double inverse_erf(double y);
double normal_quantile(double p);

}  // namespace ef::cpu
