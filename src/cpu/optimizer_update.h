// One pass over a variable, its slots and its gradient for each optimizer's update rule.
#pragma once

#include <cstdint>
#include <span>

#include "eagerflow/core/view.h"

namespace ef::cpu {

/// Each rule with its slots, and the coefficients that follow the step size and the decay.
enum class UpdateRule : uint8_t {
  Sgd,              // no slots
  Momentum,         // velocity; momentum
  Nesterov,         // velocity; momentum
  Adam,             // mean, variance, and for AMSGrad the largest variance; beta_1, beta_2, epsilon
  Nadam,            // mean, variance; beta_1, beta_2, epsilon, and the weights of the mean, the
                    // gradient and the variance
  Adamax,           // mean, norm; beta_1, beta_2, epsilon
  Rmsprop,          // mean square, and perhaps a velocity; rho, momentum, epsilon
  CenteredRmsprop,  // mean square, mean, and perhaps a velocity; rho, momentum, epsilon
  Adagrad,          // sum of squares; epsilon
  Adadelta,         // mean squares of gradients and of updates; rho, epsilon
  Lion,             // mean; beta_1, beta_2
};

inline constexpr int kMaxUpdateSlots = 3;
/// The step size, the share of a variable that weight decay removes, then the rule's own.
inline constexpr int kUpdateCoefficients = 8;

/// `before` and `after` list the variable, then its slots, all float32 or all float64. Each may be
/// the same memory in both.
void update_variable(UpdateRule rule, std::span<const View> before, std::span<const View> after,
                     const View& gradient, const double* coefficients);

/// The same for a gradient that is zero but for `slices`, which add to the rows that `rows` names.
/// As in Keras 3, the slices of one row are squared (for Adamax, made positive) before they are
/// added up. Only CenteredRmsprop squares their sum.
void update_rows(UpdateRule rule, std::span<const View> before, std::span<const View> after,
                 const View& slices, const View& rows, const double* coefficients);

}  // namespace ef::cpu
