// Ragged and sparse tensors as components. An element that has one always travels alone.
#pragma once

#include "eagerflow/core/error.h"
#include "eagerflow/data/stage.h"

namespace ef::pipeline {

bool has_composite(const Nest& element);

/// Empty, or for each component the ragged rank of its batches; 0 leaves a plain one plain.
using RaggedRanks = std::vector<int>;
/// Those with which all sizes may vary that `spec` leaves open.
RaggedRanks ragged_ranks_for(const Nest& spec);

// These take plain, ragged and sparse components alike.

/// Along axis 0. Throws an error of this kind unless all components agree.
Dim common_rows(std::string_view op, const Nest& batch, ErrorKind kind);
Nest row_of_batch(const Nest& batch, int64_t index);
Nest stack_components(std::string_view op, std::span<const Chunk> parts,
                      const RaggedRanks& ranks = {});

Nest spec_of_rows(const Nest& spec);
Nest spec_of_batches(const Nest& spec, const Dim& size, const RaggedRanks& ranks = {});

}  // namespace ef::pipeline
