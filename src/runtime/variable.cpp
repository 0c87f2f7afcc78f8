#include "eagerflow/runtime/variable.h"

#include <optional>

#include "core/fail.h"
#include "runtime/spin_lock.h"
#include "runtime/thread_context.h"
#include "runtime/variable_results.h"
#include "runtime/variable_writes.h"

namespace ef {
namespace {

// These three do nothing if `expected` is given and the variable holds other storage.

/// Returns the old value, which is so released after the lock.
std::optional<Tensor> replace_value(const Variable& variable, const Tensor& value,
                                    const Storage* expected) {
  detail::VariableState& state = *variable.state();
  if (value.defined()) value.storage()->in_variable.store(true, std::memory_order_relaxed);
  const SpinGuard guard(state.lock);
  if (expected && state.value.storage().get() != expected) return std::nullopt;
  return std::exchange(state.value, value.with_id(state.id));
}

bool write_value(const Variable& variable, const Tensor& value, const Storage* expected) {
  const std::optional<Tensor> previous = replace_value(variable, value, expected);
  ThreadContext& context = thread_context();
  if (previous && context.recording) context.recorder.note_write(variable, *previous, value);
  return previous.has_value();
}

Tensor assign_over(const Variable& variable, const Tensor& value, const Storage* expected) {
  const std::string& name = variable.name();
  if (!value.defined()) fail(ErrorKind::Value, "assign: the value for '{}' is None.", name);
  if (value.dtype() != variable.dtype()) {
    fail(ErrorKind::Value, "assign: variable '{}' holds {}, but the value is {}.", name,
         variable.dtype(), value.dtype());
  }
  if (!compatible(value.shape(), variable.shape())) {
    fail(ErrorKind::Value, "assign: variable '{}' has shape {}, but the value has shape {}.", name,
         variable.shape(), value.shape());
  }
  if (GraphBuilder* builder = builder_for({&value, 1})) return builder->add_assign(variable, value);
  for (Observer* observer : current_observers()) observer->on_variable_write(variable);
  return write_value(variable, value, expected) ? value.with_id(Tensor::new_id()) : Tensor();
}

}  // namespace

Variable::Variable(const TensorType& type, bool trainable, std::string name)
    : state_(make_ref<detail::VariableState>()) {
  state_->name = std::move(name);
  state_->type = type;
  state_->id = Tensor::new_id();
  state_->trainable = trainable;
}

Variable::Variable(const Tensor& initial_value, bool trainable, std::string name) {
  const GraphScope outside_graphs(nullptr);
  const bool usable = initial_value.defined() && !initial_value.is_symbolic();
  const Tensor value = usable ? initial_value : initial_value.computed();
  *this = Variable(value.type(), trainable, std::move(name));
  restore(value);
}

Tensor Variable::value() const {
  ThreadContext& context = thread_context();
  Tensor read = context.graph ? context.graph->add_read(*this) : snapshot();
  if (context.open_steps == 0 && !context.graph) {
    if (context.fresh_reads.size() == ThreadContext::kMaxFreshReads) context.fresh_reads.clear();
    context.fresh_reads.push_back({read.id(), *this});
    note_variable_read(context, read);
  }
  for (Observer* observer : context.observers) observer->on_variable_read(*this);
  if (!is_floating(dtype())) return read;
  if (context.recording && !read.is_symbolic()) context.recorder.note_alias(id(), read.id());
  for (Observer* observer : context.observers) observer->on_alias(id(), read.id());
  return read;
}

Tensor Variable::assign(const Tensor& value) const { return assign_over(*this, value, nullptr); }

void Variable::fail_undefined() {
  fail(ErrorKind::Value,
       "expected a variable, but got None. A layer's weights exist only once build() has made "
       "them, which its first call does.");
}

bool Variable::initialized() const {
  const SpinGuard guard(state()->lock);
  return state_->value.defined();
}

Tensor Variable::snapshot() const {
  {
    const SpinGuard guard(state()->lock);
    if (state_->value.defined()) return Tensor(state_->value.storage());
  }
  fail(ErrorKind::FailedPrecondition,
       "variable '{}' is uninitialized. Run its initializer, or assign to it, before reading it.",
       name());
}

void Variable::restore(const Tensor& value) const { write_value(*this, value, nullptr); }

Tensor exchange_value(const Variable& variable, const Tensor& value) {
  return *replace_value(variable, value, nullptr);
}

bool record_update(const Primitive& primitive, std::span<const Variable* const> variables,
                   InputList operands, const Attrs& attrs) {
  ThreadContext& context = thread_context();
  return context.recording && !context.graph &&
         context.recorder.record_update(primitive, variables, BorrowedTensor::as_tensors(operands),
                                        attrs);
}

Tensor assign_updated(const Variable& variable, FunctionRef<Tensor(const Tensor&)> update) {
  for (;;) {
    Tensor current;
    Tensor updated;
    {
      const UnobservedScope unobserved;
      current = variable.value();
      updated = update(current);
    }
    // Observers do not see how the new value is made, but learn that it comes from the old one.
    for (Observer* observer : current_observers()) observer->on_variable_read(variable);
    const Storage* expected = current.is_symbolic() ? nullptr : current.storage().get();
    Tensor result = assign_over(variable, updated, expected);
    if (result.defined()) return result;
  }
}

}  // namespace ef
