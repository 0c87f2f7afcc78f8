#include "runtime/trace.h"

#include "runtime/kernel_call.h"

namespace ef {

int32_t& Trace::table_entry(const Storage* storage) {
  const size_t mask = input_table_.size() - 1;
  size_t position = (reinterpret_cast<uintptr_t>(storage) * 0x9e3779b97f4a7c15) >> 40;
  for (;; ++position) {
    int32_t& entry = input_table_[position & mask];
    if (entry == 0 || slots_[entry - 1].storage.get() == storage) return entry;
  }
}

int64_t Trace::slot_of_input(const Tensor& input) {
  const Storage* storage = input.storage().get();
  if (input.is_pending()) return storage->slot;
  if (2 * used_entries_.size() >= input_table_.size()) {
    const std::vector<int32_t> old =
        std::exchange(input_table_, std::vector<int32_t>(4 * input_table_.size()));
    for (int32_t& position : used_entries_) {
      int32_t& moved = table_entry(slots_[old[position] - 1].storage.get());
      moved = old[position];
      position = static_cast<int32_t>(&moved - input_table_.data());
    }
  }
  int32_t& entry = table_entry(storage);
  if (entry == 0) {
    slots_.push_back({.storage = input.storage(), .is_input = true});
    entry = static_cast<int32_t>(slots_.size());
    used_entries_.push_back(static_cast<int32_t>(&entry - input_table_.data()));
    // Negative, which tells an input's record from an op's.
    key_.push_back(~(static_cast<int64_t>(storage->dtype) << 8 | storage->shape.length()));
    for (int64_t size : storage->shape.values()) key_.push_back(size);
  }
  return entry - 1;
}

void Trace::append(const Primitive& primitive, Inputs inputs, const Attrs& attrs, Inputs outputs,
                   Producer* producer) {
  SmallVector<int64_t, 8> input_slots;
  for (const Tensor& input : inputs) input_slots.push_back(slot_of_input(input));
  key_.push_back(static_cast<int64_t>(inputs.size() << 8 | attrs.length()));
  key_.push_back(reinterpret_cast<intptr_t>(&primitive));
  ops_.push_back({.primitive = &primitive,
                  .inputs_at = static_cast<uint32_t>(key_.size()),
                  .input_count = static_cast<uint32_t>(inputs.size()),
                  .attr_count = static_cast<uint32_t>(attrs.length()),
                  .first_output = static_cast<uint32_t>(slots_.size()),
                  .output_count = static_cast<uint32_t>(outputs.size()),
                  .input_ids_at = static_cast<uint32_t>(input_ids_.size())});
  for (size_t i = 0; i < inputs.size(); ++i) {
    key_.push_back(input_slots[i]);
    input_ids_.push_back(inputs[i].id());
    if (has_operand(primitive.in_place, i)) slots_[input_slots[i]].donated = true;
  }
  for (int64_t attr : attrs.values()) key_.push_back(attr);
  labels_.push_back(Ref<const Label>::share(NameScope::innermost()));
  for (const Tensor& output : outputs) {
    output.storage()->slot = static_cast<int32_t>(slots_.size());
    output.storage()->producer.store(producer, std::memory_order_relaxed);
    slots_.push_back({.storage = output.storage(), .id = output.id()});
  }
}

void Trace::seal() {
  key_.push_back(INT64_MIN);
  for (size_t index = 0; index < slots_.size(); ++index) {
    Slot& slot = slots_[index];
    const bool shared = slot.storage->use_count() > 1;
    const Ref<Buffer>& buffer = slot.storage->buffer;
    slot.wanted = !slot.is_input && shared;
    slot.donated = slot.donated && slot.is_input && !shared && buffer && buffer->reusable() &&
                   buffer->use_count() == 1;
    if (slot.wanted || slot.donated) key_.push_back(static_cast<int64_t>(index));
  }
}

void Trace::clear() {
  key_.clear();
  ops_.clear();
  slots_.clear();
  input_ids_.clear();
  labels_.clear();
  for (int32_t position : used_entries_) input_table_[position] = 0;
  used_entries_.clear();
}

size_t Trace::bytes() const {
  size_t total = 0;
  for (const Slot& slot : slots_) total += view_of(*slot.storage).bytes();
  return total;
}

}  // namespace ef
