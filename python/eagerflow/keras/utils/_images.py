"""Between Pillow's images, arrays and files."""

import io
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eagerflow import _arguments
from eagerflow.keras import backend

_CHANNELS = {"grayscale": 1, "rgb": 3, "rgba": 4}
_PILLOW_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_INTERPOLATIONS = ("nearest", "bilinear", "bicubic", "hamming", "box", "lanczos")


def _pillow() -> Any:
    try:
        from PIL import Image
    except ImportError:
        raise ImportError("This needs Pillow: pip install 'eagerflow[images]'") from None
    return Image


def channels_of(color_mode: str) -> int:
    """The number of channels that a `color_mode` has."""
    _arguments.check_choice("load_img", _CHANNELS, color_mode=color_mode)
    return _CHANNELS[color_mode]


def load_img(
    path: Any,
    color_mode: str = "rgb",
    target_size: Any = None,
    interpolation: str = "nearest",
    keep_aspect_ratio: bool = False,
    grayscale: bool = False,
) -> Any:
    """A Pillow image from a path or a BytesIO, resized to `target_size`: (height, width).

    With `keep_aspect_ratio`, its centre is cut out first, so that it is not distorted.
    """
    pillow = _pillow()
    mode = _PILLOW_MODES[1 if grayscale else channels_of(color_mode)]
    source = path if isinstance(path, io.BytesIO) else os.fsdecode(path)
    with pillow.open(source) as image:
        try:
            image.load()
        except OSError as error:
            raise OSError(f"load_img: {source!r} is damaged: {error}") from error
    if image.mode != mode and not (mode == "L" and image.mode in ("I", "I;16")):
        if image.mode == "I;16":  # Pillow would clip the values instead of scaling them
            image = pillow.fromarray((np.asarray(image) >> 8).astype("uint8"))
        image = image.convert(mode)
    if target_size is None or image.size == (target_size[1], target_size[0]):
        return image
    _arguments.check_choice("load_img", _INTERPOLATIONS, interpolation=interpolation)
    height, width = target_size[0], target_size[1]
    box = None
    if keep_aspect_ratio:
        rows = min(image.height, image.width * height // width)
        columns = min(image.width, image.height * width // height)
        top, left = (image.height - rows) // 2, (image.width - columns) // 2
        box = left, top, left + columns, top + rows
    return image.resize((width, height), pillow.Resampling[interpolation.upper()], box)


def img_to_array(img: Any, data_format: str | None = None, dtype: Any = None) -> NDArray[Any]:
    """An image as an array with an axis of channels."""
    pixels = np.asarray(img, dtype or backend.floatx())
    if pixels.ndim not in (2, 3):
        raise ValueError(f"img_to_array: an image has 2 or 3 axes, but this is {pixels.shape}.")
    pixels = np.atleast_3d(pixels)
    return (
        pixels.transpose(2, 0, 1)
        if _arguments.is_channels_first("img_to_array", data_format)
        else pixels
    )


def array_to_img(
    x: Any, data_format: str | None = None, scale: bool = True, dtype: Any = None
) -> Any:
    """An array as a Pillow image. With `scale`, its values are stretched over [0, 255]."""
    pixels = np.asarray(x, dtype or backend.floatx())
    if pixels.ndim == 3 and _arguments.is_channels_first("array_to_img", data_format):
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim != 3 or pixels.shape[2] not in _PILLOW_MODES:
        raise ValueError(
            f"array_to_img: expected 3 axes and 1, 3 or 4 channels, but got {np.shape(x)}."
        )
    if scale:
        pixels = pixels - pixels.min()
        pixels = pixels / (pixels.max() or 1) * 255
    if pixels.shape[2] == 1:
        return _pillow().fromarray(
            pixels[..., 0].astype("int32" if pixels.max() > 255 else "uint8")
        )
    return _pillow().fromarray(pixels.astype("uint8"))


def save_img(
    path: Any,
    x: Any,
    data_format: str | None = None,
    file_format: str | None = None,
    scale: bool = True,
    **kwargs: Any,
) -> None:
    """Saves an array as an image. JPEG drops an alpha channel. `kwargs` go to Pillow's `save`."""
    image = array_to_img(x, data_format, scale)
    named = os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else ""
    if (file_format or named.rpartition(".")[2]).lower() in ("jpg", "jpeg"):
        file_format = "jpeg"
        image = image.convert("RGB") if image.mode == "RGBA" else image
    image.save(path, format=file_format, **kwargs)
