"""Activation functions. A layer's `activation` takes one of them, its name, or any callable."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from eagerflow import _core, _names, _object, _serialization
from eagerflow._core import Tensor
from eagerflow._typing import TensorLike


def linear(x: Any) -> Any:
    """`x` itself."""
    return x


def relu(
    x: TensorLike,
    negative_slope: float = 0.0,
    max_value: float | None = None,
    threshold: float = 0.0,
    *,
    alpha: float | None = None,
) -> Tensor:
    """`x` above the threshold, up to `max_value`; below it, `negative_slope * (x - threshold)`.

    `alpha` is Keras 2's name for the slope.
    """
    return _core.general_relu(x, max_value, negative_slope if alpha is None else alpha, threshold)


def leaky_relu(x: TensorLike, negative_slope: float = 0.2) -> Tensor:
    """`negative_slope * x` where x is negative, and x elsewhere."""
    return _core.leaky_relu(x, negative_slope)


def elu(x: TensorLike, alpha: float = 1.0) -> Tensor:
    """`alpha * (exp(x) - 1)` where x is negative, and x elsewhere."""
    return _core.general_elu(x, alpha)


def gelu(x: TensorLike, approximate: bool = False) -> Tensor:
    """x times the standard normal's distribution function at x."""
    return _core.gelu(x, approximate)


def softmax(x: TensorLike, axis: int | Sequence[int] = -1) -> Tensor:
    """Probabilities in proportion to `exp(x)` along `axis`."""
    return _core.softmax_over(x, axis)


def log_softmax(x: TensorLike, axis: int = -1) -> Tensor:
    """The logarithm of the softmax, without overflow."""
    return _core.log_softmax(x, axis)


def _without_options(name: str, doc: str) -> Callable[[TensorLike], Tensor]:
    def activation(x: TensorLike) -> Tensor:
        return _core.activation_named(name, x)

    return _names.named(activation, name, doc)


exponential = _without_options("exponential", "`exp(x)`.")
hard_sigmoid = _without_options("hard_sigmoid", "`relu6(x + 3) / 6`.")
hard_silu = hard_swish = _without_options("hard_silu", "`x * hard_sigmoid(x)`.")
log_sigmoid = _without_options("log_sigmoid", "`log(sigmoid(x))`, without overflow.")
mish = _without_options("mish", "`x * tanh(softplus(x))`.")
relu6 = _without_options("relu6", "x, clipped to [0, 6].")
selu = _without_options("selu", "The ELU, scaled to keep a mean of 0 and a variance of 1.")
sigmoid = _without_options("sigmoid", "`1 / (1 + exp(-x))`.")
silu = swish = _without_options("silu", "`x * sigmoid(x)`.")
softplus = _without_options("softplus", "`log(1 + exp(x))`.")
softsign = _without_options("softsign", "`x / (1 + abs(x))`.")
tanh = _without_options("tanh", "The hyperbolic tangent.")

_BUILTIN = {
    name: function
    for name, function in list(globals().items())
    if getattr(function, "__module__", None) == __name__ and not name.startswith("_")
}


def builtin_name(activation: Any) -> str | None:
    """The name of a function of this module; None for anything else."""
    name = getattr(activation, "__name__", "")
    return name if name in _BUILTIN and _BUILTIN[name] is activation else None


def get(identifier: Any) -> Any:
    """The activation with this name or config. A callable is returned as it is."""
    if isinstance(identifier, Mapping):
        identifier = _serialization.deserialize(identifier, family="layers")
    if identifier is None or isinstance(identifier, str):
        name = identifier or "linear"
        identifier = _serialization.find_custom(name) or _BUILTIN.get(name, name)
    if not callable(identifier):
        raise ValueError(
            f"{identifier!r} is not among the activations, which are: {', '.join(_BUILTIN)}."
        )
    return identifier


def serialize(activation: Any) -> Any:
    """The name of a built-in activation, or the config of another."""
    return builtin_name(activation) or _serialization.serialize(activation)


deserialize = _object.deserializer(get)
