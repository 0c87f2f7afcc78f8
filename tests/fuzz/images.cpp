// JPEG, PNG, GIF and BMP. The input is a file, then a byte of options.
#include <zlib.h>

#include <cstring>

#include "eagerflow/io/image_codecs.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "target.h"

namespace ef::fuzz {
namespace {

using namespace std::string_literals;

/// A chunk is its length, its type, its bytes and the checksum of those two.
void mend_png_checksums(std::string& file) {
  for (size_t at = 8; at + 12 <= file.size();) {
    uint32_t length = 0;
    std::memcpy(&length, &file[at], 4);
    length = __builtin_bswap32(length);
    if (length > file.size() - at - 12) return;
    const auto* checked = reinterpret_cast<const Bytef*>(&file[at + 4]);
    const uint32_t checksum = __builtin_bswap32(crc32(0, checked, length + 4));
    std::memcpy(&file[at + 8 + length], &checksum, 4);
    at += 12 + length;
  }
}

void fuzz_images(std::string_view input) {
  const unsigned choice = take_choice(input);
  std::string file(input);
  if (file.starts_with("\x89PNG")) mend_png_checksums(file);
  const Tensor contents = constant(file);
  // A sound file may be a thousand times as large when decoded. Converting that is only slow.
  int64_t values = 0;
  attempt([&] { values = io::decode_image(contents, {.ratio = 8}).size(); });
  if (values > 4096) return;
  constexpr DType kTypes[] = {uint8, uint16, float32};
  attempt([&] {
    digest(io::decode_image(contents, {.channels = choice % 5,
                                       .dtype = kTypes[choice / 5 % 3],
                                       .frames = static_cast<io::Frames>(choice / 16 % 4),
                                       .ratio = 1 << choice / 64,
                                       .acceptable_fraction = choice % 2 == 0 ? 1 : 0.5}));
  });
}

/// Two pixels by two. The library writes neither this format nor the next.
std::string bmp_file(char bits) {
  std::string file(54, 0);
  const std::string palette(bits <= 8 ? 8 : 0, 'p');
  file.replace(0, 2, "BM");
  file[10] = static_cast<char>(file.size() + palette.size());
  file[14] = 40;
  file[18] = file[22] = 2;
  file[26] = 1;
  file[28] = bits;
  return file + palette + std::string(16, 1);
}

std::string gif_file() {
  const std::string frame = "\x21\xF9\4\1\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\2\x44\1\0"s;
  return "GIF89a\2\0\2\0\x80\0\0\xFF\xFF\xFF\0\0\0"s + frame + frame + ";";
}

Seeds image_seeds() {
  Seeds seeds{gif_file() + "0"};
  for (const char bits : {1, 4, 8, 16, 24, 32}) seeds.push_back(bmp_file(bits) + '\0');
  const auto add = [&](const Tensor& file) {
    seeds.push_back(std::string(file.values<std::string_view>()[0]) + '\0');
  };
  for (int channels = 1; channels <= 4; ++channels) {
    const Tensor pixels = reshape(range(17 * 3 * channels), {17, 3, channels});
    add(io::encode_png(cast(pixels, uint8)));
    add(io::encode_png(cast(pixels, uint16), 0));
    if (channels % 2 == 0) continue;
    add(io::encode_jpeg(cast(pixels, uint8), {.optimize_size = true}));
    add(io::encode_jpeg(cast(pixels, uint8), {.progressive = true}));
  }
  return seeds;
}

}  // namespace

const Target kImages{"images", fuzz_images, image_seeds};

}  // namespace ef::fuzz
