// How each primitive's private attrs become the arguments of a stored op.
#include <algorithm>
#include <limits>

#include "cpu/reduce.h"
#include "eagerflow/ops/segments.h"
#include "model/export/lowering.h"
#include "model/export/stored_arguments.h"

namespace ef::stored {
namespace {

void keep_as_it_is(Draft& /*d*/) {}

/// For a primitive whose only user reads its inputs instead.
void leave_out(Draft& d) { d.name = {}; }

void lower_axis(Draft& d) { d.set("axis", d.attrs[0]); }
void lower_shape(Draft& d) { d.set("shape", d.sizes()); }
void lower_dtype(Draft& d) { d.set("dtype", name_of(d.attrs.as<DType>(0))); }

void lower_draw(Draft& d) {
  lower_dtype(d);
  d.set("shape", d.sizes(1));
}

void lower_alpha(Draft& d) {
  d.set("alpha", d.inputs[1].item());
  d.inputs.pop_back();
}

void lower_dims(Draft& d) {
  lower_dtype(d);
  d.name = d.attrs[1] == 0 ? "size" : "sizes";
  d.set(std::string(d.name), d.attrs[1] == 0 ? d.size(d.attrs.at(2)) : d.sizes(2));
}

void lower_ensure_shape(Draft& d) {
  Shape shape;
  for (const int64_t size : d.attrs.values()) shape.push_back(size < 0 ? none : size);
  d.set("shape", shape_to_json(shape));
}

void lower_transpose(Draft& d) {
  if (d.attrs.length() == 0) {
    d.name = "reverse_axes";
  } else {
    d.set("perm", d.sizes());
  }
}

void lower_pad(Draft& d) {
  const int rank = d.attrs.length() / 2;
  d.set("before", d.sizes(0, rank)).set("after", d.sizes(rank));
}

void lower_split(Draft& d) {
  lower_axis(d);
  if (d.attrs.length() > 2) d.set("sizes", d.sizes(2));
}

/// The indices into a constant were moved to the start of each axis, and input 1 says how far.
void lower_indices(Draft& d) {
  constexpr int kFields = 4;
  constexpr int64_t kOpenBound = std::numeric_limits<int64_t>::max();
  const Shape& shape = d.inputs[0].shape();
  const auto distance = d.inputs[1].item<int64_t>();
  int unnamed_axes = shape.length();
  for (int at = 0; at < d.attrs.length(); at += kFields) {
    unnamed_axes -= d.attrs.as<Index::Kind>(at) < Index::Kind::NewAxis;
  }

  Json indices = Json::array();
  for (int at = 0, axis = 0; at < d.attrs.length(); at += kFields) {
    const auto kind = d.attrs.as<Index::Kind>(at);
    Json index = Json::object();
    index.add("kind", kIndexKinds[d.attrs[at]]);
    if (kind == Index::Kind::Ellipsis) axis += unnamed_axes;
    if (kind < Index::Kind::NewAxis) {
      int64_t moved = 0;
      if (distance > 0) {
        moved =
            distance / shape.subshape(axis + 1, shape.rank()).size().value() % shape[axis].value();
      }
      const Dim start = d.attrs.at(at + 1);
      const Dim stop = d.attrs.at(at + 2);
      const int64_t step = d.attrs[at + 3];
      const int64_t far_end = step > 0 ? kOpenBound : -kOpenBound;
      if (!(start == -far_end)) index.add("start", d.size(start + moved));
      if (!(stop == far_end)) index.add("stop", d.size(stop + moved));
      if (step != 1) index.add("step", step);
      ++axis;
    }
    indices.push(std::move(index));
  }
  d.set("indices", std::move(indices));
  d.inputs.erase(d.inputs.begin() + 1);
}

void lower_gather(Draft& d) {
  if (d.attrs[2] == 0) d.name = "gather_or_zero";
  d.set("axis", d.attrs[0]).set("batch_dims", d.attrs[1]);
}

void lower_segment_sum(Draft& d) {
  if (d.attrs[0] != 0 || d.attrs[1] != 0) d.refuse("it is part of a gradient");
  d.set("segments", d.size(d.attrs.at(3)));
}

void lower_combine_segments(Draft& d) {
  const auto op = d.attrs.as<SegmentOp>(1);
  d.name = op == SegmentOp::Prod  ? "segment_prod"
           : op == SegmentOp::Max ? "segment_max"
                                  : "segment_min";
  d.set("segments", d.size(d.attrs.at(0)));
}

void lower_sorted_positions(Draft& d) {
  const bool ascending = d.attrs.as<Direction>(1) == Direction::Ascending;
  d.name = ascending ? "argsort" : "top_k_positions";
  if (!ascending) d.set("k", d.size(d.attrs.at(0)));
}

/// Attr 0 has a bit for each axis, those that count from the end above the others.
void lower_reduction(Draft& d) {
  if (d.attrs[1] != 0 && d.attrs[1] != kMaxRank) d.refuse("it is part of a gradient");
  Json axes = Json::array();
  for (int bit = 0; bit < 2 * kMaxRank; ++bit) {
    if ((d.attrs[0] >> bit & 1) != 0) axes.push(bit < kMaxRank ? bit : bit - 2 * kMaxRank);
  }
  d.set("axes", d.attrs[0] < 0 ? Json() : axes).set("keepdims", d.attrs[1] == 0);
}

void lower_find_extreme(Draft& d) {
  d.name = d.attrs.as<cpu::Reducer>(1) == cpu::Reducer::Max ? "argmax" : "argmin";
  lower_axis(d);
}

void lower_scan(Draft& d) {
  d.set("axis", d.attrs[0]).set("exclusive", d.attrs[1] != 0).set("reverse", d.attrs[2] != 0);
}

void set_window(Draft& d, Json strides, Padding padding, Json amounts) {
  d.set("strides", std::move(strides)).set("padding", kPaddings[static_cast<int>(padding)]);
  d.set("explicit_padding", padding == Padding::Explicit ? std::move(amounts) : Json::array());
}

/// A third input is the filters again, laid out for this machine.
void lower_convolution(Draft& d) {
  d.inputs.resize(2);
  Json strides = Json::array();
  Json dilations = Json::array();
  Json amounts = Json::array();
  int at = 2;
  for (int axis = 0; axis < d.attrs[0]; ++axis, at += 4) {
    strides.push(d.attrs[at]);
    dilations.push(d.attrs[at + 1]);
    amounts.push(d.attrs[at + 2]).push(d.attrs[at + 3]);
  }
  set_window(d, std::move(strides), d.attrs.as<Padding>(1), std::move(amounts));
  d.set("dilations", std::move(dilations));
  if (at == d.attrs.length()) return;
  Json shape = Json::array();
  shape.push(-1);
  for (++at; at < d.attrs.length(); ++at) shape.push(d.size(d.attrs.at(at)));
  d.set("output_shape", std::move(shape));
}

/// Each axis has its size, the window, the stride, the padding before and the number of outputs.
/// The padding after is the least that gives those outputs; for an unknown size, at every size.
void lower_pool(Draft& d) {
  Json windows = Json::array();
  Json strides = Json::array();
  Json amounts = Json::array();
  Padding padding = Padding::Explicit;
  for (int at = 0; at < d.attrs.length(); at += 5) {
    const int64_t window = d.attrs[at + 1];
    const int64_t stride = d.attrs[at + 2];
    windows.push(window);
    strides.push(stride);
    if (!d.attrs.at(at + 3).known()) padding = Padding::Same;
    if (padding == Padding::Same) continue;
    const int64_t before = d.attrs[at + 3];
    int64_t after = 0;
    for (int64_t i = 0; i < (d.attrs.at(at).known() ? 1 : stride); ++i) {
      const int64_t size = d.attrs.at(at).value_or(window + i);
      const Dim outputs =
          substitute(d.attrs.at(at + 4), [&](const SizeExpression&) { return size; });
      after = std::max(after, (outputs.value() - 1) * stride + window - size - before);
    }
    amounts.push(before).push(after);
  }
  d.set("window", std::move(windows));
  set_window(d, std::move(strides), padding, std::move(amounts));
  d.outputs = {0};
}

void lower_batch_norm(Draft& d) {
  d.set("epsilon", d.attrs.real(0));
  if (d.attrs[1] == 0) return;
  d.name = "batch_norm_training";
  d.inputs = {d.inputs[0], d.inputs[3], d.inputs[4]};
}

void lower_channel_moments(Draft& d) {
  d.name = "channel_moments";
  d.inputs = {node_of(d.inputs[0])->inputs[0]};
}

void lower_layer_norm(Draft& d) {
  d.set("epsilon", d.attrs.real(0));
  d.outputs = {0};
}

void lower_recurrent(Draft& d) {
  d.set("cell", kCells[d.attrs[0]]).set("activation", kCellActivations[d.attrs[1]]);
  d.set("return_sequences", d.attrs[2] != 0).set("projected", d.attrs[3] != 0);
  d.set("mask", d.attrs[4] != 0).set("state_masks", d.attrs[5] != 0);
  d.outputs = {1};
  if (d.attrs.as<CellKind>(0) == CellKind::Lstm) {
    d.outputs.push_back(2);
  } else {
    d.inputs.erase(d.inputs.begin() + kRecurrentWeightsEnd + 1);
  }
  if (d.attrs[2] != 0) d.outputs.push_back(0);
}

void lower_attention(Draft& d) {
  const bool drops = d.attrs[3] != 0;
  d.set("scale", d.attrs.real(0)).set("causal", d.attrs[1] != 0);
  d.set("average_if_all_masked", d.attrs[2] != 0).set("dropout", drops ? d.inputs[4].item() : 0.0);
  if (drops) d.inputs.erase(d.inputs.begin() + 4);
  d.outputs = {0};
}

void lower_unit(Draft& d) { d.set("unit", kTextUnits[d.attrs[d.attrs.length() - 1]]); }

void lower_change_case(Draft& d) {
  d.name = d.attrs[0] != 0 ? "upper" : "lower";
  lower_unit(d);
}

/// For a primitive that cuts strings into pieces. A scalar's pieces need no row splits.
void lower_pieces(Draft& d) {
  if (d.inputs[0].rank() == 0) d.outputs = {0};
  if (d.name == "split_strings") d.set("max_splits", d.attrs[0]);
  if (d.name == "split_characters") lower_unit(d);
}

/// The last input holds options that are bytes, which JSON cannot.
void lower_texts(Draft& d) {
  d.set("texts", d.collector.index_of(d.inputs.back()));
  d.inputs.pop_back();
}

void lower_ngrams(Draft& d) {
  lower_texts(d);
  d.set("pad_width", d.attrs[0]).set("keep_short_rows", d.attrs[1] != 0).set("widths", d.sizes(2));
}

void lower_find_keys(Draft& d) {
  if (d.inputs[1].is_symbolic()) d.refuse("its keys are not constant");
  d.set("index", d.collector.index_of_keys(d.inputs[1]));
  d.inputs.resize(1);
}

void lower_resize(Draft& d) {
  if (d.attrs[5] != 0) d.refuse("it is part of a gradient");
  d.set("height", d.size(d.attrs.at(0))).set("width", d.size(d.attrs.at(1)));
  d.set("method", kResizeMethods[d.attrs[2]]).set("antialias", d.attrs[3] != 0);
  d.set("alignment", kAlignments[d.attrs[4]]);
}

void lower_nearest_positions(Draft& d) {
  d.set("inputs", d.size(d.attrs.at(0))).set("outputs", d.size(d.attrs.at(1)));
  d.set("alignment", kAlignments[d.attrs[2]]);
}

struct LoweringRule {
  std::string_view primitive;
  void (*apply)(Draft& d);
};

/// A primitive that element_op_kinds() names needs no rule.
constexpr LoweringRule kLoweringRules[] = {
    {"add_strings", [](Draft& d) { d.name = "add"; }},
    {"attention", lower_attention},
    {"avg_pool", lower_pool},
    {"band_part",
     [](Draft& d) { d.set("lower", d.size(d.attrs.at(0))).set("upper", d.size(d.attrs.at(1))); }},
    {"batch_norm", lower_batch_norm},
    {"batch_norm_moments", lower_channel_moments},
    {"batch_norm_sums", leave_out},
    {"broadcast_to", lower_shape},
    {"cast", lower_dtype},
    {"check_sizes", [](Draft& d) { d.set("at_least", d.attrs[0] != 0).set("sizes", d.sizes(1)); }},
    {"checked_ids", [](Draft& d) { d.set("limit", d.size(d.attrs.at(0))); }},
    {"combine_segments", lower_combine_segments},
    {"concat", lower_axis},
    {"convolution", lower_convolution},
    {"convolution_filter_layout", leave_out},
    {"convolution_transpose", lower_convolution},
    {"count_ids", [](Draft& d) { d.set("length", d.size(d.attrs.at(0))); }},
    {"cumprod", lower_scan},
    {"cumsum", lower_scan},
    {"dims", lower_dims},
    {"dropout", keep_as_it_is},
    {"elu", lower_alpha},
    {"ensure_shape", lower_ensure_shape},
    {"equal_strings", [](Draft& d) { d.name = "equal"; }},
    {"expand_dims", lower_axis},
    {"fill_like", keep_as_it_is},
    {"find_extreme", lower_find_extreme},
    {"flat_index", [](Draft& d) { d.set("sizes", d.sizes()); }},
    {"gather", lower_gather},
    {"layer_norm", lower_layer_norm},
    {"leaky_relu", lower_alpha},
    {"log_determinant", keep_as_it_is},
    {"matmul",
     [](Draft& d) { d.set("transpose_a", d.attrs[0] != 0).set("transpose_b", d.attrs[1] != 0); }},
    {"max_pool", lower_pool},
    {"mean_field_draw", keep_as_it_is},
    {"one_hot", [](Draft& d) { d.set("depth", d.size(d.attrs.at(0))).set("axis", d.attrs[1]); }},
    {"pad", lower_pad},
    {"qr", [](Draft& d) { d.set("full_matrices", d.attrs[0] != 0); }},
    {"random_bits", lower_draw},
    {"random_categorical", [](Draft& d) { d.set("samples", d.size(d.attrs.at(0))); }},
    {"random_counts",
     [](Draft& d) { d.name = d.inputs.size() == 2 ? "random_poisson" : "random_binomial"; }},
    {"random_integers", lower_draw},
    {"random_normal", lower_draw},
    {"random_permutation", lower_draw},
    {"random_signs", lower_draw},
    {"random_uniform", lower_draw},
    {"range", keep_as_it_is},
    {"recurrent", lower_recurrent},
    {"reduce_max", lower_reduction},
    {"reduce_mean", lower_reduction},
    {"reduce_min", lower_reduction},
    {"reduce_prod", lower_reduction},
    {"reduce_sum", lower_reduction},
    {"repeated_positions", [](Draft& d) { d.set("count", d.size(d.attrs.at(0))); }},
    {"replace_rows", keep_as_it_is},
    {"reshape", lower_shape},
    {"segment_sum", lower_segment_sum},
    {"select_strings", [](Draft& d) { d.name = "where"; }},
    {"shape_of", lower_dtype},
    {"sorted_positions", lower_sorted_positions},
    {"split", lower_split},
    {"squeeze", [](Draft& d) { d.set("axes", d.sizes()); }},
    {"stack", lower_axis},
    {"strided_slice", lower_indices},
    {"strided_slice_update", lower_indices},
    {"svd",
     [](Draft& d) { d.set("full_matrices", d.attrs[0] != 0).set("vectors", d.attrs[1] != 0); }},
    {"symmetric_eigen", [](Draft& d) { d.set("vectors", d.attrs[0] != 0); }},
    {"tile", [](Draft& d) { d.set("multiples", d.sizes()); }},
    {"transpose", lower_transpose},
    {"triangular_solve",
     [](Draft& d) { d.set("lower", d.attrs[0] != 0).set("adjoint", d.attrs[1] != 0); }},
    {"truncated_normal", lower_draw},
    {"unstack", lower_axis},

    {"change_case", lower_change_case},
    {"checked_row_ids", keep_as_it_is},
    {"checked_row_splits", [](Draft& d) { d.set("values", d.size(d.attrs.at(0))); }},
    {"find_keys", lower_find_keys},
    {"hash_bucket", [](Draft& d) { d.set("buckets", d.attrs[0]); }},
    {"in_same_rows", keep_as_it_is},
    {"join_rows", lower_texts},
    {"nearest_positions", lower_nearest_positions},
    {"ngrams", lower_ngrams},
    {"regex_full_match", keep_as_it_is},
    {"regex_replace", [](Draft& d) { d.set("replace_all", d.attrs[0] != 0); }},
    {"resize", lower_resize},
    {"searchsorted", [](Draft& d) { d.set("right", d.attrs[0] != 0); }},
    {"split_characters", lower_pieces},
    {"split_strings", lower_pieces},
    {"string_length", lower_unit},
    {"string_to_number", lower_dtype},
    {"strip_strings", keep_as_it_is},
    {"substr", lower_unit},
    {"unicode_decode", lower_pieces},
    {"unique_positions", keep_as_it_is},
};

}  // namespace

void apply_lowering_rule(Draft& draft) {
  for (const LoweringRule& rule : kLoweringRules) {
    if (rule.primitive == draft.name) return rule.apply(draft);
  }
  if (std::ranges::count(element_op_kinds(), draft.name, &OpKind::name) == 0) {
    draft.refuse("the format does not have it");
  }
}

std::vector<std::string_view> primitives_known_to_lowering() {
  std::vector<std::string_view> names;
  for (const LoweringRule& rule : kLoweringRules) names.push_back(rule.primitive);
  for (const OpKind& kind : element_op_kinds()) names.push_back(kind.name);
  return names;
}

}  // namespace ef::stored
