#include "eagerflow/nn/layers/core.h"

#include "eagerflow/nn/backend.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/normalization.h"
#include "eagerflow/ops/reduce.h"
#include "nn/layer_call.h"
#include "nn/layers/support.h"
#include "ops/affine.h"

namespace ef {

void Dense::configure() {
  Layer::configure();
  check_positive_option(*this, "units", options_.units);
}

void Dense::build(const Shape& input_shape) {
  const int64_t features = accept_features(*this, input_shape);
  const DenseOptions& o = options_;
  kernel = add_weight({"kernel",
                       {features, o.units},
                       o.kernel_initializer,
                       o.kernel_regularizer,
                       o.kernel_constraint});
  if (o.use_bias) {
    bias =
        add_weight({"bias", {o.units}, o.bias_initializer, o.bias_regularizer, o.bias_constraint});
  }
}

Tensor Dense::forward(const Tensor& input) {
  if (input.dtype() != dtype()) return forward(cast(input, dtype()));
  const Tensor weights = read(kernel);
  return options_.activation(bias.defined() ? affine(input, weights, bias)
                                            : matmul(input, weights));
}

void Embedding::configure() {
  Layer::configure();
  check_positive_option(*this, "input_dim", options_.input_dim);
  check_positive_option(*this, "output_dim", options_.output_dim);
  set_supports_masking(options_.mask_zero);
  disable_autocast();
}

void Embedding::build(const Shape& /*input_shape*/) {
  const EmbeddingOptions& o = options_;
  embeddings = add_weight({"embeddings",
                           {o.input_dim, o.output_dim},
                           o.embeddings_initializer,
                           o.embeddings_regularizer,
                           o.embeddings_constraint});
}

Tensor Embedding::forward(const Tensor& input) {
  return gather(read(embeddings), input.dtype() == int64 ? input : cast(input, int32));
}

Nest Embedding::compute_mask(const Nest& inputs, const CallOptions& /*options*/) {
  return options_.mask_zero ? not_equal(only_tensor(inputs), 0) : Tensor();
}

void InputLayer::configure() {
  Layer::configure();
  disable_autocast();
  set_built(true);
}

Nest InputLayer::output(int index) const {
  if (!symbolic_calls().empty()) return Layer::output(index);
  Shape shape = Shape::unknown_rank();
  if (options_.shape.has_rank()) {
    shape = {options_.batch_size ? Dim(*options_.batch_size) : none};
    shape.append(options_.shape);
  }
  const GraphScope no_graph(nullptr);
  const Tensor fed = placeholder({dtype(), shape}, name());
  return LayerCall::record(const_cast<InputLayer&>(*this), fed, {}, fed);
}

Tensor Input(const Shape& shape, const InputOptions& options) {
  const auto layer =
      make<InputLayer>({shape, options.batch_size}, {.name = options.name, .dtype = options.dtype});
  return layer->output().tensor();
}

Tensor Masking::forward(const Tensor& input) {
  const Tensor kept = compute_mask(input, {}).tensor();
  Tensor output = input * expand_mask(kept, input.rank(), input.dtype());
  output.annotate(Annotation::Mask, kept);
  return output;
}

Nest Masking::compute_mask(const Nest& inputs, const CallOptions& /*options*/) {
  const Tensor& input = only_tensor(inputs);
  return reduce_any(not_equal(input, Tensor::scalar(options_.mask_value, input.dtype())), -1);
}

Tensor Rescaling::forward(const Tensor& input) {
  const auto factor = [&](const Value& option) {
    const Tensor numbers = option.as_tensor(dtype());
    if (numbers.rank() != 1 || image_data_format() == "channels_last") return numbers;
    return reshape(numbers, {-1, 1, 1});
  };
  const Tensor scaled = cast(input, dtype()) * factor(options_.scale);
  return scaled + factor(options_.offset);
}

void register_core_layers() {
  register_class<Dense>("Dense");
  register_class<Embedding>("Embedding");
  register_class<InputLayer>("InputLayer");
  register_class<Identity>("Identity");
  register_class<Masking>("Masking");
  register_class<Rescaling>("Rescaling");
}

}  // namespace ef
