"""The wiring of a functional model, as Keras 3's config describes it.

An entry is a layer or an op, with a node for each call. A tensor is referred to by its "history":
the entry's name, the node's number and the tensor's position among the node's outputs.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from eagerflow import _core, _origins, _plain_data, _serialization, nest
from eagerflow._core import Tensor
from eagerflow.keras import _config_ops


class Call(NamedTuple):
    """One call of a layer or an op."""

    #: None for an op.
    layer: Any
    origin: Any
    args: list[Any]
    kwargs: dict[str, Any]


def as_tensor(leaf: Any) -> Any:
    """The tensor that a distribution stands for. Any other leaf is returned as it is."""
    stands_in = hasattr(leaf, "__tf_tensor__") and not isinstance(leaf, Tensor | _core.Variable)
    return _core.convert_to_tensor(leaf) if stands_in else leaf


def flat_outputs(result: Any) -> list[Any]:
    """What the positions in histories count."""
    return [leaf for leaf in nest.flatten(result) if isinstance(as_tensor(leaf), Tensor)]


def is_functional(layer: Any) -> bool:
    """Whether it is a wired model other than a Sequential."""
    is_model = getattr(type(layer), "_is_model", False) and not hasattr(type(layer), "pop")
    return is_model and _core.model_is_wired(layer)


def _symbolic_in(value: Any) -> Iterator[Tensor]:
    tensors = _origins.tensors_in(_origins.map_leaves(as_tensor, value))
    return (tensor for tensor in tensors if _core.tensor_source(tensor))


class Wiring:
    """The calls that lead from a model's inputs to its outputs and its symbolic losses."""

    def __init__(self, model: Any) -> None:
        self._name = model.name
        self._inputs = {
            _core.tensor_source(as_tensor(tensor))[:2]: number
            for number, tensor in enumerate(model.inputs)
        }
        self.terms: list[tuple[Tensor, str]] = _core.model_terms(model)
        #: Each comes after those that it depends on. Numbers below zero stand for the inputs.
        self.calls: dict[int, Call] = {}
        pending = list(_symbolic_in([model.output, self.terms]))[::-1]
        while pending:
            key, _, call = self._source(pending[-1])
            if call is None or key in self.calls:
                pending.pop()
                continue
            operands = _symbolic_in([call.args, call.kwargs])
            missing = [x for x in operands if not self._is_known(x)]
            pending += missing[::-1]
            if not missing:
                self.calls[key] = call

    def _is_known(self, tensor: Tensor) -> bool:
        key = self.place(tensor)[0]
        return key < 0 or key in self.calls

    def place(self, tensor: Tensor) -> tuple[int, int]:
        """The key of the call that makes a tensor, and its position among the results."""
        return self._source(tensor)[:2]

    def _source(self, tensor: Tensor) -> tuple[int, int, Call | None]:
        serial, index, from_layer = _core.tensor_source(tensor)
        if (serial, index) in self._inputs:
            return ~self._inputs[serial, index], 0, None
        if from_layer:
            layer, args, kwargs, outputs = _core.tensor_layer_call(tensor)
            if index < len(flat_outputs(outputs)):
                return serial, index, Call(layer, None, args, kwargs)
        elif found := _origins.origin_of(tensor):
            origin = found[0]
            return id(origin), found[1], Call(None, origin, origin.args, origin.kwargs)
        raise NotImplementedError(
            f"The model {self._name!r} has no config, since the tensor from "
            f"{_core.tensor_producer_name(tensor)!r} is not the result of a layer or of a plain "
            "op. Move that computation into a layer, or save only the weights."
        )


def _encoded(value: Any, history: Callable[[Tensor], list[Any]]) -> Any:
    def encode(leaf: Any) -> Any:
        leaf = as_tensor(leaf)
        if isinstance(leaf, Tensor) and _core.tensor_source(leaf):
            shape = None if leaf.shape.rank is None else tuple(leaf.shape)
            config = {"shape": shape, "dtype": leaf.dtype.name, "keras_history": history(leaf)}
            return {"class_name": "__keras_tensor__", "config": config}
        if isinstance(leaf, _core.Variable) or (
            isinstance(leaf, _core.TensorShape) and not leaf.is_fully_defined()
        ):
            raise NotImplementedError(
                f"A config cannot hold {leaf!r}, which an op of the model was given. Move that op "
                "into a layer, or save only the weights."
            )
        if isinstance(leaf, slice | Tensor) or hasattr(leaf, "tolist"):
            return _plain_data.encode(leaf, lambda part: _encoded(part, history))
        return _serialization.serialize(leaf)

    if isinstance(value, list | tuple):
        return [_encoded(item, history) for item in value]
    if isinstance(value, dict):
        return {key: _encoded(item, history) for key, item in value.items()}
    return encode(value)


def input_entry(tensor: Tensor, name: str) -> dict[str, Any]:
    """The config of an InputLayer that would give this tensor."""
    config = {"batch_shape": tuple(tensor.shape), "dtype": tensor.dtype.name, "name": name}
    entry = {"module": "keras.layers", "class_name": "InputLayer", "config": config}
    return {**entry, "registered_name": None}


def _named(entry: dict[str, Any], name: str) -> dict[str, Any]:
    entry.update(name=name, inbound_nodes=[])
    return entry


def graph_config(model: Any) -> dict[str, Any]:
    """The items `layers`, `input_layers` and `output_layers` of a functional model's config."""
    wiring = Wiring(model)
    named_inputs = list(zip(model.inputs, model.input_names, strict=True))
    entries = {name: _named(input_entry(as_tensor(x), name), name) for x, name in named_inputs}
    nodes = {~number: (name, 0) for number, name in enumerate(model.input_names)}
    called = {id(call.layer) for call in wiring.calls.values()}
    for layer in model.layers:
        if id(layer) in called:
            entries[layer.name] = _named(_serialization.serialize(layer), layer.name)

    def history(tensor: Tensor) -> list[Any]:
        key, position = wiring.place(as_tensor(tensor))
        return [*nodes[key], position]

    def add_entry(entry: dict[str, Any], stem: str) -> str:
        name = next(n for i in range(len(entries) + 1) if (n := f"{stem}_op_{i}") not in entries)
        entry["config"]["name"] = name
        entries[name] = _named(entry, name)
        return name

    def add_node(name: str, args: list[Any], kwargs: dict[str, Any]) -> tuple[str, int]:
        inbound = entries[name]["inbound_nodes"]
        inbound.append({"args": _encoded(args, history), "kwargs": _encoded(kwargs, history)})
        return name, len(inbound) - 1

    for key, call in wiring.calls.items():
        if call.layer is not None:
            nodes[key] = add_node(call.layer.name, call.args, call.kwargs)
        else:
            entry, args, kwargs = _config_ops.op_entry(call.origin)
            stem = call.origin.function.removeprefix("operator.")
            nodes[key] = add_node(add_entry(entry, stem), args, kwargs)
    for value, metric in wiring.terms:
        term = {
            "class_name": "AddMetric" if metric else "AddLoss",
            "config": {"metric_name": metric},
        }
        add_node(add_entry(term, "term"), [value], {})

    def output_history(tensor: Tensor) -> list[Any]:
        name, node, position = history(tensor)
        # Here, and only here, Keras 3 counts a functional model's own wiring as its first node.
        with contextlib.suppress(ValueError):
            node += is_functional(model.get_layer(name))
        return [name, node, position]

    return {
        "layers": list(entries.values()),
        "input_layers": _origins.map_leaves(history, model.input),
        "output_layers": _origins.map_leaves(output_history, model.output),
    }


def rewired(model: Any, inputs: Any, run_layer: Callable[..., Any]) -> tuple[Any, list[Any]]:
    """The outputs and the terms that the model's wiring gives for other symbolic inputs.

    `run_layer(layer, *args, **kwargs)` takes the place of each layer's call.
    """
    wiring = Wiring(model)
    results = {~number: [tensor] for number, tensor in enumerate(nest.flatten(inputs))}

    def replaced(leaf: Any) -> Any:
        tensor = as_tensor(leaf)
        if not isinstance(tensor, Tensor) or not _core.tensor_source(tensor):
            return leaf
        key, position = wiring.place(tensor)
        return results[key][position]

    for key, call in wiring.calls.items():
        args, kwargs = _origins.map_leaves(replaced, [call.args, call.kwargs])
        if call.layer is None:
            result = _origins.pure_functions()[call.origin.function](*args, **kwargs)
        else:
            result = run_layer(call.layer, *args, **kwargs)
        results[key] = flat_outputs(result)
    outputs, terms = _origins.map_leaves(replaced, [model.output, wiring.terms])
    return outputs, terms
