"""The base of layers whose options are functions, for which C++ has defaults of its own."""

from collections.abc import Callable, Mapping
from typing import Any

from eagerflow._core import Tensor
from eagerflow.keras.layers import Layer
from eagerflow.probability.distributions import Distribution, kl_divergence
from eagerflow.probability.layers import util


def _divergence(posterior: Distribution, prior: Distribution, drawn: Tensor | None) -> Tensor:
    return kl_divergence(posterior, prior)


def _draw(distribution: Distribution) -> Tensor:
    return distribution.sample()


# What the user sees where C++ and configs say "default".
_DEFAULTS: Mapping[str, Callable[..., Any]] = {
    "kernel_posterior_fn": util.default_mean_field_normal_fn(),
    "kernel_posterior_tensor_fn": _draw,
    "kernel_prior_fn": util.default_multivariate_normal_fn,
    "kernel_divergence_fn": _divergence,
    "bias_posterior_fn": util.default_mean_field_normal_fn(is_singular=True),
    "bias_posterior_tensor_fn": _draw,
    "bias_prior_fn": util.default_multivariate_normal_fn,
    "bias_divergence_fn": _divergence,
    "convert_to_tensor_fn": Distribution.sample,
}


class LayerWithFunctions(Layer):
    """A layer that shows the user a function where C++ has its default."""

    def _option_for_cpp(self, name: str, value: Any) -> Any:
        if name in _DEFAULTS and value is _DEFAULTS[name]:
            return "default"
        if name.endswith("_fn"):
            # A class, such as a distribution's, is a function here.
            return value
        return super()._option_for_cpp(name, value)

    def _option_from_cpp(self, name: str, value: Any) -> Any:
        if name in _DEFAULTS and value == "default":
            return _DEFAULTS[name]
        return super()._option_from_cpp(name, value)
