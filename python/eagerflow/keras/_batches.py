"""Makes a source of batches of whatever fit, evaluate and predict are given."""

import itertools
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from eagerflow import _core
from eagerflow._core import Tensor, Variable
from eagerflow._dtype import DType
from eagerflow.keras._py_dataset import PyDataset, batch_count

DEFAULT_BATCH_SIZE = 32

_SCALARS = (numbers.Number, str, bytes, np.generic)


def unpack_x_y_sample_weight(data: Any) -> tuple[Any, Any, Any]:
    """The three parts of a batch, with None for those that it lacks."""
    if not isinstance(data, tuple | list):
        return data, None, None
    if not 1 <= len(data) <= 3:
        raise ValueError(
            "A batch must be x, (x,), (x, y) or (x, y, sample_weight), but it has "
            f"{len(data)} parts. Put several inputs in a list or a dict."
        )
    x, y, sample_weight = (*data, None, None)[:3]
    return x, y, sample_weight


def pack_x_y_sample_weight(x: Any, y: Any = None, sample_weight: Any = None) -> Any:
    """The shortest form of a batch that holds the parts."""
    if sample_weight is not None:
        return x, y, sample_weight
    if y is not None:
        return x, y
    return (x,) if isinstance(x, tuple | list) else x


def as_tuple(data: Any) -> Any:
    """A batch that was given as a list, as the tuple that marks its parts."""
    return tuple(data) if isinstance(data, list) else data


def step_limit(steps: Any) -> int | None:
    """A number of steps. Programs often compute it with `/`, and Keras 2 takes -1 for no limit."""
    return None if steps is None or steps == -1 else math.ceil(steps)


def _is_array_data(x: Any) -> bool:
    """Whether `x` is arrays with a row for each example, rather than a series of batches."""
    if isinstance(x, PyDataset):
        return False
    return isinstance(x, list | tuple | Mapping) or hasattr(x, "shape")


def batch_source(
    x: Any, y: Any, sample_weight: Any, batch_size: int | None, shuffle: bool, float_type: DType
) -> Any:
    """Arrays are borrowed. An object with a `_batch_source()` method supplies its own source."""
    if _is_array_data(x):
        arrays: list[Any] = []

        def borrow(array: Any) -> Tensor:
            arrays.append(_rows(array, float_type))
            return _core.constant(len(arrays) - 1)

        structure = _map_batch(borrow, x, y, sample_weight)
        size = DEFAULT_BATCH_SIZE if batch_size is None else batch_size
        return _core.array_batches(structure, arrays, size, shuffle, float_type)
    own_source = getattr(x, "_batch_source", None)
    if own_source is None and (not isinstance(x, Iterable) or isinstance(x, str | bytes)):
        raise ValueError(
            f"The data must be arrays, tensors, a dataset or an iterable of batches, not {x!r}."
        )
    for name, value in (("y", y), ("sample_weight", sample_weight)):
        if value is not None:
            raise ValueError(
                f"`{name}` cannot be passed with a {type(x).__name__}, whose batches hold it."
            )
    return own_source() if own_source else _core.iterated_batches(_Passes(x, shuffle, float_type))


def single_batch(x: Any, y: Any, sample_weight: Any, float_type: DType) -> Any:
    """One batch, whose leaves are arrays and tensors."""
    batch = _map_batch(lambda array: _dense(array, float_type), x, y, sample_weight)
    return batch if isinstance(batch, tuple) else (batch,)


def _map_batch(convert: Any, x: Any, y: Any, sample_weight: Any) -> Any:
    return pack_x_y_sample_weight(*(_map_arrays(convert, part) for part in (x, y, sample_weight)))


def _map_arrays(convert: Any, data: Any) -> Any:
    """Like nest.map_structure, but lists of numbers, however deep, are arrays."""
    if data is None:
        return None
    if isinstance(data, Mapping):
        return {key: _map_arrays(convert, value) for key, value in data.items()}
    if not isinstance(data, list | tuple):
        return convert(data)
    first: Any = data
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if isinstance(first, (*_SCALARS, list, tuple)):
        return convert(np.asarray(data))
    items = [_map_arrays(convert, item) for item in data]
    if isinstance(data, list):
        return items
    return type(data)(*items) if hasattr(data, "_fields") else tuple(items)


def _dense(data: Any, float_type: DType) -> Any:
    if isinstance(data, Tensor | Variable):
        return data
    array = np.asarray(data.toarray() if hasattr(data, "toarray") else _as_columns(data))
    if array.dtype == object and array.size:
        texts = sum(isinstance(item, str | bytes) for item in array[:1].flat)
        if 0 < texts < array[:1].size:
            raise ValueError(
                "A table has both text and numbers, which one tensor cannot hold. Pass "
                "dict(table), with an input for each column."
            )
        if not texts:
            array = array.astype(np.float64)  # columns of numbers of several types
    return array.astype(float_type.as_numpy_dtype, copy=False) if array.dtype.kind == "f" else array


def _as_columns(data: Any) -> Any:
    """A pandas Series as a table of one column, and anything else as it is."""
    return data.to_frame() if hasattr(data, "to_frame") else data


def _rows(data: Any, float_type: DType) -> Any:
    """What `_core.array_batches` can read by rows."""
    if isinstance(data, Tensor | Variable):
        return _core.convert_to_tensor(data)
    if hasattr(data, "iloc"):
        data = _as_columns(data)
        types = set(data.dtypes)
        # The columns of one type are usually one block, which this does not copy.
        if len(types) == 1 and isinstance(types.pop(), np.dtype):
            data = data.to_numpy()
    elif hasattr(data, "to_numpy"):
        data = data.to_numpy()
    elif hasattr(data, "tocsr"):
        data = data.tocsr()
    elif not hasattr(data, "shape") or isinstance(data, np.generic):
        data = np.asarray(data)
    if not len(data.shape):
        raise ValueError(f"The data must have a first axis that counts examples, not be {data!r}.")
    if isinstance(data, np.ndarray):
        kind = data.dtype
        if kind.kind in "iuf" and kind.isnative and kind.itemsize <= 8:
            return data
    return _IndexedRows(data, float_type)


class _IndexedRows:
    """Rows that Python has to fetch: those of an HDF5 dataset, a sparse matrix or a table, say."""

    def __init__(self, data: Any, float_type: DType) -> None:
        self.count = data.shape[0]
        self._data = getattr(data, "iloc", data)
        self._float_type = float_type

    def take(self, numbers: Any) -> Any:
        order = np.argsort(numbers)  # HDF5 reads rows only in increasing order
        return _dense(self._data[numbers[order]], self._float_type)[np.argsort(order)]


class _Passes:
    """Passes over a PyDataset, or over any iterable of batches."""

    def __init__(self, data: Any, shuffle: bool, float_type: DType) -> None:
        self._data = data
        self._shuffle = shuffle
        self._float_type = float_type

    def batch_count(self) -> int | None:
        return batch_count(self._data)

    def start(self) -> Iterator[Any]:
        batches = self._numbered() if isinstance(self._data, PyDataset) else self._data
        return (
            _map_batch(self._convert, *unpack_x_y_sample_weight(batch)) for batch in iter(batches)
        )

    def finish(self) -> None:
        if isinstance(self._data, PyDataset):
            self._data.on_epoch_end()

    def _convert(self, array: Any) -> Any:
        return _dense(array, self._float_type)

    def _numbered(self) -> Iterator[Any]:
        self._data.on_epoch_begin()
        count = self.batch_count()
        order: Iterable[int] = itertools.count() if count is None else range(count)
        if self._shuffle and count:
            order = _core.random_shuffle(_core.range(count)).numpy().tolist()
        return (self._data[index] for index in order)
