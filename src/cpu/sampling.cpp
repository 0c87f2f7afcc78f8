#include "cpu/sampling.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "core/allocator.h"
#include "cpu/counts.h"
#include "cpu/softmax.h"

namespace ef::cpu {
namespace {

/// Calls `body(offset, length)` for each part of the range that lies in one block.
template <class Body>
void for_each_block(int64_t first, int64_t count, const Body& body) {
  for (int64_t offset = 0; offset < count;) {
    const int64_t length = std::min(count - offset, kRandomBlock - (first + offset) % kRandomBlock);
    body(offset, length);
    offset += length;
  }
}

/// Calls `body(i, word)` with 64 random bits for each element.
template <class Body>
void for_each_word(RandomKey key, int64_t first, int64_t count, const Body& body) {
  for_each_block(first, count, [&](int64_t offset, int64_t length) {
    uint64_t words[kRandomBlock];
    fill_random_bits(key, first + offset, length, words);
    for (int64_t i = 0; i < length; ++i) body(offset + i, words[i]);
  });
}

uint64_t scale_word(uint64_t word, uint64_t limit) { return (__uint128_t{word} * limit) >> 64; }

/// One try of Marsaglia and Tsang's method, for alpha >= 1. Negative if it is rejected.
double try_gamma(double alpha, double normal, double uniform) {
  const double d = alpha - 1.0 / 3;
  const double root = 1 + normal / std::sqrt(9 * d);
  const double v = root * root * root;
  const bool accepted =
      v > 0 && std::log(uniform) < normal * normal / 2 + d * (1 - v + std::log(v));
  return accepted ? d * v : -1;
}

}  // namespace

// An element that is rejected takes the one with its index in the next key's sequence.

template <class T>
void fill_truncated_normal(RandomKey key, int64_t first, int64_t count, T* out) {
  for_each_block(first, count, [&](int64_t offset, int64_t length) {
    T* values = out + offset;
    fill_normal(key, first + offset, length, values);
    const auto outside = [](T value) { return std::fabs(value) >= 2; };
    for (uint64_t attempt = 0; std::any_of(values, values + length, outside); ++attempt) {
      T again[kRandomBlock];
      fill_normal(key.child(attempt), first + offset, length, again);
      for (int64_t i = 0; i < length; ++i) values[i] = outside(values[i]) ? again[i] : values[i];
    }
  });
}

template <class T>
void fill_gamma(RandomKey key, int64_t first, int64_t count, const T* alpha, T* out) {
  for_each_block(first, count, [&](int64_t offset, int64_t length) {
    double boost[kRandomBlock];
    fill_uniform(key, first + offset, length, boost);
    T* values = out + offset;
    std::fill_n(values, length, -1);
    for (uint64_t attempt = 0; std::count(values, values + length, -1) > 0; attempt += 2) {
      double normal[kRandomBlock];
      double uniform[kRandomBlock];
      fill_normal(key.child(attempt), first + offset, length, normal);
      fill_uniform(key.child(attempt + 1), first + offset, length, uniform);
      for (int64_t i = 0; i < length; ++i) {
        const double shape = alpha[offset + i];
        if (values[i] != -1) continue;
        if (!(shape > 0) || std::isinf(shape)) {
          values[i] = shape > 0 ? shape : std::numeric_limits<T>::quiet_NaN();
          continue;
        }
        const double value = try_gamma(shape < 1 ? shape + 1 : shape, normal[i], uniform[i]);
        if (value < 0) continue;
        const double scaled = shape < 1 ? value * std::pow(1 - boost[i], 1 / shape) : value;
        values[i] = std::max<double>(scaled, std::numeric_limits<T>::min());
      }
    }
  });
}

template <class T>
void fill_integers(RandomKey key, int64_t first, int64_t count, T low, T high, T* out) {
  const uint64_t range = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  for_each_word(key, first, count, [&](int64_t i, uint64_t word) {
    out[i] = static_cast<T>(low + scale_word(word, range));
  });
}

template <class T>
void fill_counts(RandomKey key, int64_t first, int64_t count, const T* sizes, const T* probs,
                 T* out) {
  for_each_word(key, first, count, [&](int64_t i, uint64_t word) {
    out[i] = static_cast<T>(probs ? draw_binomial(word, sizes[i], probs[i])
                                  : draw_poisson(word, sizes[i]));
  });
}

template <class T>
void fill_classes(RandomKey key, int64_t first, int64_t count, const T* logits, int64_t rows,
                  int64_t classes, int64_t* out) {
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  const int64_t block = std::clamp<int64_t>(2048 / classes, 1, std::max<int64_t>(rows, 1));
  const Scratch<T> finite(block * classes), chances(block * classes);
  const Scratch<double> cumulative(classes);
  for (int64_t begin = 0; begin < rows; begin += block) {
    const int64_t sizes[] = {std::min(block, rows - begin), classes};
    const T* given = logits + begin * classes;
#pragma omp simd
    for (int64_t i = 0; i < sizes[0] * classes; ++i) {
      finite[i] = given[i] < kInfinity ? given[i] : -kInfinity;
    }
    const View input{finite.data(), dtype_of<T>(), sizes};
    run_softmax(SoftmaxKind::Softmax, {&input, 1}, {chances.data(), dtype_of<T>(), sizes});
    for (int64_t row = 0; row < sizes[0]; ++row) {
      // Without a finite logit the sums are NaN, and no point lies below any of them.
      const T* own = chances.data() + row * classes;
      const double* end =
          std::inclusive_scan(own, own + classes, cumulative.data(), std::plus<double>(), 0.0);
      const int64_t offset = (begin + row) * count;
      for_each_word(key, first + offset, count, [&](int64_t i, uint64_t word) {
        const double point = static_cast<int64_t>(word >> 12) * 0x1p-52 * end[-1];
        out[offset + i] = std::upper_bound(end - classes, end, point) - cumulative.data();
      });
    }
  }
}

void fill_permutation(RandomKey key, int64_t count, int64_t* out) {
  for_each_word(key, 0, count, [&](int64_t i, uint64_t word) {
    out[i] = i;
    std::swap(out[i], out[scale_word(word, i + 1)]);
  });
}

template void fill_truncated_normal(RandomKey, int64_t, int64_t, float*);
template void fill_truncated_normal(RandomKey, int64_t, int64_t, double*);
template void fill_gamma(RandomKey, int64_t, int64_t, const float*, float*);
template void fill_gamma(RandomKey, int64_t, int64_t, const double*, double*);
template void fill_counts(RandomKey, int64_t, int64_t, const float*, const float*, float*);
template void fill_counts(RandomKey, int64_t, int64_t, const double*, const double*, double*);
template void fill_integers(RandomKey, int64_t, int64_t, int32_t, int32_t, int32_t*);
template void fill_integers(RandomKey, int64_t, int64_t, int64_t, int64_t, int64_t*);
template void fill_classes(RandomKey, int64_t, int64_t, const float*, int64_t, int64_t, int64_t*);
template void fill_classes(RandomKey, int64_t, int64_t, const double*, int64_t, int64_t, int64_t*);

}  // namespace ef::cpu
