#include "eagerflow/model/model.h"

#include <unordered_map>

#include "core/fail.h"
#include "core/text.h"
#include "model/wiring.h"

namespace ef {
namespace {

/// A name that comes again gets a number.
std::vector<std::string> distinct_producer_names(const Nest& tensors) {
  std::vector<std::string> names;
  tensors.for_each(
      [&](const Tensor& tensor) { names.push_back(unused_name(producer_name(tensor), names)); });
  return names;
}

}  // namespace

Model::Model(LayerOptions options) : Trainer(std::move(options)) {}

Model::Model(const Nest& inputs, const Nest& outputs, LayerOptions options)
    : Model(std::move(options)) {
  wire(inputs, outputs);
}

Model::~Model() = default;

std::string Model::default_name() const {
  return is_wired() && class_name() == "Model" ? unique_name("functional") : Layer::default_name();
}

void Model::wire(const Nest& inputs, const Nest& outputs) {
  if (wiring_) {
    for (const Layer* layer : wiring_->layers()) untrack(*layer);
  }
  // As in Keras, a list of one output is that output.
  const bool single = outputs.is_sequence() && outputs.size() == 1 && outputs[0].is_tensor();
  wiring_ = std::make_unique<Wiring>(inputs, single ? outputs[0] : outputs);
  track_wired_layers();
  disable_autocast();
  set_built(true);
}

void Model::track_wired_layers() {
  std::unordered_map<std::string, const Layer*> by_name;
  for (Layer* layer : wiring_->layers()) {
    if (by_name.emplace(layer->name(), layer).first->second != layer) {
      fail(ErrorKind::Value, "Model: two of the layers are named '{}'. Give each its own name.",
           layer->name());
    }
    Module::track_object(Handle<Layer>(*layer));
  }
}

void Model::set_wiring(const Nest& inputs, const Nest& outputs) {
  wiring_ = std::make_unique<Wiring>(inputs, outputs,
                                     wiring_ ? wiring_->terms() : std::vector<Wiring::Term>());
}

void Model::visit_wired_handles(HandleVisitor visit) const {
  if (wiring_) wiring_->visit_handles(visit);
}

void Model::unwire() { wiring_.reset(); }

void Model::add_symbolic_term(const Tensor& value, std::string metric_name) {
  if (!wiring_) return Layer::add_symbolic_term(value, std::move(metric_name));
  std::vector<Wiring::Term> terms = wiring_->terms();
  terms.push_back({value, std::move(metric_name)});
  auto wiring = std::make_unique<Wiring>(wiring_->inputs(), wiring_->outputs(), std::move(terms));
  // Layers that only the term needs come after the others.
  for (Layer* layer : wiring->layers()) {
    if (!wiring_->contains(*layer)) Module::track_object(Handle<Layer>(*layer));
  }
  wiring_ = std::move(wiring);
}

Nest Model::input(int index) const {
  return wiring_ && index == 0 ? wiring_->inputs() : Layer::input(index - is_wired() * (index > 0));
}

Nest Model::output(int index) const {
  return wiring_ && index == 0 ? wiring_->outputs()
                               : Layer::output(index - is_wired() * (index > 0));
}

std::vector<std::string> Model::input_names() const {
  return distinct_producer_names(wiring_ ? wiring_->inputs() : Nest());
}

std::vector<std::string> Model::output_names() const {
  return distinct_producer_names(wiring_ ? wiring_->outputs() : Nest());
}

Layer& Model::get_layer(std::string_view name) const {
  std::string names;
  for (Layer* layer : layers()) {
    if (layer->name() == name) return *layer;
    append_item(names, layer->name());
  }
  fail(ErrorKind::Value, "get_layer: '{}' has no layer named '{}'. Its layers are: {}.",
       this->name(), name, names);
}

Layer& Model::get_layer(int index) const {
  const std::vector<Layer*> all = layers();
  const int64_t position = index < 0 ? index + std::ssize(all) : index;
  if (position < 0 || position >= std::ssize(all)) {
    fail(ErrorKind::Value, "get_layer: there is no layer {}, since '{}' has {}.", index, name(),
         all.size());
  }
  return *all[position];
}

void Model::build_for(const Value& shapes, const CallOptions& options) {
  Layer::build_for(shapes, options);
  static constinit Method build{"build"};
  if (wiring_ || is_running() || overridden(build) || shapes.is_none()) return;
  // The probe would otherwise build the model again.
  const bool was_built = built();
  set_built(true);
  try {
    compute_output_shape(shapes);
  } catch (const std::exception&) {
    set_built(was_built);
    throw;
  }
}

Nest Model::call(const Nest& inputs, const CallOptions& options) {
  if (!wiring_) return Layer::call(inputs, options);
  return wiring_->run(options.mask.is_none() ? inputs : with_masks(inputs, options.mask), *this);
}

}  // namespace ef
