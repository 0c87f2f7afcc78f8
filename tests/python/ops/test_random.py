"""Random ops: their distributions, and what their values may depend on."""

import copy
import math

import numpy as np
import pytest

import eagerflow as tf
from eagerflow import _core

COUNT = 100_000
normal_cdf = np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2)


@pytest.fixture(autouse=True)
def seeded():
    tf.random.set_seed(1)


def assert_distributed(samples, cdf):
    """Kolmogorov and Smirnov's test, at a level of 0.1%."""
    levels = cdf(np.sort(np.ravel(samples)).astype(np.float64))
    distance = abs(levels - (np.arange(levels.size) + 0.5) / levels.size).max()
    assert distance < 1.95 / math.sqrt(levels.size)


def assert_frequencies(samples, probabilities):
    counts = np.bincount(np.ravel(samples), minlength=len(probabilities))
    expected = counts.sum() * np.asarray(probabilities)
    assert (abs(counts - expected) <= 4.5 * np.sqrt(expected)).all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_continuous_distributions(dtype):
    assert_distributed(tf.random.uniform([COUNT], -1, 3, dtype), lambda x: (x + 1) / 4)
    assert_distributed(tf.random.normal([COUNT], 1, 2, dtype), lambda x: normal_cdf((x - 1) / 2))
    truncated = tf.random.truncated_normal([COUNT], dtype=dtype).numpy()
    assert abs(truncated).max() < 2
    assert_distributed(truncated, lambda x: (normal_cdf(x) - 0.02275) / 0.9545)
    gamma = tf.random.gamma([COUNT // 5], [0.5, 2], 3, dtype).numpy()
    assert_distributed(gamma[:, 0], lambda x: 2 * normal_cdf(np.sqrt(6 * x)) - 1)
    assert_distributed(gamma[:, 1], lambda x: 1 - np.exp(-3 * x) * (1 + 3 * x))


def test_normal_values_have_the_right_tails_and_are_uncorrelated():
    x, following = (tf.random.normal([1_000_000]).numpy().astype(np.float64) for _ in range(2))
    assert np.mean(x**4) == pytest.approx(3, abs=0.05)
    assert np.sum(abs(x) > 4) == pytest.approx(63, abs=32)
    for other in [following, *(np.roll(x, lag) for lag in (1, 16, 32, 64))]:
        assert abs(np.mean(x * other)) < 0.005
        assert abs(np.mean(x**2 * other**2) - 1) < 0.015


@pytest.mark.parametrize("dtype", [tf.float16, tf.bfloat16])
def test_16_bit_uniform_values_stay_below_one(dtype):
    x = tf.random.uniform([COUNT], dtype=dtype)
    assert x.dtype == dtype
    assert 0.99 < float(tf.reduce_max(x)) < 1


def test_discrete_distributions():
    assert_frequencies(tf.random.uniform([COUNT], -2, 3, tf.int32) + 2, [0.2] * 5)
    halves = tf.random.uniform([COUNT], -(2**63), 2**63 - 1, tf.int64) > 0
    assert_frequencies(halves, [0.5, 0.5])
    signs = _core.stateless_rademacher([COUNT], [1, 2]).numpy()
    assert set(signs) == {-1, 1}
    assert_frequencies((signs[1:] > 0) + 2 * (signs[:-1] > 0), [0.25] * 4)
    logits = [[1000, 1000 + math.log(3), -np.inf], [0, 0, math.log(2)]]
    first, second = tf.random.categorical(logits, COUNT)
    assert_frequencies(first, [0.25, 0.75, 0])
    assert_frequencies(second, [0.25, 0.25, 0.5])


def test_shuffle_gives_every_order_equally_often():
    rows = tf.constant([[0], [1], [2]])
    orders = [tf.random.shuffle(rows).numpy().tobytes() for _ in range(3000)]
    assert_frequencies(np.unique(orders, return_inverse=True)[1], [1 / 6] * 6)


def stateless_draws(seed, rows=2001):
    shape = [rows, 37]
    return [
        tf.random.stateless_uniform(shape, seed),
        tf.random.stateless_uniform(shape, seed, 0, 1000, tf.int32),
        tf.random.stateless_uniform(shape, seed, None, None, tf.uint32),
        tf.random.stateless_normal(shape, seed),
        tf.random.stateless_truncated_normal(shape, seed),
        tf.random.stateless_gamma([rows], seed, 0.7),
        tf.random.stateless_categorical(tf.zeros(shape), 3, seed),
        _core.stateless_rademacher(shape, seed),
    ]


def assert_all_equal(first, second):
    for a, b in zip(first, second, strict=True):
        np.testing.assert_array_equal(a, b)


def test_values_depend_only_on_the_seed_and_the_index(thread_counts):
    expected = stateless_draws([3, 4])
    assert_all_equal(stateless_draws([3, 4], rows=5), [x[:5] for x in expected])
    for _ in thread_counts:
        assert_all_equal(stateless_draws(tf.constant([3, 4], tf.int64)), expected)
    step = tf.function(lambda seed: [x + 0 for x in stateless_draws(seed)])
    for _ in range(4):
        assert_all_equal(step(tf.constant([3, 4])), expected)
    assert not any(np.array_equal(a, b) for a, b in zip(stateless_draws([3, 5]), expected))


@pytest.fixture(scope="module")
def draws_on_the_best_instruction_set():
    return stateless_draws([3, 4])


@pytest.mark.usefixtures("instruction_set")
def test_values_are_the_same_on_every_instruction_set(draws_on_the_best_instruction_set):
    assert_all_equal(stateless_draws([3, 4]), draws_on_the_best_instruction_set)


def test_the_generator_is_threefry():
    # Threefry-4x32-12 of the zero counter under the zero key, by a plain transcription.
    key, x = [0, 0, 0, 0, 0x1BD11BDA], [0, 0, 0, 0]
    rotations = [(10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20)]
    for step in range(12):
        for a, b, r in zip((0, 2), (3, 1) if step % 2 else (1, 3), rotations[step % 8]):
            x[a] = (x[a] + x[b]) % 2**32
            x[b] = (x[b] << r | x[b] >> 32 - r) % 2**32 ^ x[a]
        if step % 4 == 3:
            s = step // 4 + 1
            x = [(x[i] + key[(s + i) % 5] + s * (i == 3)) % 2**32 for i in range(4)]
    assert (
        tf.random.stateless_uniform([64], [0, 0], None, None, tf.uint32).numpy()[::16].tolist() == x
    )


def test_split_and_fold_in_give_distinct_seeds():
    seeds = [[1, 2], *tf.random.split([1, 2], 3), *(tf.random.fold_in([1, 2], i) for i in range(3))]
    assert len({float(tf.random.stateless_normal([], seed)) for seed in seeds}) == 7
    np.testing.assert_array_equal(tf.random.fold_in([1, 2], 0), seeds[4], strict=True)


def draw(seed=None):
    return float(tf.random.uniform([], seed=seed))


def test_set_seed_restarts_every_stream():
    first = [draw(), draw(), draw(5), draw(5)]
    assert len(set(first)) == 4
    tf.random.set_seed(1)
    assert [draw(5), draw(), draw(), draw(5)] == [first[i] for i in (2, 0, 1, 3)]
    tf.random.set_seed(2)
    assert not {draw(), draw(5)} & set(first)
    tf.random.set_seed(None)
    assert draw() not in first


def paired_draws():
    a = tf.random.uniform([], seed=5)
    b = tf.random.uniform([], seed=5)
    return a, b, tf.random.uniform([]), tf.random.uniform([])


def test_ops_with_one_seed_agree_in_steps_and_in_graphs():
    runs = []
    for function in (tf.function(paired_draws), tf.function(paired_draws).get_concrete_function()):
        tf.random.set_seed(1)
        draws = np.array([function() for _ in range(5)])
        np.testing.assert_array_equal(draws[:, 0], draws[:, 1])
        assert np.unique(draws).size == 15
        runs.append(draws)
    np.testing.assert_array_equal(*runs)


def test_iterations_of_a_loop_in_a_step_differ():
    assert (
        np.unique(tf.function(lambda: [tf.random.normal([], seed=5) for _ in range(4)])()).size == 4
    )


def test_gradients_reach_the_parameters():
    mean, stddev = tf.Variable(1.0), tf.Variable(2.0)
    with tf.GradientTape() as tape:
        x = tf.random.normal([3], mean, stddev)
    np.testing.assert_allclose(tape.gradient(x, [mean, stddev]), [3, np.sum(x - 1) / 2], 1e-5)


def test_a_graph_draws_in_a_shape_that_it_learns_later():
    noise = tf.function(lambda x: tf.random.normal(tf.shape(x)) + tf.random.shuffle(x))
    concrete = noise.get_concrete_function(tf.TensorSpec([None, 3]))
    assert [concrete(tf.ones([rows, 3])).shape for rows in (0, 4)] == [(0, 3), (4, 3)]


def test_a_generator_has_a_state_of_its_own():
    generator = tf.random.Generator.from_seed(7)
    first = generator.normal([3])
    copies = [copy.deepcopy(generator), tf.random.Generator.from_state(generator.state)]
    tf.random.set_seed(3)
    second = tf.function(lambda: generator.normal([3])).get_concrete_function()()
    assert not np.array_equal(first, second)
    assert_all_equal([other.normal([3]) for other in copies], [second, second])
    generator.reset_from_seed(7)
    np.testing.assert_array_equal(generator.normal([3]), first)
    assert len({float(child.truncated_normal([])) for child in generator.split(3)}) == 3
    assert generator.make_seeds(3).shape == (2, 3)
    tf.random.set_global_generator(generator)
    assert tf.random.get_global_generator() is generator


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tf.random.uniform([2], dtype=tf.int32), ValueError, "maxval"),
        (lambda: tf.random.uniform([2], 3, 3, tf.int32), tf.errors.InvalidArgumentError, "3 and 3"),
        (
            lambda: tf.random.uniform([2], 0, [3, 4], tf.int32),
            tf.errors.InvalidArgumentError,
            "rank 0",
        ),
        (lambda: tf.random.normal([-1]), tf.errors.InvalidArgumentError, "negative"),
        (lambda: tf.random.normal([2], dtype=tf.int32), TypeError, "int32"),
        (
            lambda: tf.random.stateless_normal([2], [1, 2, 3]),
            tf.errors.InvalidArgumentError,
            r"\(3,\)",
        ),
        (lambda: tf.random.categorical([1.0, 2.0], 3), tf.errors.InvalidArgumentError, "rank 2"),
        (lambda: tf.random.categorical([[1.0]], -1), tf.errors.InvalidArgumentError, "-1"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()


def check_frequencies(counts, log_mass):
    values, seen = np.unique(counts, return_counts=True)
    expected = len(counts) * np.exp([log_mass(int(value)) for value in values])
    assert (np.abs(seen - expected) < 5 * np.sqrt(expected) + 2).all()


@pytest.mark.parametrize("rate", [0.1, 3, 10, 47.5, 3000])
def test_poisson_counts(rate):
    counts = tf.random.stateless_poisson([100_000], [1, 2], rate)
    check_frequencies(counts, lambda k: k * math.log(rate) - rate - math.lgamma(k + 1))


@pytest.mark.parametrize(("n", "p"), [(1, 0.3), (30, 0.1), (20, 0.5), (200, 0.9), (900, 0.4)])
def test_binomial_counts(n, p):
    counts = tf.random.Generator.from_seed(1).binomial([100_000], n, p)
    check_frequencies(
        counts, lambda k: math.log(math.comb(n, k)) + k * math.log(p) + (n - k) * math.log1p(-p)
    )


def test_counts_at_the_edges():
    drawn = tf.random.poisson([1], [0, -1, np.nan, np.inf, 1e30])
    np.testing.assert_allclose(drawn, [[0, np.nan, np.nan, np.inf, 1e30]], 1e-6)
    drawn = tf.random.stateless_binomial([4], [1, 2], [5, 5, 0, 5], [0, 1, 0.5, 2], tf.float32)
    np.testing.assert_array_equal(drawn, [0, 5, 0, np.nan])
