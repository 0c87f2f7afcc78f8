#include "runtime/trace.h"

#include <algorithm>

#include "runtime/kernel_call.h"
#include "runtime/variable_writes.h"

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
    unaudited_bytes_ += view_of(*storage).bytes();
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

void Trace::note_write(const Variable& variable, Ref<Storage> previous, const Tensor& value) {
  // No op bounds the number of writes of computed values, so only a variable's first is kept.
  const auto is_same = [&](const Write& write) { return write.variable.is(variable); };
  if (empty() || (!value.is_pending() && std::ranges::any_of(writes_, is_same))) return;
  writes_.push_back({variable, previous.get(), std::move(previous)});
}

bool Trace::hoards_inputs() {
  constexpr size_t kMostHoardedBytes = size_t{256} << 20;
  if (unaudited_bytes_ < kMostHoardedBytes / 4) return false;
  unaudited_bytes_ = 0;
  size_t hoarded = 0;
  for (const Slot& slot : slots_) {
    const Storage& storage = *slot.storage;
    const bool alone =
        storage.use_count() == 1 && storage.buffer && storage.buffer->use_count() == 1;
    if (alone && !slot.donated) hoarded += view_of(storage).bytes();
  }
  return hoarded >= kMostHoardedBytes;
}

void Trace::undo_writes() {
  for (auto write = writes_.rbegin(); write != writes_.rend(); ++write) {
    exchange_value(write->variable, Tensor(Ref<Storage>::share(write->previous)));
  }
}

void Trace::seal() {
  for (Write& write : writes_) {
    if (table_entry(write.previous) != 0) write.keeper = {};
  }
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

std::vector<Variable> Trace::clear() {
  std::vector<Variable> orphans;
  for (Write& write : writes_) {
    Variable variable = std::move(write.variable);
    if (variable.state()->use_count() == 1) orphans.push_back(std::move(variable));
  }
  writes_.clear();
  unaudited_bytes_ = 0;
  key_.clear();
  ops_.clear();
  slots_.clear();
  input_ids_.clear();
  labels_.clear();
  for (int32_t position : used_entries_) input_table_[position] = 0;
  used_entries_.clear();
  return orphans;
}

size_t Trace::bytes() const {
  size_t total = 0;
  for (const Slot& slot : slots_) total += view_of(*slot.storage).bytes();
  return total;
}

}  // namespace ef
