"""Arguments, results and parameter lists as JSON."""

import collections
import contextlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from eagerflow._core import Tensor
from eagerflow._tensor_spec import TensorSpec

#: Stands for a default that the file could not hold. The graphs have it built in.
UNSAVED_DEFAULT = object()
_KINDS = inspect._ParameterKind.__members__


def encode(value: Any, position_of: Callable[[Any], int] | None = None) -> Any:
    """Tensors and specs become their positions, and are visited in the order of sorted keys."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if position_of is not None and isinstance(value, Tensor | TensorSpec):
        return {"tensor": position_of(value)}
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        items = {key: encode(value[key], position_of) for key in sorted(value)}
        return {"dict": {key: items[key] for key in value}}
    if not isinstance(value, list | tuple):
        raise ValueError(
            "A saved function takes and returns tensors, numbers, strings, None, and lists, tuples "
            f"and dicts with string keys of those, but this one has {value!r}."
        )
    encoded = [encode(item, position_of) for item in value]
    if isinstance(value, list):
        return encoded
    if hasattr(value, "_fields"):
        return {"tuple": encoded, "name": type(value).__name__, "fields": value._fields}
    return {"tuple": encoded}


def decoder(encoded: Any) -> Callable[[Any], Any]:
    """A function that makes the value from the list of tensors."""
    if isinstance(encoded, list):
        parts = [decoder(item) for item in encoded]
        return lambda tensors: [part(tensors) for part in parts]
    if not isinstance(encoded, dict):
        return lambda tensors: encoded
    if "tensor" in encoded:
        return lambda tensors: tensors[encoded["tensor"]]
    if "dict" in encoded:
        entries = {key: decoder(item) for key, item in encoded["dict"].items()}
        return lambda tensors: {key: entry(tensors) for key, entry in entries.items()}
    items = decoder(list(encoded["tuple"]))
    make: Any = tuple
    if "fields" in encoded:
        # It accepts only identifiers, so no text of the file's runs.
        new_class: Any = collections.namedtuple
        make = new_class(encoded["name"], encoded["fields"], rename=True)._make
    return lambda tensors: make(items(tensors))


def encode_parameters(signature: inspect.Signature) -> list[dict[str, Any]]:
    """Each parameter's name, kind and default."""
    entries: list[dict[str, Any]] = []
    for name, parameter in signature.parameters.items():
        optional = parameter.default is not parameter.empty
        entries.append({"name": name, "kind": parameter.kind.name, "optional": optional})
        with contextlib.suppress(ValueError):
            entries[-1]["default"] = encode(parameter.default)
    return entries


def decode_parameters(entries: list[dict[str, Any]]) -> inspect.Signature:
    """The inverse of `encode_parameters`."""
    parameters = []
    for entry in entries:
        default = UNSAVED_DEFAULT if entry["optional"] else inspect.Parameter.empty
        if "default" in entry:
            default = decoder(entry["default"])([])
        parameters.append(inspect.Parameter(entry["name"], _KINDS[entry["kind"]], default=default))
    return inspect.Signature(parameters)
