"""The ops of Keras 2's `keras.backend`."""

import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from eagerflow import _arguments, _core, dtypes, nest
from eagerflow._core import (
    equal,
    greater,
    greater_equal,
    less,
    less_equal,
    maximum,
    minimum,
    not_equal,
)
from eagerflow._graph import effects
from eagerflow.keras import activations, losses, ops
from eagerflow.keras.ops import (
    abs,
    all,
    any,
    binary_crossentropy,
    cast,
    categorical_crossentropy,
    cos,
    elu,
    exp,
    log,
    logsumexp,
    max,
    mean,
    min,
    ndim,
    prod,
    round,
    sigmoid,
    sign,
    sin,
    softmax,
    softplus,
    softsign,
    square,
    stack,
    std,
    sum,
    tanh,
    var,
)

__all__ = [
    "abs",
    "all",
    "any",
    "arange",
    "argmax",
    "argmin",
    "batch_dot",
    "batch_flatten",
    "batch_get_value",
    "batch_set_value",
    "bias_add",
    "binary_crossentropy",
    "cast",
    "cast_to_floatx",
    "categorical_crossentropy",
    "clip",
    "concatenate",
    "constant",
    "conv1d",
    "conv2d",
    "conv3d",
    "cos",
    "count_params",
    "cumprod",
    "cumsum",
    "dot",
    "dropout",
    "dtype",
    "elu",
    "equal",
    "eval",
    "exp",
    "expand_dims",
    "eye",
    "flatten",
    "gather",
    "gradients",
    "greater",
    "greater_equal",
    "hard_sigmoid",
    "in_top_k",
    "in_train_phase",
    "int_shape",
    "l2_normalize",
    "less",
    "less_equal",
    "log",
    "logsumexp",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "ndim",
    "not_equal",
    "one_hot",
    "ones",
    "ones_like",
    "permute_dimensions",
    "pool2d",
    "pool3d",
    "pow",
    "print_tensor",
    "prod",
    "random_bernoulli",
    "random_binomial",
    "random_normal",
    "random_uniform",
    "relu",
    "repeat",
    "repeat_elements",
    "reshape",
    "reverse",
    "round",
    "shape",
    "sigmoid",
    "sign",
    "sin",
    "softmax",
    "softplus",
    "softsign",
    "sparse_categorical_crossentropy",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "standardize_dtype",
    "std",
    "stop_gradient",
    "sum",
    "switch",
    "tanh",
    "tile",
    "transpose",
    "truncated_normal",
    "update",
    "update_add",
    "update_sub",
    "var",
    "variable",
    "zeros",
    "zeros_like",
]


def variable(
    value: Any, dtype: Any = None, name: str | None = None, constraint: Any = None
) -> _core.Variable:
    """A variable, by default of `floatx()`."""
    return _core.Variable(cast(value, dtype), name=name, constraint=constraint)


def constant(value: Any, dtype: Any = None, shape: Any = None, name: str | None = None) -> Any:
    """A tensor, by default of `floatx()`."""
    return _core.constant(cast(value, dtype), shape=shape)


def zeros(shape: Any, dtype: Any = None, name: str | None = None) -> Any:
    """A variable of zeros; a tensor if a size is one."""
    return _variable_if_fixed(ops.zeros(shape, dtype), shape, name)


def ones(shape: Any, dtype: Any = None, name: str | None = None) -> Any:
    """A variable of ones; a tensor if a size is one."""
    return _variable_if_fixed(ops.ones(shape, dtype), shape, name)


def zeros_like(x: Any, dtype: Any = None, name: str | None = None) -> Any:
    """Zeros of the shape of `x`."""
    return ops.zeros_like(x, dtype)


def ones_like(x: Any, dtype: Any = None, name: str | None = None) -> Any:
    """Ones of the shape of `x`."""
    return ops.ones_like(x, dtype)


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = "int32") -> Any:
    """Evenly spaced values, up to but without `stop`."""
    return ops.arange(start, stop, step, standardize_dtype(dtype))


def eye(size: int, dtype: Any = None, name: str | None = None) -> Any:
    """A variable that holds an identity matrix."""
    return variable(ops.eye(size), dtype, name)


def _variable_if_fixed(value: Any, sizes: Any, name: str | None) -> Any:
    computed = [size for size in nest.flatten(sizes) if _core.is_tensor(size)]
    return value if computed else variable(value, value.dtype, name)


def eval(x: Any) -> Any:
    """The value, as NumPy's."""
    return _core.convert_to_tensor(x).numpy()


def batch_get_value(tensors: Iterable[Any]) -> list[Any]:
    """The value of each, as NumPy's."""
    return [eval(x) for x in tensors]


def batch_set_value(tuples: Iterable[tuple[Any, Any]]) -> None:
    """Assigns each pair's value to its variable."""
    for x, value in tuples:
        x.assign(cast(value, x.dtype))


def update(x: Any, new_x: Any) -> Any:
    """Assigns to a variable."""
    return x.assign(new_x)


def update_add(x: Any, increment: Any) -> Any:
    """Adds to a variable."""
    return x.assign_add(increment)


def update_sub(x: Any, decrement: Any) -> Any:
    """Subtracts from a variable."""
    return x.assign_sub(decrement)


def shape(x: Any) -> Any:
    """The sizes, as a tensor."""
    return _core.shape(x)


def gradients(loss: Any, variables: Any) -> Any:
    """A list of the gradients, in a graph or inside `tf.function`."""
    return _core.gradients(loss, variables)


def stop_gradient(variables: Any) -> Any:
    """The same value, or list of values, through which no gradient flows."""
    return nest.map_structure(_core.stop_gradient, variables)


def relu(x: Any, alpha: float = 0.0, max_value: Any = None, threshold: float = 0.0) -> Any:
    """`keras.activations.relu`, whose slope below `threshold` is called `alpha`."""
    return activations.relu(x, alpha, max_value, threshold)


def in_top_k(predictions: Any, targets: Any, k: Any) -> Any:
    """Whether each target is among the `k` classes that score highest."""
    return ops.in_top_k(targets, predictions, k)


def sparse_categorical_crossentropy(
    target: Any, output: Any, from_logits: bool = False, axis: int = -1, ignore_class: Any = None
) -> Any:
    """The cross-entropy of class numbers, for scores along `axis`."""
    return losses.sparse_categorical_crossentropy(target, output, from_logits, ignore_class, axis)


def int_shape(x: Any) -> tuple[int | None, ...] | None:
    """The sizes, with None for those that are not known."""
    return None if getattr(x.shape, "rank", 0) is None else tuple(x.shape)


def dtype(x: Any) -> str:
    """The name of the dtype."""
    return ops.dtype(x)


def standardize_dtype(dtype: Any) -> str:
    """The name of a dtype; None stands for `floatx()`."""
    return _core.floatx() if dtype is None else dtypes.as_dtype(dtype).name


def count_params(x: Any) -> int:
    """The number of elements."""
    return int(np.prod(tuple(x.shape)))


def cast_to_floatx(x: Any) -> Any:
    """A tensor or an array of `floatx()`."""
    return cast(x, None) if _core.is_tensor(x) else np.asarray(x, _core.floatx())


def sqrt(x: Any) -> Any:
    """The square root, or zero for a negative number."""
    return ops.sqrt(ops.maximum(x, 0))


def pow(x: Any, a: Any) -> Any:
    """`x` to the power of `a`."""
    return ops.power(x, a)


def clip(x: Any, min_value: Any, max_value: Any) -> Any:
    """`x`, limited to a range. None leaves an end open."""
    x = x if max_value is None else ops.minimum(x, max_value)
    return x if min_value is None else ops.maximum(x, min_value)


def hard_sigmoid(x: Any) -> Any:
    """`0.2 * x + 0.5`, clipped to [0, 1]."""
    return clip(ops.multiply(x, 0.2) + 0.5, 0, 1)


def argmax(x: Any, axis: int = -1) -> Any:
    """The int64 position of the greatest element along `axis`."""
    return _core.argmax(x, axis)


def argmin(x: Any, axis: int = -1) -> Any:
    """The int64 position of the least element along `axis`."""
    return _core.argmin(x, axis)


def cumsum(x: Any, axis: int = 0) -> Any:
    """The running sum."""
    return _core.cumsum(x, axis)


def cumprod(x: Any, axis: int = 0) -> Any:
    """The running product."""
    return _core.cumprod(x, axis)


def l2_normalize(x: Any, axis: Any = None) -> Any:
    """`x`, divided by its Euclidean norm."""
    return _core.l2_normalize(x, axis)


def dot(x: Any, y: Any) -> Any:
    """Sums products over the last axis of `x` and the last but one of `y`."""
    return ops.dot(x, y)


def batch_dot(x: Any, y: Any, axes: int | Sequence[int] | None = None) -> Any:
    """For each example, sums products over one axis of each. The result has at least two axes."""
    if axes is None:
        axes = (-1, -1 if ndim(y) == 2 else -2)
    left, right = "abcdefghi"[: ndim(x)], "ajklmnopq"[: ndim(y)]
    first, second = (axes, axes) if isinstance(axes, int) else axes
    summed = left[first]
    if "a" in (summed, right[second]):
        raise ValueError(f"batch_dot: the axes {axes} must not be the batch's.")
    right = right.replace(right[second], summed)
    result = ops.einsum(f"{left},{right}->{(left + right[1:]).replace(summed, '')}", x, y)
    return result[:, None] if ndim(result) == 1 else result


def transpose(x: Any) -> Any:
    """Reverses the order of the axes."""
    return _core.transpose(x)


def permute_dimensions(x: Any, pattern: Any) -> Any:
    """Permutes the axes."""
    return _core.transpose(x, pattern)


def reshape(x: Any, shape: Any) -> Any:
    """The same elements, in another shape."""
    return _core.reshape(x, shape)


def flatten(x: Any) -> Any:
    """The elements, as a vector."""
    return _core.reshape(x, [-1])


def batch_flatten(x: Any) -> Any:
    """Each example, as a vector."""
    sizes = ops.shape(x)
    return _core.reshape(x, [sizes[0], math.prod(sizes[1:])])


def expand_dims(x: Any, axis: int = -1) -> Any:
    """Adds an axis of size 1."""
    return _core.expand_dims(x, axis)


def squeeze(x: Any, axis: int) -> Any:
    """Drops an axis of size 1."""
    return _core.squeeze(x, axis)


def concatenate(tensors: Any, axis: int = -1) -> Any:
    """Joins along an axis."""
    return _core.concat(tensors, axis)


def gather(reference: Any, indices: Any) -> Any:
    """The rows at `indices`."""
    return _core.gather(reference, indices)


def tile(x: Any, n: Any) -> Any:
    """Copies of `x` along each axis."""
    return _core.tile(x, n)


def repeat(x: Any, n: Any) -> Any:
    """Each row of a matrix `n` times, along a new axis 1."""
    return _core.tile(expand_dims(x, 1), [1, n, 1])


def repeat_elements(x: Any, rep: int, axis: int) -> Any:
    """Each slice along `axis`, `rep` times in a row."""
    return _core.repeat(x, rep, axis)


def reverse(x: Any, axes: Any) -> Any:
    """Reverses some axes."""
    return ops.flip(x, axes)


def one_hot(indices: Any, num_classes: Any) -> Any:
    """Adds an axis that is one at each class and zero elsewhere."""
    return _core.one_hot(indices, num_classes)


def bias_add(x: Any, bias: Any, data_format: str | None = None) -> Any:
    """Adds a bias along the channels."""
    if not _arguments.is_channels_first("bias_add", data_format):
        return ops.add(x, bias)
    return ops.moveaxis(ops.moveaxis(x, 1, -1) + bias, -1, 1)


def switch(condition: Any, then_expression: Any, else_expression: Any) -> Any:
    """Chooses between two tensors, or functions. `condition` covers their leading axes."""
    a, b = (x if callable(x) else lambda x=x: x for x in (then_expression, else_expression))
    if ndim(condition) == 0:
        return ops.cond(cast(condition, "bool"), a, b)
    chosen = a()
    return ops.where(ops.expand_dims(condition, range(ndim(condition), ndim(chosen))), chosen, b())


def in_train_phase(x: Any, alt: Any, training: Any = None) -> Any:
    """`x` if `training`, and otherwise `alt`. Either may be a function."""
    if training is None:
        raise NotImplementedError("in_train_phase: pass `training`; there is no global phase.")
    return switch(training, x, alt)


def dropout(x: Any, level: Any, noise_shape: Any = None, seed: int | None = None) -> Any:
    """Zeroes each element with probability `level`, and scales up the others."""
    return _core.dropout(x, level, noise_shape, seed)


def random_normal(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: int | None = None
) -> Any:
    """Normally distributed values."""
    return _core.random_normal(shape, mean, stddev, standardize_dtype(dtype), seed)


def truncated_normal(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: int | None = None
) -> Any:
    """Normally distributed values within two standard deviations of the mean."""
    return _core.truncated_normal(shape, mean, stddev, standardize_dtype(dtype), seed)


def random_uniform(
    shape: Any, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: int | None = None
) -> Any:
    """Values in [minval, maxval)."""
    return _core.random_uniform(shape, minval, maxval, standardize_dtype(dtype), seed)


def random_bernoulli(shape: Any, p: Any = 0.0, dtype: Any = None, seed: int | None = None) -> Any:
    """One with probability `p`, and otherwise zero."""
    return cast(random_uniform(shape, seed=seed) < p, dtype)


random_binomial = random_bernoulli


def conv1d(
    x: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Any:
    """A convolution over the spatial axes."""
    return ops.conv(x, kernel, strides, padding, data_format, dilation_rate)


conv2d = conv3d = conv1d


def pool2d(
    x: Any,
    pool_size: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    pool_mode: str = "max",
) -> Any:
    """The maximum, or with `pool_mode="avg"` the mean, of each window."""
    pools = {"max": ops.max_pool, "avg": ops.average_pool}
    _arguments.check_choice("pool", pools, pool_mode=pool_mode)
    return pools[pool_mode](x, pool_size, strides, padding, data_format)


pool3d = pool2d


def print_tensor(x: Any, message: str = "", summarize: int = 3) -> Any:
    """Prints `x`, and returns it."""
    effects.print(message, x, output_stream=sys.stdout, summarize=summarize)
    return x
