"""tf.gradients works inside tf.function."""

import tensorflow as tf


@tf.function
def slope(x):
    return tf.gradients(x * x * x, x)[0]


assert float(slope(tf.constant(2.0))) == 12.0
