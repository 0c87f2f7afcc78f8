// Distributions that are built on the sequences of random.h, with the same guarantees.
#pragma once

#include "cpu/random.h"

namespace ef::cpu {

// T is float or double, or for fill_integers int32_t or int64_t.

/// Standard normal values within two of zero.
template <class T>
void fill_truncated_normal(RandomKey key, int64_t first, int64_t count, T* out);
/// In [low, high), which is not empty.
template <class T>
void fill_integers(RandomKey key, int64_t first, int64_t count, T low, T high, T* out);
/// Gamma-distributed with shape `alpha[i]` and rate 1; NaN unless that is positive.
template <class T>
void fill_gamma(RandomKey key, int64_t first, int64_t count, const T* alpha, T* out);
/// Binomial counts of `sizes[i]` trials, or if `probs` is null, Poisson counts with that mean.
template <class T>
void fill_counts(RandomKey key, int64_t first, int64_t count, const T* sizes, const T* probs,
                 T* out);
/// `count` classes drawn from each row of logits. A logit that is not finite is never drawn; if
/// none is finite the result is `classes`.
template <class T>
void fill_classes(RandomKey key, int64_t first, int64_t count, const T* logits, int64_t rows,
                  int64_t classes, int64_t* out);
/// 0 to count - 1, shuffled.
void fill_permutation(RandomKey key, int64_t count, int64_t* out);

}  // namespace ef::cpu
