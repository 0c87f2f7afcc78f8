#include "eagerflow/model/saved_model.h"

#include <gtest/gtest.h>

#include "eagerflow/core/error.h"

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

}  // namespace
}  // namespace ef
