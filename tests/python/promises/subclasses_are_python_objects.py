"""Layers and models take mixins, ABCs and instance patches, track containers, and are collected."""

import abc
import gc
import weakref

import numpy as np
import tensorflow as tf


class Described(abc.ABC):
    @abc.abstractmethod
    def describe(self): ...


class Doubled(tf.keras.layers.Dense, Described):
    def call(self, x):
        return 2 * super().call(x)

    def describe(self):
        return f"{self.units} units"


class Stack(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.blocks, self.heads = [], {"out": Doubled(1, kernel_initializer="ones")}
        self.blocks.append(
            tf.keras.layers.Dense(2, activation=self.squash, kernel_initializer="ones")
        )  # a cycle

    def squash(self, x):
        return x / 3

    def call(self, x):
        return self.heads["out"](self.blocks[0](x))


model, x = Stack(), np.ones((1, 3), "float32")
assert (
    float(model(x)[0, 0]) == 4.0
    and len(model.trainable_weights) == 4
    and model.heads["out"].describe() == "1 units"
)
model.predict_step = lambda data: tf.fill((1, 1), 9.0)
assert model.predict(x, verbose=0).item() == 9.0
alive = weakref.ref(model)
del model
gc.collect()
assert alive() is None
