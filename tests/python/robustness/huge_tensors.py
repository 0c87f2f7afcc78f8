"""Every family of op on more than 2**31 elements. It takes minutes and 9 GB, so it runs on request:

    pytest tests/python/robustness/huge_tensors.py

Each test has a process of its own, since the allocator keeps what one has freed.
"""

import multiprocessing

import numpy as np
import pytest

import eagerflow as tf

ROWS, COLUMNS = 2**15 + 1, 2**16 + 8
COUNT = ROWS * COLUMNS
FAR = COUNT - 3
CHECKS = []


def check(function):
    CHECKS.append(function)
    return function


def marked():
    """Zeros, but for a 7 at FAR."""
    return tf.scatter_nd(tf.constant([[FAR]], tf.int64), tf.constant([7], tf.int8), [COUNT])


def marked_floats():
    """The same in memory that is never touched. Reductions would widen a narrower dtype."""
    array = np.zeros(COUNT, "float32")
    array[FAR] = 7
    return tf.experimental.dlpack.from_dlpack(array)


def matrix():
    return tf.reshape(marked(), [ROWS, COLUMNS])


def end(x, count=4):
    return tf.reshape(x, [-1])[-count:].numpy().tolist()


@check
def elementwise():
    x = marked()
    assert end(x + 1) == [1, 8, 1, 1]
    assert end(x > 0) == [False, True, False, False]
    assert end(tf.cast(x, tf.uint8)) == [0, 7, 0, 0]
    assert end(tf.reshape(x, [ROWS, COLUMNS]) + tf.ones([COLUMNS], tf.int8)) == [1, 8, 1, 1]


@check
def in_a_step():
    x = marked()
    assert end(tf.function(lambda: tf.maximum(x, 1) + x)()) == [1, 14, 1, 1]


@check
def reductions():
    x = tf.reshape(marked_floats(), [ROWS, COLUMNS])
    assert int(tf.reduce_sum(x)) == int(tf.reduce_max(x)) == 7
    assert end(tf.reduce_max(x, 0)) == [0, 7, 0, 0]
    assert end(tf.reduce_sum(x, 1)) == [0, 0, 0, 7]
    assert float(tf.reduce_mean(x)) == pytest.approx(7 / COUNT)


@check
def positions():
    x = marked_floats()
    assert int(tf.argmax(x)) == FAR
    assert tf.where(x > 0).numpy().tolist() == [[FAR]]
    assert int(tf.size(x, tf.int64)) == COUNT
    for in_int32 in (tf.size, tf.shape, lambda x: tf.argmax(x, output_type=tf.int32)):
        with pytest.raises(tf.errors.InvalidArgumentError):
            in_int32(x)


@check
def running_sums():
    x = marked_floats()
    assert end(tf.cumsum(x)) == [0, 7, 7, 7]


@check
def slices():
    x = marked()
    assert int(x[FAR]) == int(tf.slice(x, [FAR], [1])) == 7
    assert end(x[1:]) == [0, 7, 0, 0]
    assert end(x[1::2], 2) == [7, 0]
    assert tf.reverse(x, [0])[:4].numpy().tolist() == [0, 0, 7, 0]
    assert end(tf.split(x, [5, COUNT - 5])[1]) == [0, 7, 0, 0]


@check
def joins():
    x = marked()
    assert end(tf.concat([x, x[:1]], 0)) == [7, 0, 0, 0]
    assert end(tf.pad(x, [[3, 1]], constant_values=2)) == [7, 0, 0, 2]
    assert end(tf.roll(x, 1, 0)) == [0, 0, 7, 0]
    assert end(tf.stack(tf.split(x, 2))) == [0, 7, 0, 0]


@check
def transposition():
    assert int(tf.transpose(matrix())[-3, -1]) == 7


@check
def gathers():
    x = matrix()
    far = tf.constant([FAR], tf.int64)
    assert end(tf.gather(tf.reshape(x, [-1]), far)) == [7]
    assert end(tf.gather_nd(x, [[ROWS - 1, COLUMNS - 3]])) == [7]
    assert end(tf.gather(x, tf.range(ROWS))) == [0, 7, 0, 0]
    assert end(tf.gather(x, [COLUMNS - 3], axis=1)) == [0, 0, 0, 7]


@check
def scatters():
    x = matrix()
    place = [[ROWS - 1, COLUMNS - 1]]
    assert end(tf.tensor_scatter_nd_add(x, place, tf.constant([5], tf.int8))) == [0, 7, 0, 5]
    assert end(tf.math.unsorted_segment_sum(x[-1:], [ROWS - 1], ROWS)) == [0, 7, 0, 0]


@check
def selection():
    x = marked()
    mask = x > 0
    assert end(tf.where(mask, x, 1)) == [1, 7, 1, 1]
    assert end(tf.boolean_mask(x, mask)) == [7]


@check
def repetition():
    row = tf.cast(tf.range(COLUMNS) % 4, tf.int8)
    assert end(tf.tile(row, [ROWS])) == [0, 1, 2, 3]
    assert end(tf.broadcast_to(row, [ROWS, COLUMNS])) == [0, 1, 2, 3]
    assert end(tf.repeat(row[None], ROWS, axis=0)) == [0, 1, 2, 3]
    assert end(tf.one_hot(tf.fill([ROWS], COLUMNS - 2), COLUMNS, dtype=tf.int8)) == [0, 0, 1, 0]


@check
def random_numbers():
    x = tf.random.uniform([COUNT], seed=1)
    last = x[2**31 : 2**31 + 10_000].numpy()
    assert last.mean() == pytest.approx(0.5, abs=0.02)
    assert not np.array_equal(last, x[:10_000])
    assert float(tf.reduce_mean(x)) == pytest.approx(0.5, abs=1e-4)


@check
def products():
    x = tf.reshape(marked_floats(), [1, COUNT])
    assert end(tf.matmul(x, x, transpose_b=True)) == [49]
    x = tf.reshape(x, [ROWS, COLUMNS])
    assert end(tf.matmul(x, tf.ones([COLUMNS, 2]))) == [0, 0, 7, 7]
    assert end(tf.matmul(tf.ones([2, ROWS]), x)) == [0, 7, 0, 0]


@check
def arrays():
    array = marked().numpy()
    assert array[FAR] == 7
    assert end(tf.constant(array)) == [0, 7, 0, 0]
    assert end(tf.constant(array[::-1])[:4]) == [0, 0, 7, 0]


@check
def checkpoints():
    prefix = tf.train.Checkpoint(x=tf.Variable(marked())).write("huge")
    restored = tf.Variable(tf.zeros([COUNT], tf.int8))
    tf.train.Checkpoint(x=restored).read(prefix)
    assert end(restored) == [0, 7, 0, 0]


@pytest.mark.parametrize("function", CHECKS)
def test_huge_tensors(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    child.join()
    for path in tmp_path.iterdir():
        path.unlink()
    assert child.exitcode == 0
