// What the sources of this folder share.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/fail.h"
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/probability/distributions.h"
#include "eagerflow/probability/function_option.h"

namespace ef {

inline constexpr double kHalfLogTwoPi = 0.9189385332046727;
inline constexpr double kImpossible = -std::numeric_limits<double>::infinity();

/// broadcast_shapes(), but sizes that are not known keep an expression.
Shape joint_shape(std::string_view op, const Shape& a, const Shape& b);
Shape joined(Shape first, const Shape& second);
/// `x` itself if it has the shape, or if a rank is unknown.
Tensor widened_to(const Tensor& x, const Shape& shape);
/// Throws unless exactly one of two parameters is given. `names` is "`a` and `b`".
const Parameter& one_of(const Object& owner, const Parameter& a, const Parameter& b,
                        std::string_view names);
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
