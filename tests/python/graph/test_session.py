"""Graphs and sessions as in TensorFlow 1."""

import numpy as np
import pytest
from processes import run_python

import eagerflow.compat.v1 as tf


@pytest.fixture
def session():
    with tf.Session(graph=tf.Graph()) as opened:
        yield opened


def test_fetches_keep_their_structure(session):
    x = tf.placeholder(tf.float32, [None, 2], name="x")
    fetches = {"a": (x * 2, tf.no_op()), "b": [tf.constant("s"), tf.reduce_sum(x), "x:0"]}
    result = session.run(fetches, {x: [[1, 2]]})
    assert result["a"][0].tolist() == [[2, 4]] and result["a"][1] is None
    assert result["b"][:2] == [b"s", 3] and type(result["b"][1]) is np.float32


def test_any_tensor_can_be_fed(session):
    x, gain = tf.placeholder(tf.float32, name="x"), tf.constant(2.0)
    offset = tf.placeholder_with_default(1.0, [])
    middle = x * gain
    y = middle + offset
    feeds = [{x: 3}, {"x:0": 4}, {middle: 10}, {x: 3, gain: 5}, {(x, offset): (3, 0)}]
    assert [y.eval(feed) for feed in feeds] == [7, 9, 11, 16, 6]


def test_mistakes(session):
    x = tf.placeholder(tf.float32, [None, 2], name="x")
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"feed.*'x'.*test_session.py:\d+"):
        session.run(x + 1)
    with pytest.raises(ValueError, match=r"shape \(2,\).*'x'"):
        session.run(x, {x: [1, 2]})
    for fetch in [None, 3]:
        with pytest.raises(TypeError):
            session.run(fetch)
    session.close()
    with pytest.raises(RuntimeError, match="closed"):
        session.run(x)


def test_eager_execution_has_no_placeholders_or_default_session():
    with pytest.raises(RuntimeError, match="disable_eager_execution"):
        tf.placeholder(tf.float32)
    with pytest.raises(ValueError, match="no default session"):
        tf.constant(1).eval()


def test_only_what_is_fetched_runs(session):
    count = tf.Variable(0)
    bump = tf.assign_add(count, 1)
    with tf.control_dependencies([bump]):
        after = tf.identity(count)
    maybe = tf.placeholder(tf.bool, [])
    conditional = tf.cond(maybe, lambda: tf.group(count.assign_add(10)), tf.no_op)
    assert not tf.is_variable_initialized(count).eval()
    count.initializer.run()
    assert [count.eval(), after.eval(), count.eval()] == [0, 1, 1]
    assert session.run([bump, bump, after]) == [2, 2, 2]
    assert [session.run(conditional, {maybe: m}) for m in (True, False)] == [None, None]
    assert count.eval() == count.numpy() == 12


def test_a_function_in_a_graph_runs_its_effects(session):
    count = tf.Variable(0)

    @tf.function
    def counted(x):
        count.assign_add(1)
        return x + 1

    y = counted(tf.constant(1))
    session.run(tf.global_variables_initializer())
    assert [y.eval(), y.eval(), count.eval()] == [2, 2, 2]


def test_each_session_has_its_own_variables():
    with tf.Graph().as_default():
        w = tf.Variable(tf.random_normal([3]), name="w")
        twice = tf.Variable(w.initialized_value() * 2)
        init, reset = tf.global_variables_initializer(), w.assign(tf.zeros(3))
        first, second = tf.Session(), tf.Session()
    with pytest.raises(tf.errors.FailedPreconditionError, match="'w:0'"):
        first.run(w)
    first.run(init)
    drawn = first.run(w)
    assert (first.run(twice) == 2 * drawn).all()
    with pytest.raises(tf.errors.FailedPreconditionError):
        second.run(w)
    second.run(init)
    assert (second.run(w) != drawn).all()
    second.run(reset)
    assert (first.run(w) == drawn).all() and not second.run(w).any()


def test_variable_scopes_and_collections(session):
    def layer():
        with tf.variable_scope(None, "dense"):
            return tf.get_variable("w", [2], regularizer=tf.nn.l2_loss)

    with tf.variable_scope("net", initializer=tf.constant_initializer([1, 2])) as scope:
        made = [layer(), layer()]
    with tf.variable_scope(scope, reuse=True):
        assert layer() is made[0] and layer() is made[1]
        with pytest.raises(ValueError, match="does not exist"):
            layer()
    with tf.variable_scope("net/dense"), pytest.raises(ValueError, match="already exists"):
        tf.get_variable("w", [2])
    with tf.variable_scope("net/dense", reuse=tf.AUTO_REUSE):
        assert tf.get_variable("w") is made[0]
        with pytest.raises(ValueError, match="cannot be shared"):
            tf.get_variable("w", [3])
    tf.Variable(0, trainable=False), tf.Variable(0, trainable=False)
    local = tf.Variable(1, trainable=False, collections=[tf.GraphKeys.LOCAL_VARIABLES])

    names = ["net/dense/w:0", "net/dense_1/w:0", "Variable:0", "Variable_1:0"]
    assert [v.name for v in tf.global_variables()] == names
    assert [v.name for v in tf.trainable_variables("net/dense_1")] == names[1:2]
    session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    assert (tf.losses.get_regularization_loss().eval(), local.eval()) == (5, 1)


def test_older_spellings(session):
    x = tf.constant([[1.0, 2.0], [3.0, 4.0]])
    assert tf.reduce_sum(x, reduction_indices=[1], keep_dims=True).eval().tolist() == [[3], [7]]
    assert tf.where([True, False], x, -x).eval().tolist() == [[1, 2], [-3, -4]]
    assert [tf.div(7, 2).eval(), tf.div(tf.to_float(7), 2).eval()] == [3, 3.5]
    keep = tf.placeholder(tf.float32)
    dropped = tf.nn.dropout(tf.ones(1000), keep)
    assert set(dropped.eval({keep: 0.5})) == {0, 2} and set(dropped.eval({keep: 1})) == {1}
    assert tf.losses.mean_squared_error(x, x + 2, weights=[[1], [0]]).eval() == 4
    assert (
        tf.math.log is tf.log and tf.while_loop(lambda i: i < 3, lambda i: i + 1, [0]).eval() == 3
    )


def test_disabling_eager_execution_and_the_report_at_exit(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import tensorflow.compat.v1 as tf\n"
        "from tensorflow.compat.v1.nn import relu\n"
        "tf.disable_v2_behavior()\n"
        "forgotten = tf.py_function(lambda: 1.0, [], tf.float32)\n"
        "read = relu(tf.py_function(lambda: 2.0, [], tf.float32))\n"
        "session = tf.InteractiveSession(config=tf.ConfigProto(allow_soft_placement=True))\n"
        "print(tf.executing_eagerly(), read.numpy(), read.eval(), tf.ones(3).shape[0].value)\n"
    )
    result = run_python("-m", "eagerflow", "run", script)
    assert result.stdout == "False 2.0 2.0 3\n", result.stderr
    assert result.stderr.count("never ran") == 1 and "script.py:4" in result.stderr
