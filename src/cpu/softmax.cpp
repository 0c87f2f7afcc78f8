// A row that is shorter than a vector would waste most lanes, so such rows are transposed a
// vector's worth at a time: each lane then holds one row, and nothing is summed across lanes. Both
// layouts run the same loops.
#include "cpu/softmax.h"

#include "cpu/target.h"
#include "eagerflow/core/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/softmax.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

/// One long row, or up to a vector's worth of short ones.
template <class T>
class RowGroup {
 public:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t kLanes = kLanesOf<T>;

  explicit RowGroup(int64_t classes) : classes_(classes), transposed_(classes < kLanes) {}

  /// Moves to the rows from `first` on, and returns how many of those before `end` it took.
  int64_t take(int64_t first, int64_t end) {
    first_ = first;
    return rows_ = transposed_ ? HWY_MIN(kLanes, end - first) : 1;
  }

  void compute(SoftmaxKind kind, std::span<const View> inputs, const View& output) {
    const T* x = read(inputs[0], 0);
    if (kind == SoftmaxKind::CrossEntropy) return cross_entropy(x, inputs, output);
    T* rows = output.as<T>() + first_ * classes_;
    T* y = transposed_ ? tiles_[2] : rows;
    if (kind == SoftmaxKind::SoftmaxGradient) {
      softmax_gradient(x, read(inputs[1], 1), y);
    } else if (kind == SoftmaxKind::CrossEntropyGradient) {
      cross_entropy_gradient(x, inputs, y);
    } else {
      softmax(x, kind == SoftmaxKind::LogSoftmax, y);
    }
    if (!transposed_) return;
    for (int64_t c = 0; c < classes_; ++c) {
      for (int64_t row = 0; row < rows_; ++row) rows[row * classes_ + c] = y[c * kLanes + row];
    }
  }

 private:
  struct Exponentials {
    V shift;
    V sum;
  };

  int64_t length() const { return transposed_ ? classes_ * kLanes : classes_; }
  V total(V v) const { return transposed_ ? v : hn::SumOfLanes(d, v); }
  V per_row(const T* values) const {
    return transposed_ ? load_partial(d, values, rows_) : hn::Set(d, *values);
  }
  /// Where the group's layout has the class that the labels give `row`.
  int64_t labelled(const View& labels, int64_t row) const {
    const int64_t label = labels.dtype == int32 ? labels.as<const int32_t>()[first_ + row]
                                                : labels.as<const int64_t>()[first_ + row];
    return transposed_ ? label * kLanes + row : label;
  }

  HWY_NOINLINE const T* read(const View& matrix, int slot) {
    const T* rows = matrix.as<const T>() + first_ * classes_;
    if (!transposed_) return rows;
    T* tile = tiles_[slot];
    for (int64_t c = 0; c < classes_; ++c) {
      if (rows_ < kLanes) hn::Store(hn::Zero(d), d, tile + c * kLanes);
      for (int64_t row = 0; row < rows_; ++row) tile[c * kLanes + row] = rows[row * classes_ + c];
    }
    return tile;
  }

  /// Sums exp(x - max(x)), and keeps the terms in `terms` unless it is null.
  HWY_NOINLINE Exponentials exponentiate(const T* x, T* terms) const {
    V top = hn::Set(d, -std::numeric_limits<T>::infinity());
    for_each_vector(d, length(), [&](int64_t i, auto part) EF_LOOP_BODY {
      top = hn::Max(top, part.or_else(part.load(x + i), top));
    });
    if (!transposed_) top = hn::MaxOfLanes(d, top);
    V sum = hn::Zero(d);
    sum_over_vectors(
        d, length(),
        [&](int64_t i, auto part) EF_LOOP_BODY {
          const V term = vector_exp_of_negative(d, hn::Sub(part.load(x + i), top));
          if (terms) part.store(term, terms + i);
          sum = hn::Add(sum, part.or_zero(term));
        },
        sum);
    return {top, total(sum)};
  }

  void softmax(const T* x, bool logarithm, T* y) const {
    const Exponentials e = exponentiate(x, logarithm ? nullptr : y);
    if (!logarithm) return scale(hn::Div(hn::Set(d, 1), e.sum), y);
    const V log_sum = vector_log(d, e.sum);
    for_each_vector(d, length(), [&](int64_t i, auto part) EF_LOOP_BODY {
      part.store(hn::Sub(hn::Sub(part.load(x + i), e.shift), log_sum), y + i);
    });
  }

  void scale(V factor, T* y) const {
    for_each_vector(d, length(), [&](int64_t i, auto part) EF_LOOP_BODY {
      part.store(hn::Mul(part.load(y + i), factor), y + i);
    });
  }

  void softmax_gradient(const T* y, const T* dy, T* dx) const {
    V dot = hn::Zero(d);
    sum_over_vectors(
        d, length(),
        [&](int64_t i, auto part)
            EF_LOOP_BODY { dot = hn::MulAdd(part.load(y + i), part.load(dy + i), dot); },
        dot);
    dot = total(dot);
    for_each_vector(d, length(), [&](int64_t i, auto part) EF_LOOP_BODY {
      part.store(hn::Mul(part.load(y + i), hn::Sub(part.load(dy + i), dot)), dx + i);
    });
  }

  void cross_entropy(const T* x, std::span<const View> inputs, const View& output) {
    const Exponentials e = exponentiate(x, nullptr);
    const V log_sum = vector_log(d, e.sum);
    V loss = hn::Zero(d);
    if (is_integer(inputs[1].dtype)) {
      T picked[kLanes] = {};
      for (int64_t row = 0; row < rows_; ++row) picked[row] = x[labelled(inputs[1], row)];
      loss = hn::Add(hn::Sub(e.shift, per_row(picked)), log_sum);
    } else {
      const T* labels = read(inputs[1], 1);
      sum_over_vectors(
          d, length(),
          [&](int64_t i, auto part) EF_LOOP_BODY {
            const V surprise = hn::Add(hn::Sub(e.shift, part.load(x + i)), log_sum);
            loss = hn::MulAdd(part.load(labels + i), surprise, loss);
          },
          loss);
      loss = total(loss);
    }
    store_partial(loss, d, output.as<T>() + first_, rows_);
  }

  void cross_entropy_gradient(const T* x, std::span<const View> inputs, T* dx) {
    const Exponentials e = exponentiate(x, dx);
    const T* row_gradients = inputs[2].as<const T>() + first_;
    const V weight = per_row(row_gradients);
    if (is_integer(inputs[1].dtype)) {
      scale(hn::Div(weight, e.sum), dx);
      for (int64_t row = 0; row < rows_; ++row) dx[labelled(inputs[1], row)] -= row_gradients[row];
      return;
    }
    const T* labels = read(inputs[1], 1);
    V mass = hn::Zero(d);
    sum_over_vectors(
        d, length(),
        [&](int64_t i, auto part) EF_LOOP_BODY { mass = hn::Add(mass, part.load(labels + i)); },
        mass);
    const V factor = hn::Div(total(mass), e.sum);
    for_each_vector(d, length(), [&](int64_t i, auto part) EF_LOOP_BODY {
      const V excess = hn::MulSub(part.load(dx + i), factor, part.load(labels + i));
      part.store(hn::Mul(excess, weight), dx + i);
    });
  }

  static constexpr D d{};
  const int64_t classes_;
  const bool transposed_;
  int64_t first_ = 0;
  int64_t rows_ = 0;
  alignas(64) T tiles_[3][kLanes * kLanes];
};

template <class T>
void sigmoid_cross_entropy(const T* logits, const T* labels, int64_t count, T* losses) {
  const hn::ScalableTag<T> d;
  for_each_vector(d, count, [&](int64_t i, auto part) EF_LOOP_BODY {
    const auto x = part.load(logits + i);
    // The large terms cancel before the small one is added.
    const auto linear = hn::NegMulAdd(x, part.load(labels + i), hn::Max(x, hn::Zero(d)));
    part.store(hn::Add(linear, vector_softplus(d, hn::Neg(hn::Abs(x)))), losses + i);
  });
}

template <class T>
void typed_rows(SoftmaxKind kind, std::span<const View> inputs, const View& output, int64_t begin,
                int64_t end) {
  if (kind == SoftmaxKind::SigmoidCrossEntropy) {
    return sigmoid_cross_entropy(inputs[0].as<const T>() + begin, inputs[1].as<const T>() + begin,
                                 end - begin, output.as<T>() + begin);
  }
  RowGroup<T> group(inputs[0].dim(-1));
  while (begin < end) {
    begin += group.take(begin, end);
    group.compute(kind, inputs, output);
  }
}

}  // namespace

void softmax_rows(SoftmaxKind kind, std::span<const View> inputs, const View& output, int64_t begin,
                  int64_t end) {
  (output.dtype == float64 ? typed_rows<double> : typed_rows<float>)(kind, inputs, output, begin,
                                                                     end);
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(softmax_rows);

void run_softmax(SoftmaxKind kind, std::span<const View> inputs, const View& output) {
  const View& x = inputs[0];
  const int row_axes = kind == SoftmaxKind::SigmoidCrossEntropy ? x.rank() : x.rank() - 1;
  const double nanoseconds = (x.dtype == float64 ? 4 : 0.3) * x.count(row_axes, x.rank());
  parallel_for(x.count(0, row_axes), nanoseconds, [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(softmax_rows)(kind, inputs, output, begin, end);
  });
}

}  // namespace ef::cpu
#endif
