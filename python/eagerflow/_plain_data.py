"""Values that JSON has no form for, as Keras writes them in configs."""

from collections.abc import Callable, Mapping
from typing import Any

from eagerflow import _core
from eagerflow._dtype import DType

CLASS_NAMES = frozenset(
    [
        "__tuple__",
        "__slice__",
        "__ellipsis__",
        "__bytes__",
        "__numpy__",
        "__tensor__",
        "TensorShape",
    ]
)
_SLICE_PARTS = ("start", "stop", "step")


def _tagged(class_name: str, **config: Any) -> dict[str, Any]:
    return {"class_name": class_name, "config": config}


def encode(value: Any, encode_part: Callable[[Any], Any]) -> Any:
    """Plain data for a value that is no container. One of an unknown kind is returned as it is."""
    if isinstance(value, slice):
        return _tagged("__slice__", **{p: encode_part(getattr(value, p)) for p in _SLICE_PARTS})
    if value is Ellipsis:
        return _tagged("__ellipsis__")
    if isinstance(value, bytes):
        return _tagged("__bytes__", value=value.decode(errors="surrogateescape"))
    if isinstance(value, _core.TensorShape):
        return tuple(value)
    if isinstance(value, DType):
        return value.name
    if isinstance(value, _core.Tensor):
        elements = encode_part(value.__array__().tolist())
        return _tagged("__tensor__", value=elements, dtype=value.dtype.name)
    if hasattr(value, "tolist"):
        elements = encode_part(value.tolist())
        is_array = value.ndim > 0 and value.dtype.kind in "biuf"
        return (
            _tagged("__numpy__", value=elements, dtype=value.dtype.name) if is_array else elements
        )
    return value


def decode(tagged: Mapping[str, Any], decode_part: Callable[[Any], Any]) -> Any:
    """The inverse of `encode`, for a dict whose class is among `CLASS_NAMES`."""
    name = tagged["class_name"]
    config = decode_part(tagged["items"] if "items" in tagged else tagged.get("config"))
    if name in ("__tuple__", "TensorShape"):
        items = config["value"] if isinstance(config, dict) else config
        return None if items is None else tuple(items)
    if name == "__slice__":
        return slice(*(config[part] for part in _SLICE_PARTS))
    if name == "__ellipsis__":
        return Ellipsis
    if name == "__bytes__":
        return config["value"].encode(errors="surrogateescape")
    tensor = _core.constant(config["value"], config["dtype"])
    return tensor if name == "__tensor__" else tensor.numpy()


def to_json(config: Any, **options: Any) -> str:
    """The text of a config. Raises TypeError if it holds something that has no plain form."""
    import json

    def refuse(value: Any) -> Any:
        raise TypeError(
            f"The config holds {value!r}, which cannot be saved. Give its class a `get_config`, or "
            "define a `get_config` that leaves it out in the layer that was given it."
        )

    return json.dumps(config, **{"default": refuse, **options})


def from_json(text: str | bytes) -> Any:
    """The config in a text. Its tuples are decoded at once, since any `from_config` may get one."""
    import json

    def with_tuples(item: dict[str, Any]) -> Any:
        is_tuple = item.get("class_name") in ("__tuple__", "TensorShape")
        return decode(item, lambda part: part) if is_tuple else item

    try:
        return json.loads(text, object_hook=with_tuples)
    except RecursionError:
        raise ValueError("The config is nested too deeply.") from None
