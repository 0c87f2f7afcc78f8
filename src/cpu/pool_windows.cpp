#include "cpu/pool_windows.h"

namespace ef::cpu {
namespace {

/// Positions [begin, end) of a window lie inside the input, and position 0 is input `origin`.
struct ClippedWindow {
  ClippedWindow(const PoolAxis& axis, int64_t output)
      : origin(output * axis.stride - axis.before),
        begin(origin < 0 ? -origin : 0),
        end(axis.inputs - origin < axis.window ? axis.inputs - origin : axis.window) {}
  int64_t origin, begin, end;
};

}  // namespace

PoolWalk::PoolWalk(const PoolGeometry& geometry, int64_t first_line)
    : geometry_(geometry),
      image_(first_line / geometry.lines_per_image()),
      z_(first_line / geometry.height.outputs % geometry.depth.outputs),
      y_(first_line % geometry.height.outputs) {
  const PoolAxis& width = geometry.width;
  const int64_t fitting = (width.inputs + width.before - width.window) / width.stride + 1;
  interior_end_ = fitting < width.outputs ? fitting : width.outputs;
}

void PoolWalk::visit_line(FunctionRef<void(const PoolRun&)> visit) {
  const auto& [images, depth, height, width, channels] = geometry_;
  const ClippedWindow z(depth, z_);
  const ClippedWindow y(height, y_);
  for (int64_t pixel = 0; pixel < width.outputs;) {
    const ClippedWindow x(width, pixel);
    taps_.clear();
    for (int64_t i = z.begin; i < z.end; ++i) {
      for (int64_t j = y.begin; j < y.end; ++j) {
        const int64_t row = (image_ * depth.inputs + z.origin + i) * height.inputs + y.origin + j;
        for (int64_t k = x.begin; k < x.end; ++k) {
          taps_.emplace_back((row * width.inputs + x.origin + k) * channels,
                             (i * height.window + j) * width.window + k);
        }
      }
    }
    const int64_t pixels = x.end - x.begin == width.window ? interior_end_ - pixel : 1;
    visit({pixel * channels, pixels, channels, pixels > 1 ? width.stride * channels : 0, taps_});
    pixel += pixels;
  }
  if (++y_ < height.outputs) return;
  y_ = 0;
  if (++z_ < depth.outputs) return;
  z_ = 0;
  ++image_;
}

}  // namespace ef::cpu
