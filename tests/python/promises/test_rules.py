"""The rules of docs/execution.md where they span several parts of the library."""

import inspect
import traceback
import warnings

import numpy as np
import pytest

import eagerflow as tf
from eagerflow import _core

keras, layers = tf.keras, tf.keras.layers
X = np.arange(21, dtype="float32").reshape(7, 3) / 10
Y = X[:, :1]
METHODS = {
    "fit": lambda model: model.fit(X, Y, batch_size=4, shuffle=False, verbose=0),
    "evaluate": lambda model: model.evaluate(X, Y, batch_size=4, verbose=0),
    "predict": lambda model: model.predict(X, batch_size=4, verbose=0),
    "train_on_batch": lambda model: [model.train_on_batch(X[s], Y[s]) for s in np.s_[:4, 4:]],
    "test_on_batch": lambda model: [model.test_on_batch(X[s], Y[s]) for s in np.s_[:4, 4:]],
    "predict_on_batch": lambda model: [model.predict_on_batch(X[s]) for s in np.s_[:4, 4:]],
}
each_method = pytest.mark.parametrize("run", METHODS.values(), ids=METHODS)


class Through(layers.Layer):
    def __init__(self):
        super().__init__()
        self.function = tf.identity

    def call(self, x):
        return self.function(x)


def model_with(function, **options):
    """Twice the input, then `function`, then a dense layer."""
    first = layers.Dense(3, use_bias=False, kernel_initializer=keras.initializers.Identity(2))
    model = keras.Sequential([keras.Input((3,)), first, Through(), layers.Dense(1)])
    model.layers[1].function = function
    model.compile(keras.optimizers.Adam(1e-6), "mse", **options)
    return model


@each_method
def test_every_kind_of_step_runs_python_once_on_real_values(run):
    kept, eager = [], []

    def note(x):
        kept.append(x)
        eager.append(tf.executing_eagerly())
        assert len(list(x)) == len(x) and float(x[0, 1]) == np.asarray(x)[0, 1]
        return x

    run(model_with(note))
    assert [x.shape for x in kept] == [(4, 3), (3, 3)] and eager == [True, True]
    np.testing.assert_allclose(tf.concat(kept, 0), 2 * X, atol=1e-4)


@each_method
def test_an_error_is_raised_at_its_line_in_every_kind_of_step(run):
    def pick(x):
        return tf.gather(x, tf.cast(x[:, 0], tf.int32) + 99)

    model = model_with(pick)
    before = model.get_weights()
    with pytest.raises(tf.errors.InvalidArgumentError, match="through") as raised:
        run(model)
    assert traceback.extract_tb(raised.tb)[-1].lineno == inspect.getsourcelines(pick)[1] + 1
    assert all(map(np.array_equal, model.get_weights(), before))
    assert int(model.optimizer.iterations) == 0


def test_running_eagerly_compiles_nothing():
    model, double = model_with(tf.sin, run_eagerly=True), tf.function(lambda x: x * 2.0)
    replayed = _core.plans_replayed()
    for _ in range(3):
        model.evaluate(X, Y, verbose=0)
        tf.config.run_functions_eagerly(True)
        try:
            double(X)
        finally:
            tf.config.run_functions_eagerly(False)
    assert _core.plans_replayed() == replayed
    for _ in range(3):
        double(X)
    assert _core.plans_replayed() > replayed


@pytest.mark.parametrize("noise_shape", [None, (1, 64), (None, 64)])
def test_dropout_on_a_models_tensor_draws_on_every_call(noise_shape):
    inputs = keras.Input((64,))
    model = keras.Model(inputs, tf.nn.dropout(inputs, 0.5, noise_shape))
    assert len({model(tf.ones((1, 64))).numpy().tobytes() for _ in range(3)}) == 3


def test_a_value_that_leaves_in_fit_is_reported_once_with_its_line():
    def detach(x):
        return tf.constant(x.numpy())

    with warnings.catch_warnings(record=True) as reports:
        warnings.simplefilter("default")
        model_with(detach).fit(X, Y, batch_size=2, epochs=2, verbose=0)
    place = f"test_rules.py:{inspect.getsourcelines(detach)[1] + 1}"
    assert [place in str(report.message) for report in reports] == [True, False]


@pytest.mark.parametrize(
    "call",
    [
        lambda: tf.Variable(1.0, variable_def="proto"),
        lambda: layers.Dense(1, unheard_of=True),
        lambda: keras.optimizers.Adam(unheard_of=True),
        lambda: keras.losses.Huber(unheard_of=True),
        lambda: keras.callbacks.EarlyStopping(unheard_of=True),
        lambda: model_with(tf.sin, unheard_of=True),
        lambda: model_with(tf.sin).fit(X, Y, unheard_of=True),
        lambda: model_with(tf.sin).evaluate(X, Y, unheard_of=True),
        lambda: model_with(tf.sin).predict(X, unheard_of=True),
        lambda: tf.function(tf.sin, unheard_of=True),
        lambda: tf.data.Dataset.range(3).batch(2, unheard_of=True),
    ],
)
def test_no_argument_is_accepted_and_ignored(call):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=r"unheard_of|_def"):
        call()
