// The ops that a step has recorded and not yet run.
//
// Everything that decides what must be computed (primitives, attrs, wiring, the inputs' types, and
// which results are still wanted) is written into one array of words, the key. Two traces with
// equal keys can share a plan. Values are never part of it.
#pragma once

#include <vector>

#include "core/storage.h"
#include "eagerflow/core/name_scope.h"
#include "eagerflow/runtime/primitive.h"
#include "eagerflow/runtime/variable.h"

namespace ef {

using TraceKey = std::vector<int64_t>;

class Trace {
 public:
  /// A tensor of the trace: an input, or the output of an op.
  struct Slot {
    Ref<Storage> storage;
    uint64_t id = 0;  // of the tensor that an op returned
    bool is_input = false;
    /// After seal(), of an output: the program still holds it.
    bool wanted = false;
    /// After seal(), of an input: an op would like its memory, and nothing else holds that.
    bool donated = false;
  };
  struct Op {
    const Primitive* primitive;
    uint32_t inputs_at;  // in the key, where the input slots are, followed by the attrs
    uint32_t input_count;
    uint32_t attr_count;
    uint32_t first_output;  // slot
    uint32_t output_count;
    uint32_t input_ids_at;
  };

  /// Comes before each op, and take_value() for its variables. It sets aside all the memory that
  /// they need, so that a lack of it never leaves half an op.
  void make_room(size_t inputs, const Attrs& attrs, size_t outputs, size_t variables = 0);
  /// Inputs are concrete or are outputs of this trace. The outputs, which no other thread has seen,
  /// become pending on `producer`.
  void append(const Primitive& primitive, Inputs inputs, const Attrs& attrs, Inputs outputs,
              Producer* producer);
  /// Takes the value of a variable, whose lock the caller holds, as an input of the next op.
  void take_value(const Variable& variable);
  /// Remembers what a variable held before it was given `value`, for undo_writes().
  void note_write(const Variable& variable, Ref<Storage> previous, const Tensor& value);
  /// Whether the trace alone keeps much memory alive, as it does a loop's batches.
  bool hoards_inputs() { return unaudited_bytes_ >= kMostHoardedBytes / 4 && audit_inputs(); }
  /// Finds what is wanted and what is donated, and ends the key with that.
  void seal();
  /// Gives variables the values that they had when the first op was appended.
  void undo_writes();
  /// Returns the variables that nothing else holds, since freeing one may run the host's code.
  std::vector<Variable> clear();

  bool empty() const { return ops_.empty(); }
  std::span<const Op> ops() const { return ops_; }
  std::span<const Slot> slots() const { return slots_; }
  std::span<const int64_t> key() const { return key_; }
  std::span<const int64_t> input_slots(const Op& op) const {
    return {key_.data() + op.inputs_at, op.input_count};
  }
  std::span<const uint64_t> input_ids(const Op& op) const {
    return {input_ids_.data() + op.input_ids_at, op.input_count};
  }
  Attrs attrs(const Op& op) const {
    return Attrs(std::span(key_.data() + op.inputs_at + op.input_count, op.attr_count));
  }
  /// The layer that each op was called in, or null.
  LabelList& labels() { return labels_; }
  /// The bytes of all slots.
  size_t bytes() const;

 private:
  struct Write {
    Variable variable;
    Storage* previous;
    /// seal() drops this if a slot holds the storage too, so that it may be donated.
    Ref<Storage> keeper;
  };

  static constexpr size_t kMostHoardedBytes = size_t{256} << 20;

  bool audit_inputs();
  int64_t slot_of_input(const Tensor& input);
  int32_t& table_entry(const Storage* storage);
  /// `entry` is the storage's in the table, and empty.
  void add_input(int32_t& entry, Ref<Storage> storage);
  void grow_table();

  SmallVector<int64_t, 64> key_;
  SmallVector<Op, 8> ops_;
  SmallVector<Slot, 16> slots_;
  SmallVector<uint64_t, 16> input_ids_;
  SmallVector<int64_t, 8> input_slots_;  // append() works in its spare room
  LabelList labels_;
  /// Open addressing from an input's storage to its slot + 1. Inputs are shared between threads, so
  /// the slot cannot be noted in the storage as it is for outputs.
  std::vector<int32_t> input_table_ = std::vector<int32_t>(64);
  SmallVector<int32_t, 16> used_entries_;
  SmallVector<Write, 8> writes_;
  /// Of the inputs that came since hoards_inputs() last looked at them all.
  size_t unaudited_bytes_ = 0;
};

}  // namespace ef
