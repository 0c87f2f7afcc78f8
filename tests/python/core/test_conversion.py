"""How Python and NumPy values become tensors, and how tensors leave."""

import collections
import copy
import pickle

import numpy as np
import pytest

import eagerflow as tf


class HasArray:
    def __array__(self, dtype=None, copy=None):
        return np.array([1, 2], np.int16)


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        (1, "int32", 1),
        (2**31, "int64", 2**31),
        ([1, -(2**40)], "int64", [1, -(2**40)]),
        ([1, 2.5], "float32", [1, 2.5]),
        ([1, True], "int32", [1, 1]),
        (((True,), (False,)), "bool", [[True], [False]]),
        ([], "float32", []),
        ([[], []], "float32", [[], []]),
        (range(3), "int32", [0, 1, 2]),
        ("é", "string", "é".encode()),
        ([b"a\0", "b"], "string", [b"a\0", b"b"]),
        (np.float64(1), "float64", 1),
        (np.int64(1), "int64", 1),
        ([np.float64(1), 2.0], "float64", [1, 2]),
        ([2.0, np.float64(1)], "float32", [2, 1]),
        ([np.int64(1), 2], "int32", [1, 2]),
        ([np.ones(2), np.ones(2)], "float64", [[1, 1], [1, 1]]),
        ([np.ones(2, np.uint8)], "int32", [[1, 1]]),
        (np.arange(6).reshape(2, 3).T, "int64", [[0, 3], [1, 4], [2, 5]]),
        (np.arange(4.0)[::-2], "float64", [3, 1]),
        (np.broadcast_to(np.float16(2), (2,)), "float16", [2, 2]),
        (np.array([1, 256], ">i4"), "int32", [1, 256]),
        (np.frombuffer(b"\0" + np.float32(3).tobytes(), np.float32, offset=1), "float32", [3]),
        (np.array(["a", "é"]), "string", [b"a", "é".encode()]),
        (np.array([[b"a"], ["b"]], object), "string", [[b"a"], [b"b"]]),
        (np.zeros((0, 2), np.uint16), "uint16", []),
        (tf.IndexedSlices([[1.0], [2.0]], [2, 2], [3, 1]), "float32", [[0], [0], [3]]),
        (HasArray(), "int16", [1, 2]),
        (tf.TensorShape([2, 3]), "int32", [2, 3]),
    ],
)
def test_a_value_gets_its_natural_dtype(value, dtype, expected):
    tensor = tf.convert_to_tensor(value)
    assert tensor.dtype == dtype
    assert np.asarray(tensor).tolist() == expected


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        (True, "float32", 1),
        (0.1, "float64", 0.1),
        (2**63, "uint64", 2**63),
        (300, "uint8", 44),
        (np.array([1.9]), "int32", [1]),
        (np.array([2, 0]), "bool", [True, False]),
        (np.float64(0.5), "float16", 0.5),
        ([], "string", []),
        ([1.00390625, 1.01171875], "bfloat16", [1, 1.015625]),
        (np.array([1.00390625, 1.01171875, np.inf]), "bfloat16", [1, 1.015625, np.inf]),
        (np.float32(3), "bfloat16", 3),
    ],
)
def test_a_value_takes_the_dtype_that_is_asked_for(value, dtype, expected):
    tensor = tf.constant(value, dtype)
    assert tensor.dtype == dtype
    assert np.asarray(tensor).tolist() == expected


@pytest.mark.parametrize(
    ("value", "dtype", "error"),
    [
        (1.0, "int32", TypeError),
        ([np.float32(1.5)], "int32", TypeError),
        (1, "bool", TypeError),
        (1, "string", TypeError),
        ("a", "float32", TypeError),
        (2**63, None, ValueError),
        (1e40, None, ValueError),
        (None, None, ValueError),
        ([1, None], None, ValueError),
        (["a", 1], None, ValueError),
        ([[1], [1, 2]], None, ValueError),
        ([1, [2]], None, ValueError),
        ([[], 1], None, ValueError),
        ([np.ones(1), np.ones(2)], None, ValueError),
        ({"a": 1}, None, ValueError),
        (np.array([1, 2], object), None, ValueError),
    ],
)
def test_a_value_that_does_not_fit_is_rejected(value, dtype, error):
    with pytest.raises(error):
        tf.constant(value, dtype)


def test_a_list_that_holds_itself_is_rejected():
    endless, with_tensor = [], [tf.constant(1)]
    endless.append(endless)
    with_tensor.append(with_tensor)
    for value in (endless, with_tensor):
        with pytest.raises((ValueError, tf.errors.OpError)):
            tf.convert_to_tensor(value)


def test_a_tensor_is_never_cast_silently():
    x = tf.constant([1.0])
    assert tf.convert_to_tensor(x) is x
    assert tf.convert_to_tensor(x, dtype_hint=tf.int32).dtype == tf.float32
    with pytest.raises(ValueError, match="float64"):
        tf.convert_to_tensor(x, tf.float64)
    with pytest.raises(TypeError):
        tf.constant(x, tf.float64)


def test_a_hint_is_used_only_if_it_fits():
    assert tf.convert_to_tensor(1, dtype_hint=tf.float64).dtype == tf.float64
    assert tf.convert_to_tensor(1.5, dtype_hint=tf.int32).dtype == tf.float32


def test_lists_of_tensors_are_stacked_and_keep_their_gradients():
    v = tf.Variable(3.0, dtype=tf.float64)
    with tf.GradientTape() as tape:
        matrix = tf.convert_to_tensor([[1, v * v], (v, 2.5)])
    assert matrix.dtype == tf.float64
    assert matrix.numpy().tolist() == [[1, 9], [3, 2.5]]
    assert float(tape.gradient(matrix, v)) == 7


def test_constant_reshapes_or_repeats():
    assert tf.constant([1, 2, 3, 4], shape=[2, 2]).numpy().tolist() == [[1, 2], [3, 4]]
    assert tf.constant(7, shape=[2]).numpy().tolist() == [7, 7]
    with pytest.raises(TypeError):
        tf.constant([1, 2], shape=[3])
    with pytest.raises(ValueError):
        tf.constant([1, 2], shape=[-1])


def test_arrays_and_tensors_share_no_memory():
    array = np.zeros(4096, np.float32)
    tensor, variable = tf.constant(array), tf.Variable(array)
    array[:] = 1
    tensor.numpy()[:] = 2
    before = variable.numpy()
    variable.assign_add(array)
    assert not tensor.numpy().any() and not before.any()
    assert (variable.numpy() == 1).all()


def test_a_scalar_leaves_as_a_scalar():
    assert type(tf.constant(1.5).numpy()) is np.float32
    assert tf.constant("a").numpy() == b"a"
    assert np.asarray(tf.constant(1), np.float64).dtype == np.float64
    assert np.array([tf.constant(1.0), tf.constant(2.0)]).tolist() == [1, 2]
    assert np.mean(tf.constant([1.0, 2.0])) == 1.5


@pytest.mark.parametrize("dtype", ["bool", "uint64", "float16", "bfloat16", "string"])
def test_pickles_and_copies_keep_the_value(dtype):
    tensor = tf.constant([b"a\0"] if dtype == "string" else [True], dtype)
    for twin in (pickle.loads(pickle.dumps(tensor)), copy.copy(tensor), copy.deepcopy(tensor)):
        assert twin.dtype == dtype
        assert twin.numpy().tolist() == tensor.numpy().tolist()


def test_containers_keep_their_classes_and_keys_through_a_function():
    Point = collections.namedtuple("Point", "x y")
    one = tf.constant(1)
    given = [Point(one, None), collections.OrderedDict(b=one, a=(one,)), {10: one, -2: one + 1}]
    result = tf.function(lambda nested: nested)(given)
    assert [type(item) for item in result] == [Point, collections.OrderedDict, dict]
    assert list(result[1]) == ["b", "a"]
    assert {key: int(value) for key, value in result[2].items()} == {10: 1, -2: 2}
