"""Finding a dataset's files, and downloading those that are missing."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from eagerflow import _core

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Splits: TypeAlias = tuple[tuple[Array, Array], tuple[Array, Array]]
Folder: TypeAlias = str | os.PathLike[str] | None

ORIGIN = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"
_TIMEOUT_SECONDS = 30


class _ChecksumError(OSError, ValueError):
    """Keras raises the second."""


def cache_folder(cache_dir: Folder = None) -> Path:
    """Where Keras keeps datasets: under `cache_dir`, or else under its own folder."""
    return Path(cache_dir or os.environ.get("KERAS_HOME") or "~/.keras").expanduser() / "datasets"


def fetched(path: Path, name: str, checksum: str, advice: str = "") -> Path:
    """`path`, to which the file `name` is downloaded if nothing is there.

    Only a whole download with the right checksum ever appears at `path`. That is its SHA-256
    or, where no other is published, its MD5.
    """
    if not path.exists():
        download(ORIGIN + name, path, checksum, advice)
    return path


def has_checksum(path: Path, checksum: str, algorithm: str = "auto") -> bool:
    """Whether the file has this SHA-256 or MD5. "auto" tells them apart by their length."""
    import hashlib

    if algorithm == "auto":
        algorithm = "md5" if len(checksum) == 32 else "sha256"
    digest = hashlib.new(algorithm)
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest() == checksum.lower()


def download(
    url: str, path: Path, checksum: str | None, advice: str = "", algorithm: str = "auto"
) -> None:
    """Replaces `path` by a download that is whole and has the checksum, if one is given."""
    # These take longer to import than a cached dataset takes to find.
    import http.client
    import shutil
    import urllib.request

    def write(temporary: str) -> None:
        with open(temporary, "wb") as file:
            shutil.copyfileobj(response, file)
        if getattr(response, "length", None):
            raise OSError("the connection ended early")
        if checksum and not has_checksum(Path(temporary), checksum, algorithm):
            raise _ChecksumError("its checksum is wrong")

    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            print(f"Downloading {url}", flush=True)
            _core.write_atomically(str(path), write)
    except (OSError, http.client.HTTPException) as error:
        raise (_ChecksumError if isinstance(error, _ChecksumError) else OSError)(
            f"could not download {url} ({error}). Get that file, and save it as {path}{advice}."
        ) from error


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever a damaged file raises into an error that names it."""
    import gzip
    import tarfile
    import tokenize
    import zipfile

    broken = (zlib.error, gzip.BadGzipFile, tarfile.TarError, zipfile.BadZipFile)
    # NumPy reads an array's header as Python's source.
    bad_header = (SyntaxError, tokenize.TokenError, TypeError, OverflowError)
    try:
        yield
    except (ValueError, LookupError, EOFError, *broken, *bad_header) as e:
        raise ValueError(f"{path} is damaged ({e}). Delete it, and it is fetched again.") from e
