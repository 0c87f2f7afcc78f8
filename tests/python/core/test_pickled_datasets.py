"""The loaders of CIFAR, IMDB, Reuters and Boston housing, on small files in the cache."""

import io
import os
import pickle
import tarfile

import numpy as np
import pytest

from eagerflow.keras.datasets import _files, boston_housing, cifar10, cifar100, imdb, reuters

PLANES = (np.arange(2 * 3072) % 251).astype(np.uint8).reshape(2, 3072)
TEXTS = np.fromiter([[1, 2, 9], [3], [4, 5]], object)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    monkeypatch.setattr(_files, "ORIGIN", (tmp_path / "nothing").as_uri() + "/")
    (tmp_path / "datasets").mkdir()
    return tmp_path / "datasets"


def write_archive(cache, folder, batches):
    with tarfile.open(cache / f"{folder}.tar.gz", "w:gz") as archive:
        for name, batch in batches.items():
            member, content = tarfile.TarInfo(f"{folder}/{name}"), pickle.dumps(batch, 2)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def test_cifar10_is_read_from_its_archive(cache):
    names = [*(f"data_batch_{n}" for n in range(1, 6)), "test_batch"]
    batches = {name: {b"data": PLANES, b"labels": [i, i]} for i, name in enumerate(names)}
    write_archive(cache, "cifar-10-batches-py", batches)
    (x, y), (_, y_test) = cifar10.load_data()
    assert x.shape == (10, 32, 32, 3) and x.dtype == y.dtype == np.uint8
    assert x[1, 0, 1].tolist() == PLANES[1, 1::1024].tolist()
    assert y[::2].tolist() == [[0], [1], [2], [3], [4]] and y_test.tolist() == [[5], [5]]


def test_cifar100_is_read_where_keras_unpacked_it(cache):
    folder = cache / "cifar-100-python-target" / "cifar-100-python"
    folder.mkdir(parents=True)
    batch = {b"data": PLANES, b"fine_labels": [70, 80], b"coarse_labels": [1, 2]}
    for name in ("train", "test"):
        (folder / name).write_bytes(pickle.dumps(batch, 4))
    assert cifar100.load_data()[0][1].tolist() == [[70], [80]]
    assert cifar100.load_data("coarse")[1][1].tolist() == [[1], [2]]


def test_imdb_numbers_words_as_asked(cache):
    np.savez(cache / "imdb.npz", x_train=TEXTS, y_train=[0, 1, 2], x_test=TEXTS, y_test=[0, 1, 2])
    (cache / "imdb_word_index.json").write_text('{"the": 1}')

    def by_label(**options):
        texts, labels = imdb.load_data(**options)[0]
        return texts[np.argsort(labels)].tolist()

    assert by_label(num_words=8) == [[1, 4, 5, 2], [1, 6], [1, 7, 2]]
    assert by_label(num_words=8, skip_top=5, oov_char=None, maxlen=4) == [[6], [7]]
    assert imdb.get_word_index() == {"the": 1}


def test_a_test_set_is_split_off_after_shuffling(cache):
    np.savez(cache / "boston_housing.npz", x=np.arange(10.0)[:, None], y=np.arange(10.0))
    np.savez(cache / "reuters.npz", x=TEXTS, y=[0, 1, 2])
    order = np.arange(10)
    np.random.RandomState(113).shuffle(order)
    (x, y), (_, y_test) = boston_housing.load_data()
    assert x[:, 0].tolist() == y.tolist() == order[:8].tolist() and len(y_test) == 2
    assert [len(x) for x, _ in reuters.load_data(test_split=0.3)] == [2, 1]


def test_cache_dir_replaces_the_usual_folder(cache, monkeypatch):
    np.savez(cache / "boston_housing.npz", x=np.ones((5, 13)), y=np.ones(5))
    monkeypatch.setenv("KERAS_HOME", str(cache / "elsewhere"))
    assert boston_housing.load_data(cache_dir=cache.parent)[0][0].shape == (4, 13)


def test_a_pickle_that_names_a_function_is_refused(cache):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(cache / "made"),)

    write_archive(cache, "cifar-100-python", {"train": MakesAFolder()})
    np.savez(cache / "reuters.npz", x=np.array([MakesAFolder()]), y=[0])
    for load in (cifar100.load_data, reuters.load_data):
        with pytest.raises(ValueError, match="mkdir, which is not data"):
            load()
    assert not (cache / "made").exists()
