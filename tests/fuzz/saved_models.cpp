// Saved models: loading one, and running what was loaded.
#include <optional>

#include "eagerflow/core/error.h"
#include "eagerflow/io/file.h"
#include "eagerflow/model/saved_model.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "target.h"

namespace ef::fuzz {
namespace {

constexpr const char* kModelFile = "eagerflow_model.safetensors";

/// Unknown sizes are those that the fixture's programs were written for.
Tensor argument_for(const TensorSpec& spec) {
  Shape shape = spec.shape.has_rank() ? spec.shape : Shape{none, none};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t size = shape[axis].value_or(shape.rank() == 4 ? 2 + axis % 3 * 2 : 6 - axis % 2);
    shape.set(axis, std::min<int64_t>(size, shape.rank() > 4 ? 2 : 12));
  }
  if (spec.dtype == DType::String) return broadcast_to(constant("12 \xC3\x89t\xC3\xA9"), shape);
  return cast(reshape(range(shape.size()) % 3, shape), spec.dtype);
}

void fuzz_saved_models(std::string_view input) {
  put_file(kModelFile, input);
  std::optional<SavedModel> model;
  if (!attempt([&] { model.emplace("."); })) return;
  for (const SavedFunction& function : model->functions()) {
    try {
      Outputs arguments;
      for (const TensorSpec& spec : function.inputs()) arguments.push_back(argument_for(spec));
      for (const Tensor& result : function.call(arguments)) digest(result);
    } catch (const Error& error) {
      // A graph is a program, which unlike its reader may ask for too much memory.
      if (error.kind() == ErrorKind::Internal) throw;
    }
  }
}

/// The fixture has every stored op. Each of its functions becomes a small file.
Seeds saved_model_seeds() {
  const SavedModel fixture(EAGERFLOW_TESTS_FOLDER "/python/export/saved_model_v1");
  Seeds seeds;
  for (const SavedFunction& function : fixture.functions()) {
    const ConcreteFunction traced(function.inputs(), [&](Inputs inputs) -> Nest {
      const Outputs results = function.call(inputs);
      return std::vector<Tensor>(results.begin(), results.end());
    });
    save_functions(".", {.functions = {{"f", traced}}});
    seeds.push_back(read_file_bytes(kModelFile));
  }
  return seeds;
}

}  // namespace

const Target kSavedModels{"saved_models", fuzz_saved_models, saved_model_seeds, true};

}  // namespace ef::fuzz
