"""tf.function turns NumPy arguments and Python results into tensors, and takes its inputs by
value."""

import numpy as np
import tensorflow as tf


@tf.function
def shift(x, k):
    assert tf.is_tensor(x)
    return x + k, 7


buffer, results = np.zeros(2, "float32"), []
for k in range(6):
    buffer[:] = k
    results.append(shift(buffer, 0.5 * k))
assert [r[0].numpy().tolist() for r in results] == [
    [1.5 * k] * 2 for k in range(6)
] and tf.is_tensor(results[0][1])

w = tf.Variable(1.0)


@tf.function
def bump():
    before = w * 1
    w.assign_add(1)
    return before, w * 1


assert [[float(v) for v in bump()] for _ in range(4)] == [[1, 2], [2, 3], [3, 4], [4, 5]]
with tf.GradientTape() as tape:  # an outer tape sees through a function
    y = tf.function(lambda: w * w)()
assert float(tape.gradient(y, w)) == 10.0
