"""tf.function: the Python runs on every call, inside a compiled step."""

from __future__ import annotations

import contextlib
import functools
import weakref
from collections.abc import Callable
from types import MethodType
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from eagerflow import _core, nest
from eagerflow._composite import CompositeSpec
from eagerflow._tensor_spec import TensorSpec

if TYPE_CHECKING:
    from eagerflow._graph.concrete import ConcreteFunction


class _TargetSignature:
    """What `inspect.signature` finds: that of the function, without `self` once it is bound."""

    def __get__(self, function: Function | None, owner: type | None = None) -> Any:
        import inspect

        return None if function is None else inspect.signature(function.python_function)


class Function(_core.FunctionBase):
    """What `tf.function` returns. `python_function` is the function that it calls."""

    __signature__ = _TargetSignature()

    if TYPE_CHECKING:
        python_function: Callable[..., Any]
        __name__: str

        def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
            """Calls the function inside a step."""

        def __get__(self, instance: Any, owner: type | None = None) -> Function: ...

    def __init__(self, target: Callable[..., Any], input_signature: Any = None) -> None:
        if not callable(target) and not isinstance(target, classmethod | staticmethod):
            raise TypeError(f"function: expected something to call, but got {target!r}.")
        super().__init__(target, input_signature is not None)
        functools.update_wrapper(self, target, updated=())
        self.input_signature = _checked_signature(input_signature)
        self._calls: dict[int, dict[Any, Any]] = {}

    def _kinds_of_call(self) -> dict[Any, Any]:
        """The arguments that it has had, with specs for tensors; None if they cannot be saved."""
        target = self.python_function
        owner = target.__self__ if isinstance(target, MethodType) else None
        if id(owner) not in self._calls:
            self._calls[id(owner)] = {}
            with contextlib.suppress(TypeError):
                weakref.finalize(owner, self._calls.pop, id(owner), None)
        return self._calls[id(owner)]

    def _note_call(self, key: Any, args: tuple[Any, ...], kwargs: dict[str, Any] | None) -> None:
        try:
            described = _described((args, kwargs or {}))
        except (TypeError, RecursionError):
            described = None
        self._kinds_of_call()[repr(described) if key is None else key] = described

    def get_concrete_function(self, /, *args: Any, **kwargs: Any) -> ConcreteFunction:
        """Traces the function into a graph, which is a snapshot of the Python values that it uses.

        Each TensorSpec, tensor or array among the arguments becomes an input.
        """
        from eagerflow._graph.concrete import ConcreteFunction

        if self.input_signature is not None:
            if args or kwargs:
                args, kwargs = nest.map_structure(_as_placeholder, (args, kwargs))
                with _core.BuildScope(False):
                    self._conform(args, kwargs)
            args, kwargs = self.input_signature, {}
        else:
            self._note_call(None, args, kwargs)
        return ConcreteFunction(self.python_function, args, kwargs)

    def _conform(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The arguments as the tensors that `input_signature` asks for."""
        specs = self.input_signature or ()
        if kwargs or len(args) != len(specs):
            args = self._as_positional(args, kwargs, len(specs))
        return tuple(map(conform_argument, specs, args)), {}

    def _as_positional(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], count: int
    ) -> tuple[Any, ...]:
        import inspect

        signature = inspect.signature(self.python_function)
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        defaults = [parameter.default for parameter in signature.parameters.values()]
        uncovered = [
            *zip(
                bound.args[count:],
                defaults[count:] + [inspect.Parameter.empty] * len(args),
                strict=False,
            ),
            *(
                (value, getattr(signature.parameters.get(key), "default", inspect.Parameter.empty))
                for key, value in bound.kwargs.items()
            ),
        ]
        if len(bound.args) < count or not all(same_constant(*pair) for pair in uncovered):
            raise TypeError(
                f"{self!r} takes the {count} arguments of its input_signature, and any others "
                f"have to keep their defaults, but it was given {len(args) + len(kwargs)}."
            )
        return bound.args[:count]

    def __reduce__(self) -> str | tuple[Any, ...]:
        import sys

        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name
        owner = getattr(self.python_function, "__self__", None)
        if isinstance(getattr(type(owner), getattr(self, "__name__", ""), None), Function):
            return getattr, (owner, self.__name__)
        return Function, (self.python_function, self.input_signature)

    def __repr__(self) -> str:
        return f"<tf.function {getattr(self, '__qualname__', self.python_function)}>"


def _described(argument: Any) -> Any:
    """Plain data that keeps none of the caller's objects alive."""
    if isinstance(argument, _core.Tensor | np.ndarray | np.generic):
        return TensorSpec.from_tensor(_core.convert_to_tensor(argument))
    if argument is None or isinstance(argument, TensorSpec | bool | int | float | str):
        return argument
    if isinstance(argument, dict):
        return {key: _described(item) for key, item in argument.items()}
    if isinstance(argument, list | tuple):
        return nest._sequence_of(type(argument), list(map(_described, argument)))
    raise TypeError


def same_constant(value: Any, expected: Any) -> bool:
    """Whether an argument that is not a tensor is the one that a signature has fixed."""
    return value is expected or (type(value) is type(expected) and (value == expected) is True)


def conform_argument(spec: Any, value: Any) -> Any:
    """`value` as the tensors that a TensorSpec, or a structure of them, describes."""
    if isinstance(spec, CompositeSpec):
        if not spec.is_compatible_with(value):
            raise TypeError(f"The argument {value!r} does not match {spec} of input_signature.")
        return value
    if not isinstance(spec, TensorSpec):
        return map_up_to(conform_argument, spec, value)
    try:
        tensor = _core.convert_to_tensor(value, spec.dtype)
    except (TypeError, ValueError) as error:
        raise TypeError(f"The argument does not match {spec} of input_signature: {error}") from None
    if not spec.shape.is_compatible_with(tensor.shape):
        raise TypeError(
            f"An argument of shape {tensor.shape} does not match {spec} of input_signature."
        )
    return tensor


def map_up_to(visit: Callable[[Any, Any], Any], structure: Any, value: Any) -> Any:
    """Pairs the items of two containers, and gives the results in one like `structure`."""
    if isinstance(structure, dict) and isinstance(value, dict) and structure.keys() == value.keys():
        return {key: visit(structure[key], item) for key, item in value.items()}
    sequences = isinstance(structure, list | tuple) and isinstance(value, list | tuple)
    if sequences and len(structure) == len(value):
        return nest._sequence_of(type(structure), list(map(visit, structure, value)))
    raise TypeError(f"Expected an argument with the structure {structure!r}, but got {value!r}.")


def _as_placeholder(leaf: Any) -> Any:
    if not isinstance(leaf, TensorSpec):
        return leaf
    with _core.BuildScope(False):
        return _core.placeholder(leaf.dtype, leaf.shape, "argument")


def _checked_signature(signature: Any) -> tuple[Any, ...] | None:
    if signature is None:
        return None
    specs = nest.flatten(signature)
    if not isinstance(signature, list | tuple) or not all(
        isinstance(s, TensorSpec | CompositeSpec) for s in specs
    ):
        raise TypeError(
            "function: input_signature has to be a list of TensorSpecs, which may be nested, but "
            f"is {signature!r}."
        )
    return tuple(signature)


@overload
def function(func: Callable[..., Any], input_signature: Any = None, **options: Any) -> Function: ...
@overload
def function(
    func: None = None, input_signature: Any = None, **options: Any
) -> Callable[[Callable[..., Any]], Function]: ...
def function(
    func: Callable[..., Any] | None = None,
    input_signature: Any = None,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
    experimental_implements: Any = None,
    experimental_autograph_options: Any = None,
    experimental_attributes: Any = None,
    experimental_relax_shapes: bool | None = None,
    experimental_compile: bool | None = None,
    experimental_follow_type_hints: bool | None = None,
    **options: Any,
) -> Any:
    """Compiles the ops of `func`, which still runs as ordinary Python on every call.

    NumPy arguments and Python results become tensors. `input_signature`, a list of TensorSpecs, is
    enforced. The other options choose among TensorFlow's compilers, and change nothing here.
    """
    if options:
        raise TypeError(f"function: unexpected arguments {sorted(options)}.")
    if func is None:
        return functools.partial(Function, input_signature=input_signature)
    return Function(func, input_signature)
