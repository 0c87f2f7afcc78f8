"""A whole model as plain data: its config, how it was built and how it was compiled."""

from collections.abc import Mapping
from typing import Any

from eagerflow import _core, _serialization
from eagerflow.keras import _identifiers, losses, metrics, optimizers
from eagerflow.keras.saving import _paths

_PER_OUTPUT = {"loss": losses, "metrics": metrics, "weighted_metrics": metrics}


def _named(module: Any, given: Any) -> Any:
    """A built-in function goes by its name, and so does its short form, such as "mse"."""
    if isinstance(given, list | tuple):
        return [_named(module, item) for item in given]
    if isinstance(given, dict) and "class_name" not in given:
        return {key: _named(module, item) for key, item in given.items()}
    if isinstance(given, type):
        return given()
    if module is losses and isinstance(given, str) and not _serialization.find_custom(given):
        given = vars(module)[given] if given in module.__all__ else given
    return _identifiers.name_if_built_in(module, given)


def compile_config(model: Any) -> dict[str, Any] | None:
    """The arguments of `compile`; None if the model is not compiled."""
    given = vars(model).get("_compile_arguments")
    if given is None:
        return None
    config = {key: _named(module, getattr(given, key)) for key, module in _PER_OUTPUT.items()}
    config.update(optimizer=model.optimizer, loss_weights=given.loss_weights)
    return dict(_serialization.serialize({**config, "run_eagerly": model.run_eagerly}))


def _revived(module: Any, config: Any) -> Any:
    if isinstance(config, list | tuple):
        return [_revived(module, item) for item in config]
    if not isinstance(config, Mapping):
        return config
    if "class_name" not in config:
        return {key: _revived(module, item) for key, item in config.items()}
    options = config.get("config")
    if isinstance(options, Mapping) and "fn" in options:
        # Keras 2 gives a wrapper the name of its function, and most built-in losses too.
        function = _serialization.deserialize(options["fn"])
        options = {key: value for key, value in options.items() if key != "fn"}
        if config["class_name"].endswith("Wrapper"):
            custom = _serialization.find_custom(function) if isinstance(function, str) else function
            options["fn"] = custom or module.get(function)
        config = {**config, "config": options}
    return _serialization.deserialize(config, family=module.__name__.rpartition(".")[2])


def compile_as(model: Any, config: Mapping[str, Any]) -> None:
    """The inverse of `compile_config`. It also takes the training config of an .h5 file."""
    from eagerflow.keras._trainer import Trainer

    try:
        arguments = {key: _revived(module, config.get(key)) for key, module in _PER_OUTPUT.items()}
        arguments["optimizer"] = optimizers.get(
            config.get("optimizer", config.get("optimizer_config"))
        )
        arguments["loss_weights"] = config.get("loss_weights")
        arguments["run_eagerly"] = bool(config.get("run_eagerly"))
        # An override of `compile` takes arguments of its own, which the config does not hold.
        Trainer.compile(model, **arguments)
    except ValueError as error:
        raise ValueError(
            f"The model cannot be compiled as it was saved: {error} Pass your own losses and "
            "metrics in `custom_objects`, or load it with `compile=False`."
        ) from error


def describe(model: Any, include_optimizer: bool = True) -> dict[str, Any]:
    """What a .keras file has as its config."""
    with _serialization.session():
        config = dict(_serialization.serialize(model))
        is_model = getattr(type(model), "_is_model", False)
        if not (is_model and _core.model_is_wired(model)) and (built := model.get_build_config()):
            config["build_config"] = _serialization.serialize(built)
        if is_model and include_optimizer and (compiled := model.get_compile_config()):
            config["compile_config"] = _serialization.serialize(compiled)
    return config


def keras_2_hard_sigmoid(x: Any) -> Any:
    """What "hard_sigmoid" means in Keras 2's files. Keras 3's has the slope 1/6."""
    return _core.clip_by_value(0.2 * x + 0.5, 0, 1)


def revive(config: Mapping[str, Any], compile: bool = True) -> Any:
    """The inverse of `describe`."""
    functions = {keras_2_hard_sigmoid.__name__: keras_2_hard_sigmoid}
    is_keras_2 = str(config.get("keras_version")).startswith("2.")
    if is_keras_2 and not _serialization.find_custom("hard_sigmoid"):
        functions["hard_sigmoid"] = keras_2_hard_sigmoid
    model = _serialization.deserialize(config, functions, family="layers")
    if not hasattr(model, "build_from_config"):
        raise ValueError(f"The config describes {model!r}, which is no model.")
    if config.get("build_config"):
        _paths.build_as_saved(model, {"": config["build_config"]})
    if compile and config.get("compile_config"):
        model.compile_from_config(config["compile_config"])
    return model
