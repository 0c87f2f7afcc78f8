// Random counts, as floats in the parameters' shape and dtype. Keys are as in random.h. A parameter
// outside its range gives NaN, and no gradient flows.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

Tensor random_poisson(const Tensor& rate, const Tensor& key = {});
/// The successes in `counts` trials. Both parameters have one shape.
Tensor random_binomial(const Tensor& counts, const Tensor& probs, const Tensor& key = {});

}  // namespace ef
