#include "runtime/interpreter.h"

#include <algorithm>

#include "core/machine.h"
#include "runtime/kernel_call.h"

namespace ef {
namespace {

/// For each slot, one more than the last op that needs it; 0 if none does.
using LastUses = SmallVector<uint32_t, 256>;

bool is_needed(const Trace& trace, const Trace::Op& op, const LastUses& last_uses) {
  for (uint32_t slot = op.first_output; slot < op.first_output + op.output_count; ++slot) {
    if (trace.slots()[slot].wanted || last_uses[slot] > 0) return true;
  }
  return false;
}

LastUses find_last_uses(const Trace& trace) {
  LastUses last_uses(trace.slots().size());
  for (uint32_t end = trace.ops().size(); end > 0; --end) {
    const Trace::Op& op = trace.ops()[end - 1];
    if (!is_needed(trace, op, last_uses)) continue;
    for (int64_t slot : trace.input_slots(op)) last_uses[slot] = std::max(last_uses[slot], end);
  }
  return last_uses;
}

void interpret_op(const Trace& trace, const Trace::Op& op, uint32_t end, const LastUses& last_uses,
                  bool& overwrote_inputs) {
  const std::span<const Trace::Slot> slots = trace.slots();
  const std::span<const int64_t> inputs = trace.input_slots(op);
  if (op.primitive->aliasing == Primitive::Aliasing::Reshape) {
    const Storage& source = *slots[inputs[0]].storage;
    return attach_buffer(*slots[op.first_output].storage, source.buffer, source.data);
  }
  SmallVector<View, 12> views;
  for (int64_t slot : inputs) views.push_back(view_of(*slots[slot].storage));
  for (uint32_t i = 0; i < op.output_count; ++i) {
    Storage& output = *slots[op.first_output + i].storage;
    const Trace::Slot* twin = has_operand(op.primitive->in_place, i) ? &slots[inputs[i]] : nullptr;
    if (twin && twin->donated && last_uses[inputs[i]] == end &&
        twin->storage->buffer->use_count() == 1 &&
        std::count(inputs.begin(), inputs.end(), inputs[i]) == 1) {
      attach_buffer(output, twin->storage->buffer, twin->storage->data);
    } else {
      allocate_elements(output, view_of(output).bytes());
    }
    views.push_back(view_of(output));
  }
  overwrote_inputs |= op.primitive->in_place != 0;
  call_kernel(*op.primitive, views, inputs.size(), trace.attrs(op));
}

}  // namespace

bool interpret(const Trace& trace, Progress& progress) {
  int64_t* const nanoseconds = progress.nanoseconds;
  const LastUses last_uses = find_last_uses(trace);
  while (progress.next < trace.ops().size()) {
    const auto end = static_cast<uint32_t>(++progress.next);
    const Trace::Op& op = trace.ops()[end - 1];
    if (!is_needed(trace, op, last_uses)) continue;
    const int64_t start = nanoseconds ? now_nanoseconds() : 0;
    interpret_op(trace, op, end, last_uses, progress.overwrote_inputs);
    if (nanoseconds) nanoseconds[end - 1] = now_nanoseconds() - start;

    const auto release_if_done = [&](int64_t index) {
      const Trace::Slot& slot = trace.slots()[index];
      if (!slot.is_input && !slot.wanted && last_uses[index] <= end) slot.storage->buffer = {};
    };
    for (int64_t slot : trace.input_slots(op)) release_if_done(slot);
    for (uint32_t i = 0; i < op.output_count; ++i) release_if_done(op.first_output + i);
    if (progress.should_pause()) return false;
  }
  return true;
}

}  // namespace ef
