// What a weight is made with: its initializer, regularizer and constraint.
#pragma once

#include "eagerflow/nn/options.h"

namespace ef {

class Initializer : public Object {
 public:
  static constexpr std::string_view kFamily = "initializers";

  Tensor operator()(const Shape& shape, DType dtype = float32);
  /// What a subclass defines.
  virtual Tensor generate(const Shape& shape, DType dtype);
};

class Regularizer : public Object {
 public:
  static constexpr std::string_view kFamily = "regularizers";

  Tensor operator()(const Tensor& x);
  /// What a subclass defines: a scalar to add to the loss.
  virtual Tensor penalty(const Tensor& x);
};

class Constraint : public Object {
 public:
  static constexpr std::string_view kFamily = "constraints";

  Tensor operator()(const Tensor& weight);
  /// What a subclass defines: the nearest allowed value.
  virtual Tensor project(const Tensor& weight);
};

/// Gives a variable a constraint, or with null none.
void set_constraint(const Variable& variable, Handle<Constraint> constraint);
/// What optimizers apply after each update; usually null.
Constraint* constraint_of(const Variable& variable);

}  // namespace ef
