// Element-wise activation functions. tanh is in math.h, and softmax in softmax.h.
#pragma once

#include "eagerflow/ops/math.h"

namespace ef {

Tensor relu(const Tensor& x);
Tensor relu6(const Tensor& x);
/// `alpha * x` where x is negative.
Tensor leaky_relu(const Tensor& x, double alpha = 0.2);
/// `alpha * (exp(x) - 1)` where x is negative.
Tensor elu(const Tensor& x, double alpha = 1.0);
Tensor selu(const Tensor& x);
/// With `approximate`, the form in terms of tanh.
Tensor gelu(const Tensor& x, bool approximate = false);
/// x * sigmoid(x), also known as swish.
Tensor silu(const Tensor& x);
/// The result remembers `x` as its Annotation::SigmoidLogits.
Tensor sigmoid(const Tensor& x);
Tensor log_sigmoid(const Tensor& x);
/// log(1 + exp(x)).
Tensor softplus(const Tensor& x);
/// x / (1 + |x|).
Tensor softsign(const Tensor& x);
/// relu6(x + 3) / 6.
Tensor hard_sigmoid(const Tensor& x);
/// x * hard_sigmoid(x).
Tensor hard_silu(const Tensor& x);
/// x * tanh(softplus(x)).
Tensor mish(const Tensor& x);

}  // namespace ef
