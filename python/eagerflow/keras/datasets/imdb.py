"""IMDB: 50,000 reviews of films, each positive or negative."""

import os

import numpy as np

from eagerflow.keras.datasets._examples import Numbering, read_word_index, shuffled
from eagerflow.keras.datasets._files import Folder, Splits, cache_folder, fetched, reading
from eagerflow.keras.datasets._pickles import read_arrays

__all__ = ["get_word_index", "load_data"]

_SHA256 = "69664113be75683a8fe16e3ed0ab59fda8886cb3cd7ada244f7d9544e4676b9f"
_INDEX_MD5 = "bfafd718b763782e994055a2d397834f"


def load_data(
    path: str | os.PathLike[str] = "imdb.npz",
    num_words: int | None = None,
    skip_top: int = 0,
    maxlen: int | None = None,
    seed: int = 113,
    start_char: int | None = 1,
    oov_char: int | None = 2,
    index_from: int = 3,
    cache_dir: Folder = None,
) -> Splits:
    """`(x_train, y_train), (x_test, y_test)`. A text lists its words' ranks plus `index_from`.

    Numbers outside `[skip_top, num_words)` become `oov_char`. Texts of `maxlen` words or more are
    left out.
    """
    numbering = Numbering(num_words, skip_top, maxlen, start_char, oov_char, index_from)
    file = fetched(cache_folder(cache_dir) / path, "imdb.npz", _SHA256)
    with reading(file):
        x_train, y_train, x_test, y_test = read_arrays(
            file, "x_train", "y_train", "x_test", "y_test"
        )
    random = np.random.RandomState(seed)
    train, test = numbering.apply(
        shuffled(x_train, y_train, random), shuffled(x_test, y_test, random)
    )
    return train, test


def get_word_index(path: str | os.PathLike[str] = "imdb_word_index.json") -> dict[str, int]:
    """Each word's rank by frequency, from 1."""
    return read_word_index(fetched(cache_folder() / path, "imdb_word_index.json", _INDEX_MD5))
