import pytest

import eagerflow as tf
from eagerflow import _core


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Runs the test once for each instruction set."""
    original = _core.instruction_set()
    _core.set_instruction_set(request.param)
    assert _core.instruction_set() == request.param
    yield
    _core.set_instruction_set(original)


@pytest.fixture
def thread_counts():
    """Each turn of a loop over this has another number of threads."""
    set_threads = tf.config.threading.set_intra_op_parallelism_threads
    yield map(set_threads, [1, 2, 3])
    set_threads(0)
