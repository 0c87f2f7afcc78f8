#include "eagerflow/nn/schedules.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.h"
#include "eagerflow/graph/host_call.h"
#include "eagerflow/nn/object_host.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/runtime/step.h"
#include "nn/builtin_classes.h"
#include "nn/option_checks.h"

namespace ef {
namespace {

constinit Method kScheduleCall{"__call__"};

/// A function of the host that takes no argument.
class RateFunction final : public LearningRateSchedule {
 public:
  double rate_at(double /*step*/) override { return call_peer(kCallPeer, {}).as_real(); }
};

void check_period(const Object& schedule, std::string_view name, double steps) {
  check_option(schedule, steps > 0, name, "above zero", steps);
}

/// Falls from 1 to 0 as `progress` goes from 0 to 1.
double half_cosine(double progress) { return 0.5 * (1 + std::cos(std::numbers::pi * progress)); }

}  // namespace

double LearningRateSchedule::operator()(int64_t step) {
  if (!peer()) return rate_at(static_cast<double>(step));
  // The host's code computes with tensors. Recorded, they would flush the step when they are read.
  const UnobservedScope unobserved;
  const Step at_once(nullptr, Step::Mode::Immediate);
  if (dynamic_cast<RateFunction*>(this) || !overridden(kScheduleCall)) {
    return rate_at(static_cast<double>(step));
  }
  return call_peer(kScheduleCall, {Tensor::integer(step, int64)}).as_real();
}

Tensor LearningRateSchedule::rates_at(const Tensor& steps) {
  const auto compute = [this, owner = is_shared() ? AnyHandle(this) : AnyHandle()](Inputs inputs) {
    Tensor rates = Tensor::empty(float32, inputs[0].shape());
    float* rate = rates.mutable_data<float>();
    for (double step : inputs[0].to_vector<double>()) *rate++ = static_cast<float>(rate_at(step));
    return Outputs{rates};
  };
  return call_host(compute, Inputs(&steps, 1), {{float32, steps.shape()}})[0];
}

double LearningRateSchedule::rate_at(double /*step*/) {
  fail(ErrorKind::NotImplemented, "The schedule {} must define __call__(step), or rate_at in C++.",
       class_name());
}

void PeriodicDecay::configure() { check_period(*this, "decay_steps", options_.decay_steps); }

double PeriodicDecay::periods_at(double step) const {
  const double periods = step / options_.decay_steps;
  return options_.staircase ? std::floor(periods) : periods;
}

double ExponentialDecay::rate_at(double step) {
  return options_.initial_learning_rate * std::pow(options_.decay_rate, periods_at(step));
}

double InverseTimeDecay::rate_at(double step) {
  return options_.initial_learning_rate / (1 + options_.decay_rate * periods_at(step));
}

void PiecewiseConstantDecay::configure() {
  if (options_.values.size() == options_.boundaries.size() + 1) return;
  fail(ErrorKind::Value,
       "PiecewiseConstantDecay needs one more value than boundaries, but has {} values and {} "
       "boundaries.",
       options_.values.size(), options_.boundaries.size());
}

double PiecewiseConstantDecay::rate_at(double step) {
  configure();  // the host may have set an option that was then refused
  const auto& boundaries = options_.boundaries;
  const auto piece = std::find_if(boundaries.begin(), boundaries.end(),
                                  [&](double boundary) { return step <= boundary; });
  return options_.values[piece - boundaries.begin()];
}

void PolynomialDecay::configure() { check_period(*this, "decay_steps", options_.decay_steps); }

double PolynomialDecay::rate_at(double step) {
  double length = options_.decay_steps;
  if (options_.cycle) length *= std::max(1.0, std::ceil(step / length));
  const double left = std::pow(1 - std::min(step, length) / length, options_.power);
  return std::lerp(options_.end_learning_rate, options_.initial_learning_rate, left);
}

void CosineDecay::configure() { check_period(*this, "decay_steps", options_.decay_steps); }

double CosineDecay::rate_at(double step) {
  const double highest = options_.warmup_target.value_or(options_.initial_learning_rate);
  const double warmup = options_.warmup_target ? options_.warmup_steps : 0;
  if (step < warmup) return std::lerp(options_.initial_learning_rate, highest, step / warmup);
  const double progress = std::min(1.0, (step - warmup) / options_.decay_steps);
  return highest * std::lerp(options_.alpha, 1.0, half_cosine(progress));
}

void CosineDecayRestarts::configure() {
  check_period(*this, "first_decay_steps", options_.first_decay_steps);
}

double CosineDecayRestarts::rate_at(double step) {
  const double growth = options_.t_mul;
  double progress = step / options_.first_decay_steps;
  double restarts = std::floor(progress);
  if (growth == 1) {
    progress -= restarts;
  } else {
    // Rounding must not put the first step of a period at the end of the one before.
    constexpr double kSlack = 1e-12;
    restarts = std::floor(std::log(1 - progress * (1 - growth)) / std::log(growth) + kSlack);
    const double length = std::pow(growth, restarts);
    progress = (progress - (1 - length) / (1 - growth)) / length;
  }
  const double height = std::pow(options_.m_mul, restarts) * half_cosine(progress);
  return options_.initial_learning_rate * std::lerp(options_.alpha, 1.0, height);
}

void register_schedules() {
  register_class<LearningRateSchedule>("LearningRateSchedule");
  register_class<RateFunction>("RateFunction", "function");
  register_class<ExponentialDecay>("ExponentialDecay");
  register_class<InverseTimeDecay>("InverseTimeDecay");
  register_class<PiecewiseConstantDecay>("PiecewiseConstantDecay");
  register_class<PolynomialDecay>("PolynomialDecay");
  register_class<CosineDecay>("CosineDecay");
  register_class<CosineDecayRestarts>("CosineDecayRestarts");
}

}  // namespace ef
