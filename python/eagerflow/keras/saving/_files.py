"""Saving and loading: the name of a file chooses its format, and its content says what it is."""

import contextlib
import datetime
import io
import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import eagerflow
from eagerflow import _core, _plain_data, _serialization, errors
from eagerflow.keras.saving import _archive, _hdf5, _legacy, _model_config, _notes, _paths, _weights
from eagerflow.keras.saving._hdf5 import Group
from eagerflow.train._checkpoint import LoadStatus
from eagerflow.train._checkpoint_files import PathLike
from eagerflow.version import KERAS_VERSION

_CONFIG, _WEIGHTS = "config.json", "model.weights.h5"
_CONFIG_KEY = "_MODEL_CONFIG"
# Room for the weights that a file does not store, such as those of a layer that saves its own way.
_SPARE_ELEMENTS = 1 << 24


class _MissingFileError(FileNotFoundError, ValueError):
    """Keras raises the one or the other, by version and by format."""


class _UnfitFileError(ValueError, TypeError):
    """Keras raises the one or the other, by where the file stops making sense."""


@contextlib.contextmanager
def _blaming(path: str) -> Iterator[None]:
    """A config may hold any value anywhere, so the code that it reaches may fail in any way."""
    try:
        yield
    except ValueError:
        raise
    except (LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise _UnfitFileError(
            f"{path!r} is damaged, or does not fit the classes that it names. "
            f"{type(error).__name__}: {error}"
        ) from error


def _format_of(path: str, save_format: str | None, overwrite: bool) -> str:
    by_suffix = {".keras": "keras", ".h5": "h5", ".hdf5": "h5"}.get(Path(path).suffix, "tf")
    chosen = {None: by_suffix, "hdf5": "h5"}.get(save_format, save_format)
    if chosen not in ("keras", "h5", "tf"):
        raise ValueError(f"`save_format` must be 'keras', 'h5' or 'tf', not {save_format!r}.")
    if not overwrite and os.path.exists(path + ".safetensors" * (chosen == "tf")):
        raise FileExistsError(f"{path!r} exists, and `overwrite` is False.")
    return chosen


def _write_hdf5(path: str, root: Group, model: Any) -> None:
    _notes.add_to(root, model)
    content = _hdf5.to_bytes(root)
    _core.write_atomically(path, lambda temporary: Path(temporary).write_bytes(content.getbuffer()))


def _save_archive(model: Any, path: str, include_optimizer: bool) -> None:
    date = datetime.datetime.now().strftime("%Y-%m-%d@%H:%M:%S")
    root = _weights.to_group(model, include_optimizer)
    _notes.add_to(root, model)
    members = {
        "metadata.json": _plain_data.to_json({"keras_version": KERAS_VERSION, "date_saved": date}),
        _CONFIG: _plain_data.to_json(_model_config.describe(model, include_optimizer)),
        _WEIGHTS: _hdf5.to_bytes(root).getbuffer(),
        **_weights.assets_of(model),
    }
    _core.write_atomically(path, lambda temporary: _archive.write(temporary, members))


def _save_hdf5(model: Any, path: str, include_optimizer: bool) -> None:
    config = _model_config.describe(model, include_optimizer)
    root = Group(dict(_legacy.WRITER), {"model_weights": _legacy.to_group(model)})
    if compiled := config.pop("compile_config", None):
        compiled["optimizer_config"] = compiled.pop("optimizer", None)
        root.attrs["training_config"] = _plain_data.to_json(compiled)
        if model.optimizer is not None and model.optimizer.built:
            root.items["optimizer_weights"] = _legacy.optimizer_group(model)
    if config["class_name"] == "Sequential" and config["config"]["layers"]:
        # Keras takes an entry without a module for the sign of this format, and only then builds.
        config["config"]["layers"][0].pop("module")
    root.attrs["model_config"] = _plain_data.to_json(config)
    _write_hdf5(path, root, model)


def _save_checkpoint(model: Any, prefix: str, include_optimizer: bool) -> None:
    tensors, graph = _core.capture_state(model)
    if not include_optimizer:
        tensors = {key: value for key, value in tensors.items() if ".OPTIMIZER_SLOT/" not in key}
    try:
        config = _model_config.describe(model, include_optimizer)
        config["built"] = _serialization.serialize(_paths.build_configs(model))
        tensors[_CONFIG_KEY] = _plain_data.to_json(config)
    except (TypeError, NotImplementedError) as error:
        warnings.warn(f"Only the weights are saved, for `load_weights`. {error}", stacklevel=3)
    _core.write_checkpoint(prefix, tensors, graph)
    _core.write_checkpoint_list(os.path.dirname(prefix), [prefix], "checkpoint")


def save_model(
    model: Any,
    filepath: PathLike,
    overwrite: bool = True,
    include_optimizer: bool = True,
    save_format: str | None = None,
    signatures: None = None,
    options: Any = None,
    save_traces: bool = True,
    zipped: bool | None = None,
) -> None:
    """Saves the config, the weights and the optimizer, all at once or not at all.

    A path that ends in `.keras` or `.h5` gets that format of Keras's. Any other is the prefix of a
    checkpoint.
    """
    if signatures is not None or zipped is False:
        raise NotImplementedError(
            "save: `signatures` and `zipped=False` are not implemented. For signatures, use "
            "tf.saved_model.save."
        )
    path = os.fspath(filepath)
    writers = {"keras": _save_archive, "h5": _save_hdf5, "tf": _save_checkpoint}
    with _core.BuildScope(False):
        writers[_format_of(path, save_format, overwrite)](model, path, include_optimizer)


def save_weights(
    model: Any,
    filepath: PathLike,
    overwrite: bool = True,
    save_format: str | None = None,
    options: Any = None,
) -> None:
    """Saves the weights, all at once or not at all.

    A path that ends in `.weights.h5` gets Keras 3's format, and another `.h5` Keras 2's. Any other
    is the prefix of a checkpoint.
    """
    path = os.fspath(filepath)
    if _format_of(path, save_format, overwrite) == "tf":
        _core.save_weights(model, path)
    elif not model.built and not model.weights:
        raise ValueError(f"{model.name!r} has no weights to save yet. Call it first to build it.")
    else:
        with _core.BuildScope(False):
            is_legacy = not path.endswith(".weights.h5")
            _write_hdf5(path, (_legacy if is_legacy else _weights).to_group(model), model)


def _read(path: str) -> tuple[Group, dict[str, bytes]] | None:
    """A Keras file's weights and, of an archive, the other members. None for a checkpoint."""
    if not os.path.isfile(path) or path.endswith(".safetensors"):
        is_keras = path.endswith((".keras", ".h5", ".hdf5"))
        if is_keras and not os.path.exists(path + ".safetensors") and not os.path.isdir(path):
            raise _MissingFileError(f"There is no file {path!r}.")
        return None
    size = os.path.getsize(path)
    with open(path, "rb") as file:
        is_archive = file.read(len(_archive.SIGNATURE)) == _archive.SIGNATURE
    if not is_archive:
        return _hdf5.read(path, size, path), {}
    members = _archive.read(path, size)
    for name in {_CONFIG, _WEIGHTS} - members.keys():
        raise ValueError(f"{path!r} is no .keras file: it has no {name}.")
    return _hdf5.read(io.BytesIO(members.pop(_WEIGHTS)), size, path), members


@contextlib.contextmanager
def _weights_limited_to(stored_elements: int) -> Iterator[None]:
    previous = _core.set_weight_budget(2 * stored_elements + _SPARE_ELEMENTS)
    try:
        yield
    finally:
        _core.set_weight_budget(previous)


def _load_checkpoint(prefix: str, compile: bool) -> Any:
    try:
        tensors, graph = _core.read_checkpoint(prefix)
    except errors.NotFoundError as error:
        if eagerflow.saved_model.contains_saved_model(prefix):
            raise ValueError(
                f"{prefix!r} is an exported model, which has no layers: tf.saved_model.load reads "
                "it. For load_model, write one with model.save('NAME.keras')."
            ) from None
        raise _MissingFileError(f"There is no model at {prefix!r}. {error.message}") from None
    if _CONFIG_KEY not in tensors:
        raise ValueError(f"{prefix!r} holds only weights: make the model, and call load_weights.")
    config = _plain_data.from_json(tensors.pop(_CONFIG_KEY).numpy())
    with _weights_limited_to(sum(tensor.shape.num_elements() for tensor in tensors.values())):
        model = _model_config.revive(config, compile)
        _paths.build_as_saved(model, config.get("built", {}))
    _core.restore_state(model, tensors, graph)
    return model


def _load_hdf5(root: Group, path: str, compile: bool) -> Any:
    weights = root.find("model_weights")
    if "model_config" not in root.attrs or not isinstance(weights, Group):
        raise ValueError(f"{path!r} holds only weights: make the model, and call load_weights.")
    config = _plain_data.from_json(root.attrs["model_config"])
    config["keras_version"] = root.attrs.get("keras_version")
    config["compile_config"] = _plain_data.from_json(root.attrs.get("training_config", "null"))
    model, notes = _model_config.revive(config, compile), _notes.Notes(root)
    notes.build(model)
    stored = set(weights.attrs.get("layer_names", ()))
    by_name = all(layer.name in stored for layer in model.layers if layer.weights)
    _legacy.load(model, weights, by_name and _core.model_is_wired(model))
    if model.optimizer is not None:
        _legacy.load_optimizer(model, root, notes.trained_variables(model, "optimizer/"))
    notes.restore_state(model)
    return model


def load_model(
    filepath: PathLike,
    custom_objects: Mapping[str, Any] | None = None,
    compile: bool = True,
    safe_mode: bool = True,
    options: Any = None,
) -> Any:
    """The model that `save` wrote, here or in Keras 3, or to an .h5 file in Keras 2.

    Your own classes and functions come from `custom_objects` or from registration. Only with
    `safe_mode=False` does it run code from the file, such as a Lambda layer's.
    """
    path = os.fspath(filepath)
    with (
        _blaming(path),
        _serialization.custom_object_scope(custom_objects),
        _serialization.session(_serialization.Session(safe=safe_mode, from_file=True)),
        _core.BuildScope(False),
    ):
        if (content := _read(path)) is None:
            return _load_checkpoint(path, compile)
        root, members = content
        with _weights_limited_to(root.element_count()):
            if not members:
                return _load_hdf5(root, path, compile)
            config = _plain_data.from_json(members[_CONFIG])
            _weights.add_vocabularies(config, root, members)
            model = _model_config.revive(config, compile)
            _weights.load(model, root, members, whole_model=True)
            return model


def load_weights(
    model: Any,
    filepath: PathLike,
    skip_mismatch: bool = False,
    by_name: bool = False,
    options: Any = None,
) -> LoadStatus | None:
    """Sets the weights from any file that `save` or `save_weights` wrote. If it fails, none change.

    `skip_mismatch` passes over layers whose weights differ in shape. `by_name` matches layers by
    name rather than in order, in Keras 2's format. A checkpoint gives a status.
    """
    path = os.fspath(filepath)
    if (content := _read(path)) is None:
        if skip_mismatch or by_name:
            raise ValueError("load_weights: `skip_mismatch` and `by_name` need an .h5 file.")
        return LoadStatus(_core.load_weights(model, path))
    root, members = content
    legacy = root.find("model_weights") if "model_config" in root.attrs else root
    is_legacy = any(name.startswith("layer_names") for name in legacy.attrs)
    if by_name and not is_legacy:
        raise ValueError("load_weights: `by_name` needs a file in Keras 2's .h5 format.")
    before = _core.capture_state(model)
    try:
        with _blaming(path), _core.BuildScope(False), _weights_limited_to(root.element_count()):
            if is_legacy:
                notes = _notes.Notes(root)
                notes.build(model)
                _legacy.load(model, legacy, by_name, skip_mismatch)
                if not by_name and not skip_mismatch:
                    notes.restore_state(model)
            else:
                _weights.load(model, root, members, skip_mismatch=skip_mismatch)
    except BaseException:
        _core.restore_state(model, *before)
        raise
    return None
