"""Boston housing: 13 features and the median price of a house, for 506 districts in the 1970s.

One feature is derived from the residents' race, so it is unfit for any use but as an exercise.
"""

import os

import numpy as np

from eagerflow.keras.datasets._examples import shuffled, split
from eagerflow.keras.datasets._files import Folder, Splits, cache_folder, fetched, reading
from eagerflow.keras.datasets._pickles import read_arrays

__all__ = ["load_data"]

_SHA256 = "f553886a1f8d56431e820c5b82552d9d95cfcb96d1e678153f8839538947dff5"


def load_data(
    path: str | os.PathLike[str] = "boston_housing.npz",
    test_split: float = 0.2,
    seed: int = 113,
    cache_dir: Folder = None,
) -> Splits:
    """`(x_train, y_train), (x_test, y_test)`. Prices are in thousands of dollars."""
    file = fetched(cache_folder(cache_dir) / path, "boston_housing.npz", _SHA256)
    with reading(file):
        x, y = read_arrays(file, "x", "y")
    return split(*shuffled(x, y, np.random.RandomState(seed)), test_split)
