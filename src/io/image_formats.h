// One decoder for each format. Each gives uint8 (height, width, channels) unless it says otherwise.
#pragma once

#include <csetjmp>

#include "eagerflow/io/image_codecs.h"

namespace ef::io {

/// A GIF's background and JPEG's arithmetic coding may take next to no bytes. Such a file is
/// believed up to this size.
inline constexpr int64_t kPixelsTakenOnTrust = int64_t{1} << 22;

struct EncodedImage {
  std::string_view bytes;
  /// The file that they came from, or "".
  std::string_view path;

  /// Throws InvalidArgument.
  [[noreturn]] void reject(std::string_view cause) const;
  /// Rejects an image that is empty, or has more than kMostImageValues.
  void check_size(int64_t frames, int64_t height, int64_t width, int64_t channels) const;
  /// Rejects an image whose `needed` bytes, at its format's best compression, are not there.
  void check_length(int64_t height, int64_t width, double needed) const;
};

/// Its channels are 1 or 3 even if others are asked for.
Tensor decode_jpeg_bytes(const EncodedImage& image, const DecodeOptions& options);
/// It is uint16 unless uint8 is asked for.
Tensor decode_png_bytes(const EncodedImage& image, const DecodeOptions& options);
/// RGB, with a first axis of at most `most_frames`.
Tensor decode_gif_bytes(const EncodedImage& image, int64_t most_frames);
Tensor decode_bmp_bytes(const EncodedImage& image, const DecodeOptions& options);

std::string encode_jpeg_bytes(const View& image, const JpegOptions& options);
/// Encodes image `index` of the leading axes.
std::string encode_png_bytes(const View& images, int64_t index, int level);

/// Runs calls into a C library that reports errors by longjmp, and returns whether none did. While
/// the library runs, `calls` must hold no object that has a destructor.
[[gnu::noinline]] inline bool completes(std::jmp_buf& on_error, FunctionRef<void()> calls) {
  if (setjmp(on_error) != 0) return false;  // NOLINT(cert-err52-cpp)
  calls();
  return true;
}

}  // namespace ef::io
