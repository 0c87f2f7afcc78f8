"""`tf.nn` with TensorFlow 1's arguments."""

from collections.abc import Callable
from typing import Any

import eagerflow as tf
from eagerflow import _arguments, _names
from eagerflow._typing import TensorLike
from eagerflow.compat import _inherit

softmax = _inherit.renaming(tf.nn.softmax, dim="axis")
log_softmax = _inherit.renaming(tf.nn.log_softmax, dim="axis")
l2_normalize = _inherit.renaming(tf.nn.l2_normalize, dim="axis")
moments = _inherit.renaming(tf.nn.moments, keep_dims="keepdims")
max_pool = _inherit.renaming(tf.nn.max_pool2d, value="input")
avg_pool = _inherit.renaming(tf.nn.avg_pool2d, value="input")
softmax_cross_entropy_with_logits_v2 = _inherit.renaming(
    tf.nn.softmax_cross_entropy_with_logits, dim="axis"
)


def softmax_cross_entropy_with_logits(
    labels: TensorLike,
    logits: TensorLike,
    dim: int = -1,
    name: str | None = None,
    axis: int | None = None,
) -> tf.Tensor:
    """The cross-entropy of `labels` and the softmax of `logits`. No gradient flows to `labels`."""
    fixed = tf.stop_gradient(labels) if tf.is_tensor(labels) else labels
    return tf.nn.softmax_cross_entropy_with_logits(fixed, logits, dim if axis is None else axis)


def conv2d(
    input: TensorLike,
    filter: Any = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
    filters: Any = None,
) -> tf.Tensor:
    """`tf.nn.conv2d`, whose `filters` may be called `filter`."""
    weights = _arguments.either("conv2d", filter=filter, filters=filters)
    return tf.nn.conv2d(input, weights, strides, padding, data_format, dilations)


def conv1d(
    value: Any = None,
    filters: Any = None,
    stride: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool | None = None,
    data_format: str | None = None,
    name: str | None = None,
    input: Any = None,
    dilations: Any = None,
) -> tf.Tensor:
    """`tf.nn.conv1d`, whose `input` may be called `value`."""
    x = _arguments.either("conv1d", value=value, input=input)
    return tf.nn.conv1d(x, filters, stride, padding, data_format or "NWC", dilations)


def _transposed(op: Callable[..., tf.Tensor], default_format: str) -> Callable[..., tf.Tensor]:
    def transposed(
        value: Any = None,
        filter: Any = None,
        output_shape: Any = None,
        strides: Any = None,
        padding: str = "SAME",
        data_format: str = default_format,
        name: str | None = None,
        input: Any = None,
        filters: Any = None,
        dilations: Any = None,
    ) -> tf.Tensor:
        x = _arguments.either(op.__name__, value=value, input=input)
        weights = _arguments.either(op.__name__, filter=filter, filters=filters)
        return op(x, weights, output_shape, strides, padding, data_format, dilations)

    doc = "A transposed convolution, whose `input` and `filters` may be `value` and `filter`."
    return _names.named(transposed, op.__name__, doc)


conv2d_transpose = _transposed(tf.nn.conv2d_transpose, "NHWC")
conv3d_transpose = _transposed(tf.nn.conv3d_transpose, "NDHWC")


def conv3d(
    input: TensorLike,
    filter: Any = None,
    strides: Any = None,
    padding: Any = None,
    data_format: str = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
    filters: Any = None,
) -> tf.Tensor:
    """`tf.nn.conv3d`, whose `filters` may be called `filter`."""
    weights = _arguments.either("conv3d", filter=filter, filters=filters)
    return tf.nn.conv3d(input, weights, strides, padding, data_format, dilations)


def convolution(
    input: TensorLike,
    filter: Any,
    padding: Any,
    strides: Any = None,
    dilation_rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    filters: Any = None,
    dilations: Any = None,
) -> tf.Tensor:
    """`tf.nn.convolution`, with `padding` before `strides`."""
    weights = _arguments.either("convolution", filter=filter, filters=filters)
    rates = _arguments.either("convolution", dilation_rate=dilation_rate, dilations=dilations)
    return tf.nn.convolution(input, weights, strides, padding, data_format, rates)


def depthwise_conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: Any,
    padding: Any,
    rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> tf.Tensor:
    """`tf.nn.depthwise_conv2d`, whose `dilations` may be called `rate`."""
    rates = _arguments.either("depthwise_conv2d", rate=rate, dilations=dilations)
    return tf.nn.depthwise_conv2d(input, filter, strides, padding, data_format, rates)


def separable_conv2d(
    input: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: Any,
    padding: Any,
    rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> tf.Tensor:
    """`tf.nn.separable_conv2d`, whose `dilations` may be called `rate`."""
    rates = _arguments.either("separable_conv2d", rate=rate, dilations=dilations)
    return tf.nn.separable_conv2d(
        input, depthwise_filter, pointwise_filter, strides, padding, data_format, rates
    )


def dropout(
    x: TensorLike,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> tf.Tensor:
    """`tf.nn.dropout`, whose second argument is the share that is kept."""
    if (keep_prob is None) == (rate is None):
        raise ValueError("dropout: give one of `keep_prob` and `rate`.")
    return tf.nn.dropout(x, 1 - keep_prob if rate is None else rate, noise_shape, seed)


def xw_plus_b(
    x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None
) -> tf.Tensor:
    """`x @ weights + biases`."""
    return tf.nn.bias_add(tf.matmul(x, weights), biases)


__getattr__ = _inherit.inheriting(__name__, "nn")
