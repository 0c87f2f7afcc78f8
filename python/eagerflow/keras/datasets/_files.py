"""Finding a dataset's files, and downloading those that are missing."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Splits: TypeAlias = tuple[tuple[Array, Array], tuple[Array, Array]]
Folder: TypeAlias = str | os.PathLike[str] | None

ORIGIN = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"
_TIMEOUT_SECONDS = 30


def cache_folder(cache_dir: Folder = None) -> Path:
    """Where Keras keeps datasets: under `cache_dir`, or else under its own folder."""
    return Path(cache_dir or os.environ.get("KERAS_HOME") or "~/.keras").expanduser() / "datasets"


def fetched(path: Path, name: str, checksum: str, advice: str = "") -> Path:
    """`path`, to which the file `name` is downloaded if nothing is there.

    Only a whole download with the right checksum ever appears at `path`. That is its SHA-256
    or, where no other is published, its MD5.
    """
    if path.exists():
        return path

    # These take longer to import than a cached dataset takes to find.
    import hashlib
    import http.client
    import tempfile
    import urllib.request

    url = ORIGIN + name
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            print(f"Downloading {url}", flush=True)
            content = response.read()
        if hashlib.new("md5" if len(checksum) == 32 else "sha256", content).hexdigest() != checksum:
            raise OSError("its checksum is wrong")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            partial = Path(folder, name)
            partial.write_bytes(content)
            partial.replace(path)
    except (OSError, http.client.HTTPException) as error:
        raise OSError(
            f"could not download {url} ({error}). Get that file, and save it as {path}{advice}."
        ) from error
    return path


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever a damaged file raises into an error that names it."""
    import gzip
    import tarfile
    import zipfile

    broken = (zlib.error, gzip.BadGzipFile, tarfile.TarError, zipfile.BadZipFile)
    try:
        yield
    except (ValueError, KeyError, EOFError, *broken) as e:
        raise ValueError(f"{path} is damaged ({e}). Delete it, and it is fetched again.") from e
