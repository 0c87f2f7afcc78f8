#include "probability/formulas.h"
#include "probability/mean_field.h"

namespace ef {
namespace {

/// The first item of nested lists that is not a plain number, or null.
const Value* first_tensor_in(const Value& value) {
  if (!value.is_sequence()) return value.is_number() ? nullptr : &value;
  for (const Value& item : value.items()) {
    if (const Value* found = first_tensor_in(item)) return found;
  }
  return nullptr;
}

}  // namespace

Parameter::Parameter(const Handle<DeferredTensor>& deferred) : source_(deferred) {}

Parameter Parameter::from(Value source) {
  Parameter parameter;
  parameter.source_ = std::move(source);
  if (parameter.defined() && !parameter.deferred()) {
    const Value* leaf = first_tensor_in(parameter.source_);
    if (leaf && leaf->kind() != Value::Kind::Tensors && leaf->kind() != Value::Kind::Variable) {
      fail(ErrorKind::Type, "expected numbers, a tensor or a variable, but got {}.",
           to_string(*leaf));
    }
  }
  return parameter;
}

Parameter Parameter::filled(const Shape& shape, double number, DType dtype) {
  Parameter parameter = fill(shape, number, dtype);
  parameter.uniform_ = number;
  return parameter;
}

Parameter Parameter::positive(const Variable& raw) {
  Parameter parameter = make<DeferredTensor>({raw, &positive_scale});
  parameter.untransformed_ = raw;
  return parameter;
}

DeferredTensor* Parameter::deferred() const {
  return dynamic_cast<DeferredTensor*>(source_.object().object());
}

std::optional<DType> Parameter::dtype() const {
  if (const DeferredTensor* source = deferred()) return source->options().dtype;
  const Value* leaf = defined() ? first_tensor_in(source_) : nullptr;
  if (!leaf) return std::nullopt;
  if (leaf->kind() == Value::Kind::Variable) return leaf->as_variable().dtype();
  return leaf->as_nest().tensor().dtype();
}

void Parameter::settle(DType dtype) {
  if (source_.is_number()) uniform_ = source_.as_real();
  const bool integers = source_.kind() == Value::Kind::Tensors && !is_floating(*this->dtype());
  if (source_.is_number() || source_.is_sequence() || integers) source_ = source_.as_tensor(dtype);
}

Shape Parameter::shape() const {
  if (const DeferredTensor* source = deferred()) return source->options().shape;
  if (source_.kind() != Value::Kind::Variable) return defined() ? value().shape() : Shape();
  const Variable variable = source_.as_variable();
  return variable.shape().fully_known() ? variable.shape() : variable.value().shape();
}

Tensor Parameter::value() const {
  if (const DeferredTensor* source = deferred()) return source->value();
  if (!defined()) fail(ErrorKind::Value, "A parameter of the distribution is missing.");
  return source_.as_nest().tensor();
}

void Parameter::track_in(Module& owner) const {
  if (source_.kind() == Value::Kind::Variable) owner.track(source_.as_variable());
  if (DeferredTensor* source = deferred()) owner.track(Handle(*source));
}

void DeferredTensor::configure() {
  Module::configure();
  Parameter& input = options_.pretransformed_input;
  if (!input.defined()) fail(ErrorKind::Value, "DeferredTensor needs a `pretransformed_input`.");
  input.settle(input.dtype().value_or(float32));
  input.track_in(*this);
  if (!options_.dtype) options_.dtype = input.dtype();
  if (!options_.shape.has_rank()) options_.shape = input.shape();
}

Tensor DeferredTensor::value() const {
  Tensor result = options_.transform_fn(options_.pretransformed_input.value());
  if (result.dtype() != options_.dtype || !compatible(result.shape(), options_.shape)) {
    fail(ErrorKind::Type,
         "DeferredTensor: `transform_fn` gave {} of shape {}, not {} of shape {}. Pass `dtype` and "
         "`shape`.",
         result.dtype(), result.shape(), options_.dtype.value_or(float32), options_.shape);
  }
  return result;
}

}  // namespace ef
