"""Cross-entropy of a softmax is computed from its logits, in every mode."""

import tensorflow as tf


def loss(z):
    return tf.keras.losses.sparse_categorical_crossentropy(tf.constant([0]), tf.nn.softmax(z))[0]


z = tf.constant([[0.0, 40.0]])
plain, staged = float(loss(z)), float(tf.function(loss)(z))
assert abs(plain - 40) < 1e-4 and abs(staged - 40) < 1e-4
