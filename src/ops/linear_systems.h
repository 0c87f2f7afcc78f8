// Checking the operands of solvers and decompositions. Every error opens with `op`.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

void check_square_matrices(std::string_view op, const Tensor& x);
/// A solver's shape rule. It checks again what a graph learns only when it runs.
TensorType solution_type(std::string_view op, const Tensor& matrix, const Tensor& rhs);

struct LinearSystem {
  Tensor matrix;
  Tensor rhs;
};
/// Checks the two, and gives them one batch shape.
LinearSystem broadcast_system(std::string_view op, const Tensor& matrix, const Tensor& rhs);

}  // namespace ef
