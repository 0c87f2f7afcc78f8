"""Logs for TensorBoard. Summaries go to the default writer, also from inside `tf.function`."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from eagerflow import _core
from eagerflow._core import Tensor
from eagerflow._typing import TensorLike
from eagerflow.summary import _writer
from eagerflow.summary._writer import SummaryWriter, create_file_writer, create_noop_writer

__all__ = [
    "SummaryWriter",
    "create_file_writer",
    "create_noop_writer",
    "flush",
    "graph",
    "histogram",
    "image",
    "record_if",
    "scalar",
    "should_record_summaries",
    "text",
    "trace_export",
    "trace_off",
    "trace_on",
]


def scalar(name: str, data: TensorLike, step: Any = None, description: str | None = None) -> Tensor:
    """Logs a number. Like the other summaries, it returns whether anything was written."""
    return _writer.log("scalar", name, data, step, description)


def histogram(
    name: str,
    data: TensorLike,
    step: Any = None,
    buckets: int | None = None,
    description: str | None = None,
) -> Tensor:
    """Logs the distribution of a tensor's finite elements, by default in 30 buckets."""
    return _writer.log(
        "histogram", name, data, step, description, 30 if buckets is None else buckets
    )


def image(
    name: str,
    data: TensorLike,
    step: Any = None,
    max_outputs: int = 3,
    description: str | None = None,
) -> Tensor:
    """Logs the first images of (count, height, width, channels): uint8, or floats in [0, 1]."""
    return _writer.log("image", name, data, step, description, max_outputs)


def text(name: str, data: TensorLike, step: Any = None, description: str | None = None) -> Tensor:
    """Logs a Markdown string, or a list or table of them."""
    return _writer.log("text", name, data, step, description)


@contextlib.contextmanager
def record_if(condition: Any | Callable[[], Any]) -> Iterator[None]:
    """Inside it, summaries are written only if the condition, which may be a function, holds."""
    previous, _writer.state.condition = _writer.state.condition, condition
    try:
        yield
    finally:
        _writer.state.condition = previous


def should_record_summaries() -> Tensor:
    """Whether there is a default writer, and `record_if` lets it write."""
    return _writer.is_recording()


def flush(writer: SummaryWriter | None = None, name: str | None = None) -> None:
    """Has nothing to do: each summary is flushed as it is written."""


def trace_on(
    graph: bool = True, profiler: bool = False, profiler_outdir: str | None = None
) -> None:
    """Reports, once, that graphs and profiles are not logged."""
    _writer.report_no_graphs()


def trace_off() -> None:
    """Ends what `trace_on` began, which is nothing."""


def trace_export(name: str, step: Any = None, profiler_outdir: str | None = None) -> None:
    """Reports, once, that graphs and profiles are not logged."""
    _writer.report_no_graphs()


def graph(graph_data: Any) -> Tensor:
    """Reports, once, that graphs are not logged, and returns False."""
    _writer.report_no_graphs()
    return _core.constant(False)
