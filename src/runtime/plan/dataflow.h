// The form in which the passes see a trace.
#pragma once

#include <vector>

#include "runtime/plan/plan.h"

namespace ef {

struct Dataflow {
  /// Numbered like the trace's slots. Reshapes and repeated computations have no node: their value
  /// names another as its root, the value whose memory it is.
  struct Value {
    TensorType type;
    size_t bytes = 0;
    int root = 0;
    bool is_input = false;
    bool donated = false;
    bool wanted = false;
    /// Of a root: it, or a value that it is the root of, is wanted.
    bool escapes = false;
  };

  struct Node {
    Computation computation;
    std::vector<int> inputs;
    std::vector<int> outputs;  // roots
    /// Filled in by the tiling pass.
    RowSplit split;
    int64_t rows = 0;
  };

  std::vector<Value> values;
  std::vector<Node> nodes;  // in an order in which they can run
  /// After the tiling pass: covers the nodes.
  std::vector<Plan::Stage> stages;

  int root(int value) const { return values[value].root; }
  /// For each root, the last node that reads it, or -1.
  std::vector<int> last_readers() const;
  /// For each root, how many operands of nodes it is.
  std::vector<int> reader_counts() const;
  /// For each root, the node that writes it, or -1.
  std::vector<int> writers() const;
};

// The passes, in the order in which they run.
Dataflow read_trace(const Trace& trace);
void merge_common_subexpressions(Dataflow& flow);
void remove_dead_code(Dataflow& flow);
void move_gates_past_pooling(Dataflow& flow);
void fuse_elementwise_chains(Dataflow& flow);
void absorb_broadcasts(Dataflow& flow);
void tile_rows(Dataflow& flow, int threads);
void plan_memory(Dataflow& flow, Plan& plan);
void plan_fetches(Plan& plan);
void plan_claims(Plan& plan);

}  // namespace ef
