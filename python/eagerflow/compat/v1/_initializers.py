"""TensorFlow 1's initializers, which have a dtype and draw new values on every use."""

from typing import Any

import eagerflow as tf
from eagerflow._core import Tensor
from eagerflow._typing import DTypeLike, ShapeLike

__all__ = [
    "constant_initializer",
    "glorot_normal_initializer",
    "glorot_uniform_initializer",
    "ones_initializer",
    "orthogonal_initializer",
    "random_normal_initializer",
    "random_uniform_initializer",
    "truncated_normal_initializer",
    "variance_scaling_initializer",
    "zeros_initializer",
]


class _Initializer:
    def __init__(self, dtype: DTypeLike, **options: Any) -> None:
        self.dtype = dtype
        self._options = options

    def __call__(
        self, shape: ShapeLike, dtype: DTypeLike | None = None, partition_info: None = None
    ) -> Tensor:
        """A tensor of this shape."""
        return self._make(shape, self.dtype if dtype is None else dtype)

    def _make(self, shape: ShapeLike, dtype: DTypeLike) -> Tensor:
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        """The arguments that make the same initializer."""
        return {**self._options, "dtype": tf.as_dtype(self.dtype).name}


class zeros_initializer(_Initializer):
    """Zeros."""

    def __init__(self, dtype: DTypeLike = "float32") -> None:
        super().__init__(dtype)

    def _make(self, shape: ShapeLike, dtype: DTypeLike) -> Tensor:
        return tf.zeros(shape, dtype)


class ones_initializer(zeros_initializer):
    """Ones."""

    def _make(self, shape: ShapeLike, dtype: DTypeLike) -> Tensor:
        return tf.ones(shape, dtype)


class constant_initializer(_Initializer):
    """One value everywhere, or a value for each element."""

    def __init__(
        self, value: Any = 0, dtype: DTypeLike = "float32", verify_shape: bool = False
    ) -> None:
        super().__init__(dtype, value=value, verify_shape=verify_shape)

    def _make(self, shape: ShapeLike, dtype: DTypeLike) -> Tensor:
        if self._options["verify_shape"]:
            return tf.ensure_shape(tf.constant(self._options["value"], dtype), shape)
        return tf.constant(self._options["value"], dtype, shape)


class random_normal_initializer(_Initializer):
    """Draws from a normal distribution."""

    def __init__(
        self,
        mean: float = 0.0,
        stddev: float = 1.0,
        seed: int | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype, mean=mean, stddev=stddev, seed=seed)

    def _make(self, shape: ShapeLike, dtype: DTypeLike) -> Tensor:
        return tf.random.normal(shape, dtype=dtype, **self._options)


class truncated_normal_initializer(random_normal_initializer):
    """Draws from a normal distribution, within two standard deviations of the mean."""

    def _make(self, shape: ShapeLike, dtype: DTypeLike) -> Tensor:
        return tf.random.truncated_normal(shape, dtype=dtype, **self._options)


class random_uniform_initializer(_Initializer):
    """Draws uniformly from [minval, maxval); for floats, `maxval` is 1 by default."""

    def __init__(
        self,
        minval: float = 0,
        maxval: float | None = None,
        seed: int | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype, minval=minval, maxval=maxval, seed=seed)

    def _make(self, shape: ShapeLike, dtype: DTypeLike) -> Tensor:
        return tf.random.uniform(shape, dtype=dtype, **self._options)


class _KerasInitializer(_Initializer):
    _keras_class = ""

    def _make(self, shape: ShapeLike, dtype: DTypeLike) -> Tensor:
        initializer = getattr(tf.keras.initializers, self._keras_class)(**self._options)
        value: Tensor = initializer(shape, dtype=dtype)
        return value


class glorot_uniform_initializer(_KerasInitializer):
    """Draws uniformly, with a variance of 2 / (fan_in + fan_out)."""

    _keras_class = "GlorotUniform"

    def __init__(self, seed: int | None = None, dtype: DTypeLike = "float32") -> None:
        super().__init__(dtype, seed=seed)


class glorot_normal_initializer(glorot_uniform_initializer):
    """Draws from a truncated normal distribution with a variance of 2 / (fan_in + fan_out)."""

    _keras_class = "GlorotNormal"


class variance_scaling_initializer(_KerasInitializer):
    """Draws with a variance of `scale` over the fan that `mode` names."""

    _keras_class = "VarianceScaling"

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype, scale=scale, mode=mode, distribution=distribution, seed=seed)


class orthogonal_initializer(_KerasInitializer):
    """Draws a matrix with orthogonal rows or columns."""

    _keras_class = "Orthogonal"

    def __init__(
        self, gain: float = 1.0, seed: int | None = None, dtype: DTypeLike = "float32"
    ) -> None:
        super().__init__(dtype, gain=gain, seed=seed)
