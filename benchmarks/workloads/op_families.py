"""Microseconds for one op of each family, on a small and on a large input, as a line of JSON."""

import json
import time

import numpy as np
import tensorflow as tf

SECONDS_PER_CASE = 0.02


def cases(n):
    rng = np.random.default_rng(0)
    x = tf.constant(rng.uniform(0.1, 1, (n, n)), tf.float32)
    ids = tf.constant(rng.integers(0, n, n), tf.int32)
    many_ids = tf.constant(rng.integers(0, n, n * n), tf.int32)
    ordered = tf.sort(x)
    images = tf.constant(rng.uniform(size=(4, n // 2, n // 2, 3)), tf.float32)
    photo = tf.constant(rng.integers(0, 256, (n, n, 3)), tf.uint8)
    features = tf.reshape(x, [1, n // 4, n // 4, 16])
    square = x[: n // 4, : n // 4] + tf.eye(n // 4)
    texts = tf.constant([f"The {i} quick, brown Foxes jump over it." for i in range(n)])
    words = tf.strings.split(texts)
    keys = tf.unique(words.values).y
    table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(keys, tf.range(len(keys))), -1
    )
    return {
        "add": lambda: x + x,
        "exp": lambda: tf.exp(x),
        "pow": lambda: tf.pow(x, x),
        "cast": lambda: tf.cast(photo, tf.float32),
        "reduce_sum": lambda: tf.reduce_sum(x, 0),
        "argmax": lambda: tf.argmax(x, 1),
        "cumsum": lambda: tf.cumsum(x, 1),
        "transpose": lambda: tf.transpose(x),
        "concat": lambda: tf.concat([x, x], 1),
        "gather": lambda: tf.gather(x, ids),
        "scatter": lambda: tf.tensor_scatter_nd_add(x, ids[:, None], x),
        "segment_max": lambda: tf.math.unsorted_segment_max(x, ids, n),
        "bincount": lambda: tf.math.bincount(many_ids),
        "unique": lambda: tf.unique(many_ids),
        "searchsorted": lambda: tf.searchsorted(ordered, x),
        "sort": lambda: tf.sort(x),
        "top_k": lambda: tf.math.top_k(x, 3),
        "matmul": lambda: x @ x,
        "einsum": lambda: tf.einsum("ij,kj->ik", x, x),
        "inv": lambda: tf.linalg.inv(square),
        "eigh": lambda: tf.linalg.eigh(square),
        "qr": lambda: tf.linalg.qr(square),
        "svd": lambda: tf.linalg.svd(square),
        "max_pool": lambda: tf.nn.max_pool2d(features, 2, 2, "VALID"),
        "softmax": lambda: tf.nn.softmax(x),
        "random": lambda: tf.random.normal([n, n]),
        "shrink": lambda: tf.image.resize(photo, [n // 3, n // 3]),
        "enlarge": lambda: tf.image.resize(images, [n, n]),
        "nearest": lambda: tf.image.resize(images, [n, n], "nearest"),
        "flip": lambda: tf.image.flip_left_right(images),
        "contrast": lambda: tf.image.adjust_contrast(images, 1.5),
        "hue": lambda: tf.image.adjust_hue(images, 0.1),
        "saturation": lambda: tf.image.adjust_saturation(images, 1.5),
        "grayscale": lambda: tf.image.rgb_to_grayscale(images),
        "lower": lambda: tf.strings.lower(texts),
        "regex": lambda: tf.strings.regex_replace(texts, "[,.]", ""),
        "split": lambda: tf.strings.split(texts),
        "lookup": lambda: table.lookup(words.values),
        "ragged_to_tensor": words.to_tensor,
        "keras_multiply": lambda: tf.keras.ops.multiply(x, 2),
    }


def best_microseconds(function):
    times = []
    deadline = time.perf_counter() + SECONDS_PER_CASE
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return round(1e6 * min(times), 1)


if __name__ == "__main__":
    sizes = {"small": 16, "large": 512}
    print(
        json.dumps(
            {
                f"{name}_{size}": best_microseconds(function)
                for size, n in sizes.items()
                for name, function in cases(n).items()
            }
        )
    )
