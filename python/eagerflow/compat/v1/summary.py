"""TensorFlow 1's summaries: ops that give bytes, which a FileWriter appends to a log."""

import os
from collections.abc import Iterable
from typing import Any

from eagerflow import _arguments, _core
from eagerflow._core import Tensor
from eagerflow._graph.graphs import GraphKeys, get_default_graph
from eagerflow._typing import TensorLike
from eagerflow.compat import _inherit
from eagerflow.dtypes import string
from eagerflow.summary import _writer

__all__ = ["FileWriter", "histogram", "image", "merge", "merge_all", "scalar", "text"]
__getattr__ = _inherit.inheriting(__name__, "summary")


def _summary(
    kind: str, name: str, data: TensorLike, collections: Any, family: str | None, count: int = 0
) -> Tensor:
    tag = f"{family}/{_writer.scoped(f'{family}/{name}')}" if family else _writer.scoped(name)

    def encode(value: Tensor) -> list[Tensor]:
        return [_core.constant(_core.encode_summary(kind, tag, "", value, count))]

    (result,) = _core.call_python(encode, [_core.convert_to_tensor(data)], [string])
    if _core.is_symbolic_tensor(result):
        for key in [GraphKeys.SUMMARIES] if collections is None else collections:
            get_default_graph().add_to_collection(key, result)
    return result


def scalar(
    name: str, tensor: TensorLike, collections: Any = None, family: str | None = None
) -> Tensor:
    """The summary of a number."""
    return _summary("scalar", name, _core.reshape(tensor, []), collections, family)


def histogram(
    name: str, values: TensorLike, collections: Any = None, family: str | None = None
) -> Tensor:
    """The summary of a tensor's distribution."""
    return _summary("histogram", name, values, collections, family, 30)


def image(
    name: str,
    tensor: TensorLike,
    max_outputs: int = 3,
    collections: Any = None,
    family: str | None = None,
) -> Tensor:
    """The summary of some images. Floats are scaled, image by image; with negatives, 0 is grey."""
    images = _core.convert_to_tensor(tensor)
    if images.dtype.is_floating:
        peak = _core.reduce_max(_core.abs(images), [1, 2, 3], keepdims=True)
        unit = _core.divide_no_nan(images, peak)
        is_signed = _core.reduce_min(images, [1, 2, 3], keepdims=True) < 0
        images = _core.where(is_signed, (unit + 1) / 2, unit)
    return _summary("image", name, images, collections, family, max_outputs)


def text(name: str, tensor: TensorLike, collections: Any = None) -> Tensor:
    """The summary of Markdown strings."""
    return _summary("text", name, tensor, collections, None)


def merge(inputs: Iterable[TensorLike], collections: Any = None, name: str | None = None) -> Tensor:
    """One summary with all that `inputs` hold."""
    merged = sum(map(_core.convert_to_tensor, inputs), _core.constant(""))
    for key in collections or ():
        get_default_graph().add_to_collection(key, merged)
    return merged


def merge_all(
    key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None
) -> Tensor | None:
    """The merge of the graph's summaries; None if it has none."""
    _arguments.refuse("merge_all", scope=scope)
    summaries = get_default_graph().get_collection(key)
    return merge(summaries) if summaries else None


class FileWriter:
    """Appends summaries to a new event file in `logdir`."""

    def __init__(
        self,
        logdir: str | os.PathLike[str],
        graph: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Any = None,
        filename_suffix: str | None = None,
        session: Any = None,
    ) -> None:
        self._logdir, self._suffix = os.fspath(logdir), filename_suffix or ""
        self._file: _core.EventFile | None = None
        self.reopen()
        if graph is not None or graph_def is not None:
            self.add_graph(graph)

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """Appends the bytes that a summary op gave."""
        if self._file is None:
            raise RuntimeError("The FileWriter is closed. Call reopen().")
        value = summary.numpy() if isinstance(summary, Tensor) else summary
        self._file.write(value, 0 if global_step is None else int(global_step))

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        """Reports, once, that graphs are not logged."""
        _writer.report_no_graphs()

    def get_logdir(self) -> str:
        """The folder."""
        return self._logdir

    def flush(self) -> None:
        """Has nothing to do: each summary is flushed as it is written."""

    def close(self) -> None:
        """Closes the file."""
        if self._file is not None:
            self._file.close()
        self._file = None

    def reopen(self) -> None:
        """Starts a new file, if it is closed."""
        self._file = self._file or _core.new_event_file(self._logdir, self._suffix)

    def __enter__(self) -> "FileWriter":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
