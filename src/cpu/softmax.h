// Softmax and its kin over the last axis, for float32 and float64.
#pragma once

#include "eagerflow/core/view.h"

namespace ef::cpu {

/// The labels of a cross-entropy are shaped like the logits, or are valid int32 or int64 class
/// numbers, one for each row.
enum class SoftmaxKind : uint8_t {
  Softmax,               // logits
  LogSoftmax,            // logits
  SoftmaxGradient,       // the softmax, its gradient
  CrossEntropy,          // logits, labels; gives one value for each row
  CrossEntropyGradient,  // logits, labels, the gradient of each row's value
  SigmoidCrossEntropy,   // logits, labels; element by element
};

void run_softmax(SoftmaxKind kind, std::span<const View> inputs, const View& output);

}  // namespace ef::cpu
