#include "eagerflow/ops/index.h"
#include "eagerflow/ops/linalg.h"
#include "eagerflow/ops/matmul.h"
#include "probability/formulas.h"

namespace ef::distributions {

/// The parameters' values at one use.
struct MultivariateNormal::Affine {
  Tensor diagonal() const { return is_diagonal ? scale : diag_part(scale); }
  Tensor matrix() const { return is_diagonal ? diag(scale) : scale; }
  Tensor log_determinant() const { return reduce_sum(log(abs(diagonal())), -1); }

  Tensor times(const Tensor& vectors) const {
    if (is_diagonal) return scale * vectors;
    return scale.rank() == 2 && vectors.rank() > 1 ? matmul(vectors, scale, false, true)
                                                   : matvec(scale, vectors);
  }

  /// The inverse of times().
  Tensor solve(const Tensor& vectors) const {
    if (is_diagonal) return vectors / scale;
    if (scale.rank() > 2) return squeeze(triangular_solve(scale, expand_dims(vectors, -1)), {-1});
    const Tensor columns = transpose(reshape(vectors, {-1, vectors.dim(-1)}));
    return reshape(transpose(triangular_solve(scale, columns)), vectors.shape());
  }

  Tensor loc;
  Tensor scale;
  bool is_diagonal;
};

Tensor MultivariateNormal::scale_from(const Tensor& matrix) const {
  return band_part(matrix, -1, 0);
}

Tensor MultivariateNormalFullCovariance::scale_from(const Tensor& matrix) const {
  return cholesky(matrix);
}

void MultivariateNormal::configure_parameters(Parameter& loc, Parameter& spread) {
  if (!loc.defined() && !spread.defined()) {
    fail(ErrorKind::Value, "{} needs a `loc`, a scale or both.", class_name());
  }
  adopt_parameters({&loc, &spread});
}

Shape MultivariateNormal::compute_event_shape() {
  const Shape own = spread().shape();
  const Shape mean = loc().shape();
  const bool matrix = spread_rank() == 2;
  const bool valid = spread().defined() ? own.rank() >= spread_rank() : mean.rank() > 0;
  if (!valid || (matrix && spread().defined() && differ(own[-1], own[-2]))) {
    fail(ErrorKind::Value, "{} needs a vector and a {}, but the shapes are {} and {}.",
         class_name(), matrix ? "square matrix" : "vector", mean, own);
  }
  if (!spread().defined()) return {mean[-1]};
  if (mean.rank() == 0 || mean[-1] == 1) return {own[-1]};
  if (differ(mean[-1], own[-1])) {
    fail(ErrorKind::Value, "{}: `loc` has shape {}, which does not fit the scale's, {}.",
         class_name(), mean, own);
  }
  return {merge(own[-1], mean[-1])};
}

Shape MultivariateNormal::compute_batch_shape() {
  compute_event_shape();
  const auto leading = [](const Shape& shape, int event_rank) {
    return shape.subshape(0, std::max(shape.rank() - event_rank, 0));
  };
  return joint_shape("MultivariateNormal", leading(loc().shape(), 1),
                     leading(spread().shape(), spread_rank()));
}

MultivariateNormal::Affine MultivariateNormal::read_affine() {
  const Shape event = compute_event_shape();
  const Tensor mean = loc().defined() ? loc().value() : zeros(event, dtype_);
  Affine affine{widened_to(mean, joint_shape("MultivariateNormal", mean.shape(), event)),
                spread().defined() ? spread().value() : ones(event, dtype_),
                !spread().defined() || spread_rank() == 1};
  if (!affine.is_diagonal) affine.scale = scale_from(affine.scale);
  return affine;
}

void MultivariateNormal::check_parameters() {
  require(abs(read_affine().diagonal()) > 0, "the covariance must be positive definite");
}

Tensor MultivariateNormal::draw(const Shape& sample_shape, const Value& seed) {
  const Affine affine = read_affine();
  return affine.loc +
         affine.times(random_normal(whole_shape(sample_shape), 0, 1, dtype_, key_for(seed)));
}

Tensor MultivariateNormal::compute(Quantity quantity, const Tensor& x) {
  const Affine affine = read_affine();
  const auto size = [&] { return cast(dim_tensor(affine.loc.dim(-1)), dtype_); };
  switch (quantity) {
    case Quantity::LogProb:
      return -0.5 * reduce_sum(square(affine.solve(x - affine.loc)), -1) -
             (affine.log_determinant() + kHalfLogTwoPi * size());
    case Quantity::Mean:
    case Quantity::Mode:
      return affine.loc;
    case Quantity::Variance:
      return affine.is_diagonal ? square(affine.scale) : reduce_sum(square(affine.scale), -1);
    case Quantity::Stddev:
      return affine.is_diagonal ? abs(affine.scale) : Tensor();
    case Quantity::Covariance:
      return affine.is_diagonal ? diag(square(affine.scale))
                                : matmul(affine.scale, affine.scale, false, true);
    case Quantity::Entropy:
      return affine.log_determinant() + (0.5 + kHalfLogTwoPi) * size();
    default:
      return {};
  }
}

Tensor MultivariateNormal::divergence_to(Distribution& other) {
  auto* normal = dynamic_cast<MultivariateNormal*>(&other);
  if (!normal) return {};
  const Affine a = read_affine();
  const Affine b = normal->read_affine();
  if (differ(a.loc.dim(-1), b.loc.dim(-1))) {
    fail(ErrorKind::Value, "kl_divergence: the event shapes differ: {} and {}.", event_shape(),
         other.event_shape());
  }
  const Tensor spreads = a.is_diagonal && b.is_diagonal
                             ? square(a.scale / b.scale)
                             : reduce_sum(square(triangular_solve(b.matrix(), a.matrix())), -1);
  return b.log_determinant() - a.log_determinant() +
         0.5 * reduce_sum(spreads - 1 + square(b.solve(b.loc - a.loc)), -1);
}

}  // namespace ef::distributions
