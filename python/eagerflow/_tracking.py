"""What checkpoints see of Python attributes, and how those that come later are noticed."""

import weakref
from collections.abc import Iterable, Mapping
from typing import Any

from eagerflow import _core

# As deep as modules track their attributes.
_MAX_DEPTH = 8
_PLAIN_TYPES = frozenset({bool, bytes, float, int, str, type(None), _core.Tensor})


def tracked_part(value: Any, depth: int = 0) -> Any:
    """The value if it has state; for a container, a dict of its items' parts; or else None."""
    if isinstance(value, _core.Variable | _core.ObjectBase):
        return value
    if hasattr(type(value), "_checkpoint_state"):
        return value
    if depth > _MAX_DEPTH or not isinstance(value, list | tuple | dict):
        return None
    parts: dict[str, Any] = {}
    names = value if isinstance(value, dict) else getattr(value, "_fields", range(len(value)))
    items = value.values() if isinstance(value, dict) else value
    if _PLAIN_TYPES.issuperset(map(type, items)):
        return None
    for name, item in zip(names, items, strict=True):
        if (part := tracked_part(item, depth + 1)) is not None:
            parts[str(name)] = part
    return parts or None


def _notifying(base: type[Any], methods: str) -> type[Any]:
    """A subclass that lets a restore go on after each of these methods. Its copies are plain."""

    def notifying(name: str) -> Any:
        def method(self: Any, *args: Any, **kwargs: Any) -> Any:
            result = getattr(base, name)(self, *args, **kwargs)
            if (owner := self.owner()) is not None:
                _core.resume_restore(owner)
            return result

        return method

    members = {name: notifying(name) for name in methods.split()}
    members["__reduce_ex__"] = lambda self, protocol: (base, (base(self),))
    return type(base.__name__, (base,), members)


_WATCHED: Mapping[type[Any], type[Any]] = {
    list: _notifying(list, "append extend insert __iadd__ __setitem__"),
    dict: _notifying(dict, "setdefault update __setitem__"),
}


def watch_containers(owner: Any, attributes: Iterable[str]) -> None:
    """Replaces each of these attributes that is a list or a dict by one that reports new items."""
    for name in attributes:
        value = vars(owner).get(name)
        if type(value) in _WATCHED:
            watched = vars(owner)[name] = _WATCHED[type(value)](value)
            watched.owner = weakref.ref(owner)
