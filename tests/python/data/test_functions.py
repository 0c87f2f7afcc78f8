"""What a function that is handed to a dataset sees, and how it is run."""

import functools
import gc
import math
import random
import types
import weakref

import numpy as np
import pytest
from processes import run_python

import eagerflow as tf

D = tf.data.Dataset
OFFSET = 0
CALLS = 0
SETTINGS = types.ModuleType("settings")
SETTINGS.scale = 2
WEIGHTS = tf.constant([1.0, 2.0, 3.0])


def listed(dataset):
    return [np.asarray(element).tolist() for element in dataset]


def explained(dataset):
    return dataset._explanation()[0]


def add_offset(x):
    return x + OFFSET


def add_offset_to_value(x):
    return int(add_offset(x))


def count_and_add(x):
    global CALLS
    CALLS += 1
    return x + OFFSET + 100 * CALLS


def power(x, exponent):
    return x if exponent == 1 else x * power(x, exponent - 1)


class Shifter:
    def shift(self, x):
        return x + OFFSET


def swallow_the_read(x):
    try:
        return tf.fill((), float(x[0]))
    except TypeError:
        return -1.0


@pytest.mark.parametrize(
    "function",
    [
        add_offset,
        add_offset_to_value,
        lambda x: add_offset(x),
        lambda x, add=add_offset: add(x),
        functools.partial(add_offset),
        tf.function(add_offset),
        Shifter().shift,
        lambda x: sum(x + OFFSET for _ in range(1)),
    ],
)
def test_globals_are_those_of_the_moment(function, monkeypatch):
    dataset = D.range(2)
    for offset in (1, 10):
        monkeypatch.setitem(globals(), "OFFSET", offset)
        dataset = dataset.map(function)
    monkeypatch.setitem(globals(), "OFFSET", 1000)
    assert listed(dataset) == [11, 12]


def test_every_transformation_binds_early():
    k = 2
    datasets = [
        D.range(5).filter(lambda x: int(x) < k),
        D.range(5).take_while(lambda x: x < k),
        D.range(1).flat_map(lambda _: D.range(k)),
        D.range(1).interleave(lambda _: D.range(k)),
        D.range(2, 4).scan(0, lambda state, x: (state, x - k)),
    ]
    k = 4
    assert [listed(dataset) for dataset in datasets] == [[0, 1]] * 5


def test_a_global_that_the_function_assigns_stays_live(monkeypatch):
    monkeypatch.setitem(globals(), "CALLS", 0)
    dataset = D.range(2).map(count_and_add)
    monkeypatch.setitem(globals(), "OFFSET", 50)
    assert listed(dataset) == [100, 201] and CALLS == 2
    monkeypatch.setitem(globals(), "CALLS", 6)
    assert listed(dataset) == [700, 801] and CALLS == 8


def test_a_nonlocal_that_a_helper_assigns_stays_live():
    calls = 0

    def count():
        nonlocal calls
        calls += 1

    assert listed(D.range(3).map(lambda _: count() or calls)) == [1, 2, 3] and calls == 3


def test_a_name_that_is_defined_later_is_found():
    dataset = D.range(2).map(lambda x: x + later)
    later = 5
    assert listed(dataset) == [5, 6]


def test_nothing_that_can_change_is_frozen(monkeypatch):
    items, array, variable, holder = [1], np.ones((), "int64"), tf.Variable(np.int64(1)), Shifter()
    holder.value = 1

    def helper(x):
        return x + helper.value

    helper.value = 1
    monkeypatch.setattr(SETTINGS, "scale", 1)
    functions = [
        lambda x: x + items[0],
        lambda x: x + array,
        lambda x: x + variable,
        lambda x: x + holder.value,
        lambda x: x + SETTINGS.scale,
        lambda x, items=items: x + items[0],
        functools.partial(lambda items, x: x + items[0], items),
        helper,
    ]
    iterators = [iter(D.range(2).map(function)) for function in functions]
    assert [int(next(iterator)) for iterator in iterators] == [1] * 8
    items[0] = array[...] = holder.value = SETTINGS.scale = helper.value = 7
    variable.assign(7)
    assert [int(next(iterator)) for iterator in iterators] == [8] * 8


def test_an_impure_function_runs_once_for_each_element_that_is_used():
    seen = []
    dataset = D.range(1000).map(lambda x: seen.append(int(x)) or x).batch(2).map(lambda x: x * 2)
    assert not seen
    assert listed(dataset.take(2)) == [[0, 2], [4, 6]] and seen == [0, 1, 2, 3]


MANY = "on many elements at once"


@pytest.mark.parametrize(
    ("function", "verdict"),
    [
        (lambda x: x, MANY),
        (lambda x: tf.cast(x, tf.float64) / 255 + math.pi, MANY),
        (lambda x: tf.where(x > 4, x * WEIGHTS, -x[0]), MANY),
        (lambda x: x[:, None] * x[::-1] + x[..., -1], MANY),
        (lambda x: tf.reshape(x, (3, 1)) + tf.ones((2, 1, 2)), MANY),
        (lambda x: tf.one_hot(tf.cast(x, np.int32) % 4, 4, axis=0), MANY),
        (lambda x: tf.one_hot(tf.cast(x[1], "int64"), 5), MANY),
        (lambda x: 7, MANY),
        (lambda x: power(x, 3), MANY),
        (functools.partial(power, exponent=2), MANY),
        (tf.function(lambda x: tf.nn.relu(x - 5)), MANY),
        (tf.math.sin, MANY),
        (lambda x: x - tf.reduce_mean(x), "once for each element"),
        (lambda x: tf.stack([x[i] for i in range(len(x))]), MANY),
        (lambda x: tf.cond(x[0] > 3, lambda: x, lambda: -x), "once for each element"),
        (lambda x: x[tf.cast(x[0], tf.int32) % 3], "once for each element"),
        (lambda x: x if x[0] > 3 else -x, "reads a value at"),
        (lambda x: x.numpy() * 2, "reads a value at"),
        (lambda x: np.sqrt(x), "uses `np.sqrt`"),
        (lambda x: x + 0 * random.random(), "uses `random.random`"),
        (lambda x: len(f"{x}"), "formats a string"),
        (lambda x: len("%s" % x), "may format a string"),  # noqa: UP031
        (lambda x: len(str(x)), "uses `str`"),
        (lambda x: x + tf.Variable(1.0), "uses `tf.Variable`"),
        (swallow_the_read, "has a `try`"),
        (lambda x: swallow_the_read(x), "`swallow_the_read` has a `try`"),
    ],
)
def test_a_graph_gives_what_the_function_gives(function, verdict):
    rows = np.arange(15, dtype="float32").reshape(5, 3)
    dataset = D.from_tensor_slices(rows).map(function)
    assert listed(dataset) == listed(function(tf.constant(row)) for row in rows)
    assert verdict in explained(dataset)
    assert ("runs as Python" in explained(dataset)) == ("element" not in verdict)


def test_ops_are_known_under_tensorflows_name(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import tensorflow as tf\n"
        "from tensorflow.math import sin\n"
        "tf.explain(tf.data.Dataset.range(3).map(lambda x: sin(tf.cast(x, tf.float32))))\n"
    )
    assert MANY in run_python("-m", "eagerflow", "run", script).stdout


def test_debug_mode_runs_pure_functions_as_python(monkeypatch):
    monkeypatch.setattr("eagerflow.data._functions.Handed.debugging", False)
    tf.data.experimental.enable_debug_mode()
    assert "runs as Python" in explained(D.range(3).map(lambda x: x))


def test_shapes_are_real():
    batches = D.range(10).batch(4)
    assert listed(batches.map(lambda x: x.shape[0] == 4)) == [True, True, False]
    lengths = D.range(50).map(lambda n: tf.range(n))
    assert listed(lengths.map(lambda x: x.shape[0] or -1)) == [-1, *range(1, 50)]
    sums = lengths.map(tf.reduce_sum)
    assert listed(sums) == [sum(range(n)) for n in range(50)] and "Python" not in explained(sums)


def test_a_pure_function_after_an_impure_one_is_still_a_graph(capsys):
    dataset = D.range(3).map(lambda x: np.float32(x)).map(lambda x: x * 2)
    assert listed(dataset) == [0, 2, 4]
    tf.explain(dataset)
    assert "runs as a graph" in capsys.readouterr().out.splitlines()[-1]


def test_ops_with_effects_run_for_each_element(capsys):
    dataset = D.range(3).map(lambda x: (tf.print(x), x)[1])
    assert listed(dataset.take(2)) == [0, 1] and "graph" in explained(dataset)
    assert capsys.readouterr().err == "0\n1\n"


def test_a_function_that_reads_values_sees_only_real_ones(capsys):
    def halvings(n):
        tf.print(n)
        count = 0
        while n != 1:
            n, count = n // 2, count + 1
        return count

    assert listed(D.range(7, 9).map(halvings)) == [2, 3]
    assert capsys.readouterr().err == "7\n8\n"


def test_executing_eagerly_is_false_only_in_transformations():
    def witness(_):
        inner = tf.py_function(lambda: tf.executing_eagerly(), [], tf.bool)
        return tf.stack([tf.executing_eagerly(), inner])

    assert listed(D.range(3).map(witness).prefetch(1)) == [[False, True]] * 3
    assert listed(D.from_generator(lambda: [tf.executing_eagerly()], tf.bool)) == [True]


def test_the_spec_of_a_function_that_reads_values_comes_from_its_results():
    dataset = D.range(20).shuffle(20, seed=1).map(lambda n: np.zeros((int(n), 3), "float32"))
    assert dataset.batch(1).element_spec == tf.TensorSpec((None, None, 3))
    assert [len(x) for x in dataset] == listed(D.range(20).shuffle(20, seed=1))


def noise(seed=None):
    return tf.random.uniform((), seed=seed)


def as_python(function):
    impure = []
    return lambda x: impure or function(x)


@pytest.mark.parametrize("how", [lambda function: function, as_python])
def test_seeds_in_a_map(how):
    def draws(_):
        return tf.stack([noise(5), noise(5), noise(), noise(), *[noise(6) for _ in range(2)]])

    dataset = D.range(4).map(how(draws))
    rows = np.array(listed(dataset.repeat(2)) + listed(dataset))
    assert (rows[:, 0] == rows[:, 1]).all()
    assert len(np.unique(rows[:, 1:])) == rows[:, 1:].size


def test_draws_are_the_same_as_a_graph_as_python_and_in_parallel():
    def draws(_):
        return tf.stack([noise(), *[noise(6) for _ in range(2)]])

    def run(function, calls):
        tf.random.set_seed(1)
        return listed(D.range(30).map(function, calls))

    assert run(draws, None) == run(as_python(draws), None) == run(as_python(draws), 4)


def test_an_image_and_its_mask_are_flipped_together():
    def augment(image):
        flip = tf.image.random_flip_left_right
        return tf.stack([flip(image, seed=1), flip(image, seed=1)])

    dataset = D.from_tensors([[[0], [1]]]).repeat(30).map(augment, tf.data.AUTOTUNE)
    corners = np.array(listed(dataset))[:, :, 0, 0, 0]
    assert set(map(tuple, corners)) == {(0, 0), (1, 1)} and "graph" in explained(dataset)


def test_two_maps_agree_only_if_they_share_a_seed():
    def pairs(seed):
        maps = [D.range(5).map(lambda _: noise(seed)) for _ in range(2)]
        return np.array(listed(D.zip(*maps).repeat(2)))

    assert (np.diff(pairs(3)) == 0).all() and (np.diff(pairs(None)) != 0).all()


def test_nested_datasets_draw_anew_for_each_element():
    dataset = D.range(4).flat_map(lambda _: D.range(3).map(lambda _: noise(1)))
    assert len(set(listed(dataset) + listed(dataset))) == 24


def test_a_dataset_whose_function_refers_to_it_is_collected():
    class Owner:
        def __init__(self):
            self.dataset = D.from_generator(self.numbers, tf.int32).map(self.double)
            self.iterator = iter(self.dataset)

        def numbers(self):
            yield from range(9)

        def double(self, x):
            return 2 * x

    owner = Owner()
    assert [int(next(owner.iterator)) for _ in range(2)] == [0, 2]
    reference = weakref.ref(owner)
    del owner
    gc.collect()
    assert reference() is None


def test_an_iterator_keeps_its_functions_alive():
    iterator = iter(D.range(2).flat_map(lambda n: D.range(3).map(lambda x: int(x) + int(n))))
    next(iterator)
    gc.collect()
    assert listed(iterator) == [1, 2, 1, 2, 3]
