// What a C++ program can get wrong, and Python's cannot, is an error or a report that says so.
#include <gtest/gtest.h>

#include <cmath>
#include <sstream>

#include "eagerflow/eagerflow.h"

namespace ef {
namespace {

testing::AssertionResult fails_with(std::string_view words, FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(words) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

TEST(Mistakes, AnUnconnectedGradientIsNoTensor) {
  const Variable w(ones({2, 2}));
  const Tensor loss = reduce_sum(w);
  GradientTape too_late;
  const Tensor gradient = too_late.gradient(loss, w);
  EXPECT_TRUE(fails_with("gradient is None", [&] { assign_sub(w, gradient); }));
  EXPECT_TRUE(fails_with("None", [&] { matmul(gradient, w); }));
  EXPECT_TRUE(fails_with("None", [&] { reduce_sum(gradient); }));
  EXPECT_TRUE(fails_with("None", [&] { gradient.values<float>(); }));
}

TEST(Mistakes, AnUnbuiltWeightIsNoVariable) {
  const Dense dense({.units = 1});
  EXPECT_TRUE(fails_with("build()", [&] { dense.kernel.value(); }));
  EXPECT_TRUE(fails_with("build()", [&] { dense.kernel.shape(); }));
  EXPECT_TRUE(fails_with("build()", [&] { dense.kernel.assign(ones({1})); }));
  EXPECT_TRUE(fails_with("ef::make", [] { Handle<Dense>()(ones({1, 1})); }));
}

TEST(Mistakes, ADatasetsFunctionTakesEveryPart) {
  const Tensor x = ones({1});
  const auto of_two = [](const Tensor& a, const Tensor& b) { return Nest{a, b}; };
  for (const Nest& parts : {Nest(x), Nest{x, x, x}}) {
    const Dataset pairs = Dataset::from_tensor_slices(parts).map(of_two);
    EXPECT_TRUE(fails_with("takes 2 arguments", [&] { pairs.get_single_element(); }));
  }
}

class WithStrayLayer : public Model {
 public:
  explicit WithStrayLayer(bool adopts) {
    if (adopts) track(stray_);
  }
  Tensor forward(const Tensor& x) override { return stray_(x); }

 private:
  Handle<Dense> stray_ = make<Dense>({.units = 1}, {.name = "stray"});
};

TEST(Mistakes, ALayerThatIsNoMemberIsReported) {
  for (const bool adopts : {false, true}) {
    WithStrayLayer model(adopts);
    model.compile({.loss = "mse"});
    testing::internal::CaptureStderr();
    model.fit(ones({2, 1}), ones({2, 1}), {.verbose = Verbosity::Silent});
    const std::string report = testing::internal::GetCapturedStderr();
    EXPECT_EQ(report.find("stray/kernel") == std::string::npos, adopts) << report;
  }
}

TEST(Conveniences, ADistributionMayLiveOnTheStack) {
  distributions::Normal wide({.loc = 0, .scale = 2}), standard({.loc = 0, .scale = 1});
  EXPECT_NEAR(kl_divergence(wide, standard).item(), 1.5 - std::log(2), 1e-6);
  EXPECT_EQ(distributions::Normal({.loc = 0, .scale = 1}).sample({3}).dtype(), float32);
  EXPECT_NEAR(distributions::Uniform({.low = 0, .high = 1}).mean().item(), 0.5, 1e-6);
}

TEST(Conveniences, TensorsAreIndexedAndPrinted) {
  const Tensor x = reshape(range(6), {2, 3});
  std::ostringstream text;
  text << format_elements(x[-1]) << x[{Slice{}, 0, newaxis}].shape() << x.dim(1) << x.dtype();
  EXPECT_EQ(text.str(), "[3 4 5](2, 1)3int32");
  EXPECT_EQ(reduce_sum(Nest(x) - 1).item<int>(), 9);
}

}  // namespace
}  // namespace ef
