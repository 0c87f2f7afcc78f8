"""The datasets of records in files. `buffer_size` cannot change a result."""

from collections.abc import Sequence
from typing import Any

from eagerflow import _core, errors
from eagerflow._dtype import DType
from eagerflow.data._dataset import AUTOTUNE, Dataset
from eagerflow.data._paths import path_vector


class Files:
    """What C++'s `Files` holds."""

    def __init__(self, op: str, names: Any, compression: Any, parallel_reads: int | None) -> None:
        given = isinstance(names, Dataset)
        self.paths = names if given else Dataset.from_tensor_slices(path_vector(op, names))
        self.pipeline = self.paths._pipeline
        self.compression = compression or ""
        self.parallel_reads = 1 if parallel_reads is None else parallel_reads
        if self.parallel_reads < 1 and self.parallel_reads != AUTOTUNE:
            raise ValueError(f"{op}: `num_parallel_reads` must be positive, not {parallel_reads}.")


class TextLineDataset(Dataset):
    """The lines of text files, without line breaks or a byte-order mark."""

    def __init__(
        self,
        filenames: Any,
        compression_type: str | None = None,
        buffer_size: int | None = None,
        num_parallel_reads: int | None = None,
        name: str | None = None,
    ) -> None:
        files = Files("TextLineDataset", filenames, compression_type, num_parallel_reads)
        super().__init__(_core.data_text_lines(files), files.paths)


class TFRecordDataset(Dataset):
    """The records of TFRecord files. `num_parallel_reads` files give theirs in turn."""

    def __init__(
        self,
        filenames: Any,
        compression_type: str | None = None,
        buffer_size: int | None = None,
        num_parallel_reads: int | None = None,
        name: str | None = None,
    ) -> None:
        files = Files("TFRecordDataset", filenames, compression_type, num_parallel_reads)
        super().__init__(_core.data_tf_records(files), files.paths)


class FixedLengthRecordDataset(Dataset):
    """Byte strings of one length, from between each file's header and footer."""

    def __init__(
        self,
        filenames: Any,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        buffer_size: int | None = None,
        compression_type: str | None = None,
        num_parallel_reads: int | None = None,
        name: str | None = None,
    ) -> None:
        files = Files("FixedLengthRecordDataset", filenames, compression_type, num_parallel_reads)
        sizes = record_bytes, header_bytes or 0, footer_bytes or 0
        super().__init__(_core.data_fixed_length_records(files, *sizes), files.paths)


class CsvDataset(Dataset):
    """A tuple of scalars for each record of CSV files.

    Each of `record_defaults` is a column's value where it is missing, or the dtype of a column that
    must not be missing. A row of bare delimiters that records follow is an error, unless
    `empty_rows` is "skip" or "defaults".
    """

    def __init__(
        self,
        filenames: Any,
        record_defaults: Sequence[Any],
        compression_type: str | None = None,
        buffer_size: int | None = None,
        header: bool = False,
        field_delim: str = ",",
        use_quote_delim: bool = True,
        na_value: str = "",
        select_cols: Sequence[int] | None = None,
        exclude_cols: Sequence[int] | None = None,
        *,
        empty_rows: str | None = None,
    ) -> None:
        defaults = [_core.zeros([0], x) if isinstance(x, DType) else x for x in record_defaults]
        if exclude_cols is not None and len(exclude_cols):
            if select_cols is not None and len(select_cols):
                message = "CsvDataset: give `select_cols` or `exclude_cols`, but not both."
                raise errors.InvalidArgumentError(None, None, message)
            excluded = set(map(int, exclude_cols))
            select_cols = [i for i in range(len(defaults) + len(excluded)) if i not in excluded]
        files = Files("CsvDataset", filenames, compression_type, None)
        pipeline = _core.data_csv_records(
            files, defaults, header, field_delim, use_quote_delim, na_value, select_cols, empty_rows
        )
        super().__init__(pipeline, files.paths)
