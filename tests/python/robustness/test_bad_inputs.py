"""No argument crashes or hangs the process: see bad_inputs.py."""

import sys
from pathlib import Path

import pytest
from processes import run_python

import eagerflow as tf

FOLDER = Path(__file__).parent


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_no_op_or_layer_crashes_or_hangs():
    paths = [FOLDER.parent, FOLDER.parent / "ops"]
    result = run_python(FOLDER / "bad_inputs.py", paths=paths, timeout=300)
    assert result.returncode == 0, result.stderr
    *deaths, summary = result.stdout.splitlines()
    assert not deaths, result.stdout + result.stderr
    assert int(summary.split()[0]) > 10_000


@pytest.mark.parametrize(
    "call",
    [
        lambda: tf.dynamic_partition([1.0], [0], 2**31 - 1),
        lambda: tf.random.uniform_candidate_sampler([[0]], 1, 2**63 - 1, False, 3),
        lambda: tf.scatter_nd([[1, 1, 1]], [1.0], [4, 2**62, 3]),
        lambda: tf.function(lambda ids: tf.math.confusion_matrix(ids, ids)).get_concrete_function(
            tf.TensorSpec([None], tf.int64)
        )(tf.constant([2**40], tf.int64)),
        lambda: tf.image.ssim(tf.ones((5, 5, 1)), tf.ones((5, 5, 1)), 1.0, -(2**63)),
    ],
)
def test_a_size_that_would_overflow_is_refused(call):
    with pytest.raises(tf.errors.InvalidArgumentError):
        call()


def test_many_rounds_over_nothing_end_at_once():
    assert list(tf.data.Dataset.range(0).repeat(2**62)) == []
    assert tf.keras.ops.diff(tf.zeros((0, 2**40)), 2**39).shape == (0, 2**39)


def test_too_many_indices_for_unknown_tokens_are_refused():
    with pytest.raises(ValueError, match="num_oov_indices"):
        tf.keras.layers.StringLookup(num_oov_indices=2**63 - 1, vocabulary=["a", "b"])
