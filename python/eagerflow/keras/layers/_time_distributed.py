"""A layer for each step of a sequence."""

from eagerflow.keras.layers._layer import Layer


class TimeDistributed(Layer, native="layers.TimeDistributed"):
    """Applies `layer` to every step of (batch, time, ...) sequences, all steps as one batch."""
