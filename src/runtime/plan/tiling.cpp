// Reorders the nodes into runs that can be computed a few rows at a time.
//
// A run starts at the first large node that can be split by rows. It takes every later node that
// works on the same rows and needs nothing from the run but those rows, which often reaches from a
// layer's forward pass to its backward pass. What the run needs besides goes before it, and the
// rest after. The cost model then cuts the run into stages.
#include <algorithm>
#include <bit>
#include <deque>

#include "runtime/kernel_call.h"
#include "runtime/plan/dataflow.h"
#include "runtime/plan/tile_costs.h"

namespace ef {
namespace {

/// Smaller nodes are in cache anyway, so they join runs but start none.
constexpr size_t kBytesThatStartARun = 192 << 10;
/// How far ahead a run looks, which bounds the time that compiling takes.
constexpr size_t kRunWindow = 400;

RowSplit split_of_chain(const Dataflow& flow, const Dataflow::Node& node) {
  const Shape& shape = flow.values[node.outputs[0]].type.shape;
  RowSplit split{.possible = shape.rank() > 0 && node.inputs.size() < 32};
  for (size_t i = 0; split.possible && i < node.inputs.size(); ++i) {
    const Shape& input = flow.values[node.inputs[i]].type.shape;
    if (input.rank() < shape.rank() || !(input[0] == shape[0])) split.shared_inputs |= 1U << i;
  }
  return split;
}

RowSplit split_of_node(const Dataflow& flow, const Dataflow::Node& node) {
  const Primitive* primitive = node.computation.primitive;
  if (!primitive) return split_of_chain(flow, node);
  if (!primitive->split || primitive->in_place != 0) return {};
  SmallVector<View, 12> views;
  for (const std::vector<int>* list : {&node.inputs, &node.outputs}) {
    for (int value : *list) {
      const TensorType& type = flow.values[value].type;
      views.push_back({nullptr, type.dtype, type.shape.values()});
    }
  }
  const std::span<const View> all = views;
  return primitive->split(
      {all.first(node.inputs.size()), all.subspan(node.inputs.size()), node.computation.attrs});
}

/// Whether this many rows divide evenly enough among the threads.
bool rows_suit_threads(int64_t rows, int threads) {
  return rows > 1 && (rows % threads == 0 || rows >= 8 * int64_t{threads});
}

/// Sets the node's `split` and `rows`, and returns the bytes of the operands that are split. A node
/// is left whole if every part would have to read, or add up, more than its share of the rows.
size_t decide_split(const Dataflow& flow, Dataflow::Node& node, int threads) {
  node.split = split_of_node(flow, node);
  size_t row_bytes = 0;
  size_t part_bytes = 0;
  const auto count = [&](int index, bool whole, size_t weight) {
    const Dataflow::Value& value = flow.values[index];
    if (whole) {
      part_bytes += weight * value.bytes;
      return;
    }
    const int64_t rows = value.type.shape.rank() > 0 ? value.type.shape[0].value() : 0;
    if (value.bytes == 0 || (node.rows != 0 && rows != node.rows)) node.split.possible = false;
    node.rows = rows;
    row_bytes += value.bytes;
  };
  for (size_t i = 0; node.split.possible && i < node.inputs.size(); ++i) {
    count(node.inputs[i], has_operand(node.split.shared_inputs, i), 1);
  }
  for (size_t i = 0; node.split.possible && i < node.outputs.size(); ++i) {
    const bool summed = has_operand(node.split.summed_outputs, i);
    const DType dtype = flow.values[node.outputs[i]].type.dtype;
    if (summed && dtype != float32 && dtype != float64) node.split.possible = false;
    count(node.outputs[i], summed, 2);
  }
  node.split.possible &= rows_suit_threads(node.rows, threads) && part_bytes <= row_bytes;
  // Memos may take as much memory as the rows would, if they were whole.
  if (node.split.memo_bytes * threads > row_bytes) node.split.memo_bytes = 0;
  return node.split.possible ? row_bytes : 0;
}

class RunFinder {
 public:
  RunFinder(Dataflow& flow, int threads)
      : flow_(flow), threads_(threads), marks_(flow.values.size()) {
    for (Dataflow::Node& node : flow.nodes) {
      row_bytes_.push_back(decide_split(flow, node, threads));
    }
  }

  void run() {
    std::deque<int> all(flow_.nodes.size());
    for (int index = 0; index < all.size(); ++index) all[index] = index;
    const TileCosts costs(flow_, threads_);
    schedule(std::move(all), costs);
    std::vector<Dataflow::Node> ordered;
    ordered.reserve(order_.size());
    for (int index : order_) ordered.push_back(std::move(flow_.nodes[index]));
    flow_.nodes = std::move(ordered);
  }

 private:
  enum class Side : uint8_t { Free, Before, Inside, After };

  /// What the run under construction knows of a root.
  struct Mark {
    int run = -1;
    bool made_by_rows = false;  // inside the run
    bool made_later = false;    // only when the run has ended
    bool read_by_rows = false;
    bool needed_before = false;
  };

  Mark& mark(int value) {
    Mark& found = marks_[flow_.root(value)];
    if (found.run != run_count_) found = {.run = run_count_};
    return found;
  }

  void note_member(const Dataflow::Node& node) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Mark& input = mark(node.inputs[i]);
      (has_operand(node.split.shared_inputs, i) ? input.needed_before : input.read_by_rows) = true;
    }
  }

  /// The side of a node that comes after the run's first. `rows` may shrink to a divisor.
  Side side_of_follower(const Dataflow::Node& node, int64_t& rows) {
    bool follows = false;
    bool shares_input = false;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Mark& input = mark(node.inputs[i]);
      const bool whole = !node.split.possible || has_operand(node.split.shared_inputs, i);
      if (input.made_later || (input.made_by_rows && whole)) return Side::After;
      follows |= input.made_by_rows;
      shares_input |= input.read_by_rows && !whole;
    }
    if (!follows && !shares_input) return Side::Free;
    if (follows && rows % node.rows == 0) rows = node.rows;
    if (node.rows % rows == 0) return Side::Inside;
    return follows ? Side::After : Side::Free;
  }

  /// The side of a node that does not depend on the run, given what the nodes after it need.
  Side side_of_supplier(const Dataflow::Node& node, int64_t rows) {
    bool needed = false;
    bool by_rows = node.split.possible && node.rows % rows == 0 && node.split.summed_outputs == 0;
    for (int output : node.outputs) {
      needed |= mark(output).needed_before || mark(output).read_by_rows;
      by_rows &= !mark(output).needed_before;
    }
    if (!needed) return Side::After;
    return by_rows ? Side::Inside : Side::Before;
  }

  /// Sorts the nodes of `window` to the sides of the run that its first node starts.
  std::vector<Side> sort_to_sides(const std::vector<int>& window, int64_t& rows) {
    ++run_count_;
    std::vector<Side> sides;
    for (int index : window) {
      const Dataflow::Node& node = flow_.nodes[index];
      const Side side = sides.empty() ? Side::Inside : side_of_follower(node, rows);
      if (side == Side::Inside) note_member(node);
      for (size_t i = 0; side != Side::Free && i < node.outputs.size(); ++i) {
        const bool later = side == Side::After || has_operand(node.split.summed_outputs, i);
        (later ? mark(node.outputs[i]).made_later : mark(node.outputs[i]).made_by_rows) = true;
      }
      sides.push_back(side);
    }
    for (size_t position = window.size(); position-- > 0;) {
      if (sides[position] != Side::Free) continue;
      const Dataflow::Node& node = flow_.nodes[window[position]];
      sides[position] = side_of_supplier(node, rows);
      if (sides[position] == Side::Inside) note_member(node);
      if (sides[position] == Side::Before) {
        for (int input : node.inputs) mark(input).needed_before = true;
      }
    }
    return sides;
  }

  /// Moves each node that only adds rows up to just after the last node that feeds it. It then
  /// reads them from cache, and does not stand between a later producer and its consumer.
  void advance_sums(std::vector<int>& run) const {
    for (auto sum = run.begin(); sum != run.end(); ++sum) {
      const Dataflow::Node& node = flow_.nodes[*sum];
      if (std::popcount(node.split.summed_outputs) < node.outputs.size()) continue;
      const auto feeds = [&](int other) {
        const std::vector<int>& outputs = flow_.nodes[other].outputs;
        return std::any_of(node.inputs.begin(), node.inputs.end(), [&](int input) {
          return std::find(outputs.begin(), outputs.end(), flow_.root(input)) != outputs.end();
        });
      };
      const auto feeder = std::find_if(std::make_reverse_iterator(sum), run.rend(), feeds);
      if (feeder != run.rend()) std::rotate(feeder.base(), sum, sum + 1);
    }
  }

  void emit(std::span<const int> nodes, Plan::Stage stage) {
    stage.begin = order_.size();
    order_.insert(order_.end(), nodes.begin(), nodes.end());
    stage.end = order_.size();
    flow_.stages.push_back(stage);
  }

  void schedule(std::deque<int> waiting, const TileCosts& costs) {
    while (!waiting.empty()) {
      if (row_bytes_[waiting.front()] < kBytesThatStartARun) {
        emit({&waiting.front(), 1}, {});
        waiting.pop_front();
        continue;
      }
      const auto window_end = waiting.begin() + std::min<int64_t>(waiting.size(), kRunWindow);
      const std::vector<int> window(waiting.begin(), window_end);
      waiting.erase(waiting.begin(), window_end);
      int64_t rows = flow_.nodes[window[0]].rows;
      const std::vector<Side> sides = sort_to_sides(window, rows);
      std::deque<int> before;
      std::vector<int> inside;
      for (size_t position = 0; position < window.size(); ++position) {
        if (sides[position] == Side::Before) before.push_back(window[position]);
        if (sides[position] == Side::Inside) inside.push_back(window[position]);
      }
      for (size_t position = window.size(); position-- > 0;) {
        if (sides[position] == Side::After) waiting.push_front(window[position]);
      }
      schedule(std::move(before), costs);
      advance_sums(inside);
      for (const Plan::Stage& stage : costs.cut_into_stages(inside, rows)) {
        emit(std::span(inside).subspan(stage.begin, stage.end - stage.begin), stage);
      }
    }
  }

  Dataflow& flow_;
  int threads_;
  std::vector<size_t> row_bytes_;
  std::vector<Mark> marks_;
  int run_count_ = 0;
  std::vector<int> order_;
};

}  // namespace

void tile_rows(Dataflow& flow, int threads) { RunFinder(flow, threads).run(); }

}  // namespace ef
