#include "cpu/pooling.h"

#include <utility>

#include "core/allocator.h"
#include "cpu/target.h"
#include "eagerflow/core/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pooling.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

/// Calls `body(input, output, part)` for each vector of a run: `input` is to be added to a tap's
/// offset, and `output` counts from the start of the line.
template <class T, class Body>
HWY_INLINE void for_each_in_run(PoolRun run, const Body& body) {
  // With a stride of 1, vectors may span pixels.
  if (run.input_step == run.channels) run.channels *= std::exchange(run.pixels, 1);
  for (int64_t pixel = 0; pixel < run.pixels; ++pixel) {
    const int64_t input = pixel * run.input_step;
    const int64_t output = run.first + pixel * run.channels;
    for_each_vector(hn::ScalableTag<T>(), run.channels,
                    [&](int64_t c, auto part) EF_LOOP_BODY { body(input + c, output + c, part); });
  }
}

/// A run's taps. A fixed `Count` keeps them in registers; 0 stands for any number.
template <class T, int Count>
struct Taps {
  explicit Taps(const PoolRun& run) {
    for (int t = 0; t < Count; ++t) {
      offsets[t] = run.taps[t].offset;
      positions[t] = static_cast<T>(run.taps[t].position);
    }
  }
  template <class Body>
  HWY_INLINE void for_each(size_t first, const Body& body) const {
#pragma GCC unroll 4
    for (size_t t = first; t < Count; ++t) {
      body(offsets[t], hn::Set(hn::ScalableTag<T>(), positions[t]));
    }
  }
  int64_t offsets[Count];
  T positions[Count];
};

template <class T>
struct Taps<T, 0> {
  explicit Taps(const PoolRun& run) : taps(run.taps) {}
  template <class Body>
  HWY_INLINE void for_each(size_t first, const Body& body) const {
    for (const PoolTap& tap : taps.subspan(first)) {
      body(tap.offset, hn::Set(hn::ScalableTag<T>(), static_cast<T>(tap.position)));
    }
  }
  std::span<const PoolTap> taps;
};

/// One line of the pooled tensor. `positions` has room for whole vectors past the line's end.
template <class T>
struct Line {
  T* full;
  T* pooled;
  T* positions;
  bool overlapping;  // windows share inputs, so spreading adds
  int64_t next;      // in `full`, to where the next line's windows are
};

/// The greatest value so far, or a NaN, and its position in the window.
template <class V>
struct Greatest {
  HWY_INLINE void take(Greatest later) {
    const auto stays = hn::AndNot(hn::Gt(later.value, value), hn::Eq(later.value, later.value));
    value = hn::IfThenElse(stays, value, later.value);
    where = hn::IfThenElse(stays, where, later.where);
  }
  V value, where;
};

template <class T, int Count>
void max_run(const PoolRun& run, const Line<T> line) {
  const hn::ScalableTag<T> d;
  const Taps<T, Count> taps(run);
  const T* first = line.full + run.taps[0].offset;
  const auto first_position = hn::Set(d, static_cast<T>(run.taps[0].position));
  for_each_in_run<T>(run, [&](int64_t input, int64_t output, auto part) EF_LOOP_BODY {
    using Best = Greatest<hn::Vec<decltype(d)>>;
    Best best{part.load(first + input), first_position};
    size_t next = 1;
    // Taps meet in fours first, so that a large window is not one chain of comparisons.
    for (; Count == 0 && next + 4 <= run.taps.size(); next += 4) {
      const auto at = [&](size_t i) EF_LOOP_BODY {
        const PoolTap& tap = run.taps[next + i];
        return Best{part.load(line.full + tap.offset + input),
                    hn::Set(d, static_cast<T>(tap.position))};
      };
      Best low = at(0), high = at(2);
      low.take(at(1));
      high.take(at(3));
      low.take(high);
      best.take(low);
    }
    taps.for_each(next, [&](int64_t offset, auto position) EF_LOOP_BODY {
      best.take({part.load(line.full + offset + input), position});
    });
    part.store(best.value, line.pooled + output);
    hn::StoreU(best.where, d, line.positions + output);
  });
}

/// Average or Pick.
template <class T, bool Picking>
void sum_run(const PoolRun& run, const Line<T> line) {
  const hn::ScalableTag<T> d;
  const std::span<const PoolTap> taps = run.taps;
  const auto divisor = hn::Set(d, static_cast<T>(Picking ? 1 : taps.size()));
  // Sums of blocks keep the mean of a huge window accurate.
  constexpr size_t kBlock = 4096;
  for_each_in_run<T>(run, [&](int64_t input, int64_t output, auto part) EF_LOOP_BODY {
    auto sum = hn::Zero(d);
    for (size_t first = 0; first < taps.size(); first += kBlock) {
      const auto at = [&](size_t i) EF_LOOP_BODY {
        const auto value = part.load(line.full + taps[i].offset + input);
        if constexpr (!Picking) return value;
        const auto position = hn::Set(d, static_cast<T>(taps[i].position));
        return hn::IfThenElseZero(hn::Eq(part.load(line.positions + output), position), value);
      };
      const size_t end = HWY_MIN(first + kBlock, taps.size());
      auto of_block = hn::Zero(d);
      size_t i = first;
      for (; i + 4 <= end; i += 4) {
        of_block =
            hn::Add(of_block, hn::Add(hn::Add(at(i), at(i + 1)), hn::Add(at(i + 2), at(i + 3))));
      }
      for (; i < end; ++i) of_block = hn::Add(of_block, at(i));
      sum = hn::Add(sum, of_block);
    }
    part.store(hn::Div(sum, divisor), line.pooled + output);
  });
}

template <class T, int Count, bool Picking>
void spread_run(const PoolRun& run, const Line<T> line) {
  const hn::ScalableTag<T> d;
  const Taps<T, Count> taps(run);
  const auto divisor = hn::Set(d, static_cast<T>(run.taps.size()));
  for_each_in_run<T>(run, [&](int64_t input, int64_t output, auto part) EF_LOOP_BODY {
    const auto value = part.load(line.pooled + output);
    const auto where = Picking ? hn::LoadU(d, line.positions + output) : value;
    const auto mean = hn::Div(value, divisor);
    taps.for_each(0, [&](int64_t offset, auto position) EF_LOOP_BODY {
      auto share = Picking ? hn::IfThenElseZero(hn::Eq(where, position), value) : mean;
      T* target = line.full + offset + input;
      if (Count == 0 && line.overlapping) share = hn::Add(share, part.load(target));
      // The processor does not fetch ahead of scattered stores as it does of loads.
      __builtin_prefetch(target + line.next, 1);
      part.store(share, target);
    });
  });
}

/// Moves a line's positions between their tensor and the lanes that the loops work on.
template <class T, class Index>
void copy_positions(int64_t count, bool to_lanes, T* lanes, Index* stored) {
  int64_t i = 0;
  if constexpr (std::is_same_v<T, float> && std::is_same_v<Index, uint8_t>) {
    const hn::ScalableTag<float> d;
    const hn::RebindToSigned<decltype(d)> di;
    const hn::Rebind<uint8_t, decltype(d)> bytes;
    constexpr int64_t kLanes = kLanesOf<float>;
    for (; i < count && count >= kLanes; i += kLanes) {
      const int64_t at = HWY_MIN(i, count - kLanes);
      if (to_lanes) {
        const auto whole = hn::PromoteTo(di, hn::LoadU(bytes, stored + at));
        hn::StoreU(hn::ConvertTo(d, whole), d, lanes + at);
      } else {
        const auto whole = hn::NearestInt(hn::LoadU(d, lanes + at));
        hn::StoreU(hn::DemoteTo(bytes, whole), bytes, stored + at);
      }
    }
  }
  for (; i < count; ++i) {
    if (to_lanes) {
      lanes[i] = static_cast<T>(stored[i]);
    } else {
      stored[i] = static_cast<Index>(lanes[i]);
    }
  }
}

template <class T>
void pool_run(PoolKind kind, const PoolRun& run, const Line<T>& line) {
  constexpr int kFour = std::is_same_v<T, float> ? 4 : 0;  // 2x2 is by far the commonest window
  const bool four = run.taps.size() == 4;
  switch (kind) {
    case PoolKind::Max:
      return four ? max_run<T, kFour>(run, line) : max_run<T, 0>(run, line);
    case PoolKind::Average:
      return sum_run<T, false>(run, line);
    case PoolKind::Pick:
      return sum_run<T, true>(run, line);
    case PoolKind::SpreadPicked:
      return four && !line.overlapping ? spread_run<T, kFour, true>(run, line)
                                       : spread_run<T, 0, true>(run, line);
    case PoolKind::SpreadAverage:
      return spread_run<T, 0, false>(run, line);
  }
}

template <class T>
void typed_lines(const PoolCall& call, int64_t begin, int64_t end) {
  const PoolGeometry& geometry = call.geometry;
  bool overlapping = false;
  bool tiling = true;
  for (const PoolAxis& axis : {geometry.depth, geometry.height, geometry.width}) {
    overlapping |= axis.stride < axis.window;
    tiling &= axis.stride == axis.window && axis.outputs * axis.stride - axis.before >= axis.inputs;
  }
  const bool clears = call.kind >= PoolKind::SpreadPicked && !tiling;
  const bool picks = call.kind == PoolKind::Pick || call.kind == PoolKind::SpreadPicked;
  const int64_t size = geometry.line_size();
  const Scratch<T> lanes(size + kLanesOf<T>);
  const int64_t next_line = HWY_MIN(geometry.height.stride, geometry.height.inputs) *
                            geometry.width.inputs * geometry.channels;
  Line<T> line{call.full.as<T>(), nullptr, lanes.data(), overlapping, next_line};
  PoolWalk walk(geometry, begin);
  for (int64_t index = begin; index < end; ++index) {
    const auto exchange_positions = [&]() HWY_ATTR {
      if (call.positions.dtype == uint8) {
        copy_positions(size, picks, lanes.data(), call.positions.as<uint8_t>() + index * size);
      } else {
        copy_positions(size, picks, lanes.data(), call.positions.as<int32_t>() + index * size);
      }
    };
    if (clears && index % geometry.lines_per_image() == 0) {
      const int64_t image = index / geometry.lines_per_image();
      std::memset(line.full + image * geometry.image_size(), 0, geometry.image_size() * sizeof(T));
    }
    if (picks) exchange_positions();
    line.pooled = call.pooled.as<T>() + index * size;
    walk.visit_line([&](const PoolRun& run) HWY_ATTR { pool_run(call.kind, run, line); });
    if (call.kind == PoolKind::Max) exchange_positions();
  }
}

}  // namespace

void pool_lines(const PoolCall& call, int64_t begin, int64_t end) {
  (call.full.dtype == float64 ? typed_lines<double> : typed_lines<float>)(call, begin, end);
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {
namespace {

void integer_max_lines(const PoolCall& call, int64_t begin, int64_t end) {
  PoolWalk walk(call.geometry, begin);
  int64_t* out = call.pooled.as<int64_t>() + begin * call.geometry.line_size();
  for (int64_t index = begin; index < end; ++index) {
    walk.visit_line([&](const PoolRun& run) {
      for (int64_t pixel = 0; pixel < run.pixels; ++pixel) {
        for (int64_t c = 0; c < run.channels; ++c, ++out) {
          const int64_t* input = call.full.as<const int64_t>() + pixel * run.input_step + c;
          *out = input[run.taps[0].offset];
          for (const PoolTap& tap : run.taps) *out = HWY_MAX(*out, input[tap.offset]);
        }
      }
    });
  }
}

}  // namespace

HWY_EXPORT(pool_lines);

void run_pool(const PoolCall& call) {
  if (call.pooled.count() == 0) {
    std::memset(call.full.data, 0, call.full.bytes());
    return;
  }
  const PoolGeometry& geometry = call.geometry;
  const auto run_lines =
      call.full.dtype == int64 ? integer_max_lines : HWY_DYNAMIC_DISPATCH(pool_lines);
  // The lines of one image spread into the same inputs, so they stay on one thread.
  const int64_t lines = call.kind >= PoolKind::SpreadPicked ? geometry.lines_per_image() : 1;
  const double nanoseconds = 0.05 * lines * geometry.line_size() * geometry.window_size();
  parallel_for(geometry.images * geometry.lines_per_image() / lines, nanoseconds,
               [&](int64_t begin, int64_t end) { run_lines(call, begin * lines, end * lines); });
}

}  // namespace ef::cpu
#endif
