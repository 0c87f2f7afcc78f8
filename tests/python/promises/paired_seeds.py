"""Inside a function or a map, two ops with one seed draw the same numbers (paired image and
mask flips)."""

import tensorflow as tf


@tf.function
def pair():
    return tf.random.uniform((), seed=5), tf.random.uniform((), seed=5)


(a, b), (c, d) = pair(), pair()
assert float(a) == float(b) and float(c) == float(d) and float(a) != float(c)
