"""TensorFlow 1's iterators, whose elements a Session fetches."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from eagerflow import _arguments, _core, errors, nest
from eagerflow._core import Tensor
from eagerflow._graph.graphs import Operation, as_operation
from eagerflow.data import _iterator, _structure

if TYPE_CHECKING:
    from eagerflow.data._dataset import Dataset


class Iterator(_structure.Described):
    """An iterator that running an initializer starts, or starts again, on a dataset."""

    def __init__(self, element_spec: Any) -> None:
        self._spec = element_spec
        self.initializer: Operation | None = None
        self._pass: _iterator.Iterator | None = None

    @property
    def element_spec(self) -> Any:
        """What the elements of each of its datasets have to meet."""
        return self._spec

    @staticmethod
    def from_structure(
        output_types: Any,
        output_shapes: Any = None,
        shared_name: str | None = None,
        output_classes: Any = None,
    ) -> Iterator:
        """An iterator for any dataset with such elements: see `make_initializer`."""
        _arguments.refuse("Iterator", shared_name=shared_name or None)
        return Iterator(_structure.generator_spec(output_types, output_shapes, None))

    def make_initializer(self, dataset: Dataset, name: str | None = None) -> Operation | None:
        """The op that starts a pass over `dataset`, whose placeholders are fed when it runs."""
        nest.assert_same_structure(self.element_spec, dataset.element_spec)
        specs = zip(*map(nest.flatten, (self.element_spec, dataset.element_spec)), strict=True)
        if not all(own.is_compatible_with(other) for own, other in specs):
            raise TypeError(
                f"The iterator gives {self.element_spec}, but the dataset {dataset.element_spec}."
            )

        def start(*fed: Tensor) -> list[Tensor]:
            self._pass = _iterator.Iterator(dataset, fed)
            return []

        tokens = _core.call_python(start, dataset._pipeline.symbolic_sources(), [])
        return as_operation(tokens[0], name) if tokens and _core.building_graph() else None

    def get_next(self, name: str | None = None) -> Any:
        """Tensors that are the next element on each run. The end is an OutOfRangeError."""
        return _iterator.next_element_node(self._next, self.element_spec)

    def _next(self) -> Any:
        if self._pass is None:
            message = "The iterator has not been initialized: run its initializer first."
            raise errors.FailedPreconditionError(None, None, message)
        return self._pass.get_next()


def make_one_shot_iterator(dataset: Dataset) -> Iterator | _iterator.Iterator:
    """An iterator that needs no initializer."""
    if not _core.building_graph():
        return _iterator.Iterator(dataset)
    iterator = Iterator(dataset.element_spec)
    iterator._pass = _iterator.Iterator(dataset)
    return iterator


def make_initializable_iterator(dataset: Dataset, shared_name: str | None = None) -> Iterator:
    """An iterator that starts when its `initializer` runs."""
    _arguments.refuse("Iterator", shared_name=shared_name or None)
    if not _core.building_graph():
        raise RuntimeError("make_initializable_iterator needs a graph. Iterate over the dataset.")
    iterator = Iterator(dataset.element_spec)
    iterator.initializer = iterator.make_initializer(dataset)
    return iterator
