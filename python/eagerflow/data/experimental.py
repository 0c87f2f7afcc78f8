"""Older spellings, most of which are transformations for `Dataset.apply`."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from eagerflow import _core
from eagerflow.data._csv import make_csv_dataset
from eagerflow.data._dataset import AUTOTUNE, INFINITE_CARDINALITY, UNKNOWN_CARDINALITY, Dataset
from eagerflow.data._functions import Handed
from eagerflow.data._options import (
    AutoShardPolicy,
    AutotuneOptions,
    DistributeOptions,
    OptimizationOptions,
    ThreadingOptions,
)
from eagerflow.data._readers import CsvDataset

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "AutoShardPolicy",
    "AutotuneOptions",
    "Counter",
    "CsvDataset",
    "DistributeOptions",
    "OptimizationOptions",
    "ThreadingOptions",
    "assert_cardinality",
    "bucket_by_sequence_length",
    "cardinality",
    "choose_from_datasets",
    "enable_debug_mode",
    "enumerate_dataset",
    "from_list",
    "get_single_element",
    "group_by_window",
    "ignore_errors",
    "make_csv_dataset",
    "sample_from_datasets",
    "scan",
    "take_while",
    "unbatch",
]

Transformation = Callable[[Dataset], Dataset]


def _for_apply(method: Callable[..., Dataset]) -> Callable[..., Transformation]:
    @functools.wraps(method, assigned=("__name__", "__doc__"))
    def transformation(*args: Any, **kwargs: Any) -> Transformation:
        return lambda dataset: method(dataset, *args, **kwargs)

    del transformation.__wrapped__
    return transformation


Counter = Dataset.counter
sample_from_datasets = Dataset.sample_from_datasets
bucket_by_sequence_length = _for_apply(Dataset.bucket_by_sequence_length)
enumerate_dataset = _for_apply(Dataset.enumerate)
group_by_window = _for_apply(Dataset.group_by_window)
ignore_errors = _for_apply(Dataset.ignore_errors)
scan = _for_apply(Dataset.scan)
take_while = _for_apply(Dataset.take_while)
unbatch = _for_apply(Dataset.unbatch)


def assert_cardinality(expected_cardinality: int) -> Transformation:
    """Declares a dataset's length. A pass that finds another raises FailedPreconditionError."""
    return lambda dataset: Dataset(
        dataset._pipeline.assert_cardinality(expected_cardinality), dataset
    )


def cardinality(dataset: Dataset) -> _core.Tensor:
    """`dataset.cardinality()`."""
    return dataset.cardinality()


def get_single_element(dataset: Dataset) -> Any:
    """`dataset.get_single_element()`."""
    return dataset.get_single_element()


def enable_debug_mode() -> None:
    """Makes every function that is handed over from now on run as Python, for breakpoints."""
    Handed.debugging = True


def choose_from_datasets(
    datasets: list[Dataset], choice_dataset: Dataset, stop_on_empty_dataset: bool = False
) -> Dataset:
    """`Dataset.choose_from_datasets`, which by default passes over datasets that have ended."""
    return Dataset.choose_from_datasets(datasets, choice_dataset, stop_on_empty_dataset)


def from_list(elements: Iterable[Any], name: str | None = None) -> Dataset:
    """A dataset of these elements, whose shapes may differ."""
    return Dataset(_core.data_from_list(elements))
