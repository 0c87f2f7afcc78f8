import json

import pytest
from processes import run_python

import eagerflow as tf


@pytest.mark.parametrize(
    "make",
    [
        tf.distribute.MirroredStrategy,
        tf.distribute.MultiWorkerMirroredStrategy,
        tf.distribute.get_strategy,
        lambda: tf.distribute.OneDeviceStrategy("/cpu:0"),
    ],
)
def test_a_process_alone_is_one_replica(make):
    strategy = make()
    with strategy.scope():
        assert tf.distribute.get_strategy() is strategy
    assert strategy.num_replicas_in_sync == 1 and not tf.distribute.has_strategy()
    batches = strategy.experimental_distribute_dataset(tf.data.Dataset.range(5).batch(3))
    doubled = [strategy.run(lambda x: x * 2, args=(batch,)) for batch in batches]
    assert [int(strategy.reduce("SUM", x, axis=0)) for x in doubled] == [6, 14]


def test_losses_are_averaged_over_the_global_batch():
    assert float(tf.nn.compute_average_loss([1.0, 3.0])) == 2
    assert float(tf.nn.compute_average_loss([1.0, 3.0], [2.0, 1.0], global_batch_size=10)) == 0.5
    assert float(tf.nn.compute_average_loss(tf.zeros([0]))) == 0
    assert float(tf.nn.scale_regularization_loss([1.0, 3.0])) == 4
    with pytest.raises(tf.errors.InvalidArgumentError, match="negative"):
        tf.nn.compute_average_loss([1.0], global_batch_size=-1)


def test_workers_without_a_launcher_are_told_the_command(monkeypatch):
    monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": {"worker": ["localhost:1"] * 2}}))
    with pytest.raises(RuntimeError, match="mpiexec -n 2 eagerflow run"):
        tf.distribute.MultiWorkerMirroredStrategy()


def test_a_process_alone_loads_no_mpi():
    result = run_python(
        "-c",
        "import ctypes, eagerflow as tf; tf.distribute.MultiWorkerMirroredStrategy();"
        "print(hasattr(ctypes.CDLL(None), 'MPI_Init'))",
    )
    assert result.stdout == "False\n"
