"""Checks and clean-up for arguments. Each error opens with `op`, the name that the user called."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from eagerflow import _core


def refuse(op: str, **arguments: Any) -> None:
    """Raises if any of these arguments, which are not implemented, is given."""
    for name, value in arguments.items():
        if value is not None:
            raise NotImplementedError(f"{op}: `{name}` is not implemented.")


def check_choice(op: str, choices: Collection[Any], **arguments: Any) -> None:
    """Raises unless each of these arguments is one of `choices`."""
    allowed = list(choices)
    for name, value in arguments.items():
        if value not in allowed:
            raise ValueError(f"{op}: `{name}` must be one of {allowed}, but it is {value!r}.")


def check_callable(op: str, **arguments: Any) -> None:
    """Raises unless each of these arguments can be called."""
    for name, value in arguments.items():
        if not callable(value):
            raise TypeError(f"{op}: `{name}` has to be a function, but is {value!r}.")


def either(op: str, **spellings: Any) -> Any:
    """The value of an argument that has several names; None if it is given under none."""
    given = [value for value in spellings.values() if value is not None]
    if len(given) > 1:
        raise ValueError(f"{op}: give only one of {' and '.join(spellings)}.")
    return given[0] if given else None


def as_keywords(
    op: str, names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    """All the arguments by name. `names` are those that may come by position."""
    if len(args) > len(names):
        raise TypeError(f"{op} takes at most {len(names)} arguments, but got {len(args)}.")
    for name in names[: len(args)]:
        if name in kwargs:
            raise TypeError(f"{op} got two values for {name!r}.")
    return dict(zip(names, args, strict=False), **kwargs)


def is_integer(value: Any) -> bool:
    """Whether it is one integer, Python's or NumPy's."""
    return isinstance(value, int | np.integer)


def listed(items: Any) -> list[Any]:
    """An argument that is one item, or a sequence or an array of them, as a list."""
    if isinstance(items, np.ndarray):
        items = items.tolist()
    return list(items) if isinstance(items, Sequence) else [items]


def is_channels_first(op: str, data_format: str | None) -> bool:
    """Reads Keras's `data_format`, whose default is `image_data_format()`."""
    chosen = data_format or _core.image_data_format()
    check_choice(op, ("channels_first", "channels_last"), data_format=chosen)
    return chosen == "channels_first"
