"""Random numbers. A seed gives the same ones in every mode, though not those of TensorFlow."""

from eagerflow._core import (
    categorical,
    fold_in,
    log_uniform_candidate_sampler,
    set_seed,
    stateless_binomial,
    stateless_categorical,
    stateless_gamma,
    stateless_normal,
    stateless_poisson,
    stateless_truncated_normal,
    stateless_uniform,
    truncated_normal,
    uniform_candidate_sampler,
)
from eagerflow._core import random_gamma as gamma
from eagerflow._core import random_normal as normal
from eagerflow._core import random_poisson as poisson
from eagerflow._core import random_shuffle as shuffle
from eagerflow._core import random_uniform as uniform
from eagerflow._core import split_seed as split
from eagerflow._random_generator import Generator, get_global_generator, set_global_generator

__all__ = [
    "Generator",
    "categorical",
    "fold_in",
    "gamma",
    "get_global_generator",
    "log_uniform_candidate_sampler",
    "normal",
    "poisson",
    "set_global_generator",
    "set_seed",
    "shuffle",
    "split",
    "stateless_binomial",
    "stateless_categorical",
    "stateless_gamma",
    "stateless_normal",
    "stateless_poisson",
    "stateless_truncated_normal",
    "stateless_uniform",
    "truncated_normal",
    "uniform",
    "uniform_candidate_sampler",
]
