// P is a power series below the mean, and Q a continued fraction above it. Each is summed together
// with its derivative by `a`. The slope is that derivative over the density, in which the factor
// that may underflow cancels.
#include "cpu/incomplete_gamma.h"

#include <cmath>
#include <limits>

#include "cpu/special_functions.h"

namespace ef::cpu {
namespace {

constexpr double kTolerance = 1e-15;
/// Either expansion takes a small multiple of sqrt(a) terms, so from here on neither is used.
constexpr double kNearlyNormalFrom = 1e7;
constexpr int kMaxTerms = 100000;

IncompleteGamma by_series(double a, double x) {
  double term = 1;
  double term_slope = 0;
  double sum = 1;
  double sum_slope = 0;
  for (int n = 1; n < kMaxTerms && term > kTolerance * sum; ++n) {
    const double inverse = 1 / (a + n);
    term *= x * inverse;
    term_slope = (term_slope * x - term) * inverse;
    sum += term;
    sum_slope += term_slope;
  }
  const double lower = sum * std::exp(a * std::log(x) - x - log_gamma(a + 1));
  return {lower, 1 - lower, -x / a * (sum * (std::log(x) - polygamma(0, a + 1)) + sum_slope)};
}

/// 1 / (x + 1 - a - 1 (1 - a) / (x + 3 - a - 2 (2 - a) / ...)), summed from its tail.
IncompleteGamma by_continued_fraction(double a, double x) {
  const int terms = 40 + static_cast<int>(100 / x + 4 * std::sqrt(a));
  double tail = x + 2 * terms + 1 - a;
  double tail_slope = -1;
  for (int n = terms; n > 0; --n) {
    const double quotient = n * (n - a) / tail;
    tail_slope = -1 + (n + quotient * tail_slope) / tail;
    tail = x + 2 * n - 1 - a - quotient;
  }
  const double upper = std::exp(a * std::log(x) - x - log_gamma(a)) / tail;
  return {1 - upper, upper, x / tail * (std::log(x) - polygamma(0, a) - tail_slope / tail)};
}

/// Wilson and Hilferty: the cube root is normal, with an error that falls as 1 / a.
IncompleteGamma by_cube_root(double a, double x) {
  const double z = 3 * std::sqrt(a / 2) * (std::cbrt(x / a) - 1 + 1 / (9 * a));
  return {std::erfc(-z) / 2, std::erfc(z) / 2, (x + a) / (2 * a)};
}

}  // namespace

IncompleteGamma incomplete_gamma(double a, double x) {
  constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();
  if (!(a > 0) || !(x >= 0)) return {kUndefined, kUndefined, kUndefined};
  if (x == 0 || (std::isinf(a) && !std::isinf(x))) return {0, 1, 0};
  if (std::isinf(x)) return {1, 0, 0};
  if (a >= kNearlyNormalFrom) return by_cube_root(a, x);
  return x < a + 1 ? by_series(a, x) : by_continued_fraction(a, x);
}

}  // namespace ef::cpu
