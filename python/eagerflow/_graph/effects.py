"""Ops that are run for their effects: printing, assertions and grouping."""

import sys
from collections.abc import Callable
from typing import Any

from eagerflow import _core, nest
from eagerflow._core import Tensor, Variable
from eagerflow._graph.graphs import Operation, as_operation, control_dependencies
from eagerflow._typing import TensorLike

_TENSOR_MARK = "\0tensor\0"


class _TensorMark:
    def __repr__(self) -> str:
        return _TENSOR_MARK


def print(
    *inputs: Any,
    output_stream: Any = None,
    summarize: int | None = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> Operation | None:
    """Prints tensors and Python values, in program order; in a graph, each time that it runs.

    `output_stream` is sys.stderr (the default), sys.stdout, a logging function or 'file://PATH'.
    A long axis shows `summarize` elements at each end; -1 shows all.
    """
    import pprint

    tensors: list[Tensor] = []

    def mark(leaf: Any) -> Any:
        if not isinstance(leaf, Tensor | Variable):
            return leaf
        tensors.append(_core.convert_to_tensor(leaf))
        return _TensorMark()

    parts = [
        item if isinstance(item, str) else pprint.pformat(nest.map_structure(mark, item))
        for item in inputs
    ]
    pieces = (sep.join(parts) + end).split(_TENSOR_MARK)
    alone = parts == [_TENSOR_MARK]
    edge = 3 if summarize is None else summarize
    token = _core.print_tensors(pieces, tensors, edge, not alone, _stream(output_stream))
    return as_operation(token, name)


def _stream(stream: Any) -> str | Callable[[bytes], None]:
    if stream is None or stream is sys.stderr or stream is sys.__stderr__:
        return "stderr"
    if stream is sys.stdout or stream is sys.__stdout__:
        return "stdout"
    if callable(stream):
        return lambda text: stream(text.decode(errors="backslashreplace").removesuffix("\n"))
    if not isinstance(stream, str) or not stream.startswith("file://"):
        raise ValueError(
            "print: `output_stream` has to be sys.stdout, sys.stderr, a logging function or "
            f"'file://PATH', but is {stream!r}."
        )

    def append(text: bytes) -> None:
        with open(stream.removeprefix("file://"), "ab") as file:
            file.write(text)

    return append


def Assert(
    condition: TensorLike, data: Any, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError, showing the values in `data`, unless `condition` is true."""
    shown = [_core.convert_to_tensor(item) for item in data]
    edge = 3 if summarize is None else summarize
    return as_operation(_core.assert_that(condition, shown, edge), name)


def asserted(value: TensorLike, condition: TensorLike, data: Any) -> Tensor:
    """`value`, which in a graph is computed only after this `Assert`."""
    done = Assert(condition, data)
    if done is None:
        return _core.identity(value)
    with control_dependencies([done]):
        return _core.identity(value)


def group(*inputs: Any, name: str | None = None) -> Operation | None:
    """In a graph, a node that runs all of `inputs`. Elsewhere they have run already."""
    return as_operation(_core.group(inputs), name)


def no_op(name: str | None = None) -> Operation | None:
    """In a graph, a node that runs only its control dependencies."""
    return group(name=name or "NoOp")
