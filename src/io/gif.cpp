#include <gif_lib.h>

#include <cstring>
#include <memory>

#include "core/fail.h"
#include "io/image_formats.h"
#include "io/operands.h"

namespace ef::io {
namespace {

/// A code of 12 bits stands for at most 4,096 pixels.
constexpr double kMostGifPixelsPerByte = 4096 / 1.5;

/// Draws a GIF's frames, each over what the earlier ones left.
class GifCanvas {
 public:
  explicit GifCanvas(const EncodedImage& image) : image_(image), rest_(image.bytes) {
    int error = 0;
    gif_.reset(DGifOpen(&rest_, read_bytes, &error));
    if (!gif_) reject(GifErrorString(error));
  }

  /// False if there is no other frame.
  bool find_frame() {
    for (GifRecordType type = UNDEFINED_RECORD_TYPE; type != IMAGE_DESC_RECORD_TYPE;) {
      check(DGifGetRecordType(gif_.get(), &type));
      if (type == TERMINATE_RECORD_TYPE) return false;
      if (type == EXTENSION_RECORD_TYPE) read_extension();
    }
    check(DGifGetImageDesc(gif_.get()));
    if (gif_->ImageCount == 1) {
      // Some programs write a screen that is smaller than the picture.
      height_ = std::max(gif_->SHeight, gif_->Image.Height);
      width_ = std::max(gif_->SWidth, gif_->Image.Width);
    }
    image_.check_size(gif_->ImageCount, height_, width_, 3);
    if (height_ * width_ > kPixelsTakenOnTrust) {
      image_.check_length(height_, width_, height_ * width_ / kMostGifPixelsPerByte);
    }
    return true;
  }

  void skip_frame() {
    int code_size = 0;
    GifByteType* block = nullptr;
    check(DGifGetCode(gif_.get(), &code_size, &block));
    while (block) check(DGifGetCodeNext(gif_.get(), &block));
  }

  void draw_frame(uint8_t* pixels) {
    constexpr int kInterlacedRows[][2] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}};
    const GifImageDesc& frame = gif_->Image;
    image_.check_size(1, frame.Height, frame.Width, 3);
    row_.resize(frame.Width);
    if (frame.Interlace) {
      for (const auto& [first, step] : kInterlacedRows) draw_rows(first, step, pixels);
    } else {
      draw_rows(0, 1, pixels);
    }
    transparent_ = NO_TRANSPARENT_COLOR;
  }

  Shape shape() const { return {height_, width_, 3}; }
  [[noreturn]] void reject(const char* cause) const {
    image_.reject(fmt::format("is a damaged GIF image ({})", cause ? cause : "it is cut short"));
  }

 private:
  struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  static int read_bytes(GifFileType* gif, GifByteType* out, int count) {
    auto& rest = *static_cast<std::string_view*>(gif->UserData);
    const size_t copied = rest.copy(reinterpret_cast<char*>(out), count);
    rest.remove_prefix(copied);
    return static_cast<int>(copied);
  }

  void check(int status) const {
    if (status != GIF_OK) reject(GifErrorString(gif_->Error));
  }

  void read_extension() {
    int code = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(gif_.get(), &code, &block));
    GraphicsControlBlock control;
    if (code == GRAPHICS_EXT_FUNC_CODE && block &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      transparent_ = control.TransparentColor;
    }
    while (block) check(DGifGetExtensionNext(gif_.get(), &block));
  }

  void draw_rows(int first, int step, uint8_t* pixels) {
    const GifImageDesc& frame = gif_->Image;
    const ColorMapObject* palette = frame.ColorMap ? frame.ColorMap : gif_->SColorMap;
    for (int64_t y = first; y < frame.Height; y += step) {
      check(DGifGetLine(gif_.get(), row_.data(), frame.Width));
      if (frame.Top + y >= height_) continue;
      for (int64_t x = 0; x < frame.Width && frame.Left + x < width_; ++x) {
        if (row_[x] == transparent_) continue;
        if (!palette || row_[x] >= palette->ColorCount) reject("a colour is not in its palette");
        std::memcpy(&pixels[((frame.Top + y) * width_ + frame.Left + x) * 3],
                    &palette->Colors[row_[x]], 3);
      }
    }
  }

  const EncodedImage& image_;
  std::string_view rest_;
  std::unique_ptr<GifFileType, Close> gif_;
  int64_t height_ = 0, width_ = 0;
  int transparent_ = NO_TRANSPARENT_COLOR;
  std::vector<GifPixelType> row_;
};

}  // namespace

Tensor decode_gif_bytes(const EncodedImage& image, int64_t most_frames) {
  // Counting the frames first finds most damage, and too large a result, before any is drawn.
  GifCanvas survey(image);
  int64_t count = 0;
  for (; count < most_frames && survey.find_frame(); ++count) survey.skip_frame();
  if (count == 0) survey.reject("it has no frame");

  GifCanvas canvas(image);
  const auto draw_next = [&](uint8_t* pixels) {
    if (!canvas.find_frame()) canvas.reject(nullptr);
    canvas.draw_frame(pixels);
  };
  // Memory for all frames is taken only once the first has borne out the size in the header.
  const int64_t size = survey.shape().size().value();
  Tensor first = Tensor::empty(uint8, joined_shape({1}, survey.shape()));
  auto* pixels = first.mutable_data<uint8_t>();
  std::memset(pixels, 0, size);
  draw_next(pixels);
  if (count == 1) return first;
  Tensor frames = Tensor::empty(uint8, joined_shape({count}, survey.shape()));
  for (int64_t i = 0; i < count; ++i) {
    uint8_t* next = frames.mutable_data<uint8_t>() + i * size;
    std::memcpy(next, pixels, size);
    pixels = next;
    if (i > 0) draw_next(pixels);
  }
  return frames;
}

}  // namespace ef::io
