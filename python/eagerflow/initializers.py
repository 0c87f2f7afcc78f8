"""The initial values of weights. One that has a seed gives the same values on every call."""

from typing import Any

from eagerflow import _core, _object
from eagerflow._object import Stateless, forwarding, resolve
from eagerflow._serialization import serialize
from eagerflow._typing import DTypeLike, ShapeLike


class Initializer(Stateless, native="initializers.Initializer"):
    """The base class. A subclass defines `__call__(shape, dtype=None)`."""

    @forwarding
    def __call__(self, shape: ShapeLike, dtype: DTypeLike | None = None) -> _core.Tensor:
        """A tensor of this shape."""
        return _core.initializer_generate(self, shape, dtype)


class Zeros(Initializer, native="initializers.Zeros"):
    """Zeros."""


class Ones(Initializer, native="initializers.Ones"):
    """Ones."""


class Constant(Initializer, native="initializers.Constant"):
    """`value`: a number, or numbers that fill the shape."""


class RandomNormal(Initializer, native="initializers.RandomNormal"):
    """Draws from a normal distribution."""


class TruncatedNormal(Initializer, native="initializers.TruncatedNormal"):
    """Draws from a normal distribution, within two standard deviations of its mean."""


class RandomUniform(Initializer, native="initializers.RandomUniform"):
    """Draws from [minval, maxval)."""


class VarianceScaling(Initializer, native="initializers.VarianceScaling"):
    """Draws with a variance of `scale` over a unit's count of inputs, of outputs, or their mean."""

    _unimplemented_options = {"input_axes": None, "output_axes": None}


class GlorotUniform(VarianceScaling, native="initializers.GlorotUniform"):
    """Uniform draws with a variance of 2 / (fan_in + fan_out)."""


class GlorotNormal(VarianceScaling, native="initializers.GlorotNormal"):
    """Truncated normal draws with a variance of 2 / (fan_in + fan_out)."""


class HeUniform(VarianceScaling, native="initializers.HeUniform"):
    """Uniform draws with a variance of 2 / fan_in."""


class HeNormal(VarianceScaling, native="initializers.HeNormal"):
    """Truncated normal draws with a variance of 2 / fan_in."""


class LecunUniform(VarianceScaling, native="initializers.LecunUniform"):
    """Uniform draws with a variance of 1 / fan_in."""


class LecunNormal(VarianceScaling, native="initializers.LecunNormal"):
    """Truncated normal draws with a variance of 1 / fan_in."""


class Orthogonal(Initializer, native="initializers.Orthogonal"):
    """`gain` times a random matrix with orthonormal rows or columns."""


class Identity(Initializer, native="initializers.Identity"):
    """`gain` times the identity matrix."""


zeros = Zeros
ones = Ones
constant = Constant
random_normal = RandomNormal
truncated_normal = TruncatedNormal
random_uniform = RandomUniform
variance_scaling = VarianceScaling
glorot_uniform = GlorotUniform
glorot_normal = GlorotNormal
he_uniform = HeUniform
he_normal = HeNormal
lecun_uniform = LecunUniform
lecun_normal = LecunNormal
orthogonal = Orthogonal
identity = Identity


def get(identifier: Any) -> Any:
    """The initializer with this name or config. A callable is returned as it is."""
    return resolve(Initializer, identifier)


deserialize = _object.deserializer(get)


__all__ = [
    "Constant",
    "GlorotNormal",
    "GlorotUniform",
    "HeNormal",
    "HeUniform",
    "Identity",
    "Initializer",
    "LecunNormal",
    "LecunUniform",
    "Ones",
    "Orthogonal",
    "RandomNormal",
    "RandomUniform",
    "TruncatedNormal",
    "VarianceScaling",
    "Zeros",
    "constant",
    "deserialize",
    "get",
    "glorot_normal",
    "glorot_uniform",
    "he_normal",
    "he_uniform",
    "identity",
    "lecun_normal",
    "lecun_uniform",
    "ones",
    "orthogonal",
    "random_normal",
    "random_uniform",
    "serialize",
    "truncated_normal",
    "variance_scaling",
    "zeros",
]
