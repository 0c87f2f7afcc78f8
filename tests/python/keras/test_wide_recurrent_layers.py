"""Layers wide enough for paired products and for several chunks of steps, against float64."""

import numpy as np
import pytest

import eagerflow as tf

layers = tf.keras.layers
rng = np.random.default_rng(0)


def results_in(dtype, kind, units, x, weights=None, state=None, mask=None, **options):
    """The weights, then the output and the gradients of x and of the weights."""
    layer = getattr(layers, kind)(units, dtype=dtype, seed=1, **options)
    layer.build(x.shape)
    if weights:
        layer.set_weights(weights)
    x = tf.constant(x, dtype)
    states = None if state is None else [tf.constant(state, dtype)]
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = layer(x, initial_state=states, mask=mask, training=True)
        loss = tf.reduce_sum(tf.sin(y))
    gradients = tape.gradient(loss, [x, *layer.weights])
    return layer.get_weights(), [value.numpy() for value in (y, *gradients)]


def both(kind, units, x, **options):
    tf.keras.utils.set_random_seed(0)
    x = x.astype("float32")
    weights, single = results_in("float32", kind, units, x, **options)
    _, double = results_in("float64", kind, units, x.astype("float64"), weights, **options)
    return single, double


def assert_near(actual, expected, axis=None, tolerance=3e-6):
    error = np.linalg.norm(actual - expected, axis=axis)
    assert np.all(error <= tolerance * np.linalg.norm(expected, axis=axis))


@pytest.mark.parametrize(
    ("kind", "units", "shape"),
    [
        ("LSTM", 128, (16, 21, 7)),
        ("LSTM", 90, (11, 30, 50)),
        ("LSTM", 64, (2, 150, 3)),
        ("GRU", 113, (101, 7, 20)),
        ("SimpleRNN", 145, (9, 33, 5)),
    ],
)
def test_float32_follows_float64(kind, units, shape):
    mask = rng.random(shape[:2]) > 0.2
    x = rng.normal(size=shape)
    single, double = both(kind, units, x, mask=mask, return_sequences=True)
    for actual, expected in zip(single, double, strict=True):
        assert_near(actual, expected, tolerance=1e-5 if kind == "SimpleRNN" else 3e-6)
    assert not single[1][~mask].any()


def test_recurrent_dropout_of_a_wide_layer():
    x = tf.constant(rng.normal(size=(12, 20, 4)), "float32")
    options = {"recurrent_dropout": 0.3, "seed": 5}

    class SteppedCell(layers.LSTMCell):
        def call(self, inputs, states, training=None):
            return super().call(inputs, states, training=training)

    whole, stepped = layers.LSTM(112, **options), layers.RNN(SteppedCell(112, **options))
    results = []
    for layer in (whole, stepped):
        layer.build(x.shape)
        layer.set_weights(whole.get_weights())
        with tf.GradientTape() as tape:
            y = layer(x, training=True)
        results.append([y, *tape.gradient(y, layer.weights)])
    for actual, expected in zip(*results, strict=True):
        assert_near(actual.numpy(), expected.numpy())


def test_a_vanishing_gradient_keeps_its_digits():
    single, double = both("GRU", 96, rng.normal(size=(8, 130, 4)))
    assert 0 < np.abs(double[1][:, 0]).max() < 1e-18
    assert_near(single[1], double[1], axis=2, tolerance=1e-4)


def test_features_of_any_scale_keep_their_digits():
    x = rng.normal(size=(16, 20, 64)) * np.logspace(-12, 0, 64)
    x[..., 5] = 0
    single, double = both("LSTM", 128, x)
    assert_near(single[2], double[2], axis=1)


def test_a_large_first_state_keeps_the_small_ones_digits():
    state = rng.normal(size=(16, 96)).astype("float32")
    state[:, 0] = 1e6
    x = rng.normal(size=(16, 12, 4))
    weights, _ = results_in("float32", "GRU", 96, x)
    weights[1][0] = 0
    single, double = (
        results_in(dtype, "GRU", 96, x, weights, state)[1][0] for dtype in ("float32", "float64")
    )
    assert_near(single[:, 1:], double[:, 1:])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_sequence_spoils_no_other(bad):
    x = rng.normal(size=(16, 12, 4))
    x[3, 5, 0] = bad
    single, double = both("LSTM", 128, x)
    for actual, expected in zip(single[:2], double[:2], strict=True):
        assert np.isfinite(np.delete(actual, 3, axis=0)).all()
        np.testing.assert_allclose(actual, expected, atol=1e-5)
