"""Pooling layers."""

from eagerflow.keras.layers._layer import Layer


class MaxPooling1D(Layer, native="layers.MaxPooling1D"):
    """The maximum of each window of sequences. `strides` defaults to `pool_size`."""


class MaxPooling2D(Layer, native="layers.MaxPooling2D"):
    """The maximum of each window of images. `strides` defaults to `pool_size`."""


class MaxPooling3D(Layer, native="layers.MaxPooling3D"):
    """The maximum of each window of volumes. `strides` defaults to `pool_size`."""


class GlobalMaxPooling1D(Layer, native="layers.GlobalMaxPooling1D"):
    """The maximum of each channel of sequences."""


class GlobalMaxPooling2D(Layer, native="layers.GlobalMaxPooling2D"):
    """The maximum of each channel of images."""


class GlobalMaxPooling3D(Layer, native="layers.GlobalMaxPooling3D"):
    """The maximum of each channel of volumes."""


class AveragePooling1D(Layer, native="layers.AveragePooling1D"):
    """The mean of each window of sequences. `strides` defaults to `pool_size`."""


class AveragePooling2D(Layer, native="layers.AveragePooling2D"):
    """The mean of each window of images. `strides` defaults to `pool_size`."""


class AveragePooling3D(Layer, native="layers.AveragePooling3D"):
    """The mean of each window of volumes. `strides` defaults to `pool_size`."""


class GlobalAveragePooling1D(Layer, native="layers.GlobalAveragePooling1D"):
    """The mean of each channel of sequences. Masked steps are left out."""


class GlobalAveragePooling2D(Layer, native="layers.GlobalAveragePooling2D"):
    """The mean of each channel of images."""


class GlobalAveragePooling3D(Layer, native="layers.GlobalAveragePooling3D"):
    """The mean of each channel of volumes."""


MaxPool1D = MaxPooling1D
MaxPool2D = MaxPooling2D
MaxPool3D = MaxPooling3D
GlobalMaxPool1D = GlobalMaxPooling1D
GlobalMaxPool2D = GlobalMaxPooling2D
GlobalMaxPool3D = GlobalMaxPooling3D
AvgPool1D = AveragePooling1D
AvgPool2D = AveragePooling2D
AvgPool3D = AveragePooling3D
GlobalAvgPool1D = GlobalAveragePooling1D
GlobalAvgPool2D = GlobalAveragePooling2D
GlobalAvgPool3D = GlobalAveragePooling3D
