"""Convolution layers."""

from eagerflow.keras.layers._layer import Layer


class Conv1D(Layer, native="layers.Conv1D"):
    """Convolves sequences with `filters` learned kernels, then adds a bias."""


class Conv2D(Layer, native="layers.Conv2D"):
    """Convolves images with `filters` learned kernels, then adds a bias."""


class Conv3D(Layer, native="layers.Conv3D"):
    """Convolves volumes with `filters` learned kernels, then adds a bias."""


class _Ungrouped(Layer):
    _unimplemented_options = {"groups": 1}


class Conv1DTranspose(_Ungrouped, native="layers.Conv1DTranspose"):
    """The transpose of a convolution of sequences: it enlarges them by `strides`."""


class Conv2DTranspose(_Ungrouped, native="layers.Conv2DTranspose"):
    """The transpose of a convolution of images: it enlarges them by `strides`."""


class Conv3DTranspose(_Ungrouped, native="layers.Conv3DTranspose"):
    """The transpose of a convolution of volumes: it enlarges them by `strides`."""


class DepthwiseConv1D(_Ungrouped, native="layers.DepthwiseConv1D"):
    """Convolves each channel of sequences with `depth_multiplier` kernels of its own."""


class DepthwiseConv2D(_Ungrouped, native="layers.DepthwiseConv2D"):
    """Convolves each channel of images with `depth_multiplier` kernels of its own."""


class SeparableConv1D(_Ungrouped, native="layers.SeparableConv1D"):
    """A depthwise convolution of sequences, then one that mixes the channels."""


class SeparableConv2D(_Ungrouped, native="layers.SeparableConv2D"):
    """A depthwise convolution of images, then one that mixes the channels."""


Convolution1D = Conv1D
Convolution2D = Conv2D
Convolution3D = Conv3D
Convolution1DTranspose = Conv1DTranspose
Convolution2DTranspose = Conv2DTranspose
Convolution3DTranspose = Conv3DTranspose
SeparableConvolution1D = SeparableConv1D
SeparableConvolution2D = SeparableConv2D
