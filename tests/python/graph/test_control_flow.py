"""Control flow gives the same results eagerly, in a function and as nodes of a graph."""

import sys

import numpy as np
import pytest

import eagerflow as tf


def as_graph(function):
    def call(*values):
        tensors = [tf.convert_to_tensor(value) for value in values]
        specs = [tf.TensorSpec([None] * t.shape.rank, t.dtype) for t in tensors]
        return tf.function(function).get_concrete_function(*specs)(*tensors)

    return call


@pytest.fixture(params=[lambda f: f, tf.function, as_graph], ids=["eager", "function", "graph"])
def run(request):
    def call(function, *values):
        results = request.param(function)(*map(tf.convert_to_tensor, values))
        return tf.nest.map_structure(lambda x: np.asarray(x).tolist(), results)

    return call


def with_slope(function):
    def call(x, *others):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x, *others)
        return y, tape.gradient(y, x)

    return call


def test_cond_runs_and_differentiates_one_branch(run):
    taken = tf.Variable(0)

    def square(x):
        taken.assign_add(1)
        return x * x

    choose = with_slope(lambda x: tf.cond(x > 0, lambda: square(x), lambda: -3 * x))
    assert [run(choose, 2.0), run(choose, -2.0), int(taken)] == [(4, 4), (6, -3), 1]


def test_gradients_reach_variables_inside_nested_control_flow(run):
    w = tf.Variable(2.0)

    def body(n):
        def step(i, x):
            return i + 1, tf.cond(i % 2 == 0, lambda: x * w, lambda: x + 1)

        with tf.GradientTape() as tape:
            _, y = tf.while_loop(lambda i, x: i < n, step, [0, 1.0])
        return y, tape.gradient(y, w)

    assert run(body, 3) == (6, 5)


def test_case_and_switch_case(run):
    branches = [lambda k=k: tf.constant(k) for k in (10, 20, 30)]

    def first_true(x, **options):
        return tf.case([(x > 5, branches[0]), (x > 0, branches[1])], **options)

    assert [run(lambda x: first_true(x, default=branches[2]), x) for x in (7, 3, -1)] == [
        10,
        20,
        30,
    ]
    assert [run(lambda i: tf.switch_case(i, branches), i) for i in (0, 1, 9, -1)] == [
        10,
        20,
        30,
        30,
    ]
    assert run(lambda i: tf.switch_case(i, {0: branches[1]}, branches[0]), 1) == 10
    with pytest.raises(tf.errors.InvalidArgumentError, match="more than one"):
        run(lambda x: first_true(x, exclusive=True), 7)
    with pytest.raises(tf.errors.InvalidArgumentError, match="no default"):
        run(first_true, -1)


def test_while_loop(run):
    def count(n, **options):
        return tf.while_loop(lambda i: i < n, lambda i: i + 1, [0], **options)

    assert [run(count, 4), run(count, -1)] == [[4], [0]]
    assert run(lambda n: count(n, maximum_iterations=n - 2), 4) == [2]

    def grow(n):
        return tf.while_loop(
            lambda i, state: i < n,
            lambda i, state: (i + 1, {"v": tf.concat([state["v"], [i]], 0)}),
            (0, {"v": tf.zeros([0], tf.int32)}),
            shape_invariants=(tf.TensorShape([]), {"v": tf.TensorShape([None])}),
        )

    assert run(grow, 3) == (3, {"v": [0, 1, 2]})


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda p: tf.cond(p, lambda: (1, 2), lambda: 2), ValueError, "same structure"),
        (lambda p: tf.cond(p, lambda: 1.0, lambda: 2), TypeError, "same dtypes"),
        (lambda p: tf.cond(tf.stack([p, p]), tf.no_op, tf.no_op), ValueError, "one bool"),
        (lambda p: tf.cond(p, 1, 2), TypeError, "true_fn"),
        (
            lambda p: tf.while_loop(lambda x: p, lambda x: tf.tile(x, [2]), [tf.ones(1)]),
            ValueError,
            "shape_invariants",
        ),
        (
            lambda p: tf.while_loop(lambda x: p, lambda x: tf.cast(x, "int32"), [1.0]),
            TypeError,
            "float32",
        ),
        (
            lambda p: tf.while_loop(lambda x, y: p, lambda x, y: [x], [1, 2]),
            ValueError,
            "structure",
        ),
        (lambda p: tf.map_fn(abs, p), ValueError, "scalar"),
        (lambda p: tf.map_fn(abs, (tf.ones(2), tf.ones(3))), ValueError, "number of rows"),
    ],
)
def test_mistakes_are_found_while_tracing(build, error, message):
    with pytest.raises(error, match=message):
        tf.function(build).get_concrete_function(tf.TensorSpec([], tf.bool))


def test_a_cond_keeps_the_sizes_that_its_branches_share():
    function = tf.function(lambda p: tf.cond(p, lambda: tf.ones([2, 3]), lambda: tf.ones([4, 3])))
    assert function.get_concrete_function(tf.TensorSpec([], tf.bool)).output_shapes == [None, 3]


def test_map_fn(run):
    rows = [[1.0, 2.0], [3.0, 4.0]]
    squares = with_slope(lambda x: tf.map_fn(lambda row: tf.reduce_sum(row * row), x))
    assert run(squares, rows) == ([5, 25], [[2, 4], [6, 8]])

    def paired(x, y):
        signature = {"sum": tf.float32, "index": tf.int32}
        each = lambda pair: {"sum": pair[0] + 1, "index": pair[1]}  # noqa: E731
        return tf.map_fn(each, (x, y), fn_output_signature=signature)

    assert run(paired, [1.0, 2.0], [7, 8]) == {"sum": [2, 3], "index": [7, 8]}
    assert run(paired, tf.zeros(0), tf.zeros(0, tf.int32)) == {"sum": [], "index": []}
    assert run(lambda x: tf.map_fn(tf.square, x), tf.zeros([0, 2])) == []


def test_scan_and_folds(run):
    digits = [1.0, 2.0, 3.0]

    def append(number, digit):
        return number * 10 + digit

    assert run(with_slope(lambda x: tf.scan(append, x)), digits) == ([1, 12, 123], [111, 11, 1])
    assert run(lambda x: tf.scan(append, x, reverse=True), digits) == [321, 32, 3]
    assert run(lambda x: tf.scan(append, x, 9.0, reverse=True), digits) == [9321, 932, 93]
    assert run(lambda x: tf.scan(append, x), [4.0]) == [4]
    assert run(lambda x: tf.scan(append, x, 1.0), tf.zeros(0)) == []
    assert run(lambda x: [tf.foldl(append, x), tf.foldr(append, x, 9.0)], digits) == [123, 9321]
    fibonacci = run(lambda x: tf.scan(lambda a, _: (a[1], a[0] + a[1]), x, (0, 1)), digits)
    assert fibonacci == ([1, 1, 2], [1, 2, 3])


def test_a_loop_fills_a_tensor_array_and_is_differentiated(run):
    def powers(x, n):
        def step(i, power, array):
            return i + 1, power * x, array.write(i, power)

        start = [0, x, tf.TensorArray(tf.float32, 0, dynamic_size=True)]
        array = tf.while_loop(lambda i, *_: i < n, step, start)[2]
        assert array.element_shape == []
        return array.stack()

    assert run(with_slope(powers), 2.0, 3) == ([2, 4, 8], 17)


def test_tensor_array_methods(run):
    def body(x):
        rows = tf.TensorArray(tf.float32, tf.shape(x)[0]).unstack(x)
        sparse = tf.TensorArray(tf.float32, 3).scatter([2, 0], x)
        blocks = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x[0], [0, 2])
        return [
            rows.size(),
            rows.read(1),
            rows.gather([1, 1]),
            rows.concat(),
            sparse.stack(),
            blocks.read(1),
        ]

    assert run(body, [[1.0, 2.0], [3.0, 4.0]]) == [
        2,
        [3, 4],
        [[3, 4], [3, 4]],
        [1, 2, 3, 4],
        [[3, 4], [0, 0], [1, 2]],
        [1, 2],
    ]


@pytest.mark.parametrize("mode", [tf.function, as_graph])
def test_tensor_arrays_are_values(mode):
    def body(x):
        base = tf.TensorArray(tf.float32, 2).write(0, x)
        return [
            a.stack() for a in (base.write(1, 2.0), base.write(1, 3.0), base.write(0, 4.0), base)
        ]

    assert np.array(mode(body)(1.0)).tolist() == [[1, 2], [1, 3], [4, 0], [1, 0]]


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda a: a.write(2, 1.0).stack(), tf.errors.OutOfRangeError),
        (lambda a: a.write(0, 1.0).read(-1), tf.errors.OutOfRangeError),
        (lambda a: a.write(0, tf.constant(1)), tf.errors.InvalidArgumentError),
        (lambda a: a.write(0, [1.0]).write(1, [1.0, 2.0]), ValueError),
        (lambda a: a.unstack([1.0, 2.0, 3.0]).stack(), ValueError),
        (lambda a: a.read(0), ValueError),
        (lambda a: tf.TensorArray(tf.float32, -1).stack(), tf.errors.InvalidArgumentError),
    ],
)
def test_tensor_array_errors(run, misuse, error):
    with pytest.raises(error):
        run(lambda: misuse(tf.TensorArray(tf.float32, 2)))


def test_py_function_is_differentiated_and_numpy_function_is_not(run):
    def piecewise(x):
        return x * x if x > 0 else -x

    assert run(with_slope(lambda x: tf.py_function(piecewise, [x], tf.float32)), 3.0) == (9, 6)
    assert run(tf.py_function(Tout=[tf.float32, tf.int32])(lambda x: (x, 1)), 2.0) == [2, 1]
    through_numpy = with_slope(lambda x: tf.numpy_function(np.sort, [x], tf.float32))
    assert run(through_numpy, [2.0, 1.0]) == ([1, 2], None)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda: int("x"), tf.errors.InvalidArgumentError),
        (lambda: 1 / 0, tf.errors.UnknownError),
        (lambda: (tf.constant(1), 2.0), tf.errors.InvalidArgumentError),
        (lambda: 1.0, tf.errors.InvalidArgumentError),
    ],
)
def test_py_function_errors(run, function, error):
    with pytest.raises(error):
        run(lambda: tf.py_function(function, [], [tf.float32, tf.float32]))


def test_assert(run):
    def checked(x):
        tf.Assert(x > 0, ["x is", x])
        return x

    assert run(checked, 1) == 1
    with pytest.raises(tf.errors.InvalidArgumentError, match='"x is" -1'):
        run(checked, -1)


@pytest.mark.parametrize(
    ("inputs", "text"),
    [
        ([tf.range(10)], "[0 1 2 ... 7 8 9]"),
        (
            [tf.constant([[1.5, 2], [1e-7, 1 / 3]]), "x", 1.0, None],
            "[[1.5 2]\n [1e-07 0.333333343]] x 1.0 None",
        ),
        ([tf.ones([2, 1, 2], tf.int8)], "[[[1 1]]\n\n [[1 1]]]"),
        ([tf.range(7)[:, None]], "[[0]\n [1]\n [2]\n ...\n [4]\n [5]\n [6]]"),
        ([{"b": tf.constant("s"), "a": [tf.constant(True), "z"]}], "{'a': [1, 'z'], 'b': \"s\"}"),
        ([tf.constant("alone")], "alone"),
        (
            [tf.constant(1 / 3, tf.float64), tf.zeros([0, 2]), tf.constant(123456789.0)],
            "0.33333333333333331 [] 123456792",
        ),
    ],
)
def test_print_writes_what_tensorflow_does(capsys, inputs, text):
    tf.print(*inputs, output_stream=sys.stdout)
    assert capsys.readouterr().out == text + "\n"


def test_print_to_a_file_and_to_a_logger(tmp_path):
    lines = []
    tf.print(tf.range(7), summarize=-1, output_stream=f"file://{tmp_path}/log")
    tf.print(tf.range(7), summarize=1, output_stream=lines.append)
    assert ((tmp_path / "log").read_text(), lines) == ("[0 1 2 3 4 5 6]\n", ["[0 ... 6]"])
