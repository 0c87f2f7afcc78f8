"""A metric may read values during fit."""

import numpy as np
import tensorflow as tf


def median_error(y, p):
    return tf.constant(np.median(np.abs(y.numpy() - p.numpy())))


m = tf.keras.Sequential([tf.keras.Input((1,)), tf.keras.layers.Dense(1, kernel_initializer="ones")])
m.compile(tf.keras.optimizers.SGD(0.0), "mse", metrics=[median_error])
x = np.array([[1], [2], [9]], "float32")
h = m.fit(x, 0 * x, batch_size=3, verbose=0)
assert h.history["median_error"] == [2.0]
