"""Activations as layers."""

from eagerflow.keras.layers._layer import Layer


class Activation(Layer, native="layers.Activation"):
    """Applies an activation: a name or a callable."""


class ReLU(Layer, native="layers.ReLU"):
    """`x` above the threshold, up to `max_value`; below it, `negative_slope * (x - threshold)`."""


class LeakyReLU(Layer, native="layers.LeakyReLU"):
    """`negative_slope * x` where x is negative, and x elsewhere."""


class ELU(Layer, native="layers.ELU"):
    """`alpha * (exp(x) - 1)` where x is negative, and x elsewhere."""


class PReLU(Layer, native="layers.PReLU"):
    """A leaky ReLU whose slopes are learned, and shared along `shared_axes`."""


class Softmax(Layer, native="layers.Softmax"):
    """A softmax over `axis`. Masked elements get no probability."""
