"""Small models and data whose results can be worked out by hand."""

import numpy as np

import eagerflow as tf

keras = tf.keras
X = np.arange(1, 9, dtype="float32").reshape(8, 1)


def unit(units=1, **options):
    return keras.layers.Dense(units, use_bias=False, kernel_initializer="ones", **options)


def line(rate=0.0, loss="mse", **options):
    """The compiled model y = w * x, with w = 1."""
    model = keras.Sequential([keras.Input((1,)), unit()])
    model.compile(keras.optimizers.SGD(rate), loss, **options)
    return model


def slope(model):
    return model.get_weights()[0].item()


class Recorder(keras.Model):
    """Keeps the data of each step."""

    def __init__(self):
        super().__init__()
        self.seen = []
        self.compile()

    def train_step(self, data):
        self.seen.append(tf.nest.map_structure(lambda part: part.numpy(), data))
        return {}

    test_step = train_step
