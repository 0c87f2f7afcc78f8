// Gradients of a fused primitive, taken from an equivalent function of ordinary ops. This gives
// fused backward primitives their own gradients. It takes a tape, so autodiff implements it.
#pragma once

#include "eagerflow/core/function_ref.h"
#include "eagerflow/runtime/primitive.h"

namespace ef {

/// Gives the first inputs their gradients, where they are wanted.
inline void set_needed(Backward& backward, const Outputs& gradients) {
  for (int i = 0; i < gradients.size(); ++i) {
    if (backward.needs(i)) backward.set(i, gradients[i]);
  }
}

/// A Primitive::infer rule for a backward primitive that gives the gradients of its first inputs.
template <int Count>
void infer_like_first_inputs(Inputs inputs, const Attrs& /*attrs*/, OutputTypes& outputs) {
  for (const Tensor& input : inputs.first(Count)) outputs.push_back(input.type());
}

using ComposedForm = FunctionRef<Outputs(Inputs)>;

/// The gradient of `form` for each input, given those of its outputs, of which undefined ones count
/// as zero. It is zeros for an input that has no effect, and undefined for one that is no float.
Outputs pull_back(Inputs inputs, Inputs output_gradients, ComposedForm form);

/// A gradient rule for a primitive that saves its first `count` inputs, and whose first outputs
/// are `form` of those. Any further inputs must follow from them, and get no gradient.
void differentiate_as(Backward& backward, int count, ComposedForm form);

}  // namespace ef
