"""The base of the classes whose instances own a C++ object: layers, losses, optimizers and so on.

A built-in class names its C++ class, which gives it its constructor, attributes and config:

    class Dense(Layer, native="layers.Dense"):
        ...
"""

import gc
import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from eagerflow import _arguments, _core, _positions, _renamings, _serialization, _tracking

Function = TypeVar("Function", bound=Callable[..., Any])
Instance = TypeVar("Instance", bound="Object")

# A first call imports what parses its signature, which a collection must not do.
_core.on_collection("stop", {})
gc.callbacks.append(_core.on_collection)


def forwarding(method: Function) -> Function:
    """Marks a method that only runs the C++ one, so that C++ does not call it back."""
    _core.mark_forwarding(method)
    return method


def instantiated(value: Any) -> Any:
    """An instance, if `value` is a class such as `initializers.Zeros`; else `value` itself."""
    return value() if isinstance(value, type) and issubclass(value, Object) else value


def _field_property(name: str) -> property:
    def read(self: "Object") -> Any:
        return self._option_from_cpp(name, _core.get_field(self, name))

    def write(self: "Object", value: Any) -> None:
        _core.set_field(self, name, self._option_for_cpp(name, value))

    return property(read, write, doc=f"The value of `{name}`.")


class _ConstructorSignature:
    """Shows help() and editors the options, unless a subclass names parameters of its own."""

    def __get__(self, instance: object, owner: "type[Object]") -> inspect.Signature | None:
        if instance is not None:
            # A layer's __call__ is a C slot, which has no signature to find.
            is_slot = not inspect.isfunction(inspect.getattr_static(owner, "__call__", None))
            return inspect.signature(lambda *args, **kwargs: None) if is_slot else None
        code = getattr(owner.__init__, "__code__", None)
        if code is None or code.co_argcount > 1:
            return None
        defaults = _core.get_options(_core.ObjectBase.__new__(owner._native_class))
        defaults.update(owner._unimplemented_options)
        return inspect.Signature(
            [
                inspect.Parameter(
                    name,
                    inspect.Parameter.POSITIONAL_OR_KEYWORD,
                    default=defaults[name] if index >= owner._required else inspect.Parameter.empty,
                )
                for index, name in enumerate(owner._option_names)
            ]
        )


class Object(_core.ObjectBase):
    """An ordinary Python object that owns a C++ one. Subclasses may skip `__init__`."""

    _family: ClassVar[str] = ""
    _native_class: ClassVar["type[Object]"]
    #: In positional order. The first `_required` have no default.
    _option_names: ClassVar[tuple[str, ...]] = ()
    _required: ClassVar[int] = 0
    #: Other keywords for options, from `_renamings`.
    _option_aliases: ClassVar[Mapping[str, str]] = {}
    _without_effect: ClassVar[tuple[str, ...]] = ()

    #: Keywords that are taken only with these values, which ask for nothing.
    _unimplemented_options: ClassVar[Mapping[str, Any]] = {}

    #: Options that Keras's config lacks, and the values at which ours leaves them out.
    _extra_options: ClassVar[Mapping[str, Any]] = {}

    __signature__ = _ConstructorSignature()

    def __init_subclass__(cls, native: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if native is None:
            return
        cls._family, name = native.split(".")
        options, cls._required, attributes = _core.declare_class(cls, cls._family, name)
        positions = _positions.POSITIONS.get(native, {})
        names = [name for name in cls._in_order(options) if name not in positions]
        for name in sorted(positions, key=positions.__getitem__):
            names.insert(positions[name], name)
        cls._option_names = tuple(names)
        cls._option_aliases = {**cls._option_aliases, **_renamings.KEYWORDS.get(native, {})}
        cls._without_effect = _renamings.WITHOUT_EFFECT.get(native, ())
        cls._native_class = cls
        for field in options + attributes:
            if not isinstance(getattr(cls, field, None), property):
                setattr(cls, field, _field_property(field))

    @staticmethod
    def _in_order(options: list[str]) -> list[str]:
        """The C++ class's options, in the positional order that is usual in this family."""
        return options

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        names, owner = self._option_names, type(self).__name__
        options = {}
        for keyword, value in _arguments.as_keywords(owner, names, args, kwargs).items():
            name = self._option_aliases.get(keyword, keyword)
            if name in self._without_effect:
                continue
            if name in self._unimplemented_options:
                if value != self._unimplemented_options[name]:
                    raise NotImplementedError(f"{owner}: `{name}={value!r}` is not implemented.")
                continue
            if name not in names:
                raise _UnknownKeyword(
                    f"{owner} has no argument {keyword!r}. It takes: {', '.join(names)}."
                )
            if name in options:
                raise TypeError(f"{owner} got two values for {name!r}.")
            options[name] = value
        for name in names[: self._required]:
            if name not in options:
                raise TypeError(f"{owner} needs the argument {name!r}.")
        _core.set_options(
            self, {name: self._option_for_cpp(name, value) for name, value in options.items()}
        )

    def _option_for_cpp(self, name: str, value: Any) -> Any:
        """What C++ is given for an option or an attribute."""
        return instantiated(value)

    def _option_from_cpp(self, name: str, value: Any) -> Any:
        """What the user sees of one."""
        return value

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data."""
        options = _core.get_options(self)
        for name, default in self._extra_options.items():
            if options[name] == default:
                del options[name]
        return {name: _serialization.serialize(value) for name, value in options.items()}

    @classmethod
    def from_config(cls: type[Instance], config: Mapping[str, Any]) -> Instance:
        """The inverse of `get_config`."""
        return cls(**{key: _serialization.deserialize(value) for key, value in config.items()})

    def _checkpoint_members(self) -> dict[str, Any]:
        """The attributes that hold state, for C++."""
        return _tracking.tracked_part(vars(self)) or {}

    if TYPE_CHECKING:

        def __getattr__(self, option: str) -> Any: ...
        def __setattr__(self, option: str, value: Any) -> None: ...


Object._native_class = Object


class _UnknownKeyword(ValueError, TypeError):
    """Keras 2 raises the one for an unknown keyword, and Keras 3 the other."""


class Stateless(Object):
    """An object that is no more than its options and attributes, so it can be copied."""

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return _core.get_options(self), vars(self)

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
        _core.set_options(self, state[0])
        vars(self).update(state[1])


class CopiedByConfig:
    """For an object with state in C++: a copy is constructed anew, and then given that state."""

    _copied_by_config = True

    def __reduce__(self) -> tuple[Any, ...]:
        from eagerflow.keras.saving import _copies

        return _copies.reduce(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        from eagerflow.keras.saving import _copies

        return _copies.deep_copy(self, memo)


def resolve(base: type[Object], identifier: Any) -> Any:
    """An object from its name, config or class. None or a callable is returned as it is."""
    if isinstance(identifier, str):
        identifier = _serialization.find_custom(identifier) or _core.class_named(
            base._family, identifier
        )
    elif isinstance(identifier, Mapping):
        identifier = _serialization.deserialize(identifier, family=base._family)
    identifier = instantiated(identifier)
    if identifier is None or isinstance(identifier, base) or callable(identifier):
        return identifier
    raise ValueError(
        f"Expected one of the {base._family}, or its name or config, but got {identifier!r}."
    )


def deserializer(get: Callable[[Any], Any]) -> Callable[..., Any]:
    """A module's `deserialize`, from its `get`."""

    def deserialize(config: Any, custom_objects: Mapping[str, Any] | None = None) -> Any:
        """The inverse of `serialize`."""
        with _serialization.custom_object_scope(custom_objects):
            return get(config)

    return deserialize
