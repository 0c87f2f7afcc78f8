"""Learning curves."""

import math
import os
from typing import Any

_COLUMNS = 3


def plot(self: Any, to_file: str | os.PathLike[str] | None = None) -> Any:
    """Draws each metric against the epochs, beside its validation curve, and returns the figure.

    It needs matplotlib. With `to_file` the figure is written there; otherwise it is pyplot's, so a
    notebook displays it and `pyplot.show()` opens it.
    """
    try:
        from matplotlib import figure, ticker
    except ImportError:
        raise ImportError("History.plot needs matplotlib: pip install 'eagerflow[plots]'") from None

    series = {
        name: values
        for name, values in self.history.items()
        if values and all(not getattr(value, "shape", ()) for value in values)
    }
    names = list(dict.fromkeys(name.removeprefix("val_") for name in series))
    if not names:
        raise ValueError("History.plot: there is nothing to draw before an epoch has ended.")
    names.sort(key=lambda name: name != "loss")
    columns = min(len(names), _COLUMNS)
    rows = math.ceil(len(names) / columns)
    options: dict[str, Any] = {"figsize": (4.2 * columns, 3.2 * rows), "layout": "constrained"}
    if to_file is None:
        from matplotlib import pyplot

        canvas = pyplot.figure(**options)
    else:
        canvas = figure.Figure(**options)
    for position, name in enumerate(names, 1):
        axes = canvas.add_subplot(rows, columns, position, title=name, xlabel="epoch")
        for key, label, color in ((name, "training", "C0"), (f"val_{name}", "validation", "C1")):
            if key in series:
                marker = "o" if len(series[key]) <= 30 else None
                epochs = self._epochs_of(key)
                axes.plot(
                    epochs, series[key], color=color, label=label, marker=marker, markersize=3
                )
        axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
        if f"val_{name}" in series:
            axes.legend()
    if to_file is not None:
        canvas.savefig(to_file)
    return canvas
