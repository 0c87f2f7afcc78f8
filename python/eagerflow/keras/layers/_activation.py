"""Activations as layers."""

from typing import Any

from eagerflow import _serialization
from eagerflow.keras.layers._layer import Layer


class Activation(Layer, native="layers.Activation"):
    """Applies an activation: a name or a callable."""


class ReLU(Layer, native="layers.ReLU"):
    """`x` above the threshold, up to `max_value`; below it, `negative_slope * (x - threshold)`."""


@_serialization.builtin
class ThresholdedReLU(ReLU):
    """`x` above `theta`, and zero elsewhere."""

    def __init__(self, theta: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "threshold": theta})
        self.theta = theta

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data."""
        config = super().get_config()
        return {"theta": self.theta} | {key: config[key] for key in ("name", "trainable", "dtype")}


class LeakyReLU(Layer, native="layers.LeakyReLU"):
    """`negative_slope * x` where x is negative, and x elsewhere."""


class ELU(Layer, native="layers.ELU"):
    """`alpha * (exp(x) - 1)` where x is negative, and x elsewhere."""


class PReLU(Layer, native="layers.PReLU"):
    """A leaky ReLU whose slopes are learned, and shared along `shared_axes`."""


class Softmax(Layer, native="layers.Softmax"):
    """A softmax over `axis`. Masked elements get no probability."""

    _unimplemented_options = {"robust_masking": False}
