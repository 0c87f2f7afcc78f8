#include "eagerflow/ops/special.h"

#include "cpu/incomplete_gamma.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/reduce.h"
#include "ops/support.h"

namespace ef {
namespace {

using cpu::IncompleteGamma;

template <double IncompleteGamma::*Part>
void run_incomplete_gamma(const KernelCall& call) {
  const View& out = call.outputs[0];
  parallel_for(out.count(), 100, [&](int64_t begin, int64_t end) {
    visit_float(out.dtype, [&]<class T>(T) {
      const T* a = call.inputs[0].as<const T>();
      const T* x = call.inputs[1].as<const T>();
      for (int64_t i = begin; i < end; ++i) {
        out.as<T>()[i] = static_cast<T>(cpu::incomplete_gamma(a[i], x[i]).*Part);
      }
    });
  });
}

template <int Sign>
void differentiate_incomplete_gamma(Backward& b) {
  const Tensor& a = b.input(0);
  const Tensor& x = b.input(1);
  const Tensor along_x = Sign * b.grad() * exp(xlogy(a - 1, x) - x - lgamma(a));
  if (b.needs(0)) b.set(0, multiply_no_nan(-along_x, gamma_quantile_slope(a, x)));
  if (b.needs(1)) b.set(1, along_x);
}

/// Inputs: a and x, of one shape.
constexpr Primitive gamma_primitive(std::string_view name, void (*kernel)(const KernelCall&),
                                    void (*gradient)(Backward&)) {
  return {.name = name,
          .infer = infer_like_first_input,
          .kernel = kernel,
          .gradient = gradient,
          .saved_inputs = 0b11,
          .split = split_by_rows<0, 0, 1>};
}

constexpr Primitive kIgamma = gamma_primitive(
    "igamma", run_incomplete_gamma<&IncompleteGamma::lower>, differentiate_incomplete_gamma<1>);
constexpr Primitive kIgammac = gamma_primitive(
    "igammac", run_incomplete_gamma<&IncompleteGamma::upper>, differentiate_incomplete_gamma<-1>);
constexpr Primitive kGammaQuantileSlope = gamma_primitive(
    "gamma_quantile_slope", run_incomplete_gamma<&IncompleteGamma::slope>, [](Backward&) {
      fail(ErrorKind::Lookup,
           "igamma and gamma samples have no second derivative by the concentration.");
    });

Tensor dispatch_gamma(const Primitive& primitive, const Tensor& a, const Tensor& x) {
  check_floating(primitive.name, a);
  check_same_dtype(primitive.name, a, x);
  return dispatch_widened(primitive, {a + zeros_like(x), x + zeros_like(a)});
}

}  // namespace

Tensor igamma(const Tensor& a, const Tensor& x) { return dispatch_gamma(kIgamma, a, x); }
Tensor igammac(const Tensor& a, const Tensor& x) { return dispatch_gamma(kIgammac, a, x); }
Tensor gamma_quantile_slope(const Tensor& a, const Tensor& x) {
  return dispatch_gamma(kGammaQuantileSlope, a, x);
}

Tensor lbeta(const Tensor& x) { return reduce_sum(lgamma(x), -1) - lgamma(reduce_sum(x, -1)); }

}  // namespace ef
