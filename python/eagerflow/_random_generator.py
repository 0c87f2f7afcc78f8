"""tf.random.Generator."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, SupportsIndex

from eagerflow import _core, dtypes

if TYPE_CHECKING:
    from eagerflow._core import Tensor
    from eagerflow._typing import DTypeLike, ShapeLike, TensorLike


def _wrapped_to_int64(number: SupportsIndex) -> int:
    return (number.__index__() + 2**63) % 2**64 - 2**63


class Generator:
    """A source of random numbers with a state of its own, which `set_seed` does not touch.

    The state is a seed and the number of draws so far. There is one algorithm, whatever `alg` is.
    """

    def __init__(
        self,
        copy_from: Generator | None = None,
        state: TensorLike | None = None,
        alg: object = None,
    ) -> None:
        if copy_from is not None:
            state = copy_from.state
        if state is None:
            raise ValueError("Generator: give `copy_from` or `state`, or use Generator.from_seed.")
        self._stream = _core.random_stream(0)
        self.reset(state)

    @classmethod
    def from_seed(cls, seed: SupportsIndex, alg: object = None) -> Generator:
        """A generator whose draws depend only on the integer `seed`."""
        return cls(state=[_wrapped_to_int64(seed), 0])

    @classmethod
    def from_state(cls, state: TensorLike, alg: object = None) -> Generator:
        """A generator that goes on from another's `state`."""
        return cls(state=state)

    @classmethod
    def from_non_deterministic_state(cls, alg: object = None) -> Generator:
        """A generator that the operating system seeds."""
        return cls.from_seed(int.from_bytes(os.urandom(8), "little"))

    @property
    def state(self) -> Tensor:
        """The seed and the counter."""
        return _core.constant(self._stream.state(), dtypes.int64)

    def __reduce__(self) -> tuple[type[Generator], tuple[None, tuple[int, int]]]:
        return type(self), (None, self._stream.state())

    def _checkpoint_state(self) -> Tensor:
        return self.state

    def _restore_checkpoint_state(self, state: Tensor) -> None:
        self.reset(state)

    def reset(self, state: TensorLike) -> None:
        """Goes back to an earlier `state`."""
        numbers = _core.convert_to_tensor(state, dtypes.int64)
        if numbers.shape != (2,):
            raise ValueError(f"Generator: a state has the shape (2,), not {numbers.shape}.")
        self._stream.reset(*numbers.numpy())

    def reset_from_seed(self, seed: SupportsIndex) -> None:
        """Starts again as `from_seed(seed)` would."""
        self._stream.reset(_wrapped_to_int64(seed))

    def normal(
        self,
        shape: ShapeLike,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        dtype: DTypeLike = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """See `tf.random.normal`."""
        return _core.stateless_normal(shape, self._stream.next_key(), mean, stddev, dtype)

    def truncated_normal(
        self,
        shape: ShapeLike,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        dtype: DTypeLike = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """See `tf.random.truncated_normal`."""
        return _core.stateless_truncated_normal(shape, self._stream.next_key(), mean, stddev, dtype)

    def uniform(
        self,
        shape: ShapeLike,
        minval: TensorLike | None = 0,
        maxval: TensorLike | None = None,
        dtype: DTypeLike = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """See `tf.random.uniform`."""
        return _core.stateless_uniform(shape, self._stream.next_key(), minval, maxval, dtype)

    def binomial(
        self,
        shape: ShapeLike,
        counts: TensorLike,
        probs: TensorLike,
        dtype: DTypeLike = dtypes.int32,
        name: str | None = None,
    ) -> Tensor:
        """See `tf.random.stateless_binomial`."""
        return _core.stateless_binomial(shape, self._stream.next_key(), counts, probs, dtype)

    def uniform_full_int(
        self, shape: ShapeLike, dtype: DTypeLike = dtypes.uint64, name: str | None = None
    ) -> Tensor:
        """Integers from the whole range of `dtype`."""
        return self.uniform(shape, None, None, dtype)

    def make_seeds(self, count: int = 1) -> Tensor:
        """Seeds for stateless ops, one in each column."""
        return self.uniform_full_int([2, count], dtypes.int64)

    def split(self, count: int = 1) -> list[Generator]:
        """New generators, unrelated to this one and to each other."""
        return [self.from_seed(seed) for seed in self.uniform_full_int([count]).numpy()]


_global_generator = Generator.from_non_deterministic_state()


def get_global_generator() -> Generator:
    """The shared generator. The operating system seeds it."""
    return _global_generator


def set_global_generator(generator: Generator) -> None:
    """Replaces the shared generator."""
    global _global_generator
    _global_generator = generator
