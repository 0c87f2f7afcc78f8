"""Branches and loops. They are plain Python ones, except in a graph, where they become nodes."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from eagerflow import _core, nest
from eagerflow._arguments import check_callable
from eagerflow._core import Tensor, TensorShape
from eagerflow._dtype import as_dtype
from eagerflow._graph.effects import Assert
from eagerflow._graph.graphs import control_dependencies
from eagerflow._graph.tensor_array import TensorArray
from eagerflow._names import named
from eagerflow._tensor_spec import TensorSpec
from eagerflow._typing import TensorLike

Branch = Callable[[], Any]


def cond(
    pred: TensorLike,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    name: str | None = None,
) -> Any:
    """The result of `true_fn()` if `pred` is true, else that of `false_fn()`."""
    check_callable("cond", true_fn=true_fn, false_fn=false_fn)
    return _core.cond(pred, true_fn, false_fn)


def _branches(op: str, pairs: list[Any], default: Branch | None) -> list[Branch]:
    branches = [branch for _, branch in pairs] + ([] if default is None else [default])
    for branch in branches:
        check_callable(op, branch=branch)
    return branches


def case(
    pred_fn_pairs: Any,
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> Any:
    """Runs the function of the first pair whose predicate is true, else `default`.

    With `exclusive`, at most one may be true. Unless `strict`, a list of one result is unpacked.
    """
    pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, Mapping) else pred_fn_pairs)
    if not pairs and default is None:
        raise ValueError("case: there is neither a pair nor a default.")
    branches = _branches("case", pairs, default)
    chosen, true_count = _core.constant(len(pairs)), _core.constant(0)
    for position, (predicate, _) in reversed(list(enumerate(pairs))):
        holds = _core.cast(predicate, "int32")
        chosen += holds * (position - chosen)
        true_count += holds
    checks = []
    if exclusive:
        checks.append(Assert(true_count <= 1, ["case: more than one predicate is true."]))
    if default is None:
        checks.append(
            Assert(true_count > 0, ["case: no predicate is true, and there is no default."])
        )
    with control_dependencies(checks):
        result = _core.switch_case(_core.identity(chosen), branches)
    return result if strict else unpack_singleton(result)


def unpack_singleton(result: Any) -> Any:
    """The item of a list or tuple of one; anything else as it is."""
    return result[0] if isinstance(result, list | tuple) and len(result) == 1 else result


def switch_case(
    branch_index: TensorLike,
    branch_fns: Any,
    default: Branch | None = None,
    name: str = "switch_case",
) -> Any:
    """Runs the function at `branch_index`; if there is none, `default`, or else the last."""
    items = list(branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns)
    pairs = sorted(enumerate(items) if all(map(callable, items)) else items, key=lambda p: p[0])
    if not pairs or [index for index, _ in pairs] != list(range(len(pairs))):
        raise ValueError(
            f"switch_case: the indices have to count from 0, but are {[i for i, _ in pairs]}."
        )
    return _core.switch_case(branch_index, _branches("switch_case", pairs, default))


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: TensorLike | None = None,
    name: str | None = None,
) -> Any:
    """`while cond(*loop_vars): loop_vars = body(*loop_vars)`.

    In a graph each variable keeps its shape, or the less specific one in `shape_invariants`.
    """
    check_callable("while_loop", cond=cond, body=body)
    is_sequence = isinstance(loop_vars, list | tuple)
    state = loop_vars if is_sequence else [loop_vars]
    if not state:
        raise ValueError("while_loop: `loop_vars` is empty.")

    def single_body(value: Any) -> Any:
        result = body(value)
        is_packed = isinstance(result, list | tuple) and len(result) == 1
        return result if is_packed else [result]

    step = single_body if len(state) == 1 else body
    invariants = [] if shape_invariants is None else _invariants(loop_vars, shape_invariants)
    result = _core.while_loop(cond, step, state, maximum_iterations, invariants)
    if not is_sequence:
        return _gradient_gate(result[0], back_prop)
    return _gradient_gate(nest._sequence_of(type(loop_vars), list(result)), back_prop)


def _invariants(state: Any, shapes: Any) -> list[TensorShape]:
    if isinstance(state, TensorArray):
        return [TensorShape([])]
    if not nest.is_nested(state):
        shape = shapes.shape if isinstance(shapes, TensorSpec) else shapes
        return [] if state is None else [TensorShape(shape)]
    if not nest.is_nested(shapes) or len(shapes) != len(state):
        raise ValueError("while_loop: `shape_invariants` has to have the structure of `loop_vars`.")
    keys = sorted(state) if isinstance(state, Mapping) else range(len(state))
    return [shape for key in keys for shape in _invariants(state[key], shapes[key])]


def _gradient_gate(results: Any, back_prop: bool) -> Any:
    if back_prop:
        return results
    return nest.map_structure(
        lambda leaf: _core.stop_gradient(leaf) if isinstance(leaf, Tensor) else leaf, results
    )


def _as_elements(elems: Any) -> Any:
    """A list of plain numbers is one tensor; any other structure has a tensor at each leaf."""
    if isinstance(elems, list) and all(
        isinstance(leaf, int | float) for leaf in nest.flatten(elems)
    ):
        return _core.convert_to_tensor(elems)
    return nest.map_structure(_core.convert_to_tensor, elems)


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """Stacks the results of `fn` on each row of `elems`, a tensor or a structure of tensors.

    `fn_output_signature`, a structure of dtypes or TensorSpecs, is what the results have to be.
    """
    check_callable("map_fn", fn=fn)
    elems = _as_elements(elems)
    signature = dtype if fn_output_signature is None else fn_output_signature
    if signature is None:
        return _gradient_gate(_core.map_fn(fn, elems), back_prop)

    specs = [
        leaf if isinstance(leaf, TensorSpec) else TensorSpec(None, as_dtype(leaf))
        for leaf in nest.flatten(signature)
    ]
    results = _core.map_fn(functools.partial(_call_for_signature, fn, specs), elems)
    first = nest.flatten(elems)[0]
    if first.shape[:1] == [0] and not _core.building_graph():
        sizes = [spec.shape.as_list() if spec.shape else [] for spec in specs]
        shapes = [[0, *(size or 0 for size in row)] for row in sizes]
        results = [
            _core.zeros(shape, spec.dtype) for shape, spec in zip(shapes, specs, strict=True)
        ]
    return _gradient_gate(nest.pack_sequence_as(signature, results), back_prop)


def _call_for_signature(
    fn: Callable[[Any], Any], specs: list[TensorSpec], row: Any
) -> list[Tensor]:
    results = nest.flatten(fn(row))
    if len(results) != len(specs):
        raise ValueError(
            f"map_fn: there are {len(results)} results, but the signature has {len(specs)}."
        )
    return [
        _core.ensure_shape(_core.convert_to_tensor(result, spec.dtype), spec.shape)
        for result, spec in zip(results, specs, strict=True)
    ]


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Stacks each value of `accumulator = fn(accumulator, row)` over the rows of `elems`."""
    check_callable("scan", fn=fn)
    return _gradient_gate(_core.scan(fn, _as_elements(elems), initializer, reverse), back_prop)


def _fold(op: str, reverse: bool) -> Callable[..., Any]:
    def fold(
        fn: Callable[[Any, Any], Any],
        elems: Any,
        initializer: Any = None,
        parallel_iterations: int = 10,
        back_prop: bool = True,
        swap_memory: bool = False,
        name: str | None = None,
    ) -> Any:
        check_callable(op, fn=fn)
        return _gradient_gate(_core.fold(fn, _as_elements(elems), initializer, reverse), back_prop)

    doc = (
        "The last value of `accumulator = fn(accumulator, row)` over the rows of `elems`, from the "
        f"{'last to the first' if reverse else 'first to the last'}."
    )
    return named(fold, op, doc)


foldl = _fold("foldl", reverse=False)
foldr = _fold("foldr", reverse=True)


def vectorized_map(
    fn: Callable[[Any], Any], elems: Any, fallback_to_while_loop: bool = True, warn: bool = True
) -> Any:
    """Applies `fn` to each slice of axis 0, and stacks the results. One slice serves for all."""
    elems = nest.map_structure(_core.convert_to_tensor, elems)
    counts = {x.shape[0] for x in nest.flatten(elems)}
    if len(counts - {1, None}) > 1:
        raise ValueError(f"vectorized_map: the tensors differ in length: {counts}.")
    if 0 in counts or None in counts:
        return map_fn(fn, elems)
    results = [
        fn(nest.map_structure(lambda x, i=i: x[i % len(x)], elems)) for i in range(max(counts))
    ]
    return nest.map_structure(lambda *parts: _core.stack(parts), *results)
