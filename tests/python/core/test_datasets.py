"""Where the MNIST datasets come from. Downloads go to a server that the test starts."""

import gzip
import hashlib
import http.server
import io
import threading
import zipfile

import numpy as np
import pytest

from eagerflow.keras.datasets import _files, fashion_mnist, mnist

IMAGES = np.arange(8, dtype=np.uint8).reshape(2, 2, 2)


def idx(array):
    header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    return gzip.compress(header + array.astype(np.uint8).tobytes(), mtime=0)


def fashion_files(label):
    contents = {"images-idx3": idx(IMAGES), "labels-idx1": idx(np.full(2, label))}
    return {
        f"{split}-{kind}-ubyte.gz": content
        for split in ("train", "t10k")
        for kind, content in contents.items()
    }


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "keras" / "datasets"


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """The files that the origin has. The cache and Debian's folder start empty."""
    files = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            content = files.get(self.path[1:])
            self.send_response(404 if content is None else 200)
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv("KERAS_HOME", str(tmp_path / "keras"))
        monkeypatch.setattr(_files, "ORIGIN", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr(fashion_mnist, "_DEBIAN_FOLDER", tmp_path / "debian")
        yield files
        server.shutdown()


def test_the_cache_comes_before_debians_package(cache, tmp_path):
    write(tmp_path / "debian", fashion_files(label=1))
    (images, labels), _ = fashion_mnist.load_data()
    assert images.tolist() == IMAGES.tolist() and labels.tolist() == [1, 1]
    assert images.dtype == labels.dtype == np.uint8 and images.flags.writeable
    write(cache / "fashion-mnist", fashion_files(label=2))
    assert fashion_mnist.load_data()[1][1].tolist() == [2, 2]


def test_a_download_is_checked_and_kept(served, cache, monkeypatch):
    archive = io.BytesIO()
    np.savez(archive, x_train=IMAGES, y_train=[1, 2], x_test=IMAGES[:1], y_test=[3])
    served["mnist.npz"] = archive.getvalue()
    with pytest.raises(OSError, match="checksum"):
        mnist.load_data()
    assert not list(cache.glob("*"))

    monkeypatch.setattr(mnist, "_SHA256", hashlib.sha256(archive.getvalue()).hexdigest())
    assert mnist.load_data()[0][1].tolist() == [1, 2]
    served.clear()
    assert mnist.load_data()[1][1].tolist() == [3]
    assert [path.name for path in cache.iterdir()] == ["mnist.npz"]


def test_without_a_source_the_error_says_what_to_put_where(cache):
    with pytest.raises(OSError) as caught:
        fashion_mnist.load_data()
    assert str(cache / "fashion-mnist" / "train-images-idx3-ubyte.gz") in str(caught.value)
    assert "apt-get install dataset-fashion-mnist" in str(caught.value)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"<html>",
        idx(IMAGES)[:-9],
        idx(np.zeros(2)),
        idx(IMAGES[:1]),
        gzip.compress(bytes([0, 0, 8, 3]) + b"\xff" * 12, mtime=0),
    ],
)
def test_a_damaged_file_is_named(cache, content):
    name = "t10k-images-idx3-ubyte.gz"
    write(cache / "fashion-mnist", {**fashion_files(label=0), name: content})
    write(cache, {"mnist.npz": content})
    with pytest.raises(ValueError, match=name):
        fashion_mnist.load_data()
    with pytest.raises(ValueError, match=r"mnist\.npz is damaged"):
        mnist.load_data()


@pytest.mark.parametrize("shape", [b"(99999999999,)}", b"(2,"])
def test_an_array_with_a_damaged_header_is_named(cache, shape):
    header = b"{'descr': '|u1', 'fortran_order': False, 'shape': " + shape + b"\n"
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("x_train.npy", b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + b"12")
    write(cache, {"mnist.npz": content.getvalue()})
    with pytest.raises(ValueError, match=r"mnist\.npz is damaged"):
        mnist.load_data()
