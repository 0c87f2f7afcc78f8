#include "model/wiring.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "nn/layer_call.h"

namespace ef {
namespace {

/// `value` with the input's dtype, and with a last axis of size 1 added or dropped to match.
Tensor fit_to_input(const Tensor& value, const Tensor& input) {
  const Shape& expected = input.shape();
  Tensor fitted = cast(value, input.dtype());
  if (expected.has_rank() && value.shape().has_rank()) {
    if (value.rank() + 1 == expected.rank() && expected[-1] == 1) fitted = expand_dims(fitted, -1);
    if (value.rank() == expected.rank() + 1 && value.dim(-1) == 1) fitted = squeeze(fitted, {-1});
    bool matches = fitted.rank() == expected.rank();
    for (int axis = 1; matches && axis < expected.rank(); ++axis) {
      matches = expected.values()[axis] == fitted.shape().values()[axis] ||
                !differ(expected[axis], fitted.dim(axis));
    }
    if (!matches) {
      fail(ErrorKind::Value, "The input '{}' must have shape {}, but it has shape {}.",
           producer_name(input), expected, value.shape());
    }
  }
  return fitted.id() == value.id() ? value : with_masks(fitted, masks_of(value)).tensor();
}

}  // namespace

std::string producer_name(const Tensor& tensor) {
  const Node* node = node_of(tensor);
  return std::string(node ? name_of(*node) : "constant");
}

Wiring::Wiring(Nest inputs, Nest outputs, std::vector<Term> terms)
    : inputs_(std::move(inputs)), outputs_(std::move(outputs)), terms_(std::move(terms)) {
  const std::vector<Tensor> sources = inputs_.flatten();
  std::vector<Tensor> results = outputs_.flatten();
  const auto symbolic = [](const Tensor& tensor) { return tensor.is_symbolic(); };
  if (sources.empty() || !std::ranges::all_of(sources, symbolic)) {
    fail(ErrorKind::Value, "Model: `inputs` must be tensors from keras.Input(), but got {}.",
         to_string(inputs_));
  }
  if (results.empty() || !std::ranges::all_of(results, symbolic)) {
    fail(ErrorKind::Value, "Model: `outputs` must be computed from `inputs`, but got {}.",
         to_string(outputs_));
  }
  std::unordered_set<const SymbolicValue*> distinct;
  for (const Tensor& source : sources) {
    if (distinct.insert(source.symbolic_value()).second) continue;
    fail(ErrorKind::Value, "Model: '{}' is among `inputs` twice.", producer_name(source));
  }
  for (const Term& term : terms_) results.push_back(term.value);
  program_ = make_ref<Program>(sources, results);
  order_layers();
}

Wiring::~Wiring() {
  for (const LayerCall* call : calls_) {
    if (call->visited_by == this) call->visited_by = nullptr;
  }
}

void Wiring::visit_handles(HandleVisitor visit) const {
  for (const LayerCall* call : calls_) {
    if (!call->visited_by) call->visited_by = this;
    if (call->visited_by == this) const_cast<LayerCall*>(call)->visit_handles(visit);
  }
}

void Wiring::order_layers() {
  const std::unordered_set<const Node*> inner(program_->nodes().begin(), program_->nodes().end());
  const auto parents = [&](const Node* node) {
    return inner.contains(node) ? Inputs(node->inputs) : Inputs();
  };
  // Of a tensor that the model was cut at, only an input layer belongs to the model.
  const auto call_at = [&](const Node* node) -> const LayerCall* {
    const LayerCall* call = LayerCall::at(node);
    const bool belongs = call && (inner.contains(node) || call->starts_model());
    return belongs ? call : nullptr;
  };

  // Depth first from the outputs: layers are numbered on the way down, nodes on the way up.
  std::vector<const Node*> finished;
  std::unordered_map<const Node*, int> node_depths;
  std::unordered_map<const Layer*, int> layer_depths;
  std::vector<std::pair<const Node*, size_t>> path;
  const auto enter = [&](const Tensor& tensor) {
    const Node* node = node_of(tensor);
    if (!node || !node_depths.emplace(node, 0).second) return;
    path.emplace_back(node, 0);
    const LayerCall* call = call_at(node);
    if (call && layer_depths.emplace(&call->layer(), 0).second) layers_.push_back(&call->layer());
  };
  for (Inputs roots : {program_->outputs(), program_->inputs()}) {
    for (const Tensor& root : roots) {
      enter(root);
      while (!path.empty()) {
        const Node* node = path.back().first;
        const size_t next = path.back().second++;
        if (next < parents(node).size()) {
          enter(parents(node)[next]);
        } else {
          finished.push_back(node);
          path.pop_back();
        }
      }
    }
  }

  for (auto node = finished.rbegin(); node != finished.rend(); ++node) {
    int depth = node_depths[*node];
    if (const LayerCall* call = call_at(*node)) {
      depth = layer_depths[&call->layer()] = std::max(depth, layer_depths[&call->layer()]);
      calls_.push_back(call);
    }
    for (const Tensor& parent : parents(*node)) {
      int& parent_depth = node_depths[node_of(parent)];
      // An op counts once, as in Keras, however many nodes it is made of.
      const Node* source = node_of(parent);
      const bool counts = source && (source->kind == Node::Kind::Layer || source->origins);
      parent_depth = std::max(parent_depth, depth + counts);
    }
  }
  std::ranges::reverse(calls_);
  std::ranges::stable_sort(
      layers_, [&](const Layer* a, const Layer* b) { return layer_depths[a] > layer_depths[b]; });
}

bool Wiring::contains(const Layer& layer) const { return std::ranges::count(layers_, &layer) > 0; }

Outputs Wiring::match_inputs(const Nest& values) const {
  const Inputs inputs = program_->inputs();
  Outputs matched;
  const auto take = [&](const Tensor& value) { matched.push_back(value); };
  const auto named = [&](const std::string& name) -> const Nest& {
    const Nest* value = values.find(name);
    if (!value) {
      fail(ErrorKind::Value, "The input '{}' is missing from {}.", name, to_string(values));
    }
    return *value;
  };
  if (values.is_dict() && inputs_.is_dict()) {
    std::vector<std::pair<std::string, Nest>> wanted;
    for (const std::string& key : inputs_.keys()) wanted.emplace_back(key, named(key));
    Nest::dict(std::move(wanted)).for_each(take);
  } else if (values.is_dict() && !(inputs.size() == 1 && values.size() == 1)) {
    for (const Tensor& input : inputs) take(named(producer_name(input)));
  } else {
    values.for_each(take);
  }
  if (matched.size() != inputs.size()) {
    fail(ErrorKind::Value, "The model takes {} input tensor{}, {}, but got {}.", inputs.size(),
         inputs.size() == 1 ? "" : "s", to_string(inputs_), to_string(values));
  }
  for (size_t i = 0; i < inputs.size(); ++i) matched[i] = fit_to_input(matched[i], inputs[i]);
  return matched;
}

Nest Wiring::run(const Nest& values, Layer& model) const {
  const Outputs results = program_->run_and_bind(match_inputs(values));
  const size_t count = results.size() - terms_.size();
  for (size_t i = 0; i < terms_.size(); ++i) {
    if (terms_[i].metric_name.empty()) {
      model.add_loss(results[count + i]);
    } else {
      model.add_metric(results[count + i], terms_[i].metric_name);
    }
  }
  return outputs_.is_tensor() ? Nest(results[0]) : outputs_.pack(Inputs(results).first(count));
}

}  // namespace ef
