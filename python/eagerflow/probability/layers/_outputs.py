"""Layers that output distributions."""

import math
from typing import Any

from eagerflow import _core
from eagerflow._core import TensorShape
from eagerflow._object import forwarding
from eagerflow._typing import ShapeLike, TensorLike
from eagerflow.keras.regularizers import Regularizer
from eagerflow.probability.distributions import Distribution
from eagerflow.probability.layers._function_options import LayerWithFunctions


def _elements_in(event_shape: ShapeLike) -> int:
    return math.prod(TensorShape(event_shape).as_list())  # type: ignore[arg-type]


class _DistributionLayer(LayerWithFunctions):
    def _option_for_cpp(self, name: str, value: Any) -> Any:
        if name == "convert_to_tensor_fn" and isinstance(value, str) and value != "default":
            value = getattr(Distribution, value)
        if name == "convert_to_tensor_fn" and isinstance(value, property):
            value = value.fget
        return super()._option_for_cpp(name, value)

    @classmethod
    def new(cls, params: TensorLike, *args: Any, **kwargs: Any) -> Distribution:
        """The distribution that such a layer makes of `params`."""
        layer = cls(*args, **{"name": cls.__name__, **kwargs})
        distribution: Distribution = _core.layer_distribution_for(layer, params)
        return distribution


class DistributionLambda(_DistributionLayer, native="layers.DistributionLambda"):
    """Outputs `make_distribution_fn(inputs)`.

    The output is the tensor `convert_to_tensor_fn(distribution)`, by default a sample, and also has
    the distribution's methods. So a loss can be `lambda y, output: -output.log_prob(y)`.
    """


class IndependentNormal(_DistributionLayer, native="layers.IndependentNormal"):
    """Outputs independent normals. Its input holds their means, then their raw scales."""

    @staticmethod
    def params_size(event_shape: ShapeLike = (), name: str | None = None) -> int:
        """The size that the input's last axis must have."""
        return 2 * _elements_in(event_shape)


class IndependentBernoulli(_DistributionLayer, native="layers.IndependentBernoulli"):
    """Outputs independent Bernoulli distributions. Its input holds their logits."""

    @staticmethod
    def params_size(event_shape: ShapeLike = (), name: str | None = None) -> int:
        """The size that the input's last axis must have."""
        return _elements_in(event_shape)


class MultivariateNormalTriL(_DistributionLayer, native="layers.MultivariateNormalTriL"):
    """Outputs normal vectors. Its input holds their means, then their triangular scales."""

    @staticmethod
    def params_size(event_size: int, name: str | None = None) -> int:
        """The size that the input's last axis must have."""
        return event_size + event_size * (event_size + 1) // 2


class VariableLayer(LayerWithFunctions, native="layers.VariableLayer"):
    """Outputs its own variable, whatever its input."""


class KLDivergenceRegularizer(Regularizer, native="regularizers.KLDivergenceRegularizer"):
    """An `activity_regularizer`: the output distribution's divergence from `distribution_b`."""

    @forwarding
    def __call__(self, x: TensorLike | Distribution) -> _core.Tensor:
        """The penalty for a layer's output, or for a distribution."""
        output = x if isinstance(x, _core.Tensor) else _core.sample_carrying(x)
        return _core.regularizer_penalty(self, output)
