"""The cases of the recurrent and attention layers, with the order of their weights and configs."""

import sequence_cases
import tensorflow as tf
from configs import config_of
from observation import attempt

# Some of the layers cannot be made in tf-keras, and they are all made at once.
ORACLES = ("keras3",)
LAYERS = {name: (layer, arguments) for name, layer, arguments in sequence_cases.cases(tf)}


def names():
    return LAYERS


def sources(name):
    return [sequence_cases.__file__, config_of.__code__.co_filename]


def observe(name):
    layer, arguments = LAYERS[name]
    return {
        "results": sequence_cases.summarize(tf, layer, arguments),
        "weight names": [weight.name for weight in layer.weights],
        "config": attempt(config_of, layer),
    }
