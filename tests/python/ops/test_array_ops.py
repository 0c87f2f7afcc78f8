"""What the op table cannot say of the creation, shape and indexing ops."""

import numpy as np
import pytest

import eagerflow as tf

Invalid = tf.errors.InvalidArgumentError

BAD_CALLS = {
    Invalid: [
        lambda x: x[2],
        lambda x: x[-3],
        lambda x: x[10**30],
        lambda x: x[0, 0, 0],
        lambda x: x[::0],
        lambda x: x[..., ...],
        lambda x: tf.zeros([-1]),
        lambda x: tf.fill([2], [1, 2]),
        lambda x: tf.range(5, 1),
        lambda x: tf.range(0, 1, 0),
        lambda x: tf.range(0.0, np.inf),
        lambda x: tf.range(0.0, np.nan),
        lambda x: tf.one_hot([0.0], 2),
        lambda x: tf.one_hot([0], -1),
        lambda x: tf.reshape(x, [4]),
        lambda x: tf.reshape(x, [4, -1]),
        lambda x: tf.reshape(x, [0, -1]),
        lambda x: tf.reshape(x, [-1, -1]),
        lambda x: tf.reshape(x, [-2, -3]),
        lambda x: tf.expand_dims(x, 3),
        lambda x: tf.squeeze(x, 0),
        lambda x: tf.ensure_shape(x, [3, None]),
        lambda x: tf.transpose(x, [0]),
        lambda x: tf.transpose(x, [0, 0]),
        lambda x: tf.transpose(x, [0, 2]),
        lambda x: tf.broadcast_to(x, [3, 3]),
        lambda x: tf.concat([], 0),
        lambda x: tf.concat([1, 2], 0),
        lambda x: tf.concat([x, x], 2),
        lambda x: tf.concat([x, x[0]], 0),
        lambda x: tf.concat([x, x[:1]], 1),
        lambda x: tf.concat([x, tf.cast(x, tf.int32)], 0),
        lambda x: tf.stack([x, x[0]]),
        lambda x: tf.unstack(x, num=3),
        lambda x: tf.split(x, 2, 1),
        lambda x: tf.split(x, [1, 1], 1),
        lambda x: tf.split(x, [4, -1], 1),
        lambda x: tf.tile(x, [2]),
        lambda x: tf.tile(x, [1, -1]),
        lambda x: tf.repeat(x, -1, 1),
        lambda x: tf.repeat(x, [1, -1], 0),
        lambda x: tf.pad(x, [[1, 1]]),
        lambda x: tf.pad(x, [[-1, 0], [0, 0]]),
        lambda x: tf.pad(x, [[2, 0], [0, 0]], "REFLECT"),
        lambda x: tf.reverse(x, [0, 0]),
        lambda x: tf.slice(x, [0, 0], [3, 1]),
        lambda x: tf.slice(x, [-1, 0], [1, 1]),
        lambda x: tf.gather(x, [-1]),
        lambda x: tf.gather(x, [2]),
        lambda x: tf.gather(x, [0.0]),
        lambda x: tf.gather(x, [[0], [0], [0]], batch_dims=1),
        lambda x: tf.gather_nd(x, [[0, 3]]),
        lambda x: tf.gather_nd(x, [[0, 0, 0]]),
        lambda x: tf.scatter_nd([[3]], [1], [3]),
        lambda x: tf.scatter_nd([[0]], [1, 2], [3]),
        lambda x: tf.tensor_scatter_nd_update(x, [[2]], x[:1]),
        lambda x: tf.math.unsorted_segment_sum(x, [0, 2], 2),
        lambda x: tf.math.unsorted_segment_sum(x, [0], 2),
        lambda x: tf.math.confusion_matrix([0, 2], [0, 0], 2),
        lambda x: tf.math.top_k(x, 4),
        lambda x: tf.sort(1.0),
        lambda x: tf.linalg.band_part(x[0], 0, 0),
    ],
    ValueError: [
        lambda x: x[True],
        lambda x: tf.zeros(None),
        lambda x: tf.zeros([None, 3]),
        lambda x: tf.reshape(x, [None, 3]),
        lambda x: tf.slice(x, [0, 0], [None, 1]),
        lambda x: tf.range(0, 300, 100, dtype=tf.uint8),
        lambda x: tf.stack([x, x], 3),
        lambda x: tf.repeat(x, [1, 2], 1),
        lambda x: tf.pad(x, [[0, 0], [0, 0]], "wrap"),
        lambda x: tf.boolean_mask(x, [True]),
        lambda x: tf.where([True], x),
        lambda x: tf.sort(x, direction="up"),
    ],
    TypeError: [
        lambda x: x[1.0],
        lambda x: x["a"],
        lambda x: x[:, 1.5:],
        lambda x: x[np.array([0, 1])],
        lambda x: x[tf.constant([1])],
        lambda x: tf.ones([2], tf.string),
        lambda x: tf.range(0, 1, 0.3, dtype=tf.int32),
        lambda x: tf.one_hot([0], 2, on_value=5, off_value=1.0),
    ],
    NotImplementedError: [lambda x: tf.linalg.diag(x, k=1)],
    tf.errors.OpError: [
        lambda x: tf.zeros([2**40, 2**40]),
        lambda x: tf.tile(x, [2**62, 1]),
        lambda x: tf.pad(x, [[2**62, 2**62], [0, 0]]),
        lambda x: tf.range(2**61),
    ],
}


@pytest.mark.parametrize(
    ("error", "call"),
    [
        pytest.param(error, call, id=f"line-{call.__code__.co_firstlineno}")
        for error, calls in BAD_CALLS.items()
        for call in calls
    ],
)
def test_bad_arguments_raise_when_the_op_is_called(error, call):
    @tf.function
    def step(x):
        with pytest.raises(error):
            call(x * 2)

    x = tf.ones([2, 3])
    with pytest.raises(error):
        call(x)
    step(x)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: tf.range(3), np.int32([0, 1, 2])),
        (lambda: tf.range(5, 1, -1.5), np.float32([5, 3.5, 2])),
        (lambda: tf.range(2, dtype=tf.float64), np.float64([0, 1])),
        (lambda: tf.range(np.int64(2)), np.int64([0, 1])),
        (lambda: tf.range(2**31, 2**31 + 1), np.int64([2**31])),
        (lambda: tf.linspace(0, 1, 3), np.float64([0, 0.5, 1])),
        (lambda: tf.linspace(0.1, 0.7, 7)[-1], np.float32(0.7)),
        (lambda: tf.linspace(0.0, 1.0, 0), np.float32([])),
        (lambda: tf.fill(2, 1), np.int32([1, 1])),
        (lambda: tf.one_hot([0], 2, on_value=5), np.int32([[5, 0]])),
        (lambda: tf.reshape(tf.zeros([0, 3, 2]), [0, -1]), np.zeros((0, 6), np.float32)),
        (lambda: tf.stack([]), np.float32([])),
        (lambda: tf.stack([1, 2.5]), np.float32([1, 2.5])),
        (lambda: tf.stack(tf.constant([[1, 2]]), 1), np.int32([[1], [2]])),
        (lambda: tf.concat([tf.constant([1], tf.int64), [2]], 0), np.int64([1, 2])),
        (lambda: tf.repeat(3, 2), np.int32([3, 3])),
        (lambda: tf.pad([1], tf.constant([[1, 0]]), constant_values=7), np.int32([7, 1])),
        (lambda: tf.constant([1, 2, 3])[: 10**30 : 10**30], np.int32([1])),
        (lambda: tf.constant([1, 2, 3])[:: -(10**30)], np.int32([3])),
        (lambda: tf.constant([1, 2, 3])[np.int64(1) :][np.array([False, True])], np.int32([3])),
        (lambda: tf.gather([[1, 2], [3, 4]], [[0], [1]], batch_dims=-1), np.int32([[1], [4]])),
        (lambda: tf.tensor_scatter_nd_update([0, 0], [[1], [1]], [5, 6]), np.int32([0, 6])),
        (lambda: tf.sort([1, np.nan, -np.inf, 0]), np.float32([-np.inf, 0, 1, np.nan])),
        (lambda: tf.math.top_k([1, 3, 3], 2, index_type=tf.int64).indices, np.int64([1, 2])),
        (lambda: tf.math.in_top_k([1, 0], [[1.0, 1], [np.nan, 0]], 1), np.array([True, False])),
    ],
)
def test_corner_cases(call, expected):
    np.testing.assert_array_equal(call().numpy(), expected, strict=True)


def test_random_slices_agree_with_numpy():
    rng = np.random.default_rng(0)
    array = rng.standard_normal((4, 5, 3)).astype(np.float32)
    x = tf.constant(array)

    def item():
        start, stop = (None if rng.random() < 0.3 else int(rng.integers(-7, 7)) for _ in range(2))
        step = int(rng.choice([-3, -1, 1, 1, 2]))
        return [int(rng.integers(-3, 3)), None, *[slice(start, stop, step)] * 3][rng.integers(5)]

    for _ in range(500):
        key = [item() for _ in range(rng.integers(4))]
        if rng.random() < 0.3:
            key.insert(rng.integers(len(key) + 1), ...)
        key = tuple(key)
        np.testing.assert_array_equal(x[key].numpy(), array[key], strict=True)

        variable, expected = tf.Variable(array), array.copy()
        expected[key] = 2 * array[key]
        variable[key].assign(2 * x[key])
        np.testing.assert_array_equal(variable.numpy(), expected)


def test_assigning_to_a_slice_broadcasts_and_keeps_earlier_reads():
    variable = tf.Variable([[1, 2], [3, 4]])
    before = variable[:]
    assert variable[:, 1].assign(0) is variable
    assert variable.numpy().tolist() == [[1, 0], [3, 0]]
    assert before.numpy().tolist() == [[1, 2], [3, 4]]
    with pytest.raises(Invalid):
        variable[0].assign([1, 2, 3])


def test_unused_parts_get_zero_gradients():
    x = tf.ones([2, 3])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.unstack(x)[1] + tf.split(x, [1, 2], 1)[0][0]
    assert tape.gradient(y, x).numpy().tolist() == [[3, 0, 0], [1, 1, 1]]


def test_a_replayed_step_follows_changing_positions():
    x = tf.reshape(tf.range(40.0), [10, 4])
    step = tf.function(lambda i: x[i] + x[i : i + 2, 1:][1, 0])
    assert [step(i).numpy()[0] for i in range(9)] == [8 * i + 5 for i in range(9)]


@pytest.mark.parametrize(
    ("body", "traced", "actual"),
    [
        (lambda x: tf.reshape(x, [tf.shape(x)[0], -1]), [None, 12], (5, 12)),
        (
            lambda x: tf.reshape(x, tf.concat([tf.shape(x)[:-1], [2, 2]], 0)),
            [None, 3, 2, 2],
            (5, 3, 2, 2),
        ),
        (lambda x: tf.zeros(tf.stack([tf.shape(x)[0], 7])), [None, 7], (5, 7)),
        (lambda x: tf.ones(tf.unstack(tf.shape(x))[::-1]), [4, 3, None], (4, 3, 5)),
        (lambda x: tf.range(tf.shape(x)[0] * 2), [None], (10,)),
        (lambda x: x[: tf.shape(x)[0] - 1, 0], [None, 4], (4, 4)),
        (lambda x: tf.tile(x, [1, tf.shape(x)[0], 2]), [None, None, 8], (5, 15, 8)),
    ],
)
def test_graphs_keep_the_sizes_that_are_known(body, traced, actual):
    def traced_body(x):
        result = body(x)
        assert result.shape == traced
        return result

    concrete = tf.function(traced_body).get_concrete_function(tf.TensorSpec([None, 3, 4]))
    assert concrete(tf.ones([5, 3, 4])).shape == actual


def test_graphs_take_an_unknown_rank():
    def body(x):
        y = tf.transpose(tf.concat([x, tf.ones_like(x)], -1))[..., None]
        return tf.shape(tf.squeeze(tf.expand_dims(y, 0), 0)), tf.rank(x), tf.size(x)

    concrete = tf.function(body).get_concrete_function(tf.TensorSpec(None))
    assert [t.numpy().tolist() for t in concrete(tf.ones([2, 3]))] == [[6, 2, 1], 2, 6]


def test_a_slice_may_be_assigned_its_own_variable():
    variable = tf.Variable(tf.range(100.0))
    flip = tf.function(lambda: variable[::-1].assign(variable))
    for _ in range(5):
        flip()
    assert variable.numpy().tolist() == list(range(99, -1, -1))
