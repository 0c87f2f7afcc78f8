#include <cmath>
#include <limits>
#include <numbers>

#include "cpu/resample.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/runtime/context.h"
#include "ops/image_operands.h"
#include "ops/late_sizes.h"

namespace ef::image {
namespace {

using Method = ResizeMethod;

float filter_radius(Method method) {
  if (method == Method::Lanczos3) return 3;
  if (method == Method::Lanczos5) return 5;
  return method == Method::Bilinear ? 1 : method == Method::Gaussian ? 1.5F : 2;
}

/// Up to a factor, at a distance of `x` pixels.
float filter_weight(Method method, float x) {
  const float radius = filter_radius(method);
  if (x >= radius) return 0;
  if (method == Method::Bilinear) return 1 - x;
  if (method == Method::Gaussian) return std::exp(-2 * x * x);
  if (method == Method::Bicubic) {
    return x < 1 ? (3 * x - 5) * x * x + 2 : ((5 - x) * x - 8) * x + 4;
  }
  if (method == Method::MitchellCubic) {
    return x < 1 ? (21 * x - 36) * x * x + 16 : ((36 - 7 * x) * x - 60) * x + 32;
  }
  const float angle = std::numbers::pi_v<float> * x;
  return x <= 1e-3F ? 1 : radius * std::sin(angle) * std::sin(angle / radius) / (angle * angle);
}

/// Taps outside the image are dropped, and the others sum to one.
cpu::Taps taps_for(int64_t inputs, int64_t outputs, Method method, bool antialias,
                   Alignment alignment) {
  const int64_t ends = alignment == Alignment::Corners && outputs > 1 ? 1 : 0;
  const float scale = static_cast<float>(inputs - ends) / static_cast<float>(outputs - ends);
  const float stretch = antialias && scale > 1 ? scale : 1;
  const float reach = method == Method::Area ? scale / 2 + 0.5F : filter_radius(method) * stretch;
  const float half = alignment == Alignment::Edges ? 0.5F : 0;
  cpu::Taps result;
  result.ends.reserve(outputs + 1);
  result.taps.reserve(outputs * static_cast<size_t>(2 * reach + 1));
  for (int64_t i = 0; i < outputs; ++i) {
    float centre = (static_cast<float>(i) + half) * scale - half;
    // TensorFlow takes these weights from a table.
    if (method == Method::Bicubic && !antialias) centre = std::rint(centre * 1024) / 1024;
    const auto first = static_cast<int64_t>(centre - reach + 1);
    const auto last = static_cast<int64_t>(centre + reach);
    float total = 0;
    for (int64_t at = first < 0 ? 0 : first; at <= last && at < inputs; ++at) {
      const float distance = std::abs(static_cast<float>(at) - centre);
      const float weight = method == Method::Area
                               ? std::fmin(std::fmax(reach - distance, 0.F), std::fmin(scale, 1.F))
                               : filter_weight(method, distance / stretch);
      if (weight != 0) result.taps.push_back({static_cast<int32_t>(at), weight});
      total += weight;
    }
    for (auto& tap : std::span(result.taps).subspan(result.ends.back())) tap.weight /= total;
    result.ends.push_back(static_cast<int64_t>(result.taps.size()));
  }
  return result;
}

void check_resizable(const Tensor& images, const Dim& height, const Dim& width) {
  for (const Dim& size : {images.dim(1), images.dim(2), height, width}) {
    // Positions are computed in float32, which counts exactly up to here.
    if (size.value_or(1) >= 1 && size.value_or(1) <= 1 << 23) continue;
    fail("image.resize: images of shape {} cannot become ({}, {}).", images.shape(), height, width);
  }
}

Tensor resampled(const Tensor& images, const Attrs& attrs);

/// Attrs: the height, the width, the method, antialias, the alignment, and whether this is the
/// adjoint of the resizing from the result's size to the input's.
constexpr Primitive kResizeImages{
    .name = "resize",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          check_resizable(inputs[0], attrs.at(0), attrs.at(1));
          outputs.emplace_back(float32, replace_axes(inputs[0].shape(), 1, 3, attrs.shape(0, 2)));
        },
    .kernel =
        [](const KernelCall& call) {
          const Attrs& attrs = call.attrs;
          const auto along = [&](int axis) {
            const int64_t from = call.inputs[0].dim(axis), to = call.outputs[0].dim(axis);
            const bool adjoint = attrs[5] != 0;
            cpu::Taps taps = taps_for(adjoint ? to : from, adjoint ? from : to, attrs.as<Method>(2),
                                      attrs[3] != 0, attrs.as<Alignment>(4));
            return adjoint ? taps.transposed(to) : std::move(taps);
          };
          cpu::resample(call.inputs[0], along(1), along(2), call.outputs[0]);
        },
    .gradient =
        [](Backward& b) {
          const Attrs& attrs = b.attrs();
          const Shape& shape = b.input_shape(0);
          const Attrs adjoint{shape[1], shape[2], attrs[2], attrs[3], attrs[4], attrs[5] == 0};
          b.set(0, cast(resampled(b.grad(), adjoint), b.input_type(0).dtype));
        },
};

Tensor resampled(const Tensor& images, const Attrs& attrs) {
  check_numeric("image.resize", images);
  // A graph gets ops that can be saved and exported.
  const bool readable =
      images.dtype() == uint8 ||
      (images.dtype() == float64 && !builder_for({&images, 1}) && attrs.all_known());
  return dispatch(kResizeImages, {readable ? images : cast(images, float32)}, attrs);
}

/// Attrs: the number of inputs, that of outputs, and the alignment.
constexpr Primitive kNearestPositions{
    .name = "nearest_positions",
    .infer = [](Inputs, const Attrs& attrs,
                OutputTypes& outputs) { outputs.emplace_back(int64, attrs.shape(1, 1)); },
    .kernel =
        [](const KernelCall& call) {
          const int64_t inputs = call.attrs[0], outputs = call.attrs[1];
          const auto alignment = call.attrs.as<Alignment>(2);
          const int64_t ends = alignment == Alignment::Corners && outputs > 1 ? 1 : 0;
          const float scale =
              static_cast<float>(inputs - ends) / static_cast<float>(outputs - ends);
          const float half = alignment == Alignment::Edges ? 0.5F : 0;
          for (int64_t i = 0; i < outputs; ++i) {
            const float place = (static_cast<float>(i) + half) * scale;
            const auto at = static_cast<int64_t>(ends ? std::round(place) : place);
            call.outputs[0].as<int64_t>()[i] = at < inputs ? at : inputs - 1;
          }
        },
};

Tensor nearest_along(const Tensor& images, int axis, const Dim& size, Alignment alignment) {
  const Attrs attrs{images.dim(axis), size, enum_attr(alignment)};
  return gather_unchecked(images, dispatch(kNearestPositions, Inputs(), attrs), axis, 0);
}

}  // namespace

ResizeMethod resize_method_named(std::string_view name) {
  constexpr std::string_view kNames[] = {"bilinear", "nearest",  "bicubic",  "area",
                                         "lanczos3", "lanczos5", "gaussian", "mitchellcubic"};
  for (const std::string_view& known : kNames) {
    if (name == known) return static_cast<ResizeMethod>(&known - kNames);
  }
  fail(ErrorKind::Value, "'{}' is not a method of resizing, such as 'bilinear' or 'nearest'.",
       name);
}

Tensor resize(const Tensor& images, const Dim& height, const Dim& width,
              const ResizeOptions& options) {
  if (options.alignment != Alignment::Edges && options.method > Method::Nearest) {
    fail(ErrorKind::NotImplemented, "image.resize: this method only aligns the images' edges.");
  }
  if (!images.shape().has_rank()) fail(ErrorKind::Value, "image.resize: the rank is unknown.");
  return as_batch("image.resize", images, [&](const Tensor& batch) {
    Dim rows = height, columns = width;
    if (options.preserve_aspect_ratio) {
      const Tensor old_rows = real_size(batch.dim(1)), old_columns = real_size(batch.dim(2));
      const Tensor factor = minimum(real_size(height) / old_rows, real_size(width) / old_columns);
      rows = whole_size(round(factor * old_rows));
      columns = whole_size(round(factor * old_columns));
    }
    if (options.method != Method::Nearest) {
      return resampled(batch, {rows, columns, enum_attr(options.method), options.antialias,
                               enum_attr(options.alignment), false});
    }
    check_resizable(batch, rows, columns);
    // Picking columns moves single pixels, so it is done on the fewer rows.
    const bool grows = rows.value_or(0) > batch.dim(1).value_or(0);
    const Tensor half = nearest_along(with_late_least_sizes(batch, {1, 1, 0}), grows ? 2 : 1,
                                      grows ? columns : rows, options.alignment);
    return nearest_along(half, grows ? 1 : 2, grows ? rows : columns, options.alignment);
  });
}

Tensor resize_with_pad(const Tensor& images, const Dim& height, const Dim& width,
                       const ResizeOptions& options) {
  check_images("image.resize_with_pad", images);
  const Tensor old_rows = real_size(images.dim(-3)), old_columns = real_size(images.dim(-2));
  const Tensor ratio = maximum(old_rows / real_size(height), old_columns / real_size(width));
  const Tensor rows = old_rows / ratio, columns = old_columns / ratio;
  const auto margin = [](const Dim& whole, const Tensor& part) {
    return whole_size(maximum((real_size(whole) - part) / 2, 0));
  };
  return pad_to_bounding_box(resize(images, whole_size(rows), whole_size(columns), options),
                             margin(height, rows), margin(width, columns), height, width);
}

}  // namespace ef::image
