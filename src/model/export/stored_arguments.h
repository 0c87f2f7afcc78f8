// The arguments of stored ops, as the options of the public ones.
#pragma once

#include "eagerflow/ops/attention.h"
#include "eagerflow/ops/convolution.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/recurrent.h"
#include "model/export/stored_graph.h"

namespace ef::stored {

/// The inputs of 'recurrent' are x, the kernel, the recurrent kernel, the bias, the states, and
/// those of the two masks that it has. Its outputs are the states and perhaps the sequence.
inline constexpr size_t kRecurrentWeightsEnd = 4;

/// An int64 vector.
Tensor row_major_strides(const Shape& sizes);
Indices indices_of(const Call& call);
ConvolutionOptions convolution_options(const Call& call);
/// Without the masks.
RecurrentOptions recurrent_options(const Json& arguments);
/// The query, the key and the value are followed by the dropout's key, if it drops, and the masks.
AttentionOptions attention_options(const Call& call);

}  // namespace ef::stored
