// Layers that resize, crop and randomly alter an image or a batch of them.
#pragma once

#include "eagerflow/nn/layers/regularization.h"
#include "eagerflow/ops/image.h"

namespace ef {

/// Hands transform() a batch of floating-point images with their channels last.
class ImageLayer : public Layer {
 public:
  using Layer::Layer;
  void list_options(FieldList& fields) override;
  void configure() override;
  Tensor forward(const Tensor& input) final;

 protected:
  virtual Tensor transform(const Tensor& images) = 0;

 private:
  std::optional<std::string> data_format_;
  DataFormat format_ = DataFormat::ChannelsLast;
};

struct ResizingOptions {
  static constexpr int kRequired = 2;
  int64_t height = 0;
  int64_t width = 0;
  std::string interpolation = "bilinear";
  /// Either keeps the proportions: by taking the middle of the image, or by padding it.
  bool crop_to_aspect_ratio = false;
  bool pad_to_aspect_ratio = false;
  std::string fill_mode = "constant";
  double fill_value = 0;
  bool antialias = false;
  EF_OPTIONS(height, width, interpolation, crop_to_aspect_ratio, pad_to_aspect_ratio, fill_mode,
             fill_value, antialias)
};

class Resizing : public Configured<ResizingOptions, ImageLayer> {
 public:
  using Configured::Configured;
  void configure() override;

 protected:
  Tensor transform(const Tensor& images) override;

 private:
  image::ResizeMethod method_ = image::ResizeMethod::Bilinear;
};

struct CenterCropOptions {
  static constexpr int kRequired = 2;
  int64_t height = 0;
  int64_t width = 0;
  EF_OPTIONS(height, width)
};

/// The middle of each image. One that is too small is cropped to those proportions and enlarged.
class CenterCrop : public Configured<CenterCropOptions, ImageLayer> {
 public:
  using Configured::Configured;
  void configure() override;

 protected:
  Tensor transform(const Tensor& images) override;
};

/// Alters images, each by a draw of its own, unless it is called with `training` false.
class AugmentingLayer : public ImageLayer {
 public:
  using ImageLayer::ImageLayer;

 protected:
  struct Range {
    double low = 0, high = 0;
  };
  /// A pair is the range itself, and one number f stands for (-f, f).
  Range check_range(std::string_view option, const Value& factor, double limit) const;
  /// A float32 number in `range` for each image.
  Tensor draw(const Tensor& images, Range range);
  Tensor transform(const Tensor& images) override;
  virtual Tensor augment(const Tensor& images) = 0;
  static bool augments() { return TrainingScope::current().value_or(true); }

  LayerStream stream_{*this};
};

struct RandomCropOptions {
  static constexpr int kRequired = 2;
  int64_t height = 0;
  int64_t width = 0;
  std::optional<int64_t> seed;
  EF_OPTIONS(height, width, seed)
};

/// Crops all images of a batch at one random place; when it does not train, as CenterCrop does.
class RandomCrop : public Configured<RandomCropOptions, AugmentingLayer> {
 public:
  using Configured::Configured;
  void configure() override;

 protected:
  Tensor transform(const Tensor& images) override;
  Tensor augment(const Tensor& images) override;
};

struct RandomFlipOptions {
  /// Or "horizontal", or "vertical".
  std::string mode = "horizontal_and_vertical";
  std::optional<int64_t> seed;
  EF_OPTIONS(mode, seed)
};

class RandomFlip : public Configured<RandomFlipOptions, AugmentingLayer> {
 public:
  using Configured::Configured;
  void configure() override;

 protected:
  Tensor augment(const Tensor& images) override;
};

/// The options that the layers which move pixels have after their factors.
struct WarpOptions {
  /// "reflect", "constant", "wrap" or "nearest": what lies outside the image.
  std::string fill_mode = "reflect";
  /// Or "nearest".
  std::string interpolation = "bilinear";
  std::optional<int64_t> seed;
  double fill_value = 0;
  EF_OPTIONS(fill_mode, interpolation, seed, fill_value)
};

/// `make<RandomRotation>({.factor = 0.1}, {.fill_mode = "constant"})`.
class WarpingLayer : public AugmentingLayer {
 public:
  using CommonOptions = WarpOptions;

  explicit WarpingLayer(WarpOptions options = {}, LayerOptions common = {})
      : AugmentingLayer(std::move(common)), warp_(std::move(options)) {}
  void list_options(FieldList& fields) override;
  void configure() override;

 protected:
  /// Where a pixel of the result comes from, with both measured from the image's centre. Each
  /// number is a scalar, or has an element for each image.
  struct Motion {
    Operand xx = 1, xy = 0, x = 0;
    Operand yx = 0, yy = 1, y = 0;
  };
  Tensor warp(const Tensor& images, const Motion& motion) const;

 private:
  WarpOptions warp_;
  image::TransformOptions sampling_;
};

struct RandomRotationOptions {
  static constexpr int kRequired = 1;
  /// In whole turns, anticlockwise.
  Value factor;
  EF_OPTIONS(factor)
};

class RandomRotation : public Configured<RandomRotationOptions, WarpingLayer> {
 public:
  using Configured::Configured;
  void configure() override;

 protected:
  Tensor augment(const Tensor& images) override;

 private:
  Range turns_;
};

/// Shares of the image's sizes.
struct SizeFactors {
  static constexpr int kRequired = 1;
  Value height_factor, width_factor;
  EF_OPTIONS(height_factor, width_factor)
};

/// A positive factor zooms out. Without a `width_factor` the proportions stay.
class RandomZoom : public Configured<SizeFactors, WarpingLayer> {
 public:
  using Configured::Configured;
  void configure() override;

 protected:
  Tensor augment(const Tensor& images) override;

 private:
  Range height_, width_;
};

/// A positive factor moves the image down, or to the right.
class RandomTranslation : public Configured<SizeFactors, WarpingLayer> {
 public:
  using Configured::Configured;
  void configure() override;

 protected:
  Tensor augment(const Tensor& images) override;

 private:
  Range height_, width_;
};

struct RandomColorOptions {
  static constexpr int kRequired = 1;
  Value factor;
  /// The least and the greatest value of a pixel, to which results are clipped.
  std::vector<double> value_range = {0, 255};
  std::optional<int64_t> seed;
  EF_OPTIONS(factor, value_range, seed)
};

class ColorLayer : public Configured<RandomColorOptions, AugmentingLayer> {
 public:
  using Configured::Configured;
  void configure() override;

 protected:
  /// A number in `range_` for each image, in a shape that broadcasts to the batch.
  Tensor amounts(const Tensor& images);
  Tensor clipped(const Tensor& images) const;

  Range range_;
};

/// Scales each channel's distances from its mean by 1 - factor[0] to 1 + factor[1].
class RandomContrast : public ColorLayer {
 public:
  using ColorLayer::ColorLayer;
  void configure() override;

 protected:
  Tensor augment(const Tensor& images) override;
};

/// Adds a share `factor` of the range of values.
class RandomBrightness : public ColorLayer {
 public:
  using ColorLayer::ColorLayer;
  void configure() override;

 protected:
  Tensor augment(const Tensor& images) override;
};

}  // namespace ef
