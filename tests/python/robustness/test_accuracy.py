"""Long float32 sums and variances of values with a mean of 10,000 and unit variance."""

import numpy as np
import pytest

import eagerflow as tf

SIDE = 10_000


@pytest.fixture(scope="module")
def row():
    return (SIDE + np.random.default_rng(0).standard_normal(SIDE)).astype("float32")


@pytest.fixture(scope="module")
def values(row):
    """100 million of them, whose moments are those of one row."""
    return tf.tile(row, [SIDE])


def statistics(x):
    return tf.reduce_sum(x), tf.reduce_mean(x), tf.math.reduce_variance(x), *tf.nn.moments(x, [0])


@pytest.mark.parametrize("wrap", [lambda function: function, tf.function])
def test_all_elements(wrap, row, values):
    mean, variance = row.mean(dtype="float64"), row.var(dtype="float64")
    found = list(map(float, wrap(statistics)(values)))
    assert [found[0] / SIDE**2, found[1], found[3]] == pytest.approx([mean] * 3, rel=1e-6)
    assert [found[2], found[4]] == pytest.approx([variance] * 2, rel=1e-4)


def test_columns(row, values):
    columns, expected = tf.reshape(values, [-1, 4]), row.astype("float64").reshape(-1, 4)
    np.testing.assert_allclose(tf.reduce_mean(columns, 0), expected.mean(0), 1e-6)
    layer = tf.keras.layers.BatchNormalization(momentum=0.0)
    layer(columns, training=True)
    np.testing.assert_allclose(layer.moving_variance, expected.var(0), 1e-4)


def test_a_running_sum_and_a_metric(row, values):
    mean = row.mean(dtype="float64")
    assert float(tf.cumsum(values)[-1]) / SIDE**2 == pytest.approx(mean, rel=1e-6)
    assert float(tf.keras.metrics.Mean()(values)) == pytest.approx(mean, rel=1e-6)


@pytest.mark.parametrize("width", [1, 2])
def test_segments(row, values, width):
    rows = tf.reshape(values, [-1, width])
    means = tf.math.unsorted_segment_mean(rows, tf.zeros([len(rows)], tf.int32), 1)
    np.testing.assert_allclose(means[0], row.astype("float64").reshape(-1, width).mean(0), 1e-5)


def test_one_long_row(row, values):
    exact = row.astype("float64")
    terms = np.exp(exact - exact.max())
    np.testing.assert_allclose(tf.nn.softmax(values)[:SIDE], terms / terms.sum() / SIDE, 1e-5)
    normal = tf.keras.layers.LayerNormalization(epsilon=0.0)(values[None])
    assert float(tf.math.reduce_std(normal)) == pytest.approx(1, rel=1e-5)
    window = 2**22 // SIDE * SIDE
    mean = tf.nn.avg_pool1d(values[None, :window, None], window, 1, "VALID")
    assert float(mean[0, 0, 0]) == pytest.approx(exact.mean(), rel=1e-4)
