#include "eagerflow/nn/registry.h"

#include "eagerflow/probability/distribution_layers.h"
#include "eagerflow/probability/distributions.h"
#include "eagerflow/probability/variational_layers.h"

namespace ef {
namespace {

void register_distributions() {
  namespace d = distributions;
  register_class<Distribution>("Distribution");
  register_class<d::Normal>("Normal");
  register_class<d::Uniform>("Uniform");
  register_class<d::Gamma>("Gamma");
  register_class<d::Deterministic>("Deterministic");
  register_class<d::Bernoulli>("Bernoulli");
  register_class<d::Categorical>("Categorical");
  register_class<d::Poisson>("Poisson");
  register_class<d::MultivariateNormalDiag>("MultivariateNormalDiag");
  register_class<d::MultivariateNormalTriL>("MultivariateNormalTriL");
  register_class<d::MultivariateNormalFullCovariance>("MultivariateNormalFullCovariance");
  register_class<d::Independent>("Independent");
  register_class<d::Sample>("Sample");
  register_class<d::MixtureSameFamily>("MixtureSameFamily");
  register_class<DeferredTensor>("DeferredTensor");
}

void register_probabilistic_layers() {
  register_class<MeanField>("MeanField");
  register_class<DenseFlipout>("DenseFlipout");
  register_class<DenseReparameterization>("DenseReparameterization");
  register_class<DenseLocalReparameterization>("DenseLocalReparameterization");
  register_class<DenseVariational>("DenseVariational");
  register_class<Conv1DFlipout>("Conv1DFlipout", "Convolution1DFlipout");
  register_class<Conv2DFlipout>("Conv2DFlipout", "Convolution2DFlipout");
  register_class<Conv3DFlipout>("Conv3DFlipout", "Convolution3DFlipout");
  register_class<Conv1DReparameterization>("Conv1DReparameterization");
  register_class<Conv2DReparameterization>("Conv2DReparameterization");
  register_class<Conv3DReparameterization>("Conv3DReparameterization");
  register_class<DistributionLambda>("DistributionLambda");
  register_class<IndependentNormal>("IndependentNormal");
  register_class<IndependentBernoulli>("IndependentBernoulli");
  register_class<MultivariateNormalTriLLayer>("MultivariateNormalTriL");
  register_class<VariableLayer>("VariableLayer");
  register_class<KLDivergenceRegularizer>("KLDivergenceRegularizer");
}

}  // namespace

void register_probability_classes() {
  static const bool done = (register_distributions(), register_probabilistic_layers(), true);
  static_cast<void>(done);
}

}  // namespace ef
