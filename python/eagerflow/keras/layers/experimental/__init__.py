"""Where Keras 2 first had these layers."""

from eagerflow.keras.layers import EinsumDense
from eagerflow.keras.layers.experimental import preprocessing

__all__ = ["EinsumDense", "preprocessing"]
