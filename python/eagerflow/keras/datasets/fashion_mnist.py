"""Fashion-MNIST: 70,000 grey images of ten kinds of clothing."""

import gzip
import math
import struct
from pathlib import Path

import numpy as np

from eagerflow.keras.datasets._files import Array, Folder, Splits, cache_folder, fetched, reading

__all__ = ["load_data"]

_DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")
_ADVICE = ", or on Debian or Ubuntu run `sudo apt-get install dataset-fashion-mnist`"
_SHA256 = {
    "train-images-idx3": "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
    "train-labels-idx1": "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
    "t10k-images-idx3": "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
    "t10k-labels-idx1": "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
}


def load_data(cache_dir: Folder = None) -> Splits:
    """`(x_train, y_train), (x_test, y_test)`: 60,000 and 10,000 uint8 images of 28x28, and labels.

    The files come from Keras's cache folder, else from Debian's package, else from a download.
    """
    return _load_split("train", cache_dir), _load_split("t10k", cache_dir)


def _load_split(split: str, cache_dir: Folder) -> tuple[Array, Array]:
    image_file = _locate(f"{split}-images-idx3", cache_dir)
    label_file = _locate(f"{split}-labels-idx1", cache_dir)
    images, labels = _read_idx(image_file, rank=3), _read_idx(label_file, rank=1)
    if len(images) != len(labels):
        raise ValueError(
            f"{image_file} has {len(images)} images, but {label_file} has {len(labels)} labels."
        )
    return images, labels


def _locate(stem: str, cache_dir: Folder) -> Path:
    name = f"{stem}-ubyte.gz"
    cached, packaged = cache_folder(cache_dir) / "fashion-mnist" / name, _DEBIAN_FOLDER / name
    if packaged.exists() and not cached.exists():
        return packaged
    return fetched(cached, name, _SHA256[stem], _ADVICE)


def _read_idx(path: Path, rank: int) -> Array:
    """An IDX file is two zeros, 8 for bytes, the rank, big-endian sizes, and then the elements."""
    header = struct.Struct(f">4s{rank}I")
    with reading(path):
        content = gzip.decompress(path.read_bytes())
        if len(content) < header.size or not content.startswith(bytes([0, 0, 8, rank])):
            raise ValueError(f"it is not an IDX file of bytes with {rank} axes")
        shape = header.unpack_from(content)[1:]
        if len(content) - header.size != math.prod(shape):
            raise ValueError(f"it holds {len(content) - header.size} bytes for the shape {shape}")
        return np.frombuffer(content, np.uint8, offset=header.size).reshape(shape).copy()
