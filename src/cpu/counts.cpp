// Small means are counted out event by event. Large ones use Hormann's transformed rejection
// (1993), whose constants these are.
#include "cpu/counts.h"

#include <cmath>
#include <limits>

#include "cpu/special_functions.h"

namespace ef::cpu {
namespace {

constexpr double kRejectionFromMean = 10;
constexpr double kNoCount = std::numeric_limits<double>::quiet_NaN();

/// SplitMix64, as numbers strictly between 0 and 1.
class UniformSource {
 public:
  explicit UniformSource(uint64_t bits) : state_(bits) {}
  double operator()() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return (static_cast<double>((z ^ (z >> 31)) >> 12) + 0.5) * 0x1p-52;
  }

 private:
  uint64_t state_;
};

struct Hat {
  double a, b, center, squeeze, height, greatest;
};

template <class LogMass>
double draw_under(const Hat& hat, UniformSource& uniform, const LogMass& log_mass) {
  while (true) {
    const double u = uniform() - 0.5;
    const double v = uniform();
    const double edge = 0.5 - std::fabs(u);
    const double k = std::floor((2 * hat.a / edge + hat.b) * u + hat.center);
    if (k < 0 || k > hat.greatest) continue;
    if (edge >= 0.07 && v <= hat.squeeze) return k;
    if (std::log(v * hat.height / (hat.a / (edge * edge) + hat.b)) <= log_mass(k)) return k;
  }
}

}  // namespace

double draw_poisson(uint64_t bits, double rate) {
  if (!(rate >= 0)) return kNoCount;
  if (std::isinf(rate)) return rate;
  UniformSource uniform(bits);
  if (rate < kRejectionFromMean) {
    const double limit = std::exp(-rate);
    int count = 0;
    for (double product = uniform(); product > limit; product *= uniform()) ++count;
    return count;
  }
  const double b = 0.931 + 2.53 * std::sqrt(rate);
  const Hat hat{.a = -0.059 + 0.02483 * b,
                .b = b,
                .center = rate + 0.43,
                .squeeze = 0.9277 - 3.6224 / (b - 2),
                .height = 1.1239 + 1.1328 / (b - 3.4),
                .greatest = std::numeric_limits<double>::infinity()};
  return draw_under(hat, uniform,
                    [&](double k) { return k * std::log(rate) - rate - log_gamma(k + 1); });
}

double draw_binomial(uint64_t bits, double trials, double probability) {
  if (!(trials >= 0 && probability >= 0 && probability <= 1) || std::isinf(trials)) return kNoCount;
  const double n = std::floor(trials);
  if (probability > 0.5) return n - draw_binomial(bits, n, 1 - probability);
  if (probability == 0) return 0;
  UniformSource uniform(bits);
  if (n * probability < kRejectionFromMean) {
    const auto wait = [&] { return std::ceil(std::log(uniform()) / std::log1p(-probability)); };
    int count = 0;
    for (double used = wait(); used <= n; used += wait()) ++count;
    return count;
  }
  const double deviation = std::sqrt(n * probability * (1 - probability));
  const double b = 1.15 + 2.53 * deviation;
  const Hat hat{.a = -0.0873 + 0.0248 * b + 0.01 * probability,
                .b = b,
                .center = n * probability + 0.5,
                .squeeze = 0.92 - 4.2 / b,
                .height = (2.83 + 5.1 / b) * deviation,
                .greatest = n};
  const auto log_weight = [&](double k) {
    return k * std::log(probability / (1 - probability)) - log_gamma(k + 1) - log_gamma(n - k + 1);
  };
  const double at_mode = log_weight(std::floor((n + 1) * probability));
  return draw_under(hat, uniform, [&](double k) { return log_weight(k) - at_mode; });
}

}  // namespace ef::cpu
