"""What ordinary ops do with ragged and sparse tensors. The extension asks `form_of`."""

import inspect
from collections.abc import Callable
from typing import Any

from eagerflow import _core, dtypes
from eagerflow._ragged import RaggedTensor
from eagerflow._sparse import SparseTensor

_Op = Callable[..., Any]

_KEEP_ZEROS = "abs cast erf negative sign sqrt square tanh identity"
_OF_ONE = f"""{_KEEP_ZEROS} acos acosh as_string asin asinh atan atanh ceil clip_by_value cos cosh
    digamma dropout elu erfc exp expm1 floor gelu invert is_finite is_inf is_nan leaky_relu lgamma
    log log1p log_sigmoid logical_not ones_like reciprocal regex_full_match regex_replace relu relu6
    round rsqrt saturate_cast selu sigmoid silu sin sinh softplus softsign stop_gradient
    strings_length strings_lower strings_strip strings_upper substr tan to_hash_bucket_fast
    to_hash_bucket_strong to_number zeros_like"""
_BROADCAST = """add atan2 bitwise_and bitwise_or bitwise_xor divide divide_no_nan equal floordiv
    floormod greater greater_equal less less_equal logical_and logical_or logical_xor maximum
    minimum multiply not_equal pow squared_difference subtract where"""
# In the order of ef::RaggedReduction.
_REDUCTIONS = [f"reduce_{name}" for name in ("sum", "mean", "prod", "max", "min", "all", "any")]


def form_of(op: _Op) -> _Op:
    """The function that stands for `op` when an argument is ragged or sparse."""

    def call(*args: Any, **kwargs: Any) -> Any:
        name = op.__name__
        arguments = inspect.signature(op).bind(*args, **kwargs).arguments
        arguments.pop("name", None)
        first = arguments.pop(next(iter(arguments)))
        if isinstance(first, SparseTensor):
            if name in _KEEP_ZEROS.split():
                return first.with_values(op(first.values, **arguments))
            if name == "shape":
                return _core.cast(first.dense_shape, arguments.get("out_type") or dtypes.int32)
        elif name in _OF_ONE.split() and isinstance(first, RaggedTensor):
            return first.with_flat_values(op(first.flat_values, **arguments))
        elif name in _BROADCAST.split():
            return _broadcasting(op, first, *arguments.values())
        elif name in _FORMS:
            return _FORMS[name](first, **arguments)
        raise TypeError(
            f"{name}: ragged and sparse tensors are not supported here. Make them plain with "
            "`to_tensor()` or tf.sparse.to_dense."
        )

    return call


def _broadcasting(op: _Op, *operands: Any) -> Any:
    ragged = [x for x in operands if isinstance(x, RaggedTensor)]
    if not ragged:
        raise TypeError(f"{op.__name__}: sparse tensors are not supported. Use tf.sparse.to_dense.")
    model = max(ragged, key=lambda x: x.ragged_rank)
    return model.with_flat_values(op(*(_per_flat_value(x, model) for x in operands)))


def _per_flat_value(x: Any, model: RaggedTensor) -> Any:
    """`x`, laid out so that it broadcasts against `model.flat_values`."""
    if isinstance(x, int | float):
        return x
    if not isinstance(x, RaggedTensor):
        x = _core.convert_to_tensor(x, dtype_hint=model.dtype)
    return _core.broadcast_to_flat_values(x, model)


def _reduction(name: str) -> _Op:
    def reduce(x: Any, axis: Any = None, keepdims: bool = False) -> Any:
        if keepdims:
            raise NotImplementedError(f"{name}: keepdims=True on a ragged tensor.")
        return _core.ragged_reduce(_REDUCTIONS.index(name), x, axis)

    return reduce


def _reduce_join(x: Any, axis: Any = None, keepdims: bool = False, separator: str = "") -> Any:
    if axis is None and not keepdims:
        return _core.reduce_join(x.flat_values, separator=separator)
    if keepdims or axis not in (-1, len(x.shape) - 1):
        raise NotImplementedError("reduce_join: of a ragged tensor, only the last axis is joined.")
    return _core.join_rows(x, separator)


def _join(parts: Any, separator: str = "") -> Any:
    return _broadcasting(lambda *flat: _core.strings_join(flat, separator), *parts)


def _gather(params: Any, indices: Any, axis: Any = None, batch_dims: int = 0) -> Any:
    if axis or batch_dims:
        raise NotImplementedError("gather: with ragged tensors, only along axis 0.")
    if isinstance(indices, RaggedTensor):
        return indices.with_flat_values(_core.gather(params, indices.flat_values))
    rank = len(_core.convert_to_tensor(indices).shape)
    if rank > 1:
        return _gather(params, _core.with_ragged_rank(indices, rank - 1))
    return _core.ragged_gather_rows(params, indices) if rank else params[indices]


def _expand_dims(x: RaggedTensor, axis: int) -> Any:
    return x[(slice(None),) * range(len(x.shape) + 1)[axis] + (None,)]


def stack(values: Any, axis: int = 0, name: str | None = None) -> Any:
    """Joins ragged or plain tensors along a new axis."""
    if axis == 0:
        return _core.ragged_stack(values)
    parts = [_core.expand_dims(x, axis) for x in values]
    deepest = range(len(parts[0].shape))[axis] + 1
    deepest = min(deepest, len(parts[0].shape) - 1)
    return _core.ragged_concat([_core.with_ragged_rank(x, deepest) for x in parts], axis)


def _boolean_mask(x: Any, mask: Any) -> Any:
    flags = _core.convert_to_tensor(mask)
    if flags.shape.rank != 1:
        raise NotImplementedError("boolean_mask: ragged rows take a vector. See tf.ragged.")
    return _core.ragged_boolean_mask(x, flags)


def _on_flat_values(op: _Op) -> _Op:
    return lambda x, **arguments: op(x.flat_values, **arguments)


_FORMS: dict[str, _Op] = {
    **{name: _reduction(name) for name in _REDUCTIONS},
    "boolean_mask": _boolean_mask,
    "concat": _core.ragged_concat,
    "embedding_lookup": lambda params, ids, **arguments: ids.with_flat_values(
        _core.embedding_lookup(params, ids.flat_values, **arguments)
    ),
    "expand_dims": _expand_dims,
    "gather": _gather,
    "one_hot": lambda x, **arguments: x.with_flat_values(_core.one_hot(x.flat_values, **arguments)),
    "rank": lambda x: _core.constant(len(x.shape)),
    "reduce_join": _reduce_join,
    "size": _on_flat_values(_core.size),
    "stack": stack,
    "strings_join": _join,
}
