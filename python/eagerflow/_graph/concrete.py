"""Concrete functions: graphs that are traced once."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from eagerflow import _core, nest
from eagerflow._composite import CompositeSpec, CompositeTensor
from eagerflow._core import Tensor, Variable
from eagerflow._graph.function import map_up_to, same_constant
from eagerflow._graph.graphs import Operation
from eagerflow._graph.node_functions import NodeFunctions
from eagerflow._tensor_spec import TensorSpec


class ConcreteFunction:
    """A graph traced from a function. Calling it runs none of that function's Python."""

    def __init__(
        self, target: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        self._node_functions = NodeFunctions()
        self.name: str = getattr(target, "__name__", type(target).__name__)
        self._signature = inspect.signature(target)
        self._bound = self._signature.bind(*args, **kwargs)
        self._parameters = self._bound.arguments
        for name, argument in self._parameters.items():
            self._parameters[name] = _with_specs(argument, name)
        self._specs = _specs_in(list(self._parameters.values()))
        self._takes_only_tensors = [*self._bound.args] == self._specs and not self._bound.kwargs

        def body(placeholders: list[Tensor]) -> Any:
            fed = dict(zip(map(id, self._specs), placeholders, strict=True))
            positional = [_fill(argument, fed) for argument in self._bound.args]
            results = target(*positional, **_fill(self._bound.kwargs, fed))
            return nest.map_structure(self._checked_result, results)

        with self._node_functions.collecting():
            self._traced = _core.trace_function(body, self._specs)

    def __del__(self) -> None:
        if self._node_functions:
            vars(self).pop("_traced", None)  # so that only nodes held elsewhere remain
            self._node_functions.hand_over()

    def _checked_result(self, leaf: Any) -> Any:
        if isinstance(leaf, Operation):
            return None
        if leaf is None or hasattr(leaf, "_to_components"):
            return leaf
        try:
            return _core.convert_to_tensor(leaf)
        except (TypeError, ValueError):
            raise TypeError(
                f"A concrete function has to return tensors, but {self.name} returns {leaf!r}."
            ) from None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the graph. An argument that was not a tensor when it was traced may be left out."""
        values = args
        if kwargs or not self._takes_only_tensors or len(args) != len(self._specs):
            values = self._flatten_arguments(args, kwargs)
        if _core.building_graph() and self._node_functions:
            self._node_functions.join_current_graph(self)
        return self._traced.call(map(as_input, self._specs, values))

    def _flatten_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        names = [spec.name or "" for spec in self._specs]
        if not args and kwargs.keys() == set(names) and len(kwargs) == len(names):
            return tuple(kwargs[name] for name in names)

        values: dict[int, Any] = {}

        def collect(expected: Any, value: Any) -> None:
            if isinstance(expected, TensorSpec):
                values[id(expected)] = value
            elif nest.is_nested(expected):
                map_up_to(collect, expected, value)
            elif not same_constant(value, expected):
                raise TypeError(
                    f"{self.name} was traced for {expected!r}, but was given {value!r}."
                )

        for name, value in self._signature.bind_partial(*args, **kwargs).arguments.items():
            collect(self._parameters.get(name, self._signature.parameters[name].default), value)
        missing = [spec.name for spec in self._specs if id(spec) not in values]
        if missing:
            raise TypeError(f"{self.name} is missing the arguments {missing}.")
        return tuple(values[id(spec)] for spec in self._specs)

    @property
    def structured_input_signature(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The positional and the keyword arguments, with a TensorSpec for each input."""
        return self._bound.args, self._bound.kwargs

    @property
    def structured_outputs(self) -> Any:
        """The results, as symbolic tensors."""
        return self._traced.outputs

    @property
    def inputs(self) -> list[Tensor]:
        """The placeholders."""
        return self._traced.inputs

    @property
    def outputs(self) -> list[Tensor]:
        """The symbolic tensors among the results."""
        return [leaf for leaf in nest.flatten(self.structured_outputs) if isinstance(leaf, Tensor)]

    @property
    def output_shapes(self) -> Any:
        """The shape of each result."""
        return self._of_outputs(lambda tensor: tensor.shape)

    @property
    def output_dtypes(self) -> Any:
        """The dtype of each result."""
        return self._of_outputs(lambda tensor: tensor.dtype)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The variables that the graph reads."""
        return tuple(self._traced.variables)

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        """Those of `variables` that are trainable."""
        return tuple(variable for variable in self.variables if variable.trainable)

    def _explanation(self) -> tuple[str, str]:
        return self._traced.explanation()

    def _of_outputs(self, describe: Callable[[Tensor], Any]) -> Any:
        return nest.map_structure(
            lambda leaf: describe(leaf) if isinstance(leaf, Tensor) else None,
            self.structured_outputs,
        )

    def pretty_printed_signature(self, verbose: bool = True) -> str:
        """The parameters and the results, on several lines or, unless `verbose`, on one."""
        parameters = [f"{name}: {value!r}" for name, value in self._parameters.items()]
        results = self._of_outputs(TensorSpec.from_tensor)
        if not verbose:
            return f"{self.name}({', '.join(parameters)}) -> {results}"
        return "\n  ".join(["Input Parameters:", *parameters]) + f"\nOutput Type:\n  {results}"

    def __repr__(self) -> str:
        return f"<ConcreteFunction {self.pretty_printed_signature(verbose=False)}>"

    def __str__(self) -> str:
        return f"ConcreteFunction {self.pretty_printed_signature()}"


def _with_specs(argument: Any, name: str) -> Any:
    """The argument with a TensorSpec of its own in the place of each input."""
    inputs: list[TensorSpec] = []

    def describe(leaf: Any) -> Any:
        if isinstance(leaf, CompositeSpec | CompositeTensor):
            raise NotImplementedError(
                f"A concrete function cannot take the ragged or sparse argument {name!r}. Pass "
                "its values and its row splits or indices, or call the tf.function itself."
            )
        if isinstance(leaf, np.ndarray | np.generic):
            leaf = _core.convert_to_tensor(leaf)
        if not isinstance(leaf, TensorSpec | Tensor):
            return leaf
        given = leaf.name if isinstance(leaf, TensorSpec) else None
        numbered = f"{name}_{len(inputs)}" if inputs else name
        inputs.append(TensorSpec(leaf.shape, leaf.dtype, given or numbered))
        return inputs[-1]

    described = nest.map_structure(describe, argument)
    return described if inputs else argument


def _specs_in(structure: Any) -> list[TensorSpec]:
    return [leaf for leaf in nest.flatten(structure) if isinstance(leaf, TensorSpec)]


def _fill(argument: Any, placeholders: dict[int, Tensor]) -> Any:
    if not _specs_in(argument):
        return argument
    return nest.map_structure(lambda leaf: placeholders.get(id(leaf), leaf), argument)


def as_input(spec: TensorSpec, value: Any) -> Any:
    """A tensor or a variable as it is, and anything else in the dtype of `spec`."""
    return value if _core.is_tensor(value) else _core.convert_to_tensor(value, spec.dtype)
