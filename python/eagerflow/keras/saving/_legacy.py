"""Keras 2's layout of weights, which .h5 files have: a group for each layer of the model."""

import itertools
import warnings
from collections.abc import Sequence
from typing import Any

from eagerflow import _core
from eagerflow._core import Variable
from eagerflow.keras.layers._saved_parts import restore_arrays, stored_array
from eagerflow.keras.saving import _optimizer_state
from eagerflow.keras.saving._hdf5 import Group
from eagerflow.version import KERAS_VERSION

WRITER = {"backend": "tensorflow", "keras_version": KERAS_VERSION}
_MODELS_OWN = "top_level_model_weights"


def _names(group: Group, attribute: str) -> list[str]:
    """A long list comes in numbered parts."""
    parts = (group.attrs.get(f"{attribute}{number}", []) for number in itertools.count())
    joined = itertools.chain.from_iterable(itertools.takewhile(bool, parts))
    return list(group.attrs.get(attribute, joined))


def _weights_of(layer: Any) -> list[Variable]:
    return [*layer.trainable_weights, *layer.non_trainable_weights]


def _fill(group: Group, variables: Sequence[Variable]) -> Group:
    # Numbered, since variables may share a name.
    names = [f"{i}_{x.name.rpartition('/')[2]}" for i, x in enumerate(variables)]
    group.attrs["weight_names"] = names
    group.items.update(zip(names, map(stored_array, variables), strict=True))
    return group


def _arrays(group: Any) -> list[Any]:
    names = _names(group, "weight_names") if isinstance(group, Group) else []
    arrays = [group.find(name) for name in names]
    if any(array is None or isinstance(array, Group) for array in arrays):
        raise ValueError(f"The file lacks some of the weights that it lists: {names}.")
    return arrays


def to_group(model: Any) -> Group:
    """The model's weights."""
    layers = list({id(layer): layer for layer in model.layers}.values())
    root = Group({**WRITER, "layer_names": [layer.name for layer in layers]})
    if len(set(root.attrs["layer_names"])) < len(layers):
        raise ValueError("An .h5 file needs layers with distinct names. Use .keras or .weights.h5.")
    for layer in layers:
        _fill(root.put(layer.name, Group()), _weights_of(layer))
    _fill(root.put(_MODELS_OWN, Group()), _core.own_variables(model))
    return root


def optimizer_group(model: Any) -> Group:
    """The state of the model's optimizer."""
    trained = _optimizer_state.trained_in_order(model.optimizer, model)
    return _fill(Group(), _optimizer_state.listed(model.optimizer, trained))


def load_optimizer(model: Any, root: Group, trained: list[Variable]) -> None:
    """The inverse of `optimizer_group`, from a whole file."""
    group = root.find("optimizer_weights")
    if not (values := _arrays(group)):
        return
    order: _optimizer_state.Order = "keras 3"
    if str(root.attrs.get("keras_version")).startswith("2."):
        is_older = _names(group, "weight_names")[0].endswith("iter:0")
        order = "by slot" if is_older else "keras 2"
    _optimizer_state.restore(model.optimizer, trained, values, order)


def load(model: Any, group: Group, by_name: bool = False, skip_mismatch: bool = False) -> None:
    """The inverse of `to_group`. Layers with weights are matched in order, or by name."""
    stored = {name: _arrays(group.find(name)) for name in _names(group, "layer_names")}
    stored = {name: arrays for name, arrays in stored.items() if arrays}
    layers = [layer for layer in {id(x): x for x in model.layers}.values() if layer.weights]
    if by_name and (layers or not stored):
        pairs = [(layer, stored[layer.name]) for layer in layers if layer.name in stored]
    elif len(layers) == len(stored):
        pairs = list(zip(layers, stored.values(), strict=True))
    else:
        raise ValueError(
            f"{model.name!r} has {len(layers)} layers with weights, but the file has {len(stored)}."
            + ("" if model.built else " The model is not built: call it first.")
        )
    parts = [(layer.name, _weights_of(layer), arrays) for layer, arrays in pairs]
    if own := _arrays(group.find(_MODELS_OWN)):
        parts.append((model.name, _core.own_variables(model), own))
    for name, variables, arrays in parts:
        shapes = [[tuple(x.shape) for x in each] for each in (variables, arrays)]
        problem = f"{name!r} has weights of the shapes {shapes[0]}, but the file has {shapes[1]}."
        if shapes[0] == shapes[1]:
            restore_arrays(variables, arrays)
        elif skip_mismatch:
            warnings.warn(f"{problem} They were skipped.", stacklevel=2)
        else:
            raise ValueError(problem)
