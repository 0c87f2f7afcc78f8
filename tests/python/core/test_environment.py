"""The package's namespace, its errors and devices, and its life inside a Python process."""

import pickle
import threading

import pytest
from processes import run_python

import eagerflow as tf


def test_a_missing_name_is_said_not_to_be_implemented():
    for module in (tf, tf.nest, tf.math, tf.config.experimental, tf.keras.datasets):
        with pytest.raises(AttributeError, match="'no_such_name': Eagerflow does not implement"):
            module.no_such_name  # noqa: B018


def test_keras_loads_only_when_it_is_used():
    program = "import sys, eagerflow; print(sorted({'eagerflow.keras', 'tqdm'} & set(sys.modules)))"
    assert run_python("-c", program).stdout == "[]\n"


def test_op_errors_carry_their_message():
    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        tf.constant([1, 2]) + tf.constant([1, 2, 3])
    error = pickle.loads(pickle.dumps(caught.value))
    assert type(error) is tf.errors.InvalidArgumentError
    assert error.error_code == 3 and "(3,)" in error.message and str(error) == error.message


def test_the_only_device_is_the_cpu():
    assert [device.device_type for device in tf.config.list_physical_devices()] == ["CPU"]
    assert tf.config.experimental.list_physical_devices("GPU") == []
    assert tf.test.gpu_device_name() == ""
    tf.config.set_visible_devices([], "GPU")
    with tf.device("/GPU:0"), tf.device("/job:localhost/device:CPU:0"):
        assert tf.constant(1).device.endswith("CPU:0")
    with pytest.raises(ValueError), tf.device("cuda"):
        pass


def test_the_thread_count_can_be_set():
    default = tf._core.thread_count()
    tf.config.threading.set_intra_op_parallelism_threads(3)
    try:
        assert tf.config.threading.get_intra_op_parallelism_threads() == 3
        assert tf._core.thread_count() == 3
    finally:
        tf.config.threading.set_intra_op_parallelism_threads(0)
    assert tf._core.thread_count() == default


def test_threads_have_their_own_tapes_and_name_scopes():
    w, results = tf.Variable(2.0), []

    def work():
        results.extend([w * w, tf.Variable(1).name])

    with tf.GradientTape() as tape, tf.name_scope("main"):
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    assert tape.gradient(results[0], w) is None
    assert results[1] == "Variable:0"


def test_exit_is_clean_while_a_daemon_thread_computes():
    program = """
import threading, eagerflow as tf
x, started = tf.ones((1000, 1000)), threading.Event()
def work():
    while True:
        x * x
        started.set()
threading.Thread(target=work, daemon=True).start()
started.wait()
tape = tf.GradientTape().__enter__()
tf.custom_gradient(lambda x: (x, lambda up: up))(tf.Variable(1.0))
"""
    result = run_python("-c", program)
    assert (result.returncode, result.stderr) == (0, "")
