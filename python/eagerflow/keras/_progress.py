"""Progress on standard output."""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from eagerflow import _core

# The values of ef::ProgressBar::Style.
_TERMINAL, _NOTEBOOK, _LINES, _SUMMARY = range(4)


def current_style() -> int:
    """How to draw on what standard output is now."""
    if type(sys.stdout).__module__.startswith(("ipykernel", "google.colab")):
        return _NOTEBOOK
    return _TERMINAL if getattr(sys.stdout, "isatty", bool)() else _LINES


class Progbar:
    """The progress bar of `fit`, for a loop of your own. `target` is the number of steps, or None.

    It shows the mean of each value over the steps, or the last one for `stateful_metrics`. It
    chooses its own width and how often it redraws.
    """

    def __init__(
        self,
        target: int | None,
        width: int = 20,
        verbose: int = 1,
        interval: float = 0.05,
        stateful_metrics: Iterable[str] | None = None,
        unit_name: str = "step",
    ) -> None:
        self.target = target
        self.verbose = verbose
        self.stateful_metrics = set(stateful_metrics or ())
        self._done = 0
        self._sums: dict[str, tuple[float, int]] = {}
        self._bar = _core.progress_bar(
            target, current_style() if verbose == 1 else _SUMMARY, unit_name
        )

    def update(
        self,
        current: int,
        values: Iterable[tuple[str, Any]] | None = None,
        finalize: bool | None = None,
    ) -> None:
        """Moves to step `current`. By default, reaching the target draws the last line."""
        steps = max(int(current) - self._done, 1)
        self._done = int(current)
        for name, value in values or ():
            total, count = (
                (0.0, 0) if name in self.stateful_metrics else self._sums.get(name, (0, 0))
            )
            self._sums[name] = total + float(np.mean(value)) * steps, count + steps
        if finalize is None:
            finalize = self.target is not None and self._done >= self.target
        if self.verbose:
            means = {name: total / count for name, (total, count) in self._sums.items()}
            _core.progress_update(self._bar, self._done, means, finalize)

    def add(self, n: int, values: Iterable[tuple[str, Any]] | None = None) -> None:
        """Moves on by `n` steps."""
        self.update(self._done + n, values)


def verbosity(verbose: Any) -> int:
    """0 for silence, 1 for a progress bar, or 2 for a line for each epoch."""
    if isinstance(verbose, str) and verbose != "auto":
        raise ValueError(f"`verbose` must be 'auto', 0, 1 or 2, not {verbose!r}.")
    return 1 if verbose == "auto" else max(0, min(int(verbose or 0), 2))
