// Ops on an image (height, width, channels) or a batch of them. Floating-point images range from 0
// to 1, and integer ones from 0 to their dtype's maximum. An undefined `key` stands for
// next_random_key().
#pragma once

#include <string_view>

#include "eagerflow/ops/math.h"
#include "eagerflow/ops/window.h"

namespace ef::image {

enum class ResizeMethod : uint8_t {
  Bilinear,
  Nearest,
  Bicubic,
  Area,
  Lanczos3,
  Lanczos5,
  Gaussian,
  MitchellCubic,
};
/// From TensorFlow's name, such as "bilinear". Throws a Value error.
ResizeMethod resize_method_named(std::string_view name);

/// Which points of the two images coincide.
enum class Alignment : uint8_t {
  Edges,    // the outer edges
  Corners,  // the centres of the corner pixels
  Origin,   // the centre of the first pixel, as in TensorFlow 1
};

struct ResizeOptions {
  ResizeMethod method = ResizeMethod::Bilinear;
  /// Widens the filter when shrinking.
  bool antialias = false;
  /// Shrinks one of the two sizes so that the proportions stay.
  bool preserve_aspect_ratio = false;
  /// Only Bilinear and Nearest take any but Edges.
  Alignment alignment = Alignment::Edges;
};

/// The result is float32, except that Nearest keeps the dtype. Values are not rescaled.
Tensor resize(const Tensor& images, const Dim& height, const Dim& width,
              const ResizeOptions& options = {});
/// Keeps the proportions, and centres the result among zeros.
Tensor resize_with_pad(const Tensor& images, const Dim& height, const Dim& width,
                       const ResizeOptions& options = {});

/// What lies outside an image `a b c d`.
enum class FillMode : uint8_t {
  Constant,  // k k | a b c d | k k
  Reflect,   // b a | a b c d | d c
  Wrap,      // c d | a b c d | a b
  Nearest,   // a a | a b c d | d d
};
/// From the name in either case. Throws a Value error.
FillMode fill_mode_named(std::string_view name);

struct TransformOptions {
  /// Bilinear or Nearest.
  ResizeMethod interpolation = ResizeMethod::Bilinear;
  FillMode fill_mode = FillMode::Constant;
  double fill_value = 0;
  /// The result's; by default the input's.
  Dim height = none, width = none;
};

/// `transforms` has eight numbers, or a row of eight for each image. Pixel (x, y) of the result is
/// taken from ((t0 x + t1 y + t2) / k, (t3 x + t4 y + t5) / k), with k = t6 x + t7 y + 1. The dtype
/// stays. Gradients flow to the images only.
Tensor projective_transform(const Tensor& images, const Tensor& transforms,
                            const TransformOptions& options = {});
/// Box i, which is (top, left, bottom, right) as shares of image `box_indices[i]`, at one size.
Tensor crop_and_resize(const Tensor& images, const Tensor& boxes, const Tensor& box_indices,
                       const TransformOptions& options);

Tensor crop_to_bounding_box(const Tensor& images, const Dim& top, const Dim& left,
                            const Dim& height, const Dim& width);
Tensor pad_to_bounding_box(const Tensor& images, const Dim& top, const Dim& left, const Dim& height,
                           const Dim& width);
/// Crops or pads each axis evenly.
Tensor resize_with_crop_or_pad(const Tensor& images, const Dim& height, const Dim& width);
Tensor central_crop(const Tensor& images, const Tensor& fraction);
/// A block of shape `size`, of a tensor of any rank.
Tensor random_crop(const Tensor& x, const Shape& size, const Tensor& key = {});

struct CropConstraints {
  /// The crop covers this share of at least one box.
  double min_object_covered = 0.1;
  /// Width over height.
  double min_aspect_ratio = 0.75, max_aspect_ratio = 1.33;
  /// As shares of the image.
  double min_area = 0.05, max_area = 1;
  /// After as many failures, the crop is the whole image.
  int64_t max_attempts = 100;
  bool use_image_if_no_boxes = false;
};
struct Crop {
  Tensor begin, size;  // for slice()
  Tensor box;          // (1, 1, 4)
};
/// `image_size` is (height, width, channels); the last axis of `boxes` is as for crop_and_resize.
Crop sample_distorted_bounding_box(const Tensor& image_size, const Tensor& boxes,
                                   const CropConstraints& constraints = {}, const Tensor& key = {});

Tensor flip_left_right(const Tensor& images);
Tensor flip_up_down(const Tensor& images);
/// Each image of a batch is flipped, or not, on its own.
Tensor random_flip_left_right(const Tensor& images, const Tensor& key = {});
Tensor random_flip_up_down(const Tensor& images, const Tensor& key = {});
Tensor transpose(const Tensor& images);
/// Turns anticlockwise by `quarters`, an integer scalar.
Tensor rot90(const Tensor& images, const Tensor& quarters);

/// Each window of a batch, flattened into the last axis. The lists are (rows, columns).
Tensor extract_patches(const Tensor& images, const Shape& sizes, const Shape& strides,
                       const Shape& rates = {1, 1}, Padding padding = Padding::Valid);
/// Moves each square of pixels of a batch into the channels, and back.
Tensor space_to_depth(const Tensor& images, int64_t block_size);
Tensor depth_to_space(const Tensor& images, int64_t block_size);

/// Casts, and rescales to the range of `dtype`.
Tensor convert_image_dtype(const Tensor& images, DType dtype, bool saturate = false);
Tensor adjust_brightness(const Tensor& images, Operand delta);
/// Scales each channel's distances from its mean.
Tensor adjust_contrast(const Tensor& images, Operand factor);
Tensor adjust_gamma(const Tensor& images, Operand gamma, Operand gain = 1);
/// `delta` is in whole turns.
Tensor adjust_hue(const Tensor& images, Operand delta);
Tensor adjust_saturation(const Tensor& images, Operand factor);
/// Gives each image a mean of 0 and a variance of 1.
Tensor per_image_standardization(const Tensor& images);

Tensor rgb_to_grayscale(const Tensor& images);
Tensor grayscale_to_rgb(const Tensor& images);
Tensor rgb_to_hsv(const Tensor& images);
Tensor hsv_to_rgb(const Tensor& images);
Tensor rgb_to_yuv(const Tensor& images);
Tensor yuv_to_rgb(const Tensor& images);
Tensor rgb_to_yiq(const Tensor& images);
Tensor yiq_to_rgb(const Tensor& images);

/// The peak signal-to-noise ratio of each pair of images, in decibels.
Tensor psnr(const Tensor& a, const Tensor& b, const Tensor& max_value);

struct SsimOptions {
  int64_t filter_size = 11;
  double filter_sigma = 1.5;
  double k1 = 0.01, k2 = 0.03;
  /// Whether to give a value for each window, and not their mean.
  bool index_map = false;
};
/// The structural similarity of each pair of images.
Tensor ssim(const Tensor& a, const Tensor& b, const Tensor& max_value,
            const SsimOptions& options = {});
/// For each image, the sum of the distances between neighbouring pixels.
Tensor total_variation(const Tensor& images);

}  // namespace ef::image
