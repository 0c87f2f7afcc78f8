"""map() sees the bindings that its function had when map() was called."""

import tensorflow as tf

ds = tf.data.Dataset.range(1)
for k in (1, 10, 100):
    ds = ds.map(lambda x: x + k)
assert [int(v) for v in ds] == [111]
