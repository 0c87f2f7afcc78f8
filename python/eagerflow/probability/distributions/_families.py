"""The built-in distributions."""

from typing import Any

from eagerflow import _core, dtypes
from eagerflow._core import Tensor
from eagerflow.probability.distributions._distribution import Distribution


class Normal(Distribution, native="distributions.Normal"):
    """The normal distribution with mean `loc` and standard deviation `scale`."""


class Uniform(Distribution, native="distributions.Uniform"):
    """The uniform distribution between `low` and `high`."""

    def range(self, name: str | None = None) -> Tensor:
        """`high - low`."""
        return _core.subtract(self.high, self.low)


class Gamma(Distribution, native="distributions.Gamma"):
    """The gamma distribution with mean `concentration / rate`."""


class Deterministic(Distribution, native="distributions.Deterministic"):
    """All the mass at `loc`, or within `atol + rtol * abs(loc)` of it."""


class Bernoulli(Distribution, native="distributions.Bernoulli"):
    """1 with the probability `probs`, or `sigmoid(logits)`, and otherwise 0."""

    def _option_for_cpp(self, name: str, value: Any) -> Any:
        # In TensorFlow Probability, only this distribution does not keep NumPy's float64.
        if name in ("logits", "probs") and type(value).__module__ == "numpy":
            return _core.convert_to_tensor(value, dtypes.float32)
        return value

    def logits_parameter(self, name: str | None = None) -> Tensor:
        """The log-odds of a 1, whichever parameter was given."""
        return _core.bernoulli_parameter(self, True)

    def probs_parameter(self, name: str | None = None) -> Tensor:
        """The probability of a 1, whichever parameter was given."""
        return _core.bernoulli_parameter(self, False)


class Categorical(Distribution, native="distributions.Categorical"):
    """A class number, with the probabilities on the last axis of `probs` or `softmax(logits)`."""

    def logits_parameter(self, name: str | None = None) -> Tensor:
        """The classes' logits, whichever parameter was given."""
        return _core.categorical_parameter(self, True)

    def probs_parameter(self, name: str | None = None) -> Tensor:
        """The classes' probabilities, whichever parameter was given."""
        return _core.categorical_parameter(self, False)


class Poisson(Distribution, native="distributions.Poisson"):
    """Counts whose mean is `rate`, or `exp(log_rate)`."""

    def rate_parameter(self, name: str | None = None) -> Tensor:
        """The rate, whichever parameter was given."""
        return _core.poisson_parameter(self, False)

    def log_rate_parameter(self, name: str | None = None) -> Tensor:
        """The rate's logarithm, whichever parameter was given."""
        return _core.poisson_parameter(self, True)


class MultivariateNormalDiag(Distribution, native="distributions.MultivariateNormalDiag"):
    """Normal vectors with independent elements, whose standard deviations are `scale_diag`."""


class MultivariateNormalTriL(Distribution, native="distributions.MultivariateNormalTriL"):
    """Normal vectors whose covariance is the lower-triangular `scale_tril` times its transpose."""


class MultivariateNormalFullCovariance(
    Distribution, native="distributions.MultivariateNormalFullCovariance"
):
    """Normal vectors with a positive definite `covariance_matrix`."""


class Independent(Distribution, native="distributions.Independent"):
    """A distribution whose last `reinterpreted_batch_ndims` batch axes become part of the event."""


class Sample(Distribution, native="distributions.Sample"):
    """`sample_shape` independent draws from a distribution, as one event."""


class MixtureSameFamily(Distribution, native="distributions.MixtureSameFamily"):
    """A draw from the component, along the last batch axis, that a Categorical picks."""
