// A copy is first simplified (loops of size 1 go, adjacent loops merge), then divided among
// threads. Its two innermost loops form a plane, which is copied as runs, fills, tiles or single
// elements. These loops wait for memory, not arithmetic, so the baseline's 16-byte vectors suffice.
// Short or strided innermost loops go to lane_copy.cpp if they can.
#include "cpu/copy.h"

#include <algorithm>

#include "cpu/lane_copy.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

/// Loops with strides in bytes.
struct Loops {
  int count = 0;
  CopyAxis axes[kMaxCopyAxes + 2];
};

using PlaneCopy = void (*)(std::byte* target, const std::byte* source, CopyAxis rows,
                           CopyAxis columns);

/// Both sides are dense along the columns.
void copy_runs(std::byte* target, const std::byte* source, CopyAxis rows, CopyAxis columns) {
  const size_t bytes = columns.size * columns.target_stride;
  for (int64_t row = 0; row < rows.size; ++row) {
    copy_run(target + row * rows.target_stride, source + row * rows.source_stride, bytes);
  }
}

template <size_t Bytes>
void copy_singly(std::byte* target, const std::byte* source, CopyAxis rows, CopyAxis columns) {
  for (int64_t row = 0; row < rows.size; ++row) {
    std::byte* to = target + row * rows.target_stride;
    const std::byte* from = source + row * rows.source_stride;
    for (int64_t column = 0; column < columns.size; ++column) {
      std::memcpy(to + column * columns.target_stride, from + column * columns.source_stride,
                  Bytes);
    }
  }
}

/// Each dense row of the target repeats one element.
template <size_t Bytes>
void fill_rows(std::byte* target, const std::byte* source, CopyAxis rows, CopyAxis columns) {
  constexpr size_t kWidth = 16;
  const size_t bytes = columns.size * Bytes;
  if (bytes < kWidth) return copy_singly<Bytes>(target, source, rows, columns);
  for (int64_t row = 0; row < rows.size; ++row) {
    std::byte pattern[kWidth];
#pragma GCC unroll 16
    for (size_t i = 0; i < kWidth; i += Bytes) {
      std::memcpy(pattern + i, source + row * rows.source_stride, Bytes);
    }
    std::byte* to = target + row * rows.target_stride;
    if (bytes >= 512 && std::memcmp(pattern, pattern + 1, kWidth - 1) == 0) {
      std::memset(to, static_cast<int>(pattern[0]), bytes);
      continue;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i + kWidth < bytes; i += kWidth) std::memcpy(to + i, pattern, kWidth);
    std::memcpy(to + bytes - kWidth, pattern, kWidth);
  }
}

void transpose_four_by_four(std::byte* target, int64_t target_stride, const std::byte* source,
                            int64_t source_stride) {
  using Words [[gnu::vector_size(16)]] = uint32_t;
  const auto load = [&](int row) {
    Words words;
    std::memcpy(&words, source + row * source_stride, sizeof(words));
    return words;
  };
  const auto store = [&](int row, Words words) {
    std::memcpy(target + row * target_stride, &words, sizeof(words));
  };
  const Words a = load(0), b = load(1), c = load(2), d = load(3);
  const Words ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  const Words ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const Words cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  const Words cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  store(0, __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5));
  store(1, __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7));
  store(2, __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5));
  store(3, __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7));
}

template <size_t Bytes>
void transpose_tile(std::byte* target, const std::byte* source, CopyAxis rows, CopyAxis columns) {
  if (Bytes != 4 || rows.size < 4 || columns.size < 4) {
    return copy_singly<Bytes>(target, source, rows, columns);
  }
  // A ragged edge is covered by a square that overlaps its neighbour.
  for (int64_t i = 0; i < rows.size; i += 4) {
    const int64_t row = std::min(i, rows.size - 4);
    for (int64_t j = 0; j < columns.size; j += 4) {
      const int64_t column = std::min(j, columns.size - 4);
      transpose_four_by_four(target + row * rows.target_stride + column * Bytes, rows.target_stride,
                             source + column * columns.source_stride + row * Bytes,
                             columns.source_stride);
    }
  }
}

/// The target is dense along the columns and the source along the rows.
template <size_t Bytes>
void transpose_plane(std::byte* target, const std::byte* source, CopyAxis rows, CopyAxis columns) {
  constexpr int64_t kSide = 32;
  for (int64_t row = 0; row < rows.size; row += kSide) {
    for (int64_t column = 0; column < columns.size; column += kSide) {
      transpose_tile<Bytes>(
          target + row * rows.target_stride + column * Bytes,
          source + column * columns.source_stride + row * Bytes,
          {std::min(kSide, rows.size - row), rows.target_stride, rows.source_stride},
          {std::min(kSide, columns.size - column), columns.target_stride, columns.source_stride});
    }
  }
}

/// May reorder the loops, to bring the source's dense one into the plane.
template <size_t Bytes>
PlaneCopy choose_plane_copy(Loops& loops) {
  CopyAxis* columns = loops.axes + loops.count - 1;
  if (columns->target_stride != Bytes) return copy_singly<Bytes>;
  if (columns->source_stride == Bytes) return copy_runs;
  if constexpr (16 % Bytes == 0) {
    if (columns->source_stride == 0) return fill_rows<Bytes>;
  }
  CopyAxis* dense = std::find_if(loops.axes, columns,
                                 [](const CopyAxis& axis) { return axis.source_stride == Bytes; });
  if (dense == columns) return copy_singly<Bytes>;
  std::rotate(dense, dense + 1, columns);
  return transpose_plane<Bytes>;
}

PlaneCopy choose_plane_copy(Loops& loops, size_t item_bytes) {
  // A short dense run, such as a pixel, moves as one element.
  const CopyAxis& run = loops.axes[loops.count - 1];
  const auto item = static_cast<int64_t>(item_bytes);
  const int64_t bytes = run.size * item;
  if (loops.count > 2 && run.target_stride == item && run.source_stride == item &&
      (bytes == 3 || bytes == 12 || 16 % bytes == 0)) {
    item_bytes = bytes;
    --loops.count;
  }
  // clang-format off
  switch (item_bytes) {
    case 1: return choose_plane_copy<1>(loops);
    case 2: return choose_plane_copy<2>(loops);
    case 3: return choose_plane_copy<3>(loops);
    case 4: return choose_plane_copy<4>(loops);
    case 8: return choose_plane_copy<8>(loops);
    case 12: return choose_plane_copy<12>(loops);
    default: return choose_plane_copy<16>(loops);
  }
  // clang-format on
}

/// At least two loops, of which only the first may have size 1.
void simplify(std::span<const CopyAxis> axes, int64_t item_bytes, Loops& loops) {
  for (const CopyAxis& axis : axes) {
    if (axis.size == 1) continue;
    CopyAxis next{axis.size, axis.target_stride * item_bytes, axis.source_stride * item_bytes};
    if (loops.count > 0) {
      const CopyAxis& outer = loops.axes[loops.count - 1];
      if (outer.target_stride == next.size * next.target_stride &&
          outer.source_stride == next.size * next.source_stride) {
        next.size *= outer.size;
        --loops.count;
      }
    }
    loops.axes[loops.count++] = next;
  }
  if (loops.count == 0) loops.axes[loops.count++] = {1, item_bytes, item_bytes};
  if (loops.count == 1) {
    loops.axes[loops.count++] = loops.axes[0];
    loops.axes[0] = {1, 0, 0};
  }
}

void run_loops(std::byte* target, const std::byte* source, const CopyAxis* axes, int count,
               PlaneCopy copy_plane) {
  if (count == 2) return copy_plane(target, source, axes[0], axes[1]);
  if (count == 3 && copy_plane == copy_runs && axes[1].size < 8 &&
      axes[2].size * axes[2].target_stride <= 128) {
    // Planes of a few runs would be mostly calls, so blocks of the outer loop become their rows.
    constexpr int64_t kBlock = 64;
    for (int64_t first = 0; first < axes->size; first += kBlock) {
      const CopyAxis rows{std::min(kBlock, axes->size - first), axes->target_stride,
                          axes->source_stride};
      for (int64_t i = 0; i < axes[1].size; ++i) {
        copy_runs(target + first * rows.target_stride + i * axes[1].target_stride,
                  source + first * rows.source_stride + i * axes[1].source_stride, rows, axes[2]);
      }
    }
    return;
  }
  for (int64_t i = 0; i < axes->size; ++i) {
    run_loops(target + i * axes->target_stride, source + i * axes->source_stride, axes + 1,
              count - 1, copy_plane);
  }
}

/// The outermost loop that divides into nearly equal parts, or else the longest.
int loop_to_divide(const Loops& loops, int parts) {
  int longest = 0;
  for (int i = 0; i < loops.count; ++i) {
    const int64_t size = loops.axes[i].size;
    if (size % parts == 0 || size >= 8 * parts) return i;
    if (size > loops.axes[longest].size) longest = i;
  }
  return longest;
}

}  // namespace

void copy_strided(void* target, const void* source, size_t item_bytes,
                  std::span<const CopyAxis> axes) {
  int64_t elements = 1;
  for (const CopyAxis& axis : axes) elements *= axis.size;
  if (elements == 0) return;

  Loops loops;
  simplify(axes, static_cast<int64_t>(item_bytes), loops);
  auto* to = static_cast<std::byte*>(target);
  const auto* from = static_cast<const std::byte*>(source);

  const CopyAxis& columns = loops.axes[loops.count - 1];
  const bool by_rows = columns.source_stride == 0 || columns.source_stride == columns.target_stride;
  const bool tries_lanes = elements >= 128 && !(by_rows && columns.size * item_bytes >= 64);
  const auto run = [&](Loops& part, std::byte* part_target, const std::byte* part_source) {
    const std::span<const CopyAxis> all(part.axes, part.count);
    if (tries_lanes && copy_by_lanes(part_target, part_source, item_bytes, all)) return;
    const PlaneCopy copy_plane = choose_plane_copy(part, item_bytes);
    run_loops(part_target, part_source, part.axes, part.count, copy_plane);
  };
  const double moves = static_cast<double>(by_rows ? elements / columns.size : elements / 4);
  const double nanoseconds = copy_nanoseconds(static_cast<double>(elements * item_bytes)) + moves;
  const int parts = worthwhile_parts(nanoseconds);
  if (parts <= 1) return run(loops, to, from);

  const int divided = loop_to_divide(loops, parts);
  const CopyAxis whole = loops.axes[divided];
  parallel_for(whole.size, nanoseconds / static_cast<double>(whole.size),
               [&](int64_t begin, int64_t end) {
                 Loops part = loops;
                 part.axes[divided].size = end - begin;
                 run(part, to + begin * whole.target_stride, from + begin * whole.source_stride);
               });
}

void copy_elements(void* target, const void* source, size_t item_bytes, int64_t count) {
  const CopyAxis axis{count, 1, 1};
  copy_strided(target, source, item_bytes, {&axis, 1});
}

void fill_elements(void* target, const void* item, size_t item_bytes, int64_t count) {
  const CopyAxis axis{count, 1, 0};
  copy_strided(target, item, item_bytes, {&axis, 1});
}

}  // namespace ef::cpu
