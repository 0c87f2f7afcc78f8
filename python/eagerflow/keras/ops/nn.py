"""Activations, convolutions, pooling and losses, with Keras's argument names."""

from typing import Any

from eagerflow import _arguments, _core, dtypes
from eagerflow._names import named
from eagerflow.keras import losses
from eagerflow.keras.activations import (
    elu,
    hard_sigmoid,
    hard_silu,
    hard_swish,
    leaky_relu,
    log_sigmoid,
    relu6,
    selu,
    sigmoid,
    silu,
    softplus,
    softsign,
    swish,
)
from eagerflow.keras.ops._promotion import (
    Axis,
    Op,
    convert_to_tensor,
    dtype_or_floatx,
    floats,
)

__all__ = [
    "average_pool",
    "batch_normalization",
    "binary_crossentropy",
    "categorical_crossentropy",
    "conv",
    "conv_transpose",
    "depthwise_conv",
    "dot_product_attention",
    "elu",
    "gelu",
    "glu",
    "hard_sigmoid",
    "hard_silu",
    "hard_swish",
    "hard_tanh",
    "leaky_relu",
    "log_sigmoid",
    "log_softmax",
    "max_pool",
    "moments",
    "multi_hot",
    "normalize",
    "one_hot",
    "relu",
    "relu6",
    "selu",
    "separable_conv",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
    "softsign",
    "sparse_categorical_crossentropy",
    "swish",
]


def relu(x: Any) -> Any:
    """`max(x, 0)`."""
    return _core.relu(x)


def gelu(x: Any, approximate: bool = True) -> Any:
    """The Gaussian error linear unit; with `approximate`, its form in terms of tanh."""
    return _core.gelu(x, approximate)


def glu(x: Any, axis: int = -1) -> Any:
    """The first half of `axis`, times the sigmoid of the second."""
    values, gates = _core.split(x, 2, axis)
    return values * sigmoid(gates)


def hard_tanh(x: Any) -> Any:
    """`x`, clipped to [-1, 1]."""
    return _core.clip_by_value(x, -1, 1)


def softmax(x: Any, axis: Axis = -1) -> Any:
    """`exp(x)`, scaled to sum to one over `axis`."""
    return (
        _core.softmax(floats(x), axis)
        if _arguments.is_integer(axis)
        else _core.exp(log_softmax(x, axis))
    )


def log_softmax(x: Any, axis: Axis = -1) -> Any:
    """The logarithm of `softmax`."""
    x = floats(x)
    return (
        _core.log_softmax(x, axis)
        if _arguments.is_integer(axis)
        else x - _core.reduce_logsumexp(x, axis, True)
    )


def one_hot(x: Any, num_classes: Any, axis: int = -1, dtype: Any = None) -> Any:
    """Adds an axis that is one at each class and zero elsewhere."""
    return _core.one_hot(
        convert_to_tensor(x, dtypes.int64), num_classes, axis=axis, dtype=dtype_or_floatx(dtype)
    )


def multi_hot(inputs: Any, num_classes: Any = None, axis: int = -1, dtype: Any = None) -> Any:
    """For each row, one at each class that it holds."""
    flags = one_hot(inputs, num_classes, axis, dtype)
    return _core.reduce_max(flags, 1 if len(flags.shape) > 2 else 0)


def moments(x: Any, axes: Axis, keepdims: bool = False, synchronized: bool = False) -> Any:
    """The mean and the variance."""
    if synchronized:
        raise NotImplementedError("moments: synchronized=True is not implemented.")
    return _core.moments(floats(x), axes, keepdims=keepdims)


def batch_normalization(
    x: Any,
    mean: Any,
    variance: Any,
    axis: int,
    offset: Any = None,
    scale: Any = None,
    epsilon: float = 1e-3,
) -> Any:
    """Normalises with vectors that lie along `axis`."""
    x = floats(x)
    sizes = [1] * len(x.shape)
    sizes[axis] = -1
    given = (0.0 if offset is None else offset, 1.0 if scale is None else scale)
    mean, variance, offset, scale = (
        _core.reshape(convert_to_tensor(v, x.dtype), sizes) for v in (mean, variance, *given)
    )
    return _core.batch_normalization(x, mean, variance, offset, scale, epsilon)


def normalize(x: Any, axis: Axis = -1, order: float = 2, epsilon: float | None = None) -> Any:
    """`x`, divided by its norm along `axis`."""
    return _core.normalize(floats(x), axis, order, _core.epsilon() if epsilon is None else epsilon)


def _layout(x: Any, data_format: str | None) -> str:
    spatial = "DHW"[5 - len(x.shape) :]
    first = _arguments.is_channels_first("ops.nn", data_format)
    return f"NC{spatial}" if first else f"N{spatial}C"


def _pooling(op: Op, name: str) -> Op:
    def pool(
        inputs: Any,
        pool_size: Any,
        strides: Any = None,
        padding: str = "valid",
        data_format: str | None = None,
    ) -> Any:
        steps = pool_size if strides is None else strides
        return op(inputs, pool_size, steps, padding.upper(), _layout(inputs, data_format))

    return named(pool, name, op.__doc__)


max_pool, average_pool = (
    _pooling(_core.max_pool, "max_pool"),
    _pooling(_core.avg_pool, "average_pool"),
)


def conv(
    inputs: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Any:
    """A convolution over one, two or three axes."""
    return _core.convolution(
        inputs, kernel, strides, padding.upper(), _layout(inputs, data_format), dilation_rate
    )


def depthwise_conv(
    inputs: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Any:
    """Convolves each channel on its own."""
    grouped = _core.reshape(kernel, [*kernel.shape[:-2], 1, -1])
    return conv(inputs, grouped, strides, padding, data_format, dilation_rate)


def separable_conv(
    inputs: Any,
    depthwise_kernel: Any,
    pointwise_kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Any:
    """A depthwise convolution, then one that mixes the channels."""
    spread = depthwise_conv(inputs, depthwise_kernel, strides, padding, data_format, dilation_rate)
    return conv(spread, pointwise_kernel, data_format=data_format)


def conv_transpose(
    inputs: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    output_padding: Any = None,
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Any:
    """The transpose of `conv`. `kernel` ends in (outputs, inputs)."""
    _arguments.refuse("conv_transpose", output_padding=output_padding)
    layout, sizes = _layout(inputs, data_format), _core.unstack(_core.shape(inputs))
    sizes[layout.index("C")] = kernel.shape[-2]
    for i, window in enumerate(kernel.shape[:-2]):
        stride, rate = (v if _arguments.is_integer(v) else v[i] for v in (strides, dilation_rate))
        overhang = max((window - 1) * rate + 1 - stride, 0) if padding.lower() == "valid" else 0
        axis = i + (2 if layout[1] == "C" else 1)
        sizes[axis] = sizes[axis] * stride + overhang
    return _core.conv_transpose(
        inputs, kernel, sizes, strides, padding.upper(), layout, dilation_rate
    )


def binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Any:
    """The cross-entropy of each element."""
    output = floats(output)
    target = convert_to_tensor(target, output.dtype)
    logits = output if from_logits else _core.sigmoid_logits(output)
    if logits is not None:
        return _core.sigmoid_cross_entropy_with_logits(target, logits)
    return losses.binary_crossentropy(target[..., None], output[..., None])


def categorical_crossentropy(
    target: Any, output: Any, from_logits: bool = False, axis: int = -1
) -> Any:
    """The cross-entropy of distributions along `axis`."""
    return losses.categorical_crossentropy(target, output, from_logits, axis=axis)


def sparse_categorical_crossentropy(
    target: Any, output: Any, from_logits: bool = False, axis: int = -1
) -> Any:
    """The cross-entropy of class numbers and distributions along `axis`."""
    return losses.sparse_categorical_crossentropy(target, output, from_logits, axis=axis)


def dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    bias: Any = None,
    mask: Any = None,
    scale: float | None = None,
    is_causal: bool = False,
    flash_attention: bool | None = None,
) -> Any:
    """Attention over tensors of shape (batch, positions, heads, features)."""
    return _core.attention(query, key, value, bias, mask, scale, is_causal)
