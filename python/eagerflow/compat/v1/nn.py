"""`tf.nn` with TensorFlow 1's arguments."""

from typing import Any

import eagerflow as tf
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
    weights = filters if filter is None else filter
    return tf.nn.conv2d(input, weights, strides, padding, data_format, dilations)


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
