// Learning rates that depend on the step. They are computed on the host, once for each update.
#pragma once

#include "eagerflow/nn/options.h"

namespace ef {

class LearningRateSchedule : public Object {
 public:
  static constexpr std::string_view kFamily = "schedules";

  /// The rate after `step` updates.
  double operator()(int64_t step);
  /// rate_at() of each element, as float32. In a graph it is a node.
  Tensor rates_at(const Tensor& steps);
  /// What a subclass defines.
  virtual double rate_at(double step);
};

struct DecayOptions {
  static constexpr int kRequired = 3;
  double initial_learning_rate = 0;
  double decay_steps = 1;
  double decay_rate = 1;
  /// Changes the rate only after each whole period of `decay_steps`.
  bool staircase = false;
  std::optional<std::string> name;
  EF_OPTIONS(initial_learning_rate, decay_steps, decay_rate, staircase, name)
};

/// A schedule that depends on how many periods of `decay_steps` have passed.
class PeriodicDecay : public Configured<DecayOptions, LearningRateSchedule> {
 public:
  using Configured::Configured;
  void configure() override;

 protected:
  double periods_at(double step) const;
};

/// initial_learning_rate * decay_rate ^ periods.
class ExponentialDecay : public PeriodicDecay {
 public:
  using PeriodicDecay::PeriodicDecay;
  double rate_at(double step) override;
};

/// initial_learning_rate / (1 + decay_rate * periods).
class InverseTimeDecay : public PeriodicDecay {
 public:
  using PeriodicDecay::PeriodicDecay;
  double rate_at(double step) override;
};

struct PiecewiseConstantDecayOptions {
  static constexpr int kRequired = 2;
  /// The last step of each piece but the last.
  std::vector<double> boundaries;
  std::vector<double> values;
  std::optional<std::string> name;
  EF_OPTIONS(boundaries, values, name)
};

class PiecewiseConstantDecay
    : public Configured<PiecewiseConstantDecayOptions, LearningRateSchedule> {
 public:
  using Configured::Configured;
  void configure() override;
  double rate_at(double step) override;
};

struct PolynomialDecayOptions {
  static constexpr int kRequired = 2;
  double initial_learning_rate = 0;
  double decay_steps = 1;
  double end_learning_rate = 1e-4;
  double power = 1;
  /// After `decay_steps`, decays again over the next multiple of it.
  bool cycle = false;
  std::optional<std::string> name;
  EF_OPTIONS(initial_learning_rate, decay_steps, end_learning_rate, power, cycle, name)
};

class PolynomialDecay : public Configured<PolynomialDecayOptions, LearningRateSchedule> {
 public:
  using Configured::Configured;
  void configure() override;
  double rate_at(double step) override;
};

struct CosineDecayOptions {
  static constexpr int kRequired = 2;
  double initial_learning_rate = 0;
  double decay_steps = 1;
  /// The final rate, as a share of the highest.
  double alpha = 0;
  std::optional<std::string> name;
  /// If it is given, the rate first moves to it in a line, over `warmup_steps`.
  std::optional<double> warmup_target;
  double warmup_steps = 0;
  EF_OPTIONS(initial_learning_rate, decay_steps, alpha, name, warmup_target, warmup_steps)
};

class CosineDecay : public Configured<CosineDecayOptions, LearningRateSchedule> {
 public:
  using Configured::Configured;
  void configure() override;
  double rate_at(double step) override;
};

struct CosineDecayRestartsOptions {
  static constexpr int kRequired = 2;
  double initial_learning_rate = 0;
  double first_decay_steps = 1;
  /// Each period is `t_mul` times as long as the one before, and starts `m_mul` times as high.
  double t_mul = 2;
  double m_mul = 1;
  double alpha = 0;
  std::optional<std::string> name;
  EF_OPTIONS(initial_learning_rate, first_decay_steps, t_mul, m_mul, alpha, name)
};

class CosineDecayRestarts : public Configured<CosineDecayRestartsOptions, LearningRateSchedule> {
 public:
  using Configured::Configured;
  void configure() override;
  double rate_at(double step) override;
};

}  // namespace ef
