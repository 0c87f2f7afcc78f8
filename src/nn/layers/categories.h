// What the layers that give categories share.
#pragma once

#include "eagerflow/nn/layers/preprocessing.h"
#include "eagerflow/ops/ragged.h"

namespace ef {

/// The mode that `name` stands for. Only a layer with weights for its categories takes "tf_idf".
CategoryMode check_category_mode(const Object& owner, std::string& name, bool has_weights = false);

/// `indices` as `mode` asks. Those outside [0, depth) count for nothing. `weights`, for a count,
/// are what each index adds.
Nest encode_categories(const RaggedTensor& indices, CategoryMode mode, int64_t depth, DType dtype,
                       const Tensor& weights = {});

/// A layer's one input, which may be ragged.
inline RaggedTensor only_input(const Nest& inputs) {
  return is_ragged(inputs) ? ragged_in(inputs) : RaggedTensor(only_tensor(inputs));
}

/// A string or an integer as a scalar of `dtype`.
Tensor token_tensor(const Value& token, DType dtype);

}  // namespace ef
