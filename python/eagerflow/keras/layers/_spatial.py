"""Layers that pad, crop or enlarge the spatial axes."""

from typing import Any

from eagerflow.keras.layers._layer import Layer


class ZeroPadding1D(Layer, native="layers.ZeroPadding1D"):
    """Adds zeros around sequences. `padding` is a count, or a count or a pair for each axis."""


class ZeroPadding2D(Layer, native="layers.ZeroPadding2D"):
    """Adds zeros around images. `padding` is a count, or a count or a pair for each axis."""


class ZeroPadding3D(Layer, native="layers.ZeroPadding3D"):
    """Adds zeros around volumes. `padding` is a count, or a count or a pair for each axis."""


class Cropping1D(Layer, native="layers.Cropping1D"):
    """Cuts the edges off sequences. `cropping` is a count, or a count or a pair for each axis."""

    _extra_options = {"data_format": "channels_last"}


class Cropping2D(Layer, native="layers.Cropping2D"):
    """Cuts the edges off images. `cropping` is a count, or a count or a pair for each axis."""


class Cropping3D(Layer, native="layers.Cropping3D"):
    """Cuts the edges off volumes. `cropping` is a count, or a count or a pair for each axis."""


class UpSampling1D(Layer, native="layers.UpSampling1D"):
    """Makes each axis of sequences `size` times as long."""

    _extra_options = {"data_format": "channels_last", "interpolation": "nearest"}

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data."""
        return {**super().get_config(), "size": self.size[0]}


class UpSampling2D(Layer, native="layers.UpSampling2D"):
    """Makes each axis of images `size` times as long."""


class UpSampling3D(Layer, native="layers.UpSampling3D"):
    """Makes each axis of volumes `size` times as long."""

    _extra_options = {"interpolation": "nearest"}
