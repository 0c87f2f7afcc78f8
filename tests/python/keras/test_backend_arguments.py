"""Functions of keras.backend whose arguments are not those of keras.ops."""

import pytest

import eagerflow as tf

K = tf.keras.backend


def test_they_take_keras_2s_arguments():
    scores = tf.constant([[0.1, 0.9], [0.8, 0.2]])
    assert K.in_top_k(scores, [1, 1], 1).numpy().tolist() == [True, False]
    assert K.arange(0.0, 3.0).dtype == tf.int32
    assert float(K.relu(-2.0, alpha=0.5)) == -1
    assert K.shape(x=K.zeros_like(scores, name="zeros")).numpy().tolist() == [2, 2]
    losses = K.sparse_categorical_crossentropy([1, -1], scores, ignore_class=-1)
    assert losses.numpy().tolist() == pytest.approx([0.10536, 0], abs=1e-5)


def test_gradients_stop_at_each_of_a_list():
    @tf.function
    def slope(x):
        first, second = K.stop_gradient([x, x])
        return K.gradients(loss=first * second * x, variables=[x])[0]

    assert float(slope(tf.constant(3.0))) == 9
