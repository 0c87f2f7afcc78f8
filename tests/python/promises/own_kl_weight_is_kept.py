"""A divergence function that the user supplies is never rescaled."""

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

kl, n = tfp.distributions.kl_divergence, 64
layer = tfp.layers.DenseFlipout(1, kernel_divergence_fn=lambda q, p, _: kl(q, p) / n)
model = tf.keras.Sequential([tf.keras.Input((3,)), layer])
model.compile(tf.keras.optimizers.SGD(0.0), "mse", metrics=["mse"])
x = np.ones((n, 3), "float32")
history = model.fit(x, x[:, :1], batch_size=16, verbose=0).history
assert (
    abs(
        history["loss"][0]
        - history["mse"][0]
        - float(kl(layer.kernel_posterior, layer.kernel_prior)) / n
    )
    < 1e-5
)
