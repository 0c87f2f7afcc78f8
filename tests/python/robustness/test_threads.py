"""Threads, forks, interrupts and exits."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from processes import run_python

import eagerflow as tf

layers = tf.keras.layers
IMAGES = np.random.default_rng(0).standard_normal((96, 16, 16, 3), np.float32)
LABELS = np.arange(96) % 4


def convnet(seed=0):
    tf.keras.utils.set_random_seed(seed)
    model = tf.keras.Sequential(
        [
            tf.keras.Input(IMAGES.shape[1:]),
            layers.Conv2D(16, 3, activation="relu"),
            layers.BatchNormalization(),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dropout(0.2, seed=seed),
            layers.Dense(4, activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy")
    return model


def trained(model, epochs=10):
    model.fit(IMAGES, LABELS, epochs=epochs, shuffle=False, verbose=0)
    return [weight.tobytes() for weight in model.get_weights()]


def set_switch_interval(seconds):
    original = sys.getswitchinterval()
    sys.setswitchinterval(seconds)
    yield
    sys.setswitchinterval(original)


@pytest.fixture
def restless():
    """Threads take turns as often as they can."""
    yield from set_switch_interval(1e-5)


@pytest.fixture
def patient():
    """A thread keeps the GIL until it gives it up."""
    yield from set_switch_interval(1000)


def test_eight_threads_predict_while_another_model_trains(restless):
    served, learner, alone = convnet(1), convnet(), trained(convnet())
    expected = served.predict(IMAGES, verbose=0)

    def serve(number):
        for count in range(1 + number, 96, 8):
            found = served.predict(IMAGES[:count], verbose=0)
            np.testing.assert_allclose(found, expected[:count], atol=1e-5)

    with ThreadPoolExecutor(9) as pool:
        training = pool.submit(trained, learner)
        list(pool.map(serve, range(8)))
    assert training.result() == alone


def test_threads_predict_on_the_model_that_is_training(restless):
    model, alone = convnet(), trained(convnet())
    with ThreadPoolExecutor(4) as pool:
        training = pool.submit(trained, model)
        for found in pool.map(model.predict_on_batch, [IMAGES] * 30):
            np.testing.assert_allclose(found.sum(1), 1, atol=1e-5)
    assert len(training.result()) == len(alone)
    assert int(model.optimizer.iterations) == 30


@pytest.mark.parametrize("wrap", [lambda step: step, tf.function])
def test_no_update_of_a_shared_variable_is_lost(wrap, restless):
    total, one = tf.Variable(tf.zeros(100_000)), tf.ones(100_000)

    @wrap
    def count():
        total.assign_add(one * 3)
        total.assign_sub(one)
        total.scatter_nd_add([[0]], [1.0])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: count(), range(100)))
    assert total[:2].numpy().tolist() == [300, 200]


@pytest.mark.parametrize("wrap", [lambda step: step, tf.function])
def test_a_long_kernel_releases_the_gil(wrap, patient):
    x, go, ran = tf.ones((700, 700)), threading.Event(), []
    product = wrap(lambda: x @ x)
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    other.start()
    go.set()
    ran_meanwhile = any(product() is not None and ran for _ in range(500))
    other.join()
    assert ran_meanwhile


def test_an_interrupt_leaves_a_model_that_trains_on():
    model = convnet()
    original = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        model.fit(IMAGES, LABELS, batch_size=96, epochs=10**9, shuffle=False, verbose=0)
    signal.signal(signal.SIGVTALRM, original)
    twin = convnet()
    for _ in range(int(model.optimizer.iterations)):
        twin.train_on_batch(IMAGES, LABELS)
    assert trained(model, 1) == trained(twin, 1)


def run_script(tmp_path, text, *arguments):
    script = tmp_path / "script.py"
    script.write_text(f"from robustness.test_threads import *\n{text}")
    result = run_python(script, *arguments, paths=[os.path.dirname(os.path.dirname(__file__))])
    assert result.returncode == 0, result.stderr
    return result.stdout


FORKS = """
import multiprocessing

def work(_):
    signal.alarm(20)
    assert model.predict(IMAGES, verbose=0).shape == (96, 4)

model = convnet()
trained(model, 1)
threading.Thread(target=trained, args=(model, 10**9), daemon=True).start()
for number in range(4):
    child = multiprocessing.get_context("fork").Process(target=work, args=(number,))
    child.start()
    child.join()
    assert child.exitcode == 0, child.exitcode
batches = iter(tf.data.Dataset.range(10**9).map(lambda x: x + np.random.randint(2)).prefetch(2))
next(batches)
"""


def test_forks_and_exit_are_clean_while_a_daemon_thread_trains(tmp_path):
    run_script(tmp_path, FORKS)


SEEDED = """
import hashlib
model = convnet(3)
data = tf.data.Dataset.from_tensor_slices((IMAGES, LABELS)).shuffle(50)
data = data.map(lambda x, y: (x + tf.random.normal(x.shape), y), num_parallel_calls=2)
model.fit(data.batch(40).prefetch(2), epochs=3, verbose=0)
model.fit(IMAGES, LABELS, epochs=3, verbose=0)
print(hashlib.sha256(b"".join(trained(model, 1))).hexdigest())
"""


def test_two_runs_with_one_seed_agree_bit_for_bit(tmp_path):
    assert run_script(tmp_path, SEEDED) == run_script(tmp_path, SEEDED)


def test_a_result_does_not_depend_on_what_has_been_compiled():
    images = IMAGES[:77]  # a size that no other test has
    model = convnet()

    def slopes():
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(model(images) ** 2)
        return tape.gradient(loss, model.trainable_weights)

    first, second = tf.function(slopes), tf.function(slopes)
    results = [[x.numpy().tobytes() for x in step()] for step in (first, first, second)]
    assert results[0] == results[1] == results[2]
