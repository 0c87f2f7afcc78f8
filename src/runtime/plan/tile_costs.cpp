#include "runtime/plan/tile_costs.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "core/machine.h"
#include "runtime/kernel_call.h"

namespace ef {
namespace {

// Nanoseconds on one core.
constexpr double kCostOfByteInL2 = 1.0 / 100;
constexpr double kCostOfByteInL3 = 1.0 / 55;
constexpr double kCostOfByteInMemory = 1.0 / 18;
constexpr double kCostOfKernelCall = 150;
constexpr double kCostOfStage = 2000;

/// Products fetch their weights and sums while they compute, and wait for only this much of them.
constexpr double kExposedShare = 0.2;
/// What one core can count on of a cache that it shares.
constexpr double kShareOfL3 = 10 << 20;
/// A node this small may run inefficiently, such as a classifier between two long passes.
constexpr double kNegligibleBytes = 64 << 10;
constexpr size_t kLongestStage = 160;

/// The cost of a byte that the core last touched this many bytes ago.
double cost_at_distance(double bytes) {
  if (bytes <= 0.75 * static_cast<double>(core_cache_bytes())) return kCostOfByteInL2;
  return bytes <= kShareOfL3 ? kCostOfByteInL3 : kCostOfByteInMemory;
}

/// Halving sizes, each dividing a part as evenly as it can.
std::vector<int64_t> tile_sizes_for(int64_t part_rows) {
  std::vector<int64_t> sizes;
  for (int64_t tiles = 1; sizes.empty() || sizes.back() > 1; tiles *= 2) {
    sizes.push_back((part_rows + tiles - 1) / tiles);
  }
  return sizes;
}

}  // namespace

struct TileCosts::NodeTraffic {
  /// One operand that is split by rows.
  struct Access {
    double bytes = 0;
    int previous = -1;  // the last node of the run before this one that touched it
    int writer = -1;    // if this is its last use anywhere, the node of the run that wrote it
  };
  std::vector<Access> accesses;
  double row_bytes = 0;
  double new_row_bytes_before = 0;  // written or first read by all earlier nodes of the run
  double new_row_bytes = 0;
  double shared_bytes = 0;
  double summed_bytes = 0;
};

TileCosts::TileCosts(const Dataflow& flow, int threads)
    : flow_(flow), threads_(threads), reader_counts_(flow.reader_counts()) {
  double bytes = 0;
  for (const Dataflow::Node& node : flow.nodes) {
    for (int output : node.outputs) bytes += static_cast<double>(flow.values[output].bytes);
  }
  // Memory is reused, so about half of the bytes are distinct.
  cold_cost_ = std::max(kCostOfByteInL3, cost_at_distance(bytes / threads / 2));
}

std::vector<TileCosts::NodeTraffic> TileCosts::traffic_of(std::span<const int> run) const {
  struct History {
    int writer = -1;
    int last = -1;
    int reads = 0;
  };
  std::unordered_map<int, History> histories;
  std::vector<NodeTraffic> all(run.size());
  for (int position = 0; position < run.size(); ++position) {
    const Dataflow::Node& node = flow_.nodes[run[position]];
    NodeTraffic& traffic = all[position];
    if (position > 0) {
      traffic.new_row_bytes_before =
          all[position - 1].new_row_bytes_before + all[position - 1].new_row_bytes;
    }
    const auto touch = [&](int root, bool written) {
      const Dataflow::Value& value = flow_.values[root];
      const auto bytes = static_cast<double>(value.bytes);
      History& history = histories[root];
      if (written) history.writer = position;
      const bool done = !written && ++history.reads == reader_counts_[root] && !value.escapes;
      if (history.last < 0) traffic.new_row_bytes += bytes;
      traffic.row_bytes += bytes;
      traffic.accesses.push_back(
          {bytes, std::exchange(history.last, position), done ? history.writer : -1});
    };
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (has_operand(node.split.shared_inputs, i)) {
        traffic.shared_bytes += static_cast<double>(flow_.values[node.inputs[i]].bytes);
      } else {
        touch(flow_.root(node.inputs[i]), false);
      }
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (has_operand(node.split.summed_outputs, i)) {
        traffic.summed_bytes += static_cast<double>(flow_.values[node.outputs[i]].bytes);
      } else {
        touch(node.outputs[i], true);
      }
    }
  }
  return all;
}

std::vector<Plan::Stage> TileCosts::cut_into_stages(std::span<const int> run, int64_t rows) const {
  const std::vector<NodeTraffic> traffic = traffic_of(run);
  const int parts = static_cast<int>(std::min<int64_t>(threads_, rows));
  const int64_t part_rows = (rows + parts - 1) / parts;

  // For each prefix of the run, its least cost and the last stage of the cut that has it.
  std::vector<double> least(run.size() + 1, std::numeric_limits<double>::infinity());
  std::vector<Plan::Stage> last_stage(run.size() + 1);
  least[0] = 0;
  const auto offer = [&](double cost, const Plan::Stage& stage) {
    if (least[stage.begin] + cost >= least[stage.end]) return;
    least[stage.end] = least[stage.begin] + cost;
    last_stage[stage.end] = stage;
  };

  for (size_t begin = 0; begin < run.size(); ++begin) {
    const NodeTraffic& first = traffic[begin];
    offer(kCostOfStage +
              (first.row_bytes / parts + first.shared_bytes + first.summed_bytes) * cold_cost_,
          {.begin = begin, .end = begin + 1});

    for (int64_t tile_rows : tile_sizes_for(part_rows)) {
      const int64_t tile_count = (part_rows + tile_rows - 1) / tile_rows;
      const auto tiles = static_cast<double>(tile_count);
      const double tile_share = static_cast<double>(tile_rows) / static_cast<double>(rows);
      double row_cost = 0;
      double resident = 0;  // what every tile touches: weights, and sums with their shares
      for (size_t end = begin + 1; end <= std::min(run.size(), begin + kLongestStage); ++end) {
        const Dataflow::Node& node = flow_.nodes[run[end - 1]];
        const NodeTraffic& current = traffic[end - 1];
        const bool starved = tile_count > 1 && tile_rows * (node.rows / rows) < node.split.min_rows;
        if (starved && current.row_bytes + current.shared_bytes > kNegligibleBytes) break;
        resident += current.shared_bytes + (node.split.adds_to_sums ? 1 : 2) * current.summed_bytes;
        const auto footprint_since = [&](size_t from) {
          return tile_share * (current.new_row_bytes_before + current.new_row_bytes -
                               traffic[from].new_row_bytes_before);
        };
        const auto cost_since = [&](int from) {
          return from < static_cast<int>(begin)
                     ? cold_cost_
                     : std::min(cold_cost_, cost_at_distance(footprint_since(from)));
        };
        for (const NodeTraffic::Access& access : current.accesses) {
          const double bytes = access.bytes / parts;
          row_cost += bytes * cost_since(access.previous);
          // A value that lives and dies in a cache is never written beyond it.
          row_cost -= bytes * (cold_cost_ - cost_since(access.writer));
        }
        const double revisit_cost = cost_at_distance(resident + footprint_since(begin) / 2);
        const double cost = kCostOfStage + row_cost +
                            resident * (cold_cost_ + (tiles - 1) * revisit_cost * kExposedShare) +
                            tiles * static_cast<double>(end - begin) * kCostOfKernelCall;
        if (end > begin + 1) {
          offer(cost,
                {.begin = begin, .end = end, .rows = rows, .tile_rows = tile_rows, .parts = parts});
        }
      }
    }
  }

  std::vector<Plan::Stage> stages;
  for (size_t end = run.size(); end > 0; end = last_stage[end].begin) {
    stages.push_back(last_stage[end]);
  }
  std::reverse(stages.begin(), stages.end());
  return stages;
}

}  // namespace ef
