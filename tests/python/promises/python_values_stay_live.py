"""A Python value changed by a callback takes effect on the next step."""

import numpy as np
import tensorflow as tf

knob = {"weight": 1.0}


def loss(y, p):
    return knob["weight"] * tf.reduce_mean(tf.square(y - p))


m = tf.keras.Sequential([tf.keras.Input((1,)), tf.keras.layers.Dense(1, kernel_initializer="ones")])
m.compile(tf.keras.optimizers.SGD(0.0), loss)
ramp = tf.keras.callbacks.LambdaCallback(on_epoch_begin=lambda e, logs: knob.update(weight=e + 1.0))
x = np.ones((4, 1), "float32")
h = m.fit(x, 0 * x, epochs=3, callbacks=[ramp], verbose=0)
assert h.history["loss"] == [1.0, 2.0, 3.0]
