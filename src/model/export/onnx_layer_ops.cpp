// Products, windows, normalisations and sequences in ONNX. Its images have their channels first;
// runtimes cancel the transposes between neighbouring ops, and fold those of weights.
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/shape.h"
#include "model/export/onnx_translation.h"
#include "model/export/stored_arguments.h"

namespace ef::onnx {
namespace {

Name permuted(const Site& s, const Name& x, const Integers& perm) {
  return s.out.add("Transpose", {x}, {Attribute::integers("perm", perm)});
}

/// `first`, then the axes [begin, end), then `last`.
Integers axes_around(Integers first, int begin, int end, const Integers& last = {}) {
  for (int axis = begin; axis < end; ++axis) first.push_back(axis);
  first.insert(first.end(), last.begin(), last.end());
  return first;
}

/// Input 0, of this rank, with its channels first.
Name channels_first(const Site& s, int rank) {
  return permuted(s, s[0], axes_around({0, rank - 1}, 1, rank - 1));
}

Names channels_last(const Site& s, const Name& y, int rank) {
  return {permuted(s, y, axes_around({0}, 2, rank, {1}))};
}

Names translate_matmul(const Site& s) {
  Names inputs = s.inputs;
  for (const int i : {0, 1}) {
    if (!s.call.flag(i == 0 ? "transpose_a" : "transpose_b")) continue;
    const int rank = s.rank(i);
    inputs[i] = permuted(s, inputs[i], axes_around({}, 0, rank - 2, {rank - 1, rank - 2}));
  }
  return {s.out.add("MatMul", inputs)};
}

Window window_of_axis(const ConvolutionOptions& options, const Shape& sizes, int axis) {
  Window window{sizes[axis], options.strides[axis].value(), options.dilations[axis].value(),
                options.padding};
  if (options.padding == Padding::Explicit) {
    window.before = options.explicit_padding[2 * axis].value();
    window.after = options.explicit_padding[2 * axis + 1].value();
  }
  return window;
}

/// The window's size and strides, and the padding of input 0.
Attributes window_attributes(const Site& s, const ConvolutionOptions& options, const Shape& sizes) {
  if (!sizes.fully_known()) s.refuse(" with filters of unknown size");
  Attributes attributes{Attribute::integers("kernel_shape", integers_of(sizes)),
                        Attribute::integers("strides", integers_of(options.strides))};
  Integers amounts(2 * static_cast<size_t>(sizes.rank()));
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    const Window window = window_of_axis(options, sizes, axis);
    // With a stride of 1, 'same' pads all sizes alike.
    const Dim inputs =
        window.padding == Padding::Same && window.stride == 1 ? 1 : s.type().shape[axis + 1];
    const WindowPlacement placement = place_window("export", inputs, window);
    if (!placement.before.known()) {
      attributes.push_back(Attribute::text("auto_pad", "SAME_UPPER"));
      return attributes;
    }
    amounts[axis] = placement.before.value();
    amounts[sizes.rank() + axis] = placement.after.value();
  }
  attributes.push_back(Attribute::integers("pads", amounts));
  return attributes;
}

/// Convolutions and their transposes both take the filters' last two axes first, swapped.
Name filters_first(const Site& s) {
  const int rank = s.rank(1);
  return permuted(s, s[1], axes_around({rank - 1, rank - 2}, 0, rank - 2));
}

Attribute group_attribute(const Site& s, const Dim& channels) {
  const Dim in_group = s.type(1).shape[-2];
  if (!channels.known() || !in_group.known()) s.refuse(" with an unknown number of channels");
  return Attribute::integer("group", channels.value() / in_group.value());
}

Names translate_convolution(const Site& s) {
  const ConvolutionOptions options = stored::convolution_options(s.call);
  const int rank = s.rank(1);
  Attributes attributes = window_attributes(s, options, s.type(1).shape.subshape(0, rank - 2));
  attributes.push_back(Attribute::integers("dilations", integers_of(options.dilations)));
  attributes.push_back(group_attribute(s, s.type().shape[-1]));
  return channels_last(
      s, s.out.add("Conv", {channels_first(s, rank), filters_first(s)}, attributes), rank);
}

/// The result without any padding taken off, extended by zeros and then cut to size.
Names translate_convolution_transpose(const Site& s) {
  const ConvolutionOptions options = stored::convolution_options(s.call);
  const int rank = s.rank(1);
  const Name whole = s.out.add("ConvTranspose", {channels_first(s, rank), filters_first(s)},
                               {Attribute::integers("strides", integers_of(options.strides)),
                                Attribute::integers("dilations", integers_of(options.dilations)),
                                group_attribute(s, s.results[0].shape[-1])});
  std::vector<TensorType> types{{s.type().dtype, Shape::unknown_rank()}};
  for (const int source : s.call.op.size_sources) types.push_back(s.graph.types[source]);
  Names inputs = channels_last(s, whole, rank);
  inputs.insert(inputs.end(), s.size_sources.begin(), s.size_sources.end());
  return s.out.compose(types, inputs, [&](Inputs values) -> Outputs {
    const stored::Call call{s.call.op, {}, values.subspan(1), s.call.resources};
    Shape sizes = call.sizes("output_shape");
    Shape nothing{0};
    Shape extra{0};
    Shape begin{0};
    for (int axis = 0; axis < rank - 2; ++axis) {
      const Window window = window_of_axis(options, s.type(1).shape, axis);
      nothing.push_back(0);
      extra.push_back(window.stride);
      begin.push_back(place_window("export", sizes[axis + 1], window).before);
    }
    for (Shape* shape : {&nothing, &extra, &begin}) shape->push_back(0);
    return {slice(pad(values[0], nothing, extra), begin, sizes)};
  });
}

Names pool_with(const Site& s, std::string_view op) {
  const Shape window = s.call.sizes("window");
  const ConvolutionOptions options{
      s.call.sizes("strides"), static_cast<Padding>(s.call.choice("padding", stored::kPaddings)),
      per_axis(op, "dilations", {1}, window.rank()), s.call.sizes("explicit_padding")};
  const int rank = s.rank();
  const Name pooled =
      s.out.add(op, {channels_first(s, rank)}, window_attributes(s, options, window));
  return channels_last(s, pooled, rank);
}

Attribute epsilon_attribute(const Site& s) {
  return Attribute::real("epsilon", s.call.real("epsilon"));
}

Names translate_batch_norm(const Site& s) {
  const int rank = s.rank();
  if (rank < 2) s.refuse(" on a vector");
  const Names inputs{channels_first(s, rank), s[4], s[3], s[1], s[2]};
  return channels_last(s, s.out.add("BatchNormalization", inputs, {epsilon_attribute(s)}), rank);
}

Names translate_layer_norm(const Site& s) {
  return {s.out.add("LayerNormalization", {s[0], s[2], s[1]}, {epsilon_attribute(s)})};
}

Outputs composed_attention(const stored::Call& c) {
  const AttentionOptions options = stored::attention_options(c);
  return {apply_attention_weights(attention_weights(c[0], c[1], options), c[2], options)};
}

/// ONNX's cells skip only the steps after a sequence's end, so a mask needs a Scan.
Names translate_masked_recurrent(const Site& s, const RecurrentOptions& options) {
  const size_t states = state_count(options.kind);
  const DType dtype = s.type().dtype;
  const TensorType rows{dtype, {none, s.type(2).shape[0]}};
  // The step's own values, then the weights.
  std::vector<TensorType> types(states, rows);
  types.insert(types.end(),
               {{dtype, {none, s.type(2).shape[1]}}, {bool_, {none}}, s.type(2), s.type(3)});
  const auto activation = [&](const Tensor& x) {
    return options.activation == CellActivation::Relu ? relu(x) : tanh(x);
  };
  const auto step = [&](Inputs in) {
    Outputs next = recurrent_step(options.kind, in[states], in.first(states),
                                  {{}, in[states + 2], in[states + 3]}, {activation, &sigmoid});
    for (size_t i = 0; i < states; ++i)
      next[i] = where(expand_dims(in[states + 1], 1), next[i], in[i]);
    next.push_back(Tensor(next[0]));
    return next;
  };
  const std::vector<DType> outputs(states + 1, dtype);
  const std::vector<TensorType> inputs(types.begin(), types.end() - 2);
  const std::string body = s.out.subgraph(inputs, outputs, [&](Names names) {
    names.insert(names.end(), {s[2], s[3]});
    return s.out.compose(types, names, step);
  });
  Names operands(s.inputs.begin() + stored::kRecurrentWeightsEnd, s.inputs.end() - 1);
  operands.insert(operands.end(), {s.out.add("MatMul", {s[0], s[1]}), s.inputs.back()});
  Names results =
      s.out.add_all("Scan", operands, states + 1,
                    {Attribute::graph("body", body), Attribute::integer("num_scan_inputs", 2),
                     Attribute::integers("scan_input_axes", {1, 1}),
                     Attribute::integers("scan_output_axes", {1})});
  results.resize(s.results.size());
  return results;
}

/// Weights with their gates along the last axis, in ONNX's order and with an axis of directions.
Name in_gate_order(const Site& s, CellKind kind, Name weights) {
  if (kind == CellKind::Lstm) {
    const Names gates = s.out.add_all("Split", {weights}, 4, {axis_attribute(-1)});
    weights = s.out.add("Concat", {gates[0], gates[3], gates[1], gates[2]}, {axis_attribute(-1)});
  }
  return s.out.add("Unsqueeze", {weights, s.size(0)});
}

Names translate_recurrent(const Site& s) {
  const RecurrentOptions options = stored::recurrent_options(s.call.op.arguments);
  if (s.call.flag("projected") || s.call.flag("state_masks")) s.refuse(" with dropout");
  if (s.call.flag("mask")) return translate_masked_recurrent(s, options);
  const CellKind kind = options.kind;
  const Dim units = s.type(2).shape[0];
  const Name activation = options.activation == CellActivation::Relu ? "Relu" : "Tanh";
  Attributes attributes{Attribute::integer("hidden_size", units.value())};
  Name bias = in_gate_order(s, kind, s[3]);
  if (kind == CellKind::Gru) {
    bias = s.out.add("Reshape", {bias, s.out.integers({1, -1})});
    attributes.push_back(Attribute::integer("linear_before_reset", 1));
  } else {
    bias = s.out.add("Pad", {bias, s.out.integers({0, 0, 0, gate_count(kind) * units.value()})});
  }
  Names activations(state_count(kind), activation);
  if (kind != CellKind::Simple) activations.insert(activations.begin(), "Sigmoid");
  attributes.push_back(Attribute::texts("activations", activations));

  Names inputs{permuted(s, s[0], {1, 0, 2}), permuted(s, in_gate_order(s, kind, s[1]), {0, 2, 1}),
               permuted(s, in_gate_order(s, kind, s[2]), {0, 2, 1}), bias, ""};
  for (size_t i = stored::kRecurrentWeightsEnd; i < s.inputs.size(); ++i) {
    inputs.push_back(s.out.add("Unsqueeze", {s[i], s.size(0)}));
  }
  const std::string_view op = kind == CellKind::Lstm  ? "LSTM"
                              : kind == CellKind::Gru ? "GRU"
                                                      : "RNN";
  const Names outputs = s.out.add_all(op, inputs, 1 + state_count(kind), attributes);
  Names results;
  for (size_t i = 1; i < outputs.size(); ++i) {
    results.push_back(s.out.add("Squeeze", {outputs[i], s.size(0)}));
  }
  if (options.return_sequences) {
    results.push_back(permuted(s, s.out.add("Squeeze", {outputs[0], s.size(1)}), {1, 0, 2}));
  }
  return results;
}

Names translate_resize(const Site& s) {
  if (s.call.argument("method").as_text() != "bilinear" || s.call.flag("antialias")) {
    s.refuse(" with antialiasing, or a method other than 'bilinear' and 'nearest'");
  }
  constexpr std::string_view kModes[] = {"half_pixel", "align_corners", "asymmetric"};
  const Name images = s.out.cast(channels_first(s, 4), float32);
  const Name kept = s.out.add("Shape", {images}, {Attribute::integer("end", 2)});
  const Name sizes = s.out.add(
      "Concat", {kept, s.size(s.call.argument("height")), s.size(s.call.argument("width"))},
      {axis_attribute(0)});
  const std::string_view mode = kModes[s.call.choice("alignment", stored::kAlignments)];
  return channels_last(s,
                       s.out.add("Resize", {images, "", "", sizes},
                                 {Attribute::text("mode", "linear"),
                                  Attribute::text("coordinate_transformation_mode", mode)}),
                       4);
}

Outputs composed_nearest_positions(const stored::Call& c) {
  const Tensor inputs = dim_tensor(c.size("inputs"), int64);
  const Tensor scale = cast(inputs, float32) / cast(dim_tensor(c.size("outputs")), float32);
  const Tensor places = (range(0, c.size("outputs"), 1, float32) + 0.5) * scale;
  return {minimum(cast(places, int64), inputs - 1)};
}

Names translate_nearest_positions(const Site& s) {
  if (s.call.argument("alignment").as_text() != "edges") s.refuse(" with TensorFlow 1's alignment");
  return s.compose(&composed_nearest_positions);
}

constexpr Translation kLayerTranslations[] = {
    {"matmul", translate_matmul},
    {"convolution", translate_convolution},
    {"convolution_transpose", translate_convolution_transpose},
    {"max_pool", [](const Site& s) { return pool_with(s, "MaxPool"); }},
    {"avg_pool", [](const Site& s) { return pool_with(s, "AveragePool"); }},
    {"batch_norm", translate_batch_norm},
    {"layer_norm", translate_layer_norm},
    {"attention", [](const Site& s) { return s.compose(&composed_attention); }},
    {"recurrent", translate_recurrent},
    {"resize", translate_resize},
    {"nearest_positions", translate_nearest_positions},
};

}  // namespace

std::span<const Translation> layer_translations() { return kLayerTranslations; }

}  // namespace ef::onnx
