"""TensorFlow Probability's distributions and Bayesian layers."""

from eagerflow.probability import distributions, layers, random, util
from eagerflow.version import PROBABILITY_VERSION as __version__  # noqa: N811

__all__ = ["__version__", "distributions", "layers", "random", "util"]
