"""`tf.image` with TensorFlow 1's resizing, which aligns the first pixels and not the edges."""

from collections.abc import Callable

import eagerflow as tf
from eagerflow import _core
from eagerflow._typing import ShapeLike, TensorLike
from eagerflow.compat import _inherit

resize_image_with_crop_or_pad = tf.image.resize_with_crop_or_pad
transpose_image = tf.image.transpose


def resize(
    images: TensorLike,
    size: ShapeLike,
    method: str | int = "bilinear",
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    """Images of `size`. With `align_corners`, the pixels at all four corners stay as they are."""
    named = (
        method if isinstance(method, str) else ("bilinear", "nearest", "bicubic", "area")[method]
    )
    if named == "area" and not align_corners:
        return tf.image.resize(images, size, named, preserve_aspect_ratio)
    return _core.resize_aligned(images, size, named, align_corners, preserve_aspect_ratio)


def _resizing(method: str) -> Callable[..., tf.Tensor]:
    def resize_by(
        images: TensorLike,
        size: ShapeLike,
        align_corners: bool = False,
        name: str | None = None,
        half_pixel_centers: bool = False,
    ) -> tf.Tensor:
        """`resize` by one method. `half_pixel_centers` aligns the edges, as TensorFlow 2 does."""
        if half_pixel_centers and align_corners:
            raise ValueError("resize: align_corners and half_pixel_centers exclude each other.")
        if half_pixel_centers:
            return tf.image.resize(images, size, method)
        return resize(images, size, method, align_corners)

    return resize_by


resize_images = resize
resize_bilinear = _resizing("bilinear")
resize_nearest_neighbor = _resizing("nearest")

__getattr__ = _inherit.inheriting(__name__, "image")
