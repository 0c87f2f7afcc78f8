"""Memory is shared through DLPack, and in no other way."""

import gc

import numpy as np
import pytest

import eagerflow as tf
from eagerflow.experimental import dlpack

DTYPES = ["bool", "float16", "float32", "float64"]
DTYPES += [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (2, 3), (0, 2)])
def test_values_cross_in_both_directions(dtype, shape):
    array = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    tensor = dlpack.from_dlpack(array.__dlpack__())
    again = dlpack.from_dlpack(dlpack.to_dlpack(tensor))
    for back in (np.from_dlpack(tensor), again.numpy(), dlpack.from_dlpack(array).numpy()):
        np.testing.assert_array_equal(back, array, strict=True)


def test_bfloat16_comes_back():
    tensor = dlpack.from_dlpack(tf.constant([1.5], "bfloat16"))
    assert tensor.dtype == tf.bfloat16 and float(tensor[0]) == 1.5


def test_dlpack_shares_memory_and_keeps_it_alive():
    array = np.zeros(1000, "float32")
    tensor = dlpack.from_dlpack(array)
    array[0] = 5
    assert float(tensor[0]) == 5
    assert np.shares_memory(np.from_dlpack(tensor), array)
    assert not np.shares_memory(np.from_dlpack(tensor, copy=True), array)
    view = np.from_dlpack(tensor + 1)
    del array, tensor
    gc.collect()
    tf.ones(1000) * 7
    assert view[:2].tolist() == [6, 1]


def test_updating_a_variable_never_writes_to_shared_memory():
    array = np.ones(1000, "float32")
    variable = tf.Variable(dlpack.from_dlpack(array))
    step = tf.function(lambda: variable.assign_add(tf.ones(1000)) is None)
    for _ in range(4):
        step()
    view = np.from_dlpack(variable.value())
    step()
    assert (array[0], view[0], float(variable[0])) == (1, 5, 6)


def test_what_cannot_be_shared_is_refused():
    used = dlpack.to_dlpack(tf.ones(2))
    dlpack.from_dlpack(used)
    for source in (used, "text", np.ones((3, 2)).T, np.ones(4)[::-1], np.ones(2, "complex64")):
        with pytest.raises(tf.errors.InvalidArgumentError, match="from_dlpack"):
            dlpack.from_dlpack(source)
    with pytest.raises(tf.errors.InvalidArgumentError, match="strings"):
        dlpack.to_dlpack(tf.constant("a"))


class WithInterface:
    def __init__(self, array):
        self.array, self.__array_interface__ = array, array.__array_interface__


class WithMethod:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, WithInterface, WithMethod])
@pytest.mark.parametrize("convert", [tf.constant, tf.convert_to_tensor, tf.identity, tf.Variable])
def test_writing_to_an_array_never_changes_a_tensor(wrap, convert):
    array = np.ones(3, "float32")
    tensor = convert(wrap(array))
    for target in (array, tensor.numpy(), np.asarray(tensor), np.array(tensor)):
        target[0] = 9
    assert tensor.numpy().tolist() == [1, 1, 1]
