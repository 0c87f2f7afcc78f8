"""Plain Python control flow works on tensors inside tf.function."""

import tensorflow as tf


@tf.function
def top_two(v):
    kept = [e for e in v if e > 0]
    return tf.add_n(sorted(kept)[-2:])


assert int(top_two(tf.constant([5, -8, 1, 3]))) == 8
assert int(top_two(tf.constant([2, 9, -1, 4]))) == 13
