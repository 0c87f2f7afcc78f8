// Times the matrix products and convolutions of the training workloads, forward and backward, at
// three scales. "GFLOP/s" counts the arithmetic of the plain definition, so a kernel that skips
// padding or uses Winograd's algorithm can exceed the measured peak.
//
//   kernels_benchmark --benchmark_filter='^x1.0/resnet20'
//
// Names are scale/workload/shape/pass. A convolution ending in "/parts" runs as in a plan: each
// thread on a few images that are in its cache. EAGERFLOW_INSTRUCTION_SET=avx2 times that target.
#include "cpu/target.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {

/// Runs independent multiply-adds in registers, and returns how many operations that was.
double multiply_add_in_registers(int64_t rounds) {
  constexpr int kChains = 12;
  const hn::ScalableTag<float> d;
  volatile float opaque = 0.5F;
  const auto factor = hn::Set(d, opaque);
  decltype(hn::Zero(d)) sums[kChains];
  EF_UNROLL for (auto& sum : sums) sum = hn::Set(d, opaque);
  for (int64_t round = 0; round < rounds; ++round) {
    EF_UNROLL for (auto& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  EF_UNROLL for (auto& sum : sums) opaque = sum_of_lanes(d, sum);
  return 2.0 * kChains * hn::Lanes(d) * rounds;
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "cpu/convolution.h"
#include "cpu/gemm.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

HWY_EXPORT(multiply_add_in_registers);

template <class Body>
double seconds_of(const Body& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double measure_peak() {
  double best = 0;
  for (int attempt = 0; attempt < 20; ++attempt) {
    double operations = 0;
    const double seconds = seconds_of([&] {
      run_tasks(thread_count(), [&](int task) {
        const double count = HWY_DYNAMIC_DISPATCH(multiply_add_in_registers)(1'000'000);
        if (task == 0) operations = count * thread_count();
      });
    });
    best = std::max(best, operations / seconds);
  }
  return best;
}

template <class Body>
void measure(benchmark::State& state, double multiply_adds, const Body& body) {
  static const double peak = measure_peak();
  body();
  const double seconds = seconds_of([&] {
    for (auto _ : state) body();
  });
  const double rate = 2 * multiply_adds * state.iterations() / seconds;
  state.counters["GFLOP/s"] = std::round(rate / 1e9);
  state.counters["%peak"] = std::round(100 * rate / peak);
}

struct Array : Scratch<float> {
  explicit Array(int64_t count) : Scratch(count) {
    for (int64_t i = 0; i < count; ++i) data()[i] = static_cast<float>(i % 17 - 8) / 8;
  }
};

enum class Pass { Forward, InputGradient, WeightGradient };
constexpr Pass kPasses[] = {Pass::Forward, Pass::InputGradient, Pass::WeightGradient};

template <class Function, class... Arguments>
void add(const std::string& name, Function function, Arguments... arguments) {
  benchmark::RegisterBenchmark(name.c_str(), function, arguments...)
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

const char* name_of(Pass pass) {
  constexpr const char* kNames[] = {"y", "dx", "dw"};
  return kNames[static_cast<int>(pass)];
}

void time_dense(benchmark::State& state, int64_t rows, int64_t inputs, int64_t units, Pass pass) {
  const Array x(rows * inputs);
  const Array w(inputs * units);
  const Array y(rows * units);
  const Matrix<float> xs{x.data(), inputs};
  const Matrix<float> ws{w.data(), units};
  const Matrix<float> ys{y.data(), units};
  measure(state, static_cast<double>(rows * inputs * units), [&] {
    if (pass == Pass::Forward) {
      parallel_gemm<float>({rows, units, inputs}, xs, ws, {y.data(), units});
    } else if (pass == Pass::InputGradient) {
      parallel_gemm<float>({rows, inputs, units}, ys, ws.transposed(), {x.data(), inputs});
    } else {
      parallel_gemm<float>({inputs, units, rows}, xs.transposed(), ys, {w.data(), units});
    }
  });
}

/// `copies` threads each convolve a batch of their own.
void time_convolution(benchmark::State& state, const ConvolutionShape& shape, Pass pass,
                      int copies) {
  const int64_t x_size = shape.batch * shape.input_size();
  const int64_t y_size = shape.batch * shape.output_size();
  const Array x(copies * x_size);
  const Array y(copies * y_size);
  const Array w(copies * shape.filter_size());
  const FilterShape filter_shape{shape.taps(), shape.group_channels(), shape.filters};
  const FilterLayout layout =
      pass == Pass::Forward ? forward_layout<float>(shape) : input_gradient_layout<float>(shape);
  const Array laid_out(laid_out_size(layout, filter_shape));
  const float* filters = layout == FilterLayout::Plain ? w.data() : laid_out.data();
  const auto run_copy = [&](int copy) {
    float* xs = &x[copy * x_size];
    float* ys = &y[copy * y_size];
    if (pass == Pass::Forward) return convolve(shape, xs, filters, ys);
    if (pass == Pass::InputGradient) return convolve_input_gradient(shape, ys, filters, xs);
    convolve_filter_gradient(shape, xs, ys, &w[copy * shape.filter_size()], false);
  };
  const double multiply_adds = static_cast<double>(copies * shape.batch * shape.output_pixels()) *
                               static_cast<double>(shape.filter_size());
  measure(state, multiply_adds, [&] {
    if (copies > 1) return run_tasks(copies, run_copy);
    if (layout != FilterLayout::Plain && pass != Pass::WeightGradient) {
      lay_out_filters(layout, filter_shape, w.data(), laid_out.data());
    }
    run_copy(0);
  });
}

/// Registers one workload's layers.
struct Workload {
  std::string name;
  int64_t batch;

  void dense(int64_t inputs, int64_t units) const {
    for (Pass pass : kPasses) {
      add(fmt::format("{}/{}x{}x{}/{}", name, batch, inputs, units, name_of(pass)), time_dense,
          batch, inputs, units, pass);
    }
  }

  void conv(int64_t side, int64_t channels, int64_t filters, int64_t taps, int64_t stride = 1,
            bool same = true, int64_t groups = 1) const {
    constexpr int64_t kImagesPerPart = 4;
    const int64_t outputs = (side - (same ? 1 : taps)) / stride + 1;
    const int64_t before = std::max<int64_t>((outputs - 1) * stride + taps - side, 0) / 2;
    const ConvolutionAxis axis{side, outputs, taps, stride, 1, same ? before : 0};
    const ConvolutionShape whole{batch, {{}, axis, axis}, channels, filters, groups};
    ConvolutionShape part = whole;
    part.batch = kImagesPerPart;
    for (Pass pass : kPasses) {
      const std::string label = fmt::format("{}/{}px,{}>{},k{}s{}/{}", name, side, channels,
                                            filters, taps, stride, name_of(pass));
      add(label, time_convolution, whole, pass, 1);
      add(label + "/parts", time_convolution, part, pass, thread_count());
    }
  }
};

void add_workloads(double scale) {
  const auto n = [&](int size) { return std::lround(size * scale); };
  const auto workload = [&](const char* name, int64_t batch) {
    return Workload{fmt::format("x{:.1f}/{}", scale, name), batch};
  };

  const Workload face = workload("face_cnn", n(50));
  face.conv(48, 1, n(32), 5, 2);
  face.conv(12, n(32), n(64), 5, 2);
  face.conv(3, n(64), n(128), 5, 2);
  face.dense(4 * n(128), n(128));
  face.dense(n(128), n(512));
  face.dense(n(512), n(256));
  face.dense(n(256), 7);

  const Workload tiny = workload("tiny_mlp", n(32));
  tiny.dense(32, n(10));
  tiny.dense(n(10), n(10));
  tiny.dense(n(10), 1);

  const Workload flipout = workload("flipout_cnn", n(128));
  flipout.conv(28, 1, n(6), 5);
  flipout.dense(784 * n(6), n(84));

  const Workload wide = workload("wide_mlp", n(128));
  wide.dense(784, n(512));
  wide.dense(n(512), n(512));
  wide.dense(n(512), 10);

  const Workload convnet = workload("convnet", n(128));
  convnet.conv(28, 1, n(32), 3, 1, false);
  convnet.conv(13, n(32), n(64), 3, 1, false);
  convnet.dense(25 * n(64), 10);

  const Workload resnet = workload("resnet20", n(64));
  resnet.conv(32, 3, n(16), 3);
  for (int side = 32, width = 16; width <= 64; side /= 2, width *= 2) {
    resnet.conv(side, n(width), n(width), 3);
    if (width == 64) break;
    resnet.conv(side, n(width), n(2 * width), 3, 2);
    resnet.conv(side, n(width), n(2 * width), 1, 2);
  }

  workload("lstm", 80 * n(32)).dense(n(128), 4 * n(128));
  workload("lstm", n(32)).dense(n(128), 4 * n(128));

  const Workload transformer = workload("transformer", 128 * n(32));
  const int64_t width = 4 * n(32);
  transformer.dense(width, width);
  transformer.dense(width, 4 * width);
  transformer.dense(4 * width, width);
}

void add_other_shapes() {
  Workload{"other/square", 2048}.dense(2048, 2048);
  Workload{"other/one_row", 1}.dense(784, 512);
  Workload{"other/wide_conv", 16}.conv(28, 128, 128, 3);
  Workload{"other/deep_conv", 16}.conv(14, 256, 512, 3, 2);
  Workload{"other/depthwise", 16}.conv(28, 96, 96, 3, 1, true, 96);
  Workload{"other/to_image", 16}.conv(28, 64, 3, 5);
}

}  // namespace
}  // namespace ef::cpu

int main(int argc, char** argv) {
  for (double scale : {1.0, 0.7, 1.6}) ef::cpu::add_workloads(scale);
  ef::cpu::add_other_shapes();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
#endif
