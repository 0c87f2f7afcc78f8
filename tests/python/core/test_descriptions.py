"""DType, TensorShape and TensorSpec."""

import copy
import pickle

import numpy as np
import pytest

import eagerflow as tf


def test_dtypes_have_many_spellings():
    for spelling in ("float32", "float", float, np.float32, np.dtype("f4"), 1, tf.float32):
        assert tf.as_dtype(spelling) is tf.float32
        assert tf.float32 == spelling
    assert tf.float32 != "float64" and tf.float32 != "no such type"
    assert tf.as_dtype(np.dtype("U3")) is tf.string
    assert pickle.loads(pickle.dumps(tf.int8)) is tf.int8
    with pytest.raises(TypeError):
        tf.as_dtype("no such type")


def test_dtypes_describe_themselves():
    assert (repr(tf.half), str(tf.double)) == ("tf.float16", "<dtype: 'float64'>")
    assert (tf.int8.min, tf.uint16.max, tf.float16.max, tf.int64.size) == (-128, 65535, 65504, 8)
    assert tf.bfloat16.is_floating and tf.uint8.is_unsigned and not tf.string.is_integer
    assert tf.int32.as_numpy_dtype is np.int32


def test_a_shape_is_like_a_tuple():
    shape = tf.TensorShape([None, 3, 4])
    assert (len(shape), shape[0], shape[-1], tuple(shape)) == (3, None, 4, (None, 3, 4))
    assert shape == (None, 3, 4) and shape != [None, 3] and shape != "abc"
    assert isinstance(shape[1:], tf.TensorShape) and shape[::-1] == [4, 3, None]
    assert [1] + shape[1:] + (2,) == [1, 3, 4, 2]
    assert hash(shape) == hash((None, 3, 4))
    assert (str(shape), repr(shape)) == ("(None, 3, 4)", "TensorShape([None, 3, 4])")
    assert [size.value for size in shape.dims] == [None, 3, 4]
    assert np.zeros(shape[1:]).shape == (3, 4) and np.prod(shape[1:]) == 12
    assert pickle.loads(pickle.dumps(shape)) == copy.deepcopy(shape) == shape
    with pytest.raises(IndexError):
        shape[3]


def test_shapes_combine():
    shape = tf.TensorShape([None, 3])
    assert shape.num_elements() is None and not shape.is_fully_defined()
    assert shape.merge_with([2, None]).num_elements() == 6
    assert shape.is_compatible_with([5, 3]) and not shape.is_compatible_with([3])
    for fail in (
        lambda: shape.merge_with([2, 4]),
        lambda: shape.with_rank(3),
        lambda: shape.with_rank_at_least(3),
        lambda: shape.assert_has_rank(1),
        shape.assert_is_fully_defined,
        lambda: tf.TensorShape([-1]),
    ):
        with pytest.raises(ValueError):
            fail()


def test_a_rank_may_be_unknown():
    shape = tf.TensorShape(None)
    assert (shape.rank, shape[5], bool(shape), str(shape)) == (None, None, False, "<unknown>")
    assert (shape + [1]).rank is None and shape[1:].rank is None
    assert shape.with_rank(2).as_list() == [None, None]
    assert tf.TensorShape([]) and tf.TensorShape(3) == [3]
    for function in (len, list, tf.TensorShape.as_list):
        with pytest.raises(ValueError):
            function(shape)


def test_specifications():
    spec = tf.TensorSpec([None, 2], "int32")
    assert repr(spec) == "TensorSpec(shape=(None, 2), dtype=tf.int32, name=None)"
    assert spec.is_compatible_with(tf.constant([[1, 2]]))
    assert not spec.is_compatible_with(tf.constant([[1.0, 2.0]]))
    assert {spec} == {tf.TensorSpec((None, 2), tf.int32)}
    assert tf.TensorSpec.from_tensor(tf.constant([1.0])) == tf.TensorSpec([1])
