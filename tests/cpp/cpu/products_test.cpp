// The product kernels against plain loops, on random geometries and every instruction set. Operands
// are small integers, so only Winograd's algorithm rounds.
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "cpu/convolution.h"
#include "cpu/gemm.h"
#include "instruction_sets.h"

namespace ef::cpu {
namespace {

class Products : public OnEachInstructionSet {
 protected:
  int64_t between(int64_t low, int64_t high) { return low + random_() % (high - low + 1); }
  int64_t one_of(std::initializer_list<int64_t> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  template <class T>
  std::vector<T> integers(int64_t count) {
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(between(-3, 3));
    return values;
  }

  template <class T>
  void check_gemm(GemmSize size);
  template <class T>
  void check_convolution(const ConvolutionShape& shape);
  ConvolutionAxis axis(int64_t inputs, int64_t taps, int64_t stride, int64_t dilation,
                       int64_t most_padding) {
    const int64_t before = between(0, most_padding);
    const int64_t span = (taps - 1) * dilation + 1;
    const int64_t padded = std::max(span, inputs + before + between(0, most_padding));
    return {inputs, (padded - span) / stride + 1, taps, stride, dilation, before};
  }

 private:
  std::mt19937 random_{1};
};

template <class T>
void Products::check_gemm(GemmSize size) {
  const auto operand = [&](std::vector<T>& storage, int64_t rows, int64_t columns) {
    const bool transposed = between(0, 1) == 1;
    const int64_t step = one_of({1, 1, 1, 2});
    const int64_t stride = (transposed ? rows : columns) * step + between(0, 1);
    storage = integers<T>((transposed ? columns : rows) * stride);
    const Matrix<T> matrix{storage.data(), stride, step};
    return transposed ? matrix.transposed() : matrix;
  };
  std::vector<T> a_storage;
  std::vector<T> b_storage;
  const Matrix<T> a = operand(a_storage, size.m, size.k);
  const Matrix<T> b = operand(b_storage, size.k, size.n);
  const int64_t stride = size.n + between(0, 1);
  const bool accumulate = between(0, 1) == 1;
  const std::vector<T> before = integers<T>(size.m * stride);
  std::vector<T> expected = before;
  for (int64_t i = 0; i < size.m; ++i) {
    for (int64_t j = 0; j < size.n; ++j) {
      T sum = accumulate ? before[i * stride + j] : 0;
      const T* column = b.from(0, j).data;
      for (int64_t k = 0; k < size.k; ++k) {
        sum += a.data[i * a.row_stride + k * a.column_stride] * column[k * b.row_stride];
      }
      expected[i * stride + j] = sum;
    }
  }
  SCOPED_TRACE(testing::Message() << size.m << " x " << size.k << " x " << size.n);
  std::vector<T> result = before;
  parallel_gemm<T>(size, a, b, {result.data(), stride, accumulate});
  EXPECT_TRUE(result == expected);
  std::vector<T> kept(size.k * round_up(size.n, kRowMultiple), NAN);
  for (const bool filled : {false, true}) {
    result = before;
    // Once the copy is made, it is all that is read.
    const std::vector<T> unread(b_storage.size(), NAN);
    const Matrix<T> source{filled ? unread.data() : b.data, b.row_stride, b.column_stride};
    gemm<T>(size, a, source, {result.data(), stride, accumulate}, {kept.data(), filled});
    EXPECT_TRUE(result == expected);
  }
  if (a.column_stride != 1) return;
  result = before;
  PackedMatrix<T>(size.k, size.n, b).multiply(size.m, a, {result.data(), stride, accumulate});
  EXPECT_TRUE(result == expected);
}

/// On pointers, since tests are not optimised.
template <class T>
T dot_and_slopes(int64_t count, const T* x, const T* w, int64_t w_stride, T dy, T* dx, T* dw) {
  T sum = 0;
  for (int64_t i = 0; i < count; ++i) {
    sum += x[i] * w[i * w_stride];
    dx[i] += dy * w[i * w_stride];
    dw[i * w_stride] += x[i] * dy;
  }
  return sum;
}

template <class T>
void Products::check_convolution(const ConvolutionShape& shape) {
  const std::vector<T> x = integers<T>(shape.batch * shape.input_size());
  const std::vector<T> w = integers<T>(shape.filter_size());
  const std::vector<T> dy = integers<T>(shape.batch * shape.output_size());
  std::vector<T> y(dy.size());
  std::vector<T> dx(x.size());
  std::vector<T> dw(w.size());
  const int64_t channels = shape.group_channels();
  for (int64_t out = 0; out < shape.batch * shape.output_pixels(); ++out) {
    for (int64_t tap = 0; tap < shape.taps(); ++tap) {
      int64_t in = out / shape.output_pixels() * shape.input_pixels();
      bool inside = true;
      for (int64_t i = 2, o = out, t = tap, step = 1; i >= 0; --i) {
        const ConvolutionAxis& a = shape.axes[i];
        const int64_t at = o % a.outputs * a.stride - a.before + t % a.taps * a.dilation;
        inside = inside && at >= 0 && at < a.inputs;
        in += at * step;
        step *= a.inputs;
        o /= a.outputs;
        t /= a.taps;
      }
      for (int64_t f = 0; inside && f < shape.filters; ++f) {
        const int64_t first = in * shape.channels + f / (shape.filters / shape.groups) * channels;
        const int64_t o = out * shape.filters + f;
        const int64_t weight = tap * channels * shape.filters + f;
        y[o] += dot_and_slopes(channels, &x[first], &w[weight], shape.filters, dy[o], &dx[first],
                               &dw[weight]);
      }
    }
  }

  const auto laid_out = [&](FilterLayout layout) {
    if (layout == FilterLayout::Plain) return w;
    const FilterShape filters{shape.taps(), channels, shape.filters};
    std::vector<T> result(laid_out_size(layout, filters), NAN);
    lay_out_filters(layout, filters, w.data(), result.data());
    return result;
  };
  const double tolerance = forward_layout<T>(shape) == FilterLayout::Winograd ? 1e-5 : 0;
  const auto check = [&](const char* what, const std::vector<T>& expected, const auto& compute) {
    std::vector<T> result(expected.size(), NAN);
    compute(result.data());
    double largest = 1;
    for (T value : expected) largest = std::max<double>(largest, std::abs(value));
    for (size_t i = 0; i < result.size(); ++i) {
      ASSERT_NEAR(result[i], expected[i], tolerance * largest) << what << " at " << i;
    }
  };
  check("output", y, [&](T* result) {
    convolve(shape, x.data(), laid_out(forward_layout<T>(shape)).data(), result);
  });
  check("input gradient", dx, [&](T* result) {
    convolve_input_gradient(shape, dy.data(), laid_out(input_gradient_layout<T>(shape)).data(),
                            result);
  });
  check("filter gradient", dw,
        [&](T* result) { convolve_filter_gradient(shape, x.data(), dy.data(), result, false); });
  const std::vector<T> earlier = integers<T>(dw.size());
  for (size_t i = 0; i < dw.size(); ++i) dw[i] += earlier[i];
  check("summed filter gradient", dw, [&](T* result) {
    std::copy(earlier.begin(), earlier.end(), result);
    convolve_filter_gradient(shape, x.data(), dy.data(), result, true);
  });
}

TEST_P(Products, SmallMatricesOfAnyStrides) {
  for (int round = 0; round < 300; ++round) {
    const GemmSize size{between(0, 27), one_of({1, 2, between(0, 70), between(0, 70)}),
                        between(0, 70)};
    round % 4 == 0 ? check_gemm<double>(size) : check_gemm<float>(size);
  }
}

TEST_P(Products, MatricesOfSeveralBlocks) {
  for (const GemmSize size : {GemmSize{230, 70, 30},
                              {5, 90, 1100},
                              {1, 300, 600},
                              {40, 1, 9000},
                              {410, 400, 9},
                              {3, 1500, 40}}) {
    for (int round = 0; round < 3; ++round) check_gemm<float>(size);
  }
}

TEST_P(Products, ColumnsLeftOverAfterWholeVectors) {
  for (int64_t columns = 1; columns < 36; ++columns) {
    for (int round = 0; round < 6; ++round) {
      check_gemm<float>({between(40, 70), columns, between(100, 140)});
    }
  }
  for (int round = 0; round < 8; ++round) check_gemm<float>({200, 19, 1100});
  for (int round = 0; round < 12; ++round) {
    SCOPED_TRACE(round);
    check_convolution<float>({.batch = between(4, 9),
                              .axes = {{}, axis(12, 2, 2, 1, 1), axis(13, 4, between(1, 2), 1, 2)},
                              .channels = one_of({19, 34, 51}),
                              .filters = one_of({5, 19, 38})});
  }
}

TEST_P(Products, AnInfiniteTermIsCountedOnce) {
  const GemmSize size{64, 19, 101};
  for (const bool in_a : {false, true}) {
    std::vector<float> a(size.m * size.k, 1);
    std::vector<float> b(size.k * size.n, 1);
    (in_a ? a[99] : b[99 * size.n + 18]) = INFINITY;
    std::vector<float> c(size.m * size.n);
    gemm<float>(size, {a.data(), size.k}, {b.data(), size.n}, {c.data(), size.n});
    EXPECT_EQ(c[18], INFINITY);
  }
}

TEST_P(Products, ConvolutionsOfAnyGeometry) {
  for (int round = 0; round < 200; ++round) {
    SCOPED_TRACE(round);
    ConvolutionShape shape{.batch = between(1, 3), .groups = one_of({1, 1, 1, 2, 5})};
    const int64_t axes = between(1, 3);
    for (int64_t i = 3 - axes; i < 3; ++i) {
      shape.axes[i] = axis(between(1, 18 / axes), between(1, 5 - axes), between(1, 3),
                           one_of({1, 1, 2, 3}), one_of({0, 2, 4}));
    }
    shape.channels = shape.groups * one_of({1, 1, 3, 9, 17});
    shape.filters = shape.groups * one_of({1, 1, 2, 6, 19});
    round % 4 == 0 ? check_convolution<double>(shape) : check_convolution<float>(shape);
  }
}

TEST_P(Products, ThinConvolutionsOfWideImages) {
  for (int round = 0; round < 20; ++round) {
    SCOPED_TRACE(round);
    check_convolution<float>({.batch = between(1, 5),
                              .axes = {{},
                                       axis(between(6, 20), between(1, 5), 1, between(1, 2), 2),
                                       axis(between(12, 40), between(2, 5), 1, between(1, 2), 2)},
                              .channels = between(1, 3),
                              .filters = between(1, 11)});
  }
}

TEST_P(Products, WinogradConvolutions) {
  int chosen = 0;
  for (int round = 0; round < 16; ++round) {
    SCOPED_TRACE(round);
    const ConvolutionShape shape{
        .batch = between(1, 5),
        .axes = {{}, axis(between(5, 16), 3, 1, 1, 2), axis(between(5, 16), 3, 1, 1, 2)},
        .channels = one_of({11, 16, 22, 35, 67}),
        .filters = one_of({11, 16, 22, 70, 99})};
    chosen += forward_layout<float>(shape) == FilterLayout::Winograd ? 1 : 0;
    check_convolution<float>(shape);
  }
  EXPECT_GE(chosen, 10);
}

EF_FOR_EACH_INSTRUCTION_SET(Products);

}  // namespace
}  // namespace ef::cpu
