"""Keras 3's layout of weights: a group "vars" at each object's path, and assets beside them."""

import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from eagerflow import _core
from eagerflow.keras import _config_ops
from eagerflow.keras.layers import Layer
from eagerflow.keras.layers._saved_parts import SavedParts, stored_array
from eagerflow.keras.optimizers import Optimizer
from eagerflow.keras.saving import _optimizer_state, _paths
from eagerflow.keras.saving._hdf5 import Group
from eagerflow.keras.saving._notes import Notes


def _hook(module: Any, name: str) -> Any:
    """A metric or a plain module saves its variables as a layer does."""
    return getattr(type(module), name, getattr(SavedParts, name))


def to_group(model: Any, include_optimizer: bool = True) -> Group:
    """The variables of the model and of all inside it."""
    root = Group()
    for path, module in _paths.objects_by_path(model):
        store: dict[str, Any] = {}
        if not isinstance(module, Optimizer):
            _hook(module, "save_own_variables")(module, store)
        elif include_optimizer:
            trained = _optimizer_state.trained_in_order(module, model)
            variables = _optimizer_state.listed(module, trained)
            store = {str(index): stored_array(x) for index, x in enumerate(variables)}
        root.put(path + "vars", Group(items={key: np.asarray(x) for key, x in store.items()}))
    return root


def assets_of(model: Any) -> dict[str, bytes]:
    """The files that the layers write, by their names in an archive."""
    assets = {}
    for path, module in _paths.objects_by_path(model):
        if _hook(module, "save_assets") is SavedParts.save_assets:
            continue
        with tempfile.TemporaryDirectory() as folder:
            module.save_assets(folder)
            for file in filter(Path.is_file, Path(folder).rglob("*")):
                assets[f"assets/{path}{file.relative_to(folder)}"] = file.read_bytes()
    return assets


def _load_assets(module: Any, path: str, members: Mapping[str, bytes]) -> None:
    prefix = f"assets/{path}"
    own = [name for name in members if name.startswith(prefix)]
    if not own or _hook(module, "load_assets") is SavedParts.load_assets:
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            for name in own:
                file = Path(folder, name.removeprefix(prefix).lstrip("/"))
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(members[name])
            module.load_assets(folder)
        except (FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError) as error:
            raise ValueError(
                f"The file's assets {own} are not those that {module.name!r} needs: "
                f"{str(error).replace(folder + '/', prefix)}."
            ) from error


def add_vocabularies(entry: Any, root: Group, members: Mapping[str, bytes], path: str = "") -> None:
    """Puts those that Keras has adapted in a model's config, since wiring needs their sizes."""
    config = entry["config"]
    text = members.get(f"assets/{path}vocabulary.txt")
    if text is not None and config.get("vocabulary", "absent") is None:
        tokens = [line.decode(errors="surrogateescape") for line in text.splitlines()]
        config.update(vocabulary=tokens, idf_weights=root.find(f"{path}vars/idf_weights"))
    if entry["class_name"] in ("Functional", "Sequential"):
        layers = [each for each in config["layers"] if not _config_ops.is_op(each)]
        names = _paths.numbered(_core.to_snake_case(each["class_name"]) for each in layers)
        for name, layer in zip(names, layers, strict=True):
            add_vocabularies(layer, root, members, f"{path}layers/{name}/")


def _store_at(root: Group, path: str) -> dict[str, Any]:
    parent, _, name = path.rstrip("/").rpartition("/")
    # Early releases of Keras 3 kept some sublayers under private names.
    group = root.find(path + "vars") or root.find(f"{parent}/_{name}/vars")
    return group.items if isinstance(group, Group) else {}


def _load_optimizer(optimizer: Any, store: Mapping[str, Any], trained: list[Any]) -> None:
    values = [store[key] for key in sorted(store, key=lambda key: (len(key), key))]
    _optimizer_state.restore(optimizer, trained, values)


def load(
    model: Any,
    root: Group,
    members: Mapping[str, bytes],
    whole_model: bool = False,
    skip_mismatch: bool = False,
) -> None:
    """The inverse of `to_group` and `assets_of`. Unless `whole_model`, optimizers are not built."""
    notes = Notes(root)
    notes.build(model)
    optimizers, loaded = [], 0
    for path, module in _paths.objects_by_path(model, as_configured=whole_model):
        store = _store_at(root, path)
        if isinstance(module, Optimizer):
            optimizers.append((path, module, store))
            continue
        try:
            if store or isinstance(module, Layer):
                _hook(module, "load_own_variables")(module, store)
            _load_assets(module, path, members)
            loaded += len(store)
        except ValueError as error:
            if not skip_mismatch:
                raise ValueError(f"The weights at {'/' + path!r} do not fit: {error}") from error
            warnings.warn(f"The weights of {module.name!r} were skipped: {error}", stacklevel=2)
    if not loaded and not skip_mismatch and _holds_layer_weights(root):
        raise ValueError(
            f"{model.name!r} has none of the file's weights. Call it first to build it."
        )
    for path, optimizer, store in optimizers:
        if store and _core.optimizer_trained_variables(optimizer):
            _load_optimizer(optimizer, store, _optimizer_state.trained_in_order(optimizer, model))
        elif store and whole_model:
            _load_optimizer(optimizer, store, notes.trained_variables(model, path))
    notes.restore_state(model)


def _holds_layer_weights(root: Group) -> bool:
    groups = (item for name, item in root.items.items() if name != "optimizer")
    return any(isinstance(item, Group) and item.element_count() for item in groups)
