#include <cstring>
#include <memory>

#include "core/fail.h"
#include "io/image_formats.h"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_NO_SIMD
#include <stb_image.h>

namespace ef::io {

Tensor decode_bmp_bytes(const EncodedImage& image, const DecodeOptions& options) {
  const auto* bytes = reinterpret_cast<const stbi_uc*>(image.bytes.data());
  const auto size = static_cast<int>(std::min<size_t>(image.bytes.size(), INT32_MAX));
  const auto reject = [&](const char* cause) {
    image.reject(fmt::format("is a damaged or compressed BMP image ({})", cause));
  };
  int width = 0, height = 0, stored = 0;
  if (size < 30 || stbi_info_from_memory(bytes, size, &width, &height, &stored) == 0) {
    reject("its header cannot be read");
  }
  const int64_t rows = std::abs(int64_t{height});  // negative if the top row comes first
  image.check_size(1, rows, width, std::max<int64_t>(stored, options.channels));

  // The library would take missing bytes for zeros.
  const auto field = [&](int offset, size_t length) {
    int64_t number = 0;
    std::memcpy(&number, bytes + offset, length);
    return number;
  };
  const int64_t bits = field(bytes[14] == 12 ? 24 : 28, 2), first_pixel = field(10, 4);
  if (bits < 1 || bits > 32) reject("its header cannot be read");
  if (first_pixel + rows * ((width * bits + 31) / 32 * 4) > size) reject("it is cut short");

  bool grey = bits == 8;
  for (int64_t entry = 14 + bytes[14]; grey && entry + 4 <= first_pixel; entry += 4) {
    grey = bytes[entry] == bytes[entry + 1] && bytes[entry] == bytes[entry + 2];
  }
  const int channels = options.channels != 0 ? static_cast<int>(options.channels)
                       : grey                ? 1
                                             : stored;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(bytes, size, &width, &height, &stored, channels), stbi_image_free);
  if (!pixels) reject("its pixels cannot be read");
  return Tensor::copy_of(uint8, {height, width, channels}, pixels.get());
}

}  // namespace ef::io
