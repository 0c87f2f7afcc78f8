"""Variables that meet the symbolic tensors of a functional model outside any layer."""

import numpy as np
import pytest

import eagerflow as tf

keras = tf.keras
X = np.ones((1, 2, 2, 2), "float32")


@pytest.mark.parametrize(
    "combine",
    [
        lambda x, w: x * w,
        lambda x, w: w - x,
        lambda x, w: tf.matmul(x, w, transpose_b=True),
        lambda x, w: tf.tensordot(x, w, [[3], [3]]),
        lambda x, w: tf.einsum("nhwc,abdc->nhwd", x, w),
        lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"),
        lambda x, w: tf.nn.depthwise_conv2d(x, w, [1] * 4, "SAME"),
    ],
)
def test_a_variable_stays_live(combine):
    w, x = tf.Variable(tf.ones((1, 1, 2, 2))), keras.Input(X.shape[1:])
    model = keras.Model(x, combine(x, w))
    w.assign(3 * w)
    np.testing.assert_allclose(model(X), combine(tf.constant(X), w))


@pytest.mark.parametrize(
    "combine",
    [
        lambda x, w: x * tf.exp(w),
        lambda x, w: tf.reshape(2 * w + 1, [-1]) * x,
        lambda x, w: keras.layers.Add()([x, w[None] + X]),
    ],
)
def test_a_value_computed_from_a_variable_is_refused(combine):
    with pytest.raises(ValueError, match="computed from a variable"):
        combine(keras.Input(X.shape[1:]), tf.Variable([1.0, 2.0]))


def test_constants_on_purpose_are_taken():
    w, x = tf.Variable(2.0), keras.Input(X.shape[1:])
    features = keras.layers.Dense(1, kernel_initializer="ones")(X)
    model = keras.Model(x, x * tf.stop_gradient(w * w) * tf.identity(w) * (features + 1))
    w.assign(0)
    np.testing.assert_array_equal(model(X), 24 * X)
