"""What is freed, and what happens when memory runs out."""

import gc
import sys
import weakref

import numpy as np
import pytest
from processes import run_python

import eagerflow as tf

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
CONFINED = """
import resource, numpy as np, eagerflow as tf
tf.keras.layers, tf.ones((500, 500)) @ tf.ones((500, 500))
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (600 << 20),) * 2)
"""


def run_confined(text):
    result = run_python("-c", CONFINED + text)
    assert result.returncode == 0, result.stderr


@linux_only
def test_a_batch_that_does_not_fit_leaves_the_model_as_it_was():
    run_confined("""
def build():
    tf.keras.utils.set_random_seed(0)
    model = tf.keras.Sequential([tf.keras.layers.Dense(n, "tanh") for n in (1000, 1000, 1000, 1)])
    model.compile("adam", "mse", metrics=["mae"])
    return model

small, large = np.ones((2, 1), "float32"), np.ones((100_000, 1), "float32")
model, twin = build(), build()
model.train_on_batch(small, small), twin.train_on_batch(small, small)
try:
    model.train_on_batch(large, large)
    raise SystemExit("it fitted")
except tf.errors.ResourceExhaustedError:
    pass
assert model.train_on_batch(small, small) == twin.train_on_batch(small, small)
for ours, theirs in zip(model.optimizer.variables, twin.optimizer.variables, strict=True):
    assert np.array_equal(ours, theirs), ours.name
""")


@linux_only
def test_a_loop_in_a_step_does_not_keep_its_batches():
    run_confined("""
batch = np.ones(1 << 20, "float32")
total = tf.function(lambda: sum(tf.reduce_mean(tf.constant(batch)) for _ in range(250)))
assert float(total()) == 250
""")


@pytest.mark.parametrize("wrap", [lambda chain: chain, tf.function])
def test_a_million_ops_are_differentiated_and_freed(wrap):
    @wrap
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x
            for _ in range(1_000_000):
                y = -y
        return tape.gradient(y, x)

    assert float(slope(tf.constant(2.0))) == 1


def test_a_long_chain_of_annotated_tensors_is_freed():
    x = tf.zeros(2)
    for _ in range(200_000):
        x = tf.sigmoid(x)
    np.testing.assert_allclose(x, 0.659046, rtol=1e-5)
    del x


def test_a_tape_that_ends_where_it_is_hidden_is_forgotten():
    x, tapes = tf.Variable(1.0), [tf.GradientTape()]
    tapes[0].__enter__()
    tf.function(tapes.clear).get_concrete_function()
    with tf.GradientTape() as tape:
        y = x * x
    assert float(tape.gradient(y, x)) == 2


def test_a_tape_cannot_be_reset_while_it_differentiates():
    @tf.custom_gradient
    def resetting(x):
        return x * 1, lambda slope: tape.reset() or slope

    x = tf.Variable(1.0)
    with tf.GradientTape(persistent=True) as tape:
        y = resetting(tf.exp(tf.sin(x)))
    with pytest.raises(RuntimeError, match="while it computes a gradient"):
        tape.gradient(y, x)


class SelfConstrained(tf.keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.scale = self.add_weight(shape=(), initializer="ones", constraint=self.clip)

    def clip(self, weight):
        return tf.maximum(weight, 0)

    def call(self, x):
        return x * self.scale


def test_a_layer_whose_method_constrains_its_weight_is_collected():
    model = tf.keras.Sequential([SelfConstrained()])
    model.compile("sgd", "mse")
    model.train_on_batch(np.ones((2, 1)), np.ones((2, 1)))
    layer, weight = weakref.ref(model.layers[0]), model.weights[0]
    del model
    gc.collect()
    assert float(weight.constraint(tf.constant(-1.0))) == 0
    del weight
    gc.collect()
    assert layer() is None
