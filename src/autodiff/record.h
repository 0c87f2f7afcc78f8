// The ops that depend on watched tensors, and the backward pass over them.
#pragma once

#include <string>
#include <vector>

#include "eagerflow/autodiff/tape.h"
#include "eagerflow/core/name_scope.h"

namespace ef {

/// Tracked tensors are numbered in order, as nodes. Everything lies in flat arrays, so a record
/// that is cleared and used again allocates nothing, and a long chain is freed without recursion.
class GradientRecord final : public Observer {
 public:
  bool watch_accessed_variables = true;

  void watch(const Source& source);
  const std::vector<Variable>& watched_variables() const { return variables_; }
  bool tracks(uint64_t id) const { return node_of(id) >= 0; }
  /// Keeps only the list of watched variables.
  void forget_ops();
  void clear();
  /// Whether its arrays are small enough to keep for another tape.
  bool is_small() const { return table_.size() <= 4096 && operands_.capacity() <= 4096; }

  /// For each source, whether some target depends on it.
  std::vector<bool> connected(Inputs targets, std::span<const Source> sources) const;
  /// One gradient, or an undefined tensor, for each source. With `consume`, saved tensors are
  /// released as soon as they have been used, and the ops are then good only to be forgotten.
  /// No gradient goes on from `stops` to the ops that made them.
  std::vector<Tensor> backward(Inputs targets, Inputs output_gradients,
                               std::span<const Source> sources, bool consume, Inputs stops = {});
  /// The user's line that took a value out of a tensor that depends on `source`, or "".
  std::string escape_line(const Source& source) const;

  void on_op(const Primitive& primitive, Inputs inputs, const Attrs& attrs,
             Inputs outputs) override;
  void on_custom_op(Inputs inputs, Inputs outputs, const Ref<GradientRule>& rule) override;
  void on_variable_read(const Variable& variable) override;
  void on_alias(uint64_t from_id, uint64_t to_id) override;
  void on_value_escape(const Tensor& tensor) override;

 private:
  class Frame;

  struct Entry {
    const Primitive* primitive;  // null for a custom op
    Ref<GradientRule> rule;
    size_t first_operand;  // inputs, then outputs
    size_t first_attr;
    int input_count;
    int output_count;
    int attr_count;
  };
  struct Operand {
    explicit Operand(int tracked_as) : node(tracked_as) {}

    int node;  // -1 if it is not tracked
    Tensor saved;
    TensorType type;  // left out of an alias, and of a primitive's outputs
  };
  struct Cell {
    uint64_t id = 0;
    int node = -1;
  };
  struct Escape {
    int node;
    std::string line;
  };
  using NodeFlags = SmallVector<bool, 256>;

  int node_of(uint64_t id) const;
  size_t cell_of(uint64_t id) const;
  int track(uint64_t id);
  void add_entry(const Primitive* primitive, Ref<GradientRule> rule, Inputs inputs,
                 const Attrs& attrs, Inputs outputs);
  std::span<const Operand> inputs_of(const Entry& entry) const;
  std::span<const Operand> outputs_of(const Entry& entry) const;
  NodeFlags descendants_of(std::span<const Source> sources) const;

  SmallVector<Entry, 4> entries_;
  LabelList labels_;  // of the entries
  SmallVector<Operand, 4> operands_;
  std::vector<int64_t> attrs_;
  std::vector<Variable> variables_;
  std::vector<Escape> escapes_;
  /// Open addressing from a tensor's id to its node.
  std::vector<Cell> table_ = std::vector<Cell>(128);
  int node_count_ = 0;
};

}  // namespace ef
