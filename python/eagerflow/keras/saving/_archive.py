"""The zip archive that a .keras file is. It is never unpacked by the names that it holds."""

import zlib
from collections.abc import Mapping
from typing import Any

from eagerflow.keras.saving._hdf5 import most_content

SIGNATURE = b"PK\x03\x04"


def write(path: str, members: Mapping[str, Any]) -> None:
    """Writes the members, uncompressed."""
    import zipfile

    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def read(path: str, size: int) -> dict[str, bytes]:
    """The members of an archive of `size` bytes. Raises ValueError if it is damaged or unsafe."""
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            members = [x for x in archive.infolist() if not x.filename.endswith("/")]
            if sum(member.file_size for member in members) > most_content(size):
                raise ValueError("it claims to hold far more than its size allows")
            contents = {}
            for member in members:
                name = member.filename
                if name.startswith("/") or ".." in name.replace("\\", "/").split("/"):
                    raise ValueError(f"the name {name!r} leads outside the archive")
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise ValueError(f"{name!r} has a compression that Keras does not use")
                with archive.open(member) as stream:
                    contents[name] = stream.read(member.file_size + 1)
            return contents
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError) as error:
        raise ValueError(f"{path!r} is truncated, damaged or unsafe: {error}.") from error
