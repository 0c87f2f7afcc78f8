"""What CIFAR-10 and CIFAR-100 share."""

import tarfile
from pathlib import Path
from typing import Any

import numpy as np

from eagerflow.keras import backend
from eagerflow.keras.datasets._files import Array, Folder, Splits, cache_folder, fetched, reading
from eagerflow.keras.datasets._pickles import unpickle


def _read_batches(
    cache: Path, folder: str, archive: str, sha256: str, names: list[str]
) -> dict[str, Any]:
    batches = {}
    # Where Keras 2 and Keras 3 unpack it.
    for unpacked in (cache / folder, cache / f"{folder}-target" / folder):
        if all((unpacked / name).exists() for name in names):
            for name in names:
                with reading(unpacked / name), (unpacked / name).open("rb") as file:
                    batches[name] = unpickle(file)
            return batches
    path = fetched(cache / f"{folder}.tar.gz", archive, sha256)
    with reading(path), tarfile.open(path, "r|gz") as members:
        for member in members:
            name = member.name.removeprefix(f"{folder}/")
            if name in names and member.isfile() and (stream := members.extractfile(member)):
                batches[name] = unpickle(stream)
        return {name: batches[name] for name in names}


def load(
    folder: str, archive: str, sha256: str, names: list[str], key: bytes, cache_dir: Folder
) -> Splits:
    """`names` are the training set's files, then the test set's one. `key` is the labels'."""
    batches = _read_batches(cache_folder(cache_dir), folder, archive, sha256, names)

    def split(parts: list[str]) -> tuple[Array, Array]:
        images = np.concatenate([batches[name][b"data"] for name in parts]).reshape(-1, 3, 32, 32)
        if backend.image_data_format() == "channels_last":
            images = np.ascontiguousarray(images.transpose(0, 2, 3, 1))
        return images, np.concatenate([batches[name][key] for name in parts]).reshape(-1, 1)

    return split(names[:-1]), split(names[-1:])
