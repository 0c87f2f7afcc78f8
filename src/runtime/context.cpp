#include "eagerflow/runtime/context.h"

#include <pthread.h>

#include <algorithm>
#include <thread>

#include "runtime/spin_lock.h"
#include "runtime/thread_context.h"

namespace ef {
namespace {

struct ThreadContexts {
  static ThreadContexts& instance() {
    static auto* const contexts = [] {
      pthread_atfork(lock_all, unlock_all, unlock_all);
      return new ThreadContexts();
    }();
    return *contexts;
  }

  /// A forked child has only one thread, and would wait for ever for a flush that another had
  /// begun.
  static void lock_all() {
    const auto take = [](std::atomic_flag& flag) {
      while (flag.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
    };
    take(instance().lock);
    for (ThreadContext* context : instance().all) take(context->recorder.lock());
  }
  static void unlock_all() {
    for (ThreadContext* context : instance().all) context->recorder.lock().clear();
    instance().lock.clear();
  }

  std::atomic_flag lock;
  std::vector<ThreadContext*> all;
  std::vector<ThreadContext*> spare;
};

struct ThreadContextRetirement {
  ~ThreadContextRetirement() {
    ThreadContext* context = std::exchange(this_thread_context, nullptr);
    context->graph = nullptr;
    context->observers.clear();
    context->hidden_observers.clear();
    if (context->open_steps > 0) return;  // the thread was killed inside a step
    ThreadContexts& contexts = ThreadContexts::instance();
    const SpinGuard guard(contexts.lock);
    contexts.spare.push_back(context);
  }
};

}  // namespace

constinit thread_local ThreadContext* this_thread_context = nullptr;

ThreadContext& start_thread_context() {
  static thread_local const ThreadContextRetirement retirement;
  ThreadContexts& contexts = ThreadContexts::instance();
  const SpinGuard guard(contexts.lock);
  if (contexts.spare.empty())
    contexts.spare.push_back(contexts.all.emplace_back(new ThreadContext()));
  this_thread_context = contexts.spare.back();
  contexts.spare.pop_back();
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
  const auto remove_from = [&](SmallVector<Observer*, 4>& list) {
    list.resize(std::remove(list.begin(), list.end(), observer) - list.begin());
  };
  ThreadContext& context = thread_context();
  remove_from(context.observers);
  for (SmallVector<Observer*, 4>* hidden : context.hidden_observers) remove_from(*hidden);
}

std::span<Observer* const> current_observers() { return thread_context().observers; }

UnobservedScope::UnobservedScope() : hidden_(std::move(thread_context().observers)) {
  thread_context().hidden_observers.push_back(&hidden_);
}

UnobservedScope::~UnobservedScope() {
  auto& scopes = thread_context().hidden_observers;
  scopes.resize(std::remove(scopes.begin(), scopes.end(), &hidden_) - scopes.begin());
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
