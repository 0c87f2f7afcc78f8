// Channels-last convolution and its two gradients, for float and double. The algorithm depends only
// on one image's geometry, so dividing a batch among calls does not change it.
#pragma once

#include <cstdint>

namespace ef::cpu {

/// Output i reads the inputs `i * stride - before + tap * dilation`.
struct ConvolutionAxis {
  int64_t inputs = 1, outputs = 1, taps = 1;
  int64_t stride = 1, dilation = 1, before = 0;
};

/// The input is (batch, inputs..., channels), the filters are (taps..., channels / groups, filters)
/// and the output is (batch, outputs..., filters). None of them is empty.
struct ConvolutionShape {
  static constexpr int kAxes = 3;

  int64_t batch = 1;
  /// A convolution with fewer axes uses the last ones.
  ConvolutionAxis axes[kAxes];
  int64_t channels = 1, filters = 1, groups = 1;

  int64_t input_pixels() const { return axes[0].inputs * axes[1].inputs * axes[2].inputs; }
  int64_t output_pixels() const { return axes[0].outputs * axes[1].outputs * axes[2].outputs; }
  int64_t taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  int64_t group_channels() const { return channels / groups; }
  int64_t input_size() const { return input_pixels() * channels; }
  int64_t output_size() const { return output_pixels() * filters; }
  int64_t filter_size() const { return taps() * group_channels() * filters; }
};

/// With a smaller batch, tiles are short and fetching the filters takes much of the time.
int64_t fewest_efficient_images(const ConvolutionShape& shape);

/// The form in which a kernel reads filters. Making it is a step of its own, so that many calls can
/// share it. Layouts are the same on every instruction set.
enum class FilterLayout : uint8_t {
  Plain,
  Transposed,
  Winograd,
  WinogradTransposed,
};

template <class T>
FilterLayout forward_layout(const ConvolutionShape& shape);
template <class T>
FilterLayout input_gradient_layout(const ConvolutionShape& shape);

/// The sizes of plain filters.
struct FilterShape {
  int64_t taps, channels, filters;
};

/// The number of elements in a layout other than Plain.
int64_t laid_out_size(FilterLayout layout, FilterShape shape);
template <class T>
void lay_out_filters(FilterLayout layout, FilterShape shape, const T* plain, T* laid_out);

/// `filters` are in the forward_layout().
template <class T>
void convolve(const ConvolutionShape& shape, const T* input, const T* filters, T* output);

/// `filters` are in the input_gradient_layout().
template <class T>
void convolve_input_gradient(const ConvolutionShape& shape, const T* output_gradient,
                             const T* filters, T* input_gradient);

/// With `accumulate` it adds to what `filter_gradient` holds.
template <class T>
void convolve_filter_gradient(const ConvolutionShape& shape, const T* input,
                              const T* output_gradient, T* filter_gradient, bool accumulate);

}  // namespace ef::cpu
