"""Models as configs, clones, copies and pickles."""

import copy
import json
import pickle

import numpy as np
import pytest
from saving.keras_models import MODELS, trained

import eagerflow as tf
import eagerflow.probability as tfp
from eagerflow import keras
from eagerflow.keras import layers

X = np.linspace(-1, 1, 24, dtype="float32").reshape(6, 4)
COPIERS = [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]


def through_json(model, **custom_objects):
    revived = keras.models.model_from_json(model.to_json(), custom_objects)
    revived.set_weights(model.get_weights())
    return revived


def same_outputs(a, b, x=X):
    tf.nest.map_structure(np.testing.assert_allclose, a(x), b(x))


@pytest.mark.parametrize("name", MODELS)
def test_a_config_is_plain_data_and_gives_the_same_config_again(name):
    model, x, _ = trained(keras, name)
    text = json.dumps(model.get_config())
    assert json.dumps(type(model).from_config(json.loads(text)).get_config()) == text
    same_outputs(through_json(model), model, x)


@pytest.mark.parametrize(
    "op",
    [
        lambda x: 2 / (abs(-x) + 1) ** 2 - x % 0.3,
        lambda x: x[..., None][:, 1:3, 0],
        lambda x: x * np.arange(4, dtype="float32") @ tf.ones((4, 2)),
        lambda x: tf.where(x > 0, x, tf.cast(x <= -0.5, tf.float32)),
        lambda x: tf.concat(tf.split(x, 2, axis=1)[::-1], axis=-1),
        lambda x: tf.reshape(x, (tf.shape(x)[0], 2, -1))[: tf.shape(x)[0] - 1],
        lambda x: tf.reduce_mean(tf.nn.softmax(x), axis=1, keepdims=True),
        lambda x: tf.einsum("ab,ac->abc", x, keras.activations.relu(x, negative_slope=0.1)),
        lambda x: keras.ops.concatenate([keras.ops.std(x, 1, True), keras.ops.clip(x, 0, 1)], 1),
        lambda x: keras.backend.l2_normalize(keras.backend.expand_dims(x), axis=1),
        lambda x: tf.math.top_k(x, 2).values + tf.nn.moments(x, [1], keepdims=True)[1],
    ],
)
def test_ops_on_symbolic_tensors(op):
    x = keras.Input((4,))
    model = keras.Model(x, op(layers.Dense(4)(x)))
    same_outputs(through_json(model), model)
    clone = keras.models.clone_model(model, clone_function=lambda layer: layer)
    same_outputs(clone, model)


def test_what_has_no_config_says_what_to_do():
    x = keras.Input((4,))
    for output in (x * tf.Variable(2.0), tf.py_function(lambda t: t, [x], tf.float32)):
        with pytest.raises(NotImplementedError, match="into a layer"):
            keras.Model(x, output).get_config()


def test_sharing_structure_keywords_and_symbolic_losses():
    shared = layers.Dense(4)
    inner_input = keras.Input((4,))
    inner = keras.Model(inner_input, shared(inner_input))
    x = keras.Input((4,), name="x")
    hidden = layers.Dropout(0.9)(shared(x), training=False)
    model = keras.Model({"x": x}, {"a": inner(hidden), "b": [hidden, x]})
    model.add_loss(tf.reduce_sum(hidden))
    for other in (through_json(model), copy.deepcopy(model)):
        assert len(other.weights) == 2
        outputs = [each({"x": X}, training=True) for each in (model, other)]
        tf.nest.map_structure(np.testing.assert_allclose, *outputs)
        np.testing.assert_allclose(other.losses, model.losses)


def test_a_part_of_a_model_a_deep_model_and_a_distribution():
    x = keras.Input((4,))
    middle = last = layers.Dense(4)(x)
    for _ in range(1100):
        last = last + 1
    part = keras.Model(middle, layers.Dense(2)(last))
    same_outputs(through_json(part), part)
    bayesian = keras.Model(x, tfp.layers.IndependentNormal(2)(middle))
    np.testing.assert_allclose(through_json(bayesian)(X).mean(), bayesian(X).mean())


class Wired(keras.Model):
    def __init__(self, units):
        x = keras.Input((4,))
        super().__init__(x, layers.Dense(units)(x))


class Stepping(keras.Model):
    def train_step(self, data):
        return {}


class Stack(keras.Sequential):
    def __init__(self, units):
        super().__init__([keras.Input((4,)), layers.Dense(units)])


def test_subclasses_of_wired_models():
    x = keras.Input((4,))
    for model in (Wired(3), Stack(3), Stepping(x, layers.Dense(2)(x))):
        revived = through_json(model, **{type(model).__name__: type(model)})
        assert type(revived) is type(model)
        same_outputs(revived, model)


@pytest.mark.parametrize("name", MODELS)
def test_a_clone_has_weights_of_its_own(name):
    model, x, _ = trained(keras, name)
    inputs = [keras.Input(each.shape[1:], dtype=each.dtype) for each in model.inputs]
    for clone in (keras.models.clone_model(model), keras.models.clone_model(model, inputs)):
        assert not np.array_equal(clone.weights[0], model.weights[0])
        clone.set_weights(model.get_weights())
        same_outputs(clone, model, x)


def double(x):
    return 2 * x


class Subclassed(keras.Model):
    def __init__(self, body, table):
        super().__init__()
        self.body, self.table = body, table
        self.blocks = [layers.Dropout(0.5), layers.Lambda(double), layers.Dense(4)]
        self.calls = 0

    def call(self, x):
        x = self.body(x) + self.table
        for block in self.blocks:
            x = block(x)
        return x


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_trains_as_the_original_does(copier, same_weights):
    subclassed = Subclassed(layers.Dense(3, activation=double), np.ones(3, "float32"))
    subclassed.blocks[2].trainable = False
    subclassed.compile("adam", "mse")
    subclassed.fit(X, X, verbose=0)
    subclassed.calls = 7
    for model, x, y in (trained(keras, "sequential"), (subclassed, X, X)):
        other = copier(model)
        assert other.weights[0] is not model.weights[0]
        for each in (model, other):
            each.train_on_batch(x, y)
        same_weights(other, model)
    assert other.calls == 7


@pytest.mark.parametrize("copier", COPIERS)
def test_copies_of_layers_metrics_optimizers_and_modules(copier, same_weights):
    layer, metric, optimizer = layers.LSTM(2), keras.metrics.Mean(), keras.optimizers.Adam()
    assert not copier(layer).built
    layer(X[None])
    metric([1.0, 3.0])
    optimizer.apply_gradients([(tf.ones_like(x), x) for x in layer.weights])
    holder = tf.Module()
    holder.layer = layer
    same_weights(copier(holder).layer, layer)
    same_weights(copier(optimizer), optimizer)
    assert float(copier(metric).result()) == 2


def test_deepcopy_takes_lambdas_and_keeps_an_optimizer_with_its_model():
    model = keras.Sequential([keras.Input((4,)), layers.Dense(2), layers.Lambda(lambda x: x + 1)])
    optimizer = keras.optimizers.Adam()
    optimizer.build(model.weights)
    new_model, new_optimizer = copy.deepcopy((model, optimizer))
    same_outputs(new_model, model)
    new_optimizer.apply([tf.ones_like(x) for x in model.weights])
    assert not np.array_equal(new_model.weights[0], model.weights[0])


def test_hard_sigmoid_keeps_the_slope_that_it_had_in_keras_2():
    config = json.loads(keras.Sequential([layers.Activation("hard_sigmoid")]).to_json())
    model = keras.models.model_from_json(json.dumps({**config, "keras_version": "2.2.4"}))
    np.testing.assert_allclose(through_json(model)(X), 0.2 * X + 0.5, rtol=1e-6)
