"""Layers that hold another layer, and change how it runs."""

from typing import Any

from eagerflow import _serialization
from eagerflow.keras.layers._layer import Layer


class Wrapper(Layer):
    """The base for such a layer of your own. `build` builds `self.layer`."""

    def __init__(self, layer: Layer, **kwargs: Any) -> None:
        if not isinstance(layer, Layer):
            raise ValueError(f"{type(self).__name__}: `layer` must be a layer, not {layer!r}.")
        super().__init__(**kwargs)
        self.layer = layer

    def build(self, input_shape: Any = None) -> None:
        """Builds the wrapped layer, unless it is built."""
        if not self.layer.built:
            self.layer.build(input_shape)

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data."""
        return {**super().get_config(), "layer": _serialization.serialize(self.layer)}


class TimeDistributed(Layer, native="layers.TimeDistributed"):
    """Applies `layer` to every step of (batch, time, ...) sequences, all steps as one batch."""


class SpectralNormalization(Layer, native="layers.SpectralNormalization"):
    """Before each training call, divides `layer`'s kernel by its largest singular value."""
