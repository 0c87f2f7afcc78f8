"""Downloading a file once, and unpacking it."""

import contextlib
import functools
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from eagerflow.keras.datasets import _files


class _Member(NamedTuple):
    name: str
    is_folder: bool
    #: None for anything but a regular file.
    open: Callable[[], Any] | None


@contextlib.contextmanager
def _members_of(archive: Path, kinds: Any) -> Iterator[list[_Member] | None]:
    """None if it is no archive of these kinds."""
    import tarfile
    import zipfile

    if "tar" in kinds and tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            opener = tar.extractfile
            yield [
                _Member(x.name, x.isdir(), functools.partial(opener, x) if x.isreg() else None)
                for x in tar
            ]
    elif "zip" in kinds and zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            listed = zipped.infolist()
            yield [
                _Member(x.filename, x.is_dir(), functools.partial(zipped.open, x)) for x in listed
            ]
    else:
        yield None


def _unpack(archive: Path, members: list[_Member], folder: Path) -> None:
    """Writes only folders and regular files, and only inside `folder`."""
    root = folder.resolve()
    for member in members:
        is_inside = (root / member.name).resolve().is_relative_to(root)
        if not is_inside or not (member.is_folder or member.open):
            raise ValueError(
                f"{archive} was not unpacked: its member {member.name!r} is a link or a device, or "
                "would lie outside the folder."
            )
    with _files.reading(archive):
        for member in members:
            target = (root / member.name).resolve()
            (target if member.is_folder else target.parent).mkdir(parents=True, exist_ok=True)
            if member.open and not member.is_folder:
                with member.open() as source, target.open("wb") as file:
                    shutil.copyfileobj(source, file)


def _link(path: Path, target: Path) -> None:
    if not os.path.lexists(path):
        path.symlink_to(target.relative_to(path.parent))


def get_file(
    fname: str | os.PathLike[str] | None = None,
    origin: str | None = None,
    untar: bool = False,
    md5_hash: str | None = None,
    file_hash: str | None = None,
    cache_subdir: str | os.PathLike[str] = "datasets",
    hash_algorithm: str = "auto",
    extract: bool = False,
    archive_format: Any = "auto",
    cache_dir: str | os.PathLike[str] | None = None,
    force_download: bool = False,
) -> str:
    """The path of the file at the URL `origin`, which is downloaded unless it is in the cache.

    With `extract` or `untar` it is the folder into which the archive was unpacked. What that holds
    is also linked from the archive's own folder, where programs for Keras 2 look for it.
    """
    from urllib.parse import urlsplit

    if origin is None:
        raise ValueError("get_file: `origin`, the URL of the file, is needed.")
    name = os.fspath(fname or os.path.basename(urlsplit(origin).path))
    if os.path.basename(name) in ("", ".", ".."):
        raise ValueError(f"get_file: {name or origin!r} names no file. Pass `fname`.")
    cache = _files.cache_folder(cache_dir).parent
    path = archive = cache / cache_subdir / name
    if (untar or extract) and "." not in path.name:
        archive = path.with_name(path.name + "_archive")
    checksum, algorithm = (file_hash, hash_algorithm) if file_hash else (md5_hash, "md5")
    is_cached = archive.exists() and not force_download
    if not is_cached or (checksum and not _files.has_checksum(archive, checksum, algorithm)):
        _files.download(origin, archive, checksum, algorithm=algorithm)
    if not (untar or extract):
        return str(path)

    kinds = "tar" if untar else "tar zip" if archive_format == "auto" else archive_format or ""
    with _members_of(archive, kinds) as members:
        if members is None:
            return str(archive)
        folder = path.with_name(path.name.partition(".")[0] + "_extracted")
        folder.mkdir(exist_ok=True)
        _unpack(archive, members, folder)
    # Keras 2 programs find the contents by taking the suffix off the path that is returned.
    alias = path if archive != path else path.with_suffix(".extracted")
    if untar and (folder / path.name).is_dir():
        _link(alias, folder / path.name)
    _link(alias, folder)
    for item in folder.iterdir():
        _link(folder.parent / item.name, item)
    return str(alias)
