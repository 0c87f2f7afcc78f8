import functools
import hashlib
import http.server
import io
import os
import tarfile
import threading
import zipfile
from pathlib import Path

import pytest

from eagerflow.keras.utils import get_file


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/short":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Length", "100")
        self.end_headers()
        self.wfile.write(b"some")

    def log_message(self, *args):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Serves the test's folder on the loopback interface."""
    monkeypatch.setenv("KERAS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.001,)).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def write_tar(name, kind=tarfile.REGTYPE):
    with tarfile.open("photos.tgz", "w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.type, member.linkname = kind, "../.."
        archive.addfile(member, io.BytesIO())


def test_a_file_is_fetched_once_and_again_if_its_checksum_is_wrong(site):
    Path("a.txt").write_text("one")
    path = Path(get_file(origin=site + "a.txt?download"))
    Path("a.txt").write_text("two")
    assert get_file("a.txt", site + "a.txt") == str(path)
    assert path.read_text() == "one"
    with pytest.raises(ValueError, match="checksum"):
        get_file("a.txt", site + "a.txt", file_hash="0" * 64)
    assert path.read_text() == "one"
    get_file("a.txt", site + "a.txt", md5_hash=hashlib.md5(b"two").hexdigest())
    assert path.read_text() == "two"


@pytest.mark.parametrize("name", ["short", "missing"])
def test_a_failed_download_leaves_nothing(site, name):
    with pytest.raises(OSError, match="could not download"):
        get_file(name, site + name)
    assert not list(Path("home").glob("datasets/*"))


def test_programs_for_both_versions_of_keras_find_what_was_unpacked(site):
    write_tar("photos/roses/1.jpg")
    path = Path(get_file(origin=site + "photos.tgz", extract=True))
    for folder in (path / "photos", path.parent / "photos", path.with_suffix("")):
        assert (folder / "roses/1.jpg").is_file()
    assert Path(
        get_file("photos", site + "photos.tgz", untar=True, cache_subdir="b"), "roses"
    ).is_dir()
    with zipfile.ZipFile("table.csv.zip", "w") as archive:
        archive.writestr("table.csv", "1")
    path = get_file("table.csv.zip", site + "table.csv.zip", extract=True, cache_dir=".")
    assert Path(os.path.splitext(path)[0]).read_text() == "1"


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../escaped", tarfile.REGTYPE),
        ("{folder}/escaped", tarfile.REGTYPE),
        ("escaped", tarfile.SYMTYPE),
        ("escaped", tarfile.LNKTYPE),
        ("escaped", tarfile.FIFOTYPE),
    ],
)
def test_an_archive_that_leads_outside_is_not_unpacked(site, tmp_path, name, kind):
    write_tar(name.format(folder=tmp_path), kind)
    with pytest.raises(ValueError, match="not unpacked"):
        get_file(origin=site + "photos.tgz", extract=True)
    assert not list(tmp_path.rglob("escaped"))
