import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import eagerflow as tf


def test_updates_leave_earlier_reads_alone():
    v = tf.Variable([1.0, 2.0])
    before = v.read_value()
    assert v.assign([3, 4]).assign_add(np.ones(2)).numpy().tolist() == [4, 5]
    assert v.assign_sub([1, 1], read_value=False) is None
    assert v.value().numpy().tolist() == [3, 4]
    assert before.numpy().tolist() == [1, 2]


def test_a_bad_update_changes_nothing():
    v = tf.Variable([1.0, 2.0])
    for error, update in [
        (ValueError, lambda: v.assign([1.0])),
        (ValueError, lambda: v.assign(tf.constant([1, 2]))),
        (tf.errors.InvalidArgumentError, lambda: v.assign_add(1.0)),
        (tf.errors.InvalidArgumentError, lambda: v.scatter_nd_update([[2]], [0.0])),
    ]:
        with pytest.raises(error):
            update()
    with pytest.raises(RuntimeError, match="assign_add"):
        v += 1
    assert v.numpy().tolist() == [1, 2]


def test_scatter():
    v = tf.Variable(np.zeros((3, 2), np.float32))
    v.scatter_nd_update([[0, 1]], [5])
    v.scatter_nd_add([[1], [1]], [[1, 1], [1, 2]])
    v.scatter_nd_sub([[2, 0]], [1])
    assert v.numpy().tolist() == [[0, 5], [2, 3], [-1, 0]]
    v.scatter_update(tf.IndexedSlices(tf.constant([[7.0, 8.0]]), tf.constant([2])))
    v.scatter_add(tf.IndexedSlices(tf.constant(1.0), tf.constant([0, 0])))
    v.scatter_sub(tf.IndexedSlices(tf.constant([[2.0, 2.0]]), tf.constant([1])))
    assert v.numpy().tolist() == [[2, 7], [0, 1], [7, 8]]


def test_construction():
    assert tf.Variable(lambda: [1, 2], dtype=tf.float64).dtype == tf.float64
    assert not tf.Variable(tf.Variable(1.0), trainable=False).trainable
    growing = tf.Variable([1], shape=[None])
    assert growing.assign([1, 2, 3]).numpy().tolist() == [1, 2, 3] and growing.shape == [None]
    for keywords in (
        {},
        {"initial_value": [1], "shape": [2]},
        {"initial_value": 1, "constraint": 1},
    ):
        with pytest.raises(ValueError):
            tf.Variable(**keywords)


def test_an_optimizer_applies_the_constraint():
    v = tf.Variable(1.0, constraint=lambda value: tf.maximum(value, 0.5))
    tf.keras.optimizers.SGD(1.0).apply_gradients([(tf.constant(2.0), v)])
    assert float(v) == 0.5


def test_names():
    with tf.name_scope("outer"), tf.name_scope("inner") as scope:
        v = tf.Variable(1.0, name="w")
        assert tf.get_current_name_scope() == "outer/inner"
    assert (scope, v.name) == ("outer/inner/", "outer/inner/w:0")
    assert repr(tf.Variable(3.0)) == "<tf.Variable 'Variable:0' shape=() dtype=float32, numpy=3.0>"


def test_the_spellings_of_keras():
    v = tf.Variable(2.0, name="w")
    assert v.path == "w"
    assert float(v.value * 2) == 4


def test_copies_are_independent():
    v = tf.Variable([1.0], trainable=False, name="w")
    v.note = ["kept"]
    assert copy.copy(v) is v
    for twin in (copy.deepcopy(v), pickle.loads(pickle.dumps(v))):
        twin.assign_add([1])
        assert (twin.name, twin.trainable, twin.note) == ("w:0", False, ["kept"])
        assert (twin.numpy()[0], v.numpy()[0]) == (2, 1)


class Tagged(tf.Variable):
    pass


class Payload:
    pass


@pytest.mark.parametrize("kind", [tf.Variable, Tagged])
def test_the_object_lasts_as_long_as_the_variable(kind):
    v = kind(1.0)
    v.payload, v.itself = Payload(), [v] if kind is Tagged else None
    payload, identity = weakref.ref(v.payload), id(v)
    with tf.GradientTape() as tape:
        v * 2
    del v
    for _ in range(2):
        gc.collect()
        (found,) = tape.watched_variables()
        assert (id(found), type(found), found.payload) == (identity, kind, payload())
        del found
    tape.reset()
    gc.collect()
    assert payload() is None


def test_an_object_that_was_never_initialised_raises():
    with pytest.raises(ValueError, match="__init__"):
        tf.Variable.__new__(tf.Variable) + 1
