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
#: Keras rounds Adam's options to float32 whatever the variables are. These survive that.
EXACT_ADAM = {"learning_rate": 2**-10, "beta_1": 1 - 2**-3, "beta_2": 1 - 2**-10, "epsilon": 2**-23}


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


def losses_of(name, dtype, nudge=1):
    tf.keras.backend.set_floatx(dtype)
    tf.keras.backend.clear_session()
    layers = {key: getattr(tf.keras.layers, key) for key in dir(tf.keras.layers)}
    layers["Dropout"] = lambda rate: tf.keras.layers.Dropout(0.0)
    workloads_tf.L = types.SimpleNamespace(**layers)
    workloads_tf.rng = rng = np.random.default_rng(0)
    build, batch, _ = workloads_tf.WORKLOADS[name]
    model, x, y, options = build(batch * STEPS)
    model(x[:1])
    model.set_weights([seeded_like(weight, rng) * nudge for weight in model.get_weights()])
    model.compile(tf.keras.optimizers.Adam(**EXACT_ADAM if dtype == "float64" else {}), **options)
    losses = []
    for rows in np.arange(len(x)).reshape(STEPS, batch):
        history = model.fit(x[rows], y[rows], batch_size=batch, shuffle=False, verbose=0).history
        losses += history.get("mse") or history["loss"]
    return np.array(losses)


def observe(name):
    results = {}
    if name in SENSITIVE:
        results["float64"] = losses_of(name, "float64")
        results["nudged"] = losses_of(name, "float32", nudge=1 + 2**-23)
    # This comes last, to leave floatx as it was.
    return results | {"float32": losses_of(name, "float32")}


def compare(name, ours, theirs):
    for results in (ours, *theirs):
        if isinstance(results, Raised):
            yield "", f"raises {results}"
            return
    (expected,) = theirs
    for dtype in sorted(expected.keys() - {"nudged"}):
        gaps = np.abs(ours[dtype] - expected[dtype])
        print(f"{name} in {dtype}: at most {gaps.max():.1e} from Keras 3's losses")
        if not gaps.max() <= LIMIT:
            yield f" / Keras 3 / {dtype}", f"parts at step {np.argmin(gaps <= LIMIT) + 1}"
    if name in SENSITIVE:
        gaps = np.abs(expected["float32"] - expected["nudged"])
        print(f"{name}: the last bit of the first weights moves Keras 3 by {gaps.max():.1e}")
