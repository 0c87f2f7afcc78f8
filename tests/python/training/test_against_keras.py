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


def test_each_instruction_set_updates_alike(instruction_set):
    for name in keras_cases.CASES:
        if name.startswith("optimizer"):
            test_agrees_with_keras(name)
