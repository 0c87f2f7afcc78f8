#include <png.h>

#include "core/fail.h"
#include "io/image_formats.h"

namespace ef::io {
namespace {

/// Deflate's best ratio is 1,032.
constexpr double kMostPngBitsPerByte = 8 * 1032;
/// Text may unpack to gigabytes, and changes no pixel.
constexpr png_byte kPngTextChunks[] = "tEXt\0zTXt\0iTXt";

struct PngCodec {
  explicit PngCodec(bool reads) : reading(reads) {
    const auto create = reads ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, on_png_error, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
    if (!info) throw std::bad_alloc();
  }
  PngCodec(const PngCodec&) = delete;
  PngCodec& operator=(const PngCodec&) = delete;
  ~PngCodec() {
    reading ? png_destroy_read_struct(&png, &info, nullptr) : png_destroy_write_struct(&png, &info);
  }

  static void on_png_error(png_structp png, png_const_charp text) {
    auto* self = static_cast<PngCodec*>(png_get_error_ptr(png));
    self->message = text;
    std::longjmp(self->on_error, 1);  // NOLINT(cert-err52-cpp)
  }

  bool reading;
  png_structp png = nullptr;
  png_infop info = nullptr;
  std::jmp_buf on_error;
  std::string message;
};

void read_png_bytes(png_structp png, png_bytep out, size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (rest.size() < count) png_error(png, "it is cut short");
  rest.remove_prefix(rest.copy(reinterpret_cast<char*>(out), count));
}

void choose_png_conversions(png_structp png, png_infop info, int64_t channels, bool wide) {
  const int type = png_get_color_type(png, info);
  const bool coloured = (type & PNG_COLOR_MASK_COLOR) != 0;
  if (channels == 0 && type == PNG_COLOR_TYPE_PALETTE) {
    channels = png_get_valid(png, info, PNG_INFO_tRNS) != 0 ? 4 : 3;
  }
  if (channels == 0) channels = png_get_channels(png, info);
  png_set_expand(png);
  channels % 2 == 0 ? png_set_add_alpha(png, 0xFFFF, PNG_FILLER_AFTER) : png_set_strip_alpha(png);
  if (coloured && channels < 3) png_set_rgb_to_gray_fixed(png, PNG_ERROR_ACTION_NONE, 29900, 58700);
  if (!coloured && channels >= 3) png_set_gray_to_rgb(png);
  if (wide) {
    png_set_expand_16(png);
    png_set_swap(png);
  } else {
    png_set_strip_16(png);
  }
}

}  // namespace

Tensor decode_png_bytes(const EncodedImage& image, const DecodeOptions& options) {
  PngCodec codec(true);
  png_structp png = codec.png;
  std::string_view rest = image.bytes;
  const bool wide = options.dtype != uint8;
  Tensor pixels;
  const bool complete = completes(codec.on_error, [&] {
    png_set_read_fn(png, &rest, read_png_bytes);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, kPngTextChunks, 3);
    png_read_info(png, codec.info);
    const double bits = png_get_bit_depth(png, codec.info) * png_get_channels(png, codec.info);
    choose_png_conversions(png, codec.info, options.channels, wide);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, codec.info);
    const int64_t height = png_get_image_height(png, codec.info);
    const int64_t width = png_get_image_width(png, codec.info);
    const int64_t channels = png_get_channels(png, codec.info);
    image.check_size(1, height, width, channels);
    image.check_length(height, width, bits * height * width / kMostPngBitsPerByte);
    pixels = Tensor::empty(wide ? uint16 : uint8, {height, width, channels});
    const size_t row_bytes = png_get_rowbytes(png, codec.info);
    for (int64_t y = 0; y < passes * height; ++y) {
      png_read_row(png, pixels.mutable_data<png_byte>() + y % height * row_bytes, nullptr);
    }
  });
  if (!complete) image.reject(fmt::format("is a damaged PNG image ({})", codec.message));
  return pixels;
}

std::string encode_png_bytes(const View& images, int64_t index, int level) {
  constexpr int kColorTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB,
                                 PNG_COLOR_TYPE_RGBA};
  const auto append = [](png_structp png, png_bytep data, size_t count) {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(data), count);
  };
  PngCodec codec(false);
  std::string bytes;
  const bool complete = completes(codec.on_error, [&] {
    const int64_t height = images.dim(-3), width = images.dim(-2), channels = images.dim(-1);
    const auto item = static_cast<int>(item_size(images.dtype));
    png_set_write_fn(codec.png, &bytes, append, [](png_structp) {});
    png_set_compression_level(codec.png, level);
    png_set_IHDR(codec.png, codec.info, width, height, 8 * item, kColorTypes[channels - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(codec.png, codec.info);
    png_set_swap(codec.png);
    for (int64_t y = index * height; y < (index + 1) * height; ++y) {
      png_write_row(codec.png, images.as<png_byte>() + y * width * channels * item);
    }
    png_write_end(codec.png, nullptr);
  });
  if (!complete) fail("encode_png: {}.", codec.message);
  return bytes;
}

}  // namespace ef::io
