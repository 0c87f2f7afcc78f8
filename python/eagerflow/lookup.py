"""Tables that map keys to values."""

import os
from typing import Any

from eagerflow import _core, dtypes
from eagerflow._composite import CompositeTensor
from eagerflow._core import Tensor
from eagerflow._graph.graphs import init_scope
from eagerflow._typing import DTypeLike, TensorLike

__all__ = [
    "KeyValueTensorInitializer",
    "StaticHashTable",
    "StaticVocabularyTable",
    "TextFileIndex",
    "TextFileInitializer",
]


class KeyValueTensorInitializer:
    """The contents of a table: a vector of keys, and one of their values."""

    def __init__(
        self,
        keys: TensorLike,
        values: TensorLike,
        key_dtype: DTypeLike | None = None,
        value_dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> None:
        self._keys = _core.convert_to_tensor(keys, key_dtype)
        self._values = _core.convert_to_tensor(values, value_dtype)
        self.key_dtype, self.value_dtype = self._keys.dtype, self._values.dtype


class TextFileIndex:
    """What a TextFileInitializer can take from a line, besides a column."""

    WHOLE_LINE = -2
    LINE_NUMBER = -1


class TextFileInitializer(KeyValueTensorInitializer):
    """The contents of a table, with an entry for each line of a file."""

    def __init__(
        self,
        filename: Any,
        key_dtype: DTypeLike,
        key_index: int,
        value_dtype: DTypeLike,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
        value_index_offset: int = 0,
    ) -> None:
        path = filename.numpy() if isinstance(filename, Tensor) else os.fspath(filename)
        with open(path, "rb") as file:
            lines = file.read().splitlines()[:vocab_size]
        if len(lines) < (vocab_size or 0):
            raise ValueError(f"{path!r} has {len(lines)} lines, but vocab_size is {vocab_size}.")

        def column(index: int, dtype: DTypeLike) -> Tensor:
            if index == TextFileIndex.LINE_NUMBER:
                return _core.range(len(lines), dtype=dtype) + value_index_offset
            whole = index == TextFileIndex.WHOLE_LINE
            texts = lines if whole else [line.split(delimiter.encode())[index] for line in lines]
            plain = _core.constant(texts, dtypes.string)
            return plain if dtypes.as_dtype(dtype) == plain.dtype else _core.to_number(plain, dtype)

        super().__init__(column(key_index, key_dtype), column(value_index, value_dtype))


class StaticHashTable:
    """A table that does not change. A key that it lacks gives `default_value`."""

    def __init__(
        self,
        initializer: KeyValueTensorInitializer,
        default_value: TensorLike,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        self.name = name or "hash_table"
        self.key_dtype, self.value_dtype = initializer.key_dtype, initializer.value_dtype
        self._contents = initializer._keys, initializer._values
        with init_scope():
            self.default_value = _core.convert_to_tensor(default_value, self.value_dtype)
            self._table = _core.hash_table(*self._contents, self.default_value)

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value of each key of a plain, ragged or sparse tensor."""
        if isinstance(keys, CompositeTensor):
            composite: Any = keys
            return composite.with_values(self.lookup(composite.values))
        queries = _core.convert_to_tensor(keys, dtype_hint=self.key_dtype)
        if queries.dtype != self.key_dtype:
            raise TypeError(f"lookup: the keys are {self.key_dtype!r}, not {queries.dtype!r}.")
        return self._values_of(queries)

    def _values_of(self, keys: Tensor) -> Tensor:
        return self._table.lookup(keys)

    def __getitem__(self, keys: Any) -> Any:
        return self.lookup(keys)

    def size(self, name: str | None = None) -> Tensor:
        """The number of entries."""
        return _core.size(self.export()[0], dtypes.int64)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """The keys, and their values."""
        keys = _core._unique(self._contents[0], dtypes.int32)[0]
        return keys, self._table.lookup(keys)


class StaticVocabularyTable(StaticHashTable):
    """A table of int64 ids. A key that it lacks is hashed to an id after those that it has."""

    def __init__(
        self,
        initializer: KeyValueTensorInitializer,
        num_oov_buckets: int,
        lookup_key_dtype: DTypeLike | None = None,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        if num_oov_buckets < 1:
            raise ValueError(f"num_oov_buckets must be positive, but is {num_oov_buckets}.")
        if initializer.value_dtype != dtypes.int64:
            raise TypeError(f"the values must be int64, but are {initializer.value_dtype!r}.")
        super().__init__(initializer, -1, name)
        self.key_dtype = dtypes.as_dtype(lookup_key_dtype or self.key_dtype)
        self._buckets = num_oov_buckets
        with init_scope():
            self._known = int(super().size())

    def _values_of(self, keys: Tensor) -> Tensor:
        ids = super()._values_of(keys)
        buckets = _core.to_hash_bucket_fast(_core.as_string(keys), self._buckets)
        return _core.where(_core.not_equal(ids, -1), ids, buckets + self._known)

    def size(self, name: str | None = None) -> Tensor:
        """The number of entries and buckets."""
        return _core.constant(self._known + self._buckets, dtypes.int64)
