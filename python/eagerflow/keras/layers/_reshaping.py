"""Layers that rearrange each example."""

from eagerflow.keras.layers._layer import Layer


class Flatten(Layer, native="layers.Flatten"):
    """Makes each example a vector."""


class Reshape(Layer, native="layers.Reshape"):
    """Gives each example `target_shape`, in which one size may be -1."""


class Permute(Layer, native="layers.Permute"):
    """Reorders the axes after the batch, which `dims` numbers from 1."""


class RepeatVector(Layer, native="layers.RepeatVector"):
    """(batch, features) to (batch, n, features)."""
