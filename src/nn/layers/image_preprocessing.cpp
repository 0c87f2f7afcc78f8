#include "eagerflow/nn/layers/image_preprocessing.h"

#include <cmath>
#include <numbers>

#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/reduce.h"
#include "nn/layers/support.h"
#include "ops/image_proportions.h"

namespace ef {
namespace {

/// An image of unknown size is taken to be large enough.
bool smaller_than_crop(const Tensor& images, int64_t height, int64_t width) {
  return images.dim(1).value_or(height) < height || images.dim(2).value_or(width) < width;
}

Tensor centre_crop(const Tensor& images, int64_t height, int64_t width) {
  if (!smaller_than_crop(images, height, width)) return image::middle_of(images, height, width);
  return image::resize(image::crop_to_proportions(images, height, width), height, width);
}

template <class Options>
void check_image_size(const Layer& layer, const Options& options) {
  check_positive_option(layer, "height", options.height);
  check_positive_option(layer, "width", options.width);
}

}  // namespace

void ImageLayer::list_options(FieldList& fields) {
  fields.add("data_format", data_format_);
  Layer::list_options(fields);
}

void ImageLayer::configure() {
  Layer::configure();
  format_ = check_data_format(*this, data_format_);
}

Tensor ImageLayer::forward(const Tensor& input) {
  if (input.rank() != 3 && input.rank() != 4) {
    fail(ErrorKind::Value,
         "The input must be an image or a batch of them, with an axis of channels, but its shape "
         "is {}.",
         input.shape());
  }
  const Tensor batch = cast(input.rank() == 3 ? expand_dims(input, 0) : input, dtype());
  const Tensor result =
      from_channels_last(cast(transform(to_channels_last(batch, format_)), dtype()), format_);
  return input.rank() == 3 ? squeeze(result, {0}) : result;
}

void Resizing::configure() {
  ImageLayer::configure();
  check_image_size(*this, options_);
  method_ = image::resize_method_named(options_.interpolation);
  check_choice(*this, "fill_mode", options_.fill_mode, {"constant"});
  check_option(*this, !options_.crop_to_aspect_ratio || !options_.pad_to_aspect_ratio,
               "pad_to_aspect_ratio", "False with `crop_to_aspect_ratio`", true);
}

Tensor Resizing::transform(const Tensor& images) {
  const ResizingOptions& o = options_;
  Tensor x = images;
  if (o.crop_to_aspect_ratio) x = image::crop_to_proportions(x, o.height, o.width);
  if (o.pad_to_aspect_ratio) x = image::pad_to_proportions(x, o.height, o.width, o.fill_value);
  return image::resize(x, o.height, o.width, {.method = method_, .antialias = o.antialias});
}

void CenterCrop::configure() {
  ImageLayer::configure();
  check_image_size(*this, options_);
}

Tensor CenterCrop::transform(const Tensor& images) {
  return centre_crop(images, options_.height, options_.width);
}

AugmentingLayer::Range AugmentingLayer::check_range(std::string_view option, const Value& factor,
                                                    double limit) const {
  std::vector<double> ends;
  from_value(factor, ends);
  if (ends.size() == 1) ends.push_back(-ends[0]);
  const bool valid = ends.size() == 2 && std::abs(ends[0]) <= limit && std::abs(ends[1]) <= limit;
  check_option(*this, valid, option, fmt::format("a number or a pair, between -{0} and {0}", limit),
               factor);
  return {std::fmin(ends[0], ends[1]), std::fmax(ends[0], ends[1])};
}

Tensor AugmentingLayer::draw(const Tensor& images, Range range) {
  return random_uniform({images.dim(0)}, range.low, range.high, float32, stream_.next_key());
}

Tensor AugmentingLayer::transform(const Tensor& images) {
  return augments() ? augment(images) : images;
}

void RandomCrop::configure() {
  ImageLayer::configure();
  check_image_size(*this, options_);
  stream_.seed(options_.seed);
}

Tensor RandomCrop::transform(const Tensor& images) {
  const bool moves = augments() && !smaller_than_crop(images, options_.height, options_.width);
  return moves ? augment(images) : centre_crop(images, options_.height, options_.width);
}

Tensor RandomCrop::augment(const Tensor& images) {
  // The place is an input of gather, where slice would make it part of a plan's key.
  Tensor x = images;
  for (const auto& [axis, size] : {std::pair(1, options_.height), std::pair(2, options_.width)}) {
    const Tensor places = dim_tensor(x.dim(axis) - size + 1);
    x = gather(x, range(size) + random_uniform({}, 0, places, int32, stream_.next_key()), axis);
  }
  return x;
}

void RandomFlip::configure() {
  ImageLayer::configure();
  check_choice(*this, "mode", options_.mode, {"horizontal_and_vertical", "horizontal", "vertical"});
  stream_.seed(options_.seed);
}

Tensor RandomFlip::augment(const Tensor& images) {
  Tensor x = images;
  if (options_.mode != "vertical") x = image::random_flip_left_right(x, stream_.next_key());
  if (options_.mode != "horizontal") x = image::random_flip_up_down(x, stream_.next_key());
  return x;
}

void WarpingLayer::list_options(FieldList& fields) {
  warp_.list_fields(fields);
  ImageLayer::list_options(fields);
}

void WarpingLayer::configure() {
  ImageLayer::configure();
  check_choice(*this, "interpolation", warp_.interpolation, {"bilinear", "nearest"});
  sampling_ = {image::resize_method_named(warp_.interpolation),
               image::fill_mode_named(warp_.fill_mode), warp_.fill_value};
  stream_.seed(warp_.seed);
}

Tensor WarpingLayer::warp(const Tensor& images, const Motion& motion) const {
  const auto centre = [&](int axis) {
    return cast(dim_tensor(images.dim(axis) - 1), float32) * 0.5;
  };
  const Tensor x = centre(2), y = centre(1);
  const Tensor x_offset = x - motion.xx * x - motion.xy * y + motion.x;
  const Tensor y_offset = y - motion.yx * x - motion.yy * y + motion.y;
  std::vector<Tensor> columns;
  for (const Operand& number : std::initializer_list<Operand>{
           motion.xx, motion.xy, x_offset, motion.yx, motion.yy, y_offset, 0, 0}) {
    columns.push_back(broadcast_to(number.to_tensor(float32), {images.dim(0)}));
  }
  return image::projective_transform(images, stack(columns, 1), sampling_);
}

void RandomRotation::configure() {
  WarpingLayer::configure();
  turns_ = check_range("factor", options_.factor, HUGE_VAL);
}

Tensor RandomRotation::augment(const Tensor& images) {
  const Tensor angle = draw(images, turns_) * (2 * std::numbers::pi);
  const Tensor cosine = cos(angle), sine = sin(angle);
  return warp(images, {.xx = cosine, .xy = -sine, .yx = sine, .yy = cosine});
}

void RandomZoom::configure() {
  WarpingLayer::configure();
  height_ = check_range("height_factor", options_.height_factor, 1);
  if (!options_.width_factor.is_none())
    width_ = check_range("width_factor", options_.width_factor, 1);
}

Tensor RandomZoom::augment(const Tensor& images) {
  const Tensor rows = draw(images, height_) + 1;
  return warp(images, {.xx = options_.width_factor.is_none() ? rows : draw(images, width_) + 1,
                       .yy = rows});
}

void RandomTranslation::configure() {
  WarpingLayer::configure();
  height_ = check_range("height_factor", options_.height_factor, 1);
  width_ = check_range("width_factor", options_.width_factor, 1);
}

Tensor RandomTranslation::augment(const Tensor& images) {
  const auto shift = [&](Range range, int axis) {
    return -draw(images, range) * cast(dim_tensor(images.dim(axis)), float32);
  };
  return warp(images, {.x = shift(width_, 2), .y = shift(height_, 1)});
}

void ColorLayer::configure() {
  ImageLayer::configure();
  const std::vector<double>& ends = options_.value_range;
  check_option(*this, ends.size() == 2 && ends[0] < ends[1], "value_range",
               "a least and a greatest value", to_value(ends));
  stream_.seed(options_.seed);
}

Tensor ColorLayer::amounts(const Tensor& images) {
  return expand_mask(draw(images, range_), 4, images.dtype());
}

Tensor ColorLayer::clipped(const Tensor& images) const {
  return clip_by_value(images, options_.value_range[0], options_.value_range[1]);
}

void RandomContrast::configure() {
  ColorLayer::configure();
  std::vector<double> ends;
  from_value(options_.factor, ends);
  const bool valid = (ends.size() == 1 || ends.size() == 2) && ends[0] >= 0 && ends.back() >= 0;
  check_option(*this, valid, "factor", "a number or a pair, not negative", options_.factor);
  range_ = {1 - std::fmin(ends[0], 1), 1 + ends.back()};
}

Tensor RandomContrast::augment(const Tensor& images) {
  const Tensor mean = reduce_mean(images, {1, 2}, true);
  return clipped((images - mean) * amounts(images) + mean);
}

void RandomBrightness::configure() {
  ColorLayer::configure();
  range_ = check_range("factor", options_.factor, 1);
}

Tensor RandomBrightness::augment(const Tensor& images) {
  return clipped(images + amounts(images) * (options_.value_range[1] - options_.value_range[0]));
}

void register_image_preprocessing_layers() {
  register_class<Resizing>("Resizing");
  register_class<CenterCrop>("CenterCrop");
  register_class<RandomCrop>("RandomCrop");
  register_class<RandomFlip>("RandomFlip");
  register_class<RandomRotation>("RandomRotation");
  register_class<RandomZoom>("RandomZoom");
  register_class<RandomTranslation>("RandomTranslation");
  register_class<RandomContrast>("RandomContrast");
  register_class<RandomBrightness>("RandomBrightness");
}

}  // namespace ef
