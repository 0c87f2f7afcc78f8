#pragma once

namespace ef::cpu {

struct IncompleteGamma {
  /// The regularised functions P(a, x) and Q(a, x), which sum to one.
  double lower;
  double upper;
  /// How x changes with a while they stay the same.
  double slope;
};

/// All NaN unless `a` is positive and `x` is not negative.
IncompleteGamma incomplete_gamma(double a, double x);

}  // namespace ef::cpu
