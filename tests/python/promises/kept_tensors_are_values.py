"""A tensor kept from inside a step is an ordinary value afterwards."""

import numpy as np
import tensorflow as tf


class Probe(tf.keras.layers.Layer):
    def call(self, x):
        self.last = 3 * x
        return x


probe = Probe()
m = tf.keras.Sequential([tf.keras.Input((1,)), probe])
m.predict(np.array([[1], [5]], "float32"), batch_size=1, verbose=0)
assert float(tf.reduce_sum(probe.last)) == 15.0
