"""Flat memory, and chains that would overflow the stack. It takes a minute, so it runs on request:

pytest tests/python/robustness/long_runs.py
"""

import gc
import resource
from pathlib import Path

import numpy as np
import pytest

import eagerflow as tf

ROWS = np.random.default_rng(0).standard_normal((1000, 8), np.float32)
MOST_GROWTH = 2 << 20


def resident_bytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def growth(work):
    """Over ten runs of `work`, after two that fill the caches."""
    work(), work()
    before = resident_bytes()
    for _ in range(10):
        work()
    return resident_bytes() - before


def small_model():
    inputs = tf.keras.Input((8,))
    hidden = tf.keras.layers.Dropout(0.1)(tf.keras.layers.Dense(16, "relu")(inputs))
    model = tf.keras.Model(inputs, tf.keras.layers.Dense(8)(hidden))
    model.compile("adam", "mse", metrics=["mae"])
    return model


def test_100_000_steps_of_fit():
    model = small_model()
    assert growth(lambda: model.fit(ROWS, ROWS, batch_size=1, epochs=10, verbose=0)) < MOST_GROWTH
    assert int(model.optimizer.iterations) == 120_000


def test_100_000_predictions_of_changing_shape():
    model, rng = small_model(), np.random.default_rng(0)

    def predict():
        for count in rng.integers(1, len(ROWS), 10_000):
            model.predict(ROWS[:count], batch_size=len(ROWS), verbose=0)

    assert growth(predict) < MOST_GROWTH


def test_1000_models_built_and_dropped():
    def build():
        for _ in range(100):
            small_model().fit(ROWS[:64], ROWS[:64], verbose=0)

    assert growth(build) < MOST_GROWTH


def slope_of_a_chain(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = x
        for _ in range(1_000_000):
            y = -y
    return tape.gradient(y, x)


@pytest.mark.parametrize("as_graph", [False, True])
def test_a_million_ops_outside_a_step(as_graph):
    x = tf.constant(2.0)
    slope = tf.function(slope_of_a_chain).get_concrete_function(x) if as_graph else slope_of_a_chain
    assert float(slope(x)) == 1
