"""Keras 2's image augmentation."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eagerflow import _arguments, _core
from eagerflow._graph.graphs import init_scope
from eagerflow.keras import backend
from eagerflow.keras.preprocessing._image_batches import (
    DataFrameIterator,
    DirectoryIterator,
    NumpyArrayIterator,
)

_EPSILON = 1e-6


def _random_shift(choices: Any, size: int) -> float:
    """A float is a bound; an integer or a list gives whole choices. Below 1, it is a share."""
    if not np.any(choices):
        return 0
    if isinstance(choices, float | np.floating):
        shift = np.random.uniform(-choices, choices)
    else:
        shift = np.random.choice(choices) * np.random.choice([-1, 1])
    return float(shift * size if np.max(choices) < 1 else shift)


def _random_within(bound: float) -> float:
    return np.random.uniform(-bound, bound) if bound else 0


def _affine_matrix(given: dict[str, Any], height: int, width: int) -> NDArray[Any]:
    """Maps an output pixel's (column, row, 1) to where it is taken from."""

    def shift(x: float, y: float) -> NDArray[Any]:
        return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])

    turn, shear = math.radians(given.get("theta", 0)), math.radians(given.get("shear", 0))
    cos, sin = math.cos(turn), math.sin(turn)
    # Keras pairs the height with the columns here.
    x, y = (height - 1) / 2, (width - 1) / 2
    matrix: NDArray[Any] = (
        shift(x, y)
        @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        @ shift(given.get("tx", 0), given.get("ty", 0))
        @ np.array([[1, -math.sin(shear), 0], [0, math.cos(shear), 0], [0, 0, 1]])
        @ np.diag([given.get("zx", 1), given.get("zy", 1), 1])
        @ shift(-x, -y)
    )
    return matrix


def _brightened(image: Any, factor: float) -> Any:
    """Works on whole values in [0, 255], to which other ranges are mapped and back."""
    low, high = float(_core.reduce_min(image)), float(_core.reduce_max(image))
    offset, unit = (low, (high - low) / 255 or 1) if low < 0 or high > 255 else (0, 1)
    scaled = _core.floor((image - offset) / unit) * factor
    return _core.floor(_core.clip_by_value(scaled, 0, 255)) * unit + offset


class ImageDataGenerator:
    """Makes batches of images that are changed at random, and then normalised.

    Angles are in degrees. The `featurewise` options and `zca_whitening` need `fit` first.
    """

    def __init__(
        self,
        featurewise_center: bool = False,
        samplewise_center: bool = False,
        featurewise_std_normalization: bool = False,
        samplewise_std_normalization: bool = False,
        zca_whitening: bool = False,
        zca_epsilon: float = 1e-6,
        rotation_range: float = 0,
        width_shift_range: Any = 0.0,
        height_shift_range: Any = 0.0,
        brightness_range: Sequence[float] | None = None,
        shear_range: float = 0.0,
        zoom_range: Any = 0.0,
        channel_shift_range: float = 0.0,
        fill_mode: str = "nearest",
        cval: float = 0.0,
        horizontal_flip: bool = False,
        vertical_flip: bool = False,
        rescale: float | None = None,
        preprocessing_function: Callable[[Any], Any] | None = None,
        data_format: str | None = None,
        validation_split: float = 0.0,
        interpolation_order: int = 1,
        dtype: Any = None,
    ) -> None:
        if validation_split and not 0 < validation_split < 1:
            raise ValueError(f"`validation_split` must be between 0 and 1: {validation_split}.")
        if np.shape(zoom_range) not in ((), (2,)):
            raise ValueError(f"`zoom_range` must be a number or a pair, but it is {zoom_range}.")
        if brightness_range is not None and np.shape(brightness_range) != (2,):
            raise ValueError(f"`brightness_range` must be a pair, but it is {brightness_range}.")
        if interpolation_order not in (0, 1):
            raise NotImplementedError("`interpolation_order` above 1 is not implemented.")
        self.featurewise_std_normalization = featurewise_std_normalization and not zca_whitening
        self.featurewise_center = (
            featurewise_center or featurewise_std_normalization or zca_whitening
        )
        self.samplewise_std_normalization = samplewise_std_normalization
        self.samplewise_center = samplewise_center or samplewise_std_normalization
        self.zca_whitening, self.zca_epsilon = zca_whitening, zca_epsilon
        self.rotation_range, self.shear_range = rotation_range, shear_range
        self.width_shift_range, self.height_shift_range = width_shift_range, height_shift_range
        self.zoom_range = (
            list(zoom_range) if np.ndim(zoom_range) else [1 - zoom_range, 1 + zoom_range]
        )
        self.brightness_range, self.channel_shift_range = brightness_range, channel_shift_range
        self.fill_mode, self.cval, self.interpolation_order = fill_mode, cval, interpolation_order
        self.horizontal_flip, self.vertical_flip = horizontal_flip, vertical_flip
        self.rescale, self.preprocessing_function = rescale, preprocessing_function
        self._first = _arguments.is_channels_first("ImageDataGenerator", data_format)
        self.data_format = "channels_first" if self._first else "channels_last"
        self.dtype = dtype or backend.floatx()
        self._validation_split = validation_split or 0.0
        self.mean: Any = None
        self.std: Any = None
        self.zca_whitening_matrix: Any = None

    def flow(
        self,
        x: Any,
        y: Any = None,
        batch_size: int = 32,
        shuffle: bool = True,
        sample_weight: Any = None,
        seed: int | None = None,
        save_to_dir: Any = None,
        save_prefix: str = "",
        save_format: str = "png",
        ignore_class_split: bool = False,
        subset: str | None = None,
    ) -> NumpyArrayIterator:
        """Batches from arrays. `x` may be (images, other inputs)."""
        return NumpyArrayIterator(locals())

    def flow_from_directory(
        self,
        directory: Any,
        target_size: Sequence[int] = (256, 256),
        color_mode: str = "rgb",
        classes: Sequence[str] | None = None,
        class_mode: str | None = "categorical",
        batch_size: int = 32,
        shuffle: bool = True,
        seed: int | None = None,
        save_to_dir: Any = None,
        save_prefix: str = "",
        save_format: str = "png",
        follow_links: bool = False,
        subset: str | None = None,
        interpolation: str = "nearest",
        keep_aspect_ratio: bool = False,
    ) -> DirectoryIterator:
        """Batches from a folder that has a subfolder of images for each class."""
        return DirectoryIterator(locals())

    def flow_from_dataframe(
        self,
        dataframe: Any,
        directory: Any = None,
        x_col: str = "filename",
        y_col: Any = "class",
        weight_col: str | None = None,
        target_size: Sequence[int] = (256, 256),
        color_mode: str = "rgb",
        classes: Sequence[str] | None = None,
        class_mode: str | None = "categorical",
        batch_size: int = 32,
        shuffle: bool = True,
        seed: int | None = None,
        save_to_dir: Any = None,
        save_prefix: str = "",
        save_format: str = "png",
        subset: str | None = None,
        interpolation: str = "nearest",
        validate_filenames: bool = True,
        **kwargs: Any,
    ) -> DataFrameIterator:
        """Batches from a table of file names and targets. As in Keras, `kwargs` mean nothing."""
        return DataFrameIterator(locals())

    def get_random_transform(self, img_shape: Sequence[int], seed: int | None = None) -> Any:
        """Draws, from NumPy's global generator, a dict for `apply_transform`."""
        if seed is not None:
            np.random.seed(seed)
        height, width = img_shape[1:] if self._first else img_shape[:2]
        drawn: dict[str, Any] = {
            "theta": _random_within(self.rotation_range),
            "tx": _random_shift(self.height_shift_range, height),
            "ty": _random_shift(self.width_shift_range, width),
            "shear": _random_within(self.shear_range),
        }
        low, high = self.zoom_range
        drawn["zx"], drawn["zy"] = (1, 1) if low == high == 1 else np.random.uniform(low, high, 2)
        drawn["flip_horizontal"] = np.random.random() < 0.5 and self.horizontal_flip
        drawn["flip_vertical"] = np.random.random() < 0.5 and self.vertical_flip
        drawn["channel_shift_intensity"] = _random_within(self.channel_shift_range) or None
        bounds = self.brightness_range
        drawn["brightness"] = None if bounds is None else np.random.uniform(bounds[0], bounds[1])
        return drawn

    def apply_transform(self, x: Any, transform_parameters: dict[str, Any]) -> Any:
        """One image, turned, shifted, sheared, zoomed, flipped and lit as the dict says."""
        given, pixels = transform_parameters, np.asarray(x)
        warps = any(map(given.get, ("theta", "tx", "ty", "shear")))
        with init_scope():
            image = _core.convert_to_tensor(
                pixels, "float64" if pixels.dtype == float else "float32"
            )
            image = _core.transpose(image, [1, 2, 0]) if self._first else image
            if warps or given.get("zx", 1) != 1 or given.get("zy", 1) != 1:
                matrix = _affine_matrix(given, *image.shape[:2]).astype("float32").ravel()[:8]
                method = ("nearest", "bilinear")[self.interpolation_order]
                image = _core.projective_transform(image, matrix, method, self.fill_mode, self.cval)
            if (shift := given.get("channel_shift_intensity")) is not None:
                limits = _core.reduce_min(image), _core.reduce_max(image)
                image = _core.clip_by_value(image + float(shift), *limits)
            if given.get("flip_horizontal"):
                image = _core.flip_left_right(image)
            if given.get("flip_vertical"):
                image = _core.flip_up_down(image)
            if given.get("brightness") is not None:
                image = _brightened(image, float(given["brightness"]))
            image = _core.transpose(image, [2, 0, 1]) if self._first else image
            return image.numpy().astype(pixels.dtype, copy=False)

    def random_transform(self, x: Any, seed: int | None = None) -> Any:
        """One image, changed at random."""
        return self.apply_transform(x, self.get_random_transform(x.shape, seed))

    def standardize(self, x: Any) -> Any:
        """Normalises an image or a batch, in place."""
        if self.preprocessing_function:
            x = self.preprocessing_function(x)
        if self.featurewise_center and self.mean is None:
            warnings.warn("This ImageDataGenerator needs `fit` before it can center.", stacklevel=2)
        if not (self.rescale or self.samplewise_center or self.featurewise_center):
            return x
        with init_scope():
            image = _core.convert_to_tensor(np.asarray(x, self.dtype)) * (self.rescale or 1)
            if self.samplewise_center:
                image -= _core.reduce_mean(image)
            if self.samplewise_std_normalization:
                image /= _core.reduce_std(image) + _EPSILON
            if self.featurewise_center and self.mean is not None:
                image -= np.asarray(self.mean, self.dtype)
            if self.featurewise_std_normalization and self.std is not None:
                image /= np.asarray(self.std, self.dtype) + _EPSILON
            if self.zca_whitening and self.zca_whitening_matrix is not None:
                rows = _core.reshape(image, [-1, len(self.zca_whitening_matrix)])
                image = _core.reshape(rows @ self.zca_whitening_matrix, image.shape)
            if not isinstance(x, np.ndarray) or x.dtype.kind != "f" or not x.flags.writeable:
                return image.numpy()
            x[...] = image.numpy()
        return x

    def fit(self, x: Any, augment: bool = False, rounds: int = 1, seed: int | None = None) -> None:
        """Measures what the `featurewise` options and `zca_whitening` need, on sample images."""
        sample = np.asarray(x, self.dtype)
        if sample.ndim != 4:
            raise ValueError(f"fit: `x` must have 4 axes, but its shape is {sample.shape}.")
        if seed is not None:
            np.random.seed(seed)
        if augment:
            sample = np.stack([self.random_transform(one) for _ in range(rounds) for one in sample])
        axes = [0, 2, 3] if self._first else [0, 1, 2]
        with init_scope():
            images = _core.convert_to_tensor(sample) * (self.rescale or 1)
            if self.featurewise_center:
                self.mean = _core.reduce_mean(images, axes, keepdims=True).numpy()[0]
            if self.featurewise_std_normalization:
                self.std = _core.reduce_std(images, axes, keepdims=True).numpy()[0]
            if self.zca_whitening:
                rows = (images - self.mean).numpy().reshape(len(sample), -1)
                _, spreads, directions = np.linalg.svd(rows, full_matrices=False)
                scales = math.sqrt(len(rows)) / (spreads + self.zca_epsilon)
                self.zca_whitening_matrix = (directions.T * scales) @ directions
