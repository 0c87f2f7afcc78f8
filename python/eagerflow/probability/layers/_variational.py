"""Layers whose weights are random."""

from collections.abc import Callable
from typing import Any

from eagerflow._core import TensorShape
from eagerflow.dtypes import as_dtype
from eagerflow.probability.layers._function_options import LayerWithFunctions


class _Variational(LayerWithFunctions):
    def _make_distribution(
        self, function: Callable[..., Any], shape: TensorShape, name: str
    ) -> Any:
        return function(
            as_dtype(self.dtype), shape.as_list(), name, self.trainable, self.add_weight
        )


class DenseFlipout(_Variational, native="layers.DenseFlipout"):
    """A dense layer with a random kernel, whose noise random signs vary from example to example.

    Each call adds the KL divergence of `kernel_posterior` from `kernel_prior` to `losses`. `fit`
    divides it by the number of examples, unless you give a `kernel_divergence_fn` of your own.
    """


class DenseReparameterization(_Variational, native="layers.DenseReparameterization"):
    """Like `DenseFlipout`, with one draw of the kernel, from any posterior, for the whole batch."""


class DenseLocalReparameterization(_Variational, native="layers.DenseLocalReparameterization"):
    """Like `DenseFlipout`, but each output is drawn from the normal that the kernel gives it."""


class DenseVariational(LayerWithFunctions, native="layers.DenseVariational"):
    """A dense layer with any joint posterior and prior over its weights.

    Each `make_*_fn(kernel_size, bias_size, dtype)` returns a model that outputs a distribution over
    one vector of that many weights. The KL term is multiplied by `kl_weight`; without one, `fit`
    divides it by the number of examples.
    """

    def _make_weight_model(self, function: Callable[..., Any], kernel: int, bias: int) -> Any:
        return function(kernel, bias, as_dtype(self.dtype))


class Conv1DFlipout(_Variational, native="layers.Conv1DFlipout"):
    """Convolves sequences with random kernels, as `DenseFlipout` draws them."""


class Conv2DFlipout(_Variational, native="layers.Conv2DFlipout"):
    """Convolves images with random kernels, as `DenseFlipout` draws them."""


class Conv3DFlipout(_Variational, native="layers.Conv3DFlipout"):
    """Convolves volumes with random kernels, as `DenseFlipout` draws them."""


class Conv1DReparameterization(_Variational, native="layers.Conv1DReparameterization"):
    """Convolves sequences with random kernels, as `DenseReparameterization` draws them."""


class Conv2DReparameterization(_Variational, native="layers.Conv2DReparameterization"):
    """Convolves images with random kernels, as `DenseReparameterization` draws them."""


class Conv3DReparameterization(_Variational, native="layers.Conv3DReparameterization"):
    """Convolves volumes with random kernels, as `DenseReparameterization` draws them."""


Convolution1DFlipout = Conv1DFlipout
Convolution2DFlipout = Conv2DFlipout
Convolution3DFlipout = Conv3DFlipout
Convolution1DReparameterization = Conv1DReparameterization
Convolution2DReparameterization = Conv2DReparameterization
Convolution3DReparameterization = Conv3DReparameterization
