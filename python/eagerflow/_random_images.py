"""Random changes to images. A stateless form takes a `seed` of two integers."""

from collections.abc import Callable, Sequence
from typing import Any

from eagerflow import _core
from eagerflow._core import Tensor
from eagerflow._core import next_random_key as _key
from eagerflow._typing import ShapeLike, TensorLike


def _adjusted(
    adjust: Callable[[Any, Any], Tensor], image: TensorLike, low: float, high: float, seed: Any
) -> Tensor:
    if low > high:
        raise ValueError(f"{adjust.__name__}: the range from {low} to {high} is empty.")
    return adjust(image, _core.stateless_uniform([], seed, low, high))


def _scaled(
    adjust: Callable[[Any, Any], Tensor], image: TensorLike, low: float, high: float, seed: Any
) -> Tensor:
    if low < 0:
        raise ValueError(f"{adjust.__name__}: `lower` must not be negative, but is {low}.")
    return _adjusted(adjust, image, low, high, seed)


def stateless_random_brightness(image: TensorLike, max_delta: float, seed: TensorLike) -> Tensor:
    """`adjust_brightness` by at most `max_delta` either way."""
    return _adjusted(_core.adjust_brightness, image, -max_delta, max_delta, seed)


def stateless_random_contrast(
    image: TensorLike, lower: float, upper: float, seed: TensorLike
) -> Tensor:
    """`adjust_contrast` by a factor between `lower` and `upper`."""
    return _scaled(_core.adjust_contrast, image, lower, upper, seed)


def stateless_random_hue(image: TensorLike, max_delta: float, seed: TensorLike) -> Tensor:
    """`adjust_hue` by at most `max_delta`, which is at most 0.5, either way."""
    if max_delta > 0.5:
        raise ValueError(f"random_hue: max_delta must be at most 0.5, but is {max_delta}.")
    return _adjusted(_core.adjust_hue, image, -max_delta, max_delta, seed)


def stateless_random_saturation(
    image: TensorLike, lower: float, upper: float, seed: TensorLike | None = None
) -> Tensor:
    """`adjust_saturation` by a factor between `lower` and `upper`."""
    return _scaled(_core.adjust_saturation, image, lower, upper, seed)


def stateless_random_flip_left_right(image: TensorLike, seed: TensorLike) -> Tensor:
    """Mirrors each image along its width, with probability one half."""
    return _core.random_flip_left_right(image, _core.random_key(seed))


def stateless_random_flip_up_down(image: TensorLike, seed: TensorLike) -> Tensor:
    """Mirrors each image along its height, with probability one half."""
    return _core.random_flip_up_down(image, _core.random_key(seed))


def stateless_random_crop(
    value: TensorLike, size: ShapeLike, seed: TensorLike, name: str | None = None
) -> Tensor:
    """A block of shape `size`, at a random place."""
    return _core.random_crop(value, size, _core.random_key(seed))


def stateless_sample_distorted_bounding_box(
    image_size: TensorLike,
    bounding_boxes: TensorLike,
    seed: TensorLike,
    min_object_covered: float = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The `begin` and `size` for `tf.slice`, and the box, of a random crop within the limits."""
    narrowest, widest = (0.75, 1.33) if aspect_ratio_range is None else aspect_ratio_range
    smallest, largest = (0.05, 1) if area_range is None else area_range
    limits = [min_object_covered, narrowest, widest, smallest, largest]
    attempts = 100 if max_attempts is None else max_attempts
    use_image, key = bool(use_image_if_no_bounding_boxes), _core.random_key(seed)
    return tuple(_core.sample_crop(image_size, bounding_boxes, limits, attempts, use_image, key))


def random_brightness(image: TensorLike, max_delta: float, seed: int | None = None) -> Tensor:
    """`adjust_brightness` by at most `max_delta` either way."""
    return stateless_random_brightness(image, max_delta, _key(seed, image))


def random_contrast(
    image: TensorLike, lower: float, upper: float, seed: int | None = None
) -> Tensor:
    """`adjust_contrast` by a factor between `lower` and `upper`."""
    return stateless_random_contrast(image, lower, upper, _key(seed, image))


def random_hue(image: TensorLike, max_delta: float, seed: int | None = None) -> Tensor:
    """`adjust_hue` by at most `max_delta`, which is at most 0.5, either way."""
    return stateless_random_hue(image, max_delta, _key(seed, image))


def random_saturation(
    image: TensorLike, lower: float, upper: float, seed: int | None = None
) -> Tensor:
    """`adjust_saturation` by a factor between `lower` and `upper`."""
    return stateless_random_saturation(image, lower, upper, _key(seed, image))


def random_flip_left_right(image: TensorLike, seed: int | None = None) -> Tensor:
    """Mirrors each image along its width, with probability one half."""
    return stateless_random_flip_left_right(image, _key(seed, image))


def random_flip_up_down(image: TensorLike, seed: int | None = None) -> Tensor:
    """Mirrors each image along its height, with probability one half."""
    return stateless_random_flip_up_down(image, _key(seed, image))


def random_crop(
    value: TensorLike, size: ShapeLike, seed: int | None = None, name: str | None = None
) -> Tensor:
    """A block of shape `size`, at a random place."""
    return stateless_random_crop(value, size, _key(seed, value))


def sample_distorted_bounding_box(
    image_size: TensorLike,
    bounding_boxes: TensorLike,
    seed: int = 0,
    min_object_covered: float = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The `begin` and `size` for `tf.slice`, and the box, of a random crop within the limits."""
    return stateless_sample_distorted_bounding_box(
        image_size,
        bounding_boxes,
        _key(seed or None, image_size),
        min_object_covered,
        aspect_ratio_range,
        area_range,
        max_attempts,
        use_image_if_no_bounding_boxes,
    )
