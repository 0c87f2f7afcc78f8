"""Ragged and sparse arithmetic, quantiles, attention, bits, and TensorFlow 1's convolutions."""

import numpy as np
import pytest

import eagerflow as tf


def random(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


@pytest.mark.parametrize("method", ["linear", "lower", "higher", "nearest", "midpoint"])
@pytest.mark.parametrize("axis", [None, -1, (2, 0)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_quantile(method, axis, keepdims):
    x = random(3, 4, 5)
    for q in (0.3, [0.0, 0.45, 1.0]):
        expected = np.quantile(x, q, axis, method=method, keepdims=keepdims)
        actual = tf.keras.ops.quantile(x, q, axis, method, keepdims)
        assert actual.shape == expected.shape
        np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize("bias", [None, random(1, 2, 4, 4)])
def test_dot_product_attention(bias):
    x, mask = random(3, 4, 2, 5), random(3, 1, 4, 4) > -0.5
    scores = np.einsum("btnh,bsnh->bnts", x, x) * 0.3 + (0 if bias is None else bias)
    weights = np.exp(np.where(mask & np.tri(4, dtype=bool), scores, -80))
    expected = np.einsum("bnts,bsnh->btnh", weights / weights.sum(-1, keepdims=True), x)
    actual = tf.keras.ops.dot_product_attention(x, x, x, bias, mask, 0.3, True)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function])
def test_ragged_operands_need_the_same_rows(wrap):
    a, b = tf.ragged.constant([[1.0, 2.0], [3.0]]), tf.ragged.constant([[1.0], [2.0, 3.0]])
    add = wrap(lambda a, b: tf.reduce_sum(a + b))
    assert add(a, tf.ragged.constant(a.to_list())) == 12
    with pytest.raises(tf.errors.InvalidArgumentError, match="different rows"):
        add(a, b)
    with pytest.raises(tf.errors.InvalidArgumentError, match="different rows"):
        tf.ragged.boolean_mask(a, b > 0)


def test_gradients_flow_through_ragged_arithmetic():
    values = tf.Variable([1.0, 2.0, 3.0])
    with tf.GradientTape() as tape:
        a, b = (tf.RaggedTensor.from_row_lengths(values, [2, 1]) for _ in range(2))
        means = tf.reduce_mean(a * b * [[1.0], [10.0]], 1)
    assert means.numpy().tolist() == [2.5, 90]
    assert tape.gradient(means, values).numpy().tolist() == [1, 2, 60]


def test_sparse_arithmetic():
    a, b = np.maximum(random(3, 4, 2), 0), np.maximum(random(2, 4, 3).T, 0)
    total = tf.sparse.add(tf.sparse.from_dense(a), tf.sparse.from_dense(b))
    np.testing.assert_array_equal(total.indices, np.argwhere(a + b))
    turned = tf.sparse.to_dense(tf.sparse.transpose(total, [1, 2, 0]))
    np.testing.assert_array_equal(turned, (a + b).transpose(1, 2, 0))
    np.testing.assert_allclose(tf.sparse.reduce_sum(total, [0, -1]), (a + b).sum((0, 2)), 1e-6)
    nothing = tf.sparse.from_dense(a * 0)
    assert tf.sparse.add(nothing, nothing).indices.shape == [0, 3]
    with pytest.raises(ValueError, match="differ"):
        tf.sparse.add(total, tf.sparse.from_dense(a.T))


def test_bitcast():
    x = random(2, 3)
    np.testing.assert_array_equal(tf.bitcast(x, tf.int32), x.view("int32"))
    octets = tf.bitcast(x, tf.uint8)
    np.testing.assert_array_equal(octets, x.view("uint8").reshape(2, 3, 4))
    np.testing.assert_array_equal(tf.bitcast(octets, tf.float32), x)
    assert tf.bitcast(x[:0], tf.int16).shape == [0, 3, 2]
    for dtype in (tf.float64, tf.string):
        with pytest.raises(tf.errors.InvalidArgumentError, match="bitcast"):
            tf.bitcast(x, dtype)


def test_strong_hash_buckets_are_tensorflows():
    texts = ["", "a", "12345678", "Hello, wide world"]
    buckets = tf.strings.to_hash_bucket_strong(texts, 10**12, [123456789, 98765])
    assert buckets.numpy().tolist() == [107317875526, 259601701753, 817210444432, 394834911995]


def test_the_first_versions_convolutions():
    old, new, same = tf.compat.v1.nn, tf.nn, np.testing.assert_array_equal
    x, w, mix, ones = random(1, 6, 6, 2), random(2, 2, 2, 2), random(1, 1, 4, 3), [1] * 4
    same(
        old.conv1d(value=x[0], filters=w[0], stride=2, padding="SAME"),
        new.conv1d(x[0], w[0], 2, "SAME"),
    )
    same(
        old.conv2d_transpose(value=x, filter=w, output_shape=x.shape, strides=ones),
        new.conv2d_transpose(x, w, x.shape, 1),
    )
    same(
        old.conv3d(x[None], filter=w[None], strides=1, padding="SAME")[0],
        new.conv2d(x, w, 1, "SAME"),
    )
    same(old.convolution(x, w, "SAME", dilation_rate=[2, 2]), new.atrous_conv2d(x, w, 2, "SAME"))
    spread = new.depthwise_conv2d(x, w, ones, "VALID", dilations=[2, 2])
    same(old.depthwise_conv2d(x, w, ones, "VALID", [2, 2]), spread)
    same(
        old.separable_conv2d(x, w, mix, ones, "VALID", [2, 2]), new.conv2d(spread, mix, 1, "VALID")
    )
    with pytest.raises(ValueError, match="only one of filter and filters"):
        old.conv2d(x, w, ones, "SAME", filters=w)
