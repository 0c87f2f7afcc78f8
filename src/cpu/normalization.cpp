// Batch normalisation joins short rows into stripes of several vectors and repeats its per-channel
// values to match, so it streams through memory at one speed for any number of channels. Sums over
// rows are taken in float for a block of rows, and in double from block to block.
#include "cpu/normalization.h"

#include "core/allocator.h"
#include "cpu/target.h"
#include "eagerflow/core/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/normalization.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<float> d;
constexpr int64_t kStripesPerBlock = 256;
/// In elements. Reading several stripes side by side confuses the processor's own prefetching.
constexpr int64_t kFetchAhead = 1024;

/// Some arrays, each as long as a stripe and with room for a whole last vector.
class Stripes {
 public:
  Stripes(int64_t channels, int count)
      : channels_(channels),
        rows_((kShortest + channels - 1) / channels),
        pitch_((length() + 15) / 16 * 16),
        values_(count * pitch_) {
    std::memset(values_.data(), 0, count * pitch_ * sizeof(float));
  }

  int64_t rows() const { return rows_; }
  int64_t length() const { return rows_ * channels_; }
  float* operator[](int index) const { return values_.data() + index * pitch_; }

  /// Fills an array with copies of `row`, which may be its own start.
  const float* repeat(int index, const float* row) const {
    float* stripe = (*this)[index];
    if (row != stripe) std::memcpy(stripe, row, channels_ * sizeof(float));
    for (int64_t done = channels_; done < length(); done *= 2) {
      std::memcpy(stripe + done, stripe, HWY_MIN(done, length() - done) * sizeof(float));
    }
    return stripe;
  }
  /// An array's sum for one channel, which it then resets.
  double take_sum(int index, int64_t channel) const {
    float* stripe = (*this)[index];
    double sum = 0;
    for (int64_t i = channel; i < length(); i += channels_) sum += std::exchange(stripe[i], 0.0F);
    return sum;
  }
  /// Calls `body(element, place in the stripe, part)` for the vectors of rows [begin, end).
  template <class Body>
  HWY_INLINE void for_each(int64_t begin, int64_t end, const Body& body) const {
    const int64_t last = end * channels_;
    const int64_t step = length();
    for (int64_t start = begin * channels_; start < last; start += step) {
      for_each_vector(d, HWY_MIN(step, last - start),
                      [&](int64_t i, auto part) EF_LOOP_BODY { body(start + i, i, part); });
    }
  }

 private:
  static constexpr int64_t kShortest = 128;
  int64_t channels_, rows_, pitch_;
  Scratch<float> values_;
};

HWY_INLINE void add_to(float* sums, hn::Vec<decltype(d)> v) {
  hn::Store(hn::Add(hn::Load(d, sums), v), d, sums);
}
HWY_INLINE void add_product_to(float* sums, hn::Vec<decltype(d)> a, hn::Vec<decltype(d)> b) {
  hn::Store(hn::MulAdd(a, b, hn::Load(d, sums)), d, sums);
}

/// The first row of `out` becomes scale / sqrt(variance + epsilon).
void fill_gain(int64_t channels, ChannelStatistics statistics, const float* scale, float* out) {
  for_each_vector(d, channels, [&](int64_t c, auto part) EF_LOOP_BODY {
    const auto spread = hn::Add(part.load(statistics.variance + c), hn::Set(d, statistics.epsilon));
    part.store(hn::Div(part.load(scale + c), hn::Sqrt(spread)), out + c);
  });
}

}  // namespace

/// Adds to `totals` the sums of x and x * x or, given `dy`, of dy and dy * (x - mean).
void channel_sums(ChannelRows in, const float* dy, const float* mean, int64_t begin, int64_t end,
                  double* totals) {
  const Stripes stripes(in.channels, 3);
  const int64_t length = stripes.length();
  float* firsts = stripes[1];
  float* seconds = stripes[2];
  for (int64_t row = begin, next = 0; row < end; row = next) {
    next = HWY_MIN(end, row + kStripesPerBlock * stripes.rows());
    // Measured from the block's first row, the values are small whatever their mean is.
    const float* pivots = stripes.repeat(0, dy ? mean : in.x + row * in.channels);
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

void batch_norm_rows(ChannelRows in, ChannelStatistics statistics, const float* offset,
                     const float* scale, int64_t begin, int64_t end, float* y) {
  const Stripes stripes(in.channels, 3);
  fill_gain(in.channels, statistics, scale, stripes[0]);
  const float* gains = stripes.repeat(0, stripes[0]);
  const float* means = stripes.repeat(1, statistics.mean);
  const float* offsets = stripes.repeat(2, offset);
  stripes.for_each(begin, end, [&](int64_t at, int64_t i, auto part) EF_LOOP_BODY {
    const auto centred = hn::Sub(part.load(in.x + at), hn::Load(d, means + i));
    part.store(hn::MulAdd(centred, hn::Load(d, gains + i), hn::Load(d, offsets + i)), y + at);
  });
}

void batch_norm_gradient_rows(ChannelRows in, ChannelStatistics statistics, const float* scale,
                              const float* dy, BatchGradients batch, int64_t begin, int64_t end,
                              float* dx) {
  const Stripes stripes(in.channels, 4);
  fill_gain(in.channels, statistics, scale, stripes[0]);
  fill_gain(in.channels, statistics, batch.d_scale, stripes[1]);
  const auto share = hn::Set(d, 1.0F / static_cast<float>(batch.rows));
  for_each_vector(d, in.channels, [&](int64_t c, auto part) EF_LOOP_BODY {
    part.store(hn::Mul(part.load(stripes[1] + c), share), stripes[1] + c);
    part.store(hn::Mul(part.load(batch.d_offset + c), share), stripes[2] + c);
  });
  const float* gains = stripes.repeat(0, stripes[0]);
  const float* slopes = stripes.repeat(1, stripes[1]);
  const float* mean_gradients = stripes.repeat(2, stripes[2]);
  const float* means = stripes.repeat(3, statistics.mean);
  stripes.for_each(begin, end, [&](int64_t at, int64_t i, auto part) EF_LOOP_BODY {
    const auto centred = hn::Sub(part.load(in.x + at), hn::Load(d, means + i));
    const auto fit = hn::MulAdd(centred, hn::Load(d, slopes + i), hn::Load(d, mean_gradients + i));
    part.store(hn::Mul(hn::Sub(part.load(dy + at), fit), hn::Load(d, gains + i)), dx + at);
  });
}

void layer_norm_rows(ChannelRows in, const float* offset, const float* scale, float epsilon,
                     int64_t begin, int64_t end, float* y, float* row_statistics) {
  const int64_t width = in.channels;
  const auto share = hn::Set(d, 1.0F / static_cast<float>(width));
  for (int64_t row = begin; row < end; ++row) {
    const float* x = in.x + row * width;
    // Summing distances from the first value keeps a large mean accurate.
    const auto pivot = hn::Set(d, width > 0 ? x[0] : 0.0F);
    auto sum = hn::Zero(d);
    for_each_vector(d, width, [&](int64_t i, auto part) EF_LOOP_BODY {
      sum = hn::Add(sum, part.or_zero(hn::Sub(part.load(x + i), pivot)));
    });
    const auto mean = hn::MulAdd(hn::SumOfLanes(d, sum), share, pivot);
    auto squares = hn::Zero(d);
    for_each_vector(d, width, [&](int64_t i, auto part) EF_LOOP_BODY {
      const auto centred = part.or_zero(hn::Sub(part.load(x + i), mean));
      squares = hn::MulAdd(centred, centred, squares);
    });
    const float inverse = 1 / std::sqrt(sum_of_lanes(d, squares) * hn::GetLane(share) + epsilon);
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
void layer_norm_gradient_rows(ChannelRows in, const float* scale, const float* row_statistics,
                              const float* dy, int64_t begin, int64_t end, float* dx,
                              double* totals) {
  const int64_t width = in.channels;
  const auto share = hn::Set(d, 1.0F / static_cast<float>(width));
  const Stripes sums(width, 2);
  float* d_offset = sums[0];
  float* d_scale = sums[1];
  for (int64_t row = begin; row < end; ++row) {
    const int64_t start = row * width;
    const auto mean = hn::Set(d, row_statistics[2 * row]);
    const auto inverse = hn::Set(d, row_statistics[2 * row + 1]);
    const auto normalized = [&](int64_t i, auto part) EF_LOOP_BODY {
      return part.or_zero(hn::Mul(hn::Sub(part.load(in.x + start + i), mean), inverse));
    };
    auto level = hn::Zero(d);
    auto slope = hn::Zero(d);
    for_each_vector(d, width, [&](int64_t i, auto part) EF_LOOP_BODY {
      const auto normal = normalized(i, part);
      const auto gradient = part.load(dy + start + i);
      const auto scaled = hn::Mul(gradient, part.load(scale + i));
      add_to(d_offset + i, gradient);
      add_product_to(d_scale + i, gradient, normal);
      level = hn::Add(level, scaled);
      slope = hn::MulAdd(scaled, normal, slope);
    });
    level = hn::Mul(hn::SumOfLanes(d, level), share);
    slope = hn::Mul(hn::SumOfLanes(d, slope), share);
    for_each_vector(d, width, [&](int64_t i, auto part) EF_LOOP_BODY {
      const auto fit = hn::MulAdd(normalized(i, part), slope, level);
      const auto rest = hn::MulSub(part.load(dy + start + i), part.load(scale + i), fit);
      part.store(hn::Mul(rest, inverse), dx + start + i);
    });
    if (row + 1 < end && (row + 1 - begin) % kStripesPerBlock != 0) continue;
    for (int64_t c = 0; c < width; ++c) {
      totals[c] += std::exchange(d_offset[c], 0.0F);
      totals[width + c] += std::exchange(d_scale[c], 0.0F);
    }
  }
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {
namespace {

constexpr double kNanosecondsPerElement = 0.1;

/// Two sums for each channel, to which each part of the rows adds on a thread of its own.
class ChannelTotals {
 public:
  ChannelTotals(ChannelRows in, FunctionRef<void(int64_t begin, int64_t end, double*)> add_rows)
      : parts_(worthwhile_parts(kNanosecondsPerElement * in.rows * in.channels)),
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

void for_channel_rows(ChannelRows in, FunctionRef<void(int64_t begin, int64_t end)> body) {
  parallel_for(in.rows, kNanosecondsPerElement * in.channels, body);
}

}  // namespace

HWY_EXPORT(channel_sums);
HWY_EXPORT(batch_norm_rows);
HWY_EXPORT(batch_norm_gradient_rows);
HWY_EXPORT(layer_norm_rows);
HWY_EXPORT(layer_norm_gradient_rows);

void channel_power_sums(ChannelRows in, double* sums) {
  const ChannelTotals totals(in, [&](int64_t begin, int64_t end, double* part) {
    HWY_DYNAMIC_DISPATCH(channel_sums)(in, nullptr, nullptr, begin, end, part);
  });
  std::memcpy(sums, &totals[0], 2 * in.channels * sizeof(double));
}

void batch_norm(ChannelRows in, ChannelStatistics statistics, const float* offset,
                const float* scale, float* y) {
  for_channel_rows(in, [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(batch_norm_rows)(in, statistics, offset, scale, begin, end, y);
  });
}

void batch_norm_parameter_gradients(ChannelRows in, ChannelStatistics statistics, const float* dy,
                                    float* d_offset, float* d_scale) {
  const ChannelTotals totals(in, [&](int64_t begin, int64_t end, double* part) {
    HWY_DYNAMIC_DISPATCH(channel_sums)(in, dy, statistics.mean, begin, end, part);
  });
  for (int64_t c = 0; c < in.channels; ++c) {
    // An empty batch has no variance, and its gradients are zero.
    const float spread = in.rows > 0 ? std::sqrt(statistics.variance[c] + statistics.epsilon) : 1;
    d_offset[c] = static_cast<float>(totals[c]);
    d_scale[c] = static_cast<float>(totals[in.channels + c]) / spread;
  }
}

void batch_norm_input_gradient(ChannelRows in, ChannelStatistics statistics, const float* scale,
                               const float* dy, BatchGradients batch, float* dx) {
  const auto run_rows = HWY_DYNAMIC_DISPATCH(batch_norm_gradient_rows);
  for_channel_rows(in, [&](int64_t begin, int64_t end) {
    run_rows(in, statistics, scale, dy, batch, begin, end, dx);
  });
}

void layer_norm(ChannelRows in, const float* offset, const float* scale, float epsilon, float* y,
                float* row_statistics) {
  const auto run_rows = HWY_DYNAMIC_DISPATCH(layer_norm_rows);
  for_channel_rows(in, [&](int64_t begin, int64_t end) {
    run_rows(in, offset, scale, epsilon, begin, end, y, row_statistics);
  });
}

void layer_norm_gradients(ChannelRows in, const float* scale, const float* row_statistics,
                          const float* dy, LayerNormGradients out) {
  const auto run_rows = HWY_DYNAMIC_DISPATCH(layer_norm_gradient_rows);
  const ChannelTotals totals(in, [&](int64_t begin, int64_t end, double* part) {
    run_rows(in, scale, row_statistics, dy, begin, end, out.dx, part);
  });
  for (int64_t c = 0; c < in.channels; ++c) {
    out.d_offset[c] = static_cast<float>(totals[c]);
    out.d_scale[c] = static_cast<float>(totals[in.channels + c]);
  }
}

}  // namespace ef::cpu
#endif
