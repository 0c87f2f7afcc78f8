"""What the op table leaves out: long axes, precision, threads, special values and errors."""

import itertools

import numpy as np
import pytest

import eagerflow as tf

SHAPES = [
    (9001, 6),
    (131, 10),
    (4100, 32),
    (700, 49),
    (300, 2100),
    (3, 9000),
    (5, 270, 3, 17),
    (2, 3, 2, 3, 2, 3),
]


def subsets_of_axes(rank):
    return [c for count in range(1, rank + 1) for c in itertools.combinations(range(rank), count)]


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_set_of_axes(shape, dtype):
    x = np.random.default_rng(0).integers(-1000, 1000, shape).astype(dtype)
    tensor = tf.constant(x)
    for axes in subsets_of_axes(len(shape)):
        np.testing.assert_array_equal(tf.reduce_sum(tensor, axes), x.sum(axes))
        np.testing.assert_array_equal(tf.reduce_max(tensor, axes), x.max(axes))
        np.testing.assert_array_equal(tf.reduce_min(tensor, axes), x.min(axes))


@pytest.mark.parametrize("width", [1, 2, 100])
def test_a_long_float32_sum_is_accurate(width):
    x = tf.fill([20_000_000 // width, width], 0.1)
    np.testing.assert_allclose(tf.reduce_mean(x, 0), 0.1, rtol=3e-6)


def test_a_long_float16_mean_does_not_overflow():
    assert tf.reduce_mean(tf.fill([100_000], np.float16(3))) == 3


def test_the_result_does_not_depend_on_the_threads(thread_counts):
    x = tf.random.stateless_normal([30_000, 24], [1, 2])
    results = [
        [tf.reduce_sum(x, axis).numpy().tobytes() for axis in (None, 0, 1)] for _ in thread_counts
    ]
    assert all(result == results[0] for result in results)


def test_reductions_in_a_step_that_splits_rows():
    def summaries(x):
        y = tf.tanh(x) + 1
        ops = [tf.reduce_sum, tf.reduce_mean, tf.reduce_max]
        return [op(y, axis) for op in ops for axis in (None, 0, 1, (0, 1), -1)] + [tf.cumsum(y, 0)]

    x = tf.random.stateless_normal([301, 50, 24], [1, 2])
    step = tf.function(summaries)
    for _ in range(4):
        for got, want in zip(step(x), summaries(x)):
            np.testing.assert_allclose(got, want, rtol=1e-5)


def test_a_graph_that_does_not_know_the_rank():
    def summaries(x):
        return tf.reduce_mean(x), tf.reduce_sum(x, [0, -1]), tf.argmax(x, -1), tf.cumsum(x, -2)

    x = tf.random.stateless_normal([2, 3, 4], [1, 2])
    concrete = tf.function(summaries).get_concrete_function(tf.TensorSpec(None))
    for got, want in zip(concrete(x), summaries(x)):
        np.testing.assert_array_equal(got, want)


@pytest.mark.usefixtures("instruction_set")
def test_one_nan_anywhere_makes_the_extremes_nan():
    x = np.where(np.eye(150), np.nan, 1).astype(np.float32)
    for op, axis in itertools.product([tf.reduce_max, tf.reduce_min], [0, 1]):
        assert np.isnan(op(x, axis)).all()


def test_special_values():
    assert tf.argmax([np.nan, 1, 2, 2]) == 2
    assert tf.argmax([1, np.nan, 2, 2] * 20) == 2
    assert tf.argmin([1, np.nan, 0]) == 2
    assert tf.reduce_max(tf.zeros([0])) == -np.inf
    assert tf.reduce_min(tf.zeros([0], tf.int8)) == 127
    assert np.isnan(tf.reduce_mean(tf.zeros([0])))
    assert tf.reduce_mean(tf.zeros([0], tf.int32)) == 0
    assert tf.reduce_mean([2**31 - 1] * 2) == 2**31 - 1
    assert tf.reduce_max(np.uint64([1, 2**63 + 5])).numpy() == 2**63 + 5
    assert tf.reduce_logsumexp([-np.inf, -np.inf]) == -np.inf
    assert tf.reduce_logsumexp([1000.0, 0.0]) == 1000
    assert tf.math.count_nonzero(["a", "", "b"]) == 2


def test_ties_share_the_gradient():
    x = tf.Variable([1.0, 1.0, 0.0])
    with tf.GradientTape() as tape:
        y = tf.reduce_max(x)
    assert tape.gradient(y, x).numpy().tolist() == [0.5, 0.5, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tf.reduce_sum([1.0], 1), "reduce_sum: axis 1 is out of range"),
        (lambda: tf.reduce_mean([[1.0]], [0, -2]), "twice"),
        (lambda: tf.reduce_sum([True]), "the dtype is bool"),
        (lambda: tf.reduce_all([1]), "the dtype is int32"),
        (lambda: tf.argmax(tf.zeros([0])), "empty"),
        (lambda: tf.argmax(1.0), "out of range"),
        (lambda: tf.cumsum([1.0], -2), "out of range"),
    ],
)
def test_errors(call, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        call()
