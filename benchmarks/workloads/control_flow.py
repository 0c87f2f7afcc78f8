"""Python control flow over tensors, in microseconds, as one JSON line."""

import json
import timeit

import numpy as np
import tensorflow as tf


@tf.function
def loop(x):
    for _ in tf.range(100_000):
        x = tf.sin(x) + 1
    return x


def fold(x):
    if x > 0:
        return x * 2
    else:
        return -x


start = tf.ones(64)
numbers = np.random.default_rng(0).standard_normal(20_000, np.float32)
folded = tf.data.Dataset.from_tensor_slices(numbers).map(fold).batch(32)
cases = {
    "100,000-iteration tensor loop in `tf.function`": lambda: loop(start).numpy(),
    "`map` with an `if` on a tensor, 20,000 elements": lambda: sum(1 for _ in folded),
}
seconds = {name: min(timeit.repeat(case, number=1, repeat=4)) for name, case in cases.items()}
print(json.dumps({name: round(value * 1e6) for name, value in seconds.items()}))
