"""Compiling a step changes its speed and nothing else."""

import threading

import numpy as np
import pytest

import eagerflow as tf
from eagerflow import _core

RUNS = 3  # op by op, newly compiled, replayed


def test_nan_and_infinity_survive_fusion():
    def chain(x):
        return tf.nn.relu(tf.math.log(x) * 0.0) + 1 / x, tf.maximum(tf.exp(x) - tf.exp(x), -1.0)

    x = tf.constant([0.0, -1.0, np.inf, np.nan, 1.0, 200.0])
    compiled = tf.function(chain)
    for _ in range(RUNS):
        for found, expected in zip(compiled(x), chain(x)):
            np.testing.assert_array_equal(found, expected)


def test_a_tiled_draw_equals_an_immediate_one():
    x = tf.ones((96, 5000))

    def noisy():
        return tf.reduce_sum(tf.nn.dropout(x * tf.random.normal(x.shape), 0.3), axis=1)

    def draws(function):
        tf.random.set_seed(7)
        return [function().numpy() for _ in range(RUNS)]

    np.testing.assert_allclose(draws(tf.function(noisy)), draws(noisy), rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_tiles_carry_weights_and_sums_from_one_to_the_next(dtype, tmp_path):
    rng = np.random.default_rng(0)
    shapes = [(5, 5, 2, 6), (3, 3, 6, 35), (3, 3, 35, 51), (51, 99), (67, 99)]
    x = tf.constant(rng.standard_normal((37, 24, 24, 2)), dtype)
    weights = [tf.Variable(rng.standard_normal(shape) / 8, dtype=dtype) for shape in shapes]

    def gradients():
        with tf.GradientTape() as tape:
            y = x
            for filters in weights[:3]:
                y = tf.tanh(tf.nn.conv2d(y, filters, 1, "SAME"))
            y = tf.tanh(tf.matmul(y, weights[3]))
            loss = tf.reduce_sum(tf.square(tf.matmul(y, weights[4], transpose_b=True)))
        return tape.gradient(loss, weights)

    compiled = tf.function(gradients)
    for _ in range(RUNS):
        for found, expected in zip(compiled(), gradients()):
            np.testing.assert_allclose(found, expected, atol=1e-4 * np.max(np.abs(expected)))
        # No copy may outlast its step.
        for weight in weights:
            weight.assign(weight * -0.9)
    assert "tiled" in tf.explain(compiled, tmp_path / "plan.txt").text


@pytest.mark.parametrize(
    "failing",
    [
        lambda x: tf.gather(x, tf.cast(x, tf.int32) + 5),
        lambda x: tf.cast(x, tf.int32) // tf.cast(x * 0, tf.int32),
        lambda x: tf.nn.sparse_softmax_cross_entropy_with_logits(tf.argmax(x) + 9, x),
        lambda x: x + tf.ones(5),
    ],
)
def test_an_error_stops_a_step_at_its_line(failing):
    total, reached = tf.Variable(0.0), []

    @tf.function
    def step(x):
        total.assign_add(1.0)
        failing(x * 2)
        reached.append(True)
        total.assign_add(100.0)

    for _ in range(RUNS):
        with pytest.raises(tf.errors.InvalidArgumentError):
            step(tf.ones(3))
    assert (float(total), reached) == (RUNS, [])


def test_an_allocation_that_cannot_fit_fails_at_its_line_and_loses_nothing():
    total = tf.Variable(0.0)

    @tf.function
    def step():
        total.assign_add(1.0)
        with pytest.raises(tf.errors.ResourceExhaustedError):
            tf.ones((1 << 22, 1)) + tf.ones((1, 1 << 22))
        total.assign_add(1.0)

    step()
    assert float(total) == 2


def test_an_update_in_place_never_changes_a_tensor_that_is_held():
    weight, optimizer, kept = tf.Variable(tf.ones((2, 3))), tf.keras.optimizers.SGD(1.0), []

    @tf.function
    def step(keep):
        kept.append(keep(weight))
        optimizer.apply_gradients([(tf.ones((2, 3)), weight)])

    for keep in (tf.convert_to_tensor, lambda w: tf.reshape(w, [-1]), lambda w: w * 1, np.array):
        for _ in range(RUNS):
            step(keep)
    assert [float(np.mean(value)) for value in kept] == [1 - i for i in range(len(kept))]


def test_equal_scalars_are_not_merged_into_a_plan():
    combine = tf.function(lambda x, a, b: x * a + x * b)
    x = tf.ones(4)
    for a, b in [(2.0, 2.0)] * RUNS + [(2.0, 5.0)]:
        assert combine(x, a, b).numpy().tolist() == [a + b] * 4


def test_one_tensor_given_twice_and_two_tensors_have_different_plans():
    difference = tf.function(lambda a, b: a * 2 - b * 2)
    a, b = tf.ones(3), tf.zeros(3)
    for other, expected in [(a, 0)] * RUNS + [(b, 2)] * RUNS:
        assert difference(a, other).numpy().tolist() == [expected] * 3


def test_changing_scalars_compile_nothing_new():
    step = tf.function(lambda x, rate: tf.nn.dropout(x * rate + tf.constant(rate), rate / 100))
    x = tf.ones((5, 7))
    for rate in range(2, 2 + RUNS):
        step(x, float(rate))
    compiled = _core.plans_compiled()
    for rate in range(10, 40):
        step(x, float(rate))
    assert _core.plans_compiled() == compiled


def test_shapes_that_never_repeat_compile_nothing():
    step = tf.function(lambda x: tf.reduce_sum(tf.square(x) + 3))
    compiled = _core.plans_compiled()
    assert [float(step(tf.ones((size, 13)))) for size in range(300)] == [52 * n for n in range(300)]
    assert _core.plans_compiled() == compiled


def test_threads_share_a_function_and_its_plan():
    weights = tf.random.normal((64, 64))
    step = tf.function(lambda x: tf.tanh(x @ weights + 1))
    inputs = [tf.random.normal((2000, 64)) for _ in range(4)]
    results = {}

    def work(index):
        results[index] = [step(inputs[index]).numpy() for _ in range(20)]

    threads = [threading.Thread(target=work, args=(index,)) for index in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for index, x in enumerate(inputs):
        for result in results[index]:
            np.testing.assert_allclose(result, tf.tanh(x @ weights + 1), atol=1e-4)


@pytest.mark.parametrize("activation", [tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu])
@pytest.mark.parametrize("stride", [1, 2, 3])
def test_the_gradient_through_an_activation_and_max_pooling(activation, stride):
    values = np.random.default_rng(0).normal(0, 4, (6, 9, 7, 5)).round().astype("float32")
    values.flat[[3, 200, 900]] = np.nan, np.inf, -np.inf
    x = tf.constant(values)

    def slope():
        with tf.GradientTape() as tape:
            tape.watch(x)
            pooled = tf.nn.max_pool2d(activation(x), 2, stride, "SAME")
            total = tf.reduce_sum(pooled * tf.range(5.0))
        return tape.gradient(total, x)

    compiled = tf.function(slope)
    for _ in range(RUNS):
        np.testing.assert_allclose(compiled(), slope(), rtol=1e-6)


@pytest.mark.parametrize("name", ["SGD", "Adagrad", "Adam", "AdamW", "RMSprop"])
@pytest.mark.parametrize("rows, width", [(7, 1), (3001, 37), (5, 3000)])
def test_an_embedding_is_updated_from_its_rows_alone(name, rows, width):
    rng = np.random.default_rng(0)
    start = rng.normal(size=(rows, width)).astype("float32")
    batches = rng.integers(0, rows, (RUNS + 1, 6, 5))

    def train(wrap):
        table, optimizer = tf.Variable(start), getattr(tf.keras.optimizers, name)(0.01)

        @wrap
        def step(tokens):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(tf.square(tf.gather(table, tokens)))
            optimizer.apply_gradients([(tape.gradient(loss, table), table)])

        for tokens in batches:
            step(tokens)
        return table.numpy(), step

    compiled, step = train(tf.function)
    np.testing.assert_allclose(compiled, train(lambda step: step)[0], rtol=1e-6)
    plan = tf.explain(step).text
    assert "sparse_optimizer_update" in plan
    assert "segment_sum" not in plan


@pytest.mark.parametrize("shape", [(6, 5, 4), (96, 70, 11)])
@pytest.mark.parametrize("small", [np.s_[0, 0, 0], np.s_[0, 0], np.s_[:, :1], np.s_[:1, :, :1]])
def test_a_chain_reads_what_was_broadcast(small, shape, tmp_path):
    x = tf.random.stateless_uniform(shape, [1, 2])
    part = x[small]

    def step():
        spread = tf.broadcast_to(part, shape)
        return spread * x + 1, tf.exp(spread), tf.where(x < 0.5, spread, -spread)

    def reshaping_step():
        spread = tf.broadcast_to(part, shape)
        return tf.reshape(spread, shape[::-1]) * 2, spread + x, spread

    for function, copies in [(step, False), (reshaping_step, True)]:
        compiled = tf.function(function)
        for _ in range(RUNS):
            for found, expected in zip(compiled(), function()):
                np.testing.assert_array_equal(found, expected)
        assert ("broadcast_to" in tf.explain(compiled, tmp_path / "plan.txt").text) == copies
