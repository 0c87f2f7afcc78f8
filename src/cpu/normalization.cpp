// Batch normalisation joins short rows into stripes of several vectors and repeats its per-channel
// values to match, so it streams through memory at one speed for any number of channels. Sums over
// rows are taken in their own type for a block of rows, and in double from block to block.
#include "cpu/normalization.h"

#include "core/allocator.h"
#include "cpu/target.h"
#include "eagerflow/core/threads.h"

#ifndef EF_CPU_NORMALIZATION_LOOPS
#define EF_CPU_NORMALIZATION_LOOPS
namespace ef::cpu {

/// Each works on rows [begin, end).
template <class T>
struct NormalizationLoops {
  void (*channel_sums)(ChannelRows<T>, const T* dy, const T* mean, int64_t begin, int64_t end,
                       double* totals);
  void (*batch_norm)(ChannelRows<T>, ChannelStatistics<T>, const T* offset, const T* scale,
                     int64_t begin, int64_t end, T* y);
  void (*batch_norm_gradient)(ChannelRows<T>, ChannelStatistics<T>, const T* scale, const T* dy,
                              BatchGradients<T>, int64_t begin, int64_t end, T* dx);
  void (*layer_norm)(ChannelRows<T>, const T* offset, const T* scale, T epsilon, int64_t begin,
                     int64_t end, T* y, T* row_statistics);
  void (*layer_norm_gradient)(ChannelRows<T>, const T* scale, const T* row_statistics, const T* dy,
                              int64_t begin, int64_t end, T* dx, double* totals);
};

}  // namespace ef::cpu
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/normalization.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kStripesPerBlock = 256;
/// In elements. Reading several stripes side by side confuses the processor's own prefetching.
constexpr int64_t kFetchAhead = 1024;

/// Some arrays, each as long as a stripe and with room for a whole last vector.
template <class T>
class Stripes {
 public:
  Stripes(int64_t channels, int count)
      : channels_(channels),
        rows_((kShortest + channels - 1) / channels),
        pitch_((length() + 15) / 16 * 16),
        values_(count * pitch_) {
    std::memset(values_.data(), 0, count * pitch_ * sizeof(T));
  }

  int64_t rows() const { return rows_; }
  int64_t length() const { return rows_ * channels_; }
  T* operator[](int index) const { return values_.data() + index * pitch_; }

  /// Fills an array with copies of `row`, which may be its own start.
  const T* repeat(int index, const T* row) const {
    T* stripe = (*this)[index];
    if (row != stripe) std::memcpy(stripe, row, channels_ * sizeof(T));
    for (int64_t done = channels_; done < length(); done *= 2) {
      std::memcpy(stripe + done, stripe, HWY_MIN(done, length() - done) * sizeof(T));
    }
    return stripe;
  }
  /// An array's sum for one channel, which it then resets.
  double take_sum(int index, int64_t channel) const {
    T* stripe = (*this)[index];
    double sum = 0;
    for (int64_t i = channel; i < length(); i += channels_) sum += std::exchange(stripe[i], T{0});
    return sum;
  }
  /// Calls `body(element, place in the stripe, part)` for the vectors of rows [begin, end).
  template <class Body>
  HWY_INLINE void for_each(int64_t begin, int64_t end, const Body& body) const {
    const int64_t last = end * channels_;
    const int64_t step = length();
    for (int64_t start = begin * channels_; start < last; start += step) {
      for_each_vector(hn::ScalableTag<T>(), HWY_MIN(step, last - start),
                      [&](int64_t i, auto part) EF_LOOP_BODY { body(start + i, i, part); });
    }
  }

 private:
  static constexpr int64_t kShortest = 128;
  int64_t channels_, rows_, pitch_;
  Scratch<T> values_;
};

template <class T, class V>
HWY_INLINE void add_to(T* sums, V v) {
  const hn::ScalableTag<T> d;
  hn::Store(hn::Add(hn::Load(d, sums), v), d, sums);
}
template <class T, class V>
HWY_INLINE void add_product_to(T* sums, V a, V b) {
  const hn::ScalableTag<T> d;
  hn::Store(hn::MulAdd(a, b, hn::Load(d, sums)), d, sums);
}

/// The first row of `out` becomes scale / sqrt(variance + epsilon).
template <class T>
void fill_gain(int64_t channels, ChannelStatistics<T> statistics, const T* scale, T* out) {
  const hn::ScalableTag<T> d;
  for_each_vector(d, channels, [&](int64_t c, auto part) EF_LOOP_BODY {
    const auto spread = hn::Add(part.load(statistics.variance + c), hn::Set(d, statistics.epsilon));
    part.store(hn::Div(part.load(scale + c), hn::Sqrt(spread)), out + c);
  });
}

/// Adds to `totals` the sums of x and x * x or, given `dy`, of dy and dy * (x - mean).
template <class T>
void channel_sums(ChannelRows<T> in, const T* dy, const T* mean, int64_t begin, int64_t end,
                  double* totals) {
  const hn::ScalableTag<T> d;
  const Stripes<T> stripes(in.channels, 3);
  const int64_t length = stripes.length();
  T* firsts = stripes[1];
  T* seconds = stripes[2];
  for (int64_t row = begin, next = 0; row < end; row = next) {
    next = HWY_MIN(end, row + kStripesPerBlock * stripes.rows());
    // Measured from the block's first row, the values are small whatever their mean is.
    const T* pivots = stripes.repeat(0, dy ? mean : in.x + row * in.channels);
    const auto add_stripes = [&](int count, int64_t at, int64_t i, auto part) EF_LOOP_BODY {
      const auto pivot = part.load(pivots + i);
      auto first = hn::Load(d, firsts + i);
      auto second = hn::Load(d, seconds + i);
#pragma GCC unroll 4
      for (int stripe = 0; stripe < count; ++stripe, at += length) {
        __builtin_prefetch(in.x + at + kFetchAhead);
        const auto centred = hn::Sub(part.load(in.x + at), pivot);
        const auto weight = dy ? part.load(dy + at) : centred;
        first = hn::Add(first, weight);
        second = hn::MulAdd(weight, centred, second);
      }
      hn::Store(first, d, firsts + i);
      hn::Store(second, d, seconds + i);
    };
    // Several stripes share each load and store of the sums.
    constexpr int kTogether = 4;
    int64_t done = row;
    for (; done + kTogether * stripes.rows() <= next; done += kTogether * stripes.rows()) {
      for_each_vector(d, length, [&](int64_t i, auto part) EF_LOOP_BODY {
        add_stripes(kTogether, done * in.channels + i, i, part);
      });
    }
    stripes.for_each(done, next, [&](int64_t at, int64_t i, auto part) EF_LOOP_BODY {
      add_stripes(1, at, i, part);
    });
    const auto count = static_cast<double>(next - row);
    for (int64_t c = 0; c < in.channels; ++c) {
      const double pivot = dy ? 0 : pivots[c];
      const double first = stripes.take_sum(1, c);
      totals[c] += first + count * pivot;
      totals[in.channels + c] += stripes.take_sum(2, c) + pivot * (2 * first + count * pivot);
    }
  }
}

template <class T>
void batch_norm_rows(ChannelRows<T> in, ChannelStatistics<T> statistics, const T* offset,
                     const T* scale, int64_t begin, int64_t end, T* y) {
  const hn::ScalableTag<T> d;
  const Stripes<T> stripes(in.channels, 3);
  fill_gain(in.channels, statistics, scale, stripes[0]);
  const T* gains = stripes.repeat(0, stripes[0]);
  const T* means = stripes.repeat(1, statistics.mean);
  const T* offsets = stripes.repeat(2, offset);
  stripes.for_each(begin, end, [&](int64_t at, int64_t i, auto part) EF_LOOP_BODY {
    const auto centred = hn::Sub(part.load(in.x + at), hn::Load(d, means + i));
    part.store(hn::MulAdd(centred, hn::Load(d, gains + i), hn::Load(d, offsets + i)), y + at);
  });
}

template <class T>
void batch_norm_gradient_rows(ChannelRows<T> in, ChannelStatistics<T> statistics, const T* scale,
                              const T* dy, BatchGradients<T> batch, int64_t begin, int64_t end,
                              T* dx) {
  const hn::ScalableTag<T> d;
  const Stripes<T> stripes(in.channels, 4);
  fill_gain(in.channels, statistics, scale, stripes[0]);
  fill_gain(in.channels, statistics, batch.d_scale, stripes[1]);
  const auto share = hn::Set(d, T{1} / static_cast<T>(batch.rows));
  for_each_vector(d, in.channels, [&](int64_t c, auto part) EF_LOOP_BODY {
    part.store(hn::Mul(part.load(stripes[1] + c), share), stripes[1] + c);
    part.store(hn::Mul(part.load(batch.d_offset + c), share), stripes[2] + c);
  });
  const T* gains = stripes.repeat(0, stripes[0]);
  const T* slopes = stripes.repeat(1, stripes[1]);
  const T* mean_gradients = stripes.repeat(2, stripes[2]);
  const T* means = stripes.repeat(3, statistics.mean);
  stripes.for_each(begin, end, [&](int64_t at, int64_t i, auto part) EF_LOOP_BODY {
    const auto centred = hn::Sub(part.load(in.x + at), hn::Load(d, means + i));
    const auto fit = hn::MulAdd(centred, hn::Load(d, slopes + i), hn::Load(d, mean_gradients + i));
    part.store(hn::Mul(hn::Sub(part.load(dy + at), fit), hn::Load(d, gains + i)), dx + at);
  });
}

template <class T>
void layer_norm_rows(ChannelRows<T> in, const T* offset, const T* scale, T epsilon, int64_t begin,
                     int64_t end, T* y, T* row_statistics) {
  const hn::ScalableTag<T> d;
  const int64_t width = in.channels;
  const auto share = hn::Set(d, T{1} / static_cast<T>(width));
  for (int64_t row = begin; row < end; ++row) {
    const T* x = in.x + row * width;
    // Summing distances from the first value keeps a large mean accurate.
    const auto pivot = hn::Set(d, width > 0 ? x[0] : T{0});
    auto sum = hn::Zero(d);
    sum_over_vectors(
        d, width,
        [&](int64_t i, auto part)
            EF_LOOP_BODY { sum = hn::Add(sum, part.or_zero(hn::Sub(part.load(x + i), pivot))); },
        sum);
    const auto mean = hn::MulAdd(hn::SumOfLanes(d, sum), share, pivot);
    auto squares = hn::Zero(d);
    sum_over_vectors(
        d, width,
        [&](int64_t i, auto part) EF_LOOP_BODY {
          const auto centred = part.or_zero(hn::Sub(part.load(x + i), mean));
          squares = hn::MulAdd(centred, centred, squares);
        },
        squares);
    const T inverse = 1 / std::sqrt(sum_of_lanes(d, squares) * hn::GetLane(share) + epsilon);
    row_statistics[2 * row] = hn::GetLane(mean);
    row_statistics[2 * row + 1] = inverse;
    for_each_vector(d, width, [&](int64_t i, auto part) EF_LOOP_BODY {
      const auto normal = hn::Mul(hn::Sub(part.load(x + i), mean), hn::Set(d, inverse));
      part.store(hn::MulAdd(normal, part.load(scale + i), part.load(offset + i)),
                 y + row * width + i);
    });
  }
}

/// Adds the gradients of the offset and the scale to `totals`.
template <class T>
void layer_norm_gradient_rows(ChannelRows<T> in, const T* scale, const T* row_statistics,
                              const T* dy, int64_t begin, int64_t end, T* dx, double* totals) {
  const hn::ScalableTag<T> d;
  const int64_t width = in.channels;
  const auto share = hn::Set(d, T{1} / static_cast<T>(width));
  const Stripes<T> sums(width, 2);
  T* d_offset = sums[0];
  T* d_scale = sums[1];
  for (int64_t row = begin; row < end; ++row) {
    const int64_t start = row * width;
    const auto mean = hn::Set(d, row_statistics[2 * row]);
    const auto inverse = hn::Set(d, row_statistics[2 * row + 1]);
    const auto normalized = [&](int64_t i, auto part) EF_LOOP_BODY {
      return part.or_zero(hn::Mul(hn::Sub(part.load(in.x + start + i), mean), inverse));
    };
    auto level = hn::Zero(d);
    auto slope = hn::Zero(d);
    sum_over_vectors(
        d, width,
        [&](int64_t i, auto part) EF_LOOP_BODY {
          const auto normal = normalized(i, part);
          const auto gradient = part.load(dy + start + i);
          const auto scaled = hn::Mul(gradient, part.load(scale + i));
          add_to(d_offset + i, gradient);
          add_product_to(d_scale + i, gradient, normal);
          level = hn::Add(level, scaled);
          slope = hn::MulAdd(scaled, normal, slope);
        },
        level, slope);
    level = hn::Mul(hn::SumOfLanes(d, level), share);
    slope = hn::Mul(hn::SumOfLanes(d, slope), share);
    for_each_vector(d, width, [&](int64_t i, auto part) EF_LOOP_BODY {
      const auto fit = hn::MulAdd(normalized(i, part), slope, level);
      const auto rest = hn::MulSub(part.load(dy + start + i), part.load(scale + i), fit);
      part.store(hn::Mul(rest, inverse), dx + start + i);
    });
    if (row + 1 < end && (row + 1 - begin) % kStripesPerBlock != 0) continue;
    for (int64_t c = 0; c < width; ++c) {
      totals[c] += std::exchange(d_offset[c], T{0});
      totals[width + c] += std::exchange(d_scale[c], T{0});
    }
  }
}

template <class T>
constexpr NormalizationLoops<T> kLoops{channel_sums<T>, batch_norm_rows<T>,
                                       batch_norm_gradient_rows<T>, layer_norm_rows<T>,
                                       layer_norm_gradient_rows<T>};

}  // namespace

const void* normalization_loops(bool doubles) {
  return doubles ? static_cast<const void*>(&kLoops<double>) : &kLoops<float>;
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {
namespace {

HWY_EXPORT(normalization_loops);

template <class T>
const NormalizationLoops<T>& loops() {
  const void* found = HWY_DYNAMIC_DISPATCH(normalization_loops)(sizeof(T) == sizeof(double));
  return *static_cast<const NormalizationLoops<T>*>(found);
}

template <class T>
constexpr double kNanosecondsPerElement = 0.025 * sizeof(T);

/// Two sums for each channel, to which each part of the rows adds on a thread of its own.
class ChannelTotals {
 public:
  template <class T>
  ChannelTotals(ChannelRows<T> in, FunctionRef<void(int64_t begin, int64_t end, double*)> add_rows)
      : parts_(worthwhile_parts(kNanosecondsPerElement<T> * in.rows * in.channels)),
        pitch_(2 * in.channels + 8),
        totals_(parts_ * pitch_) {
    std::memset(totals_.data(), 0, parts_ * pitch_ * sizeof(double));
    if (in.channels == 0) return;
    run_tasks(parts_, [&](int part) {
      add_rows(in.rows * part / parts_, in.rows * (part + 1) / parts_, &totals_[part * pitch_]);
    });
    for (int part = 1; part < parts_; ++part) {
      for (int64_t i = 0; i < pitch_; ++i) totals_[i] += totals_[part * pitch_ + i];
    }
  }
  const double& operator[](int64_t index) const { return totals_[index]; }

 private:
  int parts_;
  int64_t pitch_;
  Scratch<double> totals_;
};

template <class T>
void for_channel_rows(ChannelRows<T> in, FunctionRef<void(int64_t begin, int64_t end)> body) {
  parallel_for(in.rows, kNanosecondsPerElement<T> * in.channels, body);
}

}  // namespace

void channel_power_sums(ChannelRows<float> in, double* sums) {
  const ChannelTotals totals(in, [&](int64_t begin, int64_t end, double* part) {
    loops<float>().channel_sums(in, nullptr, nullptr, begin, end, part);
  });
  std::memcpy(sums, &totals[0], 2 * in.channels * sizeof(double));
}

template <class T>
void batch_norm(ChannelRows<T> in, ChannelStatistics<T> statistics, const T* offset, const T* scale,
                T* y) {
  for_channel_rows(in, [&](int64_t begin, int64_t end) {
    loops<T>().batch_norm(in, statistics, offset, scale, begin, end, y);
  });
}

template <class T>
void batch_norm_parameter_gradients(ChannelRows<T> in, ChannelStatistics<T> statistics, const T* dy,
                                    T* d_offset, T* d_scale) {
  const ChannelTotals totals(in, [&](int64_t begin, int64_t end, double* part) {
    loops<T>().channel_sums(in, dy, statistics.mean, begin, end, part);
  });
  for (int64_t c = 0; c < in.channels; ++c) {
    // An empty batch has no variance, and its gradients are zero.
    const T spread = in.rows > 0 ? std::sqrt(statistics.variance[c] + statistics.epsilon) : 1;
    d_offset[c] = static_cast<T>(totals[c]);
    d_scale[c] = static_cast<T>(totals[in.channels + c]) / spread;
  }
}

template <class T>
void batch_norm_input_gradient(ChannelRows<T> in, ChannelStatistics<T> statistics, const T* scale,
                               const T* dy, BatchGradients<T> batch, T* dx) {
  const auto run_rows = loops<T>().batch_norm_gradient;
  for_channel_rows(in, [&](int64_t begin, int64_t end) {
    run_rows(in, statistics, scale, dy, batch, begin, end, dx);
  });
}

template <class T>
void layer_norm(ChannelRows<T> in, const T* offset, const T* scale, T epsilon, T* y,
                T* row_statistics) {
  const auto run_rows = loops<T>().layer_norm;
  for_channel_rows(in, [&](int64_t begin, int64_t end) {
    run_rows(in, offset, scale, epsilon, begin, end, y, row_statistics);
  });
}

template <class T>
void layer_norm_gradients(ChannelRows<T> in, const T* scale, const T* row_statistics, const T* dy,
                          LayerNormGradients<T> out) {
  const auto run_rows = loops<T>().layer_norm_gradient;
  const ChannelTotals totals(in, [&](int64_t begin, int64_t end, double* part) {
    run_rows(in, scale, row_statistics, dy, begin, end, out.dx, part);
  });
  for (int64_t c = 0; c < in.channels; ++c) {
    out.d_offset[c] = static_cast<T>(totals[c]);
    out.d_scale[c] = static_cast<T>(totals[in.channels + c]);
  }
}

#define EF_NORMALIZATIONS(T)                                                                       \
  template void batch_norm(ChannelRows<T>, ChannelStatistics<T>, const T*, const T*, T*);          \
  template void batch_norm_parameter_gradients(ChannelRows<T>, ChannelStatistics<T>, const T*, T*, \
                                               T*);                                                \
  template void batch_norm_input_gradient(ChannelRows<T>, ChannelStatistics<T>, const T*,          \
                                          const T*, BatchGradients<T>, T*);                        \
  template void layer_norm(ChannelRows<T>, const T*, const T*, T, T*, T*);                         \
  template void layer_norm_gradients(ChannelRows<T>, const T*, const T*, const T*,                 \
                                     LayerNormGradients<T>)
EF_NORMALIZATIONS(float);
EF_NORMALIZATIONS(double);

}  // namespace ef::cpu
#endif
