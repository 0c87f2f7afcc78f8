#include "cpu/winograd_transforms.h"

#include <algorithm>

#include "core/allocator.h"
#include "cpu/target.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/winograd_transforms.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

using Lanes = FirstLanes<float>;
using D = Lanes::D;
using V = Lanes::V;

// The polynomials are evaluated at 0, +-a, +-b and infinity. These points are exact in binary, and
// lose about a quarter as much precision as the customary 1 and 2.
constexpr float kA = 0.625F;
constexpr float kB = 1.5F;
constexpr float kAA = kA * kA;
constexpr float kBB = kB * kB;
// The denominators of Lagrange's interpolation, inverted.
constexpr float kScale0 = 1 / (kAA * kBB);
constexpr float kScaleA = 1 / (2 * kAA * (kAA - kBB));
constexpr float kScaleB = 1 / (2 * kBB * (kBB - kAA));

HWY_INLINE V times(float factor, V x) { return hn::Mul(hn::Set(D(), factor), x); }
/// y + factor * x, and y - factor * x.
HWY_INLINE V plus(V y, float factor, V x) { return hn::MulAdd(hn::Set(D(), factor), x, y); }
HWY_INLINE V minus(V y, float factor, V x) { return hn::NegMulAdd(hn::Set(D(), factor), x, y); }

/// Sets the values at +point and -point, from a polynomial's even part and its odd part over x.
HWY_INLINE void at_both_signs(V even, float point, V odd, V* values) {
  values[0] = plus(even, point, odd);
  values[1] = minus(even, point, odd);
}

/// The sums and differences of the values at +-a and at +-b.
struct Pairs {
  HWY_INLINE explicit Pairs(const V* m)
      : sum_a(hn::Add(m[1], m[2])),
        gap_a(hn::Sub(m[1], m[2])),
        sum_b(hn::Add(m[3], m[4])),
        gap_b(hn::Sub(m[3], m[4])) {}
  V sum_a, gap_a, sum_b, gap_b;
};

// Each transform along one axis, between kSize pixels or taps and six points.

struct InputTransform {
  static constexpr int kSize = 6;
  /// The pixels that a tile shares with the one before.
  static constexpr int kOverlap = 2;

  static HWY_INLINE void to_points(const V* x, V* m) {
    m[0] = plus(minus(x[4], kAA + kBB, x[2]), kAA * kBB, x[0]);
    at_both_signs(minus(x[4], kBB, x[2]), kA, minus(x[3], kBB, x[1]), m + 1);
    at_both_signs(minus(x[4], kAA, x[2]), kB, minus(x[3], kAA, x[1]), m + 3);
    m[5] = plus(minus(x[5], kAA + kBB, x[3]), kAA * kBB, x[1]);
  }
  static HWY_INLINE void from_points(const V* m, V* x) {
    const Pairs p(m);
    const V odd_a = times(kA, p.gap_a);
    const V odd_b = times(kB, p.gap_b);
    const V even = hn::Add(m[0], p.sum_a);
    const V odd = minus(odd_a, kAA, m[5]);
    const V other_even = hn::Add(m[0], p.sum_b);
    x[0] = times(kAA * kBB, m[0]);
    x[1] = minus(times(-kBB, odd), kAA, odd_b);
    x[2] = minus(times(-kBB, even), kAA, other_even);
    x[3] = minus(hn::Add(odd, odd_b), kBB, m[5]);
    x[4] = hn::Add(even, p.sum_b);
    x[5] = m[5];
  }
};

struct OutputTransform {
  static constexpr int kSize = 4;
  static constexpr int kOverlap = 0;

  static HWY_INLINE void to_points(const V* y, V* m) {
    m[0] = y[0];
    at_both_signs(plus(y[0], kAA, y[2]), kA, plus(y[1], kAA, y[3]), m + 1);
    at_both_signs(plus(y[0], kBB, y[2]), kB, plus(y[1], kBB, y[3]), m + 3);
    m[5] = y[3];
  }
  static HWY_INLINE void from_points(const V* m, V* y) {
    const Pairs p(m);
    y[0] = hn::Add(hn::Add(m[0], p.sum_a), p.sum_b);
    y[1] = plus(times(kA, p.gap_a), kB, p.gap_b);
    y[2] = plus(times(kAA, p.sum_a), kBB, p.sum_b);
    y[3] = plus(plus(m[5], kAA * kA, p.gap_a), kBB * kB, p.gap_b);
  }
};

struct FilterTransform {
  static constexpr int kSize = 3;

  static HWY_INLINE void to_points(const V* w, V* m) {
    m[0] = times(kScale0, w[0]);
    at_both_signs(times(kScaleA, plus(w[0], kAA, w[2])), kScaleA * kA, w[1], m + 1);
    at_both_signs(times(kScaleB, plus(w[0], kBB, w[2])), kScaleB * kB, w[1], m + 3);
    m[5] = w[2];
  }
  static HWY_INLINE void from_points(const V* m, V* w) {
    const Pairs p(m);
    w[0] = plus(plus(times(kScale0, m[0]), kScaleA, p.sum_a), kScaleB, p.sum_b);
    w[1] = plus(times(kScaleA * kA, p.gap_a), kScaleB * kB, p.gap_b);
    w[2] = plus(plus(m[5], kScaleA * kAA, p.sum_a), kScaleB * kBB, p.sum_b);
  }
};

/// Where one tile lies. Only its columns [begin, end) exist.
template <class Element, int Size>
struct Patch {
  Element* rows[Size];
  int64_t column_step;
  int begin = 0, end = Size;
  /// Of column 0, within each row.
  int64_t start = 0;

  HWY_INLINE bool has(int column) const { return column >= begin && column < end; }
  HWY_INLINE Element* at(int row, int column, int64_t channel) const {
    return rows[row] + (start + channel + column * column_step);
  }
};

/// Transforms one vector of channels.
template <class Transform>
HWY_INLINE void patch_to_planes(const Patch<const float, Transform::kSize>& patch, int64_t channel,
                                Lanes lanes, float* to, int64_t plane_step) {
  constexpr int kSize = Transform::kSize;
  V halfway[6][kSize];
  EF_UNROLL for (int j = 0; j < kSize; ++j) {
    V points[6];
    if (HWY_LIKELY(patch.has(j))) {
      V column[kSize];
      EF_UNROLL for (int i = 0; i < kSize; ++i) column[i] = lanes.load(patch.at(i, j, channel));
      Transform::to_points(column, points);
    } else {
      EF_UNROLL for (V& point : points) point = hn::Zero(D());
    }
    EF_UNROLL for (int i = 0; i < 6; ++i) halfway[i][j] = points[i];
  }
  EF_UNROLL for (const auto& row : halfway) {
    V points[6];
    Transform::to_points(row, points);
    EF_UNROLL for (const V& point : points) {
      keep_single(to);
      hn::StoreU(point, D(), to);
      to += plane_step;
    }
  }
}

/// The reverse. It adds to the first `overlap` rows and columns, and replaces the rest.
template <class Transform>
HWY_INLINE void planes_to_patch(const Patch<float, Transform::kSize>& patch, int64_t channel,
                                Lanes lanes, const float* from, int64_t plane_step, int overlap) {
  constexpr int kSize = Transform::kSize;
  V halfway[6][kSize];
  EF_UNROLL for (auto& row : halfway) {
    V points[6];
    EF_UNROLL for (V& point : points) {
      keep_single(from);
      point = hn::LoadU(D(), from);
      from += plane_step;
    }
    Transform::from_points(points, row);
  }
  EF_UNROLL for (int j = 0; j < kSize; ++j) {
    if (HWY_UNLIKELY(!patch.has(j))) continue;
    V points[6];
    V column[kSize];
    EF_UNROLL for (int i = 0; i < 6; ++i) points[i] = halfway[i][j];
    Transform::from_points(points, column);
    EF_UNROLL for (int i = 0; i < kSize; ++i) {
      float* to = patch.at(i, j, channel);
      lanes.store(i < overlap || j < overlap ? hn::Add(column[i], lanes.load(to)) : column[i], to);
    }
  }
}

/// Visits tiles in order. Rows outside the image go to a row of zeros, which may be written to.
template <class Element, int Size>
class TileWalk {
 public:
  HWY_INLINE TileWalk(const TiledImages& grid, int64_t first_tile, Element* images)
      : grid_(grid),
        row_size_(grid.width * grid.channels),
        outside_(Size * grid.channels),
        image_(images +
               first_tile / (grid.tiles_down * grid.tiles_across) * grid.height * row_size_),
        down_(first_tile / grid.tiles_across % grid.tiles_down),
        across_(first_tile % grid.tiles_across) {
    std::fill_n(outside_.data(), Size * grid.channels, 0.0F);
  }

  HWY_INLINE Element* image() const { return image_; }
  HWY_INLINE bool starts_image() const { return down_ == 0 && across_ == 0; }

  HWY_INLINE Patch<Element, Size> patch() const {
    const int64_t y = down_ * kWinogradTile - grid_.top;
    const int64_t x = across_ * kWinogradTile - grid_.left;
    Patch<Element, Size> patch;
    patch.column_step = grid_.channels;
    patch.begin = static_cast<int>(HWY_MAX(-x, 0));
    patch.end = static_cast<int>(HWY_MIN(grid_.width - x, Size));
    patch.start = -patch.begin * grid_.channels;
    Element* first_column = image_ + (x + patch.begin) * grid_.channels;
    EF_UNROLL for (int i = 0; i < Size; ++i) {
      const bool inside = static_cast<uint64_t>(y + i) < static_cast<uint64_t>(grid_.height);
      patch.rows[i] = inside ? first_column + (y + i) * row_size_ : outside_.data();
    }
    return patch;
  }

  HWY_INLINE void advance() {
    if (++across_ < grid_.tiles_across) return;
    across_ = 0;
    if (++down_ < grid_.tiles_down) return;
    down_ = 0;
    image_ += grid_.height * row_size_;
  }

 private:
  TiledImages grid_;
  int64_t row_size_;
  Scratch<float> outside_;
  Element* image_;
  int64_t down_, across_;
};

template <class Transform>
void images_to_planes(const TiledImages& grid, const TileRange& tiles, const float* images,
                      Planes planes) {
  const TileRange range = tiles;
  TileWalk<const float, Transform::kSize> walk(grid, range.first_tile, images);
  for (int64_t tile = 0; tile < range.tiles; ++tile, walk.advance()) {
    const auto patch = walk.patch();
    for (int64_t channel = 0; channel < range.channels; channel += Lanes::kLanes) {
      patch_to_planes<Transform>(patch, range.first_channel + channel,
                                 Lanes(range.channels - channel),
                                 planes.data + tile * planes.row_step + channel, planes.plane_step);
    }
  }
}

/// Zeroes the pixels that the first row and column of tiles add to.
HWY_NOINLINE void clear_overlap(TiledImages grid, TileRange range, float* image, int overlap) {
  for (int64_t channel = 0; channel < range.channels; channel += Lanes::kLanes) {
    const Lanes lanes(range.channels - channel);
    float* row = image + range.first_channel + channel;
    for (int64_t y = 0; y < grid.height; ++y, row += grid.width * grid.channels) {
      const int64_t pixels =
          y < overlap - grid.top ? grid.width : HWY_MIN(overlap - grid.left, grid.width);
      for (int64_t x = 0; x < pixels; ++x) lanes.store(hn::Zero(D()), row + x * grid.channels);
    }
  }
}

template <class Transform>
void planes_to_images(const TiledImages& grid, const TileRange& tiles, float* images,
                      Planes planes) {
  const TileRange range = tiles;
  TileWalk<float, Transform::kSize> walk(grid, range.first_tile, images);
  for (int64_t tile = 0; tile < range.tiles; ++tile, walk.advance()) {
    if (Transform::kOverlap > 0 && walk.starts_image()) {
      clear_overlap(grid, range, walk.image(), Transform::kOverlap);
    }
    const auto patch = walk.patch();
    for (int64_t channel = 0; channel < range.channels; channel += Lanes::kLanes) {
      planes_to_patch<Transform>(
          patch, range.first_channel + channel, Lanes(range.channels - channel),
          planes.data + tile * planes.row_step + channel, planes.plane_step, Transform::kOverlap);
    }
  }
}

template <class Element>
HWY_INLINE Patch<Element, 3> filter_patch(Element* filters, int64_t tap_step) {
  return {{filters, filters + 3 * tap_step, filters + 6 * tap_step}, tap_step};
}

void filters_to_planes(const float* filters, int64_t rows, int64_t columns, int64_t tap_step,
                       Planes planes) {
  const auto patch = filter_patch(filters, tap_step);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += Lanes::kLanes) {
      patch_to_planes<FilterTransform>(patch, row * columns + column, Lanes(columns - column),
                                       planes.data + row * planes.row_step + column,
                                       planes.plane_step);
    }
  }
}

void planes_to_filters(float* filters, int64_t rows, int64_t columns, int64_t tap_step,
                       Planes planes, bool accumulate) {
  const auto patch = filter_patch(filters, tap_step);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += Lanes::kLanes) {
      planes_to_patch<FilterTransform>(patch, row * columns + column, Lanes(columns - column),
                                       planes.data + row * planes.row_step + column,
                                       planes.plane_step, accumulate ? 3 : 0);
    }
  }
}

}  // namespace

const WinogradTransforms* winograd_transform_table() {
  static constexpr WinogradTransforms kTransforms{
      .input = &images_to_planes<InputTransform>,
      .input_adjoint = &planes_to_images<InputTransform>,
      .output = &planes_to_images<OutputTransform>,
      .output_adjoint = &images_to_planes<OutputTransform>,
      .filters = &filters_to_planes,
      .filters_adjoint = &planes_to_filters,
  };
  return &kTransforms;
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(winograd_transform_table);

const WinogradTransforms& winograd_transforms() {
  return *HWY_DYNAMIC_DISPATCH(winograd_transform_table)();
}

}  // namespace ef::cpu
#endif
