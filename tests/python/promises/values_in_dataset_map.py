"""A mapped function may read values."""

import tensorflow as tf

codes = {"ash": 4, "elm": 7}


def label(path):
    return codes[path.numpy().decode().split("/")[0]]


ds = tf.data.Dataset.from_tensor_slices(["elm/1.png", "ash/2.png"]).map(label)
assert [int(v) for v in ds] == [7, 4]
