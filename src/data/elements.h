// Walking, comparing and joining elements and their specs.
#pragma once

#include "eagerflow/data/stage.h"
#include "eagerflow/runtime/context.h"
#include "ops/shape_arithmetic.h"

namespace ef::pipeline {

/// The same structure with each component replaced, in the order of a walk. A component is a
/// tensor, which may be ragged or sparse, or a nested dataset.
Nest map_components(const Nest& element, FunctionRef<Nest(const Nest&)> transform);
std::vector<Nest> components_of(const Nest& element);
bool has_nested_dataset(const Nest& element);
/// Checks the leaves, and makes a tuple of a list at the top.
Nest checked_element(std::string_view op, const Nest& element);

/// The same elements in another shape, or a part of them from `first` on. No op is dispatched.
Tensor view_as(const Tensor& x, const Shape& shape, int64_t first = 0);

/// Whether the elements of two chunks have one structure and the same dtypes and shapes.
bool same_layout(const Chunk& a, const Chunk& b);
/// The elements of all parts, stacked. Throws InvalidArgument unless they have one layout.
Chunk stack_chunks(std::string_view op, std::span<const Chunk> parts);
/// Some elements of a chunk; at least one.
Chunk pick_elements(const Chunk& chunk, const std::vector<int64_t>& indices);

/// The spec that an element meets exactly.
Nest spec_of(const Nest& element);
/// The most that can be said of elements that meet one spec or the other. Throws a Type error if
/// their structures or dtypes differ.
Nest common_spec(std::string_view op, const Nest& a, const Nest& b);
/// A nested dataset for a spec.
Nest dataset_spec(Nest element_spec);
/// Throws a Type error unless a new state has the structure and dtypes of the old one.
void check_same_state(std::string_view op, const Nest& before, const Nest& after);

/// A dataset of elements that are in memory.
Dataset of_chunks(std::string name, std::vector<Chunk> chunks);
/// `chunks` outlive the stream.
StreamPtr replay(const std::vector<Chunk>& chunks);
/// A stream of what `reader` gives.
StreamPtr stream_of_reader(Reader reader);

}  // namespace ef::pipeline
