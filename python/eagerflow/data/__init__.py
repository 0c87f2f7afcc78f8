"""Input pipelines."""

from eagerflow.data._dataset import AUTOTUNE, INFINITE_CARDINALITY, UNKNOWN_CARDINALITY, Dataset
from eagerflow.data._iterator import Iterator, NumpyIterator
from eagerflow.data._options import Options, ThreadingOptions
from eagerflow.data._readers import FixedLengthRecordDataset, TextLineDataset, TFRecordDataset
from eagerflow.data._structure import DatasetSpec

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "Dataset",
    "DatasetSpec",
    "FixedLengthRecordDataset",
    "Iterator",
    "NumpyIterator",
    "Options",
    "TFRecordDataset",
    "TextLineDataset",
    "ThreadingOptions",
]
