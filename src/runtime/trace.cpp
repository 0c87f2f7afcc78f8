#include "runtime/trace.h"

#include <algorithm>

#include "runtime/kernel_call.h"
#include "runtime/variable_writes.h"

namespace ef {

inline int32_t& Trace::table_entry(const Storage* storage) {
  const size_t mask = input_table_.size() - 1;
  size_t position = (reinterpret_cast<uintptr_t>(storage) * 0x9e3779b97f4a7c15) >> 40;
  for (;; ++position) {
    int32_t& entry = input_table_[position & mask];
    if (entry == 0 || slots_[entry - 1].storage.get() == storage) return entry;
  }
}

void Trace::grow_table() {
  const std::vector<int32_t> old =
      std::exchange(input_table_, std::vector<int32_t>(4 * input_table_.size()));
  for (int32_t& position : used_entries_) {
    int32_t& moved = table_entry(slots_[old[position] - 1].storage.get());
    moved = old[position];
    position = static_cast<int32_t>(&moved - input_table_.data());
  }
}

void Trace::add_input(int32_t& entry, Ref<Storage> storage) {
  const View view = view_of(*storage);
  int64_t* word = key_.extend(1 + view.sizes.size());
  // Negative, which tells an input's record from an op's.
  *word++ = ~(static_cast<int64_t>(view.dtype) << 8 | view.rank());
  size_t bytes = item_size(view.dtype);
  for (int64_t size : view.sizes) bytes *= * word++ = size;
  unaudited_bytes_ += bytes;
  slots_.emplace_back(std::move(storage), uint64_t{0}, true);
  entry = static_cast<int32_t>(slots_.size());
  used_entries_.push_back(static_cast<int32_t>(&entry - input_table_.data()));
}

inline int64_t Trace::slot_of_input(const Tensor& input) {
  if (input.is_pending()) return input.storage()->slot;
  int32_t& entry = table_entry(input.storage().get());
  if (entry != 0) return entry - 1;
  add_input(entry, input.storage());
  return static_cast<int64_t>(slots_.size()) - 1;
}

void Trace::make_room(size_t inputs, const Attrs& attrs, size_t outputs, size_t variables) {
  writes_.make_room(variables);
  key_.make_room(2 + attrs.length() + inputs * (2 + kMaxRank));
  ops_.make_room(1);
  slots_.make_room(inputs + outputs);
  input_ids_.make_room(inputs);
  input_slots_.make_room(inputs);
  used_entries_.make_room(inputs);
  while (4 * (used_entries_.size() + inputs) >= input_table_.size()) grow_table();
  labels_.set(ops_.size(), NameScope::innermost());
}

void Trace::take_value(const Variable& variable) {
  Tensor& value = variable.state()->value;
  if (value.is_pending()) return;
  Storage* storage = value.storage().get();
  if (int32_t& entry = table_entry(storage); entry == 0) add_input(entry, value.take_storage());
  writes_.emplace_back(variable, storage);
}

void Trace::append(const Primitive& primitive, Inputs inputs, const Attrs& attrs, Inputs outputs,
                   Producer* producer) {
  const size_t input_count = inputs.size();
  int64_t* const input_slots = input_slots_.data();
  for (size_t i = 0; i < input_count; ++i) input_slots[i] = slot_of_input(inputs[i]);

  *ops_.extend(1) = {.primitive = &primitive,
                     .inputs_at = static_cast<uint32_t>(key_.size() + 2),
                     .input_count = static_cast<uint32_t>(input_count),
                     .attr_count = static_cast<uint32_t>(attrs.length()),
                     .first_output = static_cast<uint32_t>(slots_.size()),
                     .output_count = static_cast<uint32_t>(outputs.size()),
                     .input_ids_at = static_cast<uint32_t>(input_ids_.size())};
  int64_t* word = key_.extend(2 + input_count + attrs.length());
  *word++ = static_cast<int64_t>(input_count << 8 | attrs.length());
  *word++ = reinterpret_cast<intptr_t>(&primitive);
  uint64_t* ids = input_ids_.extend(input_count);
  for (size_t i = 0; i < input_count; ++i) {
    *word++ = input_slots[i];
    ids[i] = inputs[i].id();
  }
  for (int64_t attr : attrs.values()) *word++ = attr;
  for (size_t i = 0; primitive.in_place != 0 && i < input_count; ++i) {
    if (has_operand(primitive.in_place, i)) slots_[input_slots[i]].donated = true;
  }
  for (const Tensor& output : outputs) {
    output.storage()->slot = static_cast<int32_t>(slots_.size());
    output.storage()->producer.store(producer, std::memory_order_relaxed);
    slots_.emplace_back(output.storage().share_unpublished(), output.id());
  }
}

void Trace::note_write(const Variable& variable, Ref<Storage> previous, const Tensor& value) {
  // No op bounds the number of writes of computed values, so only a variable's first is kept.
  const auto is_same = [&](const Write& write) { return write.variable.is(variable); };
  if (empty() || (!value.is_pending() && std::ranges::any_of(writes_, is_same))) return;
  writes_.emplace_back(variable, previous.get(), std::move(previous));
}

bool Trace::audit_inputs() {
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
  for (size_t index = writes_.size(); index-- > 0;) {
    const Write& write = writes_[index];
    exchange_value(write.variable, Tensor(Ref<Storage>::share(write.previous)));
  }
}

void Trace::seal() {
  for (Write& write : writes_) {
    if (write.keeper && table_entry(write.previous) != 0) write.keeper = {};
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
