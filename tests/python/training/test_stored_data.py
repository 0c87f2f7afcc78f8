"""Tables, files and sparse matrices as the data of fit, evaluate and predict."""

import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from training.models import Recorder, keras, unit

NUMBERS = np.arange(60.0).reshape(10, 6) % 7


def as_frame(array, folder):
    return pd.DataFrame(array, index=np.arange(len(array))[::-1])


def as_mixed_frame(array, folder):
    return as_frame(array, folder).astype({0: "int8", 1: "Int64", 2: "float32", 3: "category"})


def as_memory_map(array, folder):
    np.save(folder / "x.npy", array)
    return np.load(folder / "x.npy", mmap_mode="r")


def as_hdf5(array, folder):
    with h5py.File(folder / "x.h5", "w") as file:
        file["x"] = array
    return h5py.File(folder / "x.h5")["x"]


def as_sparse(kind):
    return lambda array, folder: kind(array)


SPARSE = [scipy.sparse.csr_matrix, scipy.sparse.csc_array, scipy.sparse.coo_matrix]
STORES = [as_frame, as_mixed_frame, as_memory_map, as_hdf5]
each_store = pytest.mark.parametrize("store", [*STORES, *map(as_sparse, SPARSE)])


@each_store
def test_shuffled_rows_keep_their_labels(store, tmp_path):
    model = Recorder()
    model.fit(store(NUMBERS, tmp_path), np.arange(10), 3, validation_split=0.2, verbose=0)
    rows, order = (np.concatenate(part) for part in zip(*model.seen))
    assert sorted(order) == list(range(10)) and rows.dtype == np.float32
    np.testing.assert_array_equal(rows, NUMBERS[order])


@each_store
def test_a_model_computes_on_them(store, tmp_path):
    x, sums = store(NUMBERS, tmp_path), NUMBERS.sum(1, keepdims=True)
    model = keras.Sequential([unit()])
    model.compile("sgd", "mae")
    np.testing.assert_array_equal(model.predict(x, batch_size=4, verbose=0), sums)
    np.testing.assert_array_equal(model.predict_on_batch(x), sums)
    assert model.evaluate(x, sums + 2, verbose=0) == pytest.approx(2)


@pytest.mark.parametrize("store", [*STORES, as_sparse(scipy.sparse.csr_matrix)])
def test_only_a_batch_is_in_memory_at_a_time(store, tmp_path):
    whole = np.ones((20000, 40))
    x, model = store(whole, tmp_path), Recorder()
    tracemalloc.start()
    model.fit(x, steps_per_epoch=2, verbose=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < whole.nbytes / 10


def test_a_series_is_a_column():
    table = pd.DataFrame({"size": [1.5, 2.5], "kind": ["a", "b"], "sold": [True, False]})
    model = Recorder()
    model.evaluate(dict(table[["size", "kind"]]), table["sold"], verbose=0)
    x, y = model.seen[0]
    assert (x["size"].tolist(), x["kind"].tolist()) == ([[1.5], [2.5]], [[b"a"], [b"b"]])
    assert y.tolist() == [[True], [False]]

    model = keras.Sequential([unit()])
    model.compile("sgd", "mae")
    weights = pd.Series([4, 0])
    assert model.evaluate(table["size"], table["sold"], None, 0, weights) == pytest.approx(1)


def test_a_table_of_numbers_and_text_is_refused():
    table = pd.DataFrame({"size": [1.5, 2.5], "kind": ["a", "b"]})
    with pytest.raises(ValueError, match="dict"):
        Recorder().fit(table, verbose=0)
