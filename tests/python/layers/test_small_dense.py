"""A small dense layer is one op and a large one two, with the same results."""

import numpy as np
import pytest

import eagerflow as tf


def value_and_derivatives(function, x, weights):
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            inner.watch(x)
            y = function(x)
            loss = tf.reduce_sum(tf.sin(y))
        slopes = inner.gradient(loss, [x, *weights])
        penalty = tf.add_n([tf.reduce_sum(slope**2) for slope in slopes])
    return [y, *slopes, *outer.gradient(penalty, weights)]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("rows", "inputs", "units"),
    [(0, 3, 2), (1, 1, 1), (7, 5, 1), (33, 40, 1), (13, 9, 21), (32, 64, 64), (33, 64, 64)],
)
def test_dense_is_a_product_and_a_bias(rows, inputs, units, dtype):
    x = tf.constant(np.random.default_rng(0).normal(size=(rows, inputs)), dtype)
    layer = tf.keras.layers.Dense(units, bias_initializer="random_normal", dtype=dtype)
    layer.build(x.shape)
    expected = value_and_derivatives(lambda x: x @ layer.kernel + layer.bias, x, layer.weights)
    compiled = tf.function(value_and_derivatives)
    for run in (value_and_derivatives, compiled, compiled, compiled):
        for got, wanted in zip(run(layer, x, layer.weights), expected, strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4)
