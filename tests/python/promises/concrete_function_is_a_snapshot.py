"""A concrete function is traced once and never runs Python again."""

import tensorflow as tf

cfg = {"gain": 2.0}
frozen = tf.function(lambda x: x * cfg["gain"]).get_concrete_function(tf.TensorSpec([], tf.float32))
cfg["gain"] = 5.0
assert float(frozen(tf.constant(1.0))) == 2.0
