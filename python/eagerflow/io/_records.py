"""Writing TFRecord files."""

from __future__ import annotations

import os
from typing import Any

from eagerflow import _core


class TFRecordOptions:
    """How a TFRecord file is compressed: "", "ZLIB" or "GZIP", at a level from 0 to 9.

    The other arguments tune zlib, and cannot change the records.
    """

    def __init__(
        self,
        compression_type: str | TFRecordOptions | None = None,
        flush_mode: int | None = None,
        input_buffer_size: int | None = None,
        output_buffer_size: int | None = None,
        window_bits: int | None = None,
        compression_level: int | None = None,
        compression_method: int | None = None,
        mem_level: int | None = None,
        compression_strategy: int | None = None,
    ) -> None:
        if isinstance(compression_type, TFRecordOptions):
            compression_type = compression_type.compression_type
        self.compression_type: str = compression_type or ""
        self.compression_level = compression_level


class TFRecordWriter(_core.RecordWriter):
    """Writes byte strings to a TFRecord file. `options` may be just a compression type."""

    def __init__(self, path: Any, options: str | TFRecordOptions | None = None) -> None:
        if not isinstance(options, TFRecordOptions):
            options = TFRecordOptions(options)
        level = -1 if options.compression_level is None else options.compression_level
        super().__init__(os.fsencode(path), options.compression_type, level)

    def __enter__(self) -> TFRecordWriter:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
