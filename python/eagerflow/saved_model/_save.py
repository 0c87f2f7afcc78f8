"""Finds an object's variables and functions, traces the functions, and writes them."""

import inspect
import itertools
import json
import os
from collections.abc import Mapping
from typing import Any

from eagerflow import _arguments, _core
from eagerflow._core import Tensor, Variable
from eagerflow._graph.concrete import ConcreteFunction
from eagerflow._graph.function import Function
from eagerflow._module import Module
from eagerflow.saved_model import _structures
from eagerflow.saved_model._load import SERVING, Signature, is_free_name

__all__ = ["DEFAULT_SERVING_SIGNATURE_DEF_KEY", "SERVING", "save"]

DEFAULT_SERVING_SIGNATURE_DEF_KEY = "serving_default"


def _is_trackable(value: Any) -> bool:
    return isinstance(value, Module | Function | ConcreteFunction)


def _members(owner: Any) -> dict[str, Any]:
    """Its attributes, and its class's `tf.function`s as methods."""
    methods = {
        name: getattr(owner, name)
        for name in dir(type(owner))
        if isinstance(inspect.getattr_static(type(owner), name), Function)
    }
    return {name: value for name, value in (methods | vars(owner)).items() if is_free_name(name)}


def _traces(function: Function | ConcreteFunction) -> list[ConcreteFunction]:
    """One for the input signature, or else for each kind of call that was made."""
    if isinstance(function, ConcreteFunction):
        return [function]
    if function.input_signature is not None:
        return [function.get_concrete_function()]
    calls = list(function._kinds_of_call().values())
    if None in calls:
        _core.report(
            f"{function!r} was called with objects that a file cannot hold, such as variables or "
            "models. Those calls are not saved."
        )
    distinct = {repr(call): call for call in calls if call is not None}
    return [ConcreteFunction(function.python_function, *call) for call in distinct.values()]


class _Contents:
    """What goes into the file. Objects refer to all of it by position."""

    def __init__(self) -> None:
        self.graphs: list[tuple[str, Any]] = []
        self.variables: list[Variable] = []
        self.constants: list[Tensor] = []
        self.objects: list[dict[str, Any]] = []
        # The objects are kept, so that no id is used again.
        self._positions: dict[int, tuple[int, Any]] = {}
        self._open_containers: set[int] = set()

    def add_object(self, value: Any, extra: Mapping[str, Any] | None = None) -> int:
        if id(value) not in self._positions:
            entry: dict[str, Any] = {}
            self._positions[id(value)] = len(self.objects), value
            self.objects.append(entry)
            if isinstance(value, Function | ConcreteFunction):
                entry.update(self._describe_function(value))
            else:
                entry.update(self._describe_owner(value, extra or {}))
        return self._positions[id(value)][0]

    def _add_variable(self, variable: Variable) -> int:
        if id(variable) not in self._positions:
            self._positions[id(variable)] = len(self.variables), variable
            self.variables.append(variable)
        return self._positions[id(variable)][0]

    def _describe_owner(self, owner: Any, extra: Mapping[str, Any]) -> dict[str, Any]:
        # Tracing may make variables, so functions come first.
        functions = {
            name: self._reference(member)
            for name, member in (_members(owner) | dict(extra)).items()
            if isinstance(member, Function | ConcreteFunction)
        }
        others = {
            name: self._reference(member)
            for name, member in _members(owner).items()
            if name not in functions
        }
        listed = owner.variables if isinstance(owner, Module) else ()
        return {
            "attributes": {name: item for name, item in (others | functions).items() if item},
            "variables": [self._add_variable(variable) for variable in listed],
        }

    def _reference(self, value: Any) -> dict[str, Any] | None:
        """None for a value that is not saved, as Python's own data is not."""
        if isinstance(value, Variable):
            return {"variable": self._add_variable(value)}
        if isinstance(value, Tensor) and not _core.is_symbolic_tensor(value):
            self.constants.append(value)
            return {"constant": len(self.constants) - 1}
        if _is_trackable(value):
            return {"object": self.add_object(value)}
        if not isinstance(value, list | tuple | dict) or id(value) in self._open_containers:
            return None
        self._open_containers.add(id(value))
        items = list(map(self._reference, value.values() if isinstance(value, dict) else value))
        self._open_containers.remove(id(value))
        if not any(items):
            return None
        if isinstance(value, dict):
            return {
                "dict": {str(key): item for key, item in zip(value, items, strict=True) if item}
            }
        return {"list" if isinstance(value, list) else "tuple": items}

    def _describe_function(self, function: Function | ConcreteFunction) -> dict[str, Any]:
        is_concrete = isinstance(function, ConcreteFunction)
        signature = vars(function)["_signature"] if is_concrete else inspect.signature(function)
        name = getattr(function, "name" if is_concrete else "__name__", "function")
        parameters = _structures.encode_parameters(signature)
        traces = []
        for trace in _traces(function):
            try:
                _core.check_saveable(trace._traced)
            except NotImplementedError as error:
                # A module's own training step need not stand in the way of deploying it.
                _core.report(f"The function {name!r} is left out of the saved model. {error}")
                continue
            except ValueError as error:
                raise ValueError(f"Cannot save the function {name!r}. {error}") from None
            traces.append(self._describe_trace(trace, parameters))
        return {"function": name, "parameters": parameters, "traces": traces}

    def _describe_trace(self, trace: ConcreteFunction, parameters: Any) -> dict[str, Any]:
        inputs = {id(spec): position for position, spec in enumerate(trace._specs)}
        arguments = _structures.encode(dict(trace._parameters), lambda spec: inputs[id(spec)])
        empty = {"VAR_POSITIONAL": {"tuple": []}, "VAR_KEYWORD": {"dict": {}}}
        for parameter in parameters:
            if "default" in parameter or parameter["kind"] in empty:
                default = parameter.get("default", empty.get(parameter["kind"]))
                arguments["dict"].setdefault(parameter["name"], default)
        outputs = itertools.count()
        results = _structures.encode(trace.structured_outputs, lambda _: next(outputs))
        self.graphs.append(("", trace._traced))
        return {"graph": len(self.graphs) - 1, "arguments": arguments, "results": results}


def _as_signature(name: str, function: Any) -> ConcreteFunction:
    if isinstance(function, Signature):
        return ConcreteFunction(function, tuple(function.inputs), {})
    if isinstance(function, Function) and function.input_signature is not None:
        function = function.get_concrete_function()
    if not isinstance(function, ConcreteFunction):
        raise ValueError(
            f"The signature {name!r} must be a tf.function with an input_signature, or a concrete "
            f"function, but is {function!r}."
        )
    results = function.structured_outputs
    if isinstance(results, Mapping) and not all(isinstance(x, Tensor) for x in results.values()):
        raise ValueError(f"The signature {name!r} has to return a flat dict of tensors: {results}.")
    names = [spec.name for spec in function._specs]
    if len(set(names)) < len(names):
        raise ValueError(f"The inputs of the signature {name!r} need different names: {names}.")
    return function


def _default_signature(members: Mapping[str, Any]) -> Any:
    """As in TensorFlow: the object's only function that has fixed inputs, if there is just one."""
    fixed = [
        member
        for member in members.values()
        if isinstance(member, ConcreteFunction)
        or (isinstance(member, Function) and member.input_signature is not None)
    ]
    return fixed[0] if len(fixed) == 1 else {}


def save_with_functions(
    obj: Any, folder: str | os.PathLike[str], signatures: Any, functions: Mapping[str, Any]
) -> None:
    """`save`, with `functions` as further attributes of the object."""
    if signatures is None:
        members = _members(obj) | dict(functions)
        loaded = vars(obj).get("signatures")
        signatures = loaded if isinstance(loaded, Mapping) else _default_signature(members)
    if not isinstance(signatures, Mapping):
        signatures = {DEFAULT_SERVING_SIGNATURE_DEF_KEY: signatures}
    contents = _Contents()
    for name, function in signatures.items():
        if not name or not isinstance(name, str):
            raise ValueError(f"A signature needs a name, but one has the key {name!r}.")
        contents.graphs.append((name, _as_signature(name, function)._traced))
    contents.add_object(obj, functions)
    description = json.dumps(contents.objects)
    _core.save_functions(
        os.fspath(folder), contents.graphs, contents.variables, contents.constants, description
    )


def save(
    obj: Any, export_dir: str | os.PathLike[str], signatures: Any = None, options: Any = None
) -> None:
    """Writes a module or a model, with its variables and its `tf.function`s, atomically.

    A function is saved for its `input_signature`, or else for each kind of arguments that it has
    been called with. `signatures` is a function with fixed inputs, or a dict of them, for serving.
    """
    _arguments.refuse("saved_model.save", options=options)
    if not _is_trackable(obj):
        raise ValueError(f"saved_model.save: expected a tf.Module or a model, but got {obj!r}.")
    functions: dict[str, Any] = {}
    if isinstance(obj, Function | ConcreteFunction):
        obj, functions = Module(), {"__call__": obj}
    elif hasattr(obj, "_serving_function") and (signatures is None or _core.model_is_wired(obj)):
        # A subclass's inputs are only guessed, so given signatures take their place.
        functions = {"__call__": obj._serving_function(None)}
        signatures = functions["__call__"] if signatures is None else signatures
    save_with_functions(obj, export_dir, signatures, functions)
