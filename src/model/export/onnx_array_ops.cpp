// Shapes, indexing and reductions in ONNX.
#include <limits>

#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "model/export/onnx_translation.h"
#include "model/export/stored_arguments.h"
#include "ops/shape_arithmetic.h"

namespace ef::onnx {
namespace {

Name listed_sizes(const Site& s, std::string_view name) { return s.sizes(s.call.argument(name)); }
Attribute stored_axis(const Site& s) { return axis_attribute(s.call.integer("axis")); }
Name stored_axes(const Site& s) { return s.out.integers({s.call.integer("axis")}); }

Names translate_reshape(const Site& s) {
  // The size that -1 stands for is often known, and ONNX cannot find it for an empty batch.
  Json shape = Json::array();
  for (const Json& size : s.call.argument("shape").items()) {
    const Dim found = s.results[0].shape[static_cast<int>(shape.items().size())];
    shape.push(found.known() ? found.value() : size);
  }
  return {s.out.add("Reshape", {s[0], s.sizes(shape)}, {Attribute::integer("allowzero", 1)})};
}

Names translate_squeeze(const Site& s) {
  if (s.call.argument("axes").items().empty()) return {s.out.add("Squeeze", {s[0]})};
  return {s.out.add("Squeeze", {s[0], listed_sizes(s, "axes")})};
}

Names translate_transpose(const Site& s) {
  Integers perm = integers_of(s.call.sizes("perm"));
  for (int64_t& axis : perm) axis += axis < 0 ? std::ssize(perm) : 0;
  if (perm.empty()) return {s[0]};
  return {s.out.add("Transpose", {s[0]}, {Attribute::integers("perm", perm)})};
}

Names translate_pad(const Site& s) {
  Json amounts = s.call.argument("before");
  for (const Json& after : s.call.argument("after").items()) amounts.push(after);
  return {s.out.add("Pad", {s[0], s.sizes(amounts), s[1]})};
}

Names translate_stack(const Site& s) {
  Names slices;
  for (const Name& input : s.inputs)
    slices.push_back(s.out.add("Unsqueeze", {input, stored_axes(s)}));
  return {s.out.add("Concat", slices, {stored_axis(s)})};
}

Names translate_split(const Site& s) {
  Names inputs{s[0]};
  if (const Json* sizes = s.call.op.arguments.find("sizes")) inputs.push_back(s.sizes(*sizes));
  return s.out.add_all("Split", inputs, s.results.size(), {stored_axis(s)});
}

Names translate_unstack(const Site& s) {
  Names slices = translate_split(s);
  for (Name& slice : slices) slice = s.out.add("Squeeze", {slice, stored_axes(s)});
  return slices;
}

Name slice_along(const Site& s, const Name& x, int64_t axis, const Json& index, Index::Kind kind) {
  constexpr int64_t kFar = std::numeric_limits<int64_t>::max();
  const Json* start = index.find("start");
  const Json* stop = index.find("stop");
  if (kind == Index::Kind::At) {
    const Name position = s.out.add("Squeeze", {s.size(*start)});
    return s.out.add("Gather", {x, position}, {axis_attribute(axis)});
  }
  const int64_t step = index.find("step") ? index.at("step").as_integer() : 1;
  if (!start && !stop && step == 1) return x;
  const Name first = s.size(start ? *start : step > 0 ? 0 : kFar);
  Name last = s.size(stop ? *stop : step > 0 ? kFar : -kFar);
  if (kind == Index::Kind::Block) {
    const Name is_open = s.out.add("Less", {last, s.size(0)});
    last = s.out.add("Where", {is_open, s.size(kFar), s.out.add("Add", {first, last})});
  }
  return s.out.add("Slice", {x, first, last, s.size(axis), s.size(step)});
}

/// From the last index to the first, so that those still to come keep their axes.
Names translate_strided_slice(const Site& s) {
  const std::vector<Json>& indices = s.call.argument("indices").items();
  const auto kind_of = [](const Json& index) {
    return static_cast<Index::Kind>(stored::position_among(stored::kIndexKinds, index.at("kind")));
  };
  int named = 0;
  bool has_ellipsis = false;
  for (const Json& index : indices) {
    named += kind_of(index) < Index::Kind::NewAxis;
    has_ellipsis |= kind_of(index) == Index::Kind::Ellipsis;
  }
  Name x = s[0];
  int axis = has_ellipsis ? s.rank() : named;
  for (auto index = indices.rbegin(); index != indices.rend(); ++index) {
    const Index::Kind kind = kind_of(*index);
    if (kind == Index::Kind::Ellipsis) {
      axis -= s.rank() - named;
    } else if (kind == Index::Kind::NewAxis) {
      x = s.out.add("Unsqueeze", {x, s.size(axis)});
    } else {
      x = slice_along(s, x, --axis, *index, kind);
    }
  }
  return {x};
}

Names translate_gather(const Site& s) {
  const int batch_dims = s.call.integer("batch_dims");
  if (batch_dims == 0) return {s.out.add("Gather", s.inputs, {stored_axis(s)})};
  if (batch_dims != s.call.integer("axis")) s.refuse(" with an axis beyond batch_dims");
  const Name points = s.out.add("Unsqueeze", {s.out.cast(s[1], int64), s.size(-1)});
  return {s.out.add("GatherND", {s[0], points}, {Attribute::integer("batch_dims", batch_dims)})};
}

Outputs composed_gather_or_zero(const stored::Call& c) {
  const int axis = c.integer("axis");
  const int batch_dims = c.integer("batch_dims");
  Tensor inside = (c[1] >= 0) & (c[1] < dim_tensor(c[0].dim(axis), c[1].dtype()));
  const Tensor picked = gather(c[0], where(inside, c[1], 0), axis, batch_dims);
  for (int i = batch_dims; i < axis; ++i) inside = expand_dims(inside, batch_dims);
  return {where(pad_rank(inside, picked.rank()), picked, zeros({}, picked.dtype()))};
}

Names translate_true_coordinates(const Site& s) {
  if (s.type().shape == Shape()) s.refuse(" on a scalar");
  return {s.out.add("Transpose", {s.out.add("NonZero", s.inputs)})};
}

Outputs composed_flat_index(const stored::Call& c) {
  return {reduce_sum(cast(c[0], int64) * stored::row_major_strides(c.sizes("sizes")), -1)};
}

Outputs composed_one_hot(const stored::Call& c) {
  const Tensor hot = equal(expand_dims(cast(c[0], int64), -1), range(0, c.size("depth"), 1, int64));
  const Tensor values = where(hot, c[1], c[2]);
  return {c.integer("axis") == -1 ? values : move_axis(values, -1, c.integer("axis"))};
}

Outputs composed_band_part(const stored::Call& c) {
  const Tensor below = expand_dims(range(c[0].dim(-2)), 1) - range(c[0].dim(-1));
  const auto within = [](const Tensor& distance, const Tensor& limit) {
    return (limit < 0) | (distance <= limit);
  };
  const Tensor kept =
      within(below, dim_tensor(c.size("lower"))) & within(-below, dim_tensor(c.size("upper")));
  return {where(kept, c[0], zeros({}, c[0].dtype()))};
}

Names translate_top_positions(const Site& s) {
  const Json* k = s.call.op.arguments.find("k");
  const Name count = k ? s.size(*k) : s.out.add("Gather", {s.out.add("Shape", {s[0]}), s.size(-1)});
  const Attributes attributes{Attribute::integer("largest", k != nullptr)};
  return {s.out.cast(s.out.add_all("TopK", {s[0], count}, 2, attributes)[1], int32)};
}

Names reduce_with(const Site& s, std::string_view op) {
  Names inputs = s.inputs;
  Attributes attributes{Attribute::integer("keepdims", s.call.flag("keepdims"))};
  if (!s.call.argument("axes").is_null()) {
    const Integers axes = integers_of(s.call.sizes("axes"));
    if (axes.empty()) return inputs;
    if (op == "ReduceSum") {
      inputs.push_back(s.out.integers(axes));
    } else {
      attributes.push_back(Attribute::integers("axes", axes));
    }
  }
  return {s.out.add(op, inputs, attributes)};
}

Names find_extreme_with(const Site& s, std::string_view op) {
  return {s.out.add(op, s.inputs, {stored_axis(s), Attribute::integer("keepdims", 0)})};
}

Names translate_cumsum(const Site& s) {
  return {s.out.add("CumSum", {s[0], s.out.constant(constant(s.call.integer("axis")))},
                    {Attribute::integer("exclusive", s.call.flag("exclusive")),
                     Attribute::integer("reverse", s.call.flag("reverse"))})};
}

Names translate_size(const Site& s) {
  return {s.out.cast(s.out.add("Squeeze", {s.size(s.call.argument("size"))}), s.call.dtype())};
}

Names with_sizes(const Site& s, std::string_view op, std::string_view argument) {
  return {s.out.add(op, {s[0], listed_sizes(s, argument)})};
}

constexpr Translation kArrayTranslations[] = {
    {"size", translate_size},
    {"sizes",
     [](const Site& s) { return Names{s.out.cast(listed_sizes(s, "sizes"), s.call.dtype())}; }},
    {"shape_of",
     [](const Site& s) { return Names{s.out.cast(s.out.add("Shape", {s[0]}), s.call.dtype())}; }},
    {"fill_like",
     [](const Site& s) {
       return Names{s.out.add("Expand", {s[1], s.out.add("Shape", {s[0]})})};
     }},
    {"one_hot", [](const Site& s) { return s.compose(&composed_one_hot); }},
    {"reshape", translate_reshape},
    {"expand_dims",
     [](const Site& s) {
       return Names{s.out.add("Unsqueeze", {s[0], stored_axes(s)})};
     }},
    {"squeeze", translate_squeeze},
    {"transpose", translate_transpose},
    {"broadcast_to", [](const Site& s) { return with_sizes(s, "Expand", "shape"); }},
    {"tile", [](const Site& s) { return with_sizes(s, "Tile", "multiples"); }},
    {"pad", translate_pad},
    {"concat",
     [](const Site& s) { return Names{s.out.add("Concat", s.inputs, {stored_axis(s)})}; }},
    {"stack", translate_stack},
    {"split", translate_split},
    {"unstack", translate_unstack},
    {"strided_slice", translate_strided_slice},
    {"gather", translate_gather},
    {"gather_or_zero", [](const Site& s) { return s.compose(&composed_gather_or_zero); }},
    {"flat_index", [](const Site& s) { return s.compose(&composed_flat_index); }},
    {"true_coordinates", translate_true_coordinates},
    {"band_part", [](const Site& s) { return s.compose(&composed_band_part); }},
    {"argsort", translate_top_positions},
    {"top_k_positions", translate_top_positions},
    {"reduce_sum", [](const Site& s) { return reduce_with(s, "ReduceSum"); }},
    {"reduce_mean", [](const Site& s) { return reduce_with(s, "ReduceMean"); }},
    {"reduce_prod", [](const Site& s) { return reduce_with(s, "ReduceProd"); }},
    {"reduce_max", [](const Site& s) { return reduce_with(s, "ReduceMax"); }},
    {"reduce_min", [](const Site& s) { return reduce_with(s, "ReduceMin"); }},
    {"argmax", [](const Site& s) { return find_extreme_with(s, "ArgMax"); }},
    {"argmin", [](const Site& s) { return find_extreme_with(s, "ArgMin"); }},
    {"cumsum", translate_cumsum},
};

}  // namespace

std::span<const Translation> array_translations() { return kArrayTranslations; }

}  // namespace ef::onnx
