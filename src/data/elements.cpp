#include "data/elements.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/fail.h"
#include "core/storage.h"
#include "eagerflow/graph/node.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/sparse.h"

namespace ef {

Tensor spec_tensor(const TensorType& type) {
  const GraphScope no_graph(nullptr);
  return placeholder({type.dtype, without_expressions(type.shape)}, "element");
}

namespace pipeline {
namespace {

using FlatTensors = SmallVector<const Tensor*, 6>;

FlatTensors flat_tensors(const Nest& nest) {
  FlatTensors tensors;
  nest.for_each([&](const Tensor& tensor) { tensors.push_back(&tensor); });
  return tensors;
}

std::span<const int64_t> element_sizes(const Tensor& tensor, bool stacked) {
  return tensor.shape().values().subspan(stacked ? 1 : 0);
}

}  // namespace

Nest map_components(const Nest& element, FunctionRef<Nest(const Nest&)> transform) {
  if (element.is_none()) return element;
  if ((!element.is_sequence() && !element.is_dict()) || is_composite(element))
    return transform(element);
  std::vector<Nest> items(element.size());
  if (element.is_sequence()) {
    for (size_t i = 0; i < items.size(); ++i) items[i] = map_components(element[i], transform);
    return element.kind() == Nest::Kind::List ? Nest::list(std::move(items))
                                              : Nest::tuple(std::move(items), element.host_value());
  }
  const std::span<const std::string> keys = element.keys();
  std::vector<size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return keys[a] < keys[b]; });
  std::vector<std::pair<std::string, Nest>> entries(keys.size());
  for (const size_t i : order) entries[i] = {keys[i], map_components(element[i], transform)};
  return Nest::dict(std::move(entries), element.host_value());
}

std::vector<Nest> components_of(const Nest& element) {
  std::vector<Nest> components;
  map_components(element,
                 [&](const Nest& component) { return components.emplace_back(component); });
  return components;
}

bool has_nested_dataset(const Nest& element) {
  return element.kind() == Nest::Kind::Host ||
         std::ranges::any_of(element.items(), has_nested_dataset);
}

Nest checked_element(std::string_view op, const Nest& element) {
  if (has_nested_dataset(element)) {
    for (const Nest& component : components_of(element)) {
      if (component.kind() != Nest::Kind::Host || Dataset::is_nested(component)) continue;
      fail(ErrorKind::Type, "{}: an element holds only tensors and datasets, but this one is {}.",
           op, to_string(element));
    }
  }
  if (element.kind() != Nest::Kind::List) return element;
  return Nest::tuple({element.items().begin(), element.items().end()});
}

Tensor view_as(const Tensor& x, const Shape& shape, int64_t first) {
  const std::byte* data = x.view().as<std::byte>() + first * item_size(x.dtype());
  return Tensor::share(x.dtype(), shape, x.storage()->buffer, data);
}

Nest Chunk::element(int64_t index) const {
  if (!stacked) return values;
  return values.map([&](const Tensor& x) {
    const View rows = x.view();
    return view_as(x, rows.sizes.subspan(1), index * rows.count(1, rows.rank()));
  });
}

Chunk Chunk::slice(int64_t first, int64_t length) const {
  if (length == count) return *this;
  const auto rows_of_tensor = [&](const Tensor& x) {
    Shape shape = x.shape();
    shape.set(0, length);
    return view_as(x, shape, first * x.view().count(1, x.rank()));
  };
  return of_rows(values.map(rows_of_tensor), length);
}

bool same_layout(const Chunk& a, const Chunk& b) {
  if (!a.values.same_structure(b.values)) return false;
  return std::ranges::equal(
      flat_tensors(a.values), flat_tensors(b.values), [&](const Tensor* x, const Tensor* y) {
        return x->dtype() == y->dtype() &&
               std::ranges::equal(element_sizes(*x, a.stacked), element_sizes(*y, b.stacked));
      });
}

Chunk stack_chunks(std::string_view op, std::span<const Chunk> parts) {
  const Chunk& first = parts[0];
  if (parts.size() == 1 && first.stacked) return first;
  if (has_nested_dataset(first.values)) {
    fail("{}: nested datasets cannot be stacked. Turn windows into tensors with flat_map.", op);
  }
  int64_t count = 0;
  for (const Chunk& part : parts) {
    if (!same_layout(first, part)) {
      fail(
          "{}: cannot batch tensors with different shapes or dtypes: element 0 is {} and element "
          "{} is {}. For sizes that vary, use padded_batch or ragged_batch.",
          op, to_string(first.element(0)), count, to_string(part.element(0)));
    }
    count += part.count;
  }
  SmallVector<std::byte*, 6> ends;
  Nest rows = first.values.map([&](const Tensor& x) {
    Tensor column = Tensor::empty(x.dtype(), with_leading(count, element_sizes(x, first.stacked)));
    ends.push_back(column.mutable_data<std::byte>());
    return column;
  });
  for (const Chunk& part : parts) {
    std::byte** end = ends.begin();
    part.values.for_each([&](const Tensor& x) {
      const View from = x.view();
      if (from.bytes() > 0) std::memcpy(*end, from.data, from.bytes());
      *end++ += from.bytes();
    });
  }
  rows.for_each([](const Tensor& column) {
    if (column.dtype() == DType::String) own_strings(*column.storage());
  });
  return Chunk::of_rows(std::move(rows), count);
}

Chunk pick_elements(const Chunk& chunk, const std::vector<int64_t>& indices) {
  const auto count = std::ssize(indices);
  if (indices.back() - indices.front() + 1 == count) return chunk.slice(indices.front(), count);
  const Tensor positions = constant(indices);
  return Chunk::of_rows(chunk.values.map([&](const Tensor& x) { return gather(x, positions); }),
                        count);
}

Nest spec_of(const Nest& element) {
  return map_components(element, [](const Nest& component) -> Nest {
    if (Dataset::is_nested(component))
      return dataset_spec(Dataset::nested(component).element_spec());
    return component.map([](const Tensor& x) { return spec_tensor(x.type()); });
  });
}

Nest common_spec(std::string_view op, const Nest& a, const Nest& b) {
  const auto mismatch = [&] {
    fail(ErrorKind::Type, "{}: the elements {} and {} have different structures or dtypes.", op,
         to_string(a), to_string(b));
  };
  if (!a.same_structure(b)) mismatch();
  const std::vector<Nest> others = components_of(b);
  if (others.size() != components_of(a).size()) mismatch();
  auto next = others.begin();
  return map_components(a, [&](const Nest& one) -> Nest {
    const Nest& other = *next++;
    if (Dataset::is_nested(one)) {
      return dataset_spec(common_spec(op, Dataset::nested(one).element_spec(),
                                      Dataset::nested(other).element_spec()));
    }
    const FlatTensors parts = flat_tensors(other);
    const Tensor* const* part = parts.begin();
    return one.map([&](const Tensor& x) {
      const Tensor& y = **part++;
      if (x.dtype() != y.dtype()) mismatch();
      return spec_tensor({x.dtype(), common_shape(x.shape(), y.shape())});
    });
  });
}

Nest dataset_spec(Nest element_spec) {
  const auto open = [](const Pass&) -> StreamPtr {
    fail(ErrorKind::Type, "A nested dataset has no elements while a function is traced.");
  };
  return make_dataset(
             {.name = "spec", .open = open, .spec = [element_spec] { return element_spec; }})
      .as_element();
}

void check_same_state(std::string_view op, const Nest& before, const Nest& after) {
  const auto same_dtype = [](const Tensor* x, const Tensor* y) { return x->dtype() == y->dtype(); };
  if (before.same_structure(after) &&
      std::ranges::equal(flat_tensors(before), flat_tensors(after), same_dtype)) {
    return;
  }
  fail(ErrorKind::Type,
       "{}: the new state, {}, must have the structure and the dtypes of the initial state, {}.",
       op, to_string(after), to_string(before));
}

StreamPtr replay(const std::vector<Chunk>& chunks) {
  return stream_of([next = chunks.begin(), end = chunks.end()]() mutable -> std::optional<Chunk> {
    if (next == end) return std::nullopt;
    return *next++;
  });
}

StreamPtr stream_of_reader(Reader reader) {
  return stream_of([reader = std::move(reader)]() mutable { return reader.next(); });
}

Dataset of_chunks(std::string name, std::vector<Chunk> chunks) {
  int64_t count = 0;
  for (const Chunk& chunk : chunks) count += chunk.count;
  return make_dataset({
      .name = std::move(name),
      .open = [chunks = std::move(chunks)](const Pass&) { return replay(chunks); },
      .spec = [] { return std::nullopt; },
      .extent = count,
      .spec_is_costly = true,
  });
}

}  // namespace pipeline
}  // namespace ef
