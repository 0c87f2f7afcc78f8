"""From equal weights and with dropout off, twenty steps of each benchmark follow TensorFlow's."""

import types

import numpy as np
import tensorflow as tf
from observation import Raised
from workloads import workloads_tf

ORACLES = ("keras3",)
STEPS = 20
LIMIT = 1e-3
#: These amplify rounding errors, so they also run in float64.
SENSITIVE = ("resnet20",)


def names():
    # Flipout draws its weights anew in each step.
    return [name for name in workloads_tf.WORKLOADS if name != "flipout_cnn"]


def sources(name):
    return [workloads_tf.__file__]


def seeded_like(weight, rng):
    """Kernels and embeddings are drawn. Biases, scales and statistics start as constants."""
    if np.ptp(weight) == 0:
        return weight
    limit = np.sqrt(3 / np.prod(weight.shape[:-1]))
    return rng.uniform(-limit, limit, weight.shape).astype("float32")


def losses_of(name, dtype):
    tf.keras.backend.set_floatx(dtype)
    tf.keras.backend.clear_session()
    layers = {key: getattr(tf.keras.layers, key) for key in dir(tf.keras.layers)}
    layers["Dropout"] = lambda rate: tf.keras.layers.Dropout(0.0)
    workloads_tf.L = types.SimpleNamespace(**layers)
    workloads_tf.rng = rng = np.random.default_rng(0)
    build, batch, _ = workloads_tf.WORKLOADS[name]
    model, x, y, options = build(batch * STEPS)
    model(x[:1])
    model.set_weights([seeded_like(weight, rng) for weight in model.get_weights()])
    model.compile(optimizer="adam", **options)
    losses = []
    for rows in np.arange(len(x)).reshape(STEPS, batch):
        history = model.fit(x[rows], y[rows], batch_size=batch, shuffle=False, verbose=0).history
        losses += history.get("mse") or history["loss"]
    return np.array(losses)


def observe(name):
    # The last run leaves floatx as it was.
    dtypes = ["float64", "float32"] if name in SENSITIVE else ["float32"]
    return {dtype: losses_of(name, dtype) for dtype in dtypes}


def compare(name, ours, theirs):
    if isinstance(ours, Raised):
        yield "", f"raises {ours}"
        return
    (expected,) = theirs
    for dtype in ours:
        gaps = np.abs(ours[dtype] - expected[dtype])
        print(f"{name}, {dtype}: the losses differ by at most {gaps.max():.1e}")
        if not gaps.max() <= LIMIT:
            yield f" / {dtype}", f"the losses part at step {np.argmin(gaps <= LIMIT) + 1}"
    if name in SENSITIVE:
        drift = np.abs(expected["float32"] - expected["float64"]).max()
        print(f"{name}: TensorFlow's float32 losses differ from its float64 ones by {drift:.1e}")
