"""Every pipeline of the dataset table: its spec, cardinality, elements and error."""

import tensorflow as tf
from data import pipelines


def names():
    return pipelines.CASES


def sources(name):
    return [pipelines.__file__]


def observe(name):
    return pipelines.observe(tf, name)
