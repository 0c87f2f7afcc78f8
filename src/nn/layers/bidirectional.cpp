#include "core/fail.h"
#include "eagerflow/nn/layers/recurrent.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/ops/shape.h"
#include "nn/layers/cell_protocol.h"
#include "nn/option_checks.h"

namespace ef {
namespace {

constinit Method kCopyConfigMethod{"get_config"};
constinit Method kCopyFromConfigMethod{"from_config"};

Handle<Layer> unbuilt_copy(Layer& layer);

Value with_layers_copied(const Value& option) {
  if (auto* layer = dynamic_cast<Layer*>(option.object().object())) return unbuilt_copy(*layer);
  std::vector<Value> items;
  for (const Value& item : option.items()) items.push_back(with_layers_copied(item));
  if (option.kind() == Value::Kind::List) return Value::list(std::move(items));
  if (option.kind() != Value::Kind::Dict) return option;
  std::vector<std::pair<std::string, Value>> named;
  for (size_t i = 0; i < items.size(); ++i) named.emplace_back(option.keys()[i], items[i]);
  return Value::dict(std::move(named));
}

/// A layer with the same options, and no weights yet.
Handle<Layer> unbuilt_copy(Layer& layer) {
  const ClassInfo* native = class_of(layer);
  const bool is_built_in = native && layer.class_name() == native->name;
  if (!is_built_in && !layer.peer()) {
    fail(ErrorKind::Value, "Bidirectional: register the class {}, so that it can be copied.",
         layer.class_name());
  }
  const Value config = is_built_in ? with_layers_copied(layer.options_by_name())
                                   : layer.call_peer(kCopyConfigMethod, {});
  Handle<Layer> copy;
  if (layer.peer()) {
    from_value(layer.call_peer(kCopyFromConfigMethod, {config}), copy);
  } else {
    copy = Handle<Layer>::unchecked(AnyHandle::adopt(native->construct()));
    copy->set_options(config);
  }
  return copy;
}

/// A copy of `layer` whose name starts with `prefix`.
Handle<Layer> directed_copy(Layer& layer, const std::string& prefix) {
  std::string_view stem = layer.name();
  if (stem.starts_with("forward_")) stem.remove_prefix(std::string_view("forward_").size());
  Handle<Layer> copy = unbuilt_copy(layer);
  copy->set_name(prefix + std::string(stem));
  return copy;
}

RNN& as_recurrent(const Object& owner, std::string_view option, const Handle<Layer>& layer) {
  auto* recurrent = dynamic_cast<RNN*>(layer.get());
  check_option(owner, recurrent != nullptr, option, "a recurrent layer", layer);
  return *recurrent;
}

Tensor merge_directions(std::string_view mode, const Tensor& forward, const Tensor& backward) {
  if (mode == "concat") return concat({forward, backward}, -1);
  if (mode == "mul") return forward * backward;
  return mode == "sum" ? forward + backward : (forward + backward) / 2;
}

}  // namespace

RNN& Bidirectional::forward_layer() const { return as_recurrent(*this, "layer", options_.layer); }

RNN& Bidirectional::backward_layer() const {
  return as_recurrent(*this, "backward_layer", options_.backward_layer);
}

void Bidirectional::configure() {
  SequenceLayer::configure();
  if (options_.merge_mode) {
    check_choice(*this, "merge_mode", *options_.merge_mode, {"concat", "sum", "mul", "ave"});
  }
  if (&forward_layer() != forward_copy_) {
    options_.layer = directed_copy(forward_layer(), "forward_");
    forward_copy_ = options_.layer.get();
  }
  SequenceOptions& forward = forward_layer().sequence_;
  if (!options_.backward_layer) {
    options_.backward_layer = directed_copy(forward_layer(), "backward_");
    backward_layer().sequence_.go_backwards = !forward.go_backwards;
  }
  SequenceOptions& backward = backward_layer().sequence_;
  if (forward.go_backwards == backward.go_backwards || forward.stateful != backward.stateful ||
      forward.return_sequences != backward.return_sequences ||
      forward.return_state != backward.return_state) {
    fail(ErrorKind::Value,
         "Bidirectional: the two layers must differ in `go_backwards`, and agree in `stateful`, "
         "`return_sequences` and `return_state`.");
  }
  // Repeating an earlier output would mean a different step in each direction.
  forward.zero_output_for_mask = backward.zero_output_for_mask = forward.return_sequences;
  const Handle<Layer> layers[] = {options_.layer, options_.backward_layer};
  track_only(*this, layers);
}

void Bidirectional::build_for(const Value& shapes, const CallOptions& /*options*/) {
  for (RNN* layer : {&forward_layer(), &backward_layer()}) {
    const NameScope scope(&layer->label());
    layer->ensure_built(shapes);
  }
}

void Bidirectional::reset_states(Inputs values) {
  const size_t half = values.empty() ? 0 : forward_layer().states().size();
  if (!values.empty() && values.size() != states().size()) {
    fail(ErrorKind::Value, "'{}' has {} states, but got {} values.", name(), states().size(),
         values.size());
  }
  forward_layer().reset_states(values.first(half));
  backward_layer().reset_states(values.subspan(half));
}

std::vector<Variable> Bidirectional::states() const {
  std::vector<Variable> all = forward_layer().states();
  for (const Variable& state : backward_layer().states()) all.push_back(state);
  return all;
}

Nest Bidirectional::call(const Nest& inputs, const CallOptions& options) {
  const SequenceOptions& settings = forward_layer().sequence_options();
  const auto [sequences, given] = sequences_and_states(forward_layer().cell(), inputs, options);
  if (given.size() % 2 != 0) {
    fail(ErrorKind::Value, "Each direction needs its initial states, but there are {} in all.",
         given.size());
  }
  std::vector<Nest> results;
  const auto run = [&, &sequences = sequences](RNN& layer, Inputs states) -> Tensor {
    CallOptions call{.mask = options.mask};
    if (!states.empty()) {
      call.arguments = {{"initial_state", Nest(std::vector<Tensor>(states.begin(), states.end()))}};
    }
    const Nest result = layer(sequences, call);
    if (!settings.return_state) return result;
    results.insert(results.end(), result.items().begin() + 1, result.items().end());
    return result[0];
  };
  const Tensor forward = run(forward_layer(), Inputs(given).first(given.size() / 2));
  Tensor backward = run(backward_layer(), Inputs(given).last(given.size() / 2));
  if (settings.return_sequences) backward = reverse(backward, {1});

  if (options_.merge_mode) {
    results.insert(results.begin(), merge_directions(*options_.merge_mode, forward, backward));
  } else {
    results.insert(results.begin(), {Nest(forward), Nest(backward)});
  }
  return results.size() == 1 ? results[0] : Nest::list(std::move(results));
}

Nest Bidirectional::compute_mask(const Nest& inputs, const CallOptions& options) {
  const Nest mask = forward_layer().compute_mask(inputs, options);
  return options_.merge_mode || mask.is_none() ? mask : Nest::list({mask, mask});
}

}  // namespace ef
