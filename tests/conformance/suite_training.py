"""The unit tests' cases of schedules, losses, metrics and `fit`."""

import tensorflow as tf
from training import keras_cases


def names():
    return keras_cases.CASES


def sources(name):
    return [keras_cases.__file__]


def observe(name):
    return keras_cases.flat_results(tf, name)
