"""Mathematical ops."""

from eagerflow._core import (
    confusion_matrix,
    in_top_k,
    log_softmax,
    softmax,
    unsorted_segment_mean,
    unsorted_segment_sum,
)
from eagerflow._top_k import top_k

__all__ = [
    "confusion_matrix",
    "in_top_k",
    "log_softmax",
    "softmax",
    "top_k",
    "unsorted_segment_mean",
    "unsorted_segment_sum",
]
