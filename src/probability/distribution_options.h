// Using the distributions, and the functions of them, that an object was given.
#pragma once

#include "eagerflow/probability/distributions.h"
#include "eagerflow/probability/function_option.h"

namespace ef {

/// Throws if an option that holds a distribution is null.
Distribution& present(const Handle<Distribution>& distribution);
/// Throws if the tensor carries no distribution. `source` names where it came from.
Handle<Distribution> carried_distribution(const Tensor& tensor, std::string_view source);

/// The tensor that `function` makes of a distribution. By default, a sample from `seed`.
Tensor tensor_from(const FunctionOption<Tensor(Distribution&)>& function,
                   Distribution& distribution, const Value& seed = {});
/// KL(a || b) times `weight`, summed over the batch. Unless `exact`, it is estimated at `sample`.
Tensor divergence_penalty(Distribution& a, Distribution& b, const Tensor& sample, bool exact,
                          const Parameter& weight);

}  // namespace ef
