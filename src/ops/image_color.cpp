// Image ops that change or compare the values of pixels.
#include <cmath>

#include "eagerflow/ops/convolution.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/normalization.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/softmax.h"
#include "ops/image_operands.h"
#include "ops/late_sizes.h"

namespace ef::image {
namespace {

int value_bits(DType dtype) {
  return 8 * static_cast<int>(item_size(dtype)) - (is_unsigned(dtype) ? 0 : 1);
}

double brightest_value(DType dtype) { return std::ldexp(1, value_bits(dtype)) - 1; }

/// Applies a function of floating-point images, and gives its result the dtype of `images`.
Tensor as_floats(const Tensor& images, FunctionRef<Tensor(const Tensor&)> function) {
  if (is_floating(images.dtype())) return function(images);
  return convert_image_dtype(function(convert_image_dtype(images, float32)), images.dtype(), true);
}

Tensor amount_for(const Operand& amount, const Tensor& images) {
  return cast(amount.to_tensor(images.dtype()), images.dtype());
}

void check_channels(std::string_view op, const Tensor& images, int64_t channels) {
  if (!images.shape().has_rank() || (images.rank() > 0 && !differ(images.dim(-1), channels)))
    return;
  fail("{}: the last size must be {}, but the shape is {}.", op, channels, images.shape());
}

/// `weights` has a row for each of the three channels.
Tensor mixed_channels(std::string_view op, const Tensor& images,
                      std::initializer_list<double> weights) {
  check_channels(op, images, 3);
  check_floating(op, images);
  const Tensor matrix = constant(weights, {3, static_cast<int64_t>(weights.size() / 3)});
  return tensordot(images, cast(matrix, images.dtype()), 1);
}

/// Three channels, each as a tensor of its own: vector loops are long that way.
struct Planes {
  Tensor first, second, third;
};

Planes planes_of(std::string_view op, const Tensor& images) {
  check_channels(op, images, 3);
  check_floating(op, images);
  const std::vector<Tensor> planes = unstack(images, -1, 3);
  return {planes[0], planes[1], planes[2]};
}

Tensor interleaved(const Planes& planes) {
  return stack({planes.first, planes.second, planes.third}, -1);
}

Planes hsv_planes(const Planes& rgb) {
  const auto& [red, green, blue] = rgb;
  const Tensor value = maximum(maximum(red, green), blue);
  const Tensor spread = value - minimum(minimum(red, green), blue);
  const Tensor sixths =
      where(equal(value, red), green - blue,
            where(equal(value, green), blue - red + 2 * spread, red - green + 4 * spread));
  const Tensor hue = divide_no_nan(sixths, 6 * spread);
  return {where(hue < 0, hue + 1, hue), where(value > 0, divide_no_nan(spread, value), 0), value};
}

Planes rgb_planes(const Planes& hsv) {
  const Tensor sixths = 6 * hsv.first;
  const auto channel = [&](const Tensor& strength) {
    return hsv.third * (1 + hsv.second * (clip_by_value(strength, 0, 1) - 1));
  };
  return {channel(abs(sixths - 3) - 1), channel(2 - abs(sixths - 2)), channel(2 - abs(sixths - 4))};
}

/// b, if its images have the size of a's.
Tensor comparable(std::string_view op, const Tensor& a, const Tensor& b) {
  check_images(op, a);
  check_images(op, b);
  for (int axis = -3; axis < 0; ++axis) {
    if (!differ(a.dim(axis), b.dim(axis))) continue;
    fail(ErrorKind::Value, "{}: the images {} and {} differ in size.", op, a.shape(), b.shape());
  }
  return with_late_size_checks(b, {a.dim(-3), a.dim(-2), a.dim(-1)});
}

Tensor gaussian_means(const Tensor& images, const SsimOptions& options) {
  const int64_t size = options.filter_size;
  const Tensor offsets = cast(range(size), float32) - static_cast<double>(size - 1) / 2;
  const Tensor weights = softmax(-0.5 * square(offsets / options.filter_sigma));
  return as_batch("ssim", images, [&](const Tensor& batch) {
    const auto along = [&](const Tensor& x, int64_t rows, int64_t columns) {
      const Tensor window = reshape(weights, {rows, columns, 1, 1});
      return depthwise_convolution(x, broadcast_to(window, {rows, columns, batch.dim(3), 1}));
    };
    return along(along(batch, size, 1), 1, size);
  });
}

}  // namespace

Tensor convert_image_dtype(const Tensor& images, DType dtype, bool saturate) {
  const DType from = images.dtype();
  for (DType type : {from, dtype}) check_dtype("convert_image_dtype", type, kNumericTypes);
  const auto narrow = saturate ? saturate_cast : cast;
  if (from == dtype || (is_floating(from) && is_floating(dtype))) return cast(images, dtype);
  if (is_floating(dtype)) return cast(images, dtype) * (1 / brightest_value(from));
  if (is_floating(from)) return narrow(images * (brightest_value(dtype) + 0.5), dtype);
  const int lost = value_bits(from) - value_bits(dtype);
  return lost > 0 ? narrow(right_shift(images, lost), dtype)
                  : left_shift(narrow(images, dtype), -lost);
}

Tensor adjust_brightness(const Tensor& images, Operand delta) {
  return as_floats(images, [&](const Tensor& x) { return x + amount_for(delta, x); });
}

Tensor adjust_contrast(const Tensor& images, Operand factor) {
  check_images("adjust_contrast", images);
  return as_floats(images, [&](const Tensor& x) {
    // Rows first, so that the vector loops run over whole rows and not over a few channels.
    const Tensor columns = reduce_mean(x, -3, true);
    const Tensor mean = broadcast_to(reduce_mean(columns, -2, true), columns.shape());
    return (x - mean) * amount_for(factor, x) + mean;
  });
}

Tensor adjust_gamma(const Tensor& images, Operand gamma, Operand gain) {
  if (gamma.is_number() && gamma.to_tensor(float64).item() < 0) {
    fail(ErrorKind::Value, "adjust_gamma: gamma must not be negative.");
  }
  return as_floats(
      images, [&](const Tensor& x) { return amount_for(gain, x) * pow(x, amount_for(gamma, x)); });
}

Tensor adjust_hue(const Tensor& images, Operand delta) {
  return as_floats(images, [&](const Tensor& x) {
    Planes hsv = hsv_planes(planes_of("adjust_hue", x));
    const Tensor turned = hsv.first + amount_for(delta, x);
    hsv.first = turned - floor(turned);
    return interleaved(rgb_planes(hsv));
  });
}

Tensor adjust_saturation(const Tensor& images, Operand factor) {
  return as_floats(images, [&](const Tensor& x) {
    Planes hsv = hsv_planes(planes_of("adjust_saturation", x));
    hsv.second = clip_by_value(hsv.second * amount_for(factor, x), 0, 1);
    return interleaved(rgb_planes(hsv));
  });
}

Tensor per_image_standardization(const Tensor& images) {
  check_images("per_image_standardization", images);
  const Tensor x = cast(images, float32);
  const Moments stats = moments(x, {-3, -2, -1}, true);
  const Tensor least = 1 / real_size(x.dim(-3) * x.dim(-2) * x.dim(-1));
  return (x - stats.mean) / sqrt(maximum(stats.variance, least));
}

Tensor rgb_to_grayscale(const Tensor& images) {
  return as_floats(images, [](const Tensor& x) {
    return mixed_channels("rgb_to_grayscale", x, {0.2989, 0.587, 0.114});
  });
}

Tensor grayscale_to_rgb(const Tensor& images) {
  check_channels("grayscale_to_rgb", images, 1);
  const Tensor grey = with_late_size_checks(images, {1});
  return concat({grey, grey, grey}, -1);
}

Tensor rgb_to_hsv(const Tensor& images) {
  return interleaved(hsv_planes(planes_of("rgb_to_hsv", images)));
}

Tensor hsv_to_rgb(const Tensor& images) {
  return interleaved(rgb_planes(planes_of("hsv_to_rgb", images)));
}

Tensor rgb_to_yuv(const Tensor& images) {
  return mixed_channels("rgb_to_yuv", images,
                        {0.299, -0.14714119, 0.61497538, 0.587, -0.28886916, -0.51496512, 0.114,
                         0.43601035, -0.10001026});
}

Tensor yuv_to_rgb(const Tensor& images) {
  return mixed_channels("yuv_to_rgb", images,
                        {1, 1, 1, 0, -0.394642334, 2.03206185, 1.13988303, -0.58062185, 0});
}

Tensor rgb_to_yiq(const Tensor& images) {
  return mixed_channels(
      "rgb_to_yiq", images,
      {0.299, 0.59590059, 0.2115, 0.587, -0.27455667, -0.52273617, 0.114, -0.32134392, 0.31119955});
}

Tensor yiq_to_rgb(const Tensor& images) {
  return mixed_channels(
      "yiq_to_rgb", images,
      {1, 1, 1, 0.95598634, -0.27201283, -1.10674021, 0.6208248, -0.64720424, 1.70423049});
}

Tensor psnr(const Tensor& a, const Tensor& b, const Tensor& max_value) {
  const Tensor other = comparable("psnr", a, b);
  const Tensor peak = convert_image_dtype(cast(max_value, a.dtype()), float32);
  const Tensor errors =
      squared_difference(convert_image_dtype(a, float32), convert_image_dtype(other, float32));
  return 10 / std::log(10.0) * (2 * log(peak) - log(reduce_mean(errors, {-3, -2, -1})));
}

Tensor ssim(const Tensor& a, const Tensor& b, const Tensor& max_value, const SsimOptions& options) {
  const Tensor other = comparable("ssim", a, b);
  if (options.filter_size < 1) {
    fail("ssim: filter_size must be positive, but it is {}.", options.filter_size);
  }
  for (int axis : {-3, -2}) {
    if (a.dim(axis).value_or(options.filter_size) >= options.filter_size) continue;
    fail("ssim: the images {} are smaller than the filter of {}.", a.shape(), options.filter_size);
  }
  const Tensor peak = convert_image_dtype(cast(max_value, a.dtype()), float32);
  const Shape least{options.filter_size, options.filter_size, 0};
  const Tensor x = convert_image_dtype(with_late_least_sizes(a, least), float32);
  const Tensor y = convert_image_dtype(other, float32);
  const Tensor c1 = square(options.k1 * peak), c2 = square(options.k2 * peak);
  const Tensor mean_x = gaussian_means(x, options), mean_y = gaussian_means(y, options);
  const Tensor product = 2 * mean_x * mean_y, squares = square(mean_x) + square(mean_y);
  const Tensor structure = (2 * gaussian_means(x * y, options) - product + c2) /
                           (gaussian_means(square(x) + square(y), options) - squares + c2);
  return reduce_mean((product + c1) / (squares + c1) * structure,
                     options.index_map ? Axes(-1) : Axes{-3, -2, -1});
}

Tensor total_variation(const Tensor& images) {
  check_images("total_variation", images);
  const auto along = [&](int axis) {
    const Dim steps = max_dim(images.dim(axis) - 1, 0);
    const Tensor later = slice_axis(images, axis, images.dim(axis) - steps, steps);
    return reduce_sum(abs(later - slice_axis(images, axis, 0, steps)), {-3, -2, -1});
  };
  return along(-3) + along(-2);
}

}  // namespace ef::image
