"""compile() fixes which weights train; the classic GAN recipe depends on it."""

import numpy as np
import tensorflow as tf


def net():
    return tf.keras.Sequential(
        [tf.keras.Input((1,)), tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")]
    )


maker, critic = net(), net()
critic.compile(tf.keras.optimizers.SGD(0.25), "mse")
critic.trainable = False
both = tf.keras.Sequential([maker, critic])
both.compile(tf.keras.optimizers.SGD(0.25), "mse")
x = np.ones((1, 1), "float32")
critic.train_on_batch(x, 0 * x)
both.train_on_batch(x, 0 * x)
assert (critic.get_weights()[0].item(), maker.get_weights()[0].item()) == (0.5, 0.875)
