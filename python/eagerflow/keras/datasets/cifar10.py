"""CIFAR-10: 60,000 small colour photographs of 10 kinds of things."""

import numpy as np

from eagerflow.keras.datasets import _cifar
from eagerflow.keras.datasets._files import Folder, Splits

__all__ = ["load_data"]

_SHA256 = "6d958be074577803d12ecdefd02955f39262c83c16fe9348329d7fe0b5c001ce"


def load_data(cache_dir: Folder = None) -> Splits:
    """`(x_train, y_train), (x_test, y_test)`: uint8 images of 32x32x3, and a column of labels."""
    names = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
    (x_train, y_train), (x_test, y_test) = _cifar.load(
        "cifar-10-batches-py", "cifar-10-python.tar.gz", _SHA256, names, b"labels", cache_dir
    )
    return (x_train, y_train.astype(np.uint8)), (x_test, y_test.astype(np.uint8))
