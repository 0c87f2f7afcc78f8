#include "eagerflow/ops/linalg.h"

#include "bindings.h"
#include "eagerflow/ops/special.h"

namespace ef::python {

EF_BINDINGS(linalg) {
  def(m, "cholesky(input, name=None)",
      "The lower-triangular root of each positive definite matrix, and NaNs for any other.",
      &cholesky);
  def(m, "triangular_solve(~matrix, ~rhs, lower=True, adjoint=False, name=None)",
      "Solves `matrix @ result = rhs`, reading one triangle of `matrix`.", &triangular_solve);
  def(m, "cholesky_solve(~chol, ~rhs, name=None)",
      "Solves a positive definite system, given the `cholesky` of its matrix.", &cholesky_solve);
}

EF_BINDINGS(special) {
  def(m, "igamma(~a, ~x, name=None)", "The lower regularised incomplete gamma function.", &igamma);
  def(m, "igammac(~a, ~x, name=None)", "The upper regularised incomplete gamma function.",
      &igammac);
}

}  // namespace ef::python
