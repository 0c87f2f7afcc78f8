"""The step of summaries that are given none."""

from typing import Any

from eagerflow.summary import _writer


def set_step(step: Any) -> None:
    """Sets this thread's default step: a number, a variable, a function or None."""
    _writer.state.step = step


def get_step() -> Any:
    """This thread's default step, or None."""
    return _writer.state.step
