#include <cstdio>
#include <cstdlib>
#include <cstring>
// clang-format off: these need <cstdio> and this order
#include <jerror.h>
#include <jpeglib.h>
// clang-format on

#include "core/fail.h"
#include "io/image_formats.h"

namespace ef::io {
namespace {

/// Each block of 8 x 8 samples takes a bit at least, and subsampling can halve their number.
constexpr double kMostJpegPixelsPerByte = 1024;
/// A progressive scan of a few bytes costs a pass over the whole image. Writers make about ten.
constexpr int kMostJpegScans = 500;

struct JpegErrors : jpeg_error_mgr {
  JpegErrors() : jpeg_error_mgr() {
    jpeg_std_error(this);
    error_exit = [](j_common_ptr codec) {
      auto* self = static_cast<JpegErrors*>(codec->err);
      self->format_message(codec, self->message);
      std::longjmp(self->on_error, 1);  // NOLINT(cert-err52-cpp)
    };
    // After these warnings the library would make pixels up. The others are harmless.
    emit_message = [](j_common_ptr codec, int /*level*/) {
      const int code = codec->err->msg_code;
      if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
          code == JWRN_MUST_RESYNC) {
        codec->err->error_exit(codec);
      }
    };
  }

  std::jmp_buf on_error;
  char message[JMSG_LENGTH_MAX] = "";
};

template <class Codec>
struct JpegCodec : Codec {
  JpegCodec() : Codec() { this->err = &errors; }
  JpegCodec(const JpegCodec&) = delete;
  JpegCodec& operator=(const JpegCodec&) = delete;
  ~JpegCodec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<Codec*>(this))); }

  JpegErrors errors;
};

void limit_jpeg_scans(j_common_ptr codec) {
  if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number <= kMostJpegScans) return;
  auto* errors = static_cast<JpegErrors*>(codec->err);
  std::snprintf(errors->message, sizeof errors->message, "it has over %d scans", kMostJpegScans);
  std::longjmp(errors->on_error, 1);  // NOLINT(cert-err52-cpp)
}

void check_jpeg_size(const EncodedImage& image, const jpeg_decompress_struct& codec,
                     double acceptable_fraction) {
  const int64_t height = codec.image_height, width = codec.image_width;
  image.check_size(1, height, width, codec.output_components);
  if (codec.arith_code != 0 && height * width <= kPixelsTakenOnTrust) return;
  const double part = acceptable_fraction < 1 ? acceptable_fraction : 1;
  image.check_length(height, width, part * height * width / kMostJpegPixelsPerByte);
}

/// Adobe's programs store each ink inverted.
Tensor rgb_of_cmyk(const Tensor& cmyk, bool inverted) {
  Tensor rgb = Tensor::empty(uint8, {cmyk.dim(0), cmyk.dim(1), 3});
  auto* out = rgb.mutable_data<uint8_t>();
  const auto inks = cmyk.values<uint8_t>();
  const auto light = [&](size_t i) { return inverted ? inks[i] : 255 - inks[i]; };
  for (size_t i = 0; i < inks.size(); i += 4) {
    for (size_t ink = 0; ink < 3; ++ink) *out++ = light(i + ink) * light(i + 3) / 255;
  }
  return rgb;
}

}  // namespace

Tensor decode_jpeg_bytes(const EncodedImage& image, const DecodeOptions& options) {
  JpegCodec<jpeg_decompress_struct> codec;
  jpeg_progress_mgr progress{.progress_monitor = limit_jpeg_scans};
  Tensor pixels;
  size_t row_bytes = 0;
  const auto row = [&](size_t y) { return pixels.mutable_data<JSAMPLE>() + y * row_bytes; };
  const bool complete = completes(codec.errors.on_error, [&] {
    jpeg_create_decompress(&codec);
    jpeg_mem_src(&codec, reinterpret_cast<const unsigned char*>(image.bytes.data()),
                 image.bytes.size());
    jpeg_read_header(&codec, TRUE);
    const bool grey = options.channels == 0 ? codec.num_components == 1 : options.channels < 3;
    codec.out_color_space = codec.num_components == 4 ? JCS_CMYK : grey ? JCS_GRAYSCALE : JCS_RGB;
    codec.scale_denom = options.ratio;
    codec.do_fancy_upsampling = options.fancy_upscaling ? TRUE : FALSE;
    codec.dct_method = options.accurate_dct ? JDCT_ISLOW : JDCT_IFAST;
    jpeg_calc_output_dimensions(&codec);
    check_jpeg_size(image, codec, options.acceptable_fraction);
    codec.progress = &progress;
    jpeg_start_decompress(&codec);
    pixels =
        Tensor::empty(uint8, {codec.output_height, codec.output_width, codec.output_components});
    row_bytes = size_t{codec.output_width} * codec.output_components;
    while (codec.output_scanline < codec.output_height) {
      JSAMPLE* next = row(codec.output_scanline);
      jpeg_read_scanlines(&codec, &next, 1);
    }
  });
  if (!complete) {
    const size_t done = pixels.defined() ? codec.output_scanline : 0;
    if (done == 0 ||
        !(static_cast<double>(done) >= options.acceptable_fraction * codec.output_height)) {
      image.reject(fmt::format("is a damaged JPEG image ({})", codec.errors.message));
    }
    for (size_t y = done; y < codec.output_height; ++y) std::memcpy(row(y), row(y - 1), row_bytes);
  }
  return codec.output_components == 4 ? rgb_of_cmyk(pixels, codec.saw_Adobe_marker != 0) : pixels;
}

std::string encode_jpeg_bytes(const View& image, const JpegOptions& options) {
  struct Destination : jpeg_destination_mgr {
    std::string bytes;
    static boolean grow(j_compress_ptr codec) {
      auto& self = *static_cast<Destination*>(codec->dest);
      const size_t used = self.bytes.size();
      self.bytes.resize(2 * used + 4096);
      self.next_output_byte = reinterpret_cast<JOCTET*>(self.bytes.data()) + used;
      self.free_in_buffer = self.bytes.size() - used;
      return TRUE;
    }
  } destination{{.init_destination = [](j_compress_ptr codec) { Destination::grow(codec); },
                 .empty_output_buffer = Destination::grow,
                 .term_destination = [](j_compress_ptr) {}}};
  JpegCodec<jpeg_compress_struct> codec;
  const bool complete = completes(codec.errors.on_error, [&] {
    jpeg_create_compress(&codec);
    codec.dest = &destination;
    codec.image_height = image.dim(0);
    codec.image_width = image.dim(1);
    codec.input_components = static_cast<int>(image.dim(2));
    codec.in_color_space = image.dim(2) == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&codec);
    codec.optimize_coding = options.optimize_size ? TRUE : FALSE;
    codec.density_unit = options.density_per_centimetre ? 2 : 1;
    codec.X_density = options.x_density;
    codec.Y_density = options.y_density;
    jpeg_set_quality(&codec, static_cast<int>(options.quality), TRUE);
    if (options.progressive) jpeg_simple_progression(&codec);
    if (!options.chroma_downsampling) {
      codec.comp_info[0].h_samp_factor = codec.comp_info[0].v_samp_factor = 1;
    }
    jpeg_start_compress(&codec, TRUE);
    while (codec.next_scanline < codec.image_height) {
      JSAMPLE* next = image.as<JSAMPLE>() + codec.next_scanline * image.count(1, 3);
      jpeg_write_scanlines(&codec, &next, 1);
    }
    jpeg_finish_compress(&codec);
  });
  if (!complete) fail("encode_jpeg: {}.", codec.errors.message);
  destination.bytes.resize(destination.bytes.size() - destination.free_in_buffer);
  return std::move(destination.bytes);
}

}  // namespace ef::io
