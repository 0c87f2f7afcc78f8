#include "eagerflow/graph/function.h"

#include <atomic>

#include "core/fail.h"
#include "graph/internal.h"

namespace ef {
namespace {

constexpr int8_t kEagerByProcess = -1;
std::atomic<bool> process_is_eager{true};
thread_local int8_t thread_is_eager = kEagerByProcess;

class FunctionCall final : public ProgramCall {
 public:
  using ProgramCall::ProgramCall;
  std::string_view name() const override { return "function"; }
  Outputs run(Inputs inputs) override { return run_program(0, arguments(inputs), inputs); }
};

void check_function_arguments(Inputs parameters, Inputs arguments) {
  if (arguments.size() != parameters.size()) {
    fail(ErrorKind::Type, "The concrete function takes {} tensors, but was given {}.",
         parameters.size(), arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Tensor& parameter = parameters[i];
    const std::string& name = node_of(parameter)->name;
    if (!arguments[i].defined()) fail(ErrorKind::Type, "The argument '{}' is not a tensor.", name);
    if (arguments[i].dtype() != parameter.dtype() ||
        !compatible(arguments[i].shape(), parameter.shape())) {
      fail(
          "The concrete function was traced for '{}' as {} with shape {}, but was given {} with "
          "shape {}.",
          name, parameter.dtype(), parameter.shape(), arguments[i].dtype(), arguments[i].shape());
    }
  }
}

}  // namespace

bool executing_eagerly() {
  if (thread_is_eager != kEagerByProcess) return thread_is_eager != 0;
  return process_is_eager && !current_graph();
}

void set_eager_execution(bool enabled) { process_is_eager = enabled; }

EagerScope::EagerScope(bool eager) : previous_(std::exchange(thread_is_eager, eager ? 1 : 0)) {}

EagerScope::~EagerScope() { thread_is_eager = previous_; }

FunctionScope::OptionalStep::OptionalStep(StepLog* log) : open(current_graph() == nullptr) {
  if (open) new (&step) Step(log);
}

FunctionScope::OptionalStep::~OptionalStep() noexcept(false) {
  if (open) step.~Step();
}

FunctionScope::FunctionScope(StepLog* log)
    : step_(log), mode_(run_eagerly() && executing_eagerly()) {}

ConcreteFunction::ConcreteFunction(std::span<const TensorSpec> inputs,
                                   FunctionRef<Nest(Inputs)> body)
    : log_(std::make_shared<StepLog>()) {
  std::vector<TensorType> types;
  std::vector<std::string> names;
  for (const TensorSpec& spec : inputs) {
    types.push_back({spec.dtype, spec.shape});
    names.push_back(spec.name);
  }
  Traced traced = trace(types, body, names);
  program_ = std::move(traced.program);
  outputs_ = std::move(traced.outputs);
}

Nest ConcreteFunction::call(Inputs arguments) const {
  check_function_arguments(program_->inputs(), arguments);
  Outputs values(arguments);
  for (const Tensor& capture : program_->captures()) values.push_back(capture);
  if (builds_nodes(values)) {
    const Outputs results = make_ref<FunctionCall>(std::vector{program_})
                                ->add(arguments, types_of(program_->outputs()));
    return outputs_.pack(Inputs(results).first(program_->outputs().size()));
  }
  return call_inside<Step>([&] { return outputs_.pack(program_->run(values)); }, log_.get());
}

}  // namespace ef
