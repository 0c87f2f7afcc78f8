"""What it costs when a step reads a value, or never repeats. Prints one JSON line of ratios."""

import json
import resource
import statistics
import time

import numpy as np
import tensorflow as tf
from workloads_tf import FaceNet, face_cnn


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def ratio(numerator, denominator):
    """The two take turns, so that both see the same machine."""
    return round(statistics.median(seconds(numerator) / seconds(denominator) for _ in range(15)), 2)


def face_cnn_epoch(read):
    class Reading(FaceNet):
        def call(self, x, training=None):
            probabilities = super().call(x, training)
            if read:
                float(tf.reduce_max(probabilities))
            return probabilities

    _, x, y, options = face_cnn(1000)
    model = Reading()
    model.compile("adam", **options)
    return lambda: model.fit(x, y, batch_size=50, verbose=0)


def new_shapes(width):
    """Ten ops on 1,000 shapes in turn, too many to be remembered: in a function, and at once."""
    weights = tf.random.normal((width, width))
    inputs = [tf.ones((rows, steps, width)) for rows in range(1, 41) for steps in range(1, 26)]

    def body(x):
        for _ in range(3):
            x = tf.tanh(x @ weights + x)
        return tf.reduce_sum(x)

    compiled = tf.function(body)
    return lambda: [compiled(x) for x in inputs], lambda: [body(x) for x in inputs]


def growth_in_mb(function):
    peaks = []
    for rounds in (5, 100):
        for _ in range(rounds):
            function()
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    return round(np.diff(peaks).item(), 1)


growth = growth_in_mb(new_shapes(8)[0])
results = {
    "face_cnn reading a value in each step, against not reading": ratio(
        face_cnn_epoch(True), face_cnn_epoch(False)
    ),
    "a new shape on every call, against immediate execution: 2 columns": ratio(*new_shapes(2)),
    "the same with 64 columns": ratio(*new_shapes(64)),
}
print(
    json.dumps(
        {case: f"{value}x" for case, value in results.items()}
        | {"memory growth over 100,000 such calls": f"{growth} MB"}
    )
)
