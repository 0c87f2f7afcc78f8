"""Concrete functions are snapshots: traced once, with sizes that may be unknown."""

import numpy as np
import pytest

import eagerflow as tf

SCALAR = tf.TensorSpec([])
ROWS = tf.TensorSpec([None, 3])


def traced(function, *specs, **keywords):
    return tf.function(function).get_concrete_function(*specs, **keywords)


def test_tracing_runs_nothing_and_calls_run_every_effect(capsys):
    v, calls = tf.Variable(0.0), []

    def body(x):
        calls.append("traced")
        before = v * 1
        v.assign_add(x)
        tf.print("v is", v)
        tf.py_function(lambda: calls.append("ran"), [], [])
        return before

    function = traced(body, SCALAR)
    assert (float(v), calls, capsys.readouterr().err) == (0, ["traced"], "")
    assert [float(function(tf.constant(2.0))) for _ in range(3)] == [0, 2, 4]
    assert calls == ["traced"] + ["ran"] * 3
    assert capsys.readouterr().err == "v is 2\nv is 4\nv is 6\n"
    assert function.variables == (v,)


def test_sizes_that_are_known_stay_known():
    def body(x):
        batch, width = tf.shape(x)[0], tf.shape(x)[1]
        made = [
            tf.zeros([batch, width * 2]),
            tf.reshape(x, tf.stack([batch, 1, width])),
            tf.ones(tf.concat([tf.shape(x)[:1], [5]], 0)),
            tf.range(batch),
        ]
        assert [m.shape.as_list() for m in made] == [[None, 6], [None, 1, 3], [None, 5], [None]]
        return made

    function = traced(body, ROWS)
    for n in [2, 0, 5]:
        assert [m.shape for m in function(tf.ones([n, 3]))] == [(n, 6), (n, 1, 3), (n, 5), (n,)]


def test_unknown_rank():
    function = traced(
        lambda x: tf.reduce_sum(x * x) + tf.cast(tf.size(x), x.dtype), tf.TensorSpec(None)
    )
    assert [float(function(tf.ones(shape))) for shape in [[], [2], [2, 3]]] == [2, 4, 12]


def test_structures_constants_and_keywords():
    def body(batch, gain, *rest, flag=False):
        return {"sum": batch["x"] * gain + batch["y"] + rest[0], "flag": flag, "none": None}

    function = traced(body, {"x": SCALAR, "y": np.float32(0)}, 10, SCALAR, flag=True)
    assert float(function({"y": 2.0, "x": 1.0}, 10, 3.0)["sum"]) == 15
    result = function(batch=1.0, batch_1=2.0, rest=3.0)
    assert float(result["sum"]) == 15 and bool(result["flag"]) and result["none"] is None
    assert function.structured_input_signature[1] == {"flag": True}
    assert function.output_dtypes == {"sum": tf.float32, "flag": tf.bool, "none": None}
    assert "gain: 10" in str(function)
    for args in [({"x": 1.0, "y": 2.0}, 11, 3.0), ({"x": 1.0}, 10, 3.0), ()]:
        with pytest.raises(TypeError):
            function(*args)


def test_arguments_have_to_fit():
    function = traced(lambda x: x, ROWS)
    for wrong in [tf.ones([2, 4]), tf.ones([2, 3], tf.int32)]:
        with pytest.raises(
            tf.errors.InvalidArgumentError, match=r"'x' as float32 with shape \(None, 3\)"
        ):
            function(wrong)
    with pytest.raises(TypeError, match="input_signature"):
        tf.function(lambda x: x, input_signature=[ROWS]).get_concrete_function(SCALAR)
    with pytest.raises(TypeError, match="has to return tensors"):
        traced(object)


@pytest.mark.parametrize(
    "read", [bool, float, np.asarray, lambda x: x.numpy(), lambda x: [*tf.range(x)]]
)
def test_reading_an_input_names_it_the_line_and_the_way_out(read):
    with pytest.raises(TypeError, match=r"test_concrete_function.py:\d+.*'price'.*tf.cond"):
        traced(lambda price: read(price * 2), SCALAR)
    assert tf.executing_eagerly()


def test_state_is_never_frozen_but_constants_can_be_read():
    v = tf.Variable(1.0, name="gate")
    with pytest.raises(TypeError, match="gate"):
        traced(lambda: bool(v > 0))
    with pytest.raises(TypeError, match="random"):
        traced(lambda: bool(tf.random.uniform([]) > 0.5))
    assert int(traced(lambda: sum(int(i) for i in tf.range(4) * 2))()) == 12


def test_variables_made_while_tracing_persist():
    made = []

    def body():
        made.append(tf.Variable(tf.random.uniform([2]) * 0 + 1))
        return made[0].assign_add([1.0, 1.0])

    function = traced(body)
    assert [function().numpy().tolist() for _ in range(2)] == [[2, 2], [3, 3]]


def test_outer_tapes_see_inputs_variables_and_captured_tensors():
    w, c, x = tf.Variable(2.0), tf.constant(3.0), tf.constant(5.0)
    inner = traced(lambda x: x * w * c, SCALAR)

    def slopes(x):
        with tf.GradientTape() as tape:
            tape.watch([x, c])
            y = inner(x)
        return tape.gradient(y, [x, w, c])

    for call in [slopes, traced(slopes, SCALAR)]:
        assert [float(g) for g in call(x)] == [6, 15, 10]


def test_gradients_tell_equal_arguments_apart():
    function = traced(lambda x, y: tf.gradients(x * y * y, [x, y]), SCALAR, SCALAR)
    three = tf.constant(3.0)
    assert [float(g) for g in function(three, three)] == [9, 18]


def test_a_tape_in_a_graph_means_what_it_means_eagerly():
    w, unused = tf.Variable(2.0), tf.Variable(1.0)

    def body(x):
        early = x * 2
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as inner:
                inner.watch(x)
                with inner.stop_recording():
                    hidden = x + 1
                y = x**3 * early * hidden * w + tf.stop_gradient(x)
            first, of_w, none = inner.gradient(y, [x, w, unused])
        assert none is None
        return first, of_w, outer.gradient(first, x)

    x = tf.constant(1.5)
    np.testing.assert_allclose(traced(body, SCALAR)(x), body(x), rtol=1e-6)


def test_custom_gradients_are_traced_too():
    calls = []

    @tf.custom_gradient
    def clipped(x):
        y = x * x

        def gradient(upstream):
            calls.append("gradient")
            return upstream * tf.minimum(y, 10.0)

        return y, gradient

    function = traced(clipped, tf.TensorSpec([None]))
    x = tf.constant([2.0, 5.0])
    for _ in range(2):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        assert tape.gradient(y, x).numpy().tolist() == [4, 10]
    assert calls == ["gradient"]


def test_a_long_chain_is_built_run_and_freed():
    def body(x):
        for _ in range(30_000):
            x = -x
        return x

    assert float(traced(body, SCALAR)(tf.constant(2.0))) == 2


def test_jacobians_with_unknown_sizes():
    scale, unused = tf.Variable([2.0, 3.0]), tf.Variable(1.0)

    def jacobians(x):
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape(persistent=True) as tape:
                tape.watch(x)
                y = tf.sin(x) * scale
            by_row = tape.batch_jacobian(y, x)
        assert tape.jacobian(y, unused) is None
        full = tape.jacobian(y, [x, scale, unused], unconnected_gradients="zero")
        return by_row, *full, outer.gradient(by_row, x)

    traced = tf.function(jacobians).get_concrete_function(tf.TensorSpec([None, 2]))
    assert traced.structured_outputs[1].shape.as_list() == [None, 2, None, 2]
    for rows in (0, 1, 3):
        x = tf.random.stateless_normal((rows, 2), [1, 2])
        for found, expected in zip(traced(x)[:4], jacobians(x)):
            np.testing.assert_allclose(found, expected, rtol=1e-6, strict=True)
    np.testing.assert_allclose(traced(x)[4], -tf.sin(x) * scale, rtol=1e-5)
