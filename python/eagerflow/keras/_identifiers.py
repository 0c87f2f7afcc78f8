"""The built-in functions of `losses` and `metrics`, from their names and back."""

from collections.abc import Mapping
from typing import Any

from eagerflow import _serialization


def function_named(namespace: Mapping[str, Any], identifier: Any) -> Any:
    """The custom or built-in function with this name; None if it names none."""
    if not isinstance(identifier, str) or identifier not in namespace["__all__"]:
        return None
    found = _serialization.find_custom(identifier) or namespace[identifier]
    return None if isinstance(found, type) else found


def name_if_built_in(module: Any, given: Any) -> Any:
    """The name of one of the module's functions. Anything else is returned as it is."""
    name = getattr(given, "__name__", "")
    is_built_in = name in module.__all__ and vars(module)[name] is given
    return name if is_built_in and not isinstance(given, type) else given
