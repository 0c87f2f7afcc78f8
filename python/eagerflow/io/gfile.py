"""Local files and folders, with the exceptions of `tf.errors`."""

from __future__ import annotations

import builtins
import contextlib
import errno
import glob as _glob
import os
import re
import shutil
from collections.abc import Callable, Iterator
from stat import S_ISDIR
from typing import IO, Any, NamedTuple

from eagerflow import errors

__all__ = [
    "GFile",
    "copy",
    "exists",
    "glob",
    "isdir",
    "join",
    "listdir",
    "makedirs",
    "mkdir",
    "remove",
    "rename",
    "rmtree",
    "stat",
    "walk",
]

_ERRORS: dict[int | None, type[errors.OpError]] = {
    errno.ENOENT: errors.NotFoundError,
    errno.EEXIST: errors.AlreadyExistsError,
    errno.EACCES: errors.PermissionDeniedError,
    errno.EPERM: errors.PermissionDeniedError,
    errno.ENOSPC: errors.ResourceExhaustedError,
}


def _translated(error: OSError) -> errors.OpError:
    return _ERRORS.get(error.errno, errors.FailedPreconditionError)(None, None, str(error))


@contextlib.contextmanager
def _op_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _translated(error) from None


def _local(path: Any) -> str:
    name = os.fsdecode(path).removeprefix("file://")
    if re.match(r"\w+://", name):
        raise errors.UnimplementedError(None, None, f"'{name}' is not a local path.")
    return name


def _destination(path: Any, overwrite: bool) -> str:
    if not overwrite and exists(path):
        raise errors.AlreadyExistsError(None, None, f"'{path}' exists. Pass overwrite=True.")
    return _local(path)


def exists(path: Any) -> bool:
    """Whether there is such a file or folder."""
    return os.path.exists(_local(path))


def isdir(path: Any) -> bool:
    """Whether there is such a folder."""
    return os.path.isdir(_local(path))


def join(path: Any, *paths: Any) -> str:
    """The parts as one path."""
    return os.path.join(os.fsdecode(path), *map(os.fsdecode, paths))


def glob(pattern: Any) -> list[str]:
    """The paths that match a shell pattern, or each of several in turn, sorted."""
    patterns = [pattern] if isinstance(pattern, str | bytes | os.PathLike) else pattern
    return [path for each in patterns for path in sorted(_glob.glob(_local(each)))]


def listdir(path: Any) -> list[str]:
    """The names in a folder, sorted."""
    with _op_errors():
        return sorted(os.listdir(_local(path)))


def walk(
    top: Any, topdown: bool = True, onerror: Callable[[Exception], Any] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each folder from `top` down, with the names of its folders and of its files."""
    report = (lambda error: onerror(_translated(error))) if onerror else None
    return os.walk(_local(top), topdown, report, followlinks=True)


def makedirs(path: Any) -> None:
    """Makes a folder and those above it, unless they exist."""
    with _op_errors():
        os.makedirs(_local(path) or ".", exist_ok=True)


def mkdir(path: Any) -> None:
    """Makes a folder, unless it exists."""
    with _op_errors():
        if not isdir(path):
            os.mkdir(_local(path))


def remove(path: Any) -> None:
    """Deletes a file."""
    with _op_errors():
        os.remove(_local(path))


def rmtree(path: Any) -> None:
    """Deletes a folder with all that is in it, or a file."""
    name = _local(path)
    if os.path.islink(name) or not os.path.isdir(name):
        return remove(name)
    with _op_errors():
        shutil.rmtree(name)


def copy(src: Any, dst: Any, overwrite: bool = False) -> None:
    """Copies a file."""
    with _op_errors():
        shutil.copyfile(_local(src), _destination(dst, overwrite))


def rename(src: Any, dst: Any, overwrite: bool = False) -> None:
    """Moves a file or a folder."""
    with _op_errors():
        os.replace(_local(src), _destination(dst, overwrite))


class FileStatistics(NamedTuple):
    """What `stat` returns."""

    length: int
    mtime_nsec: int
    is_directory: bool


def stat(path: Any) -> FileStatistics:
    """A file's size in bytes, its time of change, and whether it is a folder."""
    with _op_errors():
        status = os.stat(_local(path))
    return FileStatistics(status.st_size, status.st_mtime_ns, S_ISDIR(status.st_mode))


class GFile:
    """A file that is opened on first use. Without "b" in `mode`, it reads UTF-8 text."""

    def __init__(self, name: Any, mode: str = "r") -> None:
        self._access = mode.replace("b", "")
        if self._access not in ("r", "w", "a", "r+", "w+", "a+"):
            raise errors.InvalidArgumentError(None, None, f"GFile: there is no mode {mode!r}.")
        self.name, self.mode = name, mode
        self._opened: IO[bytes] | None = None

    def _call(self, method: str, *args: Any) -> Any:
        if self._access in {"read": ("w", "a"), "readline": ("w", "a"), "write": ("r",)}.get(
            method, ()
        ):
            raise errors.PermissionDeniedError(
                None, None, f"cannot {method} '{self.name}' in mode {self.mode!r}."
            )
        try:
            if self._opened is None:
                self._opened = builtins.open(_local(self.name), self._access + "b")  # noqa: SIM115
            return getattr(self._opened, method)(*args)
        except OSError as error:
            raise _translated(error) from None

    def _as_mode_asks(self, content: bytes) -> Any:
        if "b" in self.mode:
            return content
        return content.decode("utf-8-sig" if self.tell() == len(content) else "utf-8")

    def read(self, n: int = -1) -> Any:
        """The next `n` bytes, by default all."""
        return self._as_mode_asks(self._call("read", n))

    def readline(self) -> Any:
        """The next line, with its line feed."""
        line = self._as_mode_asks(self._call("readline"))
        return line if "b" in self.mode else line.replace("\r\n", "\n")

    def readlines(self) -> list[Any]:
        """All further lines."""
        return list(self)

    def write(self, file_content: str | bytes) -> None:
        """Writes bytes, or text as UTF-8."""
        self._call(
            "write", file_content.encode() if isinstance(file_content, str) else file_content
        )

    def seek(self, offset: int | None = None, whence: int = 0, position: int | None = None) -> None:
        """Moves to a byte, counted from the start (0), from here (1) or from the end (2).

        `position` is an older name for `offset`.
        """
        self._call("seek", position if offset is None else offset, whence)

    def seekable(self) -> bool:
        """True."""
        return True

    def tell(self) -> int:
        """The position in bytes."""
        return int(self._call("tell"))

    def size(self) -> int:
        """The length in bytes."""
        self.flush()
        return stat(self.name).length

    def flush(self) -> None:
        """Hands what was written to the system."""
        if self._opened is not None:
            self._call("flush")

    def close(self) -> None:
        """Closes the file."""
        if self._opened is not None:
            self._call("close")
            self._opened = None

    def __del__(self) -> None:
        if getattr(self, "_opened", None):
            self.close()

    def __iter__(self) -> GFile:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    def __enter__(self) -> GFile:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
