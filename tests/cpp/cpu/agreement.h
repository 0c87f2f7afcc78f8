#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "eagerflow/core/tensor.h"

namespace ef {

/// NaNs and infinities must match. Other values may differ by `tolerance` times their size, or
/// times `least_size` if that is more.
inline testing::AssertionResult agree(const Tensor& found, const Tensor& expected, double tolerance,
                                      double least_size = 1) {
  if (found.shape() != expected.shape()) return testing::AssertionFailure() << "shapes differ";
  const std::vector<double> a = found.to_vector<double>();
  const std::vector<double> b = expected.to_vector<double>();
  for (size_t i = 0; i < a.size(); ++i) {
    const double allowed = tolerance * std::fmax(least_size, std::fabs(b[i]));
    const bool close = std::isfinite(b[i]) && std::fabs(a[i] - b[i]) <= allowed;
    if (close || a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    return testing::AssertionFailure() << "element " << i << " is " << a[i] << ", not " << b[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace ef
