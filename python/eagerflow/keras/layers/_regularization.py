"""Layers that add noise while training, and otherwise return their input."""

from typing import Any

from eagerflow.keras.layers._layer import Layer


class Dropout(Layer, native="layers.Dropout"):
    """Zeroes a share `rate` of the elements, and scales up the rest."""


class _WholeChannels(Layer):
    _derived_config_keys = ("noise_shape",)

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments. In Keras 3, `trainable` is not among them."""
        return {key: value for key, value in super().get_config().items() if key != "trainable"}


class SpatialDropout1D(_WholeChannels, native="layers.SpatialDropout1D"):
    """Dropout of whole channels of sequences."""


class SpatialDropout2D(_WholeChannels, native="layers.SpatialDropout2D"):
    """Dropout of whole channels of images."""


class SpatialDropout3D(_WholeChannels, native="layers.SpatialDropout3D"):
    """Dropout of whole channels of volumes."""


class GaussianNoise(Layer, native="layers.GaussianNoise"):
    """Adds normal noise with a standard deviation of `stddev`."""


class GaussianDropout(Layer, native="layers.GaussianDropout"):
    """Multiplies by normal noise with a mean of 1 and a variance of `rate / (1 - rate)`."""


class AlphaDropout(Layer, native="layers.AlphaDropout"):
    """Dropout that keeps the mean and the variance of SELU activations."""

    _extra_options = {"noise_shape": None}


class ActivityRegularization(Layer, native="layers.ActivityRegularization"):
    """Returns its input, and adds L1 and L2 penalties on it to the loss, also at inference."""

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data."""
        config = super().get_config()
        config.pop("activity_regularizer", None)
        return config
