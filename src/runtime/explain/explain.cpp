#include "eagerflow/runtime/explain.h"

#include <algorithm>

#include "core/fail.h"
#include "runtime/step_log.h"

namespace ef {
namespace {

std::string describe_cause(const Segment& segment) {
  switch (segment.cause) {
    case FlushCause::StepEnded:
      return "the step ended";
    case FlushCause::ValueRead:
      return segment.flushed_at.empty() ? "a value was read"
                                        : "a value was read at " + segment.flushed_at;
    case FlushCause::TraceFull:
      return "the trace reached its greatest length";
    case FlushCause::OtherThread:
      break;
  }
  return "another thread read a value";
}

void add_layer_time(std::vector<Explanation::LayerTime>& layers, const std::string& layer,
                    double microseconds) {
  const auto found = std::find_if(layers.begin(), layers.end(),
                                  [&](const auto& known) { return known.layer == layer; });
  if (found == layers.end()) {
    layers.push_back({layer, microseconds});
  } else {
    found->microseconds += microseconds;
  }
}

Explanation::Kernel describe_kernel(const Segment& segment, size_t index, std::span<const int> ops,
                                    std::vector<Explanation::LayerTime>& layers) {
  Explanation::Kernel kernel;
  if (index < segment.nanoseconds.size()) {
    kernel.microseconds = static_cast<double>(segment.nanoseconds[index]) / 1000;
  }
  for (int op : ops) {
    kernel.ops.emplace_back(segment.primitives[op]->name);
    const std::string layer = segment.labels[op] ? segment.labels[op]->text : "";
    if (kernel.layer.empty()) kernel.layer = layer;
    add_layer_time(layers, layer, kernel.microseconds / static_cast<double>(ops.size()));
  }
  return kernel;
}

Explanation::Flush describe_flush(const Segment& segment,
                                  std::vector<Explanation::LayerTime>& layers) {
  Explanation::Flush flush{.cause = describe_cause(segment),
                           .compiled = static_cast<bool>(segment.plan),
                           .changed_at = segment.changed_at,
                           .changed_in_step = segment.changed_in_step,
                           .op_count = static_cast<int>(segment.primitives.size())};
  if (!segment.plan) {
    for (int op = 0; op < flush.op_count; ++op) {
      flush.kernels.push_back(describe_kernel(segment, op, {&op, 1}, layers));
    }
    return flush;
  }
  const Plan& plan = *segment.plan;
  flush.temporary_bytes = plan.arena_bytes;
  for (const Plan::Kernel& planned : plan.kernels) {
    Explanation::Kernel kernel =
        describe_kernel(segment, flush.kernels.size(), planned.computation.ops, layers);
    const TensorType& result = planned.operands[planned.input_count].type;
    kernel.result = fmt::format("{} {}", result.dtype, result.shape);
    kernel.sources = planned.sources;
    flush.kernels.push_back(std::move(kernel));
  }
  for (const Plan::Stage& stage : plan.stages) {
    if (stage.tile_rows == 0) continue;
    flush.tiled_stages.push_back({static_cast<int>(stage.begin), static_cast<int>(stage.end),
                                  stage.rows, stage.tile_rows, stage.parts});
  }
  return flush;
}

}  // namespace

Explanation explain(const StepLog& log) {
  StepLog::State& state = log.state();
  if (state.in_use.test_and_set(std::memory_order_acquire)) {
    fail(ErrorKind::Runtime, "explain: the step is still running. Call explain after it returns.");
  }
  struct Release {
    std::atomic_flag& flag;
    ~Release() { flag.clear(std::memory_order_release); }
  } const release{state.in_use};

  Explanation explanation{.steps = state.steps,
                          .immediate = state.immediate,
                          .flush_count = static_cast<int64_t>(state.flushes)};
  for (size_t i = 0; i < std::min(state.flushes, state.segments.size()); ++i) {
    explanation.flushes.push_back(describe_flush(state.segments[i], explanation.layers));
  }
  std::sort(explanation.layers.begin(), explanation.layers.end(),
            [](const auto& a, const auto& b) { return a.microseconds > b.microseconds; });
  return explanation;
}

}  // namespace ef
