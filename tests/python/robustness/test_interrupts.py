"""Signals are handled in the middle of long work, which then goes on with the same results."""

import collections
import contextlib
import signal
import threading

import numpy as np
import pytest

import eagerflow as tf

WIDTH = 256
BATCH = np.random.default_rng(0).standard_normal((8192, WIDTH), np.float32)


@pytest.fixture(autouse=True)
def two_threads():
    """With more, a step might end before its first pause."""
    tf.config.threading.set_intra_op_parallelism_threads(2)
    yield
    tf.config.threading.set_intra_op_parallelism_threads(0)


@contextlib.contextmanager
def signalled(handler):
    """`handler` runs whenever Python is given the chance."""
    original = signal.signal(signal.SIGALRM, lambda *_: handler())
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, original)


def interrupt_once(when):
    def handler():
        if not raised and when():
            raised.append(True)
            raise KeyboardInterrupt

    raised = []
    return signalled(handler)


def deep_model(**options):
    tf.keras.utils.set_random_seed(0)
    layers = [tf.keras.layers.Dense(WIDTH, "tanh") for _ in range(24)]
    model = tf.keras.Sequential([tf.keras.Input((WIDTH,)), *layers])
    model.compile("adam", "mse", **options)
    model.train_on_batch(BATCH[:2], BATCH[:2])
    return model


def state(model):
    return [np.asarray(x).tobytes() for x in model.weights + model.optimizer.variables]


def test_an_interrupted_step_is_finished_when_its_results_are_needed(tmp_path):
    model, twin, ended = deep_model(), deep_model(), []
    twin.train_on_batch(BATCH, BATCH)
    callback = tf.keras.callbacks.LambdaCallback(on_train_batch_end=lambda *_: ended.append(True))
    with pytest.raises(KeyboardInterrupt), interrupt_once(lambda: model.optimizer.iterations == 2):
        model.fit(BATCH, BATCH, len(BATCH), shuffle=False, verbose=0, callbacks=[callback])
    assert not ended
    model.save(tmp_path / "model.keras")
    assert state(tf.keras.models.load_model(tmp_path / "model.keras")) == state(twin)
    for trained in (model, twin):
        trained.train_on_batch(BATCH[:2], BATCH[:2])
    assert state(model) == state(twin)


def test_an_eager_step_stops_before_its_update():
    model, chances = deep_model(run_eagerly=True), iter(range(10**6))
    before = state(model)
    with pytest.raises(KeyboardInterrupt), interrupt_once(lambda: next(chances) == 1):
        model.train_on_batch(BATCH, BATCH)
    assert state(model) == before


def test_a_handler_may_use_the_tensors_of_the_step_that_it_interrupts():
    weight, kept, seen = tf.eye(WIDTH), [], []

    @tf.function
    def step(x):
        for _ in range(60):
            x = x @ weight
        kept.append(x)
        return x

    with signalled(lambda: kept and seen.append(float(kept.pop()[0, 0] * 2))):
        result = step(BATCH)
    assert seen == [2 * BATCH[0, 0]]
    assert np.array_equal(result, BATCH)


def test_an_endless_graph_loop():
    loop = tf.function(lambda x: tf.while_loop(lambda x: x >= 0, lambda x: [x + 1.0], [x]))
    graph = loop.get_concrete_function(tf.TensorSpec([]))
    with pytest.raises(KeyboardInterrupt), interrupt_once(lambda: True):
        graph(0.0)


@pytest.mark.parametrize("stuck_in", ["python", "c++"])
def test_a_wait_for_a_dataset(stuck_in):
    released, waiting = threading.Event(), threading.Event()

    def rows():
        waiting.set()
        released.wait()
        yield 0

    if stuck_in == "python":
        data = tf.data.Dataset.from_generator(rows, tf.int64).prefetch(1)
    else:
        data = tf.data.Dataset.range(2**62).filter(lambda x: x < 0)
        waiting.set()
    with pytest.raises(KeyboardInterrupt), interrupt_once(waiting.is_set):
        next(iter(data))
    released.set()


@pytest.mark.parametrize("stage", [lambda rows: rows, tf.data.Dataset.unbatch])
def test_a_long_run_of_rows_that_never_returns_to_python(stage):
    rows = stage(tf.data.Dataset.from_tensor_slices(tf.zeros((2**40, 0))))
    with pytest.raises(KeyboardInterrupt), interrupt_once(lambda: True):
        collections.deque(rows, maxlen=0)


def test_a_long_run_of_the_rows_of_a_tensor():
    with pytest.raises(KeyboardInterrupt), interrupt_once(lambda: True):
        collections.deque(tf.zeros((2**40, 0)), maxlen=0)
