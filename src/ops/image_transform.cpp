// Projective transforms of images.
#include <cmath>
#include <cstring>

#include "core/text.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "ops/image_operands.h"
#include "ops/shape_arithmetic.h"

namespace ef::image {
namespace {

/// The two pixels of one axis around a position, and the weight of the second. -1 is outside.
struct Neighbours {
  int64_t pixels[2];
  float share;
};

[[gnu::noinline]] float folded_inside(float at, float size, FillMode mode) {
  if (mode == FillMode::Reflect) {
    at -= 2 * size * std::floor(at / (2 * size));
    if (at >= size) at = 2 * size - 1 - at;
  } else if (mode == FillMode::Wrap) {
    at -= size * std::floor((at < 0 ? at : at + 1) / size);
  }
  return at > size - 1 ? size - 1 : at > 0 ? at : 0;
}

inline Neighbours neighbours_at(float at, int64_t size, FillMode mode, bool nearest) {
  const auto extent = static_cast<float>(size);
  const bool inside = at >= 0 && at <= extent - 1;
  if (!inside && mode != FillMode::Constant) at = folded_inside(at, extent, mode);
  if (!(at > -1 && at < extent)) return {{-1, -1}, 0};
  int64_t first = static_cast<int64_t>(at) - (at < 0);
  float share = at - static_cast<float>(first);
  if (nearest) {
    first += share > 0.5F || (share == 0.5F && at > 0);
    share = 0;
  }
  return {{first < size ? first : -1, share > 0 && first + 1 < size ? first + 1 : -1}, share};
}

/// For a position whose four neighbours are all inside the image, as most are.
template <class T>
inline void interpolate_inside(const T* image, int64_t width, int64_t channels, float x, float y,
                               T* __restrict pixel) {
  const auto left = static_cast<int64_t>(x), top = static_cast<int64_t>(y);
  const T across = x - static_cast<float>(left), down = y - static_cast<float>(top);
  const T* upper = image + (top * width + left) * channels;
  const T* lower = upper + width * channels;
  const T weights[] = {(1 - down) * (1 - across), (1 - down) * across, down * (1 - across),
                       down * across};
  for (int64_t c = 0; c < channels; ++c) {
    pixel[c] = weights[0] * upper[c] + weights[1] * upper[channels + c] + weights[2] * lower[c] +
               weights[3] * lower[channels + c];
  }
}

/// Which of the plain images a warped one is taken from.
int64_t source_of(const KernelCall& call, int64_t image) {
  return call.inputs.size() > 2 ? call.inputs[2].as<const int64_t>()[image] : image;
}

/// With `Adjoint`, adds each pixel of `warped` to those of `plain` that it would be taken from.
template <class T, bool Adjoint>
void warp_row(const KernelCall& call, int64_t image, int64_t y) {
  const View& plain = Adjoint ? call.outputs[0] : call.inputs[0];
  const View& warped = Adjoint ? call.inputs[0] : call.outputs[0];
  const int64_t height = plain.dim(1), width = plain.dim(2), channels = plain.dim(3);
  const float* t = call.inputs[1].as<const float>() + (call.inputs[1].dim(0) > 1 ? 8 * image : 0);
  const bool nearest = call.attrs[2] != 0;
  const auto mode = call.attrs.as<FillMode>(3);
  const auto filler = static_cast<T>(call.attrs.real(4));
  T* const source = plain.as<T>() + source_of(call, image) * plain.count(1, 4);
  T* pixel = warped.as<T>() + (image * warped.dim(1) + y) * warped.count(2, 4);
  const auto row = static_cast<float>(y);
  const auto last_x = static_cast<float>(width - 1), last_y = static_cast<float>(height - 1);
  for (int64_t x = 0, count = warped.dim(2); x < count; ++x, pixel += channels) {
    const auto column = static_cast<float>(x);
    const float k = t[6] * column + t[7] * row + 1;
    const float at_x = (t[0] * column + t[1] * row + t[2]) / k;
    const float at_y = (t[3] * column + t[4] * row + t[5]) / k;
    if (!Adjoint && !nearest && at_x >= 0 && at_x < last_x && at_y >= 0 && at_y < last_y) {
      interpolate_inside(source, width, channels, at_x, at_y, pixel);
      continue;
    }
    const auto across = neighbours_at(at_x, width, mode, nearest);
    const auto down = neighbours_at(at_y, height, mode, nearest);
    T* corners[4];
    T weights[4];
    for (int i = 0; i < 4; ++i) {
      const int64_t from_y = down.pixels[i / 2], from_x = across.pixels[i % 2];
      corners[i] = (from_y | from_x) < 0 ? nullptr : source + (from_y * width + from_x) * channels;
      weights[i] =
          (i / 2 ? down.share : 1 - down.share) * (i % 2 ? across.share : 1 - across.share);
    }
    for (int64_t c = 0; c < channels; ++c) {
      T sum = 0;
      for (int i = 0; i < 4; ++i) {
        if (Adjoint && corners[i]) corners[i][c] += weights[i] * pixel[c];
        if (!Adjoint)
          sum += corners[i] ? weights[i] * corners[i][c] : weights[i] > 0 ? weights[i] * filler : 0;
      }
      if (!Adjoint) pixel[c] = sum;
    }
  }
}

void warp_kernel(const KernelCall& call) {
  const bool adjoint = call.attrs[5] != 0;
  const View& warped = adjoint ? call.inputs[0] : call.outputs[0];
  const int64_t height = warped.dim(1);
  const bool wide = warped.dtype == float64;
  const auto warp = adjoint ? (wide ? warp_row<double, true> : warp_row<float, true>)
                            : (wide ? warp_row<double, false> : warp_row<float, false>);
  const auto row_cost = static_cast<double>(warped.dim(2) * (8 + warped.dim(3)));
  const int64_t rows = warped.count(0, 2);
  if (!adjoint) {
    return parallel_for(rows, row_cost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) warp(call, i / height, i % height);
    });
  }
  const View& plain = call.outputs[0];
  if (plain.count() == 0) return;
  std::memset(plain.data, 0, plain.bytes());
  // Several rows may add to one pixel, so each plain image belongs to one thread.
  const double cost = row_cost * static_cast<double>(rows) / static_cast<double>(plain.dim(0));
  parallel_for(plain.dim(0), cost, [&](int64_t begin, int64_t end) {
    for (int64_t image = 0; image < warped.dim(0); ++image) {
      if (source_of(call, image) < begin || source_of(call, image) >= end) continue;
      for (int64_t y = 0; y < height; ++y) warp(call, image, y);
    }
  });
}

Tensor warped_images(const Tensor& images, const Tensor& transforms, const Tensor& sources,
                     const Attrs& attrs);

/// Inputs: the images, the transforms, and perhaps a valid int64 index of a plain image for each
/// warped one. Attrs: the height, the width, whether to take the nearest pixel, the fill mode, the
/// fill value, whether this is the adjoint, and the number of images in the result.
constexpr Primitive kProjectiveTransform{
    .name = "projective_transform",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          const Shape& given = inputs[1].shape();
          const Dim count = inputs[inputs.size() > 2 ? 2 : 0].dim(0);
          if (!compatible(given, {1, 8}) && !compatible(given, {count, 8})) {
            fail("projective_transform: images {} need 8 numbers, or 8 for each, but got {}.",
                 inputs[0].shape(), given);
          }
          check_sizes("projective_transform", "the size", attrs.shape(0, 2));
          outputs.emplace_back(inputs[0].dtype(),
                               Shape{attrs.at(6), attrs.at(0), attrs.at(1), inputs[0].dim(3)});
        },
    .kernel = warp_kernel,
    .gradient =
        [](Backward& b) {
          if (!b.needs(0)) return;
          const Attrs& attrs = b.attrs();
          const Shape& shape = b.input_shape(0);
          b.set(0, warped_images(b.grad(), b.input(1), b.input_count() > 2 ? b.input(2) : Tensor(),
                                 {shape[1], shape[2], attrs[2], attrs[3], real_attr(0),
                                  attrs[5] == 0, shape[0]}));
        },
    .saved_inputs = 0b110,
};

Tensor warped_images(const Tensor& images, const Tensor& transforms, const Tensor& sources,
                     const Attrs& attrs) {
  const Tensor inputs[] = {images.dtype() == float64 ? images : cast(images, float32), transforms,
                           sources};
  const Tensor result =
      dispatch(kProjectiveTransform, Inputs(inputs, sources.defined() ? 3 : 2), attrs);
  return cast(is_integer(images.dtype()) ? round(result) : result, images.dtype());
}

/// Without `sources`, there is one result for each image.
Tensor transformed(const Tensor& batch, const Tensor& transforms, const Tensor& sources,
                   const TransformOptions& options) {
  if (options.interpolation > ResizeMethod::Nearest) {
    fail(ErrorKind::Value, "projective_transform: the interpolation must be bilinear or nearest.");
  }
  const auto size = [&](const Dim& given, int axis) {
    return is_given(given) ? given : batch.dim(axis);
  };
  return warped_images(
      batch, stop_gradient(transforms), sources,
      {size(options.height, 1), size(options.width, 2),
       options.interpolation == ResizeMethod::Nearest, enum_attr(options.fill_mode),
       real_attr(options.fill_value), false, (sources.defined() ? sources : batch).dim(0)});
}

}  // namespace

FillMode fill_mode_named(std::string_view name) {
  const std::string lowered = lower_cased(name);
  constexpr std::string_view kNames[] = {"constant", "reflect", "wrap", "nearest"};
  for (const std::string_view& known : kNames) {
    if (lowered == known) return static_cast<FillMode>(&known - kNames);
  }
  fail(ErrorKind::Value, "the fill mode '{}' is not 'constant', 'reflect', 'wrap' or 'nearest'.",
       name);
}

Tensor projective_transform(const Tensor& images, const Tensor& transforms,
                            const TransformOptions& options) {
  const Tensor rows =
      cast(transforms.rank() == 1 ? expand_dims(transforms, 0) : transforms, float32);
  return as_batch("projective_transform", images,
                  [&](const Tensor& batch) { return transformed(batch, rows, Tensor(), options); });
}

Tensor crop_and_resize(const Tensor& images, const Tensor& boxes, const Tensor& box_indices,
                       const TransformOptions& options) {
  check_rank("crop_and_resize", "image", images, 4);
  check_rank("crop_and_resize", "boxes", boxes, 2);
  check_rank("crop_and_resize", "box_indices", box_indices, 1);
  const std::vector<Tensor> edges = unstack(stop_gradient(cast(boxes, float32)), 1, 4);
  struct Line {
    Tensor start, step, inside;
  };
  const auto line = [&](int axis, const Dim& size) -> Line {
    const Tensor last = real_size(images.dim(axis + 1) - 1);
    const Tensor low = edges[axis] * last, high = edges[axis + 2] * last;
    const Tensor step = divide_no_nan(high - low, real_size(size - 1));
    const Tensor start = where(real_size(size) > 1, low, (low + high) / 2);
    const Tensor at = expand_dims(start, 1) + expand_dims(step, 1) * cast(range(size), float32);
    return {start, step, (at >= 0) & (at <= last)};
  };
  const Line down = line(0, options.height), across = line(1, options.width);
  const Tensor zero = zeros_like(down.step);
  TransformOptions clamped = options;
  clamped.fill_mode = FillMode::Nearest;
  // The gather checks the indices.
  const Tensor sources = gather(range(0, images.dim(0), 1, int64), box_indices);
  const Tensor crops = transformed(
      cast(images, float32),
      stack({across.step, zero, across.start, zero, down.step, down.start, zero, zero}, 1), sources,
      clamped);
  const Tensor inside = expand_dims(down.inside, 2) & expand_dims(across.inside, 1);
  return where(expand_dims(inside, 3), crops, options.fill_value);
}

}  // namespace ef::image
