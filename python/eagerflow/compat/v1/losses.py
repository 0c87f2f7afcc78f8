"""TensorFlow 1's weighted losses, which also add themselves to a collection."""

from typing import Any

import eagerflow as tf
from eagerflow._core import Tensor
from eagerflow._graph import graphs
from eagerflow._graph.graphs import GraphKeys
from eagerflow._typing import TensorLike
from eagerflow.compat import _inherit


class Reduction:
    """How weighted losses become one number."""

    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"


def add_loss(loss: Tensor, loss_collection: Any = GraphKeys.LOSSES) -> None:
    """In a graph, adds a term to those of `get_total_loss`."""
    if loss_collection and not tf.executing_eagerly():
        graphs.get_default_graph().add_to_collection(loss_collection, loss)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    """The terms of the regularizers that were given to `get_variable`."""
    return graphs.get_default_graph().get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(scope: str | None = None, name: str | None = None) -> Tensor:
    """The sum of `get_regularization_losses`."""
    return tf.add_n(get_regularization_losses(scope) or [0.0])


def get_total_loss(
    add_regularization_losses: bool = True, name: str | None = None, scope: str | None = None
) -> Tensor:
    """The sum of the default graph's losses."""
    terms = graphs.get_default_graph().get_collection(GraphKeys.LOSSES, scope)
    return tf.add_n(terms + (get_regularization_losses(scope) if add_regularization_losses else []))


def compute_weighted_loss(
    losses: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """`losses * weights`, reduced: by default, the sum over the count of nonzero weights."""
    losses = tf.convert_to_tensor(losses)
    weights = tf.cast(weights, losses.dtype)
    loss = losses * weights
    shares = {
        Reduction.MEAN: weights,
        Reduction.SUM_OVER_BATCH_SIZE: tf.ones_like(weights),
        Reduction.SUM_BY_NONZERO_WEIGHTS: tf.cast(tf.not_equal(weights, 0), loss.dtype),
    }
    if reduction in shares:
        count = tf.reduce_sum(tf.ones_like(losses) * shares[reduction])
        loss = tf.math.divide_no_nan(tf.reduce_sum(loss), count)
    elif reduction == Reduction.SUM:
        loss = tf.reduce_sum(loss)
    elif reduction != Reduction.NONE:
        raise ValueError(f"compute_weighted_loss: {reduction!r} is not a Reduction.")
    add_loss(loss, loss_collection)
    return loss


def _difference(labels: TensorLike, predictions: TensorLike) -> Tensor:
    predictions, labels = tf.cast(predictions, "float32"), tf.cast(labels, "float32")
    predictions.shape.assert_is_compatible_with(labels.shape)
    return predictions - labels


def absolute_difference(
    labels: TensorLike, predictions: TensorLike, *args: Any, **kwargs: Any
) -> Tensor:
    """The absolute errors. The other arguments are those of `compute_weighted_loss`."""
    return compute_weighted_loss(tf.abs(_difference(labels, predictions)), *args, **kwargs)


def mean_squared_error(
    labels: TensorLike, predictions: TensorLike, *args: Any, **kwargs: Any
) -> Tensor:
    """The squared errors. The other arguments are those of `compute_weighted_loss`."""
    return compute_weighted_loss(tf.square(_difference(labels, predictions)), *args, **kwargs)


def sigmoid_cross_entropy(
    multi_class_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    *args: Any,
    **kwargs: Any,
) -> Tensor:
    """Each logit's cross-entropy. The other arguments are those of `compute_weighted_loss`."""
    logits = tf.convert_to_tensor(logits)
    labels = tf.cast(multi_class_labels, logits.dtype) * (1 - label_smoothing) + label_smoothing / 2
    losses = tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)
    return compute_weighted_loss(losses, weights, *args, **kwargs)


def softmax_cross_entropy(
    onehot_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    *args: Any,
    **kwargs: Any,
) -> Tensor:
    """Each row's cross-entropy. The other arguments are those of `compute_weighted_loss`."""
    logits = tf.convert_to_tensor(logits)
    labels = tf.stop_gradient(tf.cast(onehot_labels, logits.dtype))
    if label_smoothing:
        classes = tf.cast(tf.shape(labels)[-1], logits.dtype)
        labels = labels * (1 - label_smoothing) + label_smoothing / classes
    losses = tf.nn.softmax_cross_entropy_with_logits(labels, logits)
    return compute_weighted_loss(losses, weights, *args, **kwargs)


def sparse_softmax_cross_entropy(
    labels: TensorLike, logits: TensorLike, *args: Any, **kwargs: Any
) -> Tensor:
    """The same as `softmax_cross_entropy`, for labels that are class numbers."""
    labels, logits = tf.convert_to_tensor(labels), tf.convert_to_tensor(logits)
    if labels.shape.rank and labels.shape.rank == logits.shape.rank:
        labels = tf.squeeze(labels, -1)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    return compute_weighted_loss(losses, *args, **kwargs)


__getattr__ = _inherit.inheriting(__name__, "keras", "losses")
