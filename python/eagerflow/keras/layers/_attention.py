"""Attention layers."""

from typing import Any

from eagerflow import _core
from eagerflow._object import forwarding
from eagerflow.keras.layers._layer import Layer


class AttentionProjection(Layer, native="layers.AttentionProjection"):
    """One of the dense layers that MultiHeadAttention makes, with a `kernel` and a `bias`."""


class MultiHeadAttention(Layer, native="layers.MultiHeadAttention"):
    """Attention of `query` to `value`, in `num_heads` heads: `layer(query, value, key=None)`.

    A call also takes `attention_mask`, which is (batch, queries, keys), `use_causal_mask` and
    `return_attention_scores`. Unless it returns the scores, its memory is linear in the lengths.
    """

    _derived_config_keys = ("query_shape", "key_shape", "value_shape")
    _unimplemented_options = {"softmax_robust_masking": False}

    @forwarding
    def build(
        self, query_shape: Any = None, value_shape: Any = None, key_shape: Any = None
    ) -> None:
        """Makes the weights. The first call does so, with the shapes of its arguments."""
        shapes = query_shape if value_shape is None else [query_shape, value_shape, key_shape]
        _core.layer_build(self, shapes)

    def compute_output_shape(
        self, query_shape: Any, value_shape: Any = None, key_shape: Any = None
    ) -> Any:
        """The shape of the output, which follows from the query's."""
        features = _core.get_field(self, "output_shape") or query_shape[-1:]
        return (*query_shape[:-1], *features)


class Attention(Layer, native="layers.Attention"):
    """Dot-product attention: `layer([query, value])` or `layer([query, value, key])`.

    A call also takes `mask=[query_mask, value_mask]`, `use_causal_mask` and
    `return_attention_scores`.
    """


class AdditiveAttention(Layer, native="layers.AdditiveAttention"):
    """Like Attention, but a score is a weighted sum of `tanh(query + key)` over the features."""
