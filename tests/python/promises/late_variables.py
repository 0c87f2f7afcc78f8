"""A tf.function may create variables on any call."""

import tensorflow as tf


@tf.function
def step(w, opt):
    with tf.GradientTape() as tape:
        loss = w * w
    opt.apply_gradients([(tape.gradient(loss, w), w)])


runs = [(tf.Variable(1.0), tf.keras.optimizers.SGD(0.25, momentum=0.9)) for _ in range(2)]
for w, opt in runs:
    step(w, opt)
assert [float(w) for w, _ in runs] == [0.5, 0.5]
