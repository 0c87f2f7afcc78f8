"""Reuters: 11,228 news reports, on 46 topics."""

import os

import numpy as np

from eagerflow.keras.datasets._examples import Numbering, read_word_index, shuffled, split
from eagerflow.keras.datasets._files import Folder, Splits, cache_folder, fetched, reading
from eagerflow.keras.datasets._pickles import read_arrays

__all__ = ["get_word_index", "load_data"]

_SHA256 = "d6586e694ee56d7a4e65172e12b3e987c03096cb01eab99753921ef915959916"
_INDEX_MD5 = "4d44cc38712099c9e383dc6e5f11a921"


def load_data(
    path: str | os.PathLike[str] = "reuters.npz",
    num_words: int | None = None,
    skip_top: int = 0,
    maxlen: int | None = None,
    test_split: float = 0.2,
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
    file = fetched(cache_folder(cache_dir) / path, "reuters.npz", _SHA256)
    with reading(file):
        x, y = read_arrays(file, "x", "y")
    return split(*numbering.apply(shuffled(x, y, np.random.RandomState(seed)))[0], test_split)


def get_word_index(path: str | os.PathLike[str] = "reuters_word_index.json") -> dict[str, int]:
    """Each word's rank by frequency, from 1."""
    return read_word_index(fetched(cache_folder() / path, "reuters_word_index.json", _INDEX_MD5))
