#include "eagerflow/ops/linalg.h"

#include <cstring>

#include "cpu/triangular.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/shape.h"
#include "ops/linear_systems.h"
#include "ops/support.h"

namespace ef {
namespace {

/// Calls `body(T{}, index)` for each matrix of the output.
template <class Body>
void for_each_matrix(const View& out, double nanoseconds_each, const Body& body) {
  parallel_for(out.count(0, out.rank() - 2), nanoseconds_each, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) visit_float(out.dtype, [&](auto type) { body(type, i); });
  });
}

constexpr Primitive kCholesky{
    .name = "cholesky",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          check_square_matrices("cholesky", inputs[0]);
          outputs.push_back(inputs[0].type());
        },
    .kernel =
        [](const KernelCall& call) {
          const View& out = call.outputs[0];
          const int64_t n = out.dim(out.rank() - 1);
          for_each_matrix(out, 0.1 * n * n * n + 20, [&]<class T>(T, int64_t i) {
            cpu::cholesky(call.inputs[0].as<const T>() + i * n * n, n, out.as<T>() + i * n * n);
          });
        },
    // With P the lower triangle of L^T dL, its diagonal halved, this is L^-T P L^-1 made symmetric.
    .gradient =
        [](Backward& b) {
          const Tensor& factor = b.output();
          const Tensor lower = band_part(matmul(factor, b.grad(), true), -1, 0);
          const Tensor halved = set_diag(lower, 0.5 * diag_part(lower));
          const Tensor left = triangular_solve(factor, halved, true, true);
          const Tensor both = triangular_solve(factor, matrix_transpose(left), true, true);
          b.set(0, 0.5 * (both + matrix_transpose(both)));
        },
    .saved_outputs = 0b1,
};

/// Inputs: the matrices and the right-hand sides, with one batch shape. attrs: lower, adjoint.
constexpr Primitive kTriangularSolve{
    .name = "triangular_solve",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          outputs.push_back(solution_type("triangular_solve", inputs[0], inputs[1]));
        },
    .kernel =
        [](const KernelCall& call) {
          const View& out = call.outputs[0];
          const int64_t n = out.dim(out.rank() - 2);
          const int64_t columns = out.dim(out.rank() - 1);
          for_each_matrix(out, 0.2 * n * n * columns + 20, [&]<class T>(T, int64_t i) {
            const int64_t count = n * columns;
            T* result = out.as<T>() + i * count;
            std::memcpy(result, call.inputs[1].as<const T>() + i * count, count * sizeof(T));
            cpu::triangular_solve(call.inputs[0].as<const T>() + i * n * n, n, call.attrs[0] != 0,
                                  call.attrs[1] != 0, result, columns);
          });
        },
    .gradient =
        [](Backward& b) {
          const bool lower = b.attrs()[0] != 0;
          const bool adjoint = b.attrs()[1] != 0;
          const Tensor of_rhs = triangular_solve(b.input(0), b.grad(), lower, !adjoint);
          if (b.needs(1)) b.set(1, of_rhs);
          if (!b.needs(0)) return;
          const Tensor full = adjoint ? matmul(b.output(), of_rhs, false, true)
                                      : matmul(of_rhs, b.output(), false, true);
          b.set(0, -band_part(full, lower ? -1 : 0, lower ? 0 : -1));
        },
    .saved_inputs = 0b1,
    .saved_outputs = 0b1,
};

}  // namespace

Tensor cholesky(const Tensor& x) { return dispatch_widened(kCholesky, {x}); }

void check_square_matrices(std::string_view op, const Tensor& x) {
  check_floating(op, x);
  if (x.rank() >= 2 && !differ(x.dim(-1), x.dim(-2))) return;
  fail("{}: the last two axes must hold square matrices, but the shape is {}.", op, x.shape());
}

TensorType solution_type(std::string_view op, const Tensor& matrix, const Tensor& rhs) {
  check_square_matrices(op, matrix);
  const int last = matrix.rank() - 1;
  if (!compatible(matrix.shape().subshape(0, last), rhs.shape().subshape(0, last))) {
    fail("{}: the matrices {} do not fit the right-hand sides {}.", op, matrix.shape(),
         rhs.shape());
  }
  return rhs.type();
}

LinearSystem broadcast_system(std::string_view op, const Tensor& matrix, const Tensor& rhs) {
  check_square_matrices(op, matrix);
  check_same_dtype(op, matrix, rhs);
  if (rhs.rank() < 2 || differ(rhs.dim(-2), matrix.dim(-1))) {
    fail("{}: the matrix is {}, so the right-hand side cannot be {}.", op, matrix.shape(),
         rhs.shape());
  }
  const auto batch_of = [](const Tensor& x) { return x.shape().subshape(0, x.rank() - 2); };
  const Shape a = batch_of(matrix);
  const Shape b = batch_of(rhs);
  if (a == b && a.fully_known()) return {matrix, rhs};
  // Only an op's result has an expression for each broadcast size that is not known.
  const Shape batch = a.fully_known() && b.fully_known() ? broadcast_shapes(op, a, b)
                                                         : (zeros(a) + zeros(b)).shape();
  const auto whole = [&](const Tensor& x) {
    Shape shape = batch;
    shape.append(Shape{x.dim(-2), x.dim(-1)});
    return broadcast_to(x, shape);
  };
  return {whole(matrix), whole(rhs)};
}

Tensor triangular_solve(const Tensor& matrix, const Tensor& rhs, bool lower, bool adjoint) {
  const LinearSystem system = broadcast_system("triangular_solve", matrix, rhs);
  return dispatch_widened(kTriangularSolve, {system.matrix, system.rhs}, {lower, adjoint});
}

Tensor cholesky_solve(const Tensor& factor, const Tensor& rhs) {
  return triangular_solve(factor, triangular_solve(factor, rhs), true, true);
}

Tensor logdet(const Tensor& x) { return 2 * reduce_sum(log(diag_part(cholesky(x))), -1); }

Tensor trace(const Tensor& x) { return reduce_sum(diag_part(x), -1); }

}  // namespace ef
