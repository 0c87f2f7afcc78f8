"""New models with the structure of others."""

from collections.abc import Callable
from typing import Any

from eagerflow import _core, _serialization, nest
from eagerflow.keras import _graph_config
from eagerflow.keras.layers import Input


def _fresh_copy(layer: Any) -> Any:
    return _serialization.deserialize(_serialization.serialize(layer))


def _call(layer: Any, *args: Any, **kwargs: Any) -> Any:
    return layer(*args, **kwargs)


def clone_model(
    model: Any,
    input_tensors: Any = None,
    clone_function: Callable[[Any], Any] | None = None,
    call_function: Callable[..., Any] | None = None,
    recursive: bool = False,
) -> Any:
    """A model with the same wiring and new layers, whose weights are initialized afresh.

    `clone_function(layer)` makes each new layer, and `call_function(layer, *args, **kwargs)` calls
    it. With `recursive`, they also apply inside nested models.
    """
    from eagerflow.keras.models import Model, Sequential

    if not isinstance(model, Model):
        raise ValueError(f"clone_model: expected a model, but got {model!r}.")
    clones: dict[int, Any] = {}

    def clone(layer: Any) -> Any:
        if id(layer) not in clones:
            nested = recursive and (
                isinstance(layer, Sequential) or _graph_config.is_functional(layer)
            )
            clones[id(layer)] = (
                rebuilt(layer, None) if nested else (clone_function or _fresh_copy)(layer)
            )
        return clones[id(layer)]

    def run(layer: Any, *args: Any, **kwargs: Any) -> Any:
        return (call_function or _call)(clone(layer), *args, **kwargs)

    def rebuilt(source: Any, inputs: Any) -> Any:
        if inputs is None and source.built:
            pairs = zip(source.inputs, source.input_names, strict=True)
            fresh = [Input(batch_shape=x.shape, dtype=x.dtype, name=name) for x, name in pairs]
            inputs = nest.pack_sequence_as(source.input, fresh)
        if isinstance(source, Sequential):
            start = [] if inputs is None else nest.flatten(inputs)[:1]
            return Sequential(start + [clone(layer) for layer in source.layers], name=source.name)
        if len(nest.flatten(inputs)) != len(source.inputs):
            raise ValueError(f"clone_model: {source.name!r} has {len(source.inputs)} inputs.")
        outputs, terms = _graph_config.rewired(source, inputs, run)
        made = Model(inputs, outputs, name=source.name)
        made._add_terms(terms)
        return made

    is_subclassed = not isinstance(model, Sequential) and not _core.model_is_wired(model)
    if is_subclassed and (input_tensors is not None or clone_function or call_function):
        raise ValueError("clone_model: a subclassed model is cloned whole, with no other argument.")
    if isinstance(model, Sequential) and call_function:
        raise ValueError("clone_model: `call_function` does not apply to a Sequential.")
    with _serialization.session(_serialization.Session(live=True)):
        if input_tensors is None and not clone_function and not call_function:
            return _fresh_copy(model)
        return rebuilt(model, input_tensors)
