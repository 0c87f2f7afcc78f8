"""Writers, and which one is each thread's default."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

from eagerflow import _arguments, _core
from eagerflow._core import Tensor
from eagerflow._scopes import get_current_name_scope


class _State(threading.local):
    writer: "SummaryWriter | None" = None
    step: Any = None
    condition: Any = True


state = _State()


class SummaryWriter:
    """Where summaries go while it is the default. `create_file_writer` makes one."""

    def __init__(self, file: _core.EventFile | None) -> None:
        self._file = file
        self._closed = False

    @contextlib.contextmanager
    def as_default(self, step: Any = None) -> Iterator["SummaryWriter"]:
        """Makes it this thread's default inside a `with`, and `step` the default step."""
        previous_writer, previous_step = state.writer, state.step
        self.set_as_default(step)
        try:
            yield self
        finally:
            state.writer = previous_writer
            if step is not None:
                state.step = previous_step

    def set_as_default(self, step: Any = None) -> None:
        """Makes it this thread's default from now on."""
        self.init()
        state.writer = self
        if step is not None:
            state.step = step

    def init(self) -> None:
        """Checks that it is open."""
        if self._closed:
            raise RuntimeError("The SummaryWriter is closed. Make another.")

    def flush(self) -> None:
        """Has nothing to do: each summary is flushed as it is written."""

    def close(self) -> None:
        """Closes the file."""
        if self._file is not None and not self._closed:
            self._file.close()
        self._closed = True


def create_file_writer(
    logdir: str | os.PathLike[str],
    max_queue: int | None = None,
    flush_millis: int | None = None,
    filename_suffix: str | None = None,
    name: str | None = None,
    experimental_trackable: bool = False,
    experimental_mesh: Any = None,
) -> SummaryWriter:
    """A writer to a new event file in `logdir`. Nothing is queued, so no event is ever late."""
    _arguments.refuse("create_file_writer", experimental_mesh=experimental_mesh)
    if logdir is None:
        raise ValueError("create_file_writer: `logdir` has to be a folder, but is None.")
    suffix = ".v2" if filename_suffix is None else filename_suffix
    return SummaryWriter(_core.new_event_file(os.fspath(logdir), suffix))


def create_noop_writer() -> SummaryWriter:
    """A writer that drops everything."""
    return SummaryWriter(None)


@functools.cache
def report_no_graphs() -> None:
    """Says it only once."""
    _core.report("Graphs and profiles are not logged for TensorBoard. See eagerflow.explain.")


def scoped(name: str) -> str:
    """The tag of a summary, which starts with the name scope."""
    return "/".join(filter(None, [get_current_name_scope(), name]))


def _called(value: Any) -> Any:
    return value() if callable(value) else value


def is_recording() -> Tensor:
    """A bool, which in a graph may be symbolic."""
    has_file = state.writer is not None and state.writer._file is not None
    return _core.convert_to_tensor(has_file and _called(state.condition))


def log(kind: str, name: str, data: Any, step: Any, description: Any, count: int = 0) -> Tensor:
    """Writes one summary now or, in a graph, whenever that runs."""
    recording, writer = is_recording(), state.writer
    is_node = _core.is_symbolic_tensor(recording)
    if writer is None or writer._file is None or not (is_node or recording):
        return recording
    step = _called(state.step if step is None else step)
    if step is None:
        raise ValueError(
            f"summary.{kind}: no step is set. Give `step`, or use tf.summary.experimental.set_step."
        )
    tag, file = scoped(name), writer._file

    def write(wanted: Tensor, value: Tensor, at: Tensor) -> list[Tensor]:
        if wanted:
            writer.init()
            file.write(_core.encode_summary(kind, tag, description or "", value, count), int(at))
        return [wanted]

    inputs = [recording, _core.convert_to_tensor(_called(data)), _core.convert_to_tensor(step)]
    return _core.call_python(write, inputs, [recording.dtype])[0]
