// A thread takes a block of tiles through all three steps (transform, 36 products, transform back)
// while the block is in its cache.
#include "cpu/winograd.h"

#include <algorithm>
#include <optional>
#include <span>

#include "core/allocator.h"
#include "cpu/contraction.h"
#include "cpu/direct_convolution.h"
#include "cpu/fringe.h"
#include "cpu/gemm.h"
#include "cpu/partial_sums.h"
#include "cpu/winograd_transforms.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

constexpr int64_t kTaps = 9;
/// The most tiles in a block.
constexpr int64_t kMaxBlock = 48;

int64_t vectors_in(int64_t channels) { return divide_up(channels, kRowMultiple); }
int64_t padded(int64_t channels) { return round_up(channels, kRowMultiple); }

int64_t plane_step(int64_t rows, int64_t row_step) { return spread_over_sets(rows * row_step); }

TiledImages output_tiles(const ConvolutionShape& shape) {
  const auto& [depth, height, width] = shape.axes;
  return {height.outputs,
          width.outputs,
          shape.filters,
          0,
          0,
          divide_up(height.outputs, kWinogradTile),
          divide_up(width.outputs, kWinogradTile)};
}

TiledImages input_tiles(const ConvolutionShape& shape) {
  const auto& [depth, height, width] = shape.axes;
  const TiledImages out = output_tiles(shape);
  return {height.inputs, width.inputs,   shape.channels,  height.before,
          width.before,  out.tiles_down, out.tiles_across};
}

int64_t tiles_per_image(const ConvolutionShape& shape) {
  const TiledImages grid = output_tiles(shape);
  return grid.tiles_down * grid.tiles_across;
}

int worthwhile_parts_of(const ConvolutionShape& shape) {
  // Threads that share an image pass its pixels between their cores, so they need more work to pay.
  const double share = shape.batch == 1 ? 0.25 : 1;
  return worthwhile_parts(
      share * multiply_add_nanoseconds<float>(shape.batch * winograd_cost(shape) * kRowMultiple));
}

/// Fetches images into cache a little at a time during the products, which leave the memory idle.
class Lookahead {
 public:
  /// Fetches nothing beyond the images of the tiles before `end_tile`.
  Lookahead(const TiledImages& grid, const float* images, int64_t end_tile)
      : grid_(grid), images_(reinterpret_cast<uintptr_t>(images)), end_tile_(end_tile) {}

  /// Spreads the rows of these tiles, less those already fetched, over `steps` calls of step().
  void aim_at(int64_t first_tile, int64_t tiles, int64_t steps) {
    if (first_tile >= end_tile_) return;
    next_ = std::max(end_, row_of(first_tile, 0));
    end_ = row_of(std::min(first_tile + tiles, end_tile_) - 1, kWinogradTile + 2);
    stride_ = round_up(divide_up(end_ - next_, steps), kRowMultiple);
  }

  void step() {
    for (const int64_t stop = std::min(end_, next_ + stride_); next_ < stop;
         next_ += kRowMultiple) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may be past the array
      __builtin_prefetch(reinterpret_cast<const void*>(images_ + next_ * sizeof(float)), 0, 2);
    }
  }

 private:
  int64_t row_of(int64_t tile, int64_t row) const {
    const int64_t band = tile / grid_.tiles_across;
    const int64_t y = band % grid_.tiles_down * kWinogradTile - grid_.top + row;
    return (band / grid_.tiles_down * grid_.height + std::clamp<int64_t>(y, 0, grid_.height)) *
           grid_.width * grid_.channels;
  }

  TiledImages grid_;
  uintptr_t images_;
  int64_t end_tile_;
  int64_t next_ = 0, end_ = 0, stride_ = 0;
};

/// The same product for each plane.
class PlaneProducts {
 public:
  /// `row_step` goes between the rows of a and of c, and `term_step` between the terms of a and b.
  PlaneProducts(GemmSize size, Offset row_step, Offset term_step)
      : size_(size),
        quad_columns_(term_step.a == 1 ? quad_columns(kernels_, size.n, size.m, 1, size.k) : 0),
        panels_(kernels_, round_up(size.n - quad_columns_, kernels_.lanes)),
        work_{.depth = {&run_, 1, size.k, term_step.a, term_step.other},
              .prefetch = &prefetch_,
              .upcoming = Upcoming::on_this_thread()} {
    Loops(size.m, row_step).list(0, size.m, table_);
    if (quad_columns_ > 0) quads_.emplace(size.k * kRowMultiple);
  }

  /// The planes are taken in order, so each of c's may replace the one before it in `a`. With
  /// `fetches_b`, each product fetches the next one's b.
  void run(Planes a, const float* b, int64_t b_plane_step, Planes c, bool fetches_b,
           std::span<Lookahead> lookaheads) {
    const int64_t last = std::max<int64_t>(panels_.count() - 1, 0);
    const TileColumn<float> wide(kernels_, size_.m, std::max<int64_t>(panels_.vectors(0), 1));
    const TileColumn<float> narrow(kernels_, size_.m, std::max<int64_t>(panels_.vectors(last), 1));
    const int64_t b_step = work_.depth.b_step;
    const int64_t whole = size_.n - quad_columns_;
    Prefetch next = Prefetch::strided(nullptr, size_.n * sizeof(float), b_step * sizeof(float));
    for (int plane = 0; plane < kWinogradPlanes; ++plane) {
      next.start = b + (plane + 1 < kWinogradPlanes ? b_plane_step : -plane * b_plane_step);
      if (fetches_b) prefetch_ = next;
      for (int64_t panel = 0; panel < panels_.count(); ++panel) {
        const int64_t column = panels_.first_column(panel);
        (panels_.vectors(panel) == panels_.vectors(0) ? wide : narrow)
            .run(work_, a.data, b + column, c.data + column, table_, panels_.columns(panel));
      }
      if (quads_) {
        kernels_.pack_quads(b + whole, b_step, 1, size_.k, quad_columns_, quads_->data());
        kernels_.quads(work_, a.data, quads_->data(), c.data + whole, table_, size_.m,
                       quad_columns_);
      }
      for (Lookahead& lookahead : lookaheads) lookahead.step();
      a.data += a.plane_step;
      b += b_plane_step;
      c.data += c.plane_step;
    }
  }

 private:
  const TileKernels<float>& kernels_ = tile_kernels<float>();
  Offset run_{};
  Offset table_[kMaxBlock];
  GemmSize size_;
  int64_t quad_columns_;
  Panels<float> panels_;
  Prefetch prefetch_;
  TileWork work_;
  std::optional<Scratch<float>> quads_;
};

/// One side of a pass between images and planes.
template <class Element, class Transform>
struct Side {
  TiledImages grid;
  Element* images;
  Transform transform;
};
using Source = Side<const float, WinogradTransforms::FromImages>;
using Target = Side<float, WinogradTransforms::ToImages>;

/// `range` gives the channels of the target.
void convolve_tiles(const Source& from, const float* filters, const Target& to, TileRange range) {
  const auto [first_tile, tiles, first_column, columns] = range;
  if (tiles == 0 || columns == 0) return;
  const int64_t terms = from.grid.channels;
  const int64_t filter_step = padded(to.grid.channels);
  const int64_t filter_plane = plane_step(terms, filter_step);
  // Filters that overflow L2 have to be used by more tiles each time that they are fetched.
  const bool large = filter_plane * kWinogradPlanes * sizeof(float) > 768 * 1024;
  const EvenParts blocks(tiles, large ? kMaxBlock : kMaxBlock / 2);
  const int64_t step = plane_step(blocks.size_of(0), padded(std::max(terms, columns)));
  const Scratch<float> scratch((kWinogradPlanes + 1) * step);
  const Planes sources{&scratch[step], padded(terms), step};
  const Planes results{scratch.data(), padded(columns), step};
  Lookahead lookaheads[] = {{from.grid, from.images, first_tile + tiles},
                            {to.grid, to.images, first_tile + tiles}};
  for (int64_t block = 0; block < blocks.count; ++block) {
    const int64_t first = first_tile + blocks.begin(block);
    const int64_t count = blocks.size_of(block);
    from.transform(from.grid, {first, count, 0, terms}, from.images, sources);
    lookaheads[0].aim_at(first + count, count, kWinogradPlanes);
    lookaheads[1].aim_at(first, count, kWinogradPlanes);
    PlaneProducts({count, columns, terms}, {sources.row_step, results.row_step}, {1, filter_step})
        .run(sources, filters + first_column, filter_plane, results, large || block == 0,
             lookaheads);
    to.transform(to.grid, {first, count, first_column, columns}, to.images, results);
  }
}

/// Each block's sums go back to taps at once, a few channels at a time, so that the transformed
/// gradient, four times the size of the filters, is never all in memory.
void sum_tiles(const ConvolutionShape& shape, const float* input, const float* output_gradient,
               int64_t first_tile, int64_t tiles, float* sum, bool accumulate) {
  constexpr int64_t kSlice = kRowMultiple;
  const WinogradTransforms& transforms = winograd_transforms();
  const TiledImages in = input_tiles(shape);
  const TiledImages out = output_tiles(shape);
  const int64_t width = padded(shape.filters);
  const EvenParts blocks(tiles, kMaxBlock);
  Planes inputs{nullptr, kSlice, plane_step(blocks.size_of(0), kSlice)};
  Planes gradients{nullptr, width, plane_step(blocks.size_of(0), width)};
  Planes sums{nullptr, width, plane_step(kSlice, width)};
  const Scratch<float> scratch(kWinogradPlanes *
                               (inputs.plane_step + gradients.plane_step + sums.plane_step));
  inputs.data = scratch.data();
  gradients.data = inputs.data + kWinogradPlanes * inputs.plane_step;
  sums.data = gradients.data + kWinogradPlanes * gradients.plane_step;
  // The input was saved long ago, and a plan's next call is for the images that follow.
  Lookahead lookaheads[] = {{in, input, first_tile + tiles + kMaxBlock},
                            {out, output_gradient, first_tile + tiles}};
  for (int64_t block = 0; block < blocks.count; ++block) {
    const int64_t first = first_tile + blocks.begin(block);
    const int64_t count = blocks.size_of(block);
    for (Lookahead& lookahead : lookaheads) {
      lookahead.aim_at(first + count, count, kWinogradPlanes * vectors_in(shape.channels));
    }
    transforms.output_adjoint(out, {first, count, 0, shape.filters}, output_gradient, gradients);
    for (int64_t channel = 0; channel < shape.channels; channel += kSlice) {
      const int64_t rows = std::min(kSlice, shape.channels - channel);
      transforms.input(in, {first, count, channel, rows}, input, inputs);
      PlaneProducts({rows, shape.filters, count}, {1, width}, {kSlice, width})
          .run(inputs, gradients.data, gradients.plane_step, sums, false, lookaheads);
      transforms.filters_adjoint(sum + channel * shape.filters, rows, shape.filters,
                                 shape.channels * shape.filters, sums, accumulate || block > 0);
    }
  }
}

}  // namespace

bool winograd_applies(const ConvolutionShape& shape) {
  const auto fits = [](const ConvolutionAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1 && axis.before <= 2 &&
           axis.outputs <= axis.inputs + axis.before;
  };
  return shape.groups == 1 && is_two_dimensional(shape) && fits(shape.axes[1]) &&
         fits(shape.axes[2]);
}

double winograd_cost(const ConvolutionShape& shape) {
  constexpr double kProduct = 1.15 * kWinogradPlanes;
  constexpr double kTransform = 200;
  // Making and fetching one vector of transformed filters, shared among a typical few images.
  constexpr double kFilters = 50;
  const double products = static_cast<double>(shape.channels) * vectors_in(shape.filters);
  const double transforms = vectors_in(shape.channels) + vectors_in(shape.filters);
  return tiles_per_image(shape) * (kProduct * products + kTransform * transforms) +
         kFilters * products;
}

int64_t winograd_filter_size(int64_t terms, int64_t columns) {
  return kWinogradPlanes * plane_step(terms, padded(columns));
}

void winograd_filters(FilterShape shape, const float* plain, bool transposed, float* transformed) {
  const int64_t terms = transposed ? shape.filters : shape.channels;
  const int64_t columns = transposed ? shape.channels : shape.filters;
  const int64_t width = padded(columns);
  const int64_t tap_step = shape.channels * shape.filters;
  const auto transform = winograd_transforms().filters;
  parallel_for(terms, 2.0 * width, [&](int64_t begin, int64_t end) {
    const auto planes_at = [&](int64_t row) {
      return Planes{transformed + row * width, width, plane_step(terms, width)};
    };
    if (!transposed) {
      return transform(plain + begin * columns, end - begin, columns, tap_step, planes_at(begin));
    }
    constexpr int64_t kRows = 16;
    const Scratch<float> taps(kTaps * kRows * width);
    std::fill_n(taps.data(), kTaps * kRows * width, 0.0F);
    for (int64_t row = begin; row < end; row += kRows) {
      const int64_t rows = std::min(kRows, end - row);
      for (int64_t tap = 0; tap < kTaps; ++tap) {
        tile_kernels<float>().pack(plain + tap * tap_step + row, 1, terms, rows, columns,
                                   &taps[tap * kRows * width], width);
      }
      transform(taps.data(), rows, width, kRows * width, planes_at(row));
    }
  });
}

void winograd_forward(const ConvolutionShape& shape, const float* input, const float* transformed,
                      float* output) {
  const WinogradTransforms& transforms = winograd_transforms();
  const int64_t tiles = shape.batch * tiles_per_image(shape);
  const int parts = worthwhile_parts_of(shape);
  run_tasks(parts, [&](int part) {
    const int64_t first = tiles * part / parts;
    convolve_tiles({input_tiles(shape), input, transforms.input}, transformed,
                   {output_tiles(shape), output, transforms.output},
                   {first, tiles * (part + 1) / parts - first, 0, shape.filters});
  });
}

void winograd_input_gradient(const ConvolutionShape& shape, const float* output_gradient,
                             const float* transformed, float* input_gradient) {
  const WinogradTransforms& transforms = winograd_transforms();
  const int64_t per_image = tiles_per_image(shape);
  // An image's tiles overlap, so threads that share an image divide its channels.
  const int64_t parts = worthwhile_parts_of(shape);
  const EvenParts images(shape.batch, divide_up(shape.batch, parts));
  const int64_t vectors = vectors_in(shape.channels);
  const EvenParts slices(vectors, divide_up(vectors, parts / images.count));
  run_tasks(static_cast<int>(images.count * slices.count), [&](int part) {
    const int64_t group = part / slices.count;
    const int64_t slice = part % slices.count;
    const int64_t first = slices.begin(slice) * kRowMultiple;
    convolve_tiles({output_tiles(shape), output_gradient, transforms.output_adjoint}, transformed,
                   {input_tiles(shape), input_gradient, transforms.input_adjoint},
                   {images.begin(group) * per_image, images.size_of(group) * per_image, first,
                    std::min(slices.size_of(slice) * kRowMultiple, shape.channels - first)});
  });
}

void winograd_filter_gradient(const ConvolutionShape& shape, const float* input,
                              const float* output_gradient, float* filter_gradient,
                              bool accumulate) {
  const int64_t tiles = shape.batch * tiles_per_image(shape);
  const int parts = static_cast<int>(std::min<int64_t>(worthwhile_parts_of(shape), tiles));
  sum_parts<float>(parts, shape.filter_size(), filter_gradient, [&](int part, float* sum) {
    const int64_t first = tiles * part / parts;
    sum_tiles(shape, input, output_gradient, first, tiles * (part + 1) / parts - first, sum,
              accumulate && part == 0);
  });
}

}  // namespace ef::cpu
