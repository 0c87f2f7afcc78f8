#include <algorithm>

#include "core/fail.h"
#include "runtime/explain/wording.h"

namespace ef {
namespace wording {
namespace {

std::string counted(int64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

}  // namespace

std::string duration(double microseconds) {
  return microseconds < 1000 ? fmt::format("{:.1f} us", microseconds)
                             : fmt::format("{:.2f} ms", microseconds / 1000);
}

std::string headline(const Explanation& explanation) {
  if (explanation.steps == 0) return "No step has run yet.";
  if (explanation.immediate) {
    return fmt::format("Step {} ran each op at once, because it was asked to run eagerly.",
                       explanation.steps);
  }
  double total = 0;
  for (const Explanation::LayerTime& time : explanation.layers) total += time.microseconds;
  const bool all_shown = explanation.flush_count == explanation.flushes.size();
  return fmt::format("Step {}: {}, {} in {}.", explanation.steps,
                     counted(explanation.flush_count, "flush", "flushes"), duration(total),
                     all_shown ? "kernels" : "the kernels shown");
}

std::vector<std::string> flush_summary(const Explanation& explanation, size_t index) {
  const Explanation::Flush& flush = explanation.flushes[index];
  const bool last = index + 1 == explanation.flushes.size();
  std::vector<std::string> lines{fmt::format(
      "Flush {}, because {}.", last ? explanation.flush_count : index + 1, flush.cause)};
  const std::string ops = counted(flush.op_count, "op", "ops");
  if (flush.compiled) {
    lines.push_back(fmt::format("A plan ran {} as {}, with {} KiB of temporary memory.", ops,
                                counted(std::ssize(flush.kernels), "kernel", "kernels"),
                                (flush.temporary_bytes + 1023) / 1024));
  } else {
    lines.push_back(
        fmt::format("A new trace of {} ran op by op. It is compiled if it repeats.", ops));
  }
  if (!flush.changed_at.empty()) {
    lines.push_back(
        fmt::format("Step {} departed from the step before at {}: other shapes or other ops.",
                    flush.changed_in_step, flush.changed_at));
  }
  if (flush.kernels.size() > kMostKernelsShown) {
    lines.push_back(fmt::format("The first {} kernels are shown.", kMostKernelsShown));
  }
  return lines;
}

std::string stage_summary(const Explanation::TiledStage& stage) {
  return fmt::format("tiled: {} of {} rows at a time, on {}", stage.tile_rows, stage.rows,
                     counted(stage.threads, "thread", "threads"));
}

std::string kernel_name(const Explanation::Kernel& kernel) {
  std::string name = kernel.ops.size() > 1 ? "fused: " : "";
  for (size_t i = 0; i < kernel.ops.size(); ++i) name += (i > 0 ? ", " : "") + kernel.ops[i];
  return name;
}

std::string layer_name(const Explanation::LayerTime& time) {
  return time.layer.empty() ? "(outside any layer)" : time.layer;
}

}  // namespace wording

namespace {

std::string kernel_table(const Explanation::Flush& flush) {
  const size_t count = std::min(flush.kernels.size(), wording::kMostKernelsShown);
  size_t layer_width = 0;
  size_t result_width = 0;
  for (size_t i = 0; i < count; ++i) {
    layer_width = std::max(layer_width, flush.kernels[i].layer.size());
    result_width = std::max(result_width, flush.kernels[i].result.size());
  }
  std::string text;
  auto stage = flush.tiled_stages.begin();
  for (int i = 0; i < count; ++i) {
    const bool tiled = stage != flush.tiled_stages.end() && i >= stage->begin;
    if (tiled && i == stage->begin) text += fmt::format("  + {}\n", wording::stage_summary(*stage));
    const Explanation::Kernel& kernel = flush.kernels[i];
    text += fmt::format("  {} {:>9}  {:<{}}  {:<{}}  {}\n", tiled ? '|' : ' ',
                        wording::duration(kernel.microseconds), kernel.layer, layer_width,
                        kernel.result, result_width, wording::kernel_name(kernel));
    if (tiled && i + 1 == stage->end) ++stage;
  }
  return text;
}

}  // namespace

std::string to_string(const Explanation& explanation) {
  std::string text = wording::headline(explanation) + "\n";
  for (size_t index = 0; index < explanation.flushes.size(); ++index) {
    text += "\n";
    for (const std::string& line : wording::flush_summary(explanation, index)) text += line + "\n";
    text += kernel_table(explanation.flushes[index]);
  }
  if (!explanation.layers.empty()) text += "\nTime by layer, forward and backward:\n";
  for (const Explanation::LayerTime& time : explanation.layers) {
    text += fmt::format("    {:>9}  {}\n", wording::duration(time.microseconds),
                        wording::layer_name(time));
  }
  return text;
}

}  // namespace ef
