"""Objects as plain data, in the form of Keras's configs.

A config names classes and functions. Those names are looked up among the built-in ones and the
custom objects that the program supplied, and are never imported.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, TypeVar

from eagerflow import _core

Registered = TypeVar("Registered", bound=Callable[..., Any])

_registered: dict[str, Any] = {}
_scoped: ContextVar[Mapping[str, Any]] = ContextVar("custom_objects", default=MappingProxyType({}))


def get_custom_objects() -> dict[str, Any]:
    """The classes and functions that every config may name. Update it to add more."""
    return _registered


@contextmanager
def custom_object_scope(custom_objects: Mapping[str, Any] | None) -> Iterator[None]:
    """Lets configs name these classes and functions until the scope ends."""
    token = _scoped.set({**_scoped.get(), **(custom_objects or {})})
    try:
        yield
    finally:
        _scoped.reset(token)


def register_keras_serializable(
    package: str = "Custom", name: str | None = None
) -> Callable[[Registered], Registered]:
    """A decorator that lets every config name a class or a function, as 'package>name'."""

    def register(target: Registered) -> Registered:
        _registered[f"{package}>{name or target.__name__}"] = target
        return target

    return register


def get_registered_name(obj: Any) -> str:
    """The name that a class or a function was registered under, or else its own."""
    names = (name for name, target in _registered.items() if target is obj)
    return next(names, getattr(obj, "__name__", type(obj).__name__))


def find_custom(name: str | None) -> Any:
    """The custom object with this name, or None."""
    return _scoped.get().get(name or "", _registered.get(name or ""))


def serialize(obj: Any) -> Any:
    """An object, or nested containers of them, as plain data."""
    if isinstance(obj, list | tuple):
        items = [serialize(item) for item in obj]
        return items if isinstance(obj, list) else tuple(items)
    if isinstance(obj, dict):
        return {key: serialize(item) for key, item in obj.items()}
    if isinstance(obj, _core.Tensor | _core.Variable):
        return serialize(obj.numpy())
    if hasattr(obj, "tolist"):
        return obj.tolist()
    if hasattr(obj, "get_config") and not isinstance(obj, type):
        kind = type(obj)
        is_builtin = kind.__module__.startswith("eagerflow.") and hasattr(kind, "_family")
        return {
            "module": f"keras.{kind._family}" if is_builtin else kind.__module__,
            "class_name": kind.__name__,
            "config": obj.get_config(),
            "registered_name": None if is_builtin else get_registered_name(kind),
        }
    if callable(obj):
        name = get_registered_name(obj)
        return {"class_name": "function", "config": name, "registered_name": "function"}
    return obj


def deserialize(
    config: Any, custom_objects: Mapping[str, Any] | None = None, family: str | None = None
) -> Any:
    """The inverse of `serialize`. `family` says where a config without a module belongs."""
    with custom_object_scope(custom_objects):
        if isinstance(config, list | tuple):
            items = [deserialize(item, family=family) for item in config]
            return items if isinstance(config, list) else tuple(items)
        if not isinstance(config, Mapping):
            return config
        if "class_name" not in config:
            return {key: deserialize(item) for key, item in config.items()}
        return _object_from(config, family)


def _object_from(config: Mapping[str, Any], family: str | None) -> Any:
    name, options = config["class_name"], config.get("config", {})
    if name == "function":
        # A built-in function's name is what the option that takes it expects.
        return find_custom(options) or options
    kind = find_custom(config.get("registered_name")) or find_custom(name)
    if kind is None:
        module = config.get("module") or ""
        if module.startswith("keras."):
            family = module.removeprefix("keras.")
        elif config.get("registered_name"):
            raise ValueError(
                f"The config names the class {name!r}, which is not known. Pass it in "
                "`custom_objects`, or decorate it with keras.utils.register_keras_serializable()."
            )
        if family is None:
            return config
        kind = _python_builtins.get((family, name)) or _core.class_named(family, name)
    return kind.from_config(options) if hasattr(kind, "from_config") else kind(**options)


_python_builtins: dict[tuple[str, str], Any] = {}


def builtin(kind: Registered) -> Registered:
    """A decorator for a built-in class that has no C++ class of its own, so configs can name it."""
    _python_builtins[getattr(kind, "_family", ""), kind.__name__] = kind
    return kind
