// Which inputs each output of a pooling reads.
#pragma once

#include <cstdint>

#include "eagerflow/core/function_ref.h"
#include "eagerflow/core/small_vector.h"

namespace ef::cpu {

struct PoolAxis {
  int64_t inputs = 1;
  int64_t outputs = 1;
  int64_t window = 1;
  int64_t stride = 1;
  int64_t before = 0;
};

/// Every pooling is one over volumes with their channels last. Every window holds some input.
struct PoolGeometry {
  int64_t images = 1;
  PoolAxis depth, height, width;
  int64_t channels = 1;

  /// A line is the outputs that differ only in width and channel.
  int64_t lines_per_image() const { return depth.outputs * height.outputs; }
  int64_t line_size() const { return width.outputs * channels; }
  int64_t image_size() const { return depth.inputs * height.inputs * width.inputs * channels; }
  int64_t window_size() const { return depth.window * height.window * width.window; }
};

struct PoolTap {
  int64_t offset;    // in the whole input, of channel 0 for a run's first pixel
  int64_t position;  // in the window, counted in row-major order
};

/// Neighbouring outputs of a line whose windows overhang the input alike.
struct PoolRun {
  int64_t first;  // in the line, in elements
  int64_t pixels;
  int64_t channels;
  int64_t input_step;  // from one pixel to the next, in elements
  std::span<const PoolTap> taps;
};

/// Walks the runs of one line after another.
class PoolWalk {
 public:
  PoolWalk(const PoolGeometry& geometry, int64_t first_line);

  /// Visits the current line's runs, and moves on to the next line.
  void visit_line(FunctionRef<void(const PoolRun&)> visit);

 private:
  const PoolGeometry& geometry_;
  int64_t image_, z_, y_;
  int64_t interior_end_;  // the first output of a line whose window passes the input's end
  SmallVector<PoolTap, 32> taps_;
};

}  // namespace ef::cpu
