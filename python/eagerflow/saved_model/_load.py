"""The objects that a saved model comes back as."""

import inspect
import json
import os
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from eagerflow import _arguments, _core, errors, nest
from eagerflow._core import Tensor, Variable
from eagerflow._graph.concrete import as_input
from eagerflow._graph.function import Function, map_up_to, same_constant
from eagerflow._module import Module
from eagerflow._tensor_spec import TensorSpec
from eagerflow.saved_model import _structures

SERVING = "serve"


class LoadedObject(Module):
    """A module with the saved one's variables, functions and inner modules as attributes."""

    _saved_variables: Sequence[Variable] = ()

    @property
    def variables(self) -> Any:
        """In the order that the saved object listed them."""
        return list(dict.fromkeys([*self._saved_variables, *super().variables]))

    @property
    def trainable_variables(self) -> Any:
        """The variables that training should change."""
        return [variable for variable in self.variables if variable.trainable]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the saved `__call__`."""
        if "__call__" not in vars(self):
            names = [name for name, value in vars(self).items() if isinstance(value, Function)]
            raise TypeError(
                f"The loaded object has no __call__. Its functions are {names}, and "
                "`signatures` has those for serving."
            )
        return vars(self)["__call__"](*args, **kwargs)


def is_free_name(name: str) -> bool:
    """Whether a loaded object can have an attribute of this name."""
    return name == "__call__" or not (name.startswith("__") or hasattr(LoadedObject, name))


class Signature:
    """A function for serving. It takes tensors by name, and returns a dict of them."""

    def __init__(self, graph: _core.SavedFunction) -> None:
        self._graph = graph
        self.inputs: list[TensorSpec] = graph.inputs
        self.outputs: list[TensorSpec] = graph.outputs
        self.structured_input_signature = ((), {spec.name: spec for spec in self.inputs})
        self.structured_outputs = {spec.name: spec for spec in self.outputs}

    def __call__(self, /, *args: Any, **kwargs: Any) -> dict[Any, Tensor]:
        """Runs the graph. Arguments may also be given in the order of `inputs`."""
        names = [spec.name or "" for spec in self.inputs]
        if len(args) > len(names) or kwargs.keys() != set(names[len(args) :]):
            raise TypeError(
                f"The signature {self._graph.name!r} takes {names}, but was given {len(args)} "
                f"arguments by position and {list(kwargs)} by name."
            )
        values = [*args, *(kwargs[name] for name in names[len(args) :])]
        tensors = list(map(as_input, self.inputs, values))
        return dict(zip(self.structured_outputs, self._graph.call(tensors), strict=True))

    def _explanation(self) -> tuple[str, str]:
        return self._graph.explanation()

    def __repr__(self) -> str:
        return f"<signature {self._graph.name!r} {self.inputs} -> {self.outputs}>"


class _Array:
    """Keeps a NumPy argument from becoming a tensor until a graph has said of which dtype."""

    def __init__(self, values: Any) -> None:
        self.values = values

    def __repr__(self) -> str:
        return f"an array of {self.values.dtype} with shape {self.values.shape}"


def _as_array(leaf: Any) -> Any:
    return _Array(leaf) if isinstance(leaf, np.ndarray | np.generic) else leaf


class _Trace:
    """One graph of a function, and the arguments that it was traced for."""

    def __init__(self, entry: dict[str, Any], graphs: list[_core.SavedFunction]) -> None:
        self.graph = graphs[entry["graph"]]
        self.specs = self.graph.inputs
        self.arguments = _structures.decoder(entry["arguments"])(self.specs)
        self.pack = _structures.decoder(entry["results"])
        self.pack(self.graph.outputs)

    def match(self, arguments: dict[str, Any], convert: bool) -> list[Tensor] | None:
        """The graph's inputs, if it fits. With `convert`, Python's values may become tensors."""
        found: dict[int, Tensor] = {}

        def visit(expected: Any, value: Any) -> None:
            if isinstance(expected, TensorSpec):
                if isinstance(value, _Array):
                    value = value.values if convert else _core.convert_to_tensor(value.values)
                if not convert and not _core.is_tensor(value):
                    raise TypeError
                found[id(expected)] = tensor = _core.convert_to_tensor(value, expected.dtype)
                if not expected.shape.is_compatible_with(tensor.shape):
                    raise TypeError
            elif isinstance(expected, list | tuple | dict):
                map_up_to(visit, expected, value)
            elif not same_constant(value, expected):
                raise TypeError

        try:
            visit(self.arguments, arguments)
            return [found[id(spec)] for spec in self.specs]
        except (TypeError, ValueError, KeyError):
            return None


class _Dispatcher:
    """Runs whichever graph of a function fits the arguments."""

    def __init__(self, entry: dict[str, Any], graphs: list[_core.SavedFunction]) -> None:
        self.__name__ = self.__qualname__ = str(entry["function"])
        self.__signature__ = _structures.decode_parameters(entry["parameters"])
        self._traces = [_Trace(trace, graphs) for trace in entry["traces"]]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        bound = self.__signature__.bind(*args, **kwargs)
        bound.apply_defaults()
        arguments = {
            name: value
            for name, value in bound.arguments.items()
            if value is not _structures.UNSAVED_DEFAULT
        }
        for convert in (False, True):
            for trace in self._traces:
                tensors = trace.match(arguments, convert)
                if tensors is not None:
                    return trace.pack(trace.graph.call(tensors))
        options = "".join(f"\n  {trace.arguments}" for trace in self._traces) or " nothing"
        given = {
            name: TensorSpec.from_tensor(value) if isinstance(value, Tensor) else value
            for name, value in arguments.items()
        }
        raise ValueError(
            f"Could not find a saved graph of {self.__name__} for {given}. Give the function an "
            f"input_signature, or call it so, before saving. It was saved for:{options}"
        )


class LoadedFunction(Function):
    """A saved `tf.function`, which takes the kinds of arguments that it was saved for."""

    def __init__(self, dispatcher: _Dispatcher) -> None:
        super().__init__(dispatcher)
        del self._calls
        bounds = [
            inspect.BoundArguments(dispatcher.__signature__, trace.arguments)
            for trace in dispatcher._traces
        ]
        self._saved_calls = [(bound.args, bound.kwargs) for bound in bounds]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the graph that fits. An array is converted only if no graph takes its dtype."""
        args, kwargs = nest.map_structure(_as_array, (args, kwargs))
        return super().__call__(*args, **kwargs)

    def _kinds_of_call(self) -> dict[Any, Any]:
        return dict(enumerate(self._saved_calls))


def _rebuild(
    entries: list[dict[str, Any]],
    graphs: list[_core.SavedFunction],
    variables: list[Variable],
    constants: list[Tensor],
) -> Any:
    """Objects may refer to each other in cycles, so all are made before any is filled."""
    objects: list[Any] = [
        LoadedFunction(_Dispatcher(entry, graphs)) if "function" in entry else LoadedObject()
        for entry in entries
    ]
    tables = {"object": objects, "variable": variables, "constant": constants}

    def resolve(reference: Any) -> Any:
        if reference is None:
            return None
        ((kind, content),) = reference.items()
        if kind == "dict":
            return {key: resolve(item) for key, item in content.items()}
        if kind in ("list", "tuple"):
            return (list if kind == "list" else tuple)(map(resolve, content))
        return tables[kind][content]

    for target, entry in zip(objects, entries, strict=True):
        if "function" not in entry:
            target._saved_variables = [variables[index] for index in entry["variables"]]
            attributes = entry["attributes"].items()
            vars(target).update(
                {key: resolve(item) for key, item in attributes if is_free_name(key)}
            )
    return objects[0]


def load(export_dir: str | os.PathLike[str], tags: Any = None, options: Any = None) -> Any:
    """What `save` or `Model.export` wrote, with its variables, functions and `signatures`.

    No code from the file runs. A damaged file is a DataLossError.
    """
    _arguments.refuse("saved_model.load", options=options)
    if tags is not None and {*([tags] if isinstance(tags, str) else tags)} != {SERVING}:
        raise RuntimeError(f"A saved model has only the tag {SERVING!r}, but {tags} was asked for.")
    folder = os.fspath(export_dir)
    try:
        graphs, variables, constants, objects = _core.load_functions(folder)
    except errors.NotFoundError as error:
        raise OSError(error.message) from None
    try:
        # A C++ program describes no objects.
        everything = [{"variables": range(len(variables)), "attributes": {}}]
        root = _rebuild(
            json.loads(objects) if objects else everything, graphs, variables, constants
        )
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        message = f"Cannot load '{folder}': the description of its objects is damaged ({error!r})."
        raise errors.DataLossError(None, None, message) from None
    signatures: Mapping[str, Signature] = {g.name: Signature(g) for g in graphs if g.name}
    root.signatures = MappingProxyType(signatures)
    return root


def contains_saved_model(export_dir: str | os.PathLike[str]) -> bool:
    """Whether the folder has a file for `load` to try."""
    return os.path.isfile(os.path.join(export_dir, "eagerflow_model.safetensors"))
