"""Shows what the last step of a function or a model did."""

import os
import pathlib
import sys
from typing import Any


class Explanation:
    """A report on a step. `str()` gives it as text, and a notebook draws it."""

    def __init__(self, text: str, svg: str | None) -> None:
        self.text = text
        self.svg = svg

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Explanation: {self.text.splitlines()[0]}>"

    def _repr_svg_(self) -> str | None:
        return self.svg


def explain(subject: Any, to_file: str | os.PathLike[str] | None = None) -> Explanation:
    """Reports on the last step of a `tf.function`, a concrete function or a model.

    The report has the step's plans, what was fused, the time of each kernel and each layer, and the
    lines that forced a flush or a new plan. For a dataset it tells how each function is run.

    It is printed in a terminal and drawn in a notebook. With `to_file` it is written instead: as a
    drawing if the name ends in `.svg`, else as text.
    """
    describe = getattr(subject, "_explanation", None)
    if describe is None:
        raise TypeError(
            f"explain takes a tf.function, a model or a dataset, not {type(subject).__name__}."
        )
    explanation = Explanation(*describe())
    if to_file is not None:
        path = pathlib.Path(to_file)
        content = explanation.svg if path.suffix.lower() == ".svg" else explanation.text
        if content is None:
            raise ValueError(f"explain has only text for a {type(subject).__name__}: use `.txt`.")
        path.write_text(content, encoding="utf-8")
    elif explanation.svg is None or "ipykernel" not in sys.modules:
        print(explanation.text, end="")
    return explanation
