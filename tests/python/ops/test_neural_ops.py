"""What the op table cannot show: dropout, special values, errors and split steps."""

import numpy as np
import pytest

import eagerflow as tf

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("rate", [3e-6, 0.2, 0.5, 0.999])
def test_dropout_meets_its_rate(rate):
    tf.random.set_seed(1)
    count = 10_000_000
    dropped = count - int(tf.math.count_nonzero(tf.nn.dropout(tf.ones([count]), rate)))
    assert abs(dropped - count * rate) < 4 * np.sqrt(count * rate * (1 - rate))


@pytest.mark.parametrize("lag", [1, 16, 64, 128, 1024])
def test_dropped_elements_are_independent(lag):
    tf.random.set_seed(lag)
    kept = tf.nn.dropout(tf.ones([400_000]), 0.3).numpy()
    assert abs(np.corrcoef(kept[lag:], kept[:-lag])[0, 1]) < 0.007


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_dropout_scales_what_it_keeps_and_so_does_its_gradient(dtype):
    x = tf.constant(RNG.uniform(1, 2, (37, 61)).astype(dtype))
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.nn.dropout(x, 0.75)
    kept = y.numpy() != 0
    np.testing.assert_array_equal(y, np.where(kept, 4 * x.numpy(), 0))
    np.testing.assert_array_equal(tape.gradient(y, x), 4 * kept)


def test_dropout_shares_a_mask_along_the_axes_that_noise_shape_lacks():
    y = tf.nn.dropout(tf.fill([50, 7, 9], np.inf), 0.5, noise_shape=[None, 1, 9]).numpy()
    assert set(y.flat) == {0, np.inf}
    np.testing.assert_array_equal(y, np.broadcast_to(y[:, :1], y.shape))


def test_dropout_has_a_gradient_for_its_rate():
    rate = tf.Variable(0.5)
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(tf.nn.dropout(tf.ones([100]), rate))
    assert float(tape.gradient(total, rate)) == pytest.approx(2 * float(total))


def test_a_step_that_is_split_by_rows_agrees_with_immediate_execution():
    x = tf.constant(RNG.standard_normal((32, 22, 22, 11), np.float32))

    def step(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.nn.avg_pool(
                tf.nn.dropout(tf.nn.max_pool(x * 2, 2, 1, "SAME"), 0.3), 2, 2, "SAME"
            )
            loss = tf.nn.softmax_cross_entropy_with_logits(tf.nn.softmax(x[:, ::2, ::2]), y)
        return loss, tape.gradient(loss, x)

    results = []
    for function in (step, tf.function(step)):
        tf.random.set_seed(3)
        results.append([function(x) for _ in range(4)][-1])
    for immediate, compiled in zip(*results, strict=True):
        np.testing.assert_allclose(compiled, immediate, rtol=1e-5, atol=1e-5)


def test_max_pool_keeps_nan_and_gives_a_tie_to_the_first():
    x = tf.reshape(tf.constant([1.0, 1.0, np.nan, 5.0, 5.0, np.nan, -np.inf, -np.inf]), [1, 8, 1])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.nn.max_pool1d(x, 2, 2, "VALID")
    np.testing.assert_array_equal(y.numpy().ravel(), [1, np.nan, np.nan, -np.inf])
    np.testing.assert_array_equal(tape.gradient(y, x).numpy().ravel(), [1, 0, 1, 0, 0, 1, 1, 0])


@pytest.mark.parametrize("classes", [3, 40])
def test_softmax_confines_special_values_to_their_rows(classes):
    logits = np.zeros((3, classes), np.float32)
    logits[0, 1:] = -np.inf
    logits[1, 1] = np.nan
    y = tf.nn.softmax(logits).numpy()
    np.testing.assert_array_equal(y[0], np.eye(classes)[0])
    assert np.isnan(y[1]).all()
    np.testing.assert_allclose(y[2], 1 / classes, rtol=1e-6)


@pytest.mark.parametrize("label", [-1, 3])
@pytest.mark.parametrize("wrap", [lambda f: f, tf.function])
def test_a_bad_label_is_reported_at_the_call(label, wrap):
    def loss():
        with pytest.raises(tf.errors.InvalidArgumentError, match=rf"label {label} .* \[0, 3\)"):
            tf.nn.sparse_softmax_cross_entropy_with_logits([0, label], tf.ones([2, 3]) * 2)

    wrap(loss)()


IMAGES = np.ones((1, 4, 4, 2), np.float32)
INVALID = tf.errors.InvalidArgumentError


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tf.nn.softmax(1.0), INVALID, "axis of classes"),
        (lambda: tf.nn.softmax([1, 2]), INVALID, "int32"),
        (lambda: tf.nn.softmax([1.0], axis=2), INVALID, "axis"),
        (lambda: tf.nn.sigmoid_cross_entropy_with_logits([1.0], [[1.0]]), ValueError, "one shape"),
        (
            lambda: tf.nn.sparse_softmax_cross_entropy_with_logits([[0, 1]], [[1.0, 2.0]]),
            ValueError,
            "One-hot",
        ),
        (lambda: tf.nn.dropout(IMAGES, 1.0), ValueError, r"\[0, 1\)"),
        (lambda: tf.nn.dropout(IMAGES, tf.constant(np.nan)), ValueError, r"\[0, 1\)"),
        (lambda: tf.nn.dropout(IMAGES, 0.5, [3, 2]), INVALID, "broadcast"),
        (lambda: tf.nn.bias_add(IMAGES, [1.0]), INVALID, "2 channels"),
        (lambda: tf.nn.max_pool2d(IMAGES[0], 2, 2, "VALID"), INVALID, "spatial axes"),
        (lambda: tf.nn.max_pool(IMAGES, 0, 2, "VALID"), INVALID, "positive"),
        (lambda: tf.nn.max_pool(IMAGES, 9, 1, "VALID"), INVALID, "9"),
        (lambda: tf.nn.max_pool(IMAGES, 2**40, 1, "SAME"), INVALID, "window"),
        (
            lambda: tf.nn.max_pool(IMAGES, 2, 1, [[0, 0], [2, 0], [0, 0], [0, 0]]),
            INVALID,
            "smaller than the window",
        ),
        (
            lambda: tf.nn.avg_pool(IMAGES, [1, 1, 1, 2], 1, "SAME"),
            tf.errors.UnimplementedError,
            "channels",
        ),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
