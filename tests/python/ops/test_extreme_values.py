"""Composed ops on values where their plain formulas cancel, overflow or divide by zero."""

import numpy as np
import pytest

import eagerflow as tf


def gradient(function, x, weights):
    x = tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x, tf.constant(weights))


@pytest.mark.parametrize("method", ["linear", "lower", "higher", "nearest", "midpoint"])
def test_a_quantile_is_nan_where_an_element_is(method):
    x = np.float32([[1, np.nan, 2, 3, 4], [7, 7, 7, 7, 7]])
    actual = tf.keras.ops.quantile(x, [0, 0.3], 1, method)
    np.testing.assert_array_equal(actual, [[np.nan, 7], [np.nan, 7]])


@pytest.mark.parametrize(
    "values", [[1, np.inf, np.inf], [-np.inf, -np.inf, 0], [-np.inf, 1], [-3e38, 3e38], [3e38] * 2]
)
def test_the_median_of_extreme_values(values):
    assert tf.keras.ops.median(np.float32(values)) == np.float32(np.median(values))


def test_logaddexp_has_a_gradient_at_infinities():
    a = tf.constant([-np.inf, -np.inf, np.inf, np.inf, 2, 0])
    b = tf.constant([-np.inf, 1, 1, np.inf, 2, -50])
    with tf.GradientTape() as tape:
        tape.watch([a, b])
        total = tf.keras.ops.logaddexp(a, b)
    np.testing.assert_allclose(total, np.logaddexp(a.numpy(), b.numpy()), rtol=1e-6)
    of_a, of_b = tape.gradient(total, [a, b])
    np.testing.assert_allclose(of_a, [1, 0, 1, 1, 0.5, 1])
    np.testing.assert_allclose(of_a + of_b, 1)
    assert np.isnan(tf.keras.ops.logaddexp([np.nan, 0], [0, np.nan])).all()


def test_a_blank_image_has_a_gradient_through_standardization():
    weights = np.float32([[[1], [0]], [[0], [3]]])
    actual = gradient(tf.image.per_image_standardization, np.ones_like(weights), weights)
    np.testing.assert_allclose(actual, 2 * (weights - 1))


def test_the_gradient_through_a_large_global_norm():
    def clipped(x):
        return tf.clip_by_global_norm([x], 1.0)[0][0]

    actual = gradient(clipped, np.float32([3e4, 4e4]), np.float32([1, 0]))
    np.testing.assert_allclose(actual, np.array([0.64, -0.48]) / 5e4, rtol=1e-5)


def test_unit_normalization_of_tiny_vectors():
    actual = tf.keras.layers.UnitNormalization()(np.float32([[3e-11, 4e-11], [0, 0]]))
    np.testing.assert_allclose(actual, [[0.6, 0.8], [0, 0]], rtol=1e-6)


@pytest.mark.parametrize("scale", [0, 1e-4, 100])
@pytest.mark.parametrize(
    "function",
    [
        tf.math.reduce_variance,
        tf.math.reduce_std,
        tf.norm,
        tf.math.l2_normalize,
        lambda x: tf.clip_by_norm(x, 1.0),
        lambda x: tf.linalg.global_norm([x, x]),
    ],
)
def test_float16_squares_neither_overflow_nor_vanish(function, scale):
    x = np.float16([3, -3, 1, 0]) * scale
    actual = function(x)
    assert actual.dtype == tf.float16
    np.testing.assert_array_equal(actual, np.float16(function(np.float32(x))))


def test_a_global_norm_refuses_mixed_dtypes_though_it_widens():
    with pytest.raises(tf.errors.InvalidArgumentError, match="float16"):
        tf.linalg.global_norm([tf.ones(2, "float16"), tf.ones(2, "float32")])
