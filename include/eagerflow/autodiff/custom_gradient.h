#pragma once

#include <functional>
#include <vector>

#include "eagerflow/runtime/context.h"

namespace ef {

struct CustomGradient {
  std::vector<Tensor> outputs;
  /// Maps the outputs' gradients to one for each input, then one for each of `variables`: the
  /// trainable variables that the forward function read.
  std::function<std::vector<Tensor>(Inputs output_gradients, std::span<const Variable> variables)>
      backward;
};

/// Runs `forward` and returns its outputs, which tapes then differentiate by its `backward`.
std::vector<Tensor> custom_gradient(Inputs inputs, FunctionRef<CustomGradient()> forward);

}  // namespace ef
