#include "cpu/optimizer_update.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/allocator.h"
#include "cpu/elementwise.h"
#include "cpu/gather.h"
#include "cpu/target.h"
#include "eagerflow/core/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/optimizer_update.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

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

  /// Updates the slots, and returns what to subtract from the variable.
  template <UpdateRule Rule, int Slots>
  HWY_INLINE V change(V g, V* slot) const {
    const V squared = hn::Mul(g, g);
    const V plain = hn::Mul(step_size, g);
    if constexpr (Rule == UpdateRule::Sgd) {
      return plain;
    } else if constexpr (Rule == UpdateRule::Momentum || Rule == UpdateRule::Nesterov) {
      slot[0] = hn::MulSub(slot[0], own[0], plain);
      return Rule == UpdateRule::Momentum ? hn::Neg(slot[0])
                                          : hn::NegMulAdd(slot[0], own[0], plain);
    } else if constexpr (Rule == UpdateRule::Adam) {
      slot[0] = average(slot[0], g, 0);
      slot[1] = average(slot[1], squared, 1);
      if constexpr (Slots == 3) slot[2] = hn::Max(slot[2], slot[1]);
      return hn::Div(hn::Mul(slot[0], step_size), hn::Add(hn::Sqrt(slot[Slots - 1]), own[2]));
    } else if constexpr (Rule == UpdateRule::Nadam) {
      slot[0] = average(slot[0], g, 0);
      slot[1] = average(slot[1], squared, 1);
      const V mean = hn::MulAdd(slot[0], own[3], hn::Mul(g, own[4]));
      return hn::Div(hn::Mul(mean, step_size), hn::Add(hn::Sqrt(hn::Mul(slot[1], own[5])), own[2]));
    } else if constexpr (Rule == UpdateRule::Adamax) {
      slot[0] = average(slot[0], g, 0);
      slot[1] = hn::Max(hn::Mul(slot[1], own[1]), hn::Abs(g));
      return hn::Div(hn::Mul(slot[0], step_size), hn::Add(slot[1], own[2]));
    } else if constexpr (Rule == UpdateRule::Rmsprop || Rule == UpdateRule::CenteredRmsprop) {
      constexpr int kMoments = Rule == UpdateRule::Rmsprop ? 1 : 2;
      V spread = slot[0] = blend(slot[0], squared);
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
      slot[0] = hn::Add(slot[0], squared);
      return hn::Div(plain, hn::Sqrt(hn::Add(slot[0], own[0])));
    } else if constexpr (Rule == UpdateRule::Adadelta) {
      slot[0] = blend(slot[0], squared);
      const V delta = hn::Div(hn::Mul(hn::Sqrt(hn::Add(slot[1], own[1])), g),
                              hn::Sqrt(hn::Add(slot[0], own[1])));
      slot[1] = blend(slot[1], hn::Mul(delta, delta));
      return hn::Mul(step_size, delta);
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

struct UpdateRange {
  const View* before;
  const View* after;
  const void* gradient;  // from element `begin` on
  const double* coefficients;
  int64_t begin, end;
};

template <class T, UpdateRule Rule, int Slots>
void run_update(const UpdateRange& range) {
  using D = hn::ScalableTag<T>;
  const D d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const UpdateArithmetic<D> arithmetic(d, range.coefficients);
  const auto decay = hn::Set(d, static_cast<T>(range.coefficients[1]));
  const bool decays = range.coefficients[1] != 0;
  const T* gradient = static_cast<const T*>(range.gradient);
  const T* from[Slots + 1];
  T* to[Slots + 1];
  for (int k = 0; k <= Slots; ++k) {
    from[k] = range.before[k].as<const T>();
    to[k] = range.after[k].as<T>();
  }
  const int64_t begin = range.begin;
  const int64_t end = range.end;
  for (int64_t i = begin; i < end; i += lanes) {
    const bool whole = i + lanes <= end;
    const auto load = [&](const T* data) HWY_ATTR {
      return HWY_LIKELY(whole) ? hn::LoadU(d, data) : load_partial(d, data, end - i);
    };
    hn::Vec<D> values[Slots + 1];
#pragma GCC unroll 4
    for (int k = 0; k <= Slots; ++k) values[k] = load(from[k] + i);
    if (decays) values[0] = hn::NegMulAdd(values[0], decay, values[0]);
    values[0] = hn::Sub(values[0], arithmetic.template change<Rule, Slots>(
                                       load(gradient + (i - begin)), values + 1));
#pragma GCC unroll 4
    for (int k = 0; k <= Slots; ++k) {
      if (HWY_LIKELY(whole)) {
        hn::StoreU(values[k], d, to[k] + i);
      } else {
        store_partial(values[k], d, to[k] + i, end - i);
      }
    }
  }
}

template <class T>
void run_rule(UpdateRule rule, size_t slots, const UpdateRange& range) {
  using enum UpdateRule;
  switch (rule) {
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

}  // namespace

void update_range(UpdateRule rule, std::span<const View> before, const View* after,
                  const void* gradient, const double* coefficients, int64_t begin, int64_t end) {
  const UpdateRange range{before.data(), after, gradient, coefficients, begin, end};
  if (before[0].dtype == float64) return run_rule<double>(rule, before.size() - 1, range);
  run_rule<float>(rule, before.size() - 1, range);
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(update_range);

void update_variable(UpdateRule rule, std::span<const View> before, std::span<const View> after,
                     const View& gradient, const double* coefficients) {
  // Threads take whole blocks, so that no two write to one cache line.
  constexpr int64_t kBlock = 256;
  const int64_t count = gradient.count();
  const double nanoseconds_per_block = 25.0 * static_cast<double>(before.size());
  parallel_for((count + kBlock - 1) / kBlock, nanoseconds_per_block, [&](int64_t from, int64_t to) {
    HWY_DYNAMIC_DISPATCH(update_range)
    (rule, before, after.data(), gradient.as<char>() + from * kBlock * item_size(gradient.dtype),
     coefficients, from * kBlock, std::min(count, to * kBlock));
  });
}

namespace {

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

}  // namespace

void update_rows(UpdateRule rule, std::span<const View> before, std::span<const View> after,
                 const View& slices, const View& rows, const double* coefficients) {
  // The dense gradient is built a block of rows at a time, in L1.
  const bool skips = leaves_other_rows_alone(rule, before, after, coefficients);
  const int64_t table_rows = before[0].dim(0);
  const int64_t width = before[0].count() / table_rows;
  const auto row_bytes = static_cast<int64_t>(width * item_size(slices.dtype));
  const int64_t block_rows = std::max<int64_t>(1, (skips ? 2048 : 8192) / row_bytes);
  const int64_t blocks = (table_rows + block_rows - 1) / block_rows;
  const int64_t picks = rows.count();
  const double share_updated = skips ? std::min(1.0, double(picks) / double(blocks)) : 1;
  const double block_cost = 1 + 0.1 * share_updated * double(block_rows * width * before.size());
  parallel_for(blocks, block_cost, [&](int64_t first, int64_t last) {
    // For each block, a list of its picks in their order.
    const Scratch<int64_t> heads(last - first);
    const Scratch<int64_t> next(picks);
    std::fill_n(heads.data(), last - first, -1);
    for (int64_t pick = picks; pick-- > 0;) {
      const int64_t row = index_at(rows, pick);
      if (row < first * block_rows || row >= std::min(table_rows, last * block_rows)) continue;
      next[pick] = std::exchange(heads[row / block_rows - first], pick);
    }
    const Scratch<char> gradient(block_rows * row_bytes);
    for (int64_t block = first; block < last; ++block) {
      if (skips && heads[block - first] < 0) continue;
      std::memset(gradient.data(), 0, block_rows * row_bytes);
      for (int64_t pick = heads[block - first]; pick >= 0; pick = next[pick]) {
        const int64_t row = index_at(rows, pick) - block * block_rows;
        accumulate(slices.dtype, &gradient[row * row_bytes], slices.as<char>() + pick * row_bytes,
                   width);
      }
      HWY_DYNAMIC_DISPATCH(update_range)
      (rule, before, after.data(), gradient.data(), coefficients, block * block_rows * width,
       std::min(table_rows, (block + 1) * block_rows) * width);
    }
  });
}

}  // namespace ef::cpu
#endif
