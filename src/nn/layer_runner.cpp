// The call skeleton. It is on the path of every training step, so the common call (one tensor of
// the right dtype, no mask, a built layer) allocates nothing.
#include <mutex>
#include <unordered_map>

#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "eagerflow/nn/object_host.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/runtime/step.h"
#include "nn/layer_call.h"
#include "nn/layer_state.h"
#include "nn/module_tree.h"
#include "ops/late_sizes.h"

namespace ef {
namespace {

constinit Method kLayerCallMethod{"call"};
constinit Method kLayerBuildMethod{"build"};
constinit Method kComputeMaskMethod{"compute_mask"};

struct CallContext {
  const CallFrame* frame = nullptr;
  std::optional<bool> training;
  int64_t outermost_calls = 0;
};
constinit thread_local CallContext call_context;

bool any_tensor(const Nest& nest, FunctionRef<bool(const Tensor&)> test) {
  if (nest.is_tensor()) return test(nest.tensor());
  bool found = false;
  nest.for_each([&](const Tensor& tensor) { found = found || test(tensor); });
  return found;
}

bool carries_mask(const Tensor& tensor) { return tensor.annotation(Annotation::Mask).defined(); }

bool has_symbolic_tensor(const Nest& inputs, const CallOptions& options) {
  bool found = any_tensor(inputs, [](const Tensor& tensor) { return tensor.is_symbolic(); });
  if (!found && (!options.arguments.empty() || !options.mask.is_none())) {
    map_tensors(options, [&](const Tensor& tensor) {
      found = found || tensor.is_symbolic();
      return tensor;
    });
  }
  return found;
}

/// Returns whether all the sizes that it had to check were known.
bool check_input(const InputSpec& spec, const Tensor& input, size_t index) {
  const Shape& shape = input.shape();
  if (spec.dtype && *spec.dtype != input.dtype()) {
    fail(ErrorKind::Value, "Input {} must be {}, but it is {}.", index, *spec.dtype, input.dtype());
  }
  if (!shape.has_rank()) return true;
  const int rank = shape.rank();
  if (rank < spec.min_rank || rank > spec.max_rank) {
    const bool too_few = rank < spec.min_rank;
    fail(ErrorKind::Value, "Input {} must have {}{} axes, the batch included, but its shape is {}.",
         index,
         spec.min_rank == spec.max_rank ? ""
         : too_few                      ? "at least "
                                        : "at most ",
         too_few ? spec.min_rank : spec.max_rank, shape);
  }
  bool known = true;
  for (const auto& [axis, size] : spec.axes) {
    if (axis < -rank || axis >= rank || differ(shape[axis], size)) {
      fail(ErrorKind::Value, "Axis {} of input {} must have size {}, but the input's shape is {}.",
           axis, index, size, shape);
    }
    known = known && shape[axis].known();
  }
  return known;
}

/// The inputs, of which a graph checks the sizes that `specs` fix when it runs.
Nest with_late_input_checks(std::span<const InputSpec> specs, const Nest& inputs) {
  std::vector<Tensor> tensors = inputs.flatten();
  for (size_t i = 0; i < specs.size(); ++i) {
    Shape expected = tensors[i].shape();
    if (!expected.has_rank()) continue;
    for (const auto& [axis, size] : specs[i].axes) {
      expected.set(axis < 0 ? axis + expected.rank() : axis, size);
    }
    tensors[i] = with_late_size_checks(tensors[i], expected);
  }
  return with_masks(inputs.pack(tensors), masks_of(inputs));
}

}  // namespace

CallFrame::CallFrame(Layer& running)
    : layer(running), parent(call_context.frame), depth(parent ? parent->depth + 1 : 0) {
  constexpr int kMaxDepth = 500;
  if (depth > kMaxDepth) fail(ErrorKind::Runtime, "'{}' calls itself without end.", layer.name());
  call_context.frame = this;
}
CallFrame::~CallFrame() { call_context.frame = parent; }

bool inside_layer_call() { return call_context.frame != nullptr; }

TrainingScope::TrainingScope(std::optional<bool> training) : previous_(call_context.training) {
  if (training) call_context.training = training;
}
TrainingScope::~TrainingScope() { call_context.training = previous_; }
std::optional<bool> TrainingScope::current() { return call_context.training; }

Nest masks_of(const Nest& tensors) {
  if (tensors.is_tensor()) return tensors.tensor().annotation(Annotation::Mask);
  if (!any_tensor(tensors, &carries_mask)) return {};
  return tensors.map([](const Tensor& tensor) { return tensor.annotation(Annotation::Mask); });
}

Nest with_masks(const Nest& tensors, const Nest& masks) {
  if (masks.is_dict() && tensors.is_dict()) {
    std::vector<std::pair<std::string, Nest>> items;
    for (const std::string& key : tensors.keys()) {
      const Nest* mask = masks.find(key);
      items.emplace_back(key, mask ? with_masks(tensors[key], *mask) : tensors[key]);
    }
    return Nest::dict(std::move(items), tensors.host_value());
  }
  if (masks.is_sequence() && tensors.is_sequence()) {
    std::vector<Nest> items;
    for (size_t i = 0; i < tensors.size(); ++i) {
      items.push_back(i < masks.size() ? with_masks(tensors[i], masks[i]) : tensors[i]);
    }
    return tensors.kind() == Nest::Kind::List ? Nest::list(std::move(items))
                                              : Nest::tuple(std::move(items), tensors.host_value());
  }
  // Where the structures differ, the first tensor gets the first mask.
  if (masks.size() > 0) return with_masks(tensors, masks.items()[0]);
  bool pending = masks.is_tensor();
  return tensors.map([&](Tensor tensor) {
    if (std::exchange(pending, false)) tensor.annotate(Annotation::Mask, masks.tensor());
    return tensor;
  });
}

Nest Layer::operator()(const Nest& inputs, const CallOptions& options) {
  if (!options.host_call && overridden(kCallPeer)) {
    const TrainingScope mode(options.training);
    return object_host().call_layer(*this, kCallPeer, inputs, options);
  }
  return LayerRunner::apply(*this, inputs, options);
}

Nest LayerRunner::apply(Layer& layer, const Nest& inputs, const CallOptions& options) {
  if (has_symbolic_tensor(inputs, options)) return LayerCall::apply(layer, inputs, options);
  return run(layer, inputs, options);
}

Tensor Layer::operator()(const Tensor& input, const CallOptions& options) {
  return (*this)(Nest(input), options).take_tensor();
}

Nest LayerRunner::run(Layer& layer, const Nest& inputs, const CallOptions& options) {
  const NameScope name(&layer.label());
  if (!call_context.frame) {
    ++call_context.outermost_calls;
    if (!ProbeScope::active()) clear_terms(layer);
  }
  const CallFrame frame(layer);
  const TrainingScope mode(options.training);

  const CallOptions prepared{call_context.training,
                             options.mask.is_none() ? masks_of(inputs) : options.mask,
                             options.arguments, options.host_call};
  const DType dtype = layer.dtype();
  const auto needs_cast = [&](const Tensor& x) {
    return x.dtype() != dtype && is_floating(x.dtype());
  };
  if (!layer.common_.autocast || !is_floating(dtype) || !any_tensor(inputs, needs_cast)) {
    return run_prepared(layer, inputs, prepared);
  }
  const Nest converted =
      inputs.map([&](const Tensor& x) { return needs_cast(x) ? cast(x, dtype) : x; });
  return run_prepared(layer, with_masks(converted, masks_of(inputs)), prepared);
}

Nest LayerRunner::run_prepared(Layer& layer, const Nest& inputs, const CallOptions& options) {
  if (!layer.built_) {
    // An object that was constructed directly has not had its options checked.
    if (!layer.is_shared()) layer.configure();
    check_inputs(layer, inputs);
    layer.ensure_built(shapes_of(inputs), options);
  }
  if (!check_inputs(layer, inputs)) {
    return run_checked(layer, with_late_input_checks(layer.state_->input_specs, inputs), options);
  }
  return run_checked(layer, inputs, options);
}

Nest LayerRunner::run_checked(Layer& layer, const Nest& inputs, const CallOptions& options) {
  Nest outputs = layer.overridden(kLayerCallMethod)
                     ? object_host().call_layer(layer, kLayerCallMethod, inputs, options)
                     : layer.call(inputs, options);
  if (!layer.state_->was_called) {
    layer.state_->was_called = true;
    layer.state_->first_output_shapes = shapes_of(outputs);
  }

  if (const auto& regularizer = layer.common_.activity_regularizer) {
    outputs.for_each([&](const Tensor& output) {
      const Tensor penalty = regularizer(output);
      const Dim batch = output.rank() > 0 ? max_dim(output.dim(0), 1) : Dim(1);
      layer.add_loss(penalty / cast(dim_tensor(batch), penalty.dtype()));
    });
  }

  const bool overridden = layer.overridden(kComputeMaskMethod);
  if (!overridden && !layer.supports_masking_) return outputs;
  const Nest masks = overridden
                         ? layer.call_peer_for_tensors(kComputeMaskMethod, {inputs, options.mask})
                         : layer.compute_mask(inputs, options);
  if (masks.is_none()) return outputs;
  const bool lacks_mask = any_tensor(outputs, [](const Tensor& x) { return !carries_mask(x); });
  return lacks_mask || overridden ? with_masks(outputs, masks) : outputs;
}

bool LayerRunner::check_inputs(const Layer& layer, const Nest& inputs) {
  const std::vector<InputSpec>& specs = layer.state_->input_specs;
  if (specs.empty()) return true;
  if (inputs.is_tensor() && specs.size() == 1) return check_input(specs[0], inputs.tensor(), 0);
  const std::vector<Tensor> tensors = inputs.flatten();
  if (tensors.size() != specs.size()) {
    fail(ErrorKind::Value, "Expected {} input tensor{}, but got {}.", specs.size(),
         specs.size() == 1 ? "" : "s", to_string(inputs));
  }
  bool known = true;
  for (size_t i = 0; i < specs.size(); ++i) known &= check_input(specs[i], tensors[i], i);
  return known;
}

bool Layer::supports_masking() const { return supports_masking_ || overridden(kComputeMaskMethod); }

void Layer::ensure_built(const Value& shapes, const CallOptions& options) {
  if (built_) return;
  // Weights are made at once, also while a graph is traced, and what build() does is never undone.
  const GraphScope no_graph(nullptr);
  const UnobservedScope no_observers;
  const KeptDraws kept;
  const Ref<DelayedRestore> restore = ModuleTree::members_of(*this).delayed_restore;
  const RandomStream& stream = RandomStream::global();
  const int64_t earlier_draws = stream.counter();
  if (overridden(kLayerBuildMethod)) {
    object_host().build_layer(*this, shapes, options);
    state_->build_shapes = shapes;
    built_ = true;
  } else {
    build_natively(shapes, options);
  }
  resume_restore(*this);
  if (restore && restore->replaces_draws_of(*this)) stream.reset(stream.seed(), earlier_draws);
}

void Layer::build_natively(const Value& shapes, const CallOptions& options) {
  if (!state_->natively_built) {
    const GraphScope no_graph(nullptr);
    configure();
    build_for(shapes, options);
    track_layer_options();
    state_->natively_built = true;
    state_->build_shapes = shapes;
  }
  built_ = true;
  resume_restore(*this);
}

void Layer::track_layer_options() {
  FieldList list;
  list_options(list);
  for (const Field& field : list.fields()) {
    field.type->visit(field.address, [&](AnyHandle& option) {
      if (dynamic_cast<Layer*>(option.object())) track_object(option);
    });
  }
}

bool Layer::is_running() const {
  for (const CallFrame* frame = call_context.frame; frame; frame = frame->parent) {
    if (&frame->layer == this) return true;
  }
  return false;
}

void note_variable_created() { LayerRunner::note_variable_created(); }

// A first call is expected to make variables, so only the later calls of a layer count, and the
// steps that make a layer of their own.
void LayerRunner::note_variable_created() {
  const CallFrame* outermost = call_context.frame;
  while (outermost && outermost->parent) outermost = outermost->parent;
  const int64_t step = inside_step() ? step_counters().steps : -1;
  const Layer::State* root = outermost ? outermost->layer.state_.get() : nullptr;
  const bool made_by_step = step >= 0 && (!root || root->made_in_step == step);
  if (ProbeScope::active() || !(made_by_step || (root && root->was_called))) return;

  struct Streak {
    uint64_t caller = 0;
    int64_t last_call = 0;
    int calls = 0;
    bool reported = false;
  };
  constexpr int kCallsBeforeReport = 3;
  // Steps that are further apart are each making the variables of something new.
  constexpr int64_t kLongestGapInSteps = 4;
  static std::mutex mutex;
  static std::unordered_map<std::string, Streak> streaks;

  const std::string location = host().caller_location();
  const int64_t call = step >= 0 ? step : -call_context.outermost_calls;
  {
    const std::lock_guard lock(mutex);
    Streak& streak = streaks[location];
    const int64_t gap = call - std::exchange(streak.last_call, call);
    if (gap == 0 || streak.reported) return;
    const uint64_t caller = made_by_step ? 0 : root->id;
    const bool same_caller = std::exchange(streak.caller, caller) == caller;
    if (!same_caller || (made_by_step && gap > kLongestGapInSteps)) streak.calls = 0;
    streak.reported = ++streak.calls == kCallsBeforeReport;
    if (!streak.reported) return;
  }
  host().report(fmt::format(
      "{} makes new variables on call after call, so they never train. Make the layer or the "
      "variable once, in the constructor or in build.",
      location.empty() ? "A line" : location));
}

}  // namespace ef
