#include "eagerflow/nn/layers/attention.h"

#include "core/fail.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/attention.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "nn/builtin_classes.h"
#include "nn/layers/support.h"
#include "ops/shape_arithmetic.h"

namespace ef {
namespace {

/// A dense layer from the last axes of its input to several new ones.
class AttentionProjection final : public Layer {
 public:
  using Layer::Layer;

  void create_weights(const MultiHeadAttentionOptions& options, const Shape& inputs,
                      const Shape& outputs) {
    inputs_ = inputs;
    outputs_ = outputs;
    kernel = add_weight({"kernel", joined(inputs, outputs),
                         with_fans(options.kernel_initializer, inputs.size(), outputs.size()),
                         options.kernel_regularizer, options.kernel_constraint});
    if (options.use_bias) {
      bias = add_weight({"bias", outputs, options.bias_initializer, options.bias_regularizer,
                         options.bias_constraint});
    }
    set_built(true);
  }

  Tensor forward(const Tensor& x) override {
    const int leading = x.rank() - inputs_.rank();
    if (leading < 1 || !compatible(x.shape().subshape(leading, x.rank()), inputs_)) {
      fail(ErrorKind::Value, "The input must end with the axes {}, but it is {}.", inputs_,
           x.shape());
    }
    const Shape rows = x.shape().subshape(0, leading);
    Tensor y = matmul(reshape(cast(x, dtype()), joined(rows, {inputs_.size()})),
                      reshape(read(kernel), {inputs_.size(), outputs_.size()}));
    if (bias.defined()) y += reshape(read(bias), {outputs_.size()});
    return reshape(y, joined(rows, outputs_));
  }

  Variable kernel, bias;
  EF_ATTRIBUTES(Layer, kernel, bias)

 private:
  Shape inputs_, outputs_;
};

/// Attention runs over one axis of time. This joins the attended axes of a (batch, ..., heads,
/// depth) tensor into it, and the others into the batch.
class AttentionLayout {
 public:
  AttentionLayout(const Tensor& x, const std::optional<Ints>& axes) {
    const int rank = x.rank() - 1;  // of the layer's input
    const uint32_t attended =
        (axes ? Axes(*axes) : Axes::range(1, rank - 1)).mask("attention_axes", rank);
    if ((attended & (1U | 1U << (rank - 1))) != 0) {
      fail(ErrorKind::Value, "attention_axes may name neither the batch nor the features.");
    }
    inverse_ = x.shape();
    for (const uint32_t group : {0U, 1U}) {
      for (int axis = 0; axis < rank - 1; ++axis) {
        if ((attended >> axis & 1) != group) continue;
        (group == 0 ? batch : time).push_back(x.dim(axis));
        place(axis);
      }
    }
    place(rank - 1);
    place(rank);
  }

  bool is_plain() const { return batch.rank() == 1 && time.rank() == 1; }
  Tensor join(const Tensor& x) const {
    if (is_plain()) return x;
    return reshape(transpose(x, order_), {batch.size(), time.size(), x.dim(-2), x.dim(-1)});
  }
  Tensor split(const Tensor& x) const {
    if (is_plain()) return x;
    const Shape shape = joined(joined(batch, time), {x.dim(2), x.dim(3)});
    return transpose(reshape(x, shape), inverse_);
  }

  Shape batch, time;

 private:
  void place(int axis) {
    inverse_.set(axis, order_.rank());
    order_.push_back(axis);
  }

  Shape order_, inverse_;
};

/// The shape of the attention weights as Keras gives them.
Shape scores_shape(const AttentionLayout& queries, const AttentionLayout& keys, int64_t heads) {
  return joined(joined(joined(queries.batch, {heads}), queries.time), keys.time);
}

std::vector<Tensor> attention_masks(const CallOptions& call, const Tensor& value, const Tensor& key,
                                    const AttentionLayout& queries, const AttentionLayout& keys,
                                    int64_t heads) {
  std::vector<Tensor> masks;
  const auto add_sequence_mask = [&](const Tensor& mask, const AttentionLayout& layout, int axis) {
    if (!mask.defined()) return;
    const Tensor flat = layout.join(expand_dims(expand_dims(cast(mask, bool_), -1), -1));
    Shape shape{flat.dim(0), 1, 1, 1};
    shape.set(axis, flat.dim(1));
    masks.push_back(reshape(flat, shape));
  };
  Tensor query_mask = call.tensor("query_mask");
  Tensor pairs = call.tensor("attention_mask");
  // Keras 2 takes the attention mask in the position of Keras 3's query mask.
  if (!pairs.defined() && query_mask.defined() && queries.is_plain() && query_mask.rank() > 2) {
    std::swap(pairs, query_mask);
  }
  const auto mask_of = [&](std::string_view name, const Tensor& x) {
    return call[name].is_none() ? x.annotation(Annotation::Mask) : call.tensor(name);
  };
  add_sequence_mask(query_mask.defined() || call.mask.is_none() ? query_mask : call.mask.tensor(),
                    queries, 2);
  add_sequence_mask(mask_of("value_mask", value), keys, 3);
  if (!call["key"].is_none() || !call["key_mask"].is_none()) {
    add_sequence_mask(mask_of("key_mask", key), keys, 3);
  }
  if (!pairs.defined()) return masks;

  pairs = cast(pairs, bool_);
  const Shape scores = scores_shape(queries, keys, heads);
  const int pair_axes = 2 * queries.time.rank();
  while (pairs.rank() < pair_axes) pairs = expand_dims(pairs, 0);
  while (pairs.rank() < scores.rank()) pairs = expand_dims(pairs, -pair_axes - 1);
  if (!queries.is_plain()) {
    pairs = reshape(broadcast_to(pairs, scores),
                    {queries.batch.size(), heads, queries.time.size(), keys.time.size()});
  }
  masks.push_back(pairs);
  return masks;
}

}  // namespace

void MultiHeadAttention::configure() {
  MaskPassingLayer::configure();
  check_positive_option(*this, "num_heads", options_.num_heads);
  check_positive_option(*this, "key_dim", options_.key_dim);
  if (!options_.value_dim) options_.value_dim = options_.key_dim;
  check_positive_option(*this, "value_dim", *options_.value_dim);
  check_positive_option(*this, "sliding_window", options_.sliding_window.value_or(1));
  check_option(*this, options_.dropout >= 0 && options_.dropout < 1, "dropout", "in [0, 1)",
               options_.dropout);
}

Handle<Layer> MultiHeadAttention::add_projection(const char* name, const Shape& inputs,
                                                 const Shape& outputs) {
  LayerOptions common{.trainable = trainable(), .name = name, .dtype = dtype()};
  // This layer's own output is that of the last projection, which must not count twice.
  if (inputs.rank() == 1) {
    from_value(*options_by_name().find("activity_regularizer"), common.activity_regularizer);
  }
  AttentionProjection& projection = add<AttentionProjection>(std::move(common));
  const NameScope scope(&projection.label());
  projection.create_weights(options_, inputs, outputs);
  return projection;
}

void MultiHeadAttention::build_for(const Value& shapes, const CallOptions& options) {
  const bool is_list = !shapes.items().empty() && shapes.items()[0].is_sequence();
  const auto features = [&](size_t index, std::string_view argument, const Shape& fallback) {
    if (is_list && index < shapes.items().size() && !shapes.items()[index].is_none()) {
      return Shape{shapes.items()[index].as_shape()[-1]};
    }
    return options[argument].is_none() ? fallback : Shape{options.tensor(argument).dim(-1)};
  };
  const Shape query = is_list ? features(0, "query", {}) : Shape{shapes.as_shape()[-1]};
  const Shape value = features(1, "value", query);
  const Shape keys{options_.num_heads, options_.key_dim};
  const Shape values{options_.num_heads, *options_.value_dim};
  query_dense = add_projection("query", query, keys);
  key_dense = add_projection("key", features(2, "key", value), keys);
  if (options_.use_gate) gate_dense = add_projection("gate", query, values);
  value_dense = add_projection("value", value, values);
  output_dense = add_projection("attention_output", values,
                                options_.output_shape ? Shape(*options_.output_shape) : query);
  stream_.seed(options_.seed);
}

Nest MultiHeadAttention::call(const Nest& inputs, const CallOptions& options) {
  const Tensor value = options.tensor("value");
  if (!value.defined()) fail(ErrorKind::Type, "MultiHeadAttention needs a query and a value.");
  if (!output_dense) fail(ErrorKind::Value, "The projections of '{}' have not been built.", name());
  const Tensor key = options["key"].is_none() ? value : options.tensor("key");
  const Tensor q = query_dense(inputs.tensor());
  const Tensor k = key_dense(key);
  const Tensor v = value_dense(value);
  const AttentionLayout queries(q, options_.attention_axes);
  const AttentionLayout keys(k, options_.attention_axes);

  const bool returns_scores = options.flag("return_attention_scores");
  const bool drops = training() && options_.dropout > 0;
  AttentionOptions settings{
      .masks = attention_masks(options, value, key, queries, keys, options_.num_heads),
      .causal = options.flag("use_causal_mask"),
      // Keras has two implementations that disagree here, and this is when it takes which.
      .average_if_all_masked = options_.dropout == 0 && !returns_scores && q.rank() == 4,
      .dropout = drops ? options_.dropout : 0,
      .dropout_key = drops ? stream_.next_key() : Tensor()};
  if (options_.sliding_window) {
    const Tensor distance = expand_dims(range(queries.time.size()), 1) - range(keys.time.size());
    settings.masks.push_back(abs(distance) < *options_.sliding_window);
  }

  Tensor scores;
  if (returns_scores) scores = attention_weights(queries.join(q), keys.join(k), settings);
  Tensor heads = queries.split(
      returns_scores ? apply_attention_weights(scores, keys.join(v), settings)
                     : attention(queries.join(q), keys.join(k), keys.join(v), settings));
  if (gate_dense) heads *= sigmoid(gate_dense(inputs.tensor()));
  const Tensor output = output_dense(heads);
  if (!returns_scores) return output;
  return Nest::tuple({output, reshape(scores, scores_shape(queries, keys, options_.num_heads))});
}

void register_attention_layers() {
  register_class<AttentionProjection>("AttentionProjection");
  register_class<MultiHeadAttention>("MultiHeadAttention");
}

}  // namespace ef
