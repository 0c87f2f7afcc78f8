#include "eagerflow/model/saved_model.h"

#include <gtest/gtest.h>

#include "eagerflow/core/error.h"
#include "eagerflow/model/export.h"
#include "eagerflow/nn/layers/core.h"
#include "eagerflow/nn/layers/regularization.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"

namespace ef {
namespace {

/// Python wrote it. The signature "0" is a Keras model's, and the first two constants are its
/// input and what Python predicted.
TEST(SavedModel, PredictsWhatPythonDid) {
  const SavedModel model(EAGERFLOW_TESTS_FOLDER "/python/export/saved_model_v1");
  const std::vector<float> expected = model.constants()[1].to_vector();
  const std::vector<float> actual = model.signature("0")(model.constants()[0])[0].to_vector();
  ASSERT_EQ(actual.size(), 6);
  for (size_t i = 0; i < actual.size(); ++i) EXPECT_NEAR(actual[i], expected[i], 1e-5);
  EXPECT_THROW(model.signature("missing"), Error);
  EXPECT_THROW(model.signature("0")(constant(1.f)), Error);
}

TEST(SavedModel, AnExportedModelKeepsItsInputsAndDoesNotTrain) {
  const std::string folder = testing::TempDir() + "exported_model";
  const Tensor a = Input({2}, {.name = "a"}), b = Input({2}, {.name = "b"});
  Model model({a, b}, make<Dropout>({.rate = 0.5})(a) - 2 * b);
  export_model(model, folder);

  const SavedModel loaded(folder);
  EXPECT_EQ(loaded.signature().inputs()[1].name, "b");
  EXPECT_EQ(loaded.signature()(fill({3, 2}, 5), ones({3, 2}))[0].to_vector(), std::vector(6, 3.F));
  EXPECT_THROW(export_model(model, folder, {.input_signature = {{{none, 2}}}}), Error);
  Model unbuilt;
  EXPECT_THROW(export_model(unbuilt, folder), Error);
}

}  // namespace
}  // namespace ef
