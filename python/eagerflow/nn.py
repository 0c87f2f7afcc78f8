"""Ops for neural networks."""

from eagerflow._core import embedding_lookup, in_top_k
from eagerflow._top_k import top_k

__all__ = ["embedding_lookup", "in_top_k", "top_k"]
