"""HDF5 files as trees in memory. Nothing else touches h5py, so nothing else can leave the file."""

import io
from dataclasses import dataclass, field
from typing import Any

import numpy as np

SIGNATURE = b"\x89HDF\r\n\x1a\n"
# Weights hardly compress, though a file of zeros may.
_MAX_EXPANSION = 100
_SMALL_BYTES = 64 << 20
_MAX_DEPTH = 200


def most_content(stored_bytes: int) -> int:
    """The most bytes that a file of this size is believed to unpack to."""
    return max(_SMALL_BYTES, _MAX_EXPANSION * stored_bytes)


@dataclass
class Group:
    """Attributes, and groups and arrays by name."""

    attrs: dict[str, Any] = field(default_factory=dict)
    items: dict[str, Any] = field(default_factory=dict)

    def find(self, path: str) -> Any:
        """The group or array at a path, or None."""
        found: Any = self
        for name in filter(None, path.split("/")):
            found = found.items.get(name) if isinstance(found, Group) else None
        return found

    def put(self, path: str, item: Any) -> Any:
        """Adds an item, and the groups on the way to it, unless it is there. Returns it."""
        *folders, last = filter(None, path.split("/"))
        group = self
        for name in folders:
            group = group.items.setdefault(name, Group())
        return group.items.setdefault(last, item)

    def element_count(self) -> int:
        """Of all the arrays inside."""
        return sum(
            x.element_count() if isinstance(x, Group) else x.size for x in self.items.values()
        )


def to_bytes(root: Group) -> io.BytesIO:
    """The file, made in memory, since HDF5 does not recover from a write that fails."""
    import h5py

    def write(group: Group, target: Any) -> None:
        target.attrs.update(group.attrs)
        for name, item in group.items.items():
            if isinstance(item, Group):
                write(item, target.create_group(name))
            else:
                target[name] = item

    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        write(root, file)
    return content


def _plain(attribute: Any) -> Any:
    if isinstance(attribute, np.ndarray):
        return [_plain(item) for item in attribute.ravel().tolist()]
    return attribute.decode() if isinstance(attribute, bytes) else attribute


class _Reader:
    def __init__(self, size: int) -> None:
        self._bytes_left = most_content(size)
        self._groups: set[Any] = set()

    def group(self, source: Any, depth: int) -> Group:
        import h5py

        if source.id in self._groups or depth > _MAX_DEPTH:
            raise ValueError(f"the group {source.name!r} is reached twice, or lies too deep")
        self._groups.add(source.id)
        group = Group({name: _plain(value) for name, value in source.attrs.items()})
        for name in source:
            if not isinstance(source.get(name, getlink=True), h5py.HardLink):
                raise ValueError(f"{name!r} is a link, which could lead to another file")
            item = source[name]
            is_group = isinstance(item, h5py.Group)
            group.items[name] = self.group(item, depth + 1) if is_group else self._array(item)
        return group

    def _array(self, dataset: Any) -> Any:
        if dataset.external or dataset.is_virtual:
            raise ValueError(f"{dataset.name!r} keeps its values in another file")
        self._bytes_left -= dataset.nbytes
        if self._bytes_left < 0:
            raise ValueError(f"{dataset.name!r} claims the shape {dataset.shape}, which it lacks")
        return np.asarray(dataset[()])


def read(source: str | io.BytesIO, size: int, name: str) -> Group:
    """All of a file of `size` bytes. Raises ValueError if it is damaged or refers to others."""
    import h5py

    try:
        with h5py.File(source, "r", locking=False) as file:
            return _Reader(size).group(file, 0)
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, AttributeError) as error:
        raise ValueError(f"{name!r} is truncated, damaged or unsafe: {error}.") from error
