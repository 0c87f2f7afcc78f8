"""Where Keras 3's files keep each object of a model."""

import collections
import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from eagerflow import _core
from eagerflow._module import Module
from eagerflow.keras._graph_config import is_functional
from eagerflow.keras.layers import Bidirectional, Layer
from eagerflow.keras.metrics import Metric
from eagerflow.keras.optimizers import Optimizer
from eagerflow.train import Checkpoint

_Walk = Iterator[tuple[str, Any]]


def _members(owner: Any, as_configured: bool) -> dict[str, Any]:
    members, unnamed = {}, []
    for name, member in _core.saved_members(owner).items():
        if name.startswith("layer-"):
            unnamed.append(member)
        elif not name.startswith("layer_with_weights-"):
            members["optimizer" if name.startswith("optimizer:") else name] = member
    if isinstance(owner, Bidirectional):
        members["forward_layer"] = members.pop("layer")
    layers = owner.layers if getattr(type(owner), "_is_model", False) else unnamed
    if as_configured and (order := vars(owner).get("_configured_order")):
        # The writer's ops may have put the layers in another order than ours do.
        layers = sorted(layers, key=lambda layer: order.get(layer.name, len(order)))
    return {"layers": layers, **members}


def _name_in_container(item: Any) -> str:
    if isinstance(item, list | tuple | dict):
        return "container"
    is_plain = type(item).__name__ == "Model" and is_functional(item)
    return "functional" if is_plain else _core.to_snake_case(type(item).__name__)


def numbered(names: Iterable[str]) -> Iterator[str]:
    """The names, with a number after each that comes again."""
    counts: collections.Counter[str] = collections.Counter()
    for name in names:
        yield f"{name}_{counts[name]}" if counts[name] else name
        counts[name] += 1


def _walk(value: Any, path: str, seen: set[int], as_configured: bool) -> _Walk:
    if isinstance(value, list | tuple | dict):
        items = list(value.values() if isinstance(value, dict) else value)
        for name, item in zip(numbered(map(_name_in_container, items)), items, strict=True):
            yield from _walk(item, f"{path}{name}/", seen, as_configured)
        return
    is_saved = isinstance(value, Metric | Optimizer | Module)
    if not is_saved or isinstance(value, Checkpoint) or id(value) in seen:
        return
    seen.add(id(value))
    yield path, value
    members = _members(value, as_configured)
    for name in sorted(members, key=lambda name: (name.startswith("_"), name)):
        yield from _walk(members[name], f"{path}{name}/", seen, as_configured)


def objects_by_path(model: Any, as_configured: bool = False) -> _Walk:
    """Each module of the model once, the model first. A path is empty or ends in a slash.

    An object's members are looked at only after it has been handed out, so it may be built then.
    """
    return _walk(model, "", set(), as_configured)


def build_configs(model: Any) -> dict[str, Any]:
    """By path, how the layers were built that no functional model's call builds."""
    configs, wired = {}, set[int]()
    for path, layer in objects_by_path(model):
        if getattr(type(layer), "_is_model", False) and _core.model_is_wired(layer):
            wired.update(map(id, layer.layers))
        if isinstance(layer, Layer) and id(layer) not in wired and layer.weights:
            configs[path] = layer.get_build_config()
    return {path: config for path, config in configs.items() if config}


def build_as_saved(model: Any, configs: Mapping[str, Any]) -> None:
    """Builds what is not built yet. A layer for which that fails is left to its first call."""
    for path, layer in objects_by_path(model) if configs else ():
        if path in configs and isinstance(layer, Layer) and not layer.built:
            with contextlib.suppress(Exception):
                layer.build_from_config(configs[path])
