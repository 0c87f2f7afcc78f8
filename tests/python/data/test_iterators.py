"""Errors, threads, caches and the consumers of datasets."""

import itertools
import textwrap
import threading
import time
import traceback

import numpy as np
import pytest
from processes import run_python

import eagerflow as tf

D = tf.data.Dataset
AUTOTUNE = tf.data.AUTOTUNE


def listed(dataset):
    return [np.asarray(element).tolist() for element in dataset]


def outcomes(dataset):
    iterator, seen = iter(dataset), []
    while True:
        try:
            seen.append(np.asarray(next(iterator)).tolist())
        except StopIteration:
            return seen
        except Exception as error:
            seen.append(type(error).__name__)


def fail_at_three(x):
    return {3: {}}.get(int(x), {"found": x})["found"]


def slowly(x):
    time.sleep(0.002 * (int(x) % 3))
    return x


def run_program(text):
    preamble = "import os, signal, threading, time, eagerflow as tf\nD = tf.data.Dataset\n"
    result = run_python("-c", preamble + textwrap.dedent(text))
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize("calls", [None, 1, 4, AUTOTUNE])
@pytest.mark.parametrize("ahead", [0, 2, AUTOTUNE])
def test_order_is_kept_and_an_error_takes_its_elements_place(calls, ahead):
    dataset = D.range(9).map(lambda x: fail_at_three(slowly(x)), calls).prefetch(ahead)
    assert outcomes(dataset) == [0, 1, 2, "KeyError", 4, 5, 6, 7, 8]


def test_an_error_among_many_elements_at_once_takes_only_its_own_place():
    seen = outcomes(D.range(3000).map(lambda x: x + 0 // (x - 1500)))
    assert seen == [*range(1500), "InvalidArgumentError", *range(1501, 3000)]


def test_zipped_datasets_stay_in_step_after_an_error():
    pairs = D.zip(D.range(5), D.range(5).map(fail_at_three), D.range(5))
    assert outcomes(pairs)[3:] == ["KeyError", [4, 4, 4]]


def test_the_traceback_reaches_the_users_line():
    def numbers():
        yield from map(fail_at_three, range(5))

    with pytest.raises(KeyError) as caught:
        list(D.range(5).map(fail_at_three, 2).prefetch(2))
    assert traceback.extract_tb(caught.tb)[-1].name == "fail_at_three"
    with pytest.raises(tf.errors.UnknownError) as caught:
        list(D.from_generator(numbers, tf.int32).prefetch(2))
    assert traceback.extract_tb(caught.value.__cause__.__traceback__)[-1].name == "fail_at_three"


def test_stop_iteration_in_a_function_does_not_end_the_loop_silently():
    empty = iter(())
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(D.range(3).map(lambda _: next(empty)))


def test_parallel_calls_overlap():
    barrier = threading.Barrier(3, timeout=10)
    dataset = D.range(7).map(lambda x: (int(x) and barrier.wait(), x)[1], num_parallel_calls=3)
    assert listed(dataset) == list(range(7))


def test_prefetch_runs_ahead_by_its_buffer_and_stops_with_its_iterator():
    made, threads, full, closed = [], set(), threading.Event(), threading.Event()

    def numbers():
        try:
            for n in itertools.count():
                made.append(n)
                threads.add(threading.get_ident())
                if n == 3:
                    full.set()
                yield n
        finally:
            closed.set()

    iterator = iter(D.from_generator(numbers, tf.int32).prefetch(3))
    next(iterator)
    assert full.wait(10) and len(threads) == 2
    del iterator
    assert closed.wait(10) and made == [0, 1, 2, 3]


def test_autotune_moves_slow_work_to_a_thread():
    threads = set()

    def note(x):
        threads.add(threading.get_ident())
        time.sleep(0.001)
        return x

    assert listed(D.range(6).map(note).prefetch(AUTOTUNE)) == list(range(6)) and len(threads) == 2


def test_threads_share_an_iterator():
    iterator, seen = iter(D.range(60).map(slowly)), []
    threads = [threading.Thread(target=lambda: seen.extend(map(int, iterator))) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(seen) == list(range(60))


def test_a_function_cannot_read_its_own_iterator():
    holder = []
    holder.append(iter(D.range(3).map(lambda _: next(holder[0]))))
    with pytest.raises(tf.errors.FailedPreconditionError):
        next(holder[0])


def test_a_cache_is_only_read_after_a_whole_pass():
    calls, broken = [], [3]

    def load(x):
        calls.append(int(x))
        return 1 // 0 if int(x) in broken else x

    dataset = D.range(5).map(load).cache()
    assert listed(dataset.take(2)) == [0, 1]
    assert outcomes(dataset) == [0, 1, 2, "ZeroDivisionError", 4]
    broken.clear()
    calls.clear()
    assert listed(dataset.take(5)) == listed(dataset) == calls == [0, 1, 2, 3, 4]


def test_a_generator_object_goes_on_in_the_next_pass():
    numbers = (n for n in range(9))
    dataset = D.from_generator(lambda: numbers, tf.int32).take(2)
    assert [listed(dataset), listed(dataset)] == [[0, 1], [2, 3]]


def test_a_position_can_be_restored_in_an_equal_pipeline():
    def pipeline():
        return D.range(20).shuffle(9).map(lambda x: tf.random.normal(())).repeat(2).batch(3)

    original, restored = iter(pipeline()), iter(pipeline())
    listed(itertools.islice(original, 8))
    restored._restore(original._position())
    assert listed(restored) == listed(original) != []


def test_get_next():
    iterator = iter(D.range(2))
    assert int(iterator.get_next()) == 0 and int(iterator.get_next_as_optional().get_value()) == 1
    assert not iterator.get_next_as_optional().has_value()
    with pytest.raises(tf.errors.OutOfRangeError):
        iterator.get_next()


def test_datasets_inside_functions():
    @tf.function
    def total(x):
        result = 0.0
        for row in D.from_tensor_slices(x * 2).map(lambda row: row + 1).batch(2):
            result += tf.reduce_sum(row)
        return result

    assert [float(total(tf.ones(3) * k)) for k in (1, 2, 3)] == [9, 15, 21]
    iterator = iter(D.range(9))
    concrete = tf.function(lambda: next(iterator) * 2).get_concrete_function()
    assert [int(concrete()) for _ in range(3)] == [0, 2, 4]


def test_sessions_fetch_from_iterators():
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        one_shot = v1.data.make_one_shot_iterator(D.range(3).map(lambda x: (x, x * 2))).get_next()
        assert [session.run(one_shot) for _ in range(3)] == [(0, 0), (1, 2), (2, 4)]
        with pytest.raises(tf.errors.OutOfRangeError):
            session.run(one_shot)

        fed = v1.placeholder(tf.float32, (None, 2))
        dataset = v1.data.Dataset.from_tensor_slices(fed).map(lambda x: x + 1).batch(2)
        iterator = dataset.make_initializable_iterator()
        batch = iterator.get_next()
        assert batch.shape == v1.data.get_output_shapes(dataset) == (None, 2)
        with pytest.raises(tf.errors.FailedPreconditionError):
            session.run(batch)
        for value in (1, 5):
            session.run(iterator.initializer, {fed: np.full((3, 2), value)})
            assert session.run(batch).tolist() == [[value + 1] * 2] * 2


def test_fit_evaluate_and_predict_agree_with_arrays():
    x = np.random.default_rng(0).random((50, 3))
    y = x.sum(1, keepdims=True)
    dataset = D.from_tensor_slices((x, y)).batch(16).prefetch(AUTOTUNE)

    def run(*data, **options):
        tf.keras.utils.set_random_seed(0)
        model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        history = model.fit(*data, epochs=2, verbose=0, **options).history
        score = model.evaluate(*data, verbose=0)
        return [*history["loss"], score, *model.predict(data[0], verbose=0).ravel()]

    assert np.allclose(run(dataset), run(x, y, batch_size=16, shuffle=False), rtol=1e-5)


def test_fit_goes_through_an_endless_dataset_across_epochs():
    seen = []

    class Witness(tf.keras.Model):
        def train_step(self, data):
            seen.append(int(data[0]))
            return {}

    model = Witness()
    model.compile()
    model.fit(D.range(3).repeat().batch(1), steps_per_epoch=2, epochs=3, verbose=0)
    assert seen == [0, 1, 2, 0, 1, 2]


def test_threads_end_with_their_iterator_and_exit_is_clean():
    run_program("""
        def slow(x):
            time.sleep(0.001)
            return x
        dataset = D.counter().map(slow, 4).prefetch(2)
        iterator = iter(dataset)
        before = len(os.listdir("/proc/self/task"))
        [next(iterator) for _ in range(9)]
        assert len(os.listdir("/proc/self/task")) == before + 5
        del iterator
        while len(os.listdir("/proc/self/task")) > before:
            time.sleep(0.001)
        busy = iter(D.counter().map(slow, 4).prefetch(10**6))
        endless = iter(D.counter().map(lambda x: int(x)).filter(lambda x: x < 1).prefetch(1))
        [next(busy), next(busy), next(endless)]
    """)


def test_a_forked_child_goes_on_with_a_live_iterator():
    output = run_program("""
        import warnings; warnings.simplefilter("ignore")
        iterator = iter(D.range(9).map(lambda x: int(x), 2).prefetch(2))
        [next(iterator) for _ in range(5)]
        if child := os.fork():
            assert os.waitpid(child, 0)[1] == 0
        print([int(x) for x in iterator])
    """)
    assert output == "[5, 6, 7, 8]\n" * 2


def test_ctrl_c_ends_any_wait():
    output = run_program("""
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        nothing_more = D.counter().filter(lambda x: x < 1)
        for dataset in (
            nothing_more,
            nothing_more.ignore_errors(),
            D.counter().map(lambda x: int(x), 2).filter(lambda x: x < 1).prefetch(1),
            D.range(3).repeat().skip(2**62),
        ):
            signal.setitimer(signal.ITIMER_REAL, 0.03)
            try:
                [x for x in dataset]
            except KeyboardInterrupt:
                print("stopped")
    """)
    assert output == "stopped\n" * 4
