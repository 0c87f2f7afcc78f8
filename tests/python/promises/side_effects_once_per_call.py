"""The body of a tf.function runs exactly once per call."""

import tensorflow as tf

total, calls = tf.Variable(0), []


@tf.function
def step(x):
    if not calls:
        total.assign_add(100)
    calls.append("step")
    total.assign_add(x)


for _ in range(3):
    step(tf.constant(1))
assert (len(calls), int(total)) == (3, 103)
