// The built-in optimizers, with Keras 3's arithmetic. Most update a variable in a single op.
#pragma once

#include <array>

#include "eagerflow/nn/optimizer.h"

namespace ef {

namespace cpu {
enum class UpdateRule : uint8_t;
}

/// An optimizer whose update is one of the rules that have a kernel.
class FusedOptimizer : public Optimizer {
 public:
  using Optimizer::Optimizer;
  void update_step(const Tensor& gradient, const Variable& variable, double learning_rate) override;

 protected:
  /// A rule, and its arguments in one pass.
  struct Formula {
    cpu::UpdateRule rule;
    double step_size;
    std::array<double, 6> coefficients;
  };

  virtual Formula formula(const Pass& pass) const = 0;

  void update(Pass& pass, const Tensor& gradient, const Variable& variable,
              std::span<const Variable> slots, double decay) override;
  bool updates_cannot_fail() const override;

 private:
  void run_rule(Pass& pass, const Tensor& gradient, const Variable& variable,
                std::span<const Variable> slots, double decay) const;
};

/// A fused optimizer whose options begin with `learning_rate`.
template <class OwnOptions>
class OptimizerWith : public Configured<OwnOptions, FusedOptimizer> {
 public:
  using Configured<OwnOptions, FusedOptimizer>::Configured;

 protected:
  LearningRate& rate() override { return this->options_.learning_rate; }
};

struct SGDOptions {
  LearningRate learning_rate = 0.01;
  double momentum = 0;
  bool nesterov = false;
  EF_OPTIONS(learning_rate, momentum, nesterov)
};

/// Gradient descent, with or without momentum.
class SGD : public OptimizerWith<SGDOptions> {
 public:
  using OptimizerWith::OptimizerWith;
  void configure() override;

 protected:
  Slots slots() const override;
  Formula formula(const Pass& pass) const override;
};

struct AdamOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  /// Divides by the largest mean of squares so far.
  bool amsgrad = false;
  EF_OPTIONS(learning_rate, beta_1, beta_2, epsilon, amsgrad)
};

/// Steps by a running mean of the gradients over the root of a running mean of their squares.
class Adam : public OptimizerWith<AdamOptions> {
 public:
  using OptimizerWith::OptimizerWith;
  void configure() override;

 protected:
  Slots slots() const override;
  Formula formula(const Pass& pass) const override;
};

/// Adam with a `weight_decay` of 0.004, unless another is given.
class AdamW : public Adam {
 public:
  explicit AdamW(AdamOptions options = {}, OptimizerOptions common = {});
  void list_options(FieldList& fields) override;
};

struct MomentOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  EF_OPTIONS(learning_rate, beta_1, beta_2, epsilon)
};

/// Adam with a decaying maximum in place of the root mean square.
class Adamax : public OptimizerWith<MomentOptions> {
 public:
  using OptimizerWith::OptimizerWith;

 protected:
  Slots slots() const override;
  Formula formula(const Pass& pass) const override;
};

/// Adam with Nesterov momentum.
class Nadam : public OptimizerWith<MomentOptions> {
 public:
  using OptimizerWith::OptimizerWith;
  void configure() override;

 protected:
  Slots slots() const override;
  Formula formula(const Pass& pass) const override;
  void begin_pass(const Pass& pass) override;

 private:
  double momentum_at(int64_t step) const;

  Variable momentum_product_;
};

struct RMSpropOptions {
  LearningRate learning_rate = 0.001;
  double rho = 0.9;
  double momentum = 0;
  double epsilon = 1e-7;
  /// Divides by the standard deviation instead.
  bool centered = false;
  EF_OPTIONS(learning_rate, rho, momentum, epsilon, centered)
};

/// Divides each gradient by its running root mean square.
class RMSprop : public OptimizerWith<RMSpropOptions> {
 public:
  using OptimizerWith::OptimizerWith;

 protected:
  Slots slots() const override;
  Formula formula(const Pass& pass) const override;
};

struct AdagradOptions {
  LearningRate learning_rate = 0.001;
  double initial_accumulator_value = 0.1;
  double epsilon = 1e-7;
  EF_OPTIONS(learning_rate, initial_accumulator_value, epsilon)
};

/// Divides each gradient by the root of the sum of all its squares so far.
class Adagrad : public OptimizerWith<AdagradOptions> {
 public:
  using OptimizerWith::OptimizerWith;

 protected:
  Slots slots() const override;
  Formula formula(const Pass& pass) const override;
};

struct AdadeltaOptions {
  LearningRate learning_rate = 0.001;
  double rho = 0.95;
  double epsilon = 1e-7;
  EF_OPTIONS(learning_rate, rho, epsilon)
};

/// Scales each gradient by the running size of updates over that of gradients.
class Adadelta : public OptimizerWith<AdadeltaOptions> {
 public:
  using OptimizerWith::OptimizerWith;

 protected:
  Slots slots() const override;
  Formula formula(const Pass& pass) const override;
};

struct LionOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.99;
  EF_OPTIONS(learning_rate, beta_1, beta_2)
};

/// Steps by the sign of a running mean of the gradients.
class Lion : public OptimizerWith<LionOptions> {
 public:
  using OptimizerWith::OptimizerWith;

 protected:
  Slots slots() const override;
  Formula formula(const Pass& pass) const override;
};

struct FtrlOptions {
  LearningRate learning_rate = 0.001;
  /// The power of a weight's sum of squared gradients that scales its rate. At most 0.
  double learning_rate_power = -0.5;
  double initial_accumulator_value = 0.1;
  double l1_regularization_strength = 0;
  double l2_regularization_strength = 0;
  /// A penalty on the size of the weights that is part of the gradient.
  double l2_shrinkage_regularization_strength = 0;
  double beta = 0;
  EF_OPTIONS(learning_rate, learning_rate_power, initial_accumulator_value,
             l1_regularization_strength, l2_regularization_strength,
             l2_shrinkage_regularization_strength, beta)
};

/// Follow the regularised leader. Its L1 term makes weights exactly zero.
class Ftrl : public Configured<FtrlOptions, Optimizer> {
 public:
  using Configured::Configured;
  void configure() override;
  void update_step(const Tensor& gradient, const Variable& variable, double learning_rate) override;

 protected:
  Slots slots() const override;
  LearningRate& rate() override { return options_.learning_rate; }
};

/// Adam, with each variable's step scaled to the norm of that variable.
class Lamb : public Configured<MomentOptions, Optimizer> {
 public:
  using Configured::Configured;
  void update_step(const Tensor& gradient, const Variable& variable, double learning_rate) override;

 protected:
  Slots slots() const override;
  LearningRate& rate() override { return options_.learning_rate; }
};

}  // namespace ef
