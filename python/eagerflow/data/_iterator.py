"""Iterators over datasets."""

from __future__ import annotations

import atexit
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from eagerflow import _core, errors, nest
from eagerflow._composite import CompositeTensor
from eagerflow._core import Tensor
from eagerflow._tensor_spec import TensorSpec

if TYPE_CHECKING:
    from eagerflow.data._dataset import Dataset

atexit.register(_core.data_halt_threads)


class Iterator(_core.PipelineIterator):
    """One pass over a dataset. Dropping it stops the pipeline's threads."""

    def __init__(self, dataset: Dataset, fed: Sequence[Tensor] = ()) -> None:
        super().__init__(dataset._pipeline, fed)
        self._dataset = dataset

    @property
    def element_spec(self) -> Any:
        """That of the dataset."""
        return self._dataset.element_spec

    def __iter__(self) -> Iterator:
        if self._is_captured():
            raise TypeError("A graph cannot loop over an iterator: call next() in a tf.while_loop.")
        return self

    def _checkpoint_state(self) -> Tensor:
        return _core.constant(self._position(), "int64")

    def _restore_checkpoint_state(self, state: Tensor) -> None:
        self._restore(state.numpy().tolist())

    def next(self) -> Any:
        """The next element. Raises StopIteration at the end."""
        return self.__next__()

    def get_next(self) -> Any:
        """The next element; in a graph, on each run. Raises OutOfRangeError at the end."""
        if _core.building_graph():
            return next_element_node(self.get_next, self.element_spec)
        for element in self:
            return element
        raise errors.OutOfRangeError(None, None, "End of sequence")

    def get_next_as_optional(self) -> Optional:
        """The next element, which at the end has no value."""
        if _core.building_graph():
            raise NotImplementedError("get_next_as_optional is not implemented in graphs.")
        return Optional(next(self, None))


def next_element_node(get_next: Callable[[], Any], spec: Any) -> Any:
    """Symbolic tensors, for which each run of their graph calls `get_next` once."""
    specs = nest.flatten(spec)
    if not all(isinstance(item, TensorSpec) for item in specs):
        raise NotImplementedError(f"An iterator in a graph gives only tensors, not {spec}.")
    values = _core.call_python(lambda: nest.flatten(get_next()), [], [s.dtype for s in specs])
    shaped = [_core.ensure_shape(value, s.shape) for value, s in zip(values, specs, strict=True)]
    return nest.pack_sequence_as(spec, shaped)


class Optional:
    """An element, or nothing."""

    def __init__(self, element: Any) -> None:
        self._element = element

    def has_value(self, name: str | None = None) -> Tensor:
        """A bool scalar."""
        return _core.constant(self._element is not None)

    def get_value(self, name: str | None = None) -> Any:
        """The element. Raises InvalidArgumentError if there is none."""
        if self._element is None:
            raise errors.InvalidArgumentError(None, None, "The optional has no value.")
        return self._element


class NumpyIterator:
    """One pass over a dataset, with each tensor as a NumPy value."""

    def __init__(self, dataset: Dataset) -> None:
        self._iterator = Iterator(dataset)

    def __iter__(self) -> NumpyIterator:
        return self

    def __next__(self) -> Any:
        return _as_numpy(next(self._iterator))

    next = __next__

    def _checkpoint_state(self) -> Tensor:
        return self._iterator._checkpoint_state()

    def _restore_checkpoint_state(self, state: Tensor) -> None:
        self._iterator._restore_checkpoint_state(state)


def _as_numpy(element: Any) -> Any:
    if isinstance(element, Tensor):
        return element.numpy()
    if type(element) is tuple:
        return tuple(map(_as_numpy, element))
    if nest.is_nested(element):
        return nest.map_structure(_as_numpy, element)
    if element is not None and not isinstance(element, CompositeTensor):
        raise TypeError("as_numpy_iterator: a nested dataset is not an array. Use flat_map.")
    return element
