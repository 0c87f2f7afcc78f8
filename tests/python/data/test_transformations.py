import json
from pathlib import Path

import numpy as np
import pipelines
import pytest

import eagerflow as tf

D = tf.data.Dataset
TENSORFLOWS = json.loads(Path(pipelines.__file__).with_suffix(".json").read_text())


def listed(dataset):
    return [np.asarray(element).tolist() for element in dataset]


def one_by_one(dataset):
    """The same elements, each in a chunk of its own."""
    return dataset.map(lambda x: x.numpy())


@pytest.mark.parametrize("case", pipelines.CASES)
def test_it_agrees_with_tensorflow(case):
    assert pipelines.observe(tf, case) == TENSORFLOWS[case]


@pytest.mark.parametrize(
    "transform",
    [
        lambda d: d.shuffle(100, seed=1),
        lambda d: d.shuffle(5000, seed=1).batch(7),
        lambda d: d.batch(300).unbatch().skip(1023).take(1100),
        lambda d: d.shard(7, 3),
        lambda d: d.filter(lambda x: x % 5 != 0).batch(64),
        lambda d: d.take_while(lambda x: x < 1500),
        lambda d: d.window(40, 333, 3).flat_map(lambda w: w.batch(99)),
        lambda d: D.zip(d, d.skip(5)).map(lambda a, b: a * b),
        lambda d: d.batch(9).rebatch(1000),
    ],
)
def test_elements_do_not_depend_on_how_they_travel(transform):
    numbers = D.range(2500)
    assert listed(transform(numbers)) == listed(transform(one_by_one(numbers)))


def test_shuffle_draws_from_its_buffer():
    order = listed(D.range(3000).shuffle(50))
    assert sorted(order) == list(range(3000)) != order
    assert all(number < position + 50 for position, number in enumerate(order))


def test_every_order_is_as_likely():
    orders = listed(D.range(3).shuffle(3, seed=0).repeat(1200).batch(3))
    _, counts = np.unique(orders, axis=0, return_counts=True)
    assert len(counts) == 6 and counts.min() > 150


def test_shuffle_keeps_components_together_whatever_their_shapes():
    def rows(width):
        numbers = np.arange(40) + 100 * width
        return D.from_tensor_slices((numbers.astype(str), np.tile(numbers[:, None], width)))

    mixed = list(rows(1).concatenate(rows(2)).concatenate(rows(999)).shuffle(60))
    assert len({text.numpy() for text, _ in mixed}) == 120
    assert all((row.numpy() == int(text.numpy())).all() for text, row in mixed)


def test_passes_are_reshuffled_unless_that_is_turned_off():
    anew, fixed = D.range(50).shuffle(50), D.range(50).shuffle(50, reshuffle_each_iteration=False)
    assert listed(anew) != listed(anew)
    first, second = listed(anew.repeat(2).batch(50))
    assert first != second
    assert listed(fixed.repeat(2).batch(50)) == [listed(fixed)] * 2


def test_shuffles_with_one_seed_stay_in_step():
    pairs = D.zip(D.range(99).shuffle(30, seed=4), D.range(99).shuffle(30, seed=4)).repeat(2)
    for _ in range(2):
        assert all(a == b for a, b in pairs.as_numpy_iterator())


def test_the_global_seed_fixes_all_passes_however_far_a_thread_has_run():
    def passes():
        tf.random.set_seed(3)
        dataset = one_by_one(D.range(9)).shuffle(9).repeat().prefetch(40)
        return [listed(dataset.take(12)) for _ in range(3)]

    assert passes() == passes()


def test_sampling_follows_the_weights():
    sources = [D.from_tensors(n).repeat() for n in range(3)]
    drawn = listed(D.sample_from_datasets(sources, [0.8, 0, 0.2], seed=0).take(2000))
    assert np.allclose(np.bincount(drawn) / 2000, [0.8, 0, 0.2], atol=0.03)
    weights = D.from_tensor_slices([[1.0, 0, 0], [0, 0, 1]])
    assert listed(D.sample_from_datasets(sources, weights)) == [0, 2]


def test_sampling_goes_on_or_stops_when_a_dataset_ends():
    sources = [D.range(3), D.range(100, 200)]
    assert sorted(listed(D.sample_from_datasets(sources))) == [0, 1, 2, *range(100, 200)]
    assert len(listed(D.sample_from_datasets(sources, seed=0, stop_on_empty_dataset=True))) < 40
    with pytest.raises(ValueError, match="weight"):
        D.sample_from_datasets(sources, [1, float("nan")])


def test_reduce_is_differentiable():
    weight = tf.Variable(2.0)
    with tf.GradientTape() as tape:
        total, count = D.from_tensor_slices([1.0, 3.0]).reduce(
            (0.0, 0), lambda state, x: (state[0] + weight * x, state[1] + 1)
        )
    assert (float(total), int(count), float(tape.gradient(total, weight))) == (8, 2, 4)
    with pytest.raises(TypeError, match="initial state"):
        D.range(3).reduce(0, lambda _, x: x)


def test_single_elements_and_lengths():
    assert D.range(3).batch(3).get_single_element().numpy().tolist() == [0, 1, 2]
    for count in (0, 2):
        with pytest.raises(tf.errors.InvalidArgumentError):
            D.range(count).get_single_element()
    assert len(D.range(10).batch(3)) == 4 and D.range(0)
    with pytest.raises(TypeError, match="infinite"):
        len(D.range(3).repeat())


def test_huge_arguments_reserve_nothing():
    huge = 2**63 - 1
    assert listed(D.range(3).batch(huge)) == [[0, 1, 2]]
    assert sorted(listed(D.range(3).shuffle(huge).prefetch(huge))) == [0, 1, 2]
    assert [listed(w) for w in D.range(3).window(huge, huge, huge)] == [[0]]
    assert listed(D.range(2).interleave(lambda _: D.range(2), huge)) == [0, 0, 1, 1]
    assert listed(D.range(3).shard(huge, 1)) == [1]


def test_a_pipeline_that_is_too_deep_is_refused():
    dataset = D.range(1)
    with pytest.raises(ValueError, match="too many stages"):
        for _ in range(3000):
            dataset = dataset.concatenate(D.range(1))
    assert len(listed(dataset)) == 2000


def test_a_source_copies_its_array():
    array = np.zeros(2)
    dataset = D.from_tensor_slices(array)
    array += 1
    assert listed(dataset) == [0, 0]


def test_a_variable_that_starts_as_an_element_leaves_the_dataset_alone():
    dataset = D.from_tensor_slices(np.ones((2, 3), "float32")).map(lambda x: x * 2).cache()
    variable = tf.Variable(list(dataset)[0])
    tf.function(lambda: variable.assign_add(tf.ones(3)))()
    assert listed(dataset) == [[2, 2, 2]] * 2


def test_sparse_components():
    dense = np.array([[1, 0], [0, 0], [0, 3]])
    rows = D.from_tensor_slices((tf.sparse.from_dense(dense), [7, 8, 9]))
    assert len(rows) == 3 and isinstance(rows.element_spec[0], tf.SparseTensorSpec)
    batches = rows.cache().batch(2).map(lambda x, _: tf.sparse.to_dense(x))
    assert listed(batches) == [dense[:2].tolist(), dense[2:].tolist()]
    with pytest.raises(TypeError, match="sparse"):
        rows.padded_batch(2)


def test_a_generator_may_yield_ragged_tensors():
    value = tf.ragged.constant([[1], [2, 3]])
    spec = tf.RaggedTensorSpec((2, None), tf.int32)
    dataset = D.from_generator(lambda: [value] * 2, output_signature=spec).batch(2)
    assert dataset.get_single_element().to_list() == [value.to_list()] * 2


def test_options_travel_and_merge():
    first, second = tf.data.Options(), tf.data.Options()
    first.experimental_deterministic = False
    first.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
    second.threading.private_threadpool_size = 2
    options = D.range(3).with_options(first).batch(2).with_options(second).options()
    assert options == first.merge(second) and options.deterministic is False
    assert options.experimental_distribute.auto_shard_policy == -1
    with pytest.raises(AttributeError):
        first.determinstic = True


def test_time_series_windows():
    windows = tf.keras.utils.timeseries_dataset_from_array
    batches = windows(np.arange(10.0), np.arange(10), 3, 2, 2, batch_size=2)
    assert [(x.tolist(), y.tolist()) for x, y in batches.as_numpy_iterator()] == [
        ([[0, 2, 4], [2, 4, 6]], [0, 2]),
        ([[4, 6, 8]], [4]),
    ]
    assert len(batches) == 2 and batches.element_spec[0].shape == (None, 3)
    shuffled = windows(list(range(30)), None, 2, batch_size=None, shuffle=True, start_index=5)
    assert sorted(listed(shuffled)) == [[n, n + 1] for n in range(5, 29)] != listed(shuffled)
    with pytest.raises(ValueError, match="sampling_rate"):
        windows(np.arange(9), None, 2, sampling_rate=0)
