"""Settings of TensorFlow's compilers. They are recorded, and change nothing here."""

from collections.abc import Mapping

__all__ = ["get_experimental_options", "get_jit", "set_experimental_options", "set_jit"]

_jit = {"mode": ""}
_options: dict[str, object] = {}


def set_jit(enabled: bool | str) -> None:
    """Asks for compilation, which steps always get."""
    _jit["mode"] = "autoclustering" if enabled else ""


def get_jit() -> str:
    """The mode that `set_jit` turned on; empty if none."""
    return _jit["mode"]


def set_experimental_options(options: Mapping[str, object]) -> None:
    """Turns optimisations of graphs on or off by name."""
    _options.update(options)


def get_experimental_options() -> dict[str, object]:
    """All that `set_experimental_options` was given."""
    return dict(_options)
