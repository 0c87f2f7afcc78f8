#include "cpu/direct_convolution.h"

#include <algorithm>
#include <optional>

#include "core/allocator.h"
#include "cpu/contraction.h"
#include "cpu/partial_sums.h"
#include "cpu/window_spans.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

constexpr int kAxes = ConvolutionShape::kAxes;
/// The spans of a few images are all done while those images are in L2.
constexpr int64_t kChunkBytes = 256 * 1024;

/// The steps between elements along each spatial axis of an array, and between images.
struct Steps {
  Steps(const ConvolutionShape& shape, int64_t ConvolutionAxis::*size, int64_t pixel)
      : image(pixel) {
    for (int axis = kAxes - 1; axis >= 0; --axis) {
      along[axis] = image;
      image *= shape.axes[axis].*size;
    }
  }
  int64_t along[kAxes];
  int64_t image;
};

/// One thread's work: some images, and of each of their products one part of the rows.
struct Share {
  int64_t first_image, end_image;
  int part = 0, parts = 1;
};

/// The products, one for each choice of a span on every axis, that make up a convolution.
template <class T>
class SpanProducts {
 public:
  /// `a`, `b` and `c` step through the source, the other operand and the result.
  SpanProducts(const ConvolutionShape& shape, Spans (*cut)(const ConvolutionAxis&), Steps a,
               Steps b, Steps c)
      : spans_{cut(shape.axes[0]), cut(shape.axes[1]), cut(shape.axes[2])}, a_(a), b_(b), c_(c) {}

  bool has_gaps() const { return spans_[0].has_gaps || spans_[1].has_gaps || spans_[2].has_gaps; }

  /// Calls `finish` with `outer` and each choice's loops inside it.
  void for_each(const Contraction<T>& outer, FunctionRef<void(Contraction<T>&)> finish,
                int axis = 0) const {
    for (const Span& span : spans_[axis].list) {
      Contraction<T> product = outer;
      product.a += span.source_first * a_.along[axis];
      product.b += span.terms.first * b_.along[axis];
      product.c += span.results.first * c_.along[axis];
      product.rows.add(span.results.count, {span.source_per_result * a_.along[axis],
                                            span.results.step * c_.along[axis]});
      product.depth.add(span.terms.count,
                        {span.source_per_term * a_.along[axis], span.terms.step * b_.along[axis]});
      if (axis + 1 < kAxes) {
        for_each(product, finish, axis + 1);
      } else {
        finish(product);
      }
    }
  }

 private:
  Spans spans_[kAxes];
  Steps a_, b_, c_;
};

TileForm tile_form_of(const ConvolutionShape& shape) {
  return is_depthwise(shape) ? TileForm::Lanewise : TileForm::Any;
}

/// Computes a share of a product for each group. `b_group` and the others step between groups.
template <class T>
void contract_groups(Contraction<T>& product, const Share& share, int64_t groups, int64_t a_group,
                     int64_t b_group) {
  const int64_t rows = product.rows.total();
  if (product.form == TileForm::Lanewise) product.columns = std::exchange(groups, 1);
  for (int64_t group = 0; group < groups; ++group) {
    contract(product, rows * share.part / share.parts, rows * (share.part + 1) / share.parts);
    product.a += a_group;
    product.b += b_group;
    product.c += product.columns;
  }
}

template <class T>
int worthwhile_parts_of(const ConvolutionShape& shape) {
  const double vectors = static_cast<double>(shape.batch) * direct_cost(shape, kRowMultiple);
  return worthwhile_parts(multiply_add_nanoseconds<T>(vectors * kRowMultiple));
}

/// Whole images if they divide evenly enough, since a thread then keeps to its own cache lines.
Share share_of(const ConvolutionShape& shape, int part, int parts, bool by_images) {
  if (!by_images) return {0, shape.batch, part, parts};
  return {shape.batch * part / parts, shape.batch * (part + 1) / parts};
}

bool images_divide(const ConvolutionShape& shape, int parts) {
  return shape.batch % parts == 0 || shape.batch > 4 * parts;
}

template <class T>
EvenParts chunks_of(const ConvolutionShape& shape, const Share& share) {
  // Each chunk reads all the filters, so large ones call for large chunks.
  const int64_t budget = std::max<int64_t>(kChunkBytes / sizeof(T), shape.filter_size());
  return {share.end_image - share.first_image,
          std::max<int64_t>(1, budget / (shape.input_size() + shape.output_size()))};
}

/// With few channels the spans at the edges are not worth their set-up, and padding costs little.
ConvolutionShape padded_if_thin(const ConvolutionShape& shape) {
  constexpr int64_t kThin = 8;
  if (shape.group_channels() >= kThin) return shape;
  ConvolutionShape padded = shape;
  double growth = 1;
  for (ConvolutionAxis& axis : padded.axes) {
    const int64_t reach = (axis.outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
    const int64_t inputs = std::max(reach, axis.before + axis.inputs);
    growth *= static_cast<double>(inputs) / static_cast<double>(axis.inputs);
    axis.inputs = inputs;
    axis.before = 0;
  }
  return growth <= 2 ? padded : shape;
}

/// Gives a few images at a time in the geometry of padded_if_thin().
template <class T>
class PaddedImages {
 public:
  PaddedImages(const ConvolutionShape& shape, const ConvolutionShape& padded, const T* input,
               int64_t most)
      : shape_(shape), input_(input), steps_(padded, &ConvolutionAxis::inputs, shape.channels) {
    if (padded.input_pixels() == shape.input_pixels()) return;
    copy_.emplace(most * steps_.image);
    std::fill_n(copy_->data(), most * steps_.image, T{0});
  }

  const T* images(int64_t first, int64_t count) {
    const T* from = input_ + first * shape_.input_size();
    if (!copy_) return from;
    const auto& [depth, height, width] = shape_.axes;
    const int64_t row = width.inputs * shape_.channels;
    for (int64_t image = 0; image < count; ++image) {
      T* corner = copy_->data() + image * steps_.image + width.before * shape_.channels;
      for (int64_t z = depth.before; z < depth.before + depth.inputs; ++z) {
        for (int64_t y = height.before; y < height.before + height.inputs; ++y, from += row) {
          std::copy_n(from, row, corner + z * steps_.along[0] + y * steps_.along[1]);
        }
      }
    }
    return copy_->data();
  }

 private:
  const ConvolutionShape& shape_;
  const T* input_;
  Steps steps_;
  std::optional<Scratch<T>> copy_;
};

/// Calls `body(images, first, count)` for each chunk of a share, with its padded input.
template <class T, class Body>
void for_each_chunk(const ConvolutionShape& shape, const ConvolutionShape& padded, const T* input,
                    const Share& share, const Body& body) {
  const EvenParts chunks = chunks_of<T>(shape, share);
  PaddedImages<T> source(shape, padded, input, chunks.size_of(0));
  for (int64_t chunk = 0; chunk < chunks.count; ++chunk) {
    const int64_t first = share.first_image + chunks.begin(chunk);
    body(source.images(first, chunks.size_of(chunk)), first, chunks.size_of(chunk));
  }
}

template <class T>
void clear(T* data, int64_t count) {
  parallel_for(count, 0.03,
               [&](int64_t begin, int64_t end) { std::fill(data + begin, data + end, T{0}); });
}

}  // namespace

double direct_cost(const ConvolutionShape& shape, int64_t lanes) {
  constexpr double kStore = 4;
  const int64_t groups = is_depthwise(shape) ? 1 : shape.groups;
  const int64_t vectors = divide_up(shape.filters / groups, lanes);
  const double terms = static_cast<double>(shape.taps() * shape.group_channels());
  return static_cast<double>(shape.output_pixels()) * static_cast<double>(groups * vectors) *
         (terms * (vectors == 1 ? kLoneVectorCost : 1) + kStore);
}

template <class T>
void direct_forward(const ConvolutionShape& shape, const T* input, const T* filters, T* output) {
  const ConvolutionShape padded = padded_if_thin(shape);
  const int64_t channels = shape.group_channels();
  const int64_t columns = shape.filters / shape.groups;
  const Steps in(padded, &ConvolutionAxis::inputs, shape.channels);
  const Steps out(shape, &ConvolutionAxis::outputs, shape.filters);
  const SpanProducts<T> products(padded, forward_spans, in,
                                 {shape, &ConvolutionAxis::taps, channels * shape.filters}, out);
  if (products.has_gaps()) clear(output, shape.batch * out.image);
  const int parts = worthwhile_parts_of<T>(shape);
  run_tasks(parts, [&](int part) {
    const Share share = share_of(shape, part, parts, images_divide(shape, parts));
    for_each_chunk(shape, padded, input, share, [&](const T* images, int64_t first, int64_t count) {
      products.for_each({.a = images,
                         .b = filters,
                         .c = output + first * out.image,
                         .rows = Loops(count, {in.image, out.image}),
                         .columns = columns,
                         .form = tile_form_of(shape)},
                        [&](Contraction<T>& product) {
                          product.depth.add(channels, {1, shape.filters});
                          contract_groups(product, share, shape.groups, channels, columns);
                        });
    });
  });
}

template <class T>
void direct_input_gradient(const ConvolutionShape& shape, const T* output_gradient,
                           const T* filters, FilterLayout layout, T* input_gradient) {
  const int64_t channels = shape.group_channels();
  const int64_t terms = shape.filters / shape.groups;
  const bool transposed = layout == FilterLayout::Transposed;
  const int64_t per_filter = transposed ? round_up(channels, kRowMultiple) : 1;
  const Steps in(shape, &ConvolutionAxis::inputs, shape.channels);
  const Steps out(shape, &ConvolutionAxis::outputs, shape.filters);
  const Steps taps(shape, &ConvolutionAxis::taps,
                   (transposed ? per_filter : channels) * shape.filters);
  const SpanProducts<T> products(shape, input_gradient_spans, out, taps, in);
  if (products.has_gaps()) clear(input_gradient, shape.batch * in.image);
  const int parts = worthwhile_parts_of<T>(shape);
  run_tasks(parts, [&](int part) {
    const Share share = share_of(shape, part, parts, images_divide(shape, parts));
    const EvenParts chunks = chunks_of<T>(shape, share);
    for (int64_t chunk = 0; chunk < chunks.count; ++chunk) {
      const int64_t first = share.first_image + chunks.begin(chunk);
      products.for_each({.a = output_gradient + first * out.image,
                         .b = filters,
                         .c = input_gradient + first * in.image,
                         .rows = Loops(chunks.size_of(chunk), {out.image, in.image}),
                         .columns = channels,
                         .b_column_step = transposed ? 1 : shape.filters,
                         .form = tile_form_of(shape)},
                        [&](Contraction<T>& product) {
                          product.depth.add(terms, {1, per_filter});
                          contract_groups(product, share, shape.groups, terms, terms * per_filter);
                        });
    }
  });
}

template <class T>
void direct_filter_gradient(const ConvolutionShape& shape, const T* input, const T* output_gradient,
                            T* filter_gradient, bool accumulate) {
  constexpr int64_t kLongRun = 8;
  const ConvolutionShape padded = padded_if_thin(shape);
  const int64_t channels = shape.group_channels();
  const int64_t columns = shape.filters / shape.groups;
  const Steps in(padded, &ConvolutionAxis::inputs, shape.channels);
  const Steps out(shape, &ConvolutionAxis::outputs, shape.filters);
  const Steps taps(shape, &ConvolutionAxis::taps, channels * shape.filters);
  const SpanProducts<T> products(padded, filter_gradient_spans, in, out, taps);

  const auto sum_share = [&](const Share& share, T* sum, bool adds) {
    for_each_chunk(shape, padded, input, share, [&](const T* images, int64_t first, int64_t count) {
      products.for_each({.a = images,
                         .b = output_gradient + first * out.image,
                         .c = sum,
                         .depth = Loops(count, {in.image, out.image}),
                         .columns = columns,
                         .accumulate = adds || first > share.first_image,
                         .form = tile_form_of(shape)},
                        [&](Contraction<T>& product) {
                          product.rows.add(channels, {1, shape.filters});
                          product.depth.lengthen_innermost(kLongRun);
                          contract_groups(product, share, shape.groups, channels, columns);
                        });
    });
  };
  // Dividing the images costs a sum of filters, and dividing the filters rereads the images.
  const int parts = worthwhile_parts_of<T>(shape);
  if (images_divide(shape, parts) &&
      taps.image * parts * 2 < shape.batch * (in.image + out.image)) {
    sum_parts<T>(parts, taps.image, filter_gradient, [&](int part, T* sum) {
      const bool adds = accumulate && part == 0;
      if (products.has_gaps() && !adds) std::fill_n(sum, taps.image, T{0});
      sum_share(share_of(shape, part, parts, true), sum, adds);
    });
  } else {
    if (products.has_gaps() && !accumulate) clear(filter_gradient, taps.image);
    run_tasks(parts, [&](int part) {
      sum_share(share_of(shape, part, parts, false), filter_gradient, accumulate);
    });
  }
}

#define EF_INSTANTIATE(T)                                                                        \
  template void direct_forward(const ConvolutionShape&, const T*, const T*, T*);                 \
  template void direct_input_gradient(const ConvolutionShape&, const T*, const T*, FilterLayout, \
                                      T*);                                                       \
  template void direct_filter_gradient(const ConvolutionShape&, const T*, const T*, T*, bool);
EF_INSTANTIATE(float)
EF_INSTANTIATE(double)
#undef EF_INSTANTIATE

}  // namespace ef::cpu
