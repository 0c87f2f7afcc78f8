"""Objects as plain data, in the form of Keras's configs.

A config names classes and functions. Those names are looked up among the built-in ones and the
custom objects that the program supplied, and are never imported.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, TypeVar

from eagerflow import _core, _lambdas, _plain_data

Registered = TypeVar("Registered", bound=Callable[..., Any])

# The only kinds of object that a config may make. A callback, say, could write to any file.
_FAMILIES = (
    "schedules",
    "layers",
    "initializers",
    "regularizers",
    "constraints",
    "losses",
    "metrics",
    "optimizers",
    "probability",
)

_registered: dict[str, Any] = {}
_python_builtins: dict[tuple[str, str], Any] = {}
_scoped: ContextVar[Mapping[str, Any]] = ContextVar("custom_objects", default=MappingProxyType({}))


class UnknownObjectError(ValueError, TypeError):
    """Keras 2 raises the one for a class that it does not know, and Keras 3 the other."""


class _Config(dict[str, Any]):
    """An object's config, which is plain data already."""


@dataclass
class Session:
    """What holds while one model is turned into a config, or made from one."""

    #: The config stays in this process, so it may hold classes, functions and arrays themselves.
    live: bool = False
    #: The config may carry no code and, if it comes from a file, name no other file.
    safe: bool = True
    from_file: bool = False
    written: dict[int, tuple[Any, _Config]] = field(default_factory=dict)
    revived: dict[int, Any] = field(default_factory=dict)


_session: ContextVar[Session | None] = ContextVar("serialization", default=None)
_trusts_all_files = False


@contextmanager
def session(fresh: Session | None = None) -> Iterator[Session]:
    """Opens `fresh`, or else joins the open session. Inside one, a shared layer stays shared."""
    current = fresh or _session.get() or Session()
    token = _session.set(current)
    try:
        yield current
    finally:
        _session.reset(token)


def enable_unsafe_deserialization() -> None:
    """Makes every load act as with `safe_mode=False`. Use it only if you trust all your files."""
    global _trusts_all_files
    _trusts_all_files = True


def in_safe_mode() -> bool:
    """Whether a config must be treated as a stranger's."""
    current = _session.get() or Session()
    return current.safe and not current.live and not _trusts_all_files


def refuse_file_name(option: str, value: Any) -> None:
    """Raises if a file that is being loaded names another file in this option."""
    current = _session.get()
    if isinstance(value, str | bytes) and current and current.from_file and in_safe_mode():
        raise ValueError(
            f"The config's `{option}` names the file {value!r}, and loading reads no other file. "
            "If you trust it, pass `safe_mode=False`."
        )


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


def get_registered_object(name: str, custom_objects: Mapping[str, Any] | None = None) -> Any:
    """The class or function that was registered, or is given, under this name; or None."""
    return find_custom(name) or (custom_objects or {}).get(name)


def builtin(kind: Registered) -> Registered:
    """A decorator for a built-in class that has no C++ class of its own, so configs can name it."""
    _python_builtins[getattr(kind, "_family", ""), kind.__name__] = kind
    return kind


def serialize(obj: Any) -> Any:
    """An object, or nested containers of them, as plain data."""
    if isinstance(obj, _Config | str | int | float | None):
        return obj
    if isinstance(obj, list | tuple):
        items = [serialize(item) for item in obj]
        return items if isinstance(obj, list) else tuple(items)
    if isinstance(obj, dict):
        return {key: serialize(item) for key, item in obj.items()}
    with session() as current:
        if current.live and not getattr(type(obj), "_copied_by_config", False):
            return obj
        if hasattr(obj, "get_config") and not isinstance(obj, type):
            return _config_of(obj, current)
        if isinstance(obj, _core.Tensor | _core.Variable):
            obj = obj.numpy()
        if hasattr(obj, "tolist"):
            return serialize(obj.tolist())
        if getattr(obj, "__name__", None) == "<lambda>":
            return _Config(class_name="__lambda__", config=serialize(_lambdas.dump(obj)))
        if callable(obj):
            name = get_registered_name(obj)
            return _Config(
                module="builtins", class_name="function", config=name, registered_name="function"
            )
        return _plain_data.encode(obj, serialize)


def _config_of(obj: Any, current: Session) -> _Config:
    kind = type(obj)
    is_builtin = kind.__module__.startswith("eagerflow.") and hasattr(kind, "_family")
    module = kind.__module__
    if is_builtin:
        module = "keras." + kind._family.replace("schedules", "optimizers.schedules")
    config = _Config(
        module=module,
        class_name=kind.__name__,
        config=serialize(obj.get_config()),
        registered_name=None if is_builtin else get_registered_name(kind),
    )
    if is_builtin and config["config"].get("name", "") is None:
        del config["config"]["name"]  # Keras refuses it
    if is_builtin and kind.__name__ in ("Model", "Sequential"):
        config["module"] = "keras"
        if "input_layers" in config["config"]:
            config.update(module="keras.src.models.functional", class_name="Functional")
            config["registered_name"] = "Functional"
    if hasattr(kind, "_wired_input_shape") and (shape := obj._wired_input_shape()):
        config["build_config"] = {"input_shape": shape}  # without which Keras builds no Sequential
    if current.live:
        config["class"] = kind
    if isinstance(obj, _core.LayerBase):
        first = current.written.setdefault(id(obj), (obj, config))[1]
        if first is not config:
            first["shared_object_id"] = config["shared_object_id"] = id(obj)
    return config


def deserialize(
    config: Any, custom_objects: Mapping[str, Any] | None = None, family: str | None = None
) -> Any:
    """The inverse of `serialize`. `family` says where a config without a module belongs."""
    if not isinstance(config, list | tuple | Mapping):
        return config
    with custom_object_scope(custom_objects), session() as current:
        if not isinstance(config, Mapping):
            items = [deserialize(item, family=family) for item in config]
            return items if isinstance(config, list) else tuple(items)
        if "class_name" not in config:
            return {key: deserialize(item) for key, item in config.items()}
        if config["class_name"] in _plain_data.CLASS_NAMES:
            return _plain_data.decode(config, deserialize)
        shared = config.get("shared_object_id")
        if shared in current.revived:
            return current.revived[shared]
        made = _object_from(config, family)
        if shared is not None and isinstance(made, _core.LayerBase):
            current.revived[shared] = made
        return made


def deserialize_keras_object(
    config: Any, custom_objects: Mapping[str, Any] | None = None, safe_mode: bool = True
) -> Any:
    """The inverse of `serialize_keras_object`. Only with `safe_mode=False` may it run code."""
    with session(None if safe_mode else Session(safe=False)):
        return deserialize(config, custom_objects)


def lambda_from(description: Mapping[str, Any]) -> Callable[..., Any]:
    """The function whose bytecode a config holds, if that is allowed."""
    given: Callable[..., Any] | None = find_custom("<lambda>")
    if given is None and in_safe_mode():
        raise ValueError(
            "The config holds the bytecode of a Python function, and loading does not run code "
            "from a file. For a Lambda layer, pass `custom_objects={'NAME OF THE LAYER': function}`"
            ". Or, if you trust the file, pass `safe_mode=False`."
        )
    return given or _lambdas.load(deserialize(dict(description)), _registered | dict(_scoped.get()))


def _object_from(config: Mapping[str, Any], family: str | None) -> Any:
    name, options = config["class_name"], config.get("config", {})
    if name == "__lambda__":
        return lambda_from(options)
    if name == "function":
        # A built-in function's name is what the option that takes it expects.
        return find_custom(options) or find_custom(options.rpartition(">")[2]) or options
    plain_name = name.rpartition(">")[2]
    kind = config["class"] if isinstance(config.get("class"), type) else None
    for known_as in (config.get("registered_name"), name, plain_name):
        kind = kind or find_custom(known_as)
    if kind is None:
        module = (config.get("module") or "").split(".")
        from_keras = module[0] in ("keras", "tf_keras")
        if from_keras:
            named = "layers" if name in ("Functional", "Model", "Sequential") else family
            family = next((each for each in _FAMILIES if each in module), named)
        if family is None and (from_keras or not config.get("registered_name")):
            return config
        may_be_built_in = from_keras or "module" not in config
        kind = _builtin_class((family or "") if may_be_built_in else "", plain_name)
    return kind.from_config(options) if hasattr(kind, "from_config") else kind(**options)


def _builtin_class(family: str, name: str) -> Any:
    import eagerflow

    for package in ("keras", "probability") if family else ():
        getattr(eagerflow, package)  # which declares its classes
        with suppress(ValueError):
            return _python_builtins.get((family, name)) or _core.class_named(family, name)
    raise UnknownObjectError(
        f"The config names the class {name!r}, which is not known. Pass it in `custom_objects`, or "
        "decorate it with keras.utils.register_keras_serializable()."
    )
