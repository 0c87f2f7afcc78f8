"""Image ops, with Keras's argument names."""

from typing import Any

from eagerflow import _arguments, _core
from eagerflow._names import named
from eagerflow.keras.ops._arrays import moveaxis, shape
from eagerflow.keras.ops._promotion import Op, convert_to_tensor

__all__ = [
    "affine_transform",
    "crop_images",
    "extract_patches",
    "hsv_to_rgb",
    "pad_images",
    "resize",
    "rgb_to_grayscale",
    "rgb_to_hsv",
]


def _in_format(op: Op, images: Any, data_format: str | None) -> Any:
    if not _arguments.is_channels_first("ops.image", data_format):
        return op(convert_to_tensor(images))
    return moveaxis(op(moveaxis(images, -3, -1)), -1, -3)


def _conversion(op: Op) -> Op:
    return named(
        lambda images, data_format=None: _in_format(op, images, data_format),
        op.__name__,
        op.__doc__,
    )


rgb_to_grayscale = _conversion(_core.rgb_to_grayscale)
rgb_to_hsv, hsv_to_rgb = _conversion(_core.rgb_to_hsv), _conversion(_core.hsv_to_rgb)


def resize(
    images: Any,
    size: Any,
    interpolation: str = "bilinear",
    antialias: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    fill_mode: str = "constant",
    fill_value: float = 0.0,
    data_format: str | None = None,
) -> Any:
    """Images of `size`. They may first be cropped or padded to its proportions."""
    if fill_mode != "constant" or (crop_to_aspect_ratio and pad_to_aspect_ratio):
        raise ValueError("resize: choose either cropping, or padding with fill_mode='constant'.")

    def resized(x: Any) -> Any:
        if crop_to_aspect_ratio:
            x = _core.crop_to_proportions(x, size)
        if pad_to_aspect_ratio:
            x = _core.pad_to_proportions(x, size, fill_value)
        return _core.resize(x, size, interpolation, antialias=antialias)

    return _in_format(resized, images, data_format)


def affine_transform(
    images: Any,
    transform: Any,
    interpolation: str = "bilinear",
    fill_mode: str = "constant",
    fill_value: float = 0,
    data_format: str | None = None,
) -> Any:
    """Takes each pixel from where a projective transform of eight numbers sends its position."""
    return _in_format(
        lambda x: _core.projective_transform(x, transform, interpolation, fill_mode, fill_value),
        images,
        data_format,
    )


def extract_patches(
    images: Any,
    size: Any,
    strides: Any = None,
    dilation_rate: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
) -> Any:
    """Each window, flattened into the channels. By default the windows lie side by side."""
    sizes, steps, rates = (
        [1, *((v, v) if _arguments.is_integer(v) else v), 1]
        for v in (size, size if strides is None else strides, dilation_rate)
    )

    def patches(x: Any) -> Any:
        return (
            patches(x[None])[0]
            if len(x.shape) == 3
            else _core.extract_patches(x, sizes, steps, rates, padding)
        )

    return _in_format(patches, images, data_format)


def _first_and_size(before: Any, after: Any, target: Any, size: Any, sign: int) -> tuple[Any, Any]:
    if sum(value is None for value in (before, after, target)) != 1:
        raise ValueError("give two of the amounts at an axis's two ends and its target size.")
    if target is None:
        target = size + sign * (before + after)
    return sign * (target - size) - after if before is None else before, target


def _framing(
    op: Op, sign: int, images: Any, rows: Any, columns: Any, data_format: str | None
) -> Any:
    def framed(x: Any) -> Any:
        top, height = _first_and_size(rows[0], rows[1], rows[2], shape(x)[-3], sign)
        left, width = _first_and_size(columns[0], columns[1], columns[2], shape(x)[-2], sign)
        return op(x, top, left, height, width)

    return _in_format(framed, images, data_format)


def pad_images(
    images: Any,
    top_padding: Any = None,
    left_padding: Any = None,
    bottom_padding: Any = None,
    right_padding: Any = None,
    target_height: Any = None,
    target_width: Any = None,
    data_format: str | None = None,
) -> Any:
    """Surrounds with zeros. Each axis needs two of its three arguments."""
    rows, columns = (
        (top_padding, bottom_padding, target_height),
        (left_padding, right_padding, target_width),
    )
    return _framing(_core.pad_to_bounding_box, 1, images, rows, columns, data_format)


def crop_images(
    images: Any,
    top_cropping: Any = None,
    left_cropping: Any = None,
    bottom_cropping: Any = None,
    right_cropping: Any = None,
    target_height: Any = None,
    target_width: Any = None,
    data_format: str | None = None,
) -> Any:
    """Cuts off the margins. Each axis needs two of its three arguments."""
    rows, columns = (
        (top_cropping, bottom_cropping, target_height),
        (left_cropping, right_cropping, target_width),
    )
    return _framing(_core.crop_to_bounding_box, -1, images, rows, columns, data_format)
