// Runs element-wise programs. The shape is cut into tiles that are contiguous in the outputs.
// Within a tile every operand is an array or a scalar: an input that is neither is first expanded
// into a buffer, and a bias, which is the same for every tile, is expanded only once.
#include "cpu/elementwise.h"

#include <bit>
#include <cstring>

#include "core/allocator.h"
#include "cpu/element_op.h"
#include "eagerflow/core/shape.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

/// Elements in a tile: the few buffers that a program needs at once fit in L1.
constexpr int64_t kTile = 1024;
constexpr size_t kStackBytes = 24 * 1024;
constexpr size_t kArray = ~size_t{0};

int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }
int item_shift(DType dtype) { return std::countr_zero(item_size(dtype)); }

/// Single-core nanoseconds for an element, roughly.
float op_cost(ElementOp op, DType dtype) {
  using enum ElementOp;
  if (evaluates_polynomial(op)) return dtype == float64 ? 0.8F : 0.2F;
  // clang-format off
  switch (op) {
    case FloorMod: case TruncateDivide: case TruncateMod: case Pow: case Atan2: case Polygamma:
    case Tan: case Asin: case Acos: case Atan: case Sinh: case Cosh: case Asinh: case Acosh:
    case Atanh: case Erfc: case Erfinv: case Ndtri: case Lgamma:
      return op == Pow || op == Lgamma ? 5 : 1;
    default:
      return dtype == float32 ? 0.06F : 0.3F;
  }
  // clang-format on
}

/// An instruction with its loop.
struct ReadyInstruction {
  void prepare(const ElementLoops& loops, const ElementInstruction& source, const DType* dtypes) {
    instruction = source;
    dtype = dtypes[source.operands[source.operand_count - 1]];
    loop = source.op == ElementOp::Cast ? loops.cast(dtype, source.result_type)
                                        : loops.of(source.op, dtype);
  }
  void run(const ElementLoops& loops, const LoopOperand* values, void* out, size_t count) const {
    const LoopOperands operands(values, instruction.operands.data());
    if (loop) [[likely]] {
      loop(operands, out, count);
    } else {
      run_widened(loops, operands, out, count);
    }
  }
  [[gnu::noinline]] void run_widened(const ElementLoops& loops, LoopOperands operands, void* out,
                                     size_t count) const;

  ElementInstruction instruction;
  DType dtype;
  ElementLoop loop;
};

/// Converts a narrow dtype to one that has loops, and the result back.
void ReadyInstruction::run_widened(const ElementLoops& loops, LoopOperands operands, void* out,
                                   size_t count) const {
  constexpr size_t kChunk = 256;
  const DType wide = is_half(dtype) ? float32 : dtype == uint32 ? int64 : int32;
  const bool compares =
      instruction.op >= ElementOp::Equal && instruction.op <= ElementOp::LessEqual;
  alignas(kMaxVectorBytes) std::byte buffers[4][kChunk * sizeof(int64_t)];
  const LoopOperand widened[] = {
      {buffers[0], kArray}, {buffers[1], kArray}, {buffers[2], kArray}, {buffers[3], kArray}};
  for (size_t begin = 0; begin < count; begin += kChunk) {
    const size_t length = lesser(kChunk, count - begin);
    for (int i = 0; i < instruction.operand_count; ++i) {
      const LoopOperand chunk{operands[i].at<std::byte>(begin * item_size(dtype)),
                              operands[i].index_mask};
      loops.cast(dtype, wide)(&chunk, buffers[i], length);
    }
    void* to = static_cast<std::byte*>(out) + begin * item_size(instruction.result_type);
    loops.of(instruction.op, wide)(widened, compares ? to : buffers[3], length);
    if (!compares) loops.cast(wide, dtype)(&widened[3], to, length);
  }
}

/// The output's shape, without axes of size 1 and with neighbours merged where no input minds.
struct MergedShape {
  MergedShape(const View& output, std::span<const View> inputs) {
    const int full_rank = output.rank();
    for (int from_end = full_rank; from_end > 0; --from_end) {
      const int64_t size = output.sizes[full_rank - from_end];
      if (size == 1) continue;
      uint64_t repeating = 0;
      for (size_t i = 0; i < inputs.size(); ++i) {
        const int axis = inputs[i].rank() - from_end;
        repeating |= uint64_t{axis < 0 || inputs[i].sizes[axis] == 1} << i;
      }
      if (rank > 0 && repeating == repeats[rank - 1]) {
        sizes[rank - 1] *= size;
      } else {
        sizes[rank] = size;
        repeats[rank++] = repeating;
      }
    }
    if (rank == 0) {
      sizes[0] = 1;
      repeats[rank++] = 0;
    }
  }
  bool repeats_along(int axis, int input) const { return (repeats[axis] >> input) & 1; }
  /// How many elements the input has in the axes after `axis`.
  int64_t input_stride(int axis, int input) const {
    int64_t stride = 1;
    while (++axis < rank) stride *= repeats_along(axis, input) ? 1 : sizes[axis];
    return stride;
  }

  int rank = 0;
  int64_t sizes[kMaxRank];
  /// Bit i: input i is broadcast along this axis.
  uint64_t repeats[kMaxRank];
};

/// A program laid over a shape. A slab is all of the axes after `axis_`, and a tile is a run of
/// slabs along that axis.
class TiledProgram {
 public:
  TiledProgram(std::span<const ElementInstruction> program, std::span<const View> inputs,
               std::span<const View> outputs, std::span<const uint8_t> output_values)
      : loops_(element_loops()),
        inputs_(inputs),
        outputs_(outputs),
        instruction_count_(static_cast<int>(program.size())),
        shape_(outputs[0], inputs) {
    choose_tiles();
    assign_buffers(program, output_values);
  }

  void run() const {
    parallel_for(slab_count_, cost_ * slab_, [&](int64_t begin, int64_t end) {
      const size_t bytes = buffer_count_ * buffer_bytes_;
      if (bytes <= kStackBytes) {
        alignas(kMaxVectorBytes) std::byte buffers[kStackBytes];
        run_slabs(aligned_slab(begin), aligned_slab(end), buffers);
      } else {
        run_slabs(aligned_slab(begin), aligned_slab(end), Scratch<std::byte>(bytes).data());
      }
    });
  }

 private:
  /// Where a value lies: an index into the outputs or into the buffers.
  struct Place {
    bool is_output;
    uint8_t index;
  };

  void choose_tiles();
  void assign_buffers(std::span<const ElementInstruction> program,
                      std::span<const uint8_t> output_values);
  /// Threads part where it keeps vectors aligned.
  int64_t aligned_slab(int64_t slab) const {
    return slab == slab_count_ || slab_count_ < 256 ? slab : slab & ~int64_t{15};
  }
  void run_slabs(int64_t begin, int64_t end, std::byte* buffers) const;
  int64_t input_offset(int input, int64_t run, int64_t position) const;
  std::byte* expand(int input, int axis, int64_t size, const std::byte* from, std::byte* to) const;

  const ElementLoops& loops_;
  std::span<const View> inputs_;
  std::span<const View> outputs_;
  int instruction_count_;
  MergedShape shape_;
  int axis_;
  int64_t slab_ = 1;
  int64_t slab_count_ = 1;
  int64_t slabs_per_tile_;
  /// Bit i is for input i, within a tile.
  uint64_t scalar_inputs_ = ~uint64_t{0};
  uint64_t buffered_inputs_ = 0;
  int buffer_count_ = 0;
  size_t buffer_bytes_;
  float cost_ = 0;
  Place places_[kMaxElementValues];
  ReadyInstruction instructions_[kMaxElementValues];
};

void TiledProgram::choose_tiles() {
  for (axis_ = shape_.rank - 1; axis_ > 0 && slab_ * shape_.sizes[axis_] <= kTile / 2; --axis_) {
    slab_ *= shape_.sizes[axis_];
  }
  for (int axis = 0; axis < shape_.rank; ++axis) {
    if (axis <= axis_) slab_count_ *= shape_.sizes[axis];
    if (axis < axis_) continue;
    scalar_inputs_ &= shape_.repeats[axis];
    buffered_inputs_ |= shape_.repeats[axis];
  }
  slabs_per_tile_ = uint32_t{kTile} / static_cast<uint32_t>(slab_);
  if (slabs_per_tile_ > 16) slabs_per_tile_ &= ~int64_t{15};
}

void TiledProgram::assign_buffers(std::span<const ElementInstruction> program,
                                  std::span<const uint8_t> output_values) {
  const int input_count = static_cast<int>(inputs_.size());
  DType dtypes[kMaxElementValues];
  uint8_t last_use[kMaxElementValues];
  size_t widest = 0;
  for (int i = 0; i < input_count; ++i) {
    dtypes[i] = inputs_[i].dtype;
    if (!((buffered_inputs_ >> i) & 1)) continue;
    places_[i] = {false, static_cast<uint8_t>(buffer_count_++)};
    if (item_size(dtypes[i]) > widest) widest = item_size(dtypes[i]);
  }
  for (int i = 0; i < instruction_count_; ++i) {
    const ElementInstruction& instruction = program[i];
    instructions_[i].prepare(loops_, instruction, dtypes);
    cost_ += op_cost(instruction.op, instructions_[i].dtype);
    dtypes[input_count + i] = instruction.result_type;
    places_[input_count + i].is_output = false;
    last_use[input_count + i] = i;
    for (int k = 0; k < instruction.operand_count; ++k) last_use[instruction.operands[k]] = i;
  }
  for (size_t i = 0; i < output_values.size(); ++i) {
    places_[output_values[i]] = {true, static_cast<uint8_t>(i)};
  }
  uint64_t free_buffers = 0;
  for (int i = 0; i < instruction_count_; ++i) {
    Place& place = places_[input_count + i];
    if (!place.is_output) {
      place.index = free_buffers != 0 ? std::countr_zero(free_buffers) : buffer_count_++;
      free_buffers &= free_buffers - 1;
      if (item_size(program[i].result_type) > widest) widest = item_size(program[i].result_type);
    }
    for (int k = 0; k < program[i].operand_count; ++k) {
      const int value = program[i].operands[k];
      if (value < input_count || last_use[value] != i || places_[value].is_output) continue;
      free_buffers |= uint64_t{1} << places_[value].index;
    }
  }
  // The slack takes what RowFillers write too much, and keeps buffers off one cache set.
  buffer_bytes_ = kTile * widest + kMaxVectorBytes;
}

/// Where, in an input, slab `position` of the `run`-th run along the tile's axis starts.
int64_t TiledProgram::input_offset(int input, int64_t run, int64_t position) const {
  int64_t offset = 0;
  int64_t stride = shape_.input_stride(axis_, input);
  for (int axis = axis_;; --axis) {
    if (!shape_.repeats_along(axis, input)) {
      offset += position * stride;
      stride *= shape_.sizes[axis];
    }
    if (run == 0) return offset;
    position = axis == 1 ? run : run % shape_.sizes[axis - 1];
    run = axis == 1 ? 0 : run / shape_.sizes[axis - 1];
  }
}

/// Broadcasts `size` positions along `axis`, with all later axes. Returns the end of what it wrote.
std::byte* TiledProgram::expand(int input, int axis, int64_t size, const std::byte* from,
                                std::byte* to) const {
  const int shift = item_shift(inputs_[input].dtype);
  const bool repeats = shape_.repeats_along(axis, input);
  if (axis + 2 < shape_.rank) {
    const int64_t step = repeats ? 0 : shape_.input_stride(axis, input) << shift;
    for (int64_t i = 0; i < size; ++i) {
      to = expand(input, axis + 1, shape_.sizes[axis + 1], from + i * step, to);
    }
    return to;
  }
  const int64_t width = shape_.sizes[axis + 1];
  const RowFiller fill =
      (shape_.repeats_along(axis + 1, input) ? loops_.repeat_items : loops_.repeat_row)[shift];
  if (repeats == shape_.repeats_along(axis + 1, input)) {
    fill(from, to, 1, size * width);
  } else {
    fill(from, to, size, width);
  }
  return to + ((size * width) << shift);
}

void TiledProgram::run_slabs(int64_t begin, int64_t end, std::byte* buffers) const {
  const int input_count = static_cast<int>(inputs_.size());
  const int64_t run_length = shape_.sizes[axis_];
  LoopOperand values[kMaxElementValues];
  // What each input's buffer holds.
  struct {
    const std::byte* from;
    int64_t slabs;
  } held[kMaxElementValues];
  for (uint64_t rest = buffered_inputs_; rest != 0; rest &= rest - 1) {
    held[std::countr_zero(rest)].from = nullptr;
  }
  int64_t run = begin < run_length ? 0 : begin / run_length;
  int64_t position = begin - run * run_length;
  while (begin < end) {
    const int64_t slabs = lesser(slabs_per_tile_, lesser(end - begin, run_length - position));
    for (int i = 0; i < input_count; ++i) {
      const int shift = item_shift(inputs_[i].dtype);
      const auto* from =
          inputs_[i].as<const std::byte>() + (input_offset(i, run, position) << shift);
      if (!((buffered_inputs_ >> i) & 1)) {
        values[i] = {from, kArray};
        continue;
      }
      if (held[i].from == from && held[i].slabs >= slabs) continue;
      held[i] = {from, slabs};
      std::byte* buffer = buffers + places_[i].index * buffer_bytes_;
      if ((scalar_inputs_ >> i) & 1) {
        loops_.repeat_items[shift](from, buffer, 1, kMaxVectorBytes >> shift);
        values[i] = {buffer, 0};
      } else {
        expand(i, axis_, slabs, from, buffer);
        values[i] = {buffer, kArray};
      }
    }
    for (int i = 0; i < instruction_count_; ++i) {
      const ElementInstruction& instruction = instructions_[i].instruction;
      const Place place = places_[input_count + i];
      std::byte* out = place.is_output ? outputs_[place.index].as<std::byte>() +
                                             begin * slab_ * item_size(instruction.result_type)
                                       : buffers + place.index * buffer_bytes_;
      instructions_[i].run(loops_, values, out, slabs * slab_);
      values[input_count + i] = {out, kArray};
    }
    begin += slabs;
    position += slabs;
    if (position == run_length) {
      position = 0;
      ++run;
    }
  }
}

/// The usual small call needs no tiles: its inputs are arrays, scalars and repeated rows, and all
/// its values fit in L1 at once. Returns false, having written nothing, for any other.
bool run_small(std::span<const ElementInstruction> program, std::span<const View> inputs,
               std::span<const View> outputs, std::span<const uint8_t> output_values,
               int64_t count) {
  const auto room_for = [&](DType dtype) {
    return (count * item_size(dtype) / kMaxVectorBytes + 2) * kMaxVectorBytes;
  };
  alignas(kMaxVectorBytes) std::byte arena[kStackBytes];
  size_t used = 0;
  std::byte* results[kMaxElementValues];
  for (size_t i = 0; i < program.size(); ++i) results[i] = nullptr;
  for (size_t i = 0; i < outputs.size(); ++i) {
    results[output_values[i] - inputs.size()] = outputs[i].as<std::byte>();
  }
  for (size_t i = 0; i < program.size(); ++i) {
    if (results[i]) continue;
    results[i] = arena + used;
    used += room_for(program[i].result_type);
    if (used > kStackBytes) return false;
  }

  const ElementLoops& loops = element_loops();
  LoopOperand values[kMaxElementValues];
  DType dtypes[kMaxElementValues];
  int value = 0;
  for (const View& input : inputs) {
    const int64_t length = input.count();
    const int shift = item_shift(input.dtype);
    std::byte* buffer = arena + used;
    if (length == count) {
      values[value] = {input.data, kArray};
    } else if (length == 1 && (used += kMaxVectorBytes) <= kStackBytes) {
      loops.repeat_items[shift](input.data, buffer, 1, kMaxVectorBytes >> shift);
      values[value] = {buffer, 0};
    } else if (length > 1 && length == input.sizes.back() && count <= kTile &&
               (used += room_for(input.dtype)) <= kStackBytes) {
      loops.repeat_row[shift](input.data, buffer, outputs[0].count(0, outputs[0].rank() - 1),
                              length);
      values[value] = {buffer, kArray};
    } else {
      return false;
    }
    dtypes[value++] = input.dtype;
  }
  for (size_t i = 0; i < program.size(); ++i, ++value) {
    ReadyInstruction ready;
    ready.prepare(loops, program[i], dtypes);
    ready.run(loops, values, results[i], count);
    values[value] = {results[i], kArray};
    dtypes[value] = program[i].result_type;
  }
  return true;
}

}  // namespace

void run_elementwise(std::span<const ElementInstruction> program, std::span<const View> inputs,
                     std::span<const View> outputs, std::span<const uint8_t> output_values) {
  const int64_t count = outputs[0].count();
  if (count == 0) return;
  if (count <= 2 * kTile && run_small(program, inputs, outputs, output_values, count)) return;
  TiledProgram(program, inputs, outputs, output_values).run();
}

void combine_into(ElementOp op, DType dtype, void* total, const void* terms, int64_t count) {
  const LoopOperand operands[] = {{terms, kArray}, {total, kArray}};
  element_loops().of(op, dtype)(operands, total, count);
}

void accumulate(DType dtype, void* total, const void* addend, int64_t count) {
  combine_into(ElementOp::Add, dtype, total, addend, count);
}

}  // namespace ef::cpu
