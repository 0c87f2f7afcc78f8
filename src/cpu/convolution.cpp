// Chooses each convolution's algorithm, and with it the layout of the filters.
#include "cpu/convolution.h"

#include <algorithm>
#include <type_traits>

#include "cpu/contraction.h"
#include "cpu/direct_convolution.h"
#include "cpu/planar_convolution.h"
#include "cpu/winograd.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

template <class T>
constexpr bool kTuned = std::is_same_v<T, float>;

/// It decides a layout, so it does not look at the instruction set.
bool suits_winograd(const ConvolutionShape& shape) {
  // A close call goes to the more exact sum.
  constexpr double kMargin = 1.2;
  if (!winograd_applies(shape)) return false;
  double other = direct_cost(shape, kRowMultiple);
  if (planar_applies(shape)) other = std::min(other, planar_forward_cost(shape, kRowMultiple));
  return kMargin * winograd_cost(shape) < other;
}

bool suits_planar(const ConvolutionShape& shape,
                  double (*cost)(const ConvolutionShape&, int64_t lanes)) {
  const int64_t lanes = tile_kernels<float>().lanes;
  return planar_applies(shape) && shape.filters < lanes &&
         cost(shape, lanes) < direct_cost(shape, lanes);
}

}  // namespace

int64_t fewest_efficient_images(const ConvolutionShape& shape) {
  const int64_t pixels = suits_winograd(shape) ? 256 : 96;
  return divide_up(pixels, std::max<int64_t>(shape.output_pixels(), 1));
}

template <class T>
FilterLayout forward_layout(const ConvolutionShape& shape) {
  return kTuned<T> && suits_winograd(shape) ? FilterLayout::Winograd : FilterLayout::Plain;
}

template <class T>
FilterLayout input_gradient_layout(const ConvolutionShape& shape) {
  if (forward_layout<T>(shape) == FilterLayout::Winograd) return FilterLayout::WinogradTransposed;
  // Plain filters are contiguous along this gradient's sum, as the dot kernel needs.
  constexpr int64_t kManyRows = 1024;
  int64_t taps_met = 1;
  for (const ConvolutionAxis& axis : shape.axes) taps_met *= divide_up(axis.taps, axis.stride);
  const bool plain = is_depthwise(shape) || prefers_dot(kManyRows, shape.group_channels(), taps_met,
                                                        shape.filters / shape.groups, kRowMultiple);
  return plain ? FilterLayout::Plain : FilterLayout::Transposed;
}

int64_t laid_out_size(FilterLayout layout, FilterShape shape) {
  if (layout == FilterLayout::Winograd) return winograd_filter_size(shape.channels, shape.filters);
  if (layout == FilterLayout::WinogradTransposed) {
    return winograd_filter_size(shape.filters, shape.channels);
  }
  return shape.taps * shape.filters * round_up(shape.channels, kRowMultiple);
}

template <class T>
void lay_out_filters(FilterLayout layout, FilterShape shape, const T* plain, T* laid_out) {
  if constexpr (kTuned<T>) {
    if (layout != FilterLayout::Transposed) {
      return winograd_filters(shape, plain, layout == FilterLayout::WinogradTransposed, laid_out);
    }
  }
  const int64_t width = round_up(shape.channels, kRowMultiple);
  parallel_for(shape.taps, 0.1 * shape.filters * width, [&](int64_t begin, int64_t end) {
    for (int64_t tap = begin; tap < end; ++tap) {
      tile_kernels<T>().pack(plain + tap * shape.channels * shape.filters, 1, shape.filters,
                             shape.filters, shape.channels, laid_out + tap * shape.filters * width,
                             width);
    }
  });
}

template <class T>
void convolve(const ConvolutionShape& shape, const T* input, const T* filters, T* output) {
  if constexpr (kTuned<T>) {
    if (suits_winograd(shape)) return winograd_forward(shape, input, filters, output);
    if (suits_planar(shape, planar_forward_cost))
      return planar_forward(shape, input, filters, output);
  }
  direct_forward(shape, input, filters, output);
}

template <class T>
void convolve_input_gradient(const ConvolutionShape& shape, const T* output_gradient,
                             const T* filters, T* input_gradient) {
  const FilterLayout layout = input_gradient_layout<T>(shape);
  if constexpr (kTuned<T>) {
    if (layout == FilterLayout::WinogradTransposed) {
      return winograd_input_gradient(shape, output_gradient, filters, input_gradient);
    }
    if (layout == FilterLayout::Transposed && suits_planar(mirrored(shape), planar_forward_cost)) {
      return planar_input_gradient(shape, output_gradient, filters, input_gradient);
    }
  }
  direct_input_gradient(shape, output_gradient, filters, layout, input_gradient);
}

template <class T>
void convolve_filter_gradient(const ConvolutionShape& shape, const T* input,
                              const T* output_gradient, T* filter_gradient, bool accumulate) {
  if constexpr (kTuned<T>) {
    if (suits_winograd(shape)) {
      return winograd_filter_gradient(shape, input, output_gradient, filter_gradient, accumulate);
    }
    if (suits_planar(shape, planar_filter_gradient_cost)) {
      return planar_filter_gradient(shape, input, output_gradient, filter_gradient, accumulate);
    }
  }
  direct_filter_gradient(shape, input, output_gradient, filter_gradient, accumulate);
}

#define EF_INSTANTIATE(T)                                                                 \
  template FilterLayout forward_layout<T>(const ConvolutionShape&);                       \
  template FilterLayout input_gradient_layout<T>(const ConvolutionShape&);                \
  template void lay_out_filters(FilterLayout, FilterShape, const T*, T*);                 \
  template void convolve(const ConvolutionShape&, const T*, const T*, T*);                \
  template void convolve_input_gradient(const ConvolutionShape&, const T*, const T*, T*); \
  template void convolve_filter_gradient(const ConvolutionShape&, const T*, const T*, T*, bool);
EF_INSTANTIATE(float)
EF_INSTANTIATE(double)
#undef EF_INSTANTIATE

}  // namespace ef::cpu
