#include "eagerflow/runtime/context.h"

#include <algorithm>

#include "runtime/spin_lock.h"
#include "runtime/thread_context.h"

namespace ef {
namespace {

constinit std::atomic_flag spare_contexts_lock;

std::vector<ThreadContext*>& spare_contexts() {
  static auto* const contexts = new std::vector<ThreadContext*>();
  return *contexts;
}

struct ThreadContextRetirement {
  ~ThreadContextRetirement() {
    ThreadContext* context = std::exchange(this_thread_context, nullptr);
    context->graph = nullptr;
    context->observers.clear();
    if (context->open_steps > 0) return;  // the thread was killed inside a step
    const SpinGuard guard(spare_contexts_lock);
    spare_contexts().push_back(context);
  }
};

}  // namespace

constinit thread_local ThreadContext* this_thread_context = nullptr;

ThreadContext& start_thread_context() {
  static thread_local const ThreadContextRetirement retirement;
  const SpinGuard guard(spare_contexts_lock);
  if (spare_contexts().empty()) spare_contexts().push_back(new ThreadContext());
  this_thread_context = spare_contexts().back();
  spare_contexts().pop_back();
  return *this_thread_context;
}

GraphBuilder* current_graph() { return thread_context().graph; }

GraphBuilder* exchange_graph(GraphBuilder* graph) {
  return std::exchange(thread_context().graph, graph);
}

GraphBuilder* builder_for(Inputs inputs) {
  if (GraphBuilder* graph = current_graph()) return graph;
  for (const Tensor& input : inputs) {
    if (input.defined() && input.is_symbolic()) return &input.symbolic_value()->builder();
  }
  return nullptr;
}

void add_observer(Observer* observer) { thread_context().observers.push_back(observer); }

void remove_observer(Observer* observer) {
  auto& observers = thread_context().observers;
  observers.resize(std::remove(observers.begin(), observers.end(), observer) - observers.begin());
}

std::span<Observer* const> current_observers() { return thread_context().observers; }

UnobservedScope::UnobservedScope() : hidden_(std::move(thread_context().observers)) {}

UnobservedScope::~UnobservedScope() {
  // Observers that were added meanwhile stay, after the older ones.
  auto& observers = thread_context().observers;
  for (Observer* added : observers) hidden_.push_back(added);
  observers = std::move(hidden_);
}

Outputs attach_gradient(Inputs inputs, Inputs outputs, Ref<GradientRule> rule) {
  ThreadContext& context = thread_context();
  GraphBuilder* builder = builder_for(outputs);
  if (!builder) builder = builder_for(inputs);
  Outputs results;
  if (builder) {
    results = builder->add_custom_op(inputs, outputs, rule);
  } else {
    for (const Tensor& output : outputs) results.push_back(output.with_id(Tensor::new_id()));
    if (context.recording) context.recorder.note_custom_op(inputs, results, rule);
  }
  for (Observer* observer : context.observers) observer->on_custom_op(inputs, results, rule);
  return results;
}

void note_value_escape(const Tensor& tensor) {
  for (Observer* observer : thread_context().observers) observer->on_value_escape(tensor);
}

}  // namespace ef
