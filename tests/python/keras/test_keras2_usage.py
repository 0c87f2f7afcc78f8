"""What programs for Keras 2 do, and Keras 3 no longer accepts."""

import numpy as np
import pytest

import eagerflow as tf
from eagerflow import keras
from eagerflow.keras import layers

X, Y = np.ones((4, 3), "float32"), np.ones((4, 1), "float32")


class Scale(layers.Layer):
    def build(self, input_shape):
        self.factor = self.add_weight("factor", [input_shape[-1]], initializer="ones")

    def call(self, x, training, mask):
        return x * self.factor * (2 if training else 1) + (0 if mask is None else 10)


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.dense = layers.Dense(2)

    def call(self, x):
        return self.dense(x)


def test_weights_by_name_first_and_positional_training_and_mask():
    layer = Scale()
    assert layer(X, True, None)[0, 0] == 2 and layer(X, False, tf.ones(4, tf.bool))[0, 0] == 11
    assert layer.factor.shape == [3]
    assert layers.Dropout(0.5, seed=1)(X, True).numpy().max() == 2
    model = keras.Sequential([layers.Dropout(0.5, seed=1)])
    assert model(X, True, None).numpy().max() == 2


def test_ways_to_give_and_read_shapes():
    assert keras.Input(shape=5).shape == [None, 5]
    model = keras.Sequential(
        [layers.Embedding(9, 4, input_length=6), layers.Flatten(), layers.Dense(2)]
    )
    assert model.output_shape == (None, 2) and model.layers[1].output_shape == (None, 24)
    assert model.layers[1].input_shape == (None, 6, 4) and len(model.submodules) >= 3
    assert keras.Sequential([layers.Dense(2, input_dim=3)]).input_shape == (None, 3)
    wrapped = layers.TimeDistributed(layers.Dense(2), input_shape=[None, 3])
    assert keras.Sequential([wrapped]).output_shape == (None, None, 2)


def test_build_makes_a_subclassed_models_weights():
    model = Subclassed()
    model.build((None, 3))
    assert [weight.shape for weight in model.weights] == [[3, 2], [2]]


def test_lr_and_decay():
    model = keras.Sequential([layers.Dense(1, input_shape=(3,))])
    model.compile(tf.optimizers.SGD(lr=0.1, decay=0.01), tf.losses.MeanSquaredError())
    assert float(model.optimizer.lr) == pytest.approx(0.1)
    keras.backend.set_value(model.optimizer.lr, 0.05)
    callbacks = [keras.callbacks.ReduceLROnPlateau(monitor="loss")]
    history = model.fit(X, Y, verbose=0, callbacks=callbacks).history
    assert history["lr"] == history["learning_rate"] == pytest.approx([0.05], rel=0.02)


def test_one_list_of_metrics_serves_several_outputs():
    x = keras.Input(3)
    model = keras.Model(x, [layers.Dense(1, name="a")(x), layers.Dense(1, name="b")(x)])
    model.compile("sgd", "mse", metrics=["mse"])
    results = model.evaluate(X, [Y, Y], verbose=0)
    assert model.metrics_names == ["loss", "a_loss", "b_loss", "a_mse", "b_mse"]
    assert len(results) == 5


def test_reset_states():
    metric = tf.metrics.Mean()
    metric(3.0)
    metric.reset_states()
    model = keras.Sequential([layers.GRU(2, stateful=True, batch_input_shape=(4, 3, 1))])
    first = model(X[..., None])
    model.reset_states()
    assert metric.result() == 0 and np.array_equal(model(X[..., None]), first)


def test_old_names():
    assert layers.LeakyReLU(alpha=0.5)([-2.0]) == -1
    assert keras.regularizers.l2(l=0.5).l2 == 0.5
    assert tf.initializers.he_normal is keras.initializers.HeNormal
    assert keras.preprocessing.sequence.pad_sequences is keras.utils.pad_sequences


def test_thresholded_relu():
    layer = layers.deserialize(layers.serialize(layers.ThresholdedReLU(0.5)))
    assert layer([0.4, 0.75]).numpy().tolist() == [0, 0.75]


def test_a_wrapper_builds_and_describes_its_layer():
    class Twice(layers.Wrapper):
        def call(self, x):
            return 2 * self.layer(x)

    layer = Twice.from_config(Twice(layers.Dense(1, kernel_initializer="ones")).get_config())
    assert layer(X)[0, 0] == 6 and len(layer.weights) == 2


def test_a_shared_layer_has_shapes_for_each_call():
    layer = layers.Dense(2)
    outputs = [layer(keras.Input((steps, 3))) for steps in (4, 5)]
    assert layer.get_input_shape_at(1) == (None, 5, 3)
    assert [layer.get_output_shape_at(i) for i in (0, 1)] == [y.shape for y in outputs]


def test_keywords_that_do_nothing_in_keras_2_are_taken():
    layer = layers.SeparableConv2D(2, 1, kernel_initializer="zeros", groups=1)
    assert layer(np.ones((1, 1, 1, 1))).numpy().any()
    with pytest.raises(NotImplementedError, match="groups"):
        layers.Conv2DTranspose(2, 1, groups=2)
