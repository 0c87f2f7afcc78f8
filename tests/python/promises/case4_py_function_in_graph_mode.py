"""With eager execution off, py_function differentiates, runs its Python, and its result can be
read."""

import tensorflow as tf

tf.compat.v1.disable_eager_execution()
ran = []


def soft_clip(x, limit):
    ran.append((tf.executing_eagerly(), float(x.numpy())))
    return x**2 if tf.abs(x) <= limit else limit * (2 * tf.abs(x) - limit)


def slope(x):
    limit = tf.constant(2.0)
    with tf.GradientTape() as tape:
        tape.watch([x, limit])
        y = tf.py_function(func=soft_clip, inp=[x, limit], Tout=tf.float32)
    return tape.gradient(y, x)


fed = tf.compat.v1.placeholder(tf.float32, [])
fixed_slope, fed_slope = slope(tf.constant(1.5)), slope(fed)
assert ran == []  # building a graph runs nothing
with tf.compat.v1.Session().as_default() as session:
    assert fixed_slope.eval() == 3.0 and ran == [(True, 1.5)]
    assert [session.run(fed_slope, {fed: v}) for v in (0.5, -7.0)] == [1.0, -4.0]
session.close()
assert fixed_slope.numpy() == 3.0  # no session needed
try:
    fed_slope.numpy()
except Exception as error:
    assert "placeholder" in str(error).lower(), error
else:
    raise AssertionError("a value that depends on an unfed placeholder was read")
