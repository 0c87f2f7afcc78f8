#include "eagerflow/runtime/variable.h"

#include "core/fail.h"
#include "runtime/spin_lock.h"
#include "runtime/thread_context.h"
#include "runtime/variable_results.h"

namespace ef {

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
  if (context.recording || !context.observers.empty()) {
    for (Observer* observer : context.observers) observer->on_variable_read(*this);
    note_alias(context, kIdentityPrimitive, read.with_id(id()), read);
  }
  return read;
}

Tensor Variable::assign(const Tensor& value) const {
  if (!value.defined()) fail(ErrorKind::Value, "assign: the value for '{}' is None.", name());
  if (value.dtype() != dtype()) {
    fail(ErrorKind::Value, "assign: variable '{}' holds {}, but the value is {}.", name(), dtype(),
         value.dtype());
  }
  if (!compatible(value.shape(), shape())) {
    fail(ErrorKind::Value, "assign: variable '{}' has shape {}, but the value has shape {}.",
         name(), shape(), value.shape());
  }
  if (GraphBuilder* builder = builder_for({&value, 1})) return builder->add_assign(*this, value);
  for (Observer* observer : current_observers()) observer->on_variable_write(*this);
  restore(value);
  return value.with_id(Tensor::new_id());
}

bool Variable::initialized() const {
  const SpinGuard guard(state_->lock);
  return state_->value.defined();
}

Tensor Variable::snapshot() const {
  {
    const SpinGuard guard(state_->lock);
    if (state_->value.defined()) return Tensor(state_->value.storage());
  }
  fail(ErrorKind::FailedPrecondition,
       "variable '{}' is uninitialized. Run its initializer, or assign to it, before reading it.",
       name());
}

void Variable::restore(const Tensor& value) const {
  Tensor swapped = value.with_id(id());  // the old value is released after the lock
  if (value.defined()) value.storage()->in_variable.store(true, std::memory_order_relaxed);
  const SpinGuard guard(state_->lock);
  std::swap(state_->value, swapped);
}

}  // namespace ef
