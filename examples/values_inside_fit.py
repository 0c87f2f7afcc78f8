"""A layer reads its input with NumPy during `fit`, and the step is still compiled."""

import numpy as np
import tensorflow as tf


class DeadUnitCounter(tf.keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.counts = []

    def call(self, x):
        self.counts.append(int(np.all(x.numpy() == 0, axis=0).sum()))
        return x


x = np.random.default_rng(0).normal(size=(640, 8))
counter = DeadUnitCounter()
model = tf.keras.Sequential([tf.keras.layers.Dense(32, "relu"), counter, tf.keras.layers.Dense(1)])
model.compile("adam", "mse")
model.fit(x, x.sum(axis=1), batch_size=4, verbose=2)
print("units that were zero throughout each of the last batches:", counter.counts[-10:])
