// Chooses the stages and tile sizes of a run of row-wise nodes from a model of memory traffic.
//
// The arithmetic is the same however a run is cut, so the model counts only bytes: the more
// recently the core touched them, the cheaper. Small tiles keep rows in cache but read the weights
// and add up the weights' gradients more often. Timing is never consulted, so results are
// reproducible.
#pragma once

#include "runtime/plan/dataflow.h"

namespace ef {

class TileCosts {
 public:
  TileCosts(const Dataflow& flow, int threads);

  /// The cheapest stages for `run`, a list of nodes over `rows` rows. Their ranges index into it.
  std::vector<Plan::Stage> cut_into_stages(std::span<const int> run, int64_t rows) const;

 private:
  struct NodeTraffic;
  std::vector<NodeTraffic> traffic_of(std::span<const int> run) const;

  const Dataflow& flow_;
  int threads_;
  std::vector<int> reader_counts_;  // by root
  double cold_cost_;                // of a byte that comes from another stage
};

}  // namespace ef
