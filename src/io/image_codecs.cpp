#include "eagerflow/io/image_codecs.h"

#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "io/image_formats.h"
#include "io/operands.h"

namespace ef::io {
namespace {

constexpr std::string_view kJpegStart = "\xFF\xD8\xFF";

/// From 8-bit grey or RGB. A new alpha channel is opaque.
Tensor with_channels(const Tensor& pixels, int64_t channels) {
  const int64_t given = pixels.dim(-1).value();
  if (channels == 0 || channels == given) return pixels;
  Shape shape = pixels.shape();
  shape.set(shape.rank() - 1, channels);
  Tensor result = Tensor::empty(uint8, shape);
  auto* out = result.mutable_data<uint8_t>();
  const auto in = pixels.values<uint8_t>();
  for (size_t i = 0; i < in.size(); i += given) {
    const int red = in[i], green = in[i + given / 2], blue = in[i + given - 1];
    if (channels < 3) {
      *out++ = (299 * red + 587 * green + 114 * blue + 500) / 1000;
    } else {
      for (const int value : {red, green, blue}) *out++ = value;
    }
    if (channels % 2 == 0) *out++ = 255;
  }
  return result;
}

Tensor widened(const Tensor& pixels) {
  Tensor result = Tensor::empty(uint16, pixels.shape());
  auto* out = result.mutable_data<uint16_t>();
  for (const uint8_t value : pixels.values<uint8_t>()) *out++ = value << 8;
  return result;
}

template <class T>
Tensor as_fractions(const Tensor& pixels) {
  Tensor result = Tensor::empty(float32, pixels.shape());
  auto* out = result.mutable_data<float>();
  for (const T value : pixels.values<T>()) *out++ = value * (1.F / std::numeric_limits<T>::max());
  return result;
}

Tensor decode_any_format(const EncodedImage& image, const DecodeOptions& options) {
  const std::string_view bytes = image.bytes;
  if (bytes.starts_with(kJpegStart)) {
    return with_channels(decode_jpeg_bytes(image, options), options.channels);
  }
  if (bytes.starts_with("\x89PNG")) return decode_png_bytes(image, options);
  if (bytes.starts_with("BM")) return decode_bmp_bytes(image, options);
  if (bytes.empty()) image.reject("is empty");
  if (!bytes.starts_with("GIF8")) {
    image.reject("is not a JPEG, PNG, GIF or BMP image: it begins " +
                 excerpt_of(bytes.substr(0, 16)));
  }
  const bool only = options.frames == Frames::Only;
  const Tensor frames = decode_gif_bytes(image, options.frames == Frames::First ? 1
                                                : only                          ? 2
                                                                                : INT64_MAX);
  if (only && frames.dim(0) == 2) image.reject("is an animation. Use decode_gif or decode_image");
  return with_channels(frames, options.channels);
}

DecodeOptions decode_options_in(const Attrs& attrs) {
  return {attrs[0],      attrs.as<DType>(1), attrs.as<Frames>(2), attrs[3],
          attrs[4] != 0, attrs[5] != 0,      attrs.real(6)};
}

void infer_decoded_image(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  require_string_scalar("decode_image", "contents", inputs[0]);
  const DecodeOptions options = decode_options_in(attrs);
  if (options.channels < 0 || options.channels > 4) {
    fail("decode_image: `channels` must be from 0 to 4, but it is {}.", options.channels);
  }
  if (options.dtype != uint8 && options.dtype != uint16 && options.dtype != float32) {
    fail("decode_image: `dtype` must be uint8, uint16 or float32, but it is {}.", options.dtype);
  }
  if (options.ratio < 1 || 8 % options.ratio != 0) {
    fail("decode_jpeg: `ratio` must be 1, 2, 4 or 8, but it is {}.", options.ratio);
  }
  Shape shape{none, none, options.channels > 0 ? options.channels : none};
  if (options.frames == Frames::Always) shape = joined_shape({none}, shape);
  outputs.push_back(
      {options.dtype, options.frames == Frames::OfGif ? Shape::unknown_rank() : shape});
}

Outputs decode_image_contents(Inputs inputs, const Attrs& attrs) {
  const DecodeOptions options = decode_options_in(attrs);
  const EncodedImage image{only_string(inputs[0]), source_file_of(inputs[0])};
  const BlockingRegion region;
  Tensor pixels = decode_any_format(image, options);
  if (options.dtype == float32) {
    pixels =
        pixels.dtype() == uint8 ? as_fractions<uint8_t>(pixels) : as_fractions<uint16_t>(pixels);
  } else if (options.dtype != pixels.dtype()) {
    pixels = widened(pixels);
  }
  if (options.frames == Frames::OfGif) return {pixels};
  Shape shape = pixels.shape().subshape(pixels.rank() - 3, pixels.rank());
  if (options.frames == Frames::Always) {
    shape = joined_shape({pixels.rank() == 4 ? pixels.dim(0) : 1}, shape);
  }
  return {Tensor::share(pixels.dtype(), shape, pixels.storage()->buffer, pixels.view().data)};
}

constexpr Primitive kDecodeImage{
    .name = "decode_image", .infer = infer_decoded_image, .evaluate = decode_image_contents};

constexpr Primitive kIsJpeg{
    .name = "is_jpeg",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          require_string_scalar("is_jpeg", "contents", inputs[0]);
          outputs.push_back({bool_, {}});
        },
    .evaluate = [](Inputs inputs, const Attrs&) -> Outputs {
      return {constant(only_string(inputs[0]).starts_with(kJpegStart))};
    },
};

void check_sides(std::string_view op, const Shape& shape, int64_t longest) {
  for (const Dim& side : {shape[-3], shape[-2]}) {
    if (side.value_or(1) >= 1 && side.value_or(1) <= longest) continue;
    fail("{}: an image's sides must be from 1 to {}, but its shape is {}.", op, longest, shape);
  }
}

void infer_encoded_jpeg(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  const Shape& shape = inputs[0].shape();
  if (inputs[0].dtype() != uint8 ||
      !(compatible(shape, {none, none, 1}) || compatible(shape, {none, none, 3}))) {
    fail("encode_jpeg: the image must be uint8 (height, width, 1 or 3), but it is {} {}.",
         inputs[0].dtype(), shape);
  }
  if (shape.has_rank()) check_sides("encode_jpeg", shape, 65500);
  if (attrs[0] < 0 || attrs[0] > 100) {
    fail("encode_jpeg: `quality` must be from 0 to 100, but it is {}.", attrs[0]);
  }
  outputs.push_back({DType::String, {}});
}

constexpr Primitive kEncodeJpeg{
    .name = "encode_jpeg",
    .infer = infer_encoded_jpeg,
    .evaluate = [](Inputs inputs, const Attrs& attrs) -> Outputs {
      const JpegOptions options{attrs[0],      attrs[1] != 0, attrs[2] != 0, attrs[3] != 0,
                                attrs[4] != 0, attrs[5],      attrs[6]};
      const BlockingRegion region;
      return {constant(encode_jpeg_bytes(inputs[0].view(), options))};
    },
};

void infer_encoded_png(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  const Shape& shape = inputs[0].shape();
  const int64_t channels = !shape.has_rank() ? 1 : shape.rank() < 3 ? 0 : shape[-1].value_or(1);
  if ((inputs[0].dtype() != uint8 && inputs[0].dtype() != uint16) || channels < 1 || channels > 4) {
    fail("encode_png: the image must be uint8 or uint16 (height, width, 1 to 4), but it is {} {}.",
         inputs[0].dtype(), shape);
  }
  if (attrs[0] < -1 || attrs[0] > 9) {
    fail("encode_png: `compression` must be from -1 to 9, but it is {}.", attrs[0]);
  }
  if (shape.has_rank()) check_sides("encode_png", shape, 1'000'000);
  outputs.push_back(
      {DType::String, shape.has_rank() ? shape.subshape(0, shape.rank() - 3) : shape});
}

constexpr Primitive kEncodePng{
    .name = "encode_png",
    .infer = infer_encoded_png,
    .evaluate = [](Inputs inputs, const Attrs& attrs) -> Outputs {
      const View images = inputs[0].view();
      const Shape shape = inputs[0].shape().subshape(0, images.rank() - 3);
      const BlockingRegion region;
      std::vector<std::string> files;
      for (int64_t i = 0; i < shape.size().value(); ++i) {
        files.push_back(encode_png_bytes(images, i, static_cast<int>(attrs[0])));
      }
      return {constant(files, shape)};
    },
};

}  // namespace

void EncodedImage::reject(std::string_view cause) const {
  fail("decode_image: {} {}.", path.empty() ? "`contents`" : fmt::format("'{}'", path), cause);
}

void EncodedImage::check_size(int64_t frames, int64_t height, int64_t width,
                              int64_t channels) const {
  if (height < 1 || width < 1) reject("has no pixels");
  if (height * width <= kMostImageValues / (frames * channels)) return;
  reject(fmt::format("is too large: {} x {} pixels x {} channels{} exceed the limit of {} values",
                     height, width, channels, frames > 1 ? fmt::format(" x {} frames", frames) : "",
                     kMostImageValues));
}

void EncodedImage::check_length(int64_t height, int64_t width, double needed) const {
  if (needed <= static_cast<double>(bytes.size())) return;
  reject(fmt::format("is damaged or cut short: its {} bytes cannot hold {} x {} pixels",
                     bytes.size(), height, width));
}

Tensor decode_image(const Tensor& contents, const DecodeOptions& options) {
  return dispatch(
      kDecodeImage, {contents},
      {options.channels, enum_attr(options.dtype), enum_attr(options.frames), options.ratio,
       options.fancy_upscaling, options.accurate_dct, real_attr(options.acceptable_fraction)});
}

Tensor is_jpeg(const Tensor& contents) { return dispatch(kIsJpeg, {contents}); }

Tensor encode_jpeg(const Tensor& image, const JpegOptions& options) {
  return dispatch(
      kEncodeJpeg, {image},
      {options.quality, options.progressive, options.optimize_size, options.chroma_downsampling,
       options.density_per_centimetre, options.x_density, options.y_density});
}

Tensor encode_png(const Tensor& images, int64_t compression) {
  return dispatch(kEncodePng, {images}, {compression});
}

}  // namespace ef::io
