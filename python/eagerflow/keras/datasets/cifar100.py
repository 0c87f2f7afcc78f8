"""CIFAR-100: 60,000 small colour photographs, in 100 fine and 20 coarse classes."""

from eagerflow import _arguments
from eagerflow.keras.datasets import _cifar
from eagerflow.keras.datasets._files import Folder, Splits

__all__ = ["load_data"]

_SHA256 = "85cd44d02ba6437773c5bbd22e183051d648de2e7d6b014e1ef29b855ba677a7"


def load_data(label_mode: str = "fine", cache_dir: Folder = None) -> Splits:
    """`(x_train, y_train), (x_test, y_test)`: uint8 images of 32x32x3, and a column of labels."""
    _arguments.check_choice("load_data", ("fine", "coarse"), label_mode=label_mode)
    key = f"{label_mode}_labels".encode()
    return _cifar.load(
        "cifar-100-python", "cifar-100-python.tar.gz", _SHA256, ["train", "test"], key, cache_dir
    )
