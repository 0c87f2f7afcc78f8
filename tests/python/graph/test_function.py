"""tf.function runs its Python on every call, and compiling changes nothing but speed."""

import collections
import copy
import functools
import gc
import inspect
import pickle
import sys
import threading
import weakref

import numpy as np
import pytest

import eagerflow as tf

Pair = collections.namedtuple("Pair", "left right")
VECTOR = tf.TensorSpec([None], tf.float32)


@tf.function
def doubled(x):
    """Twice x."""
    return 2 * x


def test_python_runs_once_per_call_with_live_closures():
    gain, calls = [1.0], []

    @tf.function
    def scale(x):
        calls.append(float(x))
        return x * gain[0]

    results = []
    for k in range(5):
        gain[0] = k
        results.append(float(scale(tf.constant(2.0))))
    assert results == [0, 2, 4, 6, 8] and calls == [2.0] * 5


def test_values_can_be_read_and_kept():
    kept = []

    @tf.function
    def inspect_values(x):
        y = x * 2
        kept.append(y + 1)
        assert (len(y), bool(y[0] > 1), [float(e) for e in y]) == (2, True, [2.0, 4.0])
        return y * np.sum(y)

    for _ in range(4):
        assert inspect_values(tf.constant([1.0, 2.0])).numpy().tolist() == [12, 24]
    assert [k.numpy().tolist() for k in kept] == [[3, 5]] * 4


def test_variables_and_prints_keep_program_order(capsys):
    v = tf.Variable(0.0)

    @tf.function
    def count():
        tf.print(v, end=" ", output_stream=sys.stdout)
        v.assign_add(1.0)
        print("python", end=" ")
        tf.print(v * 10, end=" ", output_stream=sys.stdout)
        return v

    results = [count() for _ in range(3)]
    assert [float(r) for r in results] == [1, 2, 3]
    assert capsys.readouterr().out == "0 python 10 1 python 20 2 python 30 "


def test_variables_may_be_made_on_any_call():
    made = {}

    @tf.function
    def total(key, x):
        if key not in made:
            made[key] = tf.Variable(x * 0)
        return made[key].assign_add(x)

    assert [float(total(key, tf.constant(1.0))) for key in "aabab"] == [1, 2, 1, 3, 2]


def test_an_exception_leaves_the_writes_before_it():
    v = tf.Variable(0.0)

    @tf.function
    def look_up(index):
        v.assign_add(1.0)
        tf.gather([1.0, 2.0], index)
        v.assign_add(10.0)

    for _ in range(3):
        look_up(0)
    with pytest.raises(tf.errors.InvalidArgumentError):
        look_up(5)
    assert float(v) == 34 and tf.executing_eagerly()


def test_arrays_become_tensors_and_other_arguments_stay_themselves():
    log, options = [], {"k": 1}

    @tf.function
    def check(nested, sink, number, *, array, settings):
        assert tf.is_tensor(nested["a"].left) and nested["a"].right == 3 and tf.is_tensor(array)
        assert number == 2 and not tf.is_tensor(number) and settings is options
        sink.append(array.dtype)

    check({"a": Pair(np.ones(2), 3)}, log, 2, array=np.float32(1), settings=options)
    assert log == [tf.float32]


def test_python_results_become_tensors():
    other = object()
    result = tf.function(
        lambda: {"a": Pair(1, [2.0, None]), "b": "text", "c": np.ones(1), "d": other}
    )()
    assert result["a"].left.dtype == tf.int32 and result["a"].right[0].dtype == tf.float32
    assert result["a"].right[1] is None and result["d"] is other
    assert result["b"].numpy() == b"text" and result["c"].dtype == tf.float64


def test_input_signature_converts_arguments():
    @tf.function(input_signature=[VECTOR, {"k": tf.TensorSpec([], tf.int64)}])
    def scale(x, by, offset=1):
        return x * tf.cast(by["k"], tf.float32) + offset

    for x in [[1, 2], np.array([1.0, 2.0]), tf.Variable([1.0, 2.0])]:
        assert scale(x, {"k": 3}).numpy().tolist() == [4, 7]
    assert scale(by={"k": 1}, x=[1], offset=1).numpy().tolist() == [2]


@pytest.mark.parametrize("args", [(tf.constant([1]),), ([[1.0]],), ([1.0], 3), (), ("text",)])
def test_input_signature_rejects_arguments(args):
    with pytest.raises(TypeError):
        tf.function(lambda x, y=2: x * y, input_signature=[VECTOR])(*args)


def test_bad_options_raise():
    for options in [{"input_signature": [3]}, {"input_signature": VECTOR}, {"unheard_of": 1}]:
        with pytest.raises(TypeError):
            tf.function(lambda x: x, **options)
    with pytest.raises(TypeError):
        tf.function(3)


class Scaler:
    def __init__(self, gain):
        self.gain = tf.Variable(gain)

    @tf.function(input_signature=[VECTOR])
    def __call__(self, x):
        return doubled(x) * self.gain

    @staticmethod
    @tf.function
    def static(x):
        return x + 1

    @classmethod
    @tf.function
    def named(cls):
        return cls.__name__


def test_methods_and_nesting():
    two, three = Scaler(2.0), Scaler(3.0)
    assert [float(s([1])[0]) for s in (two, three, two)] == [4, 6, 4]
    assert float(three.__call__.get_concrete_function()(tf.ones(1))[0]) == 6
    assert int(two.static(1)) == 2 and two.named().numpy() == b"Scaler"
    assert int(tf.function(functools.partial(tf.add, 1))(2)) == 3


def test_it_looks_like_the_function():
    assert (doubled.__name__, doubled.__doc__) == ("doubled", "Twice x.")
    assert list(inspect.signature(doubled).parameters) == ["x"]
    assert list(inspect.signature(Scaler(1.0).__call__).parameters) == ["x"]
    assert doubled.python_function(2) == 4
    assert pickle.loads(pickle.dumps(doubled)) is doubled


def test_a_copy_of_an_object_calls_its_own_method():
    holder = Scaler(2.0)
    holder.step = tf.function(holder.static)
    holder.bound = holder.__call__
    twin = copy.deepcopy(holder)
    twin.gain.assign(5.0)
    assert float(twin.bound([1])[0]) == 10 and float(holder.bound([1])[0]) == 4


def test_a_cycle_through_a_function_is_collected():
    owner = Scaler(1.0)
    owner.step = tf.function(lambda owner=owner: owner.gain * 2)
    owner.step()
    alive = weakref.ref(owner)
    del owner
    gc.collect()
    assert alive() is None


def test_gradients_pass_in_both_directions():
    @tf.function
    def slope(x):
        return tf.gradients(doubled(x) ** 3, x)[0]

    for value in [1.0, 2.0, 3.0, 4.0]:
        x = tf.constant(value)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = slope(x)
        assert (float(y), float(tape.gradient(y, x))) == (24 * value**2, 48 * value)


@pytest.mark.parametrize(
    "options", [{"jit_compile": True}, {"reduce_retracing": True}, {"autograph": False}]
)
def test_compiler_options_change_nothing(options):
    assert int(tf.function(**options)(lambda x: x if x > 0 else -x)(tf.constant(-3))) == 3


def test_executing_eagerly():
    answers = {}

    def note(place):
        answers[place] = tf.executing_eagerly()

    @tf.function
    def body():
        note("function")
        tf.py_function(lambda: note("py_function"), [], [])
        with tf.init_scope():
            note("init_scope")
            tf.function(lambda: note("function in init_scope"))()
        thread = threading.Thread(target=note, args=["thread"])
        thread.start()
        thread.join()

    expected = {"py_function", "init_scope", "thread"}
    for call in [body, lambda: body.get_concrete_function()()]:
        answers.clear()
        call()
        assert len(answers) == 5 and {place for place in answers if answers[place]} == expected
    tf.config.run_functions_eagerly(True)
    try:
        body()
    finally:
        tf.config.run_functions_eagerly(False)
    assert all(answers.values())


@pytest.mark.parametrize("traced", [False, True])
def test_one_seed_pairs_ops_and_loop_iterations_differ(traced):
    @tf.function
    def draw():
        first = tf.random.uniform([], seed=5)
        second = tf.random.uniform([], seed=5)
        return first, second, tf.map_fn(lambda _: tf.random.uniform([], seed=5), tf.zeros(3))

    tf.random.set_seed(1)
    call = draw.get_concrete_function() if traced else draw
    (a, b, loop), (c, d, _) = call(), call()
    assert float(a) == float(b) != float(c) == float(d)
    assert float(loop[0]) == float(a) and len(set(loop.numpy().tolist())) == 3


def test_threads_share_a_function():
    results = {}

    def work(k):
        results[k] = [float(tf.reduce_sum(doubled(tf.ones(300) * k))) for _ in range(50)]

    threads = [threading.Thread(target=work, args=[k]) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {k: [600.0 * k] * 50 for k in range(4)}


def test_gradients_work_while_weights_slots_and_batches_are_made():
    class Rate(tf.keras.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step):
            return tf.constant(0.1)

    layer = tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")
    optimizer = tf.keras.optimizers.SGD(Rate(), momentum=0.5)

    @tf.function
    def train(batches):
        for x in batches:
            slopes = tf.gradients(layer(x), layer.weights)
            optimizer.apply_gradients(zip(slopes, layer.weights))

    train(tf.data.Dataset.from_tensors([[1.0]]).repeat(2))
    np.testing.assert_allclose(layer.kernel, [[0.75]], rtol=1e-6)
