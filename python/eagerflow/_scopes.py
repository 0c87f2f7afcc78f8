"""Context managers that name things and place them."""

import re
import threading
from contextlib import AbstractContextManager, nullcontext

_DEVICE_PART = re.compile(
    r"(job|replica|task):[^:]*|device:\w+(:(\d+|\*))?|[cgt]pu(:(\d+|\*))?|", re.IGNORECASE
)


class _Prefixes(threading.local):
    def __init__(self) -> None:
        self.stack = [""]


_prefixes = _Prefixes()


def name_prefix() -> str:
    """What the names of new variables start with on this thread."""
    return _prefixes.stack[-1]


def get_current_name_scope() -> str:
    """The open name scopes, joined by '/'."""
    return name_prefix().rstrip("/")


class name_scope:
    """Prefixes the names of the variables made inside it. A name that ends in '/' is absolute."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise ValueError(f"name_scope: the name must be a string, but is {name!r}.")
        self.name = name

    def __enter__(self) -> str:
        absolute = not self.name or self.name.endswith("/")
        _prefixes.stack.append(self.name if absolute else f"{name_prefix()}{self.name}/")
        return name_prefix()

    def __exit__(self, *exception: object) -> None:
        _prefixes.stack.pop()


def device(device_name: str | None) -> AbstractContextManager[None]:
    """Asks for ops to run on a device. They run on the CPU, as by soft placement."""
    name = getattr(device_name, "name", device_name) or ""
    if not isinstance(name, str) or not all(map(_DEVICE_PART.fullmatch, name.split("/"))):
        raise ValueError(f"device: {device_name!r} is not a device's name, such as '/CPU:0'.")
    return nullcontext()
