// A Program as its runs see it: a list of instructions over numbered slots.
#pragma once

#include <vector>

#include "eagerflow/graph/program.h"

namespace ef {

struct Program::Schedule {
  static constexpr int kNoSlot = -1;

  struct Operand {
    /// With no slot, the operand is `constant`, which may be undefined.
    int slot = kNoSlot;
    bool last_use = false;
    const Tensor* constant = nullptr;
  };

  struct Slot {
    Tensor tensor;
    /// How many of the references to the tensor's storage are the program's own. Any more, and the
    /// user's code may come back with it in mid-step.
    int own_references = 0;
    bool used = false;
    /// The gradient nodes that have it as a source, by position in `gradient_nodes`.
    std::vector<int> watchers;
  };

  struct Instruction {
    const Node* node = nullptr;
    std::vector<Tensor> size_sources;
    /// The node's inputs, then its size sources.
    std::vector<Operand> operands;
    /// A slot, or none, for each output.
    std::vector<int> results;
    /// The gradient nodes whose path it is on, in rising order.
    std::vector<int> recorders;
  };

  /// Where a softmax or sigmoid output finds the logits that its annotation names.
  struct Logits {
    size_t output;
    Annotation kind;
  };

  std::vector<Tensor> inputs, captures;
  /// The outputs, then the tensors that `logits` names.
  std::vector<Tensor> results;
  size_t output_count = 0;
  std::vector<Tensor> effects;
  std::vector<Logits> logits;

  std::vector<const Node*> nodes;
  std::vector<const Node*> gradient_nodes;
  std::vector<Slot> slots;
  /// The slot of each input, then of each capture.
  std::vector<int> fed_slots;
  std::vector<Instruction> instructions;
  std::vector<Operand> result_operands;
  bool has_effect = false;
};

}  // namespace ef
