"""The fuzz target for the readers that are written in Python. Its arguments are libFuzzer's.

An input's first byte chooses the reader. Readers may raise ValueError, NotImplementedError and
the errors of `tf.errors`, except that for a lack of memory.
"""

import copy
import gzip
import io
import json
import pickle
import pickletools
import random
import struct
import sys
import warnings
import zipfile
from pathlib import Path
from unittest import mock

import atheris
import h5py  # noqa: F401
import numpy as np

with atheris.instrument_imports(include=["eagerflow"]):
    import eagerflow as tf
    from eagerflow import _core
    from eagerflow.data.experimental import make_csv_dataset
    from eagerflow.keras.datasets import _files as dataset_files
    from eagerflow.keras.datasets import _pickles, fashion_mnist
    from eagerflow.keras.saving import _archive
    from eagerflow.keras.saving import _files as model_files
    from eagerflow.saved_model import load

CORPUS = Path(sys.argv[1])
SCRATCH = CORPUS.with_name("scratch")
FIXTURES = Path(__file__).parents[1] / "python/saving/fixtures"
JSON_ATTRIBUTES = ("model_config", "training_config", "eagerflow")
AWKWARD = [None, True, -1, 0, 1, 3, 10**5, 2**31, 2**63, 10**400, 0.5, float("nan"), "", [], {}]

#: What the fixtures' files hold. Inputs replace the JSON in them, which has no checksum here.
models = []
saved_functions = []
#: The values that the seeds have under each key.
known_values = {}


def put(content):
    path = SCRATCH / "input"
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    return path


def read_model(content):
    try:
        parts = json.loads(content)
        root, members = copy.deepcopy(models[parts["fixture"]])
    except (ValueError, LookupError, TypeError):
        return
    root.attrs.update({name: json.dumps(parts[name]) for name in JSON_ATTRIBUTES if name in parts})
    if members:
        members["config.json"] = json.dumps(parts.get("archived")).encode()
    with mock.patch.object(model_files, "_read", lambda path: (root, members)):
        model_files.load_model("model")


def read_saved_objects(content):
    with mock.patch.object(_core, "load_functions", lambda folder: (*saved_functions, content)):
        load("model")


def read_archive(content):
    _archive.read(str(put(content)), len(content))


def check_claims(pickled):
    """Python's own unpickler allocates whatever a length or a memo's index claims."""
    for opcode, argument, _ in pickletools.genops(pickled):
        if opcode.name.endswith(("PUT", "FRAME")) and argument > 10**5:
            raise ValueError


def read_pickle(content):
    check_claims(content)
    with dataset_files.reading(SCRATCH):
        _pickles.unpickle(io.BytesIO(content))


def read_npz(content):
    header, _, rest = content.partition(b"\n")
    if b"O" in header:
        check_claims(rest)
    path = put(b"")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("x.npy", content)
    with dataset_files.reading(path):
        _pickles.read_arrays(path, "x")


def read_idx(content):
    fashion_mnist._read_idx(put(gzip.compress(content)), 3)


def read_csv(content):
    list(make_csv_dataset(str(put(content)), 8, num_epochs=1, shuffle=False))


READERS = [read_model, read_saved_objects, read_archive, read_pickle, read_npz, read_idx, read_csv]
JSON_READERS = READERS[:2]


def run(data):
    try:
        if data:
            READERS[data[0] % len(READERS)](data[1:])
    except tf.errors.ResourceExhaustedError:
        raise
    except (ValueError, NotImplementedError, tf.errors.OpError):
        pass


def places_in(value):
    """Each container inside a JSON value, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def mutate(data, room, seed):
    if not data or READERS[data[0] % len(READERS)] not in JSON_READERS:
        return atheris.Mutate(data, room)
    generator = random.Random(seed)
    try:
        value = json.loads(data[1:])
        container, key = generator.choice(list(places_in(value)))
    except (ValueError, IndexError):
        return atheris.Mutate(data, room)
    change = generator.randrange(6)
    if change == 0:
        del container[key]
    elif change == 1 and isinstance(container, list):
        container.append(container[key])
    elif change == 2:
        container[key] = generator.choice(generator.choice(list(known_values.values())))
    else:
        container[key] = generator.choice(
            known_values.get(key, AWKWARD) if change == 3 else AWKWARD
        )
    return (data[:1] + json.dumps(value, separators=(",", ":")).encode())[:room]


def model_seeds():
    for fixture in sorted(FIXTURES.glob("*.zip")):
        with zipfile.ZipFile(fixture) as archive:
            for name in archive.namelist():
                if not name.endswith((".keras", ".h5")) or name.endswith(".weights.h5"):
                    continue
                root, members = model_files._read(str(put(archive.read(name))))
                parts = {x: json.loads(root.attrs[x]) for x in JSON_ATTRIBUTES if x in root.attrs}
                if members:
                    parts["archived"] = json.loads(members["config.json"])
                yield {"fixture": len(models), **parts}
                models.append((root, members))


def saved_objects_seed():
    module = tf.Module()
    module.parts = {"list": [tf.Variable(1.0), tf.constant(2)], "inner": tf.Module()}
    module.scale = tf.function(lambda x, factor=2, *, names=("a",): {"y": (x * factor,)})
    module.scale(tf.ones([2]))
    tf.saved_model.save(module, str(SCRATCH / "saved"))
    *parts, objects = _core.load_functions(str(SCRATCH / "saved"))
    saved_functions.extend(parts)
    return json.loads(objects)


def seeds():
    described = [(read_model, value) for value in model_seeds()]
    for reader, value in [*described, (read_saved_objects, saved_objects_seed())]:
        for container, key in places_in(value):
            known_values.setdefault(key, []).append(container[key])
        yield reader, json.dumps(value, separators=(",", ":")).encode()
    _archive.write(str(SCRATCH / "archive"), {"config.json": "{}", "assets/a": "text"})
    yield read_archive, (SCRATCH / "archive").read_bytes()
    for array in (np.arange(4, dtype="uint8"), np.array([[1, 2], [3]], object)):
        yield read_pickle, pickle.dumps({"data": array, "count": np.int64(2)}, 2)
        stream = io.BytesIO()
        np.save(stream, array)
        yield read_npz, stream.getvalue()
    yield read_idx, struct.pack(">4I", 0x803, 1, 2, 2) + bytes(4)
    yield read_csv, b'n,x,name\n1,2.5,a\n-3,1e9,"b,c"\n4,,d\n,,\n'


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    SCRATCH.mkdir(exist_ok=True)
    for number, (reader, content) in enumerate(seeds()):
        (CORPUS / f"seed-{number}").write_bytes(bytes([READERS.index(reader)]) + content)
    atheris.Setup(sys.argv, run, custom_mutator=mutate)
    atheris.Fuzz()
