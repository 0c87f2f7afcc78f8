"""MNIST: 70,000 grey images of handwritten digits."""

import os

from eagerflow.keras.datasets._files import Folder, Splits, cache_folder, fetched, reading
from eagerflow.keras.datasets._pickles import read_arrays

__all__ = ["load_data"]

_SHA256 = "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"


def load_data(path: str | os.PathLike[str] = "mnist.npz", cache_dir: Folder = None) -> Splits:
    """`(x_train, y_train), (x_test, y_test)`: 60,000 and 10,000 uint8 images of 28x28, and labels.

    `path` is the file, relative to Keras's cache folder. It is downloaded if it is missing.
    """
    file = fetched(cache_folder(cache_dir) / path, "mnist.npz", _SHA256)
    with reading(file):
        arrays = read_arrays(file, "x_train", "y_train", "x_test", "y_test")
    return (arrays[0], arrays[1]), (arrays[2], arrays[3])
