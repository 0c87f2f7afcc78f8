"""Layers that add noise while training, and otherwise return their input."""

from eagerflow.keras.layers._layer import Layer


class Dropout(Layer, native="layers.Dropout"):
    """Zeroes a share `rate` of the elements, and scales up the rest."""


class SpatialDropout1D(Layer, native="layers.SpatialDropout1D"):
    """Dropout of whole channels of sequences."""


class SpatialDropout2D(Layer, native="layers.SpatialDropout2D"):
    """Dropout of whole channels of images."""


class SpatialDropout3D(Layer, native="layers.SpatialDropout3D"):
    """Dropout of whole channels of volumes."""


class GaussianNoise(Layer, native="layers.GaussianNoise"):
    """Adds normal noise with a standard deviation of `stddev`."""
