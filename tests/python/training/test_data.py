import tracemalloc

import numpy as np
import pytest
from training.models import Recorder, X, keras, line

import eagerflow as tf

BLOCK = np.arange(120.0).reshape(5, 4, 6)


@pytest.mark.parametrize(
    "array",
    [
        BLOCK, BLOCK[::-1, 1:, ::2], BLOCK.T, BLOCK[:, :, 2:3], BLOCK[:, :0], BLOCK.astype(">f4"),
        np.broadcast_to(BLOCK[:1], BLOCK.shape), BLOCK.astype("float16"),
        BLOCK.astype("int16")[:, 1],
        BLOCK > 9, np.array(["a", "bc", ""]), BLOCK.astype("uint8")[..., ::-1],
        np.zeros(5, "u1,f8")["f1"],
    ],
)  # fmt: skip
def test_any_layout_gives_the_same_batches(array):
    model = Recorder()
    model.fit(array, np.arange(len(array)), batch_size=2, verbose=0)
    rows, order = (np.concatenate(part) for part in zip(*model.seen))
    expected = array.astype({"f": "float32", "U": "S"}.get(array.dtype.kind, array.dtype))
    assert sorted(order) == list(range(len(array))) and rows.tolist() == expected[order].tolist()
    assert rows.dtype == (object if array.dtype.kind == "U" else expected.dtype)


def test_a_stored_array_is_read_by_rows_in_increasing_order():
    class Stored:
        shape = BLOCK.shape

        def __getitem__(self, rows):
            assert len(rows) <= 3 and sorted(rows) == list(rows)
            return BLOCK[rows]

    model = Recorder()
    model.fit(Stored(), np.arange(5), batch_size=3, epochs=3, verbose=0)
    assert all(np.array_equal(rows, BLOCK[order]) for rows, order in model.seen)


def test_arrays_are_never_copied_whole():
    x, model = np.ones((2000, 1000))[:, ::2], Recorder()
    tracemalloc.start()
    model.fit(x, steps_per_epoch=1, validation_split=0.5, validation_steps=1, verbose=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10


def test_a_kept_batch_does_not_change_with_the_array():
    kept, x = [], X.copy()
    model = keras.Sequential([keras.layers.Lambda(lambda batch: kept.append(batch) or batch)])
    model.predict(x, verbose=0)
    model.predict(x, batch_size=4, verbose=0)
    x[:] = 0
    assert float(tf.reduce_min(tf.concat(kept[-3:], 0))) == 1


def test_nests_lists_and_tensors():
    model = Recorder()
    x = {"b": [[1, 2], [3, 4]], "a": [tf.constant([0.5, 1.5], tf.float64), np.arange(2)]}
    model.evaluate(x, (1.0, 2.0), sample_weight=tf.Variable([3, 4]), batch_size=1, verbose=0)
    np.testing.assert_equal(model.seen[1], ({"a": [[1.5], [1]], "b": [[3, 4]]}, [2], [4]))


def test_each_epoch_has_a_new_seeded_order():
    def orders():
        tf.random.set_seed(1)
        model = Recorder()
        model.fit(np.arange(30), epochs=2, verbose=0)
        return [batch.tolist() for batch in model.seen]

    first, second = orders()
    assert first != second and sorted(first) == sorted(second) and orders() == [first, second]


def test_a_pass_goes_on_from_epoch_to_epoch():
    model = Recorder()
    model.fit(np.arange(3), batch_size=1, epochs=3, steps_per_epoch=2, shuffle=False, verbose=0)
    assert np.concatenate(model.seen).tolist() == [0, 1, 2, 0, 1, 2]


def test_a_generator_is_read_no_further_than_needed():
    model, numbers = Recorder(), iter(range(100))
    model.fit((np.array([n]) for n in numbers), epochs=2, steps_per_epoch=3, verbose=0)
    assert np.concatenate(model.seen).tolist() == list(range(6)) and next(numbers) == 6


def test_running_out_of_data_ends_training():
    with pytest.warns(UserWarning, match="ran out of data"):
        history = line().fit(((X, X) for _ in range(3)), epochs=5, verbose=0)
    assert history.epoch == [0]


def test_a_sequence_gets_its_hooks():
    class Batches(keras.utils.Sequence):
        def __init__(self):
            self.epoch = 0
            self.num_batches = "unrelated"

        def __len__(self):
            return 3

        def __getitem__(self, index):
            return [np.float64([[index]]), np.float64([self.epoch])]

        def on_epoch_end(self):
            self.epoch += 1

    for options in ({}, {"steps_per_epoch": 3}):
        model, data = Recorder(), Batches()
        model.fit(data, epochs=2, verbose=0, workers=4, **options)
        seen = sorted((y.item(), x.item()) for x, y in model.seen)
        assert seen == [(epoch, index) for epoch in (0, 1) for index in range(3)]
        assert data.epoch == 2 and model.seen[0][0].dtype == np.float32
    assert line().predict(Batches(), verbose=0).tolist() == [[0], [1], [2]]


def test_class_weights_apply_to_any_source():
    model = Recorder()
    batch = X[:3], np.eye(3)[[2, 0, 1]], np.float32([1, 2, 3])
    model.fit(iter([batch]), class_weight={0: 10, 2: 0.5}, verbose=0)
    assert model.seen[0][2].tolist() == [0.5, 20, 3]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, X[:3]), {}, "8, 3 rows"),
        ((X[:0], X[:0]), {}, "no batches"),
        ((iter([]),), {}, "no batches"),
        ((np.float32(1), X), {}, "first axis"),
        ((None,), {}, "must be arrays"),
        ((iter([(X, X)]), X), {}, "`y` cannot"),
        ((iter([(X,) * 4]),), {}, "4 parts"),
        ((iter([(X, X)]),), {"validation_split": 0.5}, "validation_split"),
    ],
)
def test_bad_data(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        line().fit(*arguments, verbose=0, **options)
