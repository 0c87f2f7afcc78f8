"""Seeding every generator that a program may draw from."""

import random

import numpy as np

from eagerflow import _arguments, _core


def set_random_seed(seed: int) -> None:
    """Seeds Python's, NumPy's and Eagerflow's random numbers."""
    if not _arguments.is_integer(seed):
        raise ValueError(f"set_random_seed: the seed must be an integer, but it is {seed!r}.")
    random.seed(int(seed))
    np.random.seed(seed)
    _core.set_seed(seed)
