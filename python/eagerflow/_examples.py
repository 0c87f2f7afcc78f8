"""tf.train.Example and its parts, which act like protocol buffers' generated classes."""

from __future__ import annotations

import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from eagerflow import _core, errors

M = TypeVar("M", bound="_Message")


class DecodeError(errors.InvalidArgumentError, ValueError):
    """Bytes that are not the message that was asked for."""


class _Repeated(list[Any]):
    """A list that checks what is added to it."""

    def __init__(self, convert: Callable[[Any], Any], values: Iterable[Any] | None) -> None:
        """`convert` maps the values that are added to those that are kept."""
        self._convert = convert
        if values is not None:
            self.extend(values)

    def append(self, value: Any) -> None:
        self.extend([value])

    def extend(self, values: Iterable[Any]) -> None:
        if isinstance(values, str | bytes):
            raise TypeError(f"expected a list of values, but got {values[:20]!r}.")
        is_array = isinstance(values, np.ndarray | _core.Tensor)
        super().extend(self._convert(np.asarray(values).tolist() if is_array else values))

    def add(self, **fields: Any) -> Any:
        self.append(fields)
        return self[-1]


class _Map(dict[str, Any]):
    """A dict of messages, in which looking a new key up adds it."""

    def __init__(self, message: type[_Message], entries: Mapping[str, Any]) -> None:
        super().__init__({key: message._of(value) for key, value in entries.items()})
        self._message = message

    def __missing__(self, key: str) -> Any:
        return self.setdefault(key, self._message())


class _Message:
    """A message, and the nest of tensors that stands for it in C++'s `io::Message`."""

    _kind: ClassVar[int]
    # A message field that was given counts as present even if it is empty.
    _given = False

    @classmethod
    def _of(cls: type[M], value: Any) -> M:
        if isinstance(value, dict):
            value = cls(**value)
        if not isinstance(value, cls):
            raise TypeError(f"expected a {cls.__name__}, but got a {type(value).__name__}.")
        duplicate = cls()
        duplicate._merge(value)
        return duplicate

    def _to_nest(self) -> Any:
        raise NotImplementedError

    def _load(self, nest: Any) -> None:
        raise NotImplementedError

    def _merge(self, other: Any) -> None:
        raise NotImplementedError

    def _lines(self) -> Iterator[str]:
        raise NotImplementedError

    def _is_present(self) -> bool:
        raise NotImplementedError

    def _become(self, other: _Message) -> None:
        vars(self).clear()
        vars(self).update(vars(other))

    def _block(self, name: str) -> Iterator[str]:
        yield name + " {"
        yield from ("  " + line for line in self._lines())
        yield "}"

    @classmethod
    def _from_nest(cls: type[M], nest: Any) -> M:
        message = cls()
        message._load(nest)
        message._given = True
        return message

    def SerializeToString(self, deterministic: bool | None = None) -> bytes:
        """The message's bytes."""
        return _core.encode_message(self._kind, self._to_nest())

    @classmethod
    def FromString(cls: type[M], serialized: bytes) -> M:
        """The message that these bytes hold."""
        try:
            return cls._from_nest(_core.decode_message(cls._kind, bytes(memoryview(serialized))))  # type: ignore[arg-type]
        except errors.InvalidArgumentError as error:
            raise DecodeError(None, None, f"{cls.__name__}: {error.message}") from None
        except RuntimeError as error:  # from making a str of a key
            raise DecodeError(None, None, f"{cls.__name__}: a name is not UTF-8.") from error

    def ParseFromString(self, serialized: bytes) -> int:
        """Replaces the contents by what these bytes hold, and returns their length."""
        self._become(self.FromString(serialized))
        return len(serialized)

    def MergeFrom(self, other: _Message) -> None:
        """Adds another message's contents."""
        self._merge(self._of(other))

    def CopyFrom(self, other: _Message) -> None:
        """Replaces the contents by another message's."""
        self._become(self._of(other))

    def Clear(self) -> None:
        """Empties the message."""
        self.CopyFrom(type(self)())

    def SetInParent(self) -> None:
        """Makes an empty field count as present."""
        self._given = True

    def ByteSize(self) -> int:
        """The length of the message's bytes."""
        return len(self.SerializeToString())

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.SerializeToString() == other.SerializeToString()

    def __reduce__(self) -> tuple[Any, ...]:
        return self.FromString, (self.SerializeToString(),)

    def __repr__(self) -> str:
        return "".join(line + "\n" for line in self._lines())


class _ValueList(_Message):
    _dtype: ClassVar[str]
    _convert: ClassVar[Callable[[Any], Any]]
    _format: ClassVar[Callable[[Any], str]]

    def __init__(self, value: Iterable[Any] | None = None) -> None:
        self.value = _Repeated(type(self)._convert, value)

    def _to_nest(self) -> Any:
        return _core.constant(list(self.value), self._dtype)

    def _load(self, nest: Any) -> None:
        list.extend(self.value, nest.numpy().tolist())

    def _merge(self, other: Any) -> None:
        list.extend(self.value, other.value)
        self._given = True

    def _lines(self) -> Iterator[str]:
        return (f"value: {type(self)._format(item)}" for item in self.value)

    def _is_present(self) -> bool:
        return self._given or bool(self.value)


def _as_bytes(values: Iterable[Any]) -> Iterator[bytes]:
    for value in values:
        if not isinstance(value, bytes):
            raise TypeError(f"a BytesList holds bytes, not {type(value).__name__}. Use .encode().")
        yield bytes(value)


def _as_floats(values: Iterable[Any]) -> Sequence[float]:
    return array.array("f", values)


def _as_integers(values: Iterable[Any]) -> Sequence[int]:
    try:
        return array.array("q", values)
    except OverflowError:
        raise ValueError("a value of an Int64List does not fit in 64 bits.") from None


_ESCAPES = {code: f"\\{code:03o}" for code in (*range(32), *range(127, 256))} | {
    ord(character): "\\" + letter
    for character, letter in zip("\n\r\t\"'\\", "nrt\"'\\", strict=True)
}


def _quoted(value: bytes) -> str:
    return '"' + value.decode("latin-1").translate(_ESCAPES) + '"'


def _shortest(value: float) -> str:
    text = f"{value:.6g}"
    return text if _as_floats([float(text)])[0] == value else f"{value:.9g}"


class BytesList(_ValueList):
    """Byte strings, in `value`."""

    _kind, _dtype, _convert, _format = 0, "string", _as_bytes, _quoted


class FloatList(_ValueList):
    """32-bit floats, in `value`."""

    _kind, _dtype, _convert, _format = 1, "float32", _as_floats, _shortest


class Int64List(_ValueList):
    """64-bit integers, in `value`."""

    _kind, _dtype, _convert, _format = 2, "int64", _as_integers, str


class _Composite(_Message):
    """A message of messages. Each field comes into being when it is first looked at."""

    _fields: ClassVar[dict[str, type[_Message]]]

    def __init__(self, **fields: Any) -> None:
        for name, value in fields.items():
            if name not in self._fields:
                raise ValueError(f"{type(self).__name__} has no field {name!r}.")
            if value is not None:
                setattr(self, name, self._fields[name]._of(value))

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            return object.__getattribute__(self, name)
        return vars(self).setdefault(name, self._fields[name]())

    def _present(self) -> list[str]:
        return [name for name in vars(self) if name in self._fields and self.HasField(name)]

    def _merge(self, other: Any) -> None:
        for name in other._present():
            getattr(self, name)._merge(getattr(other, name))
        self._given = True

    def _field_nest(self, name: str) -> Any:
        return getattr(self, name)._to_nest() if self.HasField(name) else None

    def _load_field(self, name: str, nest: Any) -> None:
        if nest is not None:
            setattr(self, name, self._fields[name]._from_nest(nest))

    def _lines(self) -> Iterator[str]:
        for name in filter(self.HasField, self._fields):
            yield from getattr(self, name)._block(name)

    def HasField(self, name: str) -> bool:
        """Whether the field was set."""
        return name in vars(self) and vars(self)[name]._is_present()

    def ClearField(self, name: str) -> None:
        """Unsets the field."""
        vars(self).pop(name, None)


class Feature(_Composite):
    """One of `bytes_list`, `float_list` and `int64_list`."""

    _kind = 3
    _fields = {"bytes_list": BytesList, "float_list": FloatList, "int64_list": Int64List}

    def WhichOneof(self, name: str) -> str | None:
        """The name of the list that is set. `name` is "kind"."""
        if name != "kind":
            raise ValueError(f"Feature has no group of fields named {name!r}, only 'kind'.")
        present = self._present()
        return present[-1] if present else None

    def _to_nest(self) -> Any:
        present = self._present()
        return self._field_nest(present[-1]) if present else None

    def _load(self, nest: Any) -> None:
        if nest is not None:
            names = {"string": "bytes_list", "float32": "float_list", "int64": "int64_list"}
            self._load_field(names[nest.dtype.name], nest)


class FeatureList(_Message):
    """A Feature for each step, in `feature`."""

    _kind = 5

    def __init__(self, feature: Iterable[Any] | None = None) -> None:
        self.feature = _Repeated(lambda steps: map(Feature._of, steps), feature)

    def _to_nest(self) -> Any:
        return [step._to_nest() for step in self.feature]

    def _load(self, nest: Any) -> None:
        list.extend(self.feature, map(Feature._from_nest, nest))

    def _merge(self, other: Any) -> None:
        self.feature.extend(other.feature)

    def _lines(self) -> Iterator[str]:
        return (line for step in self.feature for line in step._block("feature"))


class _Named(_Message):
    """A message whose one field maps names to messages."""

    _field: ClassVar[str]

    @property
    def _entries(self) -> _Map:
        return vars(self)[self._field]  # type: ignore[no-any-return]

    def _to_nest(self) -> Any:
        return {key: value._to_nest() for key, value in self._entries.items()}

    def _load(self, nest: Any) -> None:
        self._entries.update((key, self._entries._message._from_nest(nest[key])) for key in nest)

    def _merge(self, other: Any) -> None:
        self._entries.update(_Map(self._entries._message, other._entries))
        self._given = True

    def _lines(self) -> Iterator[str]:
        for key, value in sorted(self._entries.items()):
            yield self._field + " {"
            yield f"  key: {_quoted(key.encode())}"
            yield from ("  " + line for line in value._block("value"))
            yield "}"

    def _is_present(self) -> bool:
        return self._given or bool(self._entries)


class Features(_Named):
    """A Feature for each name, in `feature`."""

    _kind, _field = 4, "feature"

    def __init__(self, feature: Mapping[str, Any] | None = None) -> None:
        self.feature = _Map(Feature, feature or {})


class FeatureLists(_Named):
    """A FeatureList for each name, in `feature_list`."""

    _kind, _field = 6, "feature_list"

    def __init__(self, feature_list: Mapping[str, Any] | None = None) -> None:
        self.feature_list = _Map(FeatureList, feature_list or {})


class Example(_Composite):
    """One example, whose `features` are a Features."""

    _kind = 7
    _fields = {"features": Features}

    def _to_nest(self) -> Any:
        return self._field_nest("features")

    def _load(self, nest: Any) -> None:
        self._load_field("features", nest)


class SequenceExample(_Composite):
    """One sequence: its `context` is a Features, and its `feature_lists` a FeatureLists."""

    _kind = 8
    _fields = {"context": Features, "feature_lists": FeatureLists}

    def _to_nest(self) -> Any:
        return tuple(map(self._field_nest, self._fields))

    def _load(self, nest: Any) -> None:
        for name, part in zip(self._fields, nest, strict=True):
            self._load_field(name, part)
