"""Losses of one replica, scaled so that their sum over all replicas is right."""

import sys

from eagerflow import _core
from eagerflow._core import Tensor
from eagerflow._typing import TensorLike


def _replica_count() -> int:
    # A program that never loaded the module has no strategy.
    distribute = sys.modules.get("eagerflow.distribute")
    return int(distribute.get_strategy().num_replicas_in_sync) if distribute else 1


def compute_average_loss(
    per_example_loss: TensorLike,
    sample_weight: TensorLike | None = None,
    global_batch_size: TensorLike | None = None,
) -> Tensor:
    """The sum of the weighted losses, divided by the number of examples on all replicas."""
    losses = _core.convert_to_tensor(per_example_loss)
    if sample_weight is not None:
        weights = _core.cast(sample_weight, losses.dtype)
        while 0 < len(weights.shape) < len(losses.shape):
            weights = weights[..., None]
        losses = losses * (weights[..., 0] if len(weights.shape) > len(losses.shape) else weights)
    if global_batch_size is None:
        global_batch_size = _core.shape(losses)[0] * _replica_count()
    return _core.divide_no_nan(
        _core.reduce_sum(losses), _core.cast(global_batch_size, losses.dtype)
    )


def scale_regularization_loss(regularization_loss: TensorLike) -> Tensor:
    """The sum of the losses, divided by the number of replicas."""
    return _core.reduce_sum(regularization_loss) / _replica_count()
