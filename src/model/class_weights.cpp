#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "eagerflow/nn/backend.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "model/training_state.h"
#include "nn/weighting.h"

namespace ef {

Nest with_class_weights(const Nest& data, const ClassWeights& class_weight) {
  const Batch batch = unpack_batch(data);
  const std::vector<Tensor> labels = batch.y.flatten();
  if (labels.size() != 1 || labels[0].dtype() == DType::String) {
    fail(ErrorKind::Value,
         "`class_weight` needs one tensor of numeric labels, but y is {}. For several outputs, "
         "use `sample_weight`.",
         to_string(batch.y));
  }
  const Step at_once(nullptr, Step::Mode::Immediate);
  Tensor classes = labels[0];
  if (classes.rank() > 1) {
    classes = classes.dim(-1) == 1 ? squeeze(classes, {-1}) : argmax(cast(classes, float32), -1);
  }
  std::vector<double> weights = classes.to_vector<double>();
  for (double& entry : weights) {
    const double number = std::nearbyint(entry);
    const auto found =
        std::find_if(class_weight.begin(), class_weight.end(),
                     [&](const auto& item) { return static_cast<double>(item.first) == number; });
    entry = found == class_weight.end() ? 1 : found->second;
  }
  Tensor result = cast(constant(weights, classes.shape()), floatx());
  if (!batch.sample_weight.is_none()) {
    const Tensor given = align_weights("class_weight", result, batch.sample_weight);
    result *= pad_rank(given, result.rank());
  }
  return pack_batch(batch.x, batch.y, result);
}

}  // namespace ef
