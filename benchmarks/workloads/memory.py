"""Growth of resident memory over long runs, in KiB, as one JSON line. Linux only.

Each case is run a fifth as long first, to fill caches, and that is not counted.
"""

import gc
import json
import resource
from pathlib import Path

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)
x, y = rng.standard_normal((1000, 10), np.float32), rng.standard_normal((1000, 1), np.float32)


def resident_kib():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() // 1024


def mlp(*input_shape):
    inputs = tf.keras.Input(input_shape)
    model = tf.keras.Model(
        inputs, tf.keras.layers.Dense(1)(tf.keras.layers.Dense(32, "relu")(inputs))
    )
    model.compile("adam", "mse")
    return model


def train(steps, model=mlp(10)):  # noqa: B008
    model.fit(x, y, batch_size=10, epochs=steps // 100, verbose=0)


def predict(calls, model=mlp(None, 10)):  # noqa: B008
    for rows, length in rng.integers(1, 32, (calls, 2)):
        model.predict(x[: rows * length].reshape(rows, length, 10), verbose=0)


def build(models):
    for _ in range(models):
        mlp(10).fit(x[:96], y[:96], verbose=0)


def growth(run, count):
    run(count // 5)
    before = resident_kib()
    run(count)
    return resident_kib() - before


cases = {
    "100,000 training steps": (train, 100_000),
    "100,000 `predict` calls of changing shape": (predict, 100_000),
    "1,000 models built, trained and dropped": (build, 1000),
}
print(json.dumps({name: growth(*case) for name, case in cases.items()}))
