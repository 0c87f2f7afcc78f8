"""Pickling and copying layers, models, metrics and optimizers.

A copy is made from a config that holds its classes and functions themselves, and then gets the
state that a checkpoint would.
"""

from typing import Any

import numpy as np

from eagerflow import _core, _origins, _serialization
from eagerflow.keras.layers import Layer
from eagerflow.keras.layers._saved_parts import stored_array
from eagerflow.keras.optimizers import Optimizer
from eagerflow.keras.saving import _model_config, _optimizer_state, _paths


def _is_plain(value: Any) -> bool:
    leaves: list[Any] = []
    _origins.map_leaves(leaves.append, value)
    plain = str | bytes | int | float | None | np.ndarray | np.generic
    return bool(leaves) and all(isinstance(leaf, plain) for leaf in leaves)


def _settings(module: Any) -> dict[str, Any]:
    """What may have been set since it was constructed."""
    public = {name: x for name, x in vars(module).items() if not name.startswith("_")}
    return {name: value for name, value in public.items() if _is_plain(value)}


def reduce(original: Any) -> tuple[Any, ...]:
    """What `__reduce__` returns."""
    with _serialization.session(_serialization.Session(live=True)), _core.BuildScope(False):
        if isinstance(original, Optimizer):
            trained = _core.optimizer_trained_variables(original)
            values = [stored_array(x) for x in _optimizer_state.listed(original, trained)]
            return _optimizer_from, (_serialization.serialize(original), trained, values)
        is_layer = isinstance(original, Layer)
        config = (_model_config.describe if is_layer else _serialization.serialize)(original)
        modules = dict(_paths.objects_by_path(original))
        extras = {
            "built": _paths.build_configs(original),
            "frozen": {
                path: not x.trainable for path, x in modules.items() if isinstance(x, Layer)
            },
            "settings": {path: _settings(module) for path, module in modules.items()},
        }
        return _module_from, (config, extras, *_core.capture_state(original))


def _optimizer_from(config: Any, trained: list[Any], values: list[Any]) -> Any:
    with _serialization.session(_serialization.Session(live=True)), _core.BuildScope(False):
        optimizer = _serialization.deserialize(config)
        _optimizer_state.restore(optimizer, trained, values)
    return optimizer


def _module_from(config: Any, extras: dict[str, Any], tensors: dict[str, Any], graph: str) -> Any:
    with _serialization.session(_serialization.Session(live=True)), _core.BuildScope(False):
        made = _serialization.deserialize(config)
        _paths.build_as_saved(made, extras["built"])
        for path, module in _paths.objects_by_path(made):
            module.__dict__.update(extras["settings"].get(path, {}))
            if extras["frozen"].get(path, None) is getattr(module, "trainable", "unknown"):
                module.trainable = not module.trainable
        if config.get("compile_config"):
            made.compile_from_config(config["compile_config"])
    _core.restore_state(made, tensors, graph)
    return made


def deep_copy(original: Any, memo: dict[int, Any]) -> Any:
    """A copy whose variables also stand for the original's in the rest of the same `deepcopy`."""
    import copy

    make, arguments = reduce(original)
    made = make(*copy.deepcopy(arguments, memo))
    if len(made.variables) == len(original.variables):
        for old, new in zip(original.variables, made.variables, strict=True):
            memo.setdefault(id(old), new)
            memo.setdefault(id(memo), []).append(old)
    return made
