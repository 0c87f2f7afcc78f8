// JPEG, PNG, GIF and BMP images.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef::io {

/// An image whose header claims more than this (frames x height x width x channels) is refused
/// before any of it is decoded.
inline constexpr int64_t kMostImageValues = int64_t{1} << 29;

/// What becomes of a GIF's frames.
enum class Frames : uint8_t {
  First,   // the result is (height, width, channels)
  Only,    // the same, and an animation is an error
  OfGif,   // a GIF gets a first axis of frames
  Always,  // every image gets one
};

struct DecodeOptions {
  /// 1 is grey, 2 grey and alpha, 3 RGB and 4 RGBA. 0 is what the file holds.
  int64_t channels = 0;
  /// uint8, uint16, or float32 in [0, 1].
  DType dtype = uint8;
  Frames frames = Frames::First;

  // For JPEG only.
  /// Divides the height and the width: 1, 2, 4 or 8.
  int64_t ratio = 1;
  bool fancy_upscaling = true;
  bool accurate_dct = false;
  /// Below 1, a damaged image is accepted if this part of its rows comes before the damage.
  double acceptable_fraction = 1;
};

/// `contents` is a scalar. Its first bytes tell the format.
Tensor decode_image(const Tensor& contents, const DecodeOptions& options = {});
Tensor is_jpeg(const Tensor& contents);

struct JpegOptions {
  int64_t quality = 95;
  bool progressive = false;
  bool optimize_size = false;
  bool chroma_downsampling = true;
  bool density_per_centimetre = false;
  int64_t x_density = 300, y_density = 300;
};

/// `image` is uint8 (height, width, 1 or 3).
Tensor encode_jpeg(const Tensor& image, const JpegOptions& options = {});
/// `images` is uint8 or uint16 (..., height, width, 1 to 4). `compression` is zlib's level.
Tensor encode_png(const Tensor& images, int64_t compression = -1);

}  // namespace ef::io
