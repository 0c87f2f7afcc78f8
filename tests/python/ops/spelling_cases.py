"""Calls whose results in TensorFlow are recorded in spelling_results.json.

Run this file with real TensorFlow to record them again.
"""

import json
import pathlib

import numpy as np

RESULTS = pathlib.Path(__file__).with_name("spelling_results.json")
CALLS = pathlib.Path(__file__).with_name("spelling_calls.txt").read_text().splitlines()


def described(tf, value):
    """A tensor's dtype and nested elements, or a list of such descriptions."""
    if isinstance(value, list | tuple):
        return [described(tf, item) for item in value]
    if isinstance(value, tf.SparseTensor):
        return described(tf, [value.indices, value.values, value.dense_shape])
    if isinstance(value, tf.RaggedTensor):
        return described(tf, [value.flat_values, *value.nested_row_splits])
    tensor = tf.convert_to_tensor(value)
    elements = tf.reshape(tensor, [-1]).numpy().tolist()
    if tensor.dtype == tf.string:
        elements = [text.decode("latin-1") for text in elements]
    elif tensor.dtype.is_floating:
        elements = [float(f"{number:.6g}") for number in elements]
    return {"dtype": tensor.dtype.name, "shape": list(tensor.shape), "elements": elements}


def evaluate(tf, call):
    rng = np.random.default_rng(0)

    def uniform(*shape):
        return tf.constant(rng.uniform(size=shape), tf.float32)

    def gradient(function, x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            total = tf.reduce_sum(function(x) ** 2)
        return tape.gradient(total, x)

    names = {
        "tf": tf,
        "image": tf.image,
        "strings": tf.strings,
        "ops": tf.keras.ops,
        "K": tf.keras.backend,
        "uniform": uniform,
        "gradient": gradient,
        "x": uniform(3, 4),
        "rgb": uniform(3, 4, 3),
        "gray": uniform(1, 5, 7, 1),
        "pixels": tf.constant(rng.integers(0, 256, (3, 4, 3)), tf.uint8),
        "counts": tf.constant([[3, 1, 2], [0, -4, 5]]),
        "texts": tf.constant([" Éa b  c", "", "x,y,,Z "]),
        "rows": tf.ragged.constant([[1.0, 2, 3], [], [4], [5, 6]]),
        "deep": tf.ragged.constant([[[1, 2], [3]], [], [[], [4, 5, 6]]]),
        "sparse": tf.SparseTensor([[0, 1], [1, 0], [1, 2]], [1.0, 2, 3], [2, 3]),
    }
    try:
        return described(tf, eval(call, names))
    except (
        TypeError,
        ValueError,
        IndexError,
        AttributeError,
        tf.errors.InvalidArgumentError,
    ) as error:
        return type(error).__name__


if __name__ == "__main__":
    import tensorflow

    lines = (f"{json.dumps(call)}: {json.dumps(evaluate(tensorflow, call))}" for call in CALLS)
    RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
