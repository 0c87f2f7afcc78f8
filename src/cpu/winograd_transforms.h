// The transforms of Winograd's F(4x4, 3x3), which makes a 4x4 tile of outputs from a 6x6 tile of
// inputs with 36 products in place of 144:  Y = A' [(G w G') . (B' x B)] A.
// Each has an adjoint, and the gradients are the same three steps run backwards.
#pragma once

#include <cstdint>

namespace ef::cpu {

inline constexpr int kWinogradTile = 4;
inline constexpr int kWinogradPlanes = 36;

/// Channels-last images, covered by tiles that are numbered by image, then row, then column.
struct TiledImages {
  int64_t height, width, channels;
  /// How far the first tile starts before the image: 0 to 2.
  int64_t top, left;
  int64_t tiles_down, tiles_across;
};

/// 36 matrices, one for each position in a transformed tile. Rows are padded to whole vectors.
struct Planes {
  float* data;
  int64_t row_step, plane_step;
};

/// Tile `first_tile + i` has row i of the planes, and channel `first_channel + j` column j.
struct TileRange {
  int64_t first_tile, tiles;
  int64_t first_channel, channels;
};

struct WinogradTransforms {
  using FromImages = void (*)(const TiledImages&, const TileRange&, const float* images, Planes);
  using ToImages = void (*)(const TiledImages&, const TileRange&, float* images, Planes);

  /// B' x B.
  FromImages input;
  /// Its adjoint. Tiles overlap, so each image's must come in order, from its first.
  ToImages input_adjoint;
  /// A' m A.
  ToImages output;
  FromImages output_adjoint;
  /// G w G' for `rows` rows of `columns` contiguous filters, whose nine taps are `tap_step` apart.
  void (*filters)(const float* filters, int64_t rows, int64_t columns, int64_t tap_step, Planes);
  void (*filters_adjoint)(float* filters, int64_t rows, int64_t columns, int64_t tap_step, Planes,
                          bool accumulate);
};

/// The transforms for this processor.
const WinogradTransforms& winograd_transforms();

}  // namespace ef::cpu
