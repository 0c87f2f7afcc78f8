#include "eagerflow/model/sequential.h"

#include <algorithm>

#include "core/fail.h"
#include "eagerflow/nn/layers/core.h"
#include "nn/layer_call.h"
#include "nn/layer_state.h"

namespace ef {
namespace {

Tensor input_like(const Shape& batch_shape, DType dtype, bool keep_batch_size) {
  if (!batch_shape.has_rank() || batch_shape.rank() == 0) {
    fail(ErrorKind::Value, "Sequential: the input needs a batch axis, but its shape is {}.",
         batch_shape);
  }
  InputOptions options{.dtype = dtype};
  if (keep_batch_size && batch_shape[0].known()) options.batch_size = batch_shape[0].value();
  return Input(without_expressions(batch_shape.subshape(1, batch_shape.rank())), options);
}

}  // namespace

Sequential::Sequential(LayerOptions options) : Model(std::move(options)) { disable_autocast(); }

Sequential::Sequential(const Tensor& input, LayerOptions options) : Sequential(std::move(options)) {
  add(input);
}

Sequential::~Sequential() { LayerCall::forget_wirer(*this); }

void Sequential::add(const Tensor& input) {
  if (!stack_.empty() || !stages_.empty()) {
    fail(ErrorKind::Value, "Sequential: an input must be the first thing added to '{}'.", name());
  }
  if (!input.is_symbolic()) {
    fail(ErrorKind::Value, "Sequential: expected a layer or keras.Input(), but got a tensor.");
  }
  wire_from(input);
}

void Sequential::track_object(AnyHandle member) {
  auto* layer = dynamic_cast<Layer*>(member.object());
  if (!layer) return Model::track_object(std::move(member));
  if (dynamic_cast<InputLayer*>(layer)) return add(layer->output().tensor());
  for (const Layer* earlier : stack_) {
    if (earlier == layer || earlier->name() != layer->name()) continue;
    fail(ErrorKind::Value, "Sequential: two of the layers are named '{}'. Give each its own name.",
         layer->name());
  }
  layer->for_each_object([&](const Object& inner) {
    if (&inner == this) fail(ErrorKind::Value, "Sequential: '{}' cannot contain itself.", name());
  });

  const auto* model = dynamic_cast<const Model*>(layer);
  if (stack_.empty() && stages_.empty() && model && model->is_wired()) {
    const Nest input = model->input();
    if (input.is_tensor() && input.tensor().shape().has_rank()) {
      wire_from(input_like(input.tensor().shape(), input.tensor().dtype(), true));
    }
  }
  if (stages_.empty()) {
    set_built(false);
  } else {
    Nest output = (*layer)(stages_.back());
    set_wiring(stages_.front(), output);
    stages_.push_back(std::move(output));
  }
  Model::track_object(std::move(member));
  stack_.push_back(layer);
}

Handle<Layer> Sequential::pop() {
  if (stack_.empty()) fail(ErrorKind::Value, "Sequential: '{}' has no layer to pop.", name());
  Handle<Layer> last = *stack_.back();
  stack_.pop_back();
  if (std::ranges::count(stack_, last.get()) == 0) untrack(*last);
  if (!stages_.empty()) {
    stages_.pop_back();
    set_wiring(stages_.front(), stages_.back());
  }
  return last;
}

void Sequential::wire_from(const Nest& input) {
  std::vector<Nest> stages;
  stages.push_back(input);
  for (Layer* layer : stack_) stages.push_back((*layer)(stages.back()));
  set_wiring(input, stages.back());
  stages_ = std::move(stages);
  set_built(true);
}

void Sequential::unwire() {
  LayerCall::forget_wirer(*this);
  Model::unwire();
  stages_.clear();
}

void Sequential::wire_on_demand() const {
  if (is_wired() || first_inputs_.is_none()) return;
  const_cast<Sequential*>(this)->wire_from(
      first_inputs_.map([](const Tensor& x) { return input_like(x.shape(), x.dtype(), false); }));
}

Nest Sequential::input(int index) const {
  wire_on_demand();
  return Model::input(index);
}

Nest Sequential::output(int index) const {
  wire_on_demand();
  return Model::output(index);
}

void Sequential::build_for(const Value& shapes, const CallOptions& /*options*/) {
  if (is_wired() || is_running()) return;
  if (shapes.is_none()) {
    fail(ErrorKind::Value, "build: '{}' has no Input, so it needs an input shape.", name());
  }
  wire_from(tensors_for_shapes(
      shapes, [&](const Shape& shape) { return input_like(shape, dtype(), true); }));
}

Nest Sequential::call(const Nest& inputs, const CallOptions& options) {
  // A model that was given no input shape goes on taking any that its layers take.
  if (is_wired() && first_inputs_.is_none()) return Model::call(inputs, options);
  Nest x = options.mask.is_none() ? inputs : with_masks(inputs, options.mask);
  // By index and by handle, since a layer's call() may add or pop layers.
  for (size_t i = 0; i < stack_.size(); ++i) x = Handle<Layer>(*stack_[i])(x);
  if (first_inputs_.is_none()) {
    const GraphScope no_graph(nullptr);
    first_inputs_ = inputs.map([](const Tensor& input) {
      return placeholder({input.dtype(), without_expressions(input.shape())});
    });
    LayerCall::note_wirer(*this);
  }
  return x;
}

}  // namespace ef
