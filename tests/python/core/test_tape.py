"""GradientTape's Python interface, and custom gradients."""

import collections

import numpy as np
import pytest

import eagerflow as tf


def test_gradients_come_in_the_structure_of_the_sources():
    Pair = collections.namedtuple("Pair", "first second")
    x, w, unused = tf.constant(2.0), tf.Variable(3.0), tf.Variable([1.0, 1.0])
    with tf.GradientTape(persistent=True) as tape:
        tape.watch({"x": [x]})
        y = x * x * w
    found = tape.gradient(y, {"b": Pair(x, unused), "a": (w,)})
    assert (float(found["b"].first), found["b"].second, float(found["a"][0])) == (12, None, 4)
    for zero in ("zero", tf.UnconnectedGradients.ZERO):
        assert tape.gradient(y, unused, unconnected_gradients=zero).numpy().tolist() == [0, 0]
    assert tape.gradient(y, []) == []
    assert [float(each) for each in tape.gradient(y, [w, x, w, x])] == [4, 12, 4, 12]


def test_several_targets_are_summed_with_their_weights():
    w = tf.Variable(3.0, dtype=tf.float64)
    with tf.GradientTape(persistent=True) as tape:
        targets = [w * w, 5 * w]
    assert float(tape.gradient(targets, w)) == 11
    assert float(tape.gradient(targets, w, [tf.constant(2.0, tf.float64), None])) == 17


def test_a_plain_tape_is_used_once():
    w = tf.Variable(1.0)
    with tf.GradientTape() as tape:
        y = w * w
    tape.gradient(y, w)
    with pytest.raises(RuntimeError):
        tape.gradient(y, w)


def test_what_is_watched():
    w, frozen, x = tf.Variable(1.0), tf.Variable(1.0, trainable=False), tf.constant(1.0)
    with tf.GradientTape() as tape, tf.GradientTape(watch_accessed_variables=False) as manual:
        manual.watch(frozen)
        y = w * frozen * x
    assert tape.watched_variables()[0] is w
    assert [g is None for g in tape.gradient(y, [w, frozen, x])] == [False, True, True]
    assert [g is None for g in manual.gradient(y, [w, frozen, x])] == [True, False, True]
    with pytest.raises(ValueError), tf.GradientTape() as tape:
        tape.watch(np.ones(2))


def test_pausing_and_resetting():
    w = tf.Variable(2.0)
    with tf.GradientTape(persistent=True) as tape:
        forgotten = w * w
        tape.reset()
        with tape.stop_recording():
            unseen = w * w
        y = unseen * w
    assert tape.gradient(forgotten, w) is None
    assert float(tape.gradient(y, w)) == 4


def test_stop_gradient_and_identity():
    w = tf.Variable(2.0)
    with tf.GradientTape() as tape:
        y = tf.identity(w) * tf.stop_gradient(w * w)
    assert float(tape.gradient(y, w)) == 4


def test_tapes_nest():
    w = tf.Variable(2.0)
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            y = w * w * w
        slope = inner.gradient(y, w)
    assert (float(slope), float(outer.gradient(slope, w))) == (12, 12)


def test_jacobians():
    x = tf.constant([[1.0, 2.0], [3.0, 4.0]])
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = x * x
    full = tape.jacobian(y, {"x": x})["x"]
    np.testing.assert_array_equal(full, np.diag([2, 4, 6, 8]).reshape(2, 2, 2, 2))
    np.testing.assert_array_equal(tape.batch_jacobian(y, x), [np.diag([2, 4]), np.diag([6, 8])])


def test_gradients_needs_a_function_or_a_graph():
    x = tf.constant(3.0)
    slopes = tf.function(lambda x: tf.gradients([x * x], [x], grad_ys=[tf.constant(2.0)]))(x)
    assert [float(slope) for slope in slopes] == [12]
    with pytest.raises(RuntimeError, match="GradientTape"):
        tf.gradients(x * x, x)


def test_a_value_that_left_is_reported_at_the_users_line():
    w = tf.Variable(2.0)
    with tf.GradientTape() as tape:
        y = tf.constant((w * w).numpy()) * 2
    with pytest.warns(UserWarning, match=r"test_tape\.py:\d+") as warnings:
        assert tape.gradient(y, w) is None
    assert warnings[0].filename == __file__


@tf.custom_gradient
def swapped_product(x, y, *, scale=1.0):
    return {"product": x * y}, lambda upstream: (upstream * x * scale, None)


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function])
def test_a_custom_gradient_replaces_the_true_one(wrap):
    x, y = tf.Variable(2.0), tf.Variable(5.0)
    with tf.GradientTape() as tape:
        result = wrap(lambda: swapped_product(x, y, scale=3.0))()["product"]
    dx, dy = tape.gradient(result, [x, y])
    assert (float(result), float(dx)) == (10, 6)
    assert dy is None or float(dy) == 0


def test_a_custom_gradient_covers_the_variables_that_it_reads():
    class Scaler:
        w = tf.Variable(3.0)

        @tf.custom_gradient
        def apply(self, x):
            return x * self.w, lambda up, variables: (up * 10, [up * 20 for _ in variables])

    x = tf.Variable(1.0)
    with tf.GradientTape() as tape:
        y = Scaler().apply(x)
    assert [float(g) for g in tape.gradient(y, [x, Scaler.w])] == [10, 20]


def test_a_wrong_custom_gradient_is_named():
    w = tf.Variable(1.0)
    for error, function in [
        (TypeError, lambda x: (x * w, lambda up: up)),
        (ValueError, lambda x: (x * 2, lambda up: (up, up))),
        (ZeroDivisionError, lambda x: (x * 2, lambda up: 1 / 0)),
    ]:
        with pytest.raises(error):
            with tf.GradientTape() as tape:
                y = tf.custom_gradient(function)(w * 1)
            tape.gradient(y, w)


def test_a_variable_can_be_a_target():
    weight = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        square = weight * weight
    assert float(tape.gradient([square, weight], weight)) == 7
