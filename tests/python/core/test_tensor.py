"""Tensor as a Python object."""

import inspect
import operator
import pickle
import weakref

import numpy as np
import pytest

import eagerflow as tf

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
A = np.array([[1.0, 2.0], [3.0, 4.0]])
B = np.array([[2.0, 2.0], [1.0, 3.0]])


@pytest.mark.parametrize("name", ARITHMETIC + COMPARISONS)
def test_operators_convert_the_other_operand(name):
    op = getattr(operator, name)
    a, b = tf.constant(A, tf.float32), tf.constant(B, tf.float32)
    for x, y in [(a, b), (a, B), (A, b), (a, B.tolist()), (A.tolist(), b), (tf.Variable(a), B)]:
        result = op(x, y)
        assert result.dtype == (tf.bool if name in COMPARISONS else tf.float32)
        np.testing.assert_allclose(result, op(A, B), rtol=1e-6)
    for number in [] if name == "matmul" else [2, 2.0, np.float64(2), np.int64(2)]:
        np.testing.assert_allclose(op(a, number).numpy(), op(A, 2), rtol=1e-6)
        np.testing.assert_allclose(op(number, b).numpy(), op(2, B), rtol=1e-6)


def test_unary_and_logical_operators():
    x, flags = tf.constant([-1, 2]), tf.constant([True, False])
    results = [-x, abs(x), ~x, x & 3, ~flags, flags & True, False | flags, flags ^ flags]
    expected = [[1, -2], [1, 2], [0, -3], [3, 2], [0, 1], [1, 0], [1, 0], [0, 0]]
    assert [result.numpy().tolist() for result in results] == expected
    assert (x / 2).dtype == tf.float64


def test_dtypes_never_mix():
    integers = tf.constant([1, 2])
    with pytest.raises(TypeError):
        integers * 2.5
    with pytest.raises(tf.errors.InvalidArgumentError):
        integers + tf.constant(1.0)
    with pytest.raises(ValueError):
        integers + None


def test_equality_answers_for_none_and_for_other_shapes():
    x = tf.constant([1, 2])
    assert operator.eq(x, None) is False and operator.ne(x, None) is True
    assert not (x == [1, 2, 3]) and x != [1, 2, 3]  # noqa: SIM201
    assert 2 in x and 3 not in x


def test_equality_is_identity_in_a_graph_for_sessions():
    with tf.Graph().as_default():
        x, y = tf.Variable([1, 2]), tf.Variable([1, 2])
        assert x in [y, x] and x not in [y]


def test_an_unknown_operand_gets_its_turn():
    class Interval:
        def __radd__(self, other):
            return "reflected"

    assert tf.constant(1.0) + Interval() == "reflected"


def test_python_scalars():
    assert int(tf.constant(-1.7)) == -1
    assert int(tf.constant(2**64 - 1, tf.uint64)) == 2**64 - 1
    assert float(tf.constant(3)) == 3.0
    assert "abc"[tf.constant(1)] == "b"
    assert [bool(tf.constant(v)) for v in (0.0, [2], "", "a", np.nan)] == [0, 1, 0, 1, 1]
    with pytest.raises(ValueError):
        bool(tf.constant([1, 2]))
    for convert in (float, int, operator.index):
        with pytest.raises(TypeError):
            convert(tf.constant([1, 2]))


def test_length_and_iteration():
    x = tf.constant([[1, 2], [3, 4], [5, 6]])
    assert len(x) == 3 and x.ndim == 2
    assert [row.numpy().tolist() for row in x] == [[1, 2], [3, 4], [5, 6]]
    assert list(tf.constant([])) == []
    for function in (len, iter):
        with pytest.raises(TypeError):
            function(tf.constant(1))


@pytest.mark.parametrize(
    ("value", "text", "representation"),
    [
        (
            1.1,
            "tf.Tensor(1.1, shape=(), dtype=float32)",
            "<tf.Tensor: shape=(), dtype=float32, numpy=1.100000023841858>",
        ),
        (
            "a",
            "tf.Tensor(b'a', shape=(), dtype=string)",
            "<tf.Tensor: shape=(), dtype=string, numpy=b'a'>",
        ),
        (
            [1.0, 2.0],
            "tf.Tensor([1. 2.], shape=(2,), dtype=float32)",
            "<tf.Tensor: shape=(2,), dtype=float32, numpy=array([1., 2.], dtype=float32)>",
        ),
        (
            [[1], [2]],
            "tf.Tensor(\n[[1]\n [2]], shape=(2, 1), dtype=int32)",
            "<tf.Tensor: shape=(2, 1), dtype=int32, numpy=\n"
            "array([[1],\n       [2]], dtype=int32)>",
        ),
    ],
)
def test_printed_form(value, text, representation):
    assert str(tf.constant(value)) == text
    assert repr(tf.constant(value)) == representation


def test_formatting_shows_the_bare_value():
    assert f"{tf.constant(1.5):.2f} {tf.constant([1, 2])} {tf.constant(7):03d}" == "1.50 [1 2] 007"


def test_references_are_keys():
    x, twin = tf.constant(1), tf.constant(1)
    with pytest.raises(TypeError, match="ref"):
        hash(x)
    assert len({x.ref(), x.ref(), twin.ref()}) == 2
    assert x.ref().deref() is x
    assert weakref.ref(x)() is x
    assert tf.is_tensor(x) and tf.is_tensor(tf.Variable(1)) and not tf.is_tensor(np.ones(1))


def test_set_shape_checks():
    tf.constant([1, 2]).set_shape([None])
    with pytest.raises(ValueError):
        tf.constant([1, 2]).set_shape([3])


def test_ops_behave_as_python_functions():
    assert list(inspect.signature(tf.constant).parameters) == ["value", "dtype", "shape", "name"]
    assert tf.constant.__name__ == "constant" and tf.constant.__doc__
    assert pickle.loads(pickle.dumps(tf.constant)) is tf.constant
    assert tf.constant(name="x", **{"".join(["val", "ue"]): 2}).numpy() == 2
    for arguments, keywords in [
        ((), {}),
        ((1,), {"value": 1}),
        ((1,), {"size": 1}),
        ([1] * 40, {}),
    ]:
        with pytest.raises(TypeError, match="constant"):
            tf.constant(*arguments, **keywords)


def test_an_argument_that_is_not_implemented_raises():
    with pytest.raises(NotImplementedError, match="variable_def"):
        tf.Variable(1.0, variable_def="x")
