#include "data/composites.h"

#include <algorithm>

#include "core/fail.h"
#include "data/elements.h"
#include "eagerflow/ops/sparse.h"

namespace ef::pipeline {
namespace {

Tensor spec_of_indices(const Shape& shape) { return spec_tensor({int64, shape}); }

Nest sparse_spec(const SparseTensor& like, int64_t added_axes) {
  const Dim rank = like.dense_shape.dim(0) + added_axes;
  return as_nest(SparseTensor{spec_of_indices({none, rank}),
                              spec_tensor({like.values.dtype(), {none}}), spec_of_indices({rank})});
}

Nest ragged_spec(DType dtype, const Shape& item, int ragged_rank, const Dim& rows) {
  std::vector<Tensor> splits;
  for (int i = 0; i < ragged_rank; ++i)
    splits.push_back(spec_of_indices({i == 0 ? rows + 1 : none}));
  return as_nest(RaggedTensor(spec_tensor({dtype, with_leading(none, item)}), std::move(splits)));
}

int rank_at(const RaggedRanks& ranks, size_t index) {
  return index < ranks.size() ? ranks[index] : 0;
}

Nest stack_component(std::string_view op, const std::vector<Nest>& items, int ragged_rank) {
  if (is_sparse(items[0])) {
    std::vector<SparseTensor> parts;
    for (const Nest& item : items) parts.push_back(sparse_in(item));
    return as_nest(sparse_stack(parts));
  }
  if (ragged_rank > 0 || is_ragged(items[0])) {
    std::vector<RaggedTensor> parts;
    for (const Nest& item : items) {
      parts.push_back(with_ragged_rank(ragged_in(item), ragged_rank - 1));
    }
    return as_nest(ragged_stack(parts));
  }
  std::vector<Chunk> parts;
  for (const Nest& item : items) parts.push_back(Chunk::of(item));
  return stack_chunks(op, parts).values;
}

}  // namespace

bool has_composite(const Nest& element) {
  if (element.items().empty()) return false;
  return is_composite(element) || std::ranges::any_of(element.items(), has_composite);
}

RaggedRanks ragged_ranks_for(const Nest& spec) {
  RaggedRanks ranks;
  for (const Nest& component : components_of(spec)) {
    int rank = component.is_tensor() ? component.tensor().shape().length() : 0;
    while (rank > 0 && component.tensor().dim(rank - 1).known()) --rank;
    ranks.push_back(rank);
  }
  return ranks;
}

Dim common_rows(std::string_view op, const Nest& batch, ErrorKind kind) {
  const GraphScope no_graph(nullptr);
  if (has_nested_dataset(batch)) fail(kind, "{}: a nested dataset has no rows. Use flat_map.", op);
  Dim rows;
  for (const Nest& component : components_of(batch)) {
    const Shape shape =
        is_sparse(component) ? sparse_in(component).shape() : ragged_in(component).shape();
    if (!shape.has_rank()) continue;
    if (shape.rank() == 0 || differ(rows, shape[0])) {
      fail(kind, "{}: all components must have a first axis of one size, but they are {}.", op,
           to_string(batch));
    }
    rows = merge(rows, shape[0]);
  }
  return rows;
}

Nest row_of_batch(const Nest& batch, int64_t index) {
  return map_components(batch, [&](const Nest& component) {
    return is_sparse(component) ? as_nest(sparse_in(component).row(index))
                                : as_nest(ragged_in(component).row(index));
  });
}

Nest stack_components(std::string_view op, std::span<const Chunk> parts, const RaggedRanks& ranks) {
  std::vector<std::vector<Nest>> columns(components_of(parts[0].values).size());
  for (const Chunk& part : parts) {
    for (int64_t i = 0; i < part.count; ++i) {
      const std::vector<Nest> components = components_of(part.element(i));
      if (!part.values.same_structure(parts[0].values) || components.size() != columns.size()) {
        fail("{}: the elements {} and {} have different structures.", op,
             to_string(parts[0].element(0)), to_string(part.element(i)));
      }
      for (size_t k = 0; k < columns.size(); ++k) columns[k].push_back(components[k]);
    }
  }
  size_t next = 0;
  return map_components(parts[0].values, [&](const Nest&) {
    const size_t k = next++;
    return stack_component(op, columns[k], rank_at(ranks, k));
  });
}

Nest spec_of_rows(const Nest& spec) {
  return map_components(spec, [](const Nest& component) -> Nest {
    if (is_sparse(component)) return sparse_spec(sparse_in(component), -1);
    const RaggedTensor x = ragged_in(component);
    const Shape item = without_leading(x.flat_values().shape());
    if (x.ragged_rank() == 0) return spec_tensor({x.dtype(), item});
    return ragged_spec(x.dtype(), item, x.ragged_rank() - 1, none);
  });
}

Nest spec_of_batches(const Nest& spec, const Dim& size, const RaggedRanks& ranks) {
  size_t next = 0;
  return map_components(spec, [&](const Nest& component) -> Nest {
    const size_t k = next++;
    if (Dataset::is_nested(component)) return component;
    if (is_sparse(component)) return sparse_spec(sparse_in(component), 1);
    const RaggedTensor x = ragged_in(component);
    const Shape& flat = x.flat_values().shape();
    if (x.ragged_rank() == 0 && rank_at(ranks, k) == 0) {
      return spec_tensor({x.dtype(), with_leading(size, flat)});
    }
    const int axes = std::max(x.ragged_rank(), rank_at(ranks, k) - 1);
    return ragged_spec(x.dtype(), flat.subshape(axes - x.ragged_rank() + 1, flat.rank()), axes + 1,
                       size);
  });
}

}  // namespace ef::pipeline
