// Decompositions, and what follows from them. The primitives take and give float64.
#include "cpu/decompositions.h"

#include <atomic>
#include <limits>

#include "cpu/triangular.h"
#include "eagerflow/core/host.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/linalg.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"
#include "ops/linear_systems.h"

namespace ef {
namespace {

Tensor as_wide_matrices(std::string_view op, const Tensor& x) {
  check_floating(op, x);
  if (x.rank() < 2) fail("{}: the input must hold matrices, but its shape is {}.", op, x.shape());
  return cast(x, float64);
}

Tensor as_wide_square(std::string_view op, const Tensor& x) {
  check_square_matrices(op, x);
  return cast(x, float64);
}

/// The type with x's batch axes, then `tail`.
TensorType per_matrix(const Tensor& x, const Shape& tail) {
  return {float64, replace_axes(x.shape(), x.rank() - 2, x.rank(), tail)};
}

/// Calls `body` with a function that gives one matrix's share of any tensor with the same batch.
template <class Body>
void for_each_in_batch(const View& matrices, const Body& body) {
  const int64_t batch = matrices.count(0, matrices.rank() - 2);
  const auto size = static_cast<double>(matrices.dim(-1) + matrices.dim(-2));
  parallel_for(batch, 300 + 0.1 * size * size * size, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      body([&](const View& x) { return x.as<double>() + x.count() / batch * i; });
    }
  });
}

Tensor grad_or_zeros(const Backward& b, int index) {
  return b.grad(index).defined() ? b.grad(index) : zeros_like(b.output(index));
}

/// Element (i, j) is 1 / (x[j] - x[i]), or zero where those are equal.
Tensor inverse_gaps(const Tensor& x) {
  return divide_no_nan(1, expand_dims(x, -2) - expand_dims(x, -1));
}

/// The lower triangle of `x`, mirrored.
Tensor mirrored_lower(const Tensor& x) {
  const Tensor lower = band_part(x, -1, 0);
  return set_diag(lower + matrix_transpose(lower), diag_part(x));
}

constexpr Primitive kSolve{
    .name = "solve",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          outputs.push_back(solution_type("solve", inputs[0], inputs[1]));
        },
    .evaluate = [](Inputs inputs, const Attrs&) -> Outputs {
      const Tensor result = Tensor::empty(float64, inputs[1].shape());
      if (result.size() == 0) return {result};
      const View matrix = inputs[0].view(), rhs = inputs[1].view(), out = result.view();
      std::atomic<bool> singular = false;
      const BlockingRegion region(matrix.count() > 1000);
      for_each_in_batch(matrix, [&](const auto& part) {
        if (!cpu::solve(part(matrix), rhs.dim(-2), part(rhs), rhs.dim(-1), part(out)))
          singular = true;
      });
      if (singular) fail("solve: a matrix of the input {} is not invertible.", inputs[0].shape());
      return {result};
    },
    .gradient =
        [](Backward& b) {
          const Tensor of_rhs = solve(b.input(0), b.grad(), true);
          if (b.needs(0)) b.set(0, -matmul(of_rhs, b.output(), false, true));
          if (b.needs(1)) b.set(1, of_rhs);
        },
    .saved_inputs = 0b1,
    .saved_outputs = 0b1,
};

constexpr Primitive kLogDeterminant{
    .name = "log_determinant",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          check_square_matrices("slogdet", inputs[0]);
          for (int i = 0; i < 2; ++i) outputs.push_back(per_matrix(inputs[0], {}));
        },
    .kernel =
        [](const KernelCall& call) {
          const View& x = call.inputs[0];
          for_each_in_batch(x, [&](const auto& part) {
            double &sign = *part(call.outputs[0]) = 1, &magnitude = *part(call.outputs[1]) = 0;
            if (x.dim(-1) > 0) cpu::log_determinant(part(x), x.dim(-1), sign, magnitude);
          });
        },
    .gradient =
        [](Backward& b) {
          if (!b.grad(1).defined()) return;
          b.set(0, expand_dims(expand_dims(b.grad(1), -1), -1) * inv(b.input(0), true));
        },
    .saved_inputs = 0b1,
};

/// Attrs: whether to give the vectors too.
constexpr Primitive kSymmetricEigen{
    .name = "symmetric_eigen",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          check_square_matrices("eigh", inputs[0]);
          outputs.push_back(per_matrix(inputs[0], {inputs[0].dim(-1)}));
          if (attrs[0] != 0) outputs.push_back(inputs[0].type());
        },
    .kernel =
        [](const KernelCall& call) {
          for_each_in_batch(call.inputs[0], [&](const auto& part) {
            cpu::symmetric_eigen(part(call.inputs[0]), call.inputs[0].dim(-1),
                                 part(call.outputs[0]),
                                 call.attrs[0] != 0 ? part(call.outputs[1]) : nullptr);
          });
        },
    .gradient =
        [](Backward& b) {
          const bool has_vectors = b.attrs()[0] != 0;
          const Tensor v = has_vectors ? b.output(1) : eigh(b.input(0)).vectors;
          Tensor inner = diag(grad_or_zeros(b, 0));
          if (has_vectors && b.grad(1).defined()) {
            inner += inverse_gaps(b.output(0)) * matmul(v, b.grad(1), true);
          }
          const Tensor full = matmul(matmul(v, inner), v, false, true);
          b.set(0, set_diag(band_part(full + matrix_transpose(full), -1, 0), diag_part(full)));
        },
    .saved_inputs = 0b1,
    .saved_outputs = 0b11,
};

void check_thin_for_gradient(std::string_view op, const Tensor& basis, const Dim& thin) {
  if (!differ(basis.dim(-1), thin)) return;
  fail(ErrorKind::NotImplemented, "{}: the gradient needs full_matrices=False.", op);
}

/// For a square `r`.
Tensor tall_qr_gradient(const Tensor& q, const Tensor& r, const Tensor& dq, const Tensor& dr) {
  const Tensor middle = mirrored_lower(matmul(r, dr, false, true) - matmul(dq, q, true));
  return matrix_transpose(triangular_solve(r, matrix_transpose(dq + matmul(q, middle)), false));
}

void qr_gradient(Backward& b) {
  const Tensor &q = b.output(0), &r = b.output(1);
  const Tensor dq = grad_or_zeros(b, 0), dr = grad_or_zeros(b, 1);
  const Dim inner = min_dim(q.dim(-2), r.dim(-1));
  check_thin_for_gradient("qr", q, inner);
  const auto left = [&](const Tensor& x) { return slice_axis(x, -1, 0, inner); };
  const auto right = [&](const Tensor& x) { return slice_axis(x, -1, inner, r.dim(-1) - inner); };
  const Tensor through_rest = matmul(right(b.input(0)), right(dr), false, true);
  b.set(0, concat({tall_qr_gradient(q, left(r), dq + through_rest, left(dr)), matmul(q, right(dr))},
                  -1));
}

/// Attrs: full_matrices.
constexpr Primitive kQr{
    .name = "qr",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          const Dim rows = inputs[0].dim(-2), columns = inputs[0].dim(-1);
          const Dim inner = attrs[0] != 0 ? rows : min_dim(rows, columns);
          outputs.push_back(per_matrix(inputs[0], {rows, inner}));
          outputs.push_back(per_matrix(inputs[0], {inner, columns}));
        },
    .kernel =
        [](const KernelCall& call) {
          const View &x = call.inputs[0], &q = call.outputs[0];
          for_each_in_batch(x, [&](const auto& part) {
            cpu::qr(part(x), x.dim(-2), x.dim(-1), q.dim(-1), part(q), part(call.outputs[1]));
          });
        },
    .gradient = qr_gradient,
    .saved_inputs = 0b1,
    .saved_outputs = 0b11,
};

/// What the gradient of one side's vectors adds to that of the matrix, if they are on its left.
Tensor through_singular_vectors(const Tensor& s, const Tensor& own, const Tensor& other,
                                const Tensor& gradient) {
  check_thin_for_gradient("svd", own, s.dim(-1));
  const Tensor projected = matmul(own, gradient, true);
  const Tensor row = expand_dims(s, -2);
  const Tensor within = inverse_gaps(square(s)) * (projected - matrix_transpose(projected)) * row;
  const Tensor beyond = divide_no_nan(gradient - matmul(own, projected), row);
  return matmul(matmul(own, within) + beyond, other, false, true);
}

void svd_gradient(Backward& b) {
  const Tensor& s = b.output(0);
  const bool has_vectors = b.attrs()[1] != 0;
  const Svd parts = has_vectors ? Svd{s, b.output(1), b.output(2)} : svd(b.input(0));
  const Tensor u = slice_axis(parts.u, -1, 0, s.dim(-1)), v = slice_axis(parts.v, -1, 0, s.dim(-1));
  Tensor total = matmul(u * expand_dims(grad_or_zeros(b, 0), -2), v, false, true);
  if (has_vectors && b.grad(1).defined())
    total += through_singular_vectors(s, parts.u, v, b.grad(1));
  if (has_vectors && b.grad(2).defined()) {
    total += matrix_transpose(through_singular_vectors(s, parts.v, u, b.grad(2)));
  }
  b.set(0, total);
}

/// Attrs: full_matrices, and whether to give the vectors too.
constexpr Primitive kSvd{
    .name = "svd",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          const Tensor& x = inputs[0];
          const Dim count = min_dim(x.dim(-2), x.dim(-1));
          if (attrs[0] != 0 && count == 0) fail("svd: {} has no full matrices.", x.shape());
          outputs.push_back(per_matrix(x, {count}));
          for (int axis = -2; axis < 0 && attrs[1] != 0; ++axis) {
            outputs.push_back(per_matrix(x, {x.dim(axis), attrs[0] != 0 ? x.dim(axis) : count}));
          }
        },
    .kernel =
        [](const KernelCall& call) {
          const View& x = call.inputs[0];
          for_each_in_batch(x, [&](const auto& part) {
            const auto output = [&](size_t i) {
              return i < call.outputs.size() ? part(call.outputs[i]) : nullptr;
            };
            cpu::svd(part(x), x.dim(-2), x.dim(-1), call.attrs[0] != 0, output(0), output(1),
                     output(2));
          });
        },
    .gradient = svd_gradient,
    .saved_inputs = 0b1,
    .saved_outputs = 0b111,
};

/// Below this share of the greatest singular value, others are rounding errors.
Tensor rounding_share(const Tensor& x, double factor) {
  const double epsilon = x.dtype() == float64 ? std::numeric_limits<double>::epsilon()
                                              : std::numeric_limits<float>::epsilon();
  return factor * epsilon * cast(dim_tensor(max_dim(x.dim(-1), x.dim(-2))), x.dtype());
}

}  // namespace

Tensor solve(const Tensor& matrix, const Tensor& rhs, bool adjoint) {
  const auto [a, b] = broadcast_system("solve", matrix, rhs);
  const Tensor wide = cast(adjoint ? matrix_transpose(a) : a, float64);
  return cast(dispatch(kSolve, {wide, cast(b, float64)}), matrix.dtype());
}

Tensor inv(const Tensor& x, bool adjoint) {
  check_square_matrices("inv", x);
  return solve(x, broadcast_to(eye(x.dim(-1), x.dtype()), x.shape()), adjoint);
}

LogDeterminant slogdet(const Tensor& x) {
  const Outputs parts = dispatch_all(kLogDeterminant, {as_wide_square("slogdet", x)});
  return {cast(stop_gradient(parts[0]), x.dtype()), cast(parts[1], x.dtype())};
}

Tensor det(const Tensor& x) {
  const LogDeterminant parts = slogdet(as_wide_square("det", x));
  return cast(parts.sign * exp(parts.log_magnitude), x.dtype());
}

Eigenpairs eigh(const Tensor& x) {
  const Outputs parts = dispatch_all(kSymmetricEigen, {as_wide_square("eigh", x)}, {true});
  return {cast(parts[0], x.dtype()), cast(parts[1], x.dtype())};
}

Tensor eigvalsh(const Tensor& x) {
  return cast(dispatch(kSymmetricEigen, {as_wide_square("eigvalsh", x)}, {false}), x.dtype());
}

Qr qr(const Tensor& x, bool full_matrices) {
  const Outputs parts = dispatch_all(kQr, {as_wide_matrices("qr", x)}, {full_matrices});
  return {cast(parts[0], x.dtype()), cast(parts[1], x.dtype())};
}

Svd svd(const Tensor& x, bool full_matrices) {
  const Outputs parts = dispatch_all(kSvd, {as_wide_matrices("svd", x)}, {full_matrices, true});
  return {cast(parts[0], x.dtype()), cast(parts[1], x.dtype()), cast(parts[2], x.dtype())};
}

Tensor singular_values(const Tensor& x) {
  return cast(dispatch(kSvd, {as_wide_matrices("svd", x)}, {false, false}), x.dtype());
}

Tensor pinv(const Tensor& x, const Tensor& cutoff) {
  const auto [s, u, v] = svd(x);
  const Tensor share = cutoff.defined() ? expand_dims(cutoff, -1) : rounding_share(x, 10);
  const Tensor kept = where(s > share * reduce_max(s, -1, true), s, 0);
  return matmul(divide_no_nan(v, expand_dims(kept, -2)), u, false, true);
}

Tensor matrix_rank(const Tensor& x, const Tensor& tolerance) {
  const Tensor s = singular_values(x);
  const Tensor least =
      tolerance.defined() ? tolerance : rounding_share(x, 1) * reduce_max(s, -1, true);
  return count_nonzero(s > least, -1, false, int32);
}

Tensor lstsq(const Tensor& matrix, const Tensor& rhs, double l2_regularizer) {
  check_same_dtype("lstsq", matrix, rhs);
  const Tensor a = as_wide_matrices("lstsq", matrix), b = as_wide_matrices("lstsq", rhs);
  const Dim excess = a.dim(-1) - a.dim(-2);
  if (!excess.known() && l2_regularizer == 0) return cast(matmul(pinv(a), b), matrix.dtype());
  const bool wide = excess.value_or(0) > 0;
  const Tensor gram = matmul(a, a, !wide, wide);
  const Tensor damped = set_diag(gram, diag_part(gram) + l2_regularizer);
  return cast(wide ? matmul(a, solve(damped, b), true) : solve(damped, matmul(a, b, true)),
              matrix.dtype());
}

}  // namespace ef
