#include <gtest/gtest.h>

#include <cmath>

#include "eagerflow/autodiff/tape.h"
#include "eagerflow/core/error.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/probability/distribution_layers.h"
#include "eagerflow/probability/distributions.h"
#include "eagerflow/probability/variational_layers.h"

namespace ef {
namespace {

using distributions::Normal;

TEST(Distributions, FollowTheirVariables) {
  const Variable loc(constant(1.0F));
  const auto normal = make<Normal>({.loc = loc, .scale = 2});
  loc.assign(constant(3.0F));
  EXPECT_EQ(normal->sample({4, 2}).shape(), (Shape{4, 2}));
  EXPECT_NEAR(kl_divergence(*normal, *make<Normal>()).item(), 6 - std::log(2), 1e-5);
  EXPECT_THROW(normal->covariance(), Error);
}

TEST(VariationalLayers, MarkOnlyTheDefaultDivergenceForScaling) {
  const auto standard = make<DenseFlipout>({.units = 10, .activation = "relu"});
  const auto halved = [](Distribution& q, Distribution& p, const Tensor&) {
    return kl_divergence(q, p) / 2;
  };
  const auto custom = make<DenseFlipout>(
      {.units = 1, .kernel = {.divergence_fn = halved}, .bias = {.posterior_fn = nullptr}});
  EXPECT_EQ(custom(standard(ones({2, 3}))).shape(), (Shape{2, 1}));
  EXPECT_EQ(standard->class_name(), "DenseFlipout");
  EXPECT_EQ(standard->loss_terms().at(0).kind, LossTerm::Kind::DefaultDivergence);
  EXPECT_EQ(custom->loss_terms().at(0).kind, LossTerm::Kind::UserDivergence);
  EXPECT_EQ(custom->weights().size(), 2U);
}

TEST(DistributionLayers, OutputATensorThatCarriesTheDistribution) {
  const auto layer = make<DistributionLambda>({[](const Tensor& x) {
    return make<Normal>({x, 3});
  }});
  const Tensor output = layer(zeros({2}));
  EXPECT_EQ(distribution_of(output)->stddev().to_vector(), (std::vector<float>{3, 3}));
  EXPECT_FALSE(distribution_of(output + 1));
}

}  // namespace
}  // namespace ef
