"""The unit tests' distributions, and the layers that return one."""

import tensorflow_probability as tfp
from probability import recorded_cases

# TensorFlow Probability's layers need tf-keras.
ORACLES = ("keras2",)


def names():
    return [*recorded_cases.distributions(tfp.distributions, 1), "layers"]


def sources(name):
    return [recorded_cases.__file__]


def observe(name):
    if name == "layers":
        return recorded_cases.layer_outputs(tfp.layers)
    return recorded_cases.describe(tfp.distributions, name)
