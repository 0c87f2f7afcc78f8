"""Optimizers, schedules, losses, metrics and fit give the numbers that real Keras gave."""

import json

import numpy as np
import pytest
from training import keras_cases

import eagerflow as tf

EXPECTED = json.loads(keras_cases.RESULTS.read_text())


@pytest.mark.parametrize("name", keras_cases.CASES)
def test_agrees_with_keras(name):
    results = keras_cases.flat_results(tf, name)
    np.testing.assert_allclose(results, EXPECTED[name], rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize(
    ("kind", "module"),
    [
        ("optimizer", tf.keras.optimizers),
        ("schedule", tf.keras.optimizers.schedules),
        ("loss", tf.keras.losses),
        ("metric", tf.keras.metrics),
    ],
)
def test_every_class_has_a_case(kind, module):
    covered = {row[1] for row in keras_cases.ROWS.values() if row[0] == kind}
    values = [getattr(module, name) for name in module.__all__]
    classes = {value.__name__ for value in values if isinstance(value, type)}
    bases = {
        "Optimizer",
        "LearningRateSchedule",
        "Loss",
        "Reduction",
        "Metric",
        "MeanMetricWrapper",
    }
    assert classes - bases == covered


def test_each_instruction_set_updates_alike(instruction_set):
    for name in keras_cases.CASES:
        if name.startswith("optimizer"):
            test_agrees_with_keras(name)
