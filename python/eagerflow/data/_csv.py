"""Batches of named columns from CSV files, whose types are inferred."""

import codecs
import os
import re
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import numpy as np

from eagerflow import _core
from eagerflow.data._dataset import AUTOTUNE, Dataset
from eagerflow.data._paths import path_vector
from eagerflow.data._readers import CsvDataset

_INTEGER = re.compile(rb"\s*[+-]?\d{1,19}\s*")
_REAL = re.compile(rb"\s*[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)\s*", re.IGNORECASE)
_LETTER = re.compile(rb"[A-Za-z]")
_FIRST_LINE = "A header has to be the first line, with no title above it."
# Each can hold what those before it can.
_ZEROS = (np.int32(0), np.int64(0), np.float32(0), np.float64(0), "")


def _narrowest_type(field: bytes) -> int:
    if _INTEGER.fullmatch(field) and -(2**63) <= int(field) < 2**63:
        return 0 if -(2**31) <= int(field) < 2**31 else 1
    if not _REAL.fullmatch(field):
        return 4
    return 3 if float(np.finfo("float32").max) < abs(float(field)) < np.inf else 2


def _are_strays(texts: list[bytes], numbers: list[bytes]) -> bool:
    """Whether these are more likely flaws among the numbers than the values of a column of text."""
    words = {text for text in texts if _LETTER.search(text)}
    # Codes, such as ticket numbers, of which many but not most have letters.
    if len(words) > max(3, len(numbers) // 10):
        return False
    return len(numbers) > len(texts) or len(set(numbers)) > len(set(texts))


def _inferred_default(name: str, fields: dict[str, bytes]) -> Any:
    """`fields` are a column's values that are not missing, by where they stand."""
    types = {place: _narrowest_type(field) for place, field in fields.items()}
    texts = {place: field for place, field in fields.items() if _ZEROS[types[place]] == ""}
    numbers = [field for place, field in fields.items() if place not in texts]
    if texts and _are_strays(list(texts.values()), numbers):
        place, field = next(iter(texts.items()))
        text = field.decode(errors="replace")
        raise ValueError(
            f"make_csv_dataset: {place}: the column {name!r} holds numbers, but here it has "
            f"{text!r}. Mend the file, or pass na_value={text!r} if that marks a missing value, or "
            "`column_defaults` with tf.string for this column if it is text."
        )
    return _ZEROS[max(types.values(), default=-1)]


def _header_names(path: str, records: list[list[bytes]], encoding: str) -> list[str]:
    if not records:
        raise ValueError(f"make_csv_dataset: '{path}' is empty, but a header was expected.")
    try:
        names = [name.decode(encoding) for name in records[0]]
    except UnicodeDecodeError as error:
        raise ValueError(
            f"make_csv_dataset: the header of '{path}' is not {encoding} ({error.reason}). "
            "Pass `encoding`."
        ) from None
    if len(names) == 1 and (other := re.search("[,;\t|]", names[0])):
        raise ValueError(
            f"make_csv_dataset: '{path}' has the one column {names[0]!r}. If {other[0]!r} "
            "separates its columns, pass that as `field_delim`; if not, pass `column_names`."
        )
    return names


def _positions(selected: Sequence[Any], names: list[str]) -> list[int]:
    for column in selected:
        if column not in (names if isinstance(column, str) else range(len(names))):
            raise ValueError(f"make_csv_dataset: there is no column {column!r} among {names}.")
    positions = {names.index(x) if isinstance(x, str) else int(x) for x in selected}
    if len(positions) != len(selected):
        raise ValueError(f"make_csv_dataset: `select_columns` repeats a column: {selected}.")
    return sorted(positions)


def make_csv_dataset(
    file_pattern: Any,
    batch_size: int,
    column_names: Sequence[str] | None = None,
    column_defaults: Sequence[Any] | None = None,
    label_name: str | None = None,
    select_columns: Sequence[Any] | None = None,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    header: bool = True,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: int | None = None,
    prefetch_buffer_size: int | None = None,
    num_parallel_reads: int | None = None,
    sloppy: bool = False,
    num_rows_for_inference: int | None = 100,
    compression_type: str | None = None,
    ignore_errors: bool = False,
    encoding: str = "utf-8",
    *,
    empty_rows: str | None = None,
) -> Dataset:
    """Batches of CSV records: a dict of columns, or that and the column `label_name`.

    Names come from the header, and dtypes from the first `num_rows_for_inference` records, unless
    they are given. With `num_epochs=None` it repeats for ever. `encoding` is the header's.
    For `empty_rows`, see `CsvDataset`.
    """
    codecs.lookup(encoding)
    paths = _core.matching_files(path_vector("make_csv_dataset", file_pattern)).numpy().tolist()
    if not paths:
        raise ValueError(f"make_csv_dataset: no file matches {file_pattern!r}.")
    if column_names is None and not header:
        raise ValueError("make_csv_dataset: files without a header need `column_names`.")

    names = None if column_names is None else list(column_names)
    wanted = 2**62 if num_rows_for_inference is None else num_rows_for_inference
    sample: dict[str, list[bytes]] = {}
    for encoded in paths:
        path = os.fsdecode(encoded)
        count = header + (wanted - len(sample) if column_defaults is None else 0)
        format_ = field_delim, use_quote_delim, compression_type or ""
        records = [x.numpy().tolist() for x in _core.first_csv_records(encoded, count, *format_)]
        if column_names is None and names is None:
            names = _header_names(path, records, encoding)
        elif column_names is None and (found := _header_names(path, records, encoding)) != names:
            raise ValueError(f"make_csv_dataset: '{path}' has the columns {found}, not {names}.")
        assert names is not None
        for number, record in enumerate(records[header:], 1):
            place = f"'{path}', record {number}"
            if len(record) == len(names):
                sample[place] = record
            elif not ignore_errors:
                raise ValueError(
                    f"make_csv_dataset: {place}: it has {len(record)} fields, but the columns are "
                    f"{names}. {_FIRST_LINE}"
                )

    assert names is not None
    columns = _positions(range(len(names)) if select_columns is None else select_columns, names)
    keys = [names[column] for column in columns]
    if len(set(keys)) != len(keys):
        raise ValueError(f"make_csv_dataset: '{path}' repeats a name in {keys}. {_FIRST_LINE}")
    if label_name is not None and label_name not in keys:
        raise ValueError(f"make_csv_dataset: there is no column {label_name!r} among {keys}.")
    if column_defaults is None:
        missing, column_defaults = (b"", na_value.encode()), []
        for i in columns:
            fields = {place: row[i] for place, row in sample.items() if row[i] not in missing}
            column_defaults.append(_inferred_default(names[i], fields))
    if len(column_defaults) != len(keys):
        raise ValueError(f"make_csv_dataset: {len(column_defaults)} defaults for columns {keys}.")

    def read(names: Any) -> Dataset:
        selected = None if select_columns is None else columns
        format_ = field_delim, use_quote_delim, na_value, selected
        return CsvDataset(
            names, column_defaults, compression_type, None, header, *format_, empty_rows=empty_rows
        )

    def named(*values: Any) -> Any:
        features = OrderedDict(zip(keys, values, strict=True))
        return features if label_name is None else (features, features.pop(label_name))

    files = Dataset.from_tensor_slices(paths)
    if shuffle:
        files = files.shuffle(len(paths), shuffle_seed)
    data = (
        read(files)
        if num_parallel_reads in (None, 1)
        else files.interleave(read, num_parallel_reads)
    )
    if ignore_errors:
        data = data.ignore_errors()
    if shuffle:
        data = data.shuffle(shuffle_buffer_size, shuffle_seed)
    if num_epochs != 1:
        data = data.repeat(num_epochs)
    data = data.batch(batch_size, drop_remainder=num_epochs is None).map(named)
    return data.prefetch(prefetch_buffer_size or AUTOTUNE)
