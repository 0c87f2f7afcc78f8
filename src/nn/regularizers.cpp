#include "eagerflow/nn/regularizers.h"

#include <cmath>

#include "core/fail.h"
#include "eagerflow/nn/object_host.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "nn/builtin_classes.h"
#include "nn/option_checks.h"

namespace ef {
namespace {

void check_penalty_factor(const Object& owner, std::string_view option, double factor) {
  check_option(owner, std::isfinite(factor) && factor >= 0, option, "finite and not negative",
               factor);
}

}  // namespace

Tensor Regularizer::operator()(const Tensor& x) {
  return overridden(kCallPeer) ? call_peer_for_tensors(kCallPeer, {x}).tensor() : penalty(x);
}

Tensor Regularizer::penalty(const Tensor& x) { return zeros({}, x.dtype()); }

void L1L2::configure() {
  check_penalty_factor(*this, "l1", options_.l1);
  check_penalty_factor(*this, "l2", options_.l2);
}

Tensor L1L2::penalty(const Tensor& x) {
  const auto [l1, l2] = options_;
  if (l1 == 0) return l2 == 0 ? Regularizer::penalty(x) : l2 * reduce_sum(square(x));
  const Tensor absolute = l1 * reduce_sum(abs(x));
  return l2 == 0 ? absolute : absolute + l2 * reduce_sum(square(x));
}

void OrthogonalRegularizer::configure() {
  check_penalty_factor(*this, "factor", options_.factor);
  check_choice(*this, "mode", options_.mode, {"rows", "columns"});
}

Tensor OrthogonalRegularizer::penalty(const Tensor& x) {
  check_option(*this, x.rank() == 2, "x", "a matrix", x.shape());
  const Tensor vectors = l2_normalize(options_.mode == "rows" ? x : transpose(x), Axes(1));
  const int64_t count = vectors.dim(0).value();
  const Tensor cosines = matmul(vectors, vectors, false, true) * (1 - eye(count, x.dtype()));
  const double ordered_pairs = std::fmax(1, double(count) * double(count - 1));
  return options_.factor / ordered_pairs * reduce_sum(abs(cosines));
}

void register_regularizers() {
  register_class<Regularizer>("Regularizer", "function");
  register_class<L1>("L1");
  register_class<L2>("L2");
  register_class<L1L2>("L1L2");
  register_class<OrthogonalRegularizer>("OrthogonalRegularizer");
}

}  // namespace ef
