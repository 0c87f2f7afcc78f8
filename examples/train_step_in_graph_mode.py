"""A custom `train_step` gives the same losses before and after `disable_eager_execution()`."""

import numpy as np
import tensorflow as tf


class Regressor(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.line = tf.keras.layers.Dense(1)

    def train_step(self, data):
        x, y = data
        with tf.GradientTape() as tape:
            loss = self.compiled_loss(y, self.line(x))
        weights = self.trainable_variables
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        return {metric.name: metric.result() for metric in self.metrics}


def train():
    tf.keras.utils.set_random_seed(0)
    x = np.random.rand(256, 4)
    batches = tf.data.Dataset.from_tensor_slices((x, x.sum(axis=1))).shuffle(256).batch(32)
    model = Regressor()
    model.compile(tf.keras.optimizers.SGD(0.1), "mse")
    return np.round(model.fit(batches, epochs=3, verbose=0).history["loss"], 4)


print("eager mode:", train())
tf.compat.v1.disable_eager_execution()
print("graph mode:", train())
