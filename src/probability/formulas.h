// What the distributions' formulas are written with.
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
#include "ops/shape_arithmetic.h"

namespace ef {

inline constexpr double kHalfLogTwoPi = 0.9189385332046727;
inline constexpr double kImpossible = -std::numeric_limits<double>::infinity();

/// broadcast_shapes(), but sizes that are not known keep an expression.
Shape joint_shape(std::string_view op, const Shape& a, const Shape& b);
/// `x` itself if it has the shape, or if a rank is unknown.
Tensor widened_to(const Tensor& x, const Shape& shape);
/// Throws unless exactly one of two parameters is given. `names` is "`a` and `b`".
const Parameter& one_of(const Object& owner, const Parameter& a, const Parameter& b,
                        std::string_view names);
}  // namespace ef
