"""With eager execution off, a `py_function` can be differentiated and its result can be read."""

import tensorflow as tf

tf.compat.v1.disable_eager_execution()


def huber(x):
    return x**2 / 2 if abs(x.numpy()) <= 1 else tf.abs(x) - 0.5


def slope(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.py_function(huber, [x], tf.float32)
    return tape.gradient(y, x)


print("read directly:", slope(tf.constant(0.5)).numpy())
fed = tf.compat.v1.placeholder(tf.float32, [])
with tf.compat.v1.Session() as session:
    print("in a session:", session.run(slope(fed), {fed: -3.0}))
