"""`tf.executing_eagerly()` is False only where TensorFlow's documentation says that it is."""

import tensorflow as tf

answers = {}


def ask(place, x):
    answers[place] = tf.executing_eagerly()
    return x


model = tf.keras.Sequential([tf.keras.layers.Lambda(lambda x: ask("in fit", x))])
model.compile("sgd", "mae")
model.fit([1.0, 2.0], [1.0, 2.0], verbose=0)
tf.function(ask)("in tf.function", 0)
list(tf.data.Dataset.range(1).map(lambda x: ask("in Dataset.map", x)))
tf.compat.v1.disable_eager_execution()
ask("after disable_eager_execution", 0)

for place, answer in answers.items():
    print(f"{place}: {answer}")
