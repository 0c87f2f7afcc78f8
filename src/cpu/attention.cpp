// One head at a time, a block of queries is scored against all keys, so that the scores stay in
// cache between the products. The backward pass computes the weights again from two numbers for
// each query.
#include "cpu/attention.h"

#include <optional>

#include "cpu/gemm.h"
#include "cpu/target.h"
#include "eagerflow/core/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/attention.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

template <class T>
class AttentionHead {
 public:
  explicit AttentionHead(const AttentionCall& call)
      : call_(call),
        heads_(call.query.dim(2)),
        queries_(call.query.dim(1)),
        keys_(call.key.dim(1)),
        depth_(call.key.dim(3)),
        value_depth_(call.value.dim(3)),
        pitch_(padded_pitch(keys_)),
        block_(block_for(queries_, pitch_, call.causal)),
        scores_(2 * block_ * pitch_) {}

  /// `index` counts over batch and heads.
  void forward(int64_t index) {
    select(index);
    std::optional<PackedMatrix<T>> keys, values;
    T* weights = scores_.data();
    for (int64_t first = 0; first < queries_; first += block_) {
      const int64_t rows = HWY_MIN(block_, queries_ - first);
      if (limit_keys(first + rows)) {
        keys.emplace(depth_, seen_, matrix(call_.key).transposed());
        values.emplace(seen_, value_depth_, matrix(call_.value));
      }
      keys->multiply(rows, matrix(call_.query, first), {weights, pitch_});
      // Separate loops let the long dependency chains of neighbouring rows overlap.
      for (int64_t row = 0; row < rows; ++row) hide(first + row, weights + row * pitch_);
      for (int64_t row = 0; row < rows; ++row) find_top(first + row, weights + row * pitch_);
      for (int64_t row = 0; row < rows; ++row) exponentiate(first + row, weights + row * pitch_);
      for (int64_t row = 0; row < rows; ++row) drop(first + row, weights + row * pitch_);
      const Product<T> out = product(call_.output, first);
      values->multiply(rows, {weights, pitch_}, out);
      for (int64_t row = 0; row < rows; ++row) {
        T* result = out.data + row * out.row_stride;
        const V inverse_sum = hn::Set(d, statistics_[2 * (first + row) + 1]);
        for_each_vector(d, value_depth_, [&](int64_t i, auto part) EF_LOOP_BODY {
          part.store(hn::Mul(part.load(result + i), inverse_sum), result + i);
        });
      }
    }
  }

  void backward(int64_t index, const AttentionGradients& gradients) {
    select(index);
    std::optional<PackedMatrix<T>> keys, values, key_rows;
    T* weights = scores_.data();
    T* slopes = weights + block_ * pitch_;
    // The last block, which sees every key, starts the keys' and the values' sums.
    const int64_t last = HWY_MAX(queries_ - 1, 0) / block_ * block_;
    for (int64_t first = last; first >= 0; first -= block_) {
      const int64_t rows = HWY_MIN(block_, queries_ - first);
      if (limit_keys(first + rows)) {
        keys.emplace(depth_, seen_, matrix(call_.key).transposed());
        values.emplace(value_depth_, seen_, matrix(call_.value).transposed());
        key_rows.emplace(seen_, depth_, matrix(call_.key));
      }
      const Matrix<T> query = matrix(call_.query, first);
      const Matrix<T> d_output = matrix(gradients.output, first);
      keys->multiply(rows, query, {weights, pitch_});
      values->multiply(rows, d_output, {slopes, pitch_});
      for (int64_t row = 0; row < rows; ++row) {
        hide(first + row, weights + row * pitch_);
        drop(first + row, slopes + row * pitch_);
        differentiate(first + row, d_output.from(row, 0).data, weights + row * pitch_,
                      slopes + row * pitch_);
        drop(first + row, weights + row * pitch_);
      }
      gemm<T>({seen_, value_depth_, rows}, {weights, 1, pitch_}, d_output,
              product(gradients.value, 0, first < last));
      gemm<T>({seen_, depth_, rows}, {slopes, 1, pitch_}, query,
              product(gradients.key, 0, first < last));
      key_rows->multiply(rows, {slopes, pitch_}, product(gradients.query, first));
    }
  }

 private:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr D d{};
  static constexpr int64_t kLanes = kLanesOf<T>;
  /// The score of a key that a query does not see.
  static constexpr T kHidden = std::numeric_limits<T>::lowest();

  /// Long blocks make efficient products, but short ones leave more keys unseen.
  static int64_t block_for(int64_t queries, int64_t pitch, bool causal) {
    const int64_t most = causal ? 48 : HWY_MAX(int64_t{48}, 49152 / pitch);
    const int64_t blocks = HWY_MAX(int64_t{1}, (queries + most - 1) / most);
    return HWY_MAX(int64_t{1}, (queries + blocks - 1) / blocks);
  }

  void select(int64_t index) {
    index_ = index;
    seen_ = -1;
    row_ = index / heads_;
    head_ = index % heads_;
    statistics_ = call_.statistics.as<T>() + index * queries_ * 2;
  }
  /// Leaves out the keys that no query before `end` sees. Returns whether their number changed.
  bool limit_keys(int64_t end) {
    const bool averages = call_.average_if_all_masked && !call_.masks.empty();
    const int64_t seen = call_.causal && !averages && end < queries_ ? HWY_MIN(end, keys_) : keys_;
    return std::exchange(seen_, seen) != seen;
  }
  /// The selected head's part of a tensor, from time `first` on.
  Product<T> product(const View& tensor, int64_t first, bool accumulate = false) const {
    const int64_t start = ((row_ * tensor.dim(1) + first) * heads_ + head_) * tensor.dim(3);
    return {tensor.as<T>() + start, heads_ * tensor.dim(3), accumulate};
  }
  Matrix<T> matrix(const View& tensor, int64_t first = 0) const {
    const Product<T> part = product(tensor, first);
    return {part.data, part.row_stride};
  }

  /// The scores from `begin` to the end of the last vector.
  HWY_INLINE void hide_from(int64_t begin, T* scores) const {
    const int64_t end = (seen_ + kLanes - 1) / kLanes * kLanes;
    for_each_vector(d, end - begin, [&](int64_t i, auto part) EF_LOOP_BODY {
      part.store(hn::Set(d, kHidden), scores + begin + i);
    });
  }

  HWY_INLINE void hide(int64_t query, T* scores) const {
    hide_from(call_.causal ? HWY_MIN(query + 1, seen_) : seen_, scores);
    for (const View& mask : call_.masks) apply_mask(mask, query, scores);
  }

  HWY_NOINLINE void apply_mask(const View& mask, int64_t query, T* scores) const {
    int64_t row = mask.dim(0) == 1 ? 0 : row_;
    if (mask.dim(1) != 1) row = row * heads_ + head_;
    if (mask.dim(2) != 1) row = row * queries_ + query;
    const uint8_t* allowed = mask.as<const uint8_t>() + row * mask.dim(3);
    if (mask.dim(3) == 1) return *allowed ? void() : hide_from(0, scores);
    int64_t i = 0;
    if constexpr (!kDoubleLanes<D>) {
      const hn::RebindToSigned<D> di;
      for (; i + kLanes <= seen_; i += kLanes) {
        const auto flags = hn::PromoteTo(di, hn::LoadU(hn::Rebind<uint8_t, D>(), allowed + i));
        const auto hidden = hn::RebindMask(d, hn::Eq(flags, hn::Zero(di)));
        const V kept = hn::Load(d, scores + i);
        hn::Store(hn::IfThenElse(hidden, hn::Set(d, kHidden), kept), d, scores + i);
      }
    }
    for (; i < seen_; ++i) scores[i] = allowed[i] ? scores[i] : kHidden;
  }

  HWY_INLINE void find_top(int64_t query, const T* scores) const {
    V top = hn::Set(d, kHidden);
    for (int64_t i = 0; i < seen_; i += kLanes) top = hn::Max(top, hn::Load(d, scores + i));
    statistics_[2 * query] = hn::GetLane(hn::MaxOfLanes(d, top));
  }

  HWY_INLINE V weight_of(const T* scores, V top, V scale) const {
    const V excess = hn::Sub(hn::Load(d, scores), top);
#if HWY_TARGET == HWY_AVX3
    if constexpr (std::is_same_v<T, float>) {
      // Two instructions that split a power of two and put it together halve the work.
      const V power = hn::Mul(excess, hn::Mul(scale, hn::Set(d, 1.44269504F)));
      const V fraction{_mm512_reduce_ps(power.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
      const V mantissa = polynomial(d, fraction, 1.0F, 0.693151295F, 0.240164444F, 0.0557999127F,
                                    0.00901702885F, 0.00186713075F);
      return V{_mm512_scalef_ps(mantissa.raw, power.raw)};
    }
#endif
    return vector_exp_of_negative(d, hn::Mul(excess, scale));
  }

  /// Leaves the weights unnormalised: it is cheaper to divide the output.
  HWY_INLINE void exponentiate(int64_t query, T* scores) const {
    const T top = statistics_[2 * query];
    const V scale = hn::Set(d, static_cast<T>(call_.scale));
    V sum = hn::Zero(d);
    for (int64_t i = 0, keys = seen_; i < keys; i += kLanes) {
      const V weight = weight_of(scores + i, hn::Set(d, top), scale);
      hn::Store(weight, d, scores + i);
      sum = hn::Add(sum, weight);
    }
    const bool averages = call_.average_if_all_masked && keys_ > 0;
    statistics_[2 * query + 1] = top != kHidden ? 1 / sum_of_lanes(d, sum)
                                 : averages     ? 1 / static_cast<T>(keys_)
                                                : 0;
  }

  HWY_INLINE void drop(int64_t query, T* row) const {
    if (call_.dropout.rate == 0) return;
    const int64_t first = ((call_.first_row * heads_ + index_) * queries_ + query) * keys_;
    apply_dropout(call_.dropout, first, seen_, dtype_of<T>(), row, row);
  }

  /// Turns scores into weights, and the weights' gradients into the scores'.
  HWY_INLINE void differentiate(int64_t query, const T* d_output, T* scores, T* slopes) const {
    const T* output = matrix(call_.output, query).data;
    V mean = hn::Zero(d);
    for_each_vector(d, value_depth_, [&](int64_t i, auto part) EF_LOOP_BODY {
      mean = hn::MulAdd(part.load(d_output + i), part.load(output + i), mean);
    });
    mean = hn::SumOfLanes(d, mean);
    const T top = statistics_[2 * query];
    const V inverse_sum = hn::Set(d, statistics_[2 * query + 1]);
    const V scale = hn::Set(d, static_cast<T>(call_.scale));
    const V gain = top == kHidden ? hn::Zero(d) : scale;
    for (int64_t i = 0, keys = seen_; i < keys; i += kLanes) {
      const V weight = hn::Mul(weight_of(scores + i, hn::Set(d, top), scale), inverse_sum);
      const V excess = hn::Mul(hn::Sub(hn::Load(d, slopes + i), mean), gain);
      hn::Store(weight, d, scores + i);
      hn::Store(hn::Mul(weight, excess), d, slopes + i);
    }
  }

  const AttentionCall& call_;
  const int64_t heads_, queries_, keys_, depth_, value_depth_;
  const int64_t pitch_;  // of a row of scores
  const int64_t block_;  // queries at a time
  const Scratch<T> scores_;
  int64_t index_ = 0, row_ = 0, head_ = 0;
  int64_t seen_ = 0;  // how many keys the current block works on
  T* statistics_ = nullptr;
};

template <class T>
void typed_heads(const AttentionCall& call, const AttentionGradients* gradients, int64_t begin,
                 int64_t end) {
  AttentionHead<T> head(call);
  for (int64_t index = begin; index < end; ++index) {
    gradients ? head.backward(index, *gradients) : head.forward(index);
  }
}

}  // namespace

void attention_heads(const AttentionCall& call, const AttentionGradients* gradients, int64_t begin,
                     int64_t end) {
  (call.query.dtype == float64 ? typed_heads<double> : typed_heads<float>)(call, gradients, begin,
                                                                           end);
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(attention_heads);

namespace {

void run_attention(const AttentionCall& call, const AttentionGradients* gradients) {
  const double scores = static_cast<double>(call.query.dim(1)) * call.key.dim(1);
  const double nanoseconds = 300 + scores * (0.2 + 0.01 * (call.key.dim(3) + call.value.dim(3)));
  parallel_for(call.query.dim(0) * call.query.dim(2), nanoseconds, [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(attention_heads)(call, gradients, begin, end);
  });
}

}  // namespace

void attention_forward(const AttentionCall& call) { run_attention(call, nullptr); }

void attention_backward(const AttentionCall& call, const AttentionGradients& gradients) {
  run_attention(call, &gradients);
}

}  // namespace ef::cpu
#endif
