"""Random numbers. An integer `seed` always gives the same ones, and a SeedGenerator new ones."""

import numbers
import operator
from typing import Any

from eagerflow import _core, dtypes, nest
from eagerflow._core import Tensor
from eagerflow.keras.ops._promotion import convert_to_tensor, dtype_or_floatx

__all__ = [
    "SeedGenerator",
    "beta",
    "binomial",
    "categorical",
    "dropout",
    "gamma",
    "normal",
    "randint",
    "shuffle",
    "truncated_normal",
    "uniform",
]


class SeedGenerator:
    """A stream of seeds: each draw that is given it takes the next."""

    def __init__(self, seed: int | None = None, name: str | None = None) -> None:
        if seed is not None and not isinstance(seed, numbers.Integral):
            raise ValueError(f"SeedGenerator: the seed must be an integer, but is {seed!r}.")
        self.name = name or "seed_generator"
        self._initial_seed = seed
        self._stream = _core.random_stream(seed)

    @property
    def state(self) -> Tensor:
        """The seed, and how many draws were made."""
        return _core.constant(self._stream.state(), dtypes.int64)

    def next(self) -> Tensor:
        """A seed that no earlier draw had."""
        return self._stream.next_key()

    def get_config(self) -> dict[str, Any]:
        """The arguments that make a generator which starts as this one did."""
        return {"seed": self._initial_seed}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "SeedGenerator":
        """The inverse of `get_config`."""
        return cls(**config)

    def _checkpoint_state(self) -> Tensor:
        return self.state

    def _restore_checkpoint_state(self, state: Any) -> None:
        self._stream.reset(*map(int, state))

    def __getstate__(self) -> tuple[Any, ...]:
        return self._initial_seed, self.name, self._stream.state()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._initial_seed, self.name, (seed, counter) = state
        self._stream = _core.random_stream(seed)
        self._stream.reset(seed, counter)


def _key(seed: Any, *operands: Any) -> Any:
    if isinstance(seed, SeedGenerator):
        return seed.next()
    if seed is None:
        symbolic = filter(_core.is_symbolic_tensor, nest.flatten(operands))
        return _core.next_random_key(None, next(symbolic, None))
    return (
        seed if _core.is_tensor(seed) else _core.constant([operator.index(seed), 0], dtypes.int64)
    )


def normal(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Tensor:
    """Normally distributed values."""
    return _core.stateless_normal(shape, _key(seed, shape), mean, stddev, dtype_or_floatx(dtype))


def truncated_normal(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Tensor:
    """Normally distributed values within two standard deviations of the mean."""
    return _core.stateless_truncated_normal(
        shape, _key(seed, shape), mean, stddev, dtype_or_floatx(dtype)
    )


def uniform(
    shape: Any, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Tensor:
    """Floats in [minval, maxval)."""
    dtype = dtype_or_floatx(dtype)
    if not dtype.is_floating:
        raise ValueError(f"uniform: the dtype must be a float, not {dtype.name}. Use `randint`.")
    low, high = (convert_to_tensor(x, dtype) for x in (minval, maxval))
    return _core.stateless_uniform(shape, _key(seed, shape), low, high, dtype)


def randint(shape: Any, minval: Any, maxval: Any, dtype: Any = "int32", seed: Any = None) -> Tensor:
    """Integers in [minval, maxval)."""
    low, high = (convert_to_tensor(x, dtypes.int64) for x in (minval, maxval))
    return _core.cast(
        _core.stateless_uniform(shape, _key(seed, shape), low, high, dtypes.int64), dtype
    )


def categorical(logits: Any, num_samples: Any, dtype: Any = "int32", seed: Any = None) -> Tensor:
    """`num_samples` classes for each row of logits."""
    return _core.cast(_core.stateless_categorical(logits, num_samples, _key(seed, logits)), dtype)


def gamma(shape: Any, alpha: Any, dtype: Any = None, seed: Any = None) -> Tensor:
    """Gamma-distributed values, with rate 1."""
    return _core.stateless_gamma(shape, _key(seed, shape), alpha, dtype=dtype_or_floatx(dtype))


def beta(shape: Any, alpha: Any, beta: Any, dtype: Any = None, seed: Any = None) -> Tensor:
    """Beta-distributed values."""
    keys = _core.split_seed(_key(seed, shape))
    first, second = gamma(shape, alpha, dtype, keys[0]), gamma(shape, beta, dtype, keys[1])
    return first / (first + second)


def binomial(
    shape: Any, counts: Any, probabilities: Any, dtype: Any = None, seed: Any = None
) -> Tensor:
    """The number of successes among `counts` trials."""
    trials, chances = (convert_to_tensor(x, dtypes.float64) for x in (counts, probabilities))
    return _core.stateless_binomial(
        shape, _key(seed, shape), trials, chances, dtype_or_floatx(dtype)
    )


def shuffle(x: Any, axis: int = 0, seed: Any = None) -> Tensor:
    """The slices along `axis`, in a random order."""
    order = _core.stateless_shuffle(_core.range(_core.shape(x)[axis]), _key(seed, x))
    return _core.gather(x, order, axis=axis)


def dropout(inputs: Any, rate: Any, noise_shape: Any = None, seed: Any = None) -> Tensor:
    """Zeroes each element with probability `rate`, and scales up the others."""
    return _core.stateless_dropout(inputs, rate, _key(seed, inputs), noise_shape)
