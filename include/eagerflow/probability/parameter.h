// The parameters of distributions, which follow the variables that they were made from.
#pragma once

#include "eagerflow/nn/activation_function.h"
#include "eagerflow/nn/module.h"

namespace ef {

class DeferredTensor;

/// A tensor, a variable, a DeferredTensor, or numbers that take the other parameters' dtype. It is
/// read anew on each use.
class Parameter {
 public:
  Parameter() = default;
  Parameter(Tensor tensor) : source_(std::move(tensor)) {}
  Parameter(const Variable& variable) : source_(variable) {}
  Parameter(const Handle<DeferredTensor>& deferred);
  template <class T>
  requires std::is_arithmetic_v<T> Parameter(T number) : source_(number) {}
  /// Throws a Type error for a value that is none of these.
  static Parameter from(Value source);
  /// A tensor of `shape` whose elements are all `number`.
  static Parameter filled(const Shape& shape, double number, DType dtype);
  /// The softplus of `raw`, plus the dtype's epsilon so that it is never zero.
  static Parameter positive(const Variable& raw);

  bool defined() const { return !source_.is_none(); }
  /// No value for numbers that have not been settled.
  std::optional<DType> dtype() const;
  /// Makes a tensor of numbers and casts an integer tensor. Anything else stays as it is.
  void settle(DType dtype);
  Shape shape() const;
  Tensor value() const;
  /// Whether every element is known to be `number`, for ever.
  bool is_always(double number) const { return uniform_ == number; }
  /// What positive() was given; undefined for any other parameter.
  const Variable& untransformed() const { return untransformed_; }

  /// Makes the variables that it reads members of `owner`.
  void track_in(Module& owner) const;
  void visit_handles(HandleVisitor visit) { source_.visit_handles(visit); }
  friend Value to_value(const Parameter& field) { return field.source_; }
  friend void from_value(const Value& value, Parameter& field) { field = from(value); }

 private:
  DeferredTensor* deferred() const;

  Value source_;
  std::optional<double> uniform_;
  Variable untransformed_;
};

struct DeferredTensorOptions {
  static constexpr int kRequired = 2;
  Parameter pretransformed_input;
  ActivationFunction transform_fn;
  /// Of the result. The defaults are the input's.
  std::optional<DType> dtype;
  Shape shape = Shape::unknown_rank();
  EF_OPTIONS(pretransformed_input, transform_fn, dtype, shape)
};

/// A function of a variable that is computed on each use, so that gradients reach the variable:
/// `make<DeferredTensor>({raw_scale, "softplus"})`.
class DeferredTensor : public Configured<DeferredTensorOptions, Module> {
 public:
  static constexpr std::string_view kFamily = "probability";
  using Configured::Configured;
  void configure() override;
  Tensor value() const;
};

}  // namespace ef
