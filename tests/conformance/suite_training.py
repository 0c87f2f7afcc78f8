"""The unit tests' cases of optimizers, schedules, losses, metrics and `fit`.

Each class's config is compared too, and each loss's function form and gradient.
"""

import numpy as np
import tensorflow as tf
from configs import config_of
from observation import attempt
from training import keras_cases

MODULES = {
    "optimizer": tf.keras.optimizers,
    "schedule": tf.keras.optimizers.schedules,
    "loss": tf.keras.losses,
    "metric": tf.keras.metrics,
}


def names():
    return keras_cases.CASES


def sources(name):
    return [keras_cases.__file__, config_of.__code__.co_filename]


def make(kind, name, options, *data):
    return getattr(MODULES[kind], name)(*(data if kind == "schedule" else ()), **options)


def gradient_of(loss, y_true, y_pred):
    y_pred = tf.constant(y_pred)
    with tf.GradientTape() as tape:
        tape.watch(y_pred)
        value = loss(y_true, y_pred)
    return tape.gradient(value, y_pred)


def by_function(loss, options, y_true, y_pred):
    function = tf.keras.losses.get(loss.name.removesuffix("_loss"))
    return np.asarray(function(y_true, y_pred, **options))


def observe(name):
    results = {"values": attempt(keras_cases.flat_results, tf, name)}
    if name not in keras_cases.ROWS:
        return results["values"]
    kind, _, options, *data = row = keras_cases.ROWS[name]
    results["config"] = config_of(make(*row))
    if kind == "loss":
        results["gradient"] = attempt(gradient_of, make(*row), *data)
        results["function"] = attempt(by_function, make(*row), options, *data)
    return results
