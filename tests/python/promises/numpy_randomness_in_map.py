"""NumPy draws inside a mapped function are fresh for every element."""

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(3)
ds = tf.data.Dataset.from_tensor_slices(np.zeros(20, "float32"))
ds = ds.map(lambda x: x + float(rng.random()))
assert len({float(v) for v in ds}) == 20
