"""Reads the signatures that `def()` in python/bindings/bindings.h is given."""

import math
import re
from collections.abc import Callable
from typing import Any

from eagerflow._dtype import BY_NAME

_MARK = re.compile(r"(^|, )([~?!])(\w+)")
_HAS_ARGS, _HAS_KWARGS = 0x04, 0x08  # flags of a code object
_MAX_PARAMETERS = 32
_SCOPE: dict[str, Any] = {**BY_NAME, "inf": math.inf}


def parse(
    signature: str, qualified_name: str, arity: int
) -> tuple[Callable[..., tuple[Any, ...]], int, list[tuple[Any, ...]]]:
    """The binder, how many parameters are positional, and each one's name, mark and any default."""
    marked = signature[signature.index("(") + 1 : -1]
    marks = {name: mark for _, mark, name in _MARK.findall(marked)}
    plain = _MARK.sub(r"\1\3", marked)

    probe = eval(f"lambda {plain}: None", _SCOPE)
    code = probe.__code__
    names = list(code.co_varnames)
    if code.co_flags & _HAS_ARGS:
        names.insert(code.co_argcount, names.pop(code.co_argcount + code.co_kwonlyargcount))
    positional = reversed(names[: code.co_argcount])
    defaults = dict(zip(positional, reversed(probe.__defaults__ or ()), strict=False))
    defaults.update(probe.__kwdefaults__ or {})

    passed = [name for name in names if marks.get(name, "~") == "~"]
    if len(passed) > arity and "name" in passed:
        passed.remove("name")
        marks["name"] = "?"
    if len(passed) != arity or len(names) > _MAX_PARAMETERS:
        raise SystemError(f"{signature} does not match its {arity} C++ parameters.")

    binder = eval(f"lambda {plain}: ({''.join(name + ',' for name in names)})", _SCOPE)
    binder.__qualname__ = qualified_name
    parameters = [
        (name, marks.get(name, " "), *([defaults[name]] if name in defaults else []))
        for name in names
    ]
    variadic = code.co_flags & (_HAS_ARGS | _HAS_KWARGS)
    return binder, -1 if variadic else code.co_argcount, parameters
