"""Wires a functional model as a config of Keras 3 or Keras 2 describes it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from eagerflow import _origins, _plain_data, _serialization
from eagerflow.keras import _config_ops
from eagerflow.keras._graph_config import flat_outputs, is_functional


class _History(NamedTuple):
    name: str
    node: int
    position: int


class _Reference:
    """A history as a leaf of nested arguments."""

    def __init__(self, name: str, node: int, position: int) -> None:
        self.history = _History(name, node, position)


def _is_history(value: Any) -> bool:
    if not isinstance(value, list | tuple) or len(value) not in (3, 4):
        return False
    return isinstance(value[0], str) and type(value[1]) is int


def _with_references(value: Any, bare: bool, keywords: dict[str, Any] | None = None) -> Any:
    """Decoded arguments. With `bare` a history is a plain list, which may end in keywords."""
    if bare and _is_history(value):
        if keywords is not None and len(value) == 4:
            keywords.update(_with_references(value[3], bare))
        return value[2] if value[0] == "_CONSTANT_VALUE" else _Reference(*value[:3])
    if isinstance(value, list | tuple):
        return [_with_references(item, bare, keywords) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("class_name") == "__keras_tensor__":
        return _Reference(*value["config"]["keras_history"])
    if value.get("class_name") in _plain_data.CLASS_NAMES:
        return _plain_data.decode(value, lambda part: _with_references(part, bare))
    if "class_name" in value:
        return _serialization.deserialize(value)
    return {key: _with_references(item, bare, keywords) for key, item in value.items()}


def _arguments_of(node: Any, is_op: bool) -> list[Any]:
    if isinstance(node, dict) and "args" in node:
        return [_with_references(node["args"], False), _with_references(node["kwargs"], False)]
    keywords: dict[str, Any] = {}
    first = _with_references(node, True, keywords)
    # Keras 2 puts a layer's only input in a list.
    single = isinstance(first, list) and len(first) == 1 and not is_op
    return [[first[0] if single else first], keywords]


def _references_in(value: Any) -> list[_Reference]:
    leaves: list[Any] = []
    _origins.map_leaves(leaves.append, value)
    return [leaf for leaf in leaves if isinstance(leaf, _Reference)]


class WiredGraph:
    """The symbolic inputs, outputs and terms of a config, once its layers have been called."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.terms: list[tuple[Any, str]] = []
        self._functions: dict[str, Callable[..., Any]] = {}
        self._nodes: dict[str, list[Any]] = {}
        self._results: dict[str, list[list[Any]]] = {}
        for entry in config["layers"]:
            self._add_entry(entry)
        inputs, outputs = (
            _with_references(config[k], True) for k in ("input_layers", "output_layers")
        )
        nodes = (node for entry in config["layers"] for node in entry.get("inbound_nodes", ()))
        is_keras_3 = all(isinstance(node, dict) and "args" in node for node in nodes)
        self._skip_own_wiring(outputs, is_keras_3)
        self._call_all()
        if isinstance(inputs, list) and len(inputs) == 1 and not is_keras_3:
            inputs = inputs[0]
        self.inputs, self.outputs = self._resolved(inputs), self._resolved(outputs)

    def _add_entry(self, entry: Mapping[str, Any]) -> None:
        name, is_op = entry["name"], False
        function: Any
        if entry["class_name"] in ("AddLoss", "AddMetric") and "module" not in entry:
            function = self._term_adder(entry["config"].get("metric_name") or "")
        elif is_op := _config_ops.is_op(entry):
            function = _config_ops.op_from(entry)
        else:
            function = _serialization.deserialize(entry, family="layers")
        self._functions[name] = function
        self._nodes[name] = [_arguments_of(node, is_op) for node in entry.get("inbound_nodes", ())]
        self._results[name] = [[function.output]] if entry["class_name"] == "InputLayer" else []

    def _term_adder(self, metric_name: str) -> Callable[[Any], Any]:
        def add(value: Any) -> Any:
            self.terms.append((value, metric_name))
            return value

        return add

    def _skip_own_wiring(self, outputs: Any, is_keras_3: bool) -> None:
        """A nested model's wiring may count as its first node. In Keras 3, only for outputs."""
        references = _references_in(outputs if is_keras_3 else [self._nodes, outputs])
        from_zero = {each.history.name for each in references if each.history.node == 0}
        for reference in references:
            name, node, _ = reference.history
            layer = self._functions.get(name)
            is_model = is_functional(layer) if is_keras_3 else hasattr(layer, "layers")
            if is_model and name not in from_zero:
                reference.history = reference.history._replace(node=node - 1)

    def _is_ready(self, arguments: Any) -> bool:
        histories = (reference.history for reference in _references_in(arguments))
        return all(0 <= node < len(self._results.get(name, ())) for name, node, _ in histories)

    def _resolved(self, value: Any) -> Any:
        def tensor(leaf: Any) -> Any:
            if not isinstance(leaf, _Reference):
                return leaf
            name, node, position = leaf.history
            if not self._is_ready(leaf) or position >= len(self._results[name][node]):
                raise ValueError(f"The config refers to a result of {name!r} that does not exist.")
            return self._results[name][node][position]

        return _origins.map_leaves(tensor, value)

    def _call_all(self) -> None:
        waiting = {name: nodes[::-1] for name, nodes in self._nodes.items() if nodes}
        while waiting:
            progressed = False
            for name, nodes in list(waiting.items()):
                while nodes and self._is_ready(nodes[-1]):
                    if not _references_in(nodes[-1]):
                        raise ValueError(f"The config calls {name!r} on no tensor of the model.")
                    args, kwargs = self._resolved(nodes.pop())
                    self._results[name].append(flat_outputs(self._functions[name](*args, **kwargs)))
                    progressed = True
                if not nodes:
                    del waiting[name]
            if not progressed:
                raise ValueError(f"The config gives no way to the inputs of {sorted(waiting)}.")
