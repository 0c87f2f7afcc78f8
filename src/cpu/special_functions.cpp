#include "cpu/special_functions.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace ef::cpu {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// The Bernoulli numbers B2, B4, ..., for the Euler-Maclaurin series.
constexpr double kBernoulli[] = {1. / 6,  -1. / 30,     1. / 42, -1. / 30,
                                 5. / 66, -691. / 2730, 7. / 6,  -3617. / 510};
/// From here on those series reach double precision.
constexpr int kAsymptoticFrom = 16;

double digamma(double x) {
  constexpr double kPi = std::numbers::pi;
  if (x <= 0) {
    const double fraction = x - std::round(x);
    return fraction == 0 ? kNan : digamma(1 - x) - kPi / std::tan(kPi * fraction);
  }
  double result = 0;
  for (; x < kAsymptoticFrom; x += 1) result -= 1 / x;
  result += std::log(x) - 0.5 / x;
  double power = 1;
  int exponent = 0;
  for (double bernoulli : kBernoulli) {
    power /= x * x;
    exponent += 2;
    result -= bernoulli * power / exponent;
  }
  return result;
}

/// The sum of (q + k)^-s over k = 0, 1, ..., for a whole s > 1.
double hurwitz_zeta(double s, double q) {
  if (q <= 0) {
    const double fraction = q - std::floor(q);
    if (fraction == 0) return std::fmod(s, 2) == 0 ? kInfinity : kNan;
    // The terms with a negative base are the head of another such series.
    const double head = hurwitz_zeta(s, 1 - fraction) - hurwitz_zeta(s, 1 - q);
    return std::pow(-1.0, s) * head + hurwitz_zeta(s, fraction);
  }
  double sum = 0;
  for (int k = 0; k < kAsymptoticFrom; ++k, q += 1) sum += std::pow(q, -s);
  sum += std::pow(q, 1 - s) / (s - 1) + std::pow(q, -s) / 2;
  double factor = s / 2 * std::pow(q, -s - 1);
  int k = 2;
  for (double bernoulli : kBernoulli) {
    sum += bernoulli * factor;
    factor *= (s + k - 1) * (s + k) / ((k + 1) * (k + 2) * q * q);
    k += 2;
  }
  return sum;
}

/// The x whose erf is `size` and whose erfc is `rest`. The smaller of the two has the digits.
double inverse_erf_of_size(double size, double rest) {
  if (!(rest > 0)) return rest == 0 ? kInfinity : kNan;
  // Winitzki's closed form is good to 0.2%, and each Halley step triples the digits.
  constexpr double kShape = 0.147;
  const double log_rest = std::log(rest) + std::log1p(size);
  const double middle = 2 / (std::numbers::pi * kShape) + log_rest / 2;
  double x =
      size < 1e-3 ? size : std::sqrt(std::sqrt(middle * middle - log_rest / kShape) - middle);
  const int steps = x < 6 ? 3 : 4;  // far out, erfc is steep, so the first step gains less
  for (int step = 0; step < steps; ++step) {
    // In units of `rest`, so that nothing underflows.
    const double excess = size < 0.5 ? (std::erf(x) - size) / rest : 1 - std::erfc(x) / rest;
    x -= excess / (2 * std::numbers::inv_sqrtpi * std::exp(-x * x) / rest + x * excess);
  }
  return x;
}

}  // namespace

double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double polygamma(double order, double x) {
  if (order < 0 || order != std::floor(order) || std::isnan(x) || x == -kInfinity) return kNan;
  if (order == 0) return digamma(x);
  return std::pow(-1.0, order + 1) * std::tgamma(order + 1) * hurwitz_zeta(order + 1, x);
}

double inverse_erf(double y) {
  return std::copysign(inverse_erf_of_size(std::fabs(y), 1 - std::fabs(y)), y);
}

double normal_quantile(double p) {
  const double y = 2 * p - 1;
  const double x = inverse_erf_of_size(std::fabs(y), 2 * std::fmin(p, 1 - p));
  return std::copysign(std::numbers::sqrt2 * x, y);
}

}  // namespace ef::cpu
