"""Probability distributions."""

from eagerflow.probability.distributions._distribution import Distribution, ReparameterizationType
from eagerflow.probability.distributions._divergence import RegisterKL, kl_divergence
from eagerflow.probability.distributions._families import (
    Bernoulli,
    Categorical,
    Deterministic,
    Gamma,
    Independent,
    MixtureSameFamily,
    MultivariateNormalDiag,
    MultivariateNormalFullCovariance,
    MultivariateNormalTriL,
    Normal,
    Poisson,
    Sample,
    Uniform,
)

FULLY_REPARAMETERIZED = ReparameterizationType.FULLY_REPARAMETERIZED
NOT_REPARAMETERIZED = ReparameterizationType.NOT_REPARAMETERIZED

__all__ = [
    "FULLY_REPARAMETERIZED",
    "NOT_REPARAMETERIZED",
    "Bernoulli",
    "Categorical",
    "Deterministic",
    "Distribution",
    "Gamma",
    "Independent",
    "MixtureSameFamily",
    "MultivariateNormalDiag",
    "MultivariateNormalFullCovariance",
    "MultivariateNormalTriL",
    "Normal",
    "Poisson",
    "RegisterKL",
    "ReparameterizationType",
    "Sample",
    "Uniform",
    "kl_divergence",
]
