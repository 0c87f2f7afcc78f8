// What the solvers and decompositions share. Every error opens with `op`.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

void check_square_matrices(std::string_view op, const Tensor& x);

struct LinearSystem {
  Tensor matrix;
  Tensor rhs;
};
/// Checks the two, and gives them one batch shape.
LinearSystem broadcast_system(std::string_view op, const Tensor& matrix, const Tensor& rhs);

}  // namespace ef
