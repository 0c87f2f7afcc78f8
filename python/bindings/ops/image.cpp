#include "eagerflow/ops/image.h"

#include "core/fail.h"
#include "operands.h"
#include "ops/image_proportions.h"

namespace ef::python {
namespace {

Shape height_and_width(const Shape& size) {
  if (size.has_rank() && size.rank() == 2) return size;
  fail(ErrorKind::Value, "the size must be (height, width), but is {}.", size);
}

Shape window_within(std::string_view argument, const Shape& sizes) {
  if (sizes.rank() == 4 && sizes[0] == 1 && sizes[3] == 1) return sizes.subshape(1, 3);
  fail("extract_patches: {} must be [1, rows, columns, 1], but is {}.", argument, sizes);
}

template <Tensor (*Rearrange)(const Tensor&, int64_t)>
Tensor in_data_format(const Tensor& x, int64_t block_size, std::string_view name) {
  const DataFormat format = data_format_named("input", name);
  return from_channels_last(Rearrange(to_channels_last(x, format), block_size), format);
}

void bind_image_resampling(nb::module_& m) {
  def(m,
      "resize(images, size, method='bilinear', preserve_aspect_ratio=False, antialias=False, "
      "name=None)",
      "Images of `size`, which is (height, width). They are float32 unless `method` is 'nearest'.",
      [](const Tensor& x, const Shape& size, std::string_view method, bool preserve,
         bool antialias) {
        return image::resize(x, height_and_width(size)[0], size[1],
                             {image::resize_method_named(method), antialias, preserve});
      });
  def(m, "resize_aligned(images, size, method, align_corners, preserve_aspect_ratio)",
      "TensorFlow 1's resizing, which aligns the first pixels, or those at all the corners.",
      [](const Tensor& x, const Shape& size, std::string_view method, bool corners, bool preserve) {
        return image::resize(x, height_and_width(size)[0], size[1],
                             {image::resize_method_named(method), false, preserve,
                              corners ? image::Alignment::Corners : image::Alignment::Origin});
      });
  def(m, "resize_with_pad(image, target_height, target_width, method='bilinear', antialias=False)",
      "Resizes without changing the proportions, and centres the result among zeros.",
      [](const Tensor& x, const Dim& height, const Dim& width, std::string_view method,
         bool antialias) {
        return image::resize_with_pad(x, height, width,
                                      {image::resize_method_named(method), antialias});
      });
  def(m, "projective_transform(images, transforms, interpolation, fill_mode, fill_value)",
      "Takes each pixel from where a transform of eight numbers sends its position.",
      [](const Tensor& x, const Tensor& transforms, std::string_view method, std::string_view mode,
         double filler) {
        return image::projective_transform(
            x, transforms,
            {image::resize_method_named(method), image::fill_mode_named(mode), filler});
      });
  def(m,
      "crop_and_resize(image, boxes, box_indices, crop_size, method='bilinear', "
      "extrapolation_value=0.0, name=None)",
      "Box i of image `box_indices[i]`, resized. A box is (top, left, bottom, right), as shares.",
      [](const Tensor& x, const Tensor& boxes, const Tensor& indices, const Shape& size,
         std::string_view method, double filler) {
        return image::crop_and_resize(
            x, boxes, indices,
            {image::resize_method_named(method), image::FillMode::Constant, filler,
             height_and_width(size)[0], size[1]});
      });
}

void bind_image_geometry(nb::module_& m) {
  def(m, "crop_to_proportions(images, size)",
      "The largest middle part in the proportions of `size`.",
      [](const Tensor& x, const Shape& size) {
        return image::crop_to_proportions(x, height_and_width(size)[0], size[1]);
      });
  def(m, "pad_to_proportions(images, size, fill_value)",
      "With margins that give the proportions of `size`.",
      [](const Tensor& x, const Shape& size, double filler) {
        return image::pad_to_proportions(x, height_and_width(size)[0], size[1], filler);
      });
  def(m, "crop_to_bounding_box(image, offset_height, offset_width, target_height, target_width)",
      "The block of the target size at the offsets.", &image::crop_to_bounding_box);
  def(m, "pad_to_bounding_box(image, offset_height, offset_width, target_height, target_width)",
      "Zeros of the target size, with the image at the offsets.", &image::pad_to_bounding_box);
  def(m, "resize_with_crop_or_pad(image, target_height, target_width)",
      "Crops or pads each axis evenly.", &image::resize_with_crop_or_pad);
  def(m, "central_crop(image, central_fraction)", "The middle part of each axis.",
      [](const Tensor& x, nb::handle fraction) {
        return image::central_crop(x, to_tensor_like(fraction, float64));
      });
  def(m, "random_crop(value, size, key)", "A block at a random place.", &image::random_crop);
  def(m, "sample_crop(image_size, boxes, limits, max_attempts, use_image, key)",
      "The begin, the size and the box of a random crop.",
      [](const Tensor& size, const Tensor& boxes, const std::vector<double>& limits,
         int64_t attempts, bool use_image, const Tensor& key) {
        const image::CropConstraints constraints{limits.at(0), limits.at(1), limits.at(2),
                                                 limits.at(3), limits.at(4), attempts,
                                                 use_image};
        const image::Crop crop =
            image::sample_distorted_bounding_box(size, boxes, constraints, key);
        return std::vector{crop.begin, crop.size, crop.box};
      });
  def(m, "flip_left_right(image)", "Mirrors along the width.", &image::flip_left_right);
  def(m, "flip_up_down(image)", "Mirrors along the height.", &image::flip_up_down);
  def(m, "random_flip_left_right(image, key)", "Mirrors each image along its width, or not.",
      &image::random_flip_left_right);
  def(m, "random_flip_up_down(image, key)", "Mirrors each image along its height, or not.",
      &image::random_flip_up_down);
  def(m, "image_transpose(image, name=None)", "Exchanges the height and the width.",
      &image::transpose);
  def(m, "rot90(image, k=1, name=None)", "Turns anticlockwise by `k` quarters.", &image::rot90);
  def(m, "extract_patches(images, sizes, strides, rates, padding, name=None)",
      "Each window, flattened into the last axis. The lists are [1, rows, columns, 1].",
      [](const Tensor& x, const Shape& sizes, const Shape& strides, const Shape& rates,
         std::string_view padding) {
        return image::extract_patches(
            x, window_within("sizes", sizes), window_within("strides", strides),
            window_within("rates", rates), padding_named("extract_patches", padding));
      });
  def(m, "space_to_depth(input, block_size, data_format='NHWC', name=None)",
      "Moves each square of pixels into the channels.", &in_data_format<image::space_to_depth>);
  def(m, "depth_to_space(input, block_size, data_format='NHWC', name=None)",
      "Spreads each pixel's channels over a square of pixels.",
      &in_data_format<image::depth_to_space>);
}

void bind_image_values(nb::module_& m) {
  def(m, "convert_image_dtype(image, dtype, saturate=False, name=None)",
      "Casts, and rescales: floats range from 0 to 1, and integers from 0 to their maximum.",
      &image::convert_image_dtype);
  using Amount = nb::handle;
  def(m, "adjust_brightness(image, delta)", "Adds `delta`, on the scale from 0 to 1.",
      [](const Tensor& x, Amount by) { return image::adjust_brightness(x, to_operand(by)); });
  def(m, "adjust_contrast(images, contrast_factor)",
      "Scales each channel's distances from its mean.",
      [](const Tensor& x, Amount by) { return image::adjust_contrast(x, to_operand(by)); });
  def(m, "adjust_hue(image, delta, name=None)", "Turns the hue by `delta` whole turns.",
      [](const Tensor& x, Amount by) { return image::adjust_hue(x, to_operand(by)); });
  def(m, "adjust_saturation(image, saturation_factor, name=None)", "Scales the saturation.",
      [](const Tensor& x, Amount by) { return image::adjust_saturation(x, to_operand(by)); });
  def(m, "adjust_gamma(image, gamma=1, gain=1)",
      "`gain * image ** gamma`, on the scale from 0 to 1.",
      [](const Tensor& x, Amount gamma, Amount gain) {
        return image::adjust_gamma(x, to_operand(gamma), to_operand(gain));
      });
  def(m, "per_image_standardization(image)", "Gives each image a mean of 0 and a variance of 1.",
      &image::per_image_standardization);
  def(m, "rgb_to_grayscale(images, name=None)", "The brightness, as one channel.",
      &image::rgb_to_grayscale);
  def(m, "grayscale_to_rgb(images, name=None)", "One channel, three times.",
      &image::grayscale_to_rgb);
  def(m, "rgb_to_hsv(images, name=None)", "Hue, saturation and value, from 0 to 1.",
      &image::rgb_to_hsv);
  def(m, "hsv_to_rgb(images, name=None)", "The inverse of `rgb_to_hsv`.", &image::hsv_to_rgb);
  def(m, "rgb_to_yuv(images)", "The colours in the YUV space.", &image::rgb_to_yuv);
  def(m, "yuv_to_rgb(images)", "The inverse of `rgb_to_yuv`.", &image::yuv_to_rgb);
  def(m, "rgb_to_yiq(images)", "The colours in the YIQ space.", &image::rgb_to_yiq);
  def(m, "yiq_to_rgb(images)", "The inverse of `rgb_to_yiq`.", &image::yiq_to_rgb);
  def(m, "psnr(a, b, max_val, name=None)",
      "The peak signal-to-noise ratio of each pair of images, in decibels.", &image::psnr);
  def(m,
      "ssim(img1, img2, max_val, filter_size=11, filter_sigma=1.5, k1=0.01, k2=0.03, "
      "return_index_map=False)",
      "The structural similarity of each pair of images.",
      [](const Tensor& a, const Tensor& b, const Tensor& peak, int64_t size, double sigma,
         double k1, double k2, bool index_map) {
        return image::ssim(a, b, peak, {size, sigma, k1, k2, index_map});
      });
  def(m, "total_variation(images, name=None)",
      "For each image, the sum of the distances between neighbouring pixels.",
      &image::total_variation);
}

}  // namespace

EF_BINDINGS(image) {
  bind_image_resampling(m);
  bind_image_geometry(m);
  bind_image_values(m);
}

}  // namespace ef::python
