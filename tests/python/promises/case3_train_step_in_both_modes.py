"""A model with a train_step and no call() trains on a windowed pipeline, with equal results in
both modes."""

import numpy as np
import tensorflow as tf


class Body(tf.keras.Model):
    def __init__(self):
        super().__init__(name="Body")
        self.wide, self.drop, self.out = (
            tf.keras.layers.Dense(10),
            tf.keras.layers.Dropout(0.2),
            tf.keras.layers.Dense(1),
        )

    def call(self, features, training):
        hidden = self.wide(features)
        return self.out(self.drop(hidden) if training else hidden)


class Trainer(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.body = Body()

    def train_step(self, data):
        features, target = data
        with tf.GradientTape() as tape:
            guess = self.body(features, training=True)
            loss = self.compiled_loss(target, guess, regularization_losses=self.losses)
        weights = self.trainable_variables
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        self.compiled_metrics.update_state(target, guess)
        return {metric.name: metric.result() for metric in self.metrics}


def train():
    def windows(array):  # float64, as NumPy makes it
        nested = tf.data.Dataset.from_tensor_slices(array).window(30, shift=10, stride=1)
        return nested.flat_map(lambda window: window).map(lambda row: row * 2)

    tf.keras.utils.set_random_seed(1)
    x = np.random.random((1000, 32))
    data = (
        tf.data.Dataset.zip((windows(x), windows(x[:, :1])))
        .batch(32)
        .cache()
        .shuffle(buffer_size=32)
    )
    model = Trainer()
    model.compile(optimizer="adam", loss="mse", metrics=["mae"])
    return model.fit(
        data.prefetch(buffer_size=tf.data.experimental.AUTOTUNE), epochs=3, verbose=0
    ).history


eager = train()
tf.compat.v1.disable_eager_execution()
graph = train()
assert sorted(eager) == ["loss", "mae"] and eager["loss"][-1] < eager["loss"][0], eager
assert np.allclose(eager["loss"], graph["loss"], rtol=1e-4), (eager, graph)
