"""Lines that many programs begin with, and helpers that older ones use."""

import logging

import numpy as np
import pytest

import eagerflow as tf


def test_the_logger():
    assert tf.get_logger() is logging.getLogger("tensorflow")


@pytest.mark.parametrize("how", [lambda kind: kind(), lambda kind: kind.connect("local")])
def test_a_search_for_a_tpu_ends_as_programs_expect(how):
    with pytest.raises(ValueError, match="no TPU"):
        how(tf.distribute.cluster_resolver.TPUClusterResolver)


def test_policies():
    policies = tf.keras.mixed_precision
    with pytest.raises(NotImplementedError, match="mixed_float16"):
        policies.set_global_policy("mixed_float16")
    policies.set_global_policy(policies.Policy("float64"))
    try:
        assert policies.global_policy().name == tf.keras.layers.Dense(1).dtype == "float64"
    finally:
        policies.set_global_policy("float32")
    assert policies.Policy().name == "float32"


def test_a_backend_function_reads_inner_tensors():
    inputs = tf.keras.Input((2,))
    hidden = tf.keras.layers.Rescaling(2)(inputs)
    outputs = tf.keras.layers.Rescaling(3)(hidden)
    ones = np.ones((1, 2))
    found = tf.keras.backend.function([inputs], [hidden, outputs])([ones])
    assert [array.tolist() for array in found] == [[[2, 2]], [[6, 6]]]
    assert tf.keras.backend.function(inputs, hidden)(ones).tolist() == [[2, 2]]


def test_a_moving_average():
    weight, average = tf.Variable(1.0), tf.train.ExponentialMovingAverage(0.75)
    average.apply([weight])
    weight.assign(5.0)
    average.apply([weight])
    assert float(average.average(weight)) == 2


def test_a_moving_average_in_a_session():
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        weight = tf.Variable(1.0, name="weight")
        average = tf.train.ExponentialMovingAverage(0.75, num_updates=tf.constant(0))
        with tf.control_dependencies([weight.assign_add(10.0)]):
            update = average.apply()
        session.run(v1.global_variables_initializer())
        session.run(update)
        assert session.run([weight, average.average(weight)]) == pytest.approx([11, 10])
        assert average.variables_to_restore()["weight/ExponentialMovingAverage"] is weight


def test_a_missing_gradient_is_explained():
    with pytest.raises(ValueError, match="If it is a gradient"):
        tf.reduce_mean(None)


@pytest.mark.parametrize("position", [-1, 6])
def test_a_position_outside_its_shape(position):
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.unravel_index([position], [2, 3])


def test_positions_that_do_not_fit_their_dtype():
    assert int(tf.argmax(tf.range(2**15), output_type=tf.int16)) == 2**15 - 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="do not fit in int16"):
        tf.argmax(tf.range(2**15 + 1), output_type=tf.int16)
