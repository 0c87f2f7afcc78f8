// Stacking elements into batches, and taking batches apart.
#include <algorithm>

#include "core/fail.h"
#include "data/composites.h"
#include "data/elements.h"
#include "data/node.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"

namespace ef {
namespace pipeline {
namespace {

int64_t batches_in(int64_t count, int64_t size, bool drop_remainder) {
  return count < 0 ? count : count / size + (count % size != 0 && !drop_remainder ? 1 : 0);
}

Extent batched_extent(const Dataset& input, int64_t size, bool drop_remainder) {
  const Extent& elements = extent_of(input);
  Extent batches = batches_in(elements.cardinality, size, drop_remainder);
  batches.distinct = batches_in(elements.distinct, size, drop_remainder);
  batches.examples = elements.distinct;
  return batches;
}

/// The whole batches that are at hand, without a copy; nothing unless there are several.
std::optional<Chunk> several_batches(Reader& input, int64_t size) {
  const int64_t count = input.fill() ? input.available() / size : 0;
  if (count < 2) return std::nullopt;
  const Chunk rows = input.peek(count * size);
  bool has_room = true;
  rows.values.for_each([&](const Tensor& x) { has_room &= x.rank() < kMaxRank; });
  if (!has_room) return std::nullopt;
  input.skip(rows.count);
  const auto split_rows = [&](const Tensor& x) {
    return view_as(x, with_leading(count, with_leading(size, without_leading(x.shape()))));
  };
  return Chunk::of_rows(rows.values.map(split_rows), count);
}

/// The elements of the next batch; none at the end.
std::vector<Chunk> parts_of_batch(Reader& input, int64_t size, bool drop_remainder) {
  std::vector<Chunk> parts;
  while (size > 0 && input.fill()) size -= parts.emplace_back(*input.next(size)).count;
  if (size > 0 && drop_remainder) parts.clear();
  return parts;
}

StreamPtr batch_stream(Reader reader, std::vector<int64_t> sizes, bool drop_remainder) {
  return stream_of([=, input = std::move(reader), turn = size_t{0}]() mutable {
    const int64_t size = sizes[turn++ % sizes.size()];
    std::optional<Chunk> result = sizes.size() == 1 ? several_batches(input, size) : std::nullopt;
    if (result) return result;
    const std::vector<Chunk> parts = parts_of_batch(input, size, drop_remainder);
    if (parts.empty()) return result;
    result = Chunk::of(has_composite(parts[0].values) ? stack_components("batch", parts)
                                                      : stack_chunks("batch", parts).values);
    return result;
  });
}

/// The setting for each tensor of `element`, in the order of a walk; undefined for the default.
void spread_setting(std::string_view what, const Nest& setting, const Nest& element,
                    std::vector<Tensor>& settings) {
  if (setting.is_none() || setting.is_tensor()) {
    element.for_each([&](const Tensor&) {
      settings.push_back(setting.is_tensor() ? setting.tensor().computed() : Tensor());
    });
    return;
  }
  const auto mismatch = [&] {
    fail(ErrorKind::Value, "padded_batch: `{}` is {}, which does not have the structure of {}.",
         what, to_string(setting), to_string(element));
  };
  if (setting.size() != element.size() || setting.is_dict() != element.is_dict()) mismatch();
  std::vector<std::string> keys(element.keys().begin(), element.keys().end());
  std::ranges::sort(keys);
  for (size_t i = 0; i < element.size(); ++i) {
    if (element.is_dict() && !setting.find(keys[i])) mismatch();
    spread_setting(what, element.is_dict() ? setting[keys[i]] : setting[i],
                   element.is_dict() ? element[keys[i]] : element[i], settings);
  }
}

/// How one component is padded. An unknown size is the largest in the batch.
struct ComponentPadding {
  Shape shape;
  Tensor value;
};

Tensor padding_value_as(const Tensor& value, DType dtype) {
  if (!value.defined()) return value;
  const bool convertible = value.dtype() != DType::String && dtype != DType::String &&
                           (is_floating(dtype) || !is_floating(value.dtype()));
  if (value.rank() != 0 || (value.dtype() != dtype && !convertible)) {
    fail(ErrorKind::Type, "padded_batch: {} cannot pad a component of dtype {}.", to_string(value),
         dtype);
  }
  return value.dtype() == dtype ? value : cast(value, dtype);
}

/// Without a shape, a component whose size is `fixed` in `element` keeps it.
std::vector<ComponentPadding> padding_for(const Nest& element, const BatchPadding& padding,
                                          bool fixed) {
  const GraphScope no_graph(nullptr);
  if (has_composite(element)) {
    fail(ErrorKind::Type, "padded_batch: a component is ragged or sparse. Use batch.");
  }
  std::vector<Tensor> shapes, values;
  spread_setting("padded_shapes", padding.shapes, element, shapes);
  spread_setting("padding_values", padding.values, element, values);
  std::vector<ComponentPadding> paddings;
  element.for_each([&](const Tensor& x) {
    const Tensor& sizes = shapes[paddings.size()];
    Shape shape = sizes.defined() ? sizes.as_shape() : x.shape();
    if (x.shape().has_rank() && x.rank() != shape.rank()) {
      fail(ErrorKind::Value, "padded_batch: a component of shape {} cannot be padded to {}.",
           x.shape(), shape);
    }
    for (int axis = 0; axis < shape.length(); ++axis) {
      if (sizes.defined() ? shape[axis].value() < 0 : !fixed) shape.set(axis, none);
    }
    paddings.push_back({shape, padding_value_as(values[paddings.size()], x.dtype())});
  });
  return paddings;
}

Nest padded_stack(const std::vector<Chunk>& parts, const BatchPadding& padding) {
  std::vector<Nest> elements;
  for (const Chunk& part : parts) {
    for (int64_t i = 0; i < part.count; ++i) elements.push_back(part.element(i));
  }
  const std::vector<ComponentPadding> paddings = padding_for(elements[0], padding, false);
  std::vector<Shape> targets(paddings.size());
  for (const Nest& element : elements) {
    if (!element.same_structure(elements[0])) stack_chunks("padded_batch", parts);  // throws
    size_t index = 0;
    element.for_each([&](const Tensor& x) {
      const Shape& asked = paddings[index].shape;
      Shape& target = targets[index++];
      if (x.rank() != asked.rank()) {
        fail("padded_batch: a component of shape {} cannot be padded to {}.", x.shape(), asked);
      }
      if (target.length() == 0) target = x.shape();
      for (int axis = 0; axis < x.rank(); ++axis) {
        const int64_t size = x.dim(axis).value();
        if (size > asked[axis].value_or(size)) {
          fail(ErrorKind::DataLoss, "padded_batch: a component of shape {} is larger than {}.",
               x.shape(), asked);
        }
        target.set(axis, asked[axis].value_or(std::max(size, target[axis].value())));
      }
    });
  }
  std::vector<Chunk> padded;
  for (const Nest& element : elements) {
    size_t next = 0;
    padded.push_back(Chunk::of(element.map([&](const Tensor& x) {
      const size_t index = next++;
      Shape before, after;
      for (int axis = 0; axis < x.rank(); ++axis) {
        before.push_back(0);
        after.push_back(targets[index][axis] - x.dim(axis));
      }
      return after == before ? x : pad(x, before, after, PadMode::Constant, paddings[index].value);
    })));
  }
  return stack_chunks("padded_batch", padded).values;
}

}  // namespace
}  // namespace pipeline

Dataset Dataset::batch(int64_t size, bool drop_remainder) const {
  using namespace pipeline;
  check_at_least("batch", "batch_size", size, 1);
  return make_dataset({
      .name = "batch",
      .inputs = {*this},
      .open = [=](const Pass& pass) { return batch_stream(pass.input(), {size}, drop_remainder); },
      .spec =
          [=, input = *this] {
            return spec_of_batches(input.element_spec(), drop_remainder ? Dim(size) : none);
          },
      .extent = batched_extent(*this, size, drop_remainder),
  });
}

Dataset Dataset::padded_batch(int64_t size, BatchPadding padding, bool drop_remainder) const {
  using namespace pipeline;
  check_at_least("padded_batch", "batch_size", size, 1);
  const auto open = [=](const Pass& pass) {
    return stream_of([=, input = pass.input()]() mutable -> std::optional<Chunk> {
      const std::vector<Chunk> parts = parts_of_batch(input, size, drop_remainder);
      if (parts.empty()) return std::nullopt;
      return Chunk::of(padded_stack(parts, padding));
    });
  };
  const auto spec = [=, input = *this] {
    const Nest element = input.element_spec();
    const std::vector<ComponentPadding> paddings = padding_for(element, padding, true);
    auto next = paddings.begin();
    return spec_of_batches(element.map([&](const Tensor& x) {
      return spec_tensor({x.dtype(), next++->shape});
    }),
                           drop_remainder ? Dim(size) : none);
  };
  return with_checked_spec(make_dataset({.name = "padded_batch",
                                         .inputs = {*this},
                                         .open = open,
                                         .spec = spec,
                                         .extent = batched_extent(*this, size, drop_remainder)}));
}

Dataset Dataset::ragged_batch(int64_t size, bool drop_remainder) const {
  using namespace pipeline;
  check_at_least("ragged_batch", "batch_size", size, 1);
  const Nest element = element_spec();
  const RaggedRanks ragged = ragged_ranks_for(element);
  const auto open = [=](const Pass& pass) {
    return stream_of([=, input = pass.input()]() mutable -> std::optional<Chunk> {
      const std::vector<Chunk> parts = parts_of_batch(input, size, drop_remainder);
      if (parts.empty()) return std::nullopt;
      return Chunk::of(stack_components("ragged_batch", parts, ragged));
    });
  };
  return make_dataset({
      .name = "ragged_batch",
      .inputs = {*this},
      .open = open,
      .spec = [=] { return spec_of_batches(element, drop_remainder ? Dim(size) : none, ragged); },
      .extent = batched_extent(*this, size, drop_remainder),
  });
}

Dataset Dataset::unbatch() const {
  using namespace pipeline;
  const auto open = [](const Pass& pass) {
    return stream_of([input = pass.input(), batch = Nest(), rows = int64_t{0},
                      used = int64_t{0}]() mutable -> std::optional<Chunk> {
      while (used == rows) {
        if (!input.fill()) return std::nullopt;
        batch = *input.next_element();
        rows = common_rows("unbatch", batch, ErrorKind::InvalidArgument).value_or(0);
        used = 0;
      }
      if (has_composite(batch)) return Chunk::of(row_of_batch(batch, used++));
      used = rows;
      return Chunk::of_rows(std::move(batch), rows);
    });
  };
  const auto spec = [input = *this] {
    common_rows("unbatch", input.element_spec(), ErrorKind::Value);
    return spec_of_rows(input.element_spec());
  };
  const Dim rows =
      node_->spec_is_costly ? none : common_rows("unbatch", element_spec(), ErrorKind::Value);
  int64_t count = cardinality();
  if (count > 0 && (!rows.known() || __builtin_mul_overflow(count, rows.value(), &count))) {
    count = kUnknownCardinality;
  }
  Extent extent = count;
  extent.distinct = extent_of(*this).examples;
  return make_dataset(
      {.name = "unbatch", .inputs = {*this}, .open = open, .spec = spec, .extent = extent});
}

Dataset Dataset::rebatch(std::vector<int64_t> sizes, bool drop_remainder) const {
  using namespace pipeline;
  check_at_least("rebatch", "len(batch_size)", std::ssize(sizes), 1);
  for (const int64_t size : sizes) check_at_least("rebatch", "batch_size", size, 1);
  const Dataset rows = unbatch();
  const auto spec = [=, batches = *this] {
    const Dim before = common_rows("unbatch", batches.element_spec(), ErrorKind::Value);
    const bool all_full = drop_remainder || (before.known() && before.value() % sizes[0] == 0);
    const bool fixed = all_full && std::ranges::count(sizes, sizes[0]) == std::ssize(sizes);
    return spec_of_batches(rows.element_spec(), fixed ? Dim(sizes[0]) : none);
  };
  Extent extent;
  extent.examples = extent_of(rows).distinct;
  return make_dataset({
      .name = "rebatch",
      .inputs = {rows},
      .open = [=](const Pass& pass) { return batch_stream(pass.input(), sizes, drop_remainder); },
      .spec = spec,
      .extent = extent,
  });
}

}  // namespace ef
