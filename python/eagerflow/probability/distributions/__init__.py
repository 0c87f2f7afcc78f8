"""Probability distributions."""

from eagerflow.probability.distributions._distribution import (
    Distribution,
    ReparameterizationType,
    kl_divergence,
)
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
from eagerflow.probability.distributions._register_kl import RegisterKL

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
