// Random numbers. Each draw is a pure function of a key: an int64 tensor of shape (2,), which comes
// from a RandomStream, or from the user for a stateless draw. The values depend only on the key and
// the element's index, never on the instruction set, the threads or whether a step is compiled.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "eagerflow/ops/math.h"

namespace ef {

namespace detail {
struct StreamState;
}

/// A seed and a counter, from which any thread can take keys. Copies refer to the same state.
class RandomStream {
 public:
  explicit RandomStream(int64_t seed);
  /// A stream whose seed is the global stream's next draw: unpredictable unless set_seed was
  /// called.
  static RandomStream from_global();
  /// The stream that set_seed resets.
  static const RandomStream& global();

  /// A new key. In a graph it is a node that takes a new key on each run.
  Tensor next_key() const;

  int64_t seed() const;
  /// How many keys were taken.
  int64_t counter() const;
  void reset(int64_t seed, int64_t counter = 0) const;
  /// Whether both refer to the same state.
  bool is(const RandomStream& other) const { return state_ == other.state_; }

 private:
  /// Returns the counter and advances it.
  int64_t advance() const;

  Ref<detail::StreamState> state_;
};

/// Makes all later draws reproducible, and restarts those that have a seed of their own. Without a
/// seed, makes them unpredictable again.
void set_seed(std::optional<int64_t> seed);

/// The key for an op with TensorFlow's `seed=` argument. Without a seed it is the global stream's
/// next. With one, it depends on the global seed, that seed, and a count of earlier draws: inside a
/// step, those made by the same call path; outside, all that had this seed.
Tensor next_random_key(std::optional<int64_t> seed = std::nullopt);
/// The same for a draw that involves `operands` or `shape`. If those are symbolic, so is the key,
/// and a functional model draws anew on each call.
Tensor next_random_key(std::optional<int64_t> seed, std::initializer_list<Tensor> operands,
                       const Shape& shape = Shape());

/// A key from an int32 or int64 tensor of shape (2,), as TensorFlow's stateless ops take.
Tensor random_key(const Tensor& seed);
/// An unrelated key for each value of the integer scalar `data`.
Tensor fold_in(const Tensor& key, Operand data);

/// When the scope ends, every stream that this thread drew from inside it goes back to where it
/// was.
class RandomRollback {
 public:
  RandomRollback();
  RandomRollback(const RandomRollback&) = delete;
  RandomRollback& operator=(const RandomRollback&) = delete;
  ~RandomRollback();

 private:
  friend class RandomStream;

  struct Mark {
    Ref<detail::StreamState> stream;
    int64_t counter;
  };
  std::vector<Mark> marks_;
  RandomRollback* outer_;
};

/// Draws made inside this scope are not undone by a RandomRollback around it. Initial weights need
/// that: they outlive a trial call, and the next layer must not draw the same ones.
class KeptDraws {
 public:
  KeptDraws();
  KeptDraws(const KeptDraws&) = delete;
  KeptDraws& operator=(const KeptDraws&) = delete;
  ~KeptDraws();

 private:
  bool was_keeping_;
};

/// While the scope lives, this thread's draws depend on `pass` and `element` and not on what other
/// threads draw, so that a function mapped over a dataset is reproducible in any order. Draws with
/// one `seed=` agree within an element; draws without one all differ, and depend on `key` too.
class ElementRandomScope {
 public:
  ElementRandomScope(int64_t key, int64_t pass, int64_t element);
  ElementRandomScope(const ElementRandomScope&) = delete;
  ElementRandomScope& operator=(const ElementRandomScope&) = delete;
  ~ElementRandomScope();

  /// What next_random_key gives inside the scope.
  Tensor next_key(std::optional<int64_t> seed, uint64_t call_path);

 private:
  int64_t key_;
  int64_t pass_;
  int64_t element_;
  std::vector<uint64_t> earlier_draws_;
  ElementRandomScope* outer_;
};

// An undefined `key` stands for next_random_key(). Parameters broadcast to `shape`.

/// In [minval, maxval). For an integer dtype the bounds are scalars.
Tensor random_uniform(const Shape& shape, Operand minval = 0, Operand maxval = 1,
                      DType dtype = float32, const Tensor& key = {});
Tensor random_normal(const Shape& shape, Operand mean = 0, Operand stddev = 1,
                     DType dtype = float32, const Tensor& key = {});
/// Values more than two standard deviations from the mean are drawn again.
Tensor truncated_normal(const Shape& shape, Operand mean = 0, Operand stddev = 1,
                        DType dtype = float32, const Tensor& key = {});
/// -1 or 1, with equal probability.
Tensor random_rademacher(const Shape& shape, DType dtype = float32, const Tensor& key = {});
/// Every value of a 32-bit or 64-bit integer dtype is equally likely.
Tensor random_bits(const Shape& shape, DType dtype, const Tensor& key = {});
/// Gamma-distributed, with rate 1 and the shape of `alpha`. It is differentiable in `alpha`.
Tensor random_gamma(const Tensor& alpha, const Tensor& key = {});
/// Class indices of shape (rows, num_samples), from logits of shape (rows, classes).
Tensor random_categorical(const Tensor& logits, const Dim& num_samples, DType dtype = int64,
                          const Tensor& key = {});
/// 0 to count - 1 in a random order, as int64.
Tensor random_permutation(const Dim& count, const Tensor& key = {});
/// `x` with its rows in a random order.
Tensor random_shuffle(const Tensor& x, const Tensor& key = {});

}  // namespace ef
