"""Matrix products and convolutions: bad input, and batches large enough for a plan to split."""

import numpy as np
import pytest

import eagerflow as tf

INVALID = tf.errors.InvalidArgumentError
IMAGES, FILTERS = (1, 5, 5, 4), (3, 3, 4, 2)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


@pytest.mark.parametrize(
    ("op", "arguments", "error", "message"),
    [
        (tf.matmul, [(3,), (3, 2)], INVALID, "use matvec"),
        (tf.matmul, [(2, 3), (2, 2)], INVALID, r"inner sizes differ: a is \(2, 3\)"),
        (tf.matmul, [(2, 2, 3), (3, 3, 2)], INVALID, "matmul"),
        (tf.matmul, [(2, 2), (2, 2), True, False, True], ValueError, "only one of"),
        (tf.linalg.matvec, [(2, 3), ()], INVALID, "matvec"),
        (tf.tensordot, [(2, 3), (3, 2), 3], ValueError, "cannot sum over 3"),
        (tf.tensordot, [(2, 3), (4, 2), 1], INVALID, "differ in size"),
        (tf.tensordot, [(2, 3), (3, 2), [[1], [0, 1]]], ValueError, "differ in length"),
        (tf.tensordot, [(3, 3), (3, 3), [[1, 1], [0, 1]]], INVALID, "repeat an axis"),
        (tf.einsum, ["ij,jk->ik", (2, 3)], INVALID, "not for 1 operands"),
        (tf.einsum, ["ij,jk->ik", (2, 3), (4, 2)], INVALID, "'j' has the sizes 3 and 4"),
        (tf.einsum, ["ijk->i", (2, 3)], INVALID, "does not name the axes"),
        (tf.einsum, ["ij->ix", (2, 3)], INVALID, "in no operand"),
        (tf.einsum, ["i1->i", (2, 3)], INVALID, "more than letters"),
        (tf.nn.conv2d, [(5, 5, 4), FILTERS, 1, "SAME"], INVALID, "needs a batch axis"),
        (tf.nn.conv2d, [IMAGES, (3, 4, 2), 1, "SAME"], INVALID, "filters"),
        (tf.nn.conv2d, [IMAGES, (3, 3, 3, 2), 1, "SAME"], INVALID, "have 4 channels"),
        (tf.nn.conv2d, [IMAGES, (3, 3, 0, 2), 1, "SAME"], INVALID, "have 4 channels"),
        (tf.nn.conv2d, [IMAGES, (3, 3, 2, 3), 1, "SAME"], INVALID, "2 groups"),
        (tf.nn.conv2d, [IMAGES, (0, 3, 4, 2), 1, "SAME"], INVALID, "must be positive"),
        (tf.nn.conv2d, [IMAGES, (7, 3, 4, 2), 1, "VALID"], INVALID, "does not fit"),
        (tf.nn.conv2d, [IMAGES, FILTERS, 0, "SAME"], INVALID, "must be positive"),
        (tf.nn.conv2d, [IMAGES, FILTERS, 2**40, "SAME"], INVALID, "32-bit"),
        (tf.nn.conv2d, [IMAGES, FILTERS, [1, 1, 1], "SAME"], ValueError, "strides"),
        (tf.nn.conv2d, [IMAGES, FILTERS, 1, "FULL"], ValueError, "unknown padding"),
        (tf.nn.conv2d, [IMAGES, FILTERS, 1, "EXPLICIT"], ValueError, "two amounts"),
        (tf.nn.conv2d, [IMAGES, FILTERS, 1, "SAME", "HWC"], ValueError, "data format"),
        (tf.nn.conv2d, [IMAGES, FILTERS, 1, [[0, 0], [-1, 0]] + [[0, 0]] * 2], INVALID, "negative"),
        (tf.nn.depthwise_conv2d, [IMAGES, (3, 3, 2, 1), 1, "SAME"], INVALID, "has 4 channels"),
        (tf.nn.conv2d_transpose, [IMAGES, (3, 3, 2, 4), [1, 7, 7, 2], 2], INVALID, "gives"),
        (tf.nn.conv2d_transpose, [IMAGES, (3, 3, 2, 4), [2, 5, 5, 2], 1], INVALID, "batch size"),
        (tf.nn.conv2d_transpose, [IMAGES, (3, 3, 2, 4), [1, -5, 5, 2], 1], INVALID, "negative"),
    ],
)
def test_bad_arguments_are_explained(op, arguments, error, message):
    with pytest.raises(error, match=message):
        op(*(tf.ones(item) if isinstance(item, tuple) else item for item in arguments))


def test_operands_need_one_numeric_dtype():
    with pytest.raises(INVALID, match="float64"):
        tf.matmul(tf.ones((2, 2)), tf.ones((2, 2), tf.float64))
    with pytest.raises(INVALID, match="bool"):
        tf.matmul([[True]], [[True]])


def test_output_type_widens_before_summing():
    hundreds = tf.constant([[100, 100]], tf.int8)
    assert tf.matmul(hundreds, hundreds, transpose_b=True, output_type=tf.int32).numpy() == 20000


def test_huge_dilations_and_strides_cost_nothing():
    x, filters = normal(2, 5, 5, 1), normal(3, 3, 1, 2)
    dilated = tf.nn.conv2d(x, filters, 1, "SAME", dilations=2**31 - 1)
    np.testing.assert_allclose(dilated, x @ filters[1, 1], rtol=1e-6)
    strided = tf.nn.conv2d(x, filters, 2**31 - 1, "VALID")
    np.testing.assert_allclose(strided, tf.nn.conv2d(x[:, :3, :3], filters, 1, "VALID"), rtol=1e-5)


def with_gradients(op):
    def step(x, weights):
        with tf.GradientTape() as tape:
            tape.watch([x, weights])
            y = op(x * 2, weights) + 1
            loss = tf.reduce_sum(y * y)
        return [y, *tape.gradient(loss, [x, weights])]

    return step


def convolving(stride):
    return lambda x, filters: tf.nn.conv2d(x, filters, stride, "SAME")


LARGE = pytest.mark.parametrize(
    ("op", "x_shape", "weight_shape"),
    [
        pytest.param(tf.matmul, (3001, 45), (45, 51), id="dense"),
        pytest.param(tf.matmul, (2101, 530), (530, 301), id="wide_dense"),
        pytest.param(tf.matmul, (37, 70, 45), (45, 51), id="dense_on_sequences"),
        pytest.param(tf.matmul, (37, 70, 45), (37, 45, 51), id="batched"),
        pytest.param(convolving(1), (37, 18, 17, 22), (3, 3, 22, 26), id="winograd"),
        pytest.param(convolving(1), (1, 70, 61, 35), (3, 3, 35, 26), id="winograd_of_one_image"),
        pytest.param(convolving(2), (37, 23, 24, 22), (5, 5, 22, 26), id="direct"),
        pytest.param(convolving(2), (1, 90, 81, 22), (5, 5, 22, 26), id="direct_of_one_image"),
        pytest.param(convolving(1), (37, 40, 41, 1), (5, 5, 1, 6), id="planar"),
        pytest.param(convolving(1), (1, 150, 170, 3), (5, 5, 3, 4), id="planar_in_bands"),
        pytest.param(convolving(1), (37, 18, 17, 22), (3, 3, 1, 22), id="depthwise"),
    ],
)


@LARGE
def test_plans_and_threads_agree_with_float64(op, x_shape, weight_shape):
    step = with_gradients(op)
    x, weights = tf.constant(normal(*x_shape)), tf.constant(normal(*weight_shape, seed=1))
    expected = [t.numpy() for t in step(tf.cast(x, tf.float64), tf.cast(weights, tf.float64))]
    compiled = tf.function(step)
    for run in (step, compiled, compiled, compiled):
        for actual, exact in zip(run(x, weights), expected, strict=True):
            assert np.abs(actual.numpy() - exact).max() < 1e-5 * np.abs(exact).max()


@LARGE
def test_nan_and_infinity_spread_alike_in_a_plan(op, x_shape, weight_shape):
    x = normal(*x_shape)
    x.flat[[0, x.size // 2]] = np.inf, np.nan
    weights = tf.constant(normal(*weight_shape, seed=1))
    step = with_gradients(op)
    expected = [t.numpy() for t in step(tf.constant(x), weights)]
    assert 0 < np.mean(~np.isfinite(expected[0])) < 0.02
    compiled = tf.function(step)
    for _ in range(3):
        for actual, eager in zip(compiled(x, weights), expected, strict=True):
            np.testing.assert_array_equal(np.isnan(actual), np.isnan(eager))
            np.testing.assert_array_equal(np.isinf(actual), np.isinf(eager))
