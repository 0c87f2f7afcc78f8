// The sentences that the text and the SVG forms of an Explanation share.
#pragma once

#include "eagerflow/runtime/explain.h"

namespace ef::wording {

/// A longer flush lists only its first kernels.
inline constexpr size_t kMostKernelsShown = 500;

std::string headline(const Explanation& explanation);
/// A few lines: the cause, the plan, and what changed.
std::vector<std::string> flush_summary(const Explanation& explanation, size_t index);
std::string stage_summary(const Explanation::TiledStage& stage);
/// "matmul", or "fused: add, relu".
std::string kernel_name(const Explanation::Kernel& kernel);
std::string layer_name(const Explanation::LayerTime& time);
std::string duration(double microseconds);

}  // namespace ef::wording
