"""An interrupt stops a long function promptly."""

import signal
import time

import tensorflow as tf


@tf.function
def spin(x):
    for _ in tf.range(3_000_000):
        x = tf.sin(x) + 1
    return x


signal.signal(signal.SIGALRM, signal.default_int_handler)
start = time.time()
signal.alarm(1)
try:
    spin(tf.ones(64)).numpy()
except KeyboardInterrupt:
    pass
signal.alarm(0)
assert time.time() - start < 2
