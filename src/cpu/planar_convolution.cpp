#include "cpu/planar_convolution.h"

#include <algorithm>
#include <utility>

#include "core/allocator.h"
#include "cpu/contraction.h"
#include "cpu/copy.h"
#include "cpu/direct_convolution.h"
#include "cpu/partial_sums.h"

namespace ef::cpu {
namespace {

int64_t reach_of(const ConvolutionAxis& axis) { return (axis.taps - 1) * axis.dilation; }

/// The work is done in bands of one image's output rows, which are numbered through the batch.
class Bands {
 public:
  explicit Bands(const ConvolutionShape& shape)
      : shape_(shape),
        down_(shape.axes[1]),
        across_(shape.axes[2]),
        width_(across_.outputs + reach_of(across_)),
        rows_(down_.outputs, std::max(2 * reach_of(down_) + 1,
                                      kBandElements / (width_ * (shape.channels + shape.filters)))),
        plane_(spread_over_sets((rows_.size_of(0) + reach_of(down_)) * width_)) {}

  int64_t count() const { return shape_.batch * rows_.count; }
  int parts() const {
    const double vectors =
        static_cast<double>(shape_.batch) * planar_forward_cost(shape_, kRowMultiple);
    const int worthwhile =
        worthwhile_parts(multiply_add_nanoseconds<float>(vectors * kRowMultiple));
    return static_cast<int>(std::min<int64_t>(worthwhile, count()));
  }
  /// The steps between the rows and between the planes, of inputs and of outputs.
  int64_t width() const { return width_; }
  int64_t plane() const { return plane_; }
  int64_t rows(int64_t band) const { return rows_.size_of(band % rows_.count); }
  int64_t output_offset(int64_t band) const {
    return (band / rows_.count * down_.outputs + rows_.begin(band % rows_.count)) *
           across_.outputs * shape_.filters;
  }

  /// Through the planes of the input and through the filters, in the filters' order.
  template <class Step>
  Loops taps(const Step& step) const {
    const int64_t tap = shape_.channels * shape_.filters;
    Loops loops(down_.taps, step(down_.dilation * width_, across_.taps * tap));
    loops.add(across_.taps, step(across_.dilation, tap));
    loops.add(shape_.channels, step(plane_, shape_.filters));
    return loops;
  }

  /// Copies what a band reads, with its padding.
  void input_to_planes(int64_t band, const float* input, float* planes) const {
    const int64_t channels = shape_.channels;
    const int64_t top = rows_.begin(band % rows_.count) - down_.before;
    const int64_t first = std::max<int64_t>(top, 0);
    const int64_t height = std::min(top + rows(band) + reach_of(down_), down_.inputs) - first;
    const int64_t length = std::min(across_.inputs, width_ - across_.before);
    std::fill_n(planes, channels * plane_, 0.0F);
    if (height <= 0 || length <= 0) return;
    const CopyAxis axes[] = {
        {height, width_, across_.inputs * channels}, {channels, plane_, 1}, {length, 1, channels}};
    copy_strided(planes + (first - top) * width_ + across_.before,
                 input + (band / rows_.count * down_.inputs + first) * across_.inputs * channels,
                 sizeof(float), axes);
  }

 private:
  static constexpr int64_t kBandElements = 64 * 1024;

  const ConvolutionShape& shape_;
  const ConvolutionAxis &down_, &across_;
  int64_t width_;
  EvenParts rows_;
  int64_t plane_;
};

/// The cost of going to and from planes.
double transposing_cost(const ConvolutionShape& shape) {
  constexpr double kElement = 1.1;
  constexpr double kSetUp = 1500;
  const double planes = shape.filters + (shape.channels > 1 ? shape.channels : 0);
  return kSetUp + kElement * planes * shape.output_pixels();
}

}  // namespace

bool planar_applies(const ConvolutionShape& shape) {
  // The planes include the padding, which must not dwarf the image.
  const auto fits = [](const ConvolutionAxis& axis) {
    return axis.stride == 1 && axis.before >= 0 && reach_of(axis) <= axis.outputs;
  };
  return is_two_dimensional(shape) && shape.groups == 1 && shape.filters < kRowMultiple &&
         fits(shape.axes[1]) && fits(shape.axes[2]);
}

double planar_forward_cost(const ConvolutionShape& shape, int64_t lanes) {
  // Each vector of pixels is an unaligned load, which few filters do not hide.
  const double per_term = std::max(1.15 * shape.filters, 3.5);
  const ConvolutionAxis& across = shape.axes[2];
  const double vectors =
      divide_up(shape.axes[1].outputs * (across.outputs + reach_of(across)), lanes);
  return transposing_cost(shape) + vectors * per_term * (shape.taps() * shape.channels);
}

double planar_filter_gradient_cost(const ConvolutionShape& shape, int64_t lanes) {
  return transposing_cost(shape) + dot_cost(shape.taps() * shape.channels, shape.filters,
                                            shape.axes[1].outputs, shape.axes[2].outputs, lanes);
}

void planar_forward(const ConvolutionShape& shape, const float* input, const float* filters,
                    float* output) {
  const Bands bands(shape);
  const int64_t length = shape.axes[2].outputs;
  const int parts = bands.parts();
  run_tasks(parts, [&](int part) {
    const Scratch<float> inputs(shape.channels * bands.plane());
    const Scratch<float> outputs(shape.filters * bands.plane());
    Contraction<float> product{.a = filters,
                               .b = inputs.data(),
                               .c = outputs.data(),
                               .rows = Loops(shape.filters, {1, bands.plane()}),
                               .depth = bands.taps([](int64_t pixel, int64_t weight) {
                                 return Offset{weight, pixel};
                               })};
    const int64_t end = bands.count() * (part + 1) / parts;
    for (int64_t band = bands.count() * part / parts; band < end; ++band) {
      bands.input_to_planes(band, input, inputs.data());
      // A band is one long row. The windows that wrap around its edge are computed and dropped.
      product.columns = (bands.rows(band) - 1) * bands.width() + length;
      contract(product, 0, shape.filters);
      const CopyAxis axes[] = {{bands.rows(band), length * shape.filters, bands.width()},
                               {length, shape.filters, 1},
                               {shape.filters, 1, bands.plane()}};
      copy_strided(output + bands.output_offset(band), outputs.data(), sizeof(float), axes);
    }
  });
}

ConvolutionShape mirrored(const ConvolutionShape& shape) {
  ConvolutionShape result = shape;
  std::swap(result.channels, result.filters);
  for (ConvolutionAxis& axis : result.axes) {
    std::swap(axis.inputs, axis.outputs);
    axis.before = reach_of(axis) - axis.before;
  }
  return result;
}

void planar_input_gradient(const ConvolutionShape& shape, const float* output_gradient,
                           const float* filters, float* input_gradient) {
  const Scratch<float> reversed(shape.filter_size());
  float* to = reversed.data();
  for (int64_t tap = shape.taps(); tap-- > 0;) {
    for (int64_t filter = 0; filter < shape.filters; ++filter) {
      to = std::copy_n(filters + (tap * shape.filters + filter) * kRowMultiple, shape.channels, to);
    }
  }
  planar_forward(mirrored(shape), output_gradient, reversed.data(), input_gradient);
}

void planar_filter_gradient(const ConvolutionShape& shape, const float* input,
                            const float* output_gradient, float* filter_gradient, bool accumulate) {
  const Bands bands(shape);
  const int64_t length = shape.axes[2].outputs;
  const int parts = bands.parts();
  sum_parts<float>(parts, shape.filter_size(), filter_gradient, [&](int part, float* sum) {
    const Scratch<float> inputs(shape.channels * bands.plane());
    const Scratch<float> gradients(shape.filters * bands.plane());
    Contraction<float> product{.a = inputs.data(),
                               .b = gradients.data(),
                               .c = sum,
                               .rows = bands.taps([](int64_t pixel, int64_t weight) {
                                 return Offset{pixel, weight};
                               }),
                               .columns = shape.filters,
                               .b_column_step = bands.plane(),
                               .accumulate = accumulate && part == 0,
                               .form = TileForm::Dot};
    const int64_t end = bands.count() * (part + 1) / parts;
    for (int64_t band = bands.count() * part / parts; band < end; ++band) {
      bands.input_to_planes(band, input, inputs.data());
      const CopyAxis axes[] = {{shape.filters, bands.plane(), 1},
                               {bands.rows(band) * length, 1, shape.filters}};
      copy_strided(gradients.data(), output_gradient + bands.output_offset(band), sizeof(float),
                   axes);
      product.depth = Loops(bands.rows(band), {bands.width(), length});
      product.depth.add(length, {1, 1});
      contract(product, 0, product.rows.total());
      product.accumulate = true;
    }
  });
}

}  // namespace ef::cpu
