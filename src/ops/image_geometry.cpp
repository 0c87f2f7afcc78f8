// Image ops that move pixels without changing them.
#include <cmath>

#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/runtime/context.h"
#include "ops/array_support.h"
#include "ops/image_operands.h"
#include "ops/late_sizes.h"

namespace ef::image {
namespace {

Tensor key_or_next(const Tensor& key, const Tensor& operand) {
  return key.defined() ? key : next_random_key(std::nullopt, {operand});
}

bool is_negative(const Dim& size) { return size.value_or(0) < 0; }

/// Attrs: the quarter turns, 1 or 3.
constexpr Primitive kQuarterTurn{
    .name = "rot90",
    .infer =
        [](Inputs inputs, const Attrs& /*attrs*/, OutputTypes& outputs) {
          const Tensor& x = inputs[0];
          outputs.emplace_back(x.dtype(), replace_axes(x.shape(), x.rank() - 3, x.rank() - 1,
                                                       {x.dim(-2), x.dim(-3)}));
        },
    .kernel =
        [](const KernelCall& call) {
          const View& x = call.inputs[0];
          const int rows = x.rank() - 3, columns = x.rank() - 2;
          CopyAxes axes = dense_copy_axes(call.outputs[0].sizes);
          axes[rows].source_stride = x.dim(-1);
          axes[columns].source_stride = x.dim(-2) * x.dim(-1);
          cpu::CopyAxis& reversed = axes[call.attrs[0] == 1 ? rows : columns];
          const int64_t first = (reversed.size - 1) * reversed.source_stride;
          reversed.source_stride = -reversed.source_stride;
          const size_t item = item_size(x.dtype);
          cpu::copy_strided(call.outputs[0].data, x.as<std::byte>() + first * item, item, axes);
        },
    .gradient = [](Backward& b) { b.set(0, rot90(b.grad(), Tensor::integer(4 - b.attrs()[0]))); },
};

Tensor flipped(std::string_view op, const Tensor& images, int axis) {
  check_images(op, images);
  return reverse(images, {axis});
}

Tensor flipped_at_random(std::string_view op, const Tensor& images, int axis, const Tensor& key) {
  const Tensor mirrored = flipped(op, images, axis);
  const Shape choices = replace_axes(images.shape(), images.rank() - 3, images.rank(), {1, 1, 1});
  return where(random_uniform(choices, 0, 1, float32, key_or_next(key, images)) < 0.5, mirrored,
               images);
}

/// Inputs: the image's size, the boxes, and four uniform numbers for each attempt. Attrs: the first
/// five CropConstraints, and use_image_if_no_boxes. Outputs: the crop's begin and size.
Outputs sample_crop(Inputs inputs, const Attrs& attrs) {
  const std::vector<double> size = inputs[0].to_vector<double>();
  std::vector<double> boxes = inputs[1].to_vector<double>();
  const std::vector<double> draws = inputs[2].to_vector<double>();
  if (size.size() != 3 || size[0] < 1 || size[1] < 1 || boxes.size() % 4 != 0) {
    fail(
        "sample_distorted_bounding_box: the size {} must be (height, width, channels), and the "
        "boxes {} must have four edges.",
        format_elements(inputs[0]), inputs[1].shape());
  }
  if (boxes.empty() && attrs[5] == 0) {
    fail("sample_distorted_bounding_box: give a box, or set use_image_if_no_bounding_boxes.");
  }
  if (boxes.empty()) boxes = {0, 0, 1, 1};
  const double pixels = size[0] * size[1];
  const auto crop = [](double top, double left, double height, double width) -> Outputs {
    return {constant<double>({top, left, 0}), constant<double>({height, width, -1})};
  };
  for (size_t i = 0; i < draws.size(); i += 4) {
    const double ratio = std::lerp(attrs.real(1), attrs.real(2), draws[i]);
    const double least = std::ceil(std::sqrt(attrs.real(3) * pixels / ratio));
    const double most = std::floor(
        std::fmin(std::sqrt(attrs.real(4) * pixels / ratio), std::fmin(size[0], size[1] / ratio)));
    const double height = least + std::floor(draws[i + 1] * (most - least + 1));
    const double width = std::rint(height * ratio);
    const double area = height * width / pixels;
    if (least > most || width < 1 || area < attrs.real(3) || area > attrs.real(4)) continue;
    const double top = std::floor(draws[i + 2] * (size[0] - height + 1));
    const double left = std::floor(draws[i + 3] * (size[1] - width + 1));
    for (size_t box = 0; box < boxes.size(); box += 4) {
      const auto covered = [&](int axis, double begin, double extent) {
        const double low = boxes[box + axis] * size[axis],
                     high = boxes[box + axis + 2] * size[axis];
        return std::fdim(std::fmin(high, begin + extent), std::fmax(low, begin)) / (high - low);
      };
      if (covered(0, top, height) * covered(1, left, width) >= attrs.real(0)) {
        return crop(top, left, height, width);
      }
    }
  }
  return crop(0, 0, size[0], size[1]);
}

constexpr Primitive kSampleCrop{
    .name = "sample_crop",
    .infer =
        [](Inputs, const Attrs&, OutputTypes& outputs) {
          for (int i = 0; i < 2; ++i) outputs.emplace_back(float64, Shape{3});
        },
    .evaluate = sample_crop,
};

void check_block_size(std::string_view op, const Tensor& images, int64_t block_size) {
  check_rank(op, "input", images, 4);
  if (block_size < 2) fail("{}: the block size must be at least 2, but is {}.", op, block_size);
}

Dim divided_exactly(std::string_view op, const Dim& size, int64_t divisor) {
  if (size.value_or(0) % divisor != 0) fail("{}: {} does not divide {}.", op, divisor, size);
  return floor_div(size, divisor);
}

}  // namespace

Tensor crop_to_bounding_box(const Tensor& images, const Dim& top, const Dim& left,
                            const Dim& height, const Dim& width) {
  check_images("crop_to_bounding_box", images);
  if (is_negative(top) || is_negative(left) || is_negative(height - 1) || is_negative(width - 1) ||
      is_negative(images.dim(-3) - top - height) || is_negative(images.dim(-2) - left - width)) {
    fail(ErrorKind::Value, "crop_to_bounding_box: ({}, {}) pixels from ({}, {}) do not fit in {}.",
         height, width, top, left, images.shape());
  }
  return strided_slice(images,
                       {ellipsis, Index::block(top, height), Index::block(left, width), Slice{}});
}

Tensor pad_to_bounding_box(const Tensor& images, const Dim& top, const Dim& left, const Dim& height,
                           const Dim& width) {
  return as_batch("pad_to_bounding_box", images, [&](const Tensor& batch) {
    const Dim bottom = height - top - batch.dim(1), right = width - left - batch.dim(2);
    if (is_negative(top) || is_negative(left) || is_negative(bottom) || is_negative(right)) {
      fail(ErrorKind::Value, "pad_to_bounding_box: {} from ({}, {}) does not fit in ({}, {}).",
           images.shape(), top, left, height, width);
    }
    return reshape(pad(batch, {0, top, left, 0}, {0, bottom, right, 0}),
                   replace_axes(batch.shape(), 1, 3, {height, width}));
  });
}

Tensor resize_with_crop_or_pad(const Tensor& images, const Dim& height, const Dim& width) {
  check_images("resize_with_crop_or_pad", images);
  const Dim rows = images.dim(-3), columns = images.dim(-2);
  const auto margin = [](const Dim& excess) { return max_dim(floor_div(excess, 2), 0); };
  const Tensor cropped =
      crop_to_bounding_box(with_late_least_sizes(images, {1, 1, 0}), margin(rows - height),
                           margin(columns - width), min_dim(rows, height), min_dim(columns, width));
  return pad_to_bounding_box(cropped, margin(height - rows), margin(width - columns), height,
                             width);
}

Tensor central_crop(const Tensor& images, const Tensor& fraction) {
  check_images("central_crop", images);
  if (!fraction.is_symbolic() && !(fraction.item() > 0 && fraction.item() <= 1)) {
    fail(ErrorKind::Value, "central_crop: the fraction {} is not in (0, 1].", fraction.item());
  }
  const auto margin = [&](int axis) {
    const Dim size = images.dim(axis);
    if (size.known() && !fraction.is_symbolic()) {
      const auto whole = static_cast<double>(size.value());
      return Dim(static_cast<int64_t>((whole - whole * fraction.item()) / 2));
    }
    const Tensor whole = cast(dim_tensor(size, int64), float64);
    return whole_size((whole - whole * cast(fraction, float64)) / 2);
  };
  const Dim top = margin(-3), left = margin(-2);
  return crop_to_bounding_box(images, top, left, images.dim(-3) - top * 2,
                              images.dim(-2) - left * 2);
}

Tensor random_crop(const Tensor& x, const Shape& size, const Tensor& key) {
  bool fits = !x.shape().has_rank() || x.rank() == size.rank();
  Shape places;
  for (int axis = 0; fits && axis < size.rank(); ++axis) {
    places.push_back(x.dim(axis) - size[axis] + 1);
    fits = places[axis].value_or(1) > 0 && !is_negative(size[axis]);
  }
  if (!fits) fail("random_crop: a block of {} does not fit in {}.", size, x.shape());
  const Tensor draws = random_bits({size.rank()}, int64, key_or_next(key, x));
  return slice(x, (draws % shape_tensor(places, int64)).as_shape(), size);
}

Crop sample_distorted_bounding_box(const Tensor& image_size, const Tensor& boxes,
                                   const CropConstraints& constraints, const Tensor& key) {
  const CropConstraints& c = constraints;
  if (!(c.min_aspect_ratio > 0 && c.max_aspect_ratio > 0 && c.min_area > 0 && c.max_area <= 1 &&
        c.max_attempts > 0)) {
    fail(
        "sample_distorted_bounding_box: the ratios, areas and attempts must be positive, and the "
        "areas at most 1.");
  }
  const Tensor draws =
      random_uniform({c.max_attempts, 4}, 0, 1, float32, key_or_next(key, image_size));
  const Outputs crop = dispatch_all(kSampleCrop, {image_size, boxes, draws},
                                    {real_attr(c.min_object_covered), real_attr(c.min_aspect_ratio),
                                     real_attr(c.max_aspect_ratio), real_attr(c.min_area),
                                     real_attr(c.max_area), c.use_image_if_no_boxes});
  const Tensor corners = stack({crop[0], crop[0] + crop[1]}) / cast(image_size, float64);
  return {cast(crop[0], image_size.dtype()), cast(crop[1], image_size.dtype()),
          reshape(cast(slice_axis(corners, 1, 0, 2), float32), {1, 1, 4})};
}

Tensor flip_left_right(const Tensor& images) { return flipped("flip_left_right", images, -2); }
Tensor flip_up_down(const Tensor& images) { return flipped("flip_up_down", images, -3); }

Tensor random_flip_left_right(const Tensor& images, const Tensor& key) {
  return flipped_at_random("random_flip_left_right", images, -2, key);
}

Tensor random_flip_up_down(const Tensor& images, const Tensor& key) {
  return flipped_at_random("random_flip_up_down", images, -3, key);
}

Tensor transpose(const Tensor& images) {
  check_images("image.transpose", images);
  return swap_axes(images, -3, -2);
}

Tensor rot90(const Tensor& images, const Tensor& quarters) {
  check_images("rot90", images);
  check_dtype("rot90", quarters.dtype(), kIntegerTypes);
  const auto turned = [&](int64_t count) {
    if (count == 0) return identity(images);
    if (count == 2) return reverse(images, {-3, -2});
    // A graph gets ops that can be saved and exported.
    if (!builder_for(Outputs{images, quarters})) return dispatch(kQuarterTurn, {images}, {count});
    return reverse(image::transpose(images), {count == 1 ? -3 : -2});
  };
  if (!quarters.is_symbolic()) return turned(quarters.item<int64_t>() & 3);
  // A graph does not know the count yet, so it picks among all four.
  std::vector<Tensor> choices;
  for (int count = 0; count < 4; ++count) choices.push_back(reshape(turned(count), {-1}));
  const Dim rows = images.dim(-3), columns = images.dim(-2);
  const Dim shift = rows == columns ? Dim(0) : (columns - rows) * (quarters % 2).element_as_dim();
  const int rank = images.rank();
  return reshape(gather(stack(choices), quarters % 4),
                 replace_axes(images.shape(), rank - 3, rank - 1, {rows + shift, columns - shift}));
}

Tensor extract_patches(const Tensor& images, const Shape& sizes, const Shape& strides,
                       const Shape& rates, Padding padding) {
  check_rank("extract_patches", "images", images, 4);
  Tensor windows = images;
  // Going from the last axis back leaves the earlier one where it was.
  for (int axis = 2; axis >= 1; --axis) {
    const Window window{sizes[axis - 1], strides[axis - 1].value(), rates[axis - 1].value(),
                        padding};
    const WindowPlacement placed = place_window("extract_patches", images.dim(axis), window);
    if (window.size == window.stride && window.dilation == 1 && padding == Padding::Valid) {
      const Dim used = placed.outputs * window.size;
      if (!(used == images.dim(axis))) windows = slice_axis(windows, axis, 0, used);
      windows = reshape(
          windows, replace_axes(windows.shape(), axis, axis + 1, {placed.outputs, window.size}));
      continue;
    }
    if (padding != Padding::Valid) {
      Shape before, after;
      for (int i = 0; i < windows.rank(); ++i) {
        before.push_back(i == axis ? placed.before : 0);
        after.push_back(i == axis ? placed.after : 0);
      }
      windows = pad(windows, before, after);
    }
    const Tensor positions = expand_dims(range(placed.outputs) * window.stride, 1) +
                             range(window.size) * window.dilation;
    windows = gather_unchecked(windows, positions, axis, 0);
  }
  return reshape(swap_axes(windows, 2, 3),
                 {images.dim(0), windows.dim(1), windows.dim(3), sizes.size() * images.dim(3)});
}

Tensor space_to_depth(const Tensor& images, int64_t block_size) {
  check_block_size("space_to_depth", images, block_size);
  Shape whole_blocks = images.shape();
  for (int axis : {1, 2}) {
    whole_blocks.set(axis,
                     divided_exactly("space_to_depth", images.dim(axis), block_size) * block_size);
  }
  return extract_patches(with_late_size_checks(images, whole_blocks), {block_size, block_size},
                         {block_size, block_size});
}

Tensor depth_to_space(const Tensor& images, int64_t block_size) {
  check_block_size("depth_to_space", images, block_size);
  const Dim channels =
      divided_exactly("depth_to_space", images.dim(3), (Dim(block_size) * block_size).value());
  const Shape blocks = replace_axes(images.shape(), 3, 4, {block_size, channels * block_size});
  return reshape(swap_axes(reshape(images, blocks), 2, 3),
                 {images.dim(0), images.dim(1) * block_size, images.dim(2) * block_size, channels});
}

}  // namespace ef::image
