#include "cpu/optimizer_update.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/allocator.h"
#include "cpu/gather.h"
#include "cpu/target.h"
#include "eagerflow/core/threads.h"

#ifndef EF_CPU_UPDATE_RANGE  // this file is read once for each target
#define EF_CPU_UPDATE_RANGE
namespace ef::cpu {

struct UpdateRange {
  UpdateRule rule;
  std::span<const View> before, after;
  const double* coefficients;
  // From element `begin` on. Without sizes, they are the gradient's own.
  const void* gradient;
  const void* sizes;
  int64_t begin, end;
  /// How far this thread will go on without a gap.
  int64_t horizon;
};

}  // namespace ef::cpu
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/optimizer_update.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

/// What a rule keeps of a gradient's size.
template <class V>
HWY_INLINE V size_for(UpdateRule rule, V g) {
  return rule == UpdateRule::Adamax ? hn::Abs(g) : hn::Mul(g, g);
}

/// The arithmetic of the rules on one vector.
template <class D>
struct UpdateArithmetic {
  using V = hn::Vec<D>;
  using T = hn::TFromD<D>;

  HWY_INLINE UpdateArithmetic(D tag, const double* coefficients) : d(tag) {
    const auto lanes = [&](double value) HWY_ATTR { return hn::Set(d, static_cast<T>(value)); };
    step_size = lanes(coefficients[0]);
    for (int i = 0; i < kUpdateCoefficients - 2; ++i) own[i] = lanes(coefficients[2 + i]);
    for (int i = 0; i < 2; ++i) complement[i] = lanes(1 - coefficients[2 + i]);
  }

  /// Moves a running mean towards `x`, keeping the share own[which] of it.
  HWY_INLINE V average(V mean, V x, int which) const {
    return hn::MulAdd(hn::Sub(x, mean), complement[which], mean);
  }
  /// The same, in the form that Keras uses for rules with a `rho`.
  HWY_INLINE V blend(V mean, V x, int which = 0) const {
    return hn::MulAdd(own[which], mean, hn::Mul(complement[which], x));
  }

  /// Updates the slots, and returns what to subtract from the variable. `size` is size_for() g.
  template <UpdateRule Rule, int Slots>
  HWY_INLINE V change(V g, V size, V* slot) const {
    const V plain = hn::Mul(step_size, g);
    if constexpr (Rule == UpdateRule::Sgd) {
      return plain;
    } else if constexpr (Rule == UpdateRule::Momentum || Rule == UpdateRule::Nesterov) {
      slot[0] = hn::MulSub(slot[0], own[0], plain);
      return Rule == UpdateRule::Momentum ? hn::Neg(slot[0])
                                          : hn::NegMulAdd(slot[0], own[0], plain);
    } else if constexpr (Rule == UpdateRule::Adam) {
      slot[0] = average(slot[0], g, 0);
      slot[1] = average(slot[1], size, 1);
      if constexpr (Slots == 3) slot[2] = hn::Max(slot[2], slot[1]);
      return hn::Div(hn::Mul(slot[0], step_size), hn::Add(hn::Sqrt(slot[Slots - 1]), own[2]));
    } else if constexpr (Rule == UpdateRule::Nadam) {
      slot[0] = average(slot[0], g, 0);
      slot[1] = average(slot[1], size, 1);
      const V mean = hn::MulAdd(slot[0], own[3], hn::Mul(g, own[4]));
      return hn::Div(hn::Mul(mean, step_size), hn::Add(hn::Sqrt(hn::Mul(slot[1], own[5])), own[2]));
    } else if constexpr (Rule == UpdateRule::Adamax) {
      slot[0] = average(slot[0], g, 0);
      slot[1] = hn::Max(hn::Mul(slot[1], own[1]), size);
      return hn::Div(hn::Mul(slot[0], step_size), hn::Add(slot[1], own[2]));
    } else if constexpr (Rule == UpdateRule::Rmsprop || Rule == UpdateRule::CenteredRmsprop) {
      constexpr int kMoments = Rule == UpdateRule::Rmsprop ? 1 : 2;
      V spread = slot[0] = blend(slot[0], size);
      if constexpr (kMoments == 2) {
        slot[1] = blend(slot[1], g);
        spread = hn::NegMulAdd(slot[1], slot[1], spread);
      }
      const V scaled = hn::Div(plain, hn::Sqrt(hn::Add(spread, own[2])));
      if constexpr (Slots > kMoments) {
        return slot[kMoments] = hn::MulAdd(slot[kMoments], own[1], scaled);
      }
      return scaled;
    } else if constexpr (Rule == UpdateRule::Adagrad) {
      slot[0] = hn::Add(slot[0], size);
      return hn::Div(plain, hn::Sqrt(hn::Add(slot[0], own[0])));
    } else if constexpr (Rule == UpdateRule::Adadelta) {
      slot[0] = blend(slot[0], size);
      const V ratio = hn::Div(hn::Add(slot[1], own[1]), hn::Add(slot[0], own[1]));
      slot[1] = blend(slot[1], hn::Mul(ratio, size));
      return hn::Mul(plain, hn::Sqrt(ratio));
    } else {
      static_assert(Rule == UpdateRule::Lion);
      const V direction = blend(slot[0], g);
      slot[0] = blend(slot[0], g, 1);
      // Zero and NaN are their own signs.
      return hn::IfThenElse(hn::Gt(hn::Abs(direction), hn::Zero(d)),
                            hn::Mul(step_size, hn::CopySign(hn::Set(d, 1), direction)), direction);
    }
  }

  D d;
  V step_size;
  V own[kUpdateCoefficients - 2];
  V complement[2];
};

template <class T, UpdateRule Rule, int Slots>
void run_update(const UpdateRange& range) {
  using D = hn::ScalableTag<T>;
  const D d;
  const UpdateArithmetic<D> arithmetic(d, range.coefficients);
  const auto decay = hn::Set(d, static_cast<T>(range.coefficients[1]));
  const bool decays = range.coefficients[1] != 0;
  const T* gradient = static_cast<const T*>(range.gradient);
  const T* sizes = static_cast<const T*>(range.sizes);
  const T* from[Slots + 1];
  T* to[Slots + 1];
  for (int k = 0; k <= Slots; ++k) {
    from[k] = range.before[k].as<const T>();
    to[k] = range.after[k].as<T>();
  }
  // The processor's own prefetching is too timid for states that have left the cache.
  constexpr int64_t kAhead = 2048 / sizeof(T);
  const int64_t begin = range.begin;
  const int64_t last_fetch = range.horizon - kAhead;
  for_each_vector(d, range.end - begin, [&](int64_t offset, auto part) EF_LOOP_BODY {
    const int64_t i = begin + offset;
    hn::Vec<D> values[Slots + 1];
#pragma GCC unroll 4
    for (int k = 0; k <= Slots; ++k) {
      if (i < last_fetch) __builtin_prefetch(from[k] + i + kAhead);
      values[k] = part.load(from[k] + i);
    }
    if (decays) values[0] = hn::NegMulAdd(values[0], decay, values[0]);
    const auto g = part.load(gradient + offset);
    const auto size = sizes ? part.load(sizes + offset) : size_for(Rule, g);
    values[0] = hn::Sub(values[0], arithmetic.template change<Rule, Slots>(g, size, values + 1));
#pragma GCC unroll 4
    for (int k = 0; k <= Slots; ++k) part.store(values[k], to[k] + i);
  });
}

template <class T>
void run_rule(const UpdateRange& range) {
  using enum UpdateRule;
  const size_t slots = range.before.size() - 1;
  switch (range.rule) {
    case Sgd:
      return run_update<T, Sgd, 0>(range);
    case Momentum:
      return run_update<T, Momentum, 1>(range);
    case Nesterov:
      return run_update<T, Nesterov, 1>(range);
    case Adam:
      return slots == 2 ? run_update<T, Adam, 2>(range) : run_update<T, Adam, 3>(range);
    case Nadam:
      return run_update<T, Nadam, 2>(range);
    case Adamax:
      return run_update<T, Adamax, 2>(range);
    case Rmsprop:
      return slots == 1 ? run_update<T, Rmsprop, 1>(range) : run_update<T, Rmsprop, 2>(range);
    case CenteredRmsprop:
      return slots == 2 ? run_update<T, CenteredRmsprop, 2>(range)
                        : run_update<T, CenteredRmsprop, 3>(range);
    case Adagrad:
      return run_update<T, Adagrad, 1>(range);
    case Adadelta:
      return run_update<T, Adadelta, 2>(range);
    case Lion:
      return run_update<T, Lion, 1>(range);
  }
}

template <class T>
void add_slice_to(UpdateRule rule, const T* slice, int64_t count, T* gradient, T* sizes) {
  for_each_vector(hn::ScalableTag<T>(), count, [&](int64_t i, auto part) EF_LOOP_BODY {
    const auto g = part.load(slice + i);
    part.store(hn::Add(part.load(gradient + i), g), gradient + i);
    part.store(hn::Add(part.load(sizes + i), size_for(rule, g)), sizes + i);
  });
}

}  // namespace

void add_slice(UpdateRule rule, DType dtype, const void* slice, int64_t count, void* gradient,
               void* sizes) {
  const auto add = [&]<class T>(T) {
    add_slice_to(rule, static_cast<const T*>(slice), count, static_cast<T*>(gradient),
                 static_cast<T*>(sizes));
  };
  dtype == float64 ? add(double{}) : add(float{});
}

void update_range(const UpdateRange& range) {
  range.before[0].dtype == float64 ? run_rule<double>(range) : run_rule<float>(range);
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(add_slice);
HWY_EXPORT(update_range);

void update_variable(UpdateRule rule, std::span<const View> before, std::span<const View> after,
                     const View& gradient, const double* coefficients) {
  // Threads take whole blocks, so that no two write to one cache line.
  constexpr int64_t kBlock = 256;
  const int64_t count = gradient.count();
  const double nanoseconds_per_block = 25.0 * static_cast<double>(before.size());
  parallel_for((count + kBlock - 1) / kBlock, nanoseconds_per_block, [&](int64_t from, int64_t to) {
    const char* part = gradient.as<char>() + from * kBlock * item_size(gradient.dtype);
    const int64_t end = std::min(count, to * kBlock);
    HWY_DYNAMIC_DISPATCH(update_range)
    ({rule, before, after, coefficients, part, nullptr, from * kBlock, end, end});
  });
}

namespace {

constexpr int64_t kLineBytes = 64;
constexpr int64_t kBlocksAhead = 4;
constexpr int64_t kMostBytesAhead = 2048;

/// Whether a row whose gradient is zero needs no work.
bool leaves_other_rows_alone(UpdateRule rule, std::span<const View> before,
                             std::span<const View> after, const double* coefficients) {
  for (size_t i = 0; i < before.size(); ++i) {
    if (before[i].data != after[i].data) return false;
  }
  const bool inert =
      rule == UpdateRule::Sgd || (rule == UpdateRule::Adagrad && coefficients[2] > 0);
  return inert && std::isfinite(coefficients[0]) && coefficients[1] == 0;
}

/// How many rows' gradient is made dense at a time, in L1.
int64_t rows_per_block(int64_t row_bytes, bool skips) {
  if (skips) return std::max<int64_t>(1, 2048 / row_bytes);
  // Blocks of whole cache lines keep the vectors aligned.
  const int64_t aligned = kLineBytes / std::gcd(row_bytes, kLineBytes);
  const int64_t unit = aligned * row_bytes <= 16384 ? aligned : 1;
  return std::max<int64_t>(1, 8192 / (unit * row_bytes)) * unit;
}

/// For each of some blocks of rows, the slices that add to it, in their order.
class PicksByBlock {
 public:
  PicksByBlock(const View& rows, int64_t first_row, int64_t end_row, int64_t block_rows)
      : rows_(rows),
        blocks_((end_row - first_row + block_rows - 1) / block_rows),
        heads_(blocks_),
        next_(rows.count()) {
    std::fill_n(heads_.data(), blocks_, -1);
    for (int64_t pick = rows.count(); pick-- > 0;) {
      const int64_t row = index_at(rows, pick);
      if (row < first_row || row >= end_row) continue;
      next_[pick] = std::exchange(heads_[(row - first_row) / block_rows], pick);
    }
  }

  bool any(int64_t block) const { return heads_[block] >= 0; }
  /// Calls `body(pick, row)`. A block past the last has none.
  template <class Body>
  void visit(int64_t block, const Body& body) const {
    for (int64_t pick = block < blocks_ ? heads_[block] : -1; pick >= 0; pick = next_[pick]) {
      body(pick, index_at(rows_, pick));
    }
  }

 private:
  const View& rows_;
  int64_t blocks_;
  Scratch<int64_t> heads_, next_;
};

}  // namespace

void update_rows(UpdateRule rule, std::span<const View> before, std::span<const View> after,
                 const View& slices, const View& rows, const double* coefficients) {
  const bool skips = leaves_other_rows_alone(rule, before, after, coefficients);
  const int64_t table_rows = before[0].dim(0);
  const int64_t width = before[0].count() / table_rows;
  const auto row_bytes = static_cast<int64_t>(width * item_size(slices.dtype));
  const int64_t block_rows = rows_per_block(row_bytes, skips);
  const int64_t blocks = (table_rows + block_rows - 1) / block_rows;
  const double share_updated = skips ? std::min(1.0, double(rows.count()) / double(blocks)) : 1;
  const double block_cost = 1 + 0.1 * share_updated * double(block_rows * width * before.size());
  parallel_for(blocks, block_cost, [&](int64_t first, int64_t last) {
    const int64_t end_row = std::min(table_rows, last * block_rows);
    const PicksByBlock picks(rows, first * block_rows, end_row, block_rows);
    // Between blocks, both are all zeros.
    const Scratch<char> gradient(block_rows * row_bytes), sizes(block_rows * row_bytes);
    std::memset(gradient.data(), 0, block_rows * row_bytes);
    std::memset(sizes.data(), 0, block_rows * row_bytes);
    for (int64_t block = 0; block < last - first; ++block) {
      // The slices, and the rows that were gathered, may be in another core's cache.
      picks.visit(block + kBlocksAhead, [&](int64_t pick, int64_t row) {
        for (int64_t i = 0; i < std::min(row_bytes, kMostBytesAhead); i += kLineBytes) {
          __builtin_prefetch(slices.as<char>() + pick * row_bytes + i, 0, 2);
          __builtin_prefetch(after[0].as<char>() + row * row_bytes + i, 1, 2);
        }
      });
      if (skips && !picks.any(block)) continue;
      const int64_t start = (first + block) * block_rows;
      picks.visit(block, [&](int64_t pick, int64_t row) {
        const int64_t at = (row - start) * row_bytes;
        HWY_DYNAMIC_DISPATCH(add_slice)
        (rule, slices.dtype, slices.as<char>() + pick * row_bytes, width, &gradient[at],
         &sizes[at]);
      });
      // A variance made from the slices' separate squares could be negative.
      const char* separate = rule == UpdateRule::CenteredRmsprop ? nullptr : sizes.data();
      const int64_t end = std::min(table_rows, start + block_rows) * width;
      HWY_DYNAMIC_DISPATCH(update_range)
      ({rule, before, after, coefficients, gradient.data(), separate, start * width, end,
        skips ? end : end_row * width});
      picks.visit(block, [&](int64_t /*pick*/, int64_t row) {
        std::memset(&gradient[(row - start) * row_bytes], 0, row_bytes);
        std::memset(&sizes[(row - start) * row_bytes], 0, row_bytes);
      });
    }
  });
}

}  // namespace ef::cpu
#endif
