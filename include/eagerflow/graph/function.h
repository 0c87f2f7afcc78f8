// Functions: compiled steps that run their body on every call, and traced snapshots of them.
#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "eagerflow/core/nest.h"
#include "eagerflow/graph/program.h"
#include "eagerflow/runtime/step.h"

namespace ef {

/// False inside a function or a dataset transformation, and while a Graph is current or eager
/// execution is disabled. It changes no result: values can be read either way.
bool executing_eagerly();
/// For the whole process: the answer of executing_eagerly() outside every EagerScope.
void set_eager_execution(bool enabled);

/// Sets the answer of executing_eagerly() on this thread until the scope ends.
class EagerScope {
 public:
  explicit EagerScope(bool eager);
  EagerScope(const EagerScope&) = delete;
  EagerScope& operator=(const EagerScope&) = delete;
  ~EagerScope();

 private:
  int8_t previous_;
};

/// What surrounds a function's body: a step or, while a graph is built, nothing but that graph.
class FunctionScope {
 public:
  explicit FunctionScope(StepLog* log);

 private:
  struct OptionalStep {
    explicit OptionalStep(StepLog* log);
    ~OptionalStep() noexcept(false);

    bool open;
    union {
      Step step;
    };
  };

  OptionalStep step_;
  SymbolicBindings bindings_;
  EagerScope mode_;
};

/// An input of a concrete function. Sizes and the rank may be unknown.
struct TensorSpec {
  Shape shape;
  DType dtype = float32;
  std::string name = "input";
};

/// A function traced once into a graph. Calling it runs none of the code that it was traced from.
class ConcreteFunction {
 public:
  /// Runs `body` on one placeholder for each of `inputs`.
  ConcreteFunction(std::span<const TensorSpec> inputs, FunctionRef<Nest(Inputs)> body);

  /// Checks the arguments, then runs the graph in a step. While a graph is built, adds a node.
  Nest call(Inputs arguments) const;
  template <class... Tensors>
  Nest operator()(const Tensors&... arguments) const {
    return call(Outputs{Tensor(arguments)...});
  }

  const Ref<Program>& program() const { return program_; }
  /// The results, as symbolic tensors.
  const Nest& outputs() const { return outputs_; }
  StepLog& log() const { return *log_; }

 private:
  Ref<Program> program_;
  Nest outputs_;
  std::shared_ptr<StepLog> log_;
};

/// See function().
template <class Body>
class Function {
 public:
  explicit Function(Body body) : body_(std::move(body)), log_(std::make_shared<StepLog>()) {}

  template <class... Args>
  auto operator()(Args&&... args) {
    return call_inside<FunctionScope>([&] { return body_(std::forward<Args>(args)...); },
                                      log_.get());
  }

  /// Traces the body, which has to take tensors and return a Tensor, a vector of them or a Nest.
  template <class... Specs>
  ConcreteFunction concrete(const Specs&... specs) {
    return trace({TensorSpec(specs)...}, std::index_sequence_for<Specs...>());
  }

  StepLog& log() const { return *log_; }

 private:
  template <size_t... Index>
  ConcreteFunction trace(const std::vector<TensorSpec>& specs, std::index_sequence<Index...>) {
    return {specs, [&]([[maybe_unused]] Inputs inputs) { return Nest(body_(inputs[Index]...)); }};
  }

  Body body_;
  std::shared_ptr<StepLog> log_;
};

/// Makes `body` a compiled step. It still runs on every call, and may read any value.
///
///     auto step = ef::function([&](const ef::Tensor& x) { return ef::tanh(x * x + x); });
///     ef::Tensor y = step(x);
template <class Body>
Function<Body> function(Body body) {
  return Function<Body>(std::move(body));
}

}  // namespace ef
