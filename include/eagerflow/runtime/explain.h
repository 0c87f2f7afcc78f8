// What a step did: its plans, what was fused, where the time went, and which lines interrupted it.
#pragma once

#include <string>
#include <vector>

#include "eagerflow/runtime/step.h"

namespace ef {

struct Explanation {
  struct Kernel {
    /// More than one if they were fused into a chain.
    std::vector<std::string> ops;
    /// The layer of its first op that has one.
    std::string layer;
    /// The dtype and shape of its first result; empty for a trace that ran op by op.
    std::string result;
    /// From the latest run that was timed. In a tiled stage, the time of one thread's part.
    double microseconds = 0;
    /// The kernels of the same flush whose results it reads.
    std::vector<int> sources;
  };

  /// Kernels [begin, end), which each thread runs together on a few rows at a time.
  struct TiledStage {
    int begin = 0;
    int end = 0;
    int64_t rows = 0;
    int64_t tile_rows = 0;
    int threads = 1;
  };

  /// The ops between two points at which values were needed.
  struct Flush {
    /// Why it happened, with the user's line if a read forced it.
    std::string cause;
    /// False if the trace was new, and ran op by op.
    bool compiled = false;
    /// The user's line at which the trace last departed from that of the step before, and when.
    std::string changed_at;
    int64_t changed_in_step = 0;
    int op_count = 0;
    size_t temporary_bytes = 0;
    std::vector<Kernel> kernels;
    std::vector<TiledStage> tiled_stages;
  };

  struct LayerTime {
    std::string layer;
    double microseconds = 0;
  };

  /// How many steps have run.
  int64_t steps = 0;
  /// The last step was asked to run each op at once.
  bool immediate = false;
  /// Of the last step. `flushes` lists at most 16: the first ones and the last.
  int64_t flush_count = 0;
  std::vector<Flush> flushes;
  /// Forward and backward together, slowest first. A chain's time is shared among its ops.
  std::vector<LayerTime> layers;
};

/// Describes the last step that used the log. Throws a Runtime error while one is using it.
Explanation explain(const StepLog& log);

/// A report for a terminal.
std::string to_string(const Explanation& explanation);
/// The same as an SVG document, with the kernels drawn as a graph.
std::string to_svg(const Explanation& explanation);

}  // namespace ef
