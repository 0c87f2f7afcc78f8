"""What is freed, and what happens when memory runs out."""

import os
import sys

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
@pytest.mark.parametrize("steps_before", [0, 2])
def test_a_batch_that_does_not_fit_leaves_the_model_as_it_was(steps_before):
    run_confined(f"""
def build():
    tf.keras.utils.set_random_seed(0)
    layers = [tf.keras.layers.Dense(n, "tanh") for n in (1000, 1000, 1000, 1)]
    # It needs the whole batch, so a plan cannot take the step a few rows at a time.
    model = tf.keras.Sequential([*layers[:3], tf.keras.layers.BatchNormalization(), layers[3]])
    model.compile("adam", "mse", metrics=["mae"])
    return model

small, large = np.ones((2, 1), "float32"), np.ones((100_000, 1), "float32")
model = build()
for _ in range({steps_before}):
    model.train_on_batch(small, small)
try:
    model.train_on_batch(large, large)
    raise SystemExit("it fitted")
except tf.errors.ResourceExhaustedError:
    logs = model.train_on_batch(small, small)
twin = build()
assert [twin.train_on_batch(small, small) for _ in range({steps_before} + 1)][-1] == logs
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


@linux_only
@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="its small blocks escape the limit")
@pytest.mark.parametrize(
    "work",
    [
        "tf.function(grow).get_concrete_function(tf.TensorSpec([2]))",
        "with tf.GradientTape() as tape: tape.watch(x := tf.ones([2])), grow(x)",
        "for n in range(1, 99): tf.function(tf.unstack)(tf.ones([n * 400_000]))",
    ],
)
def test_bookkeeping_that_runs_out_of_memory_raises_and_work_goes_on(work):
    run_confined(f"""
def grow(x):
    while True:
        x = tf.tanh(x) * 2 + x

ballast = np.empty(450 << 20, "uint8")
try:
    {work}
    raise SystemExit("it fitted")
except tf.errors.ResourceExhaustedError:
    del ballast
assert float(tf.function(lambda: tf.ones([]) + 1)()) == 2
""")


def test_a_million_ops_are_differentiated_and_freed():
    @tf.function
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x
            for _ in range(1_000_000):
                y = -y
        return tape.gradient(y, x)

    assert float(slope(tf.constant(2.0))) == 1


@linux_only
def test_a_sigmoid_keeps_only_its_own_logits():
    run_confined("""
x = tf.zeros(1 << 20)
for _ in range(250):
    x = tf.sigmoid(x)
""")


def test_a_tape_that_ends_where_it_is_hidden_is_forgotten():
    x, tapes = tf.Variable(1.0), [tf.GradientTape()]
    y = tapes[0].__enter__() and sum([x] * 20_000)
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
