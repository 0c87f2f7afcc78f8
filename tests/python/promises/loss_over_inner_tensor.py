"""Inside a step, a functional model's symbolic tensor stands for its value in that step."""

import numpy as np
import tensorflow as tf

inp = tf.keras.Input((1,))
code = tf.keras.layers.Dense(1, kernel_initializer="ones")(inp)
m = tf.keras.Model(inp, tf.keras.layers.Dense(1, kernel_initializer="ones")(code))


def loss(y, p):
    return tf.reduce_mean(tf.square(y - p)) + 0.5 * tf.reduce_mean(tf.square(code))


m.compile(tf.keras.optimizers.SGD(0.0), loss)
x = np.full((4, 1), 2, "float32")
assert m.fit(x, x, verbose=0).history["loss"] == [2.0]
