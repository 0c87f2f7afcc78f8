"""Files that are damaged or hostile, and saves that are cut short."""

import json
import os
import resource
import signal
import struct
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import eagerflow as tf
from eagerflow import _core, keras
from eagerflow.keras import layers

X = np.ones((1, 3), "float32")
FILES = {"m.keras": "m.keras", "m.h5": "m.h5", "m.weights.h5": "m.weights.h5", "m": "m.safetensors"}
DAMAGE = (ValueError, tf.errors.DataLossError)


def new_model(last=2):
    return keras.Sequential([keras.Input((3,)), layers.Dense(64), layers.Dense(last)])


def save(model, path):
    (model.save_weights if "weights" in path else model.save)(path)


def rewritten(change_config=None, **members):
    new_model().save("m.keras")
    with zipfile.ZipFile("m.keras") as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    config = json.loads(contents["config.json"])
    if change_config:
        change_config(config["config"]["layers"])
    with zipfile.ZipFile("m.keras", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {**contents, "config.json": json.dumps(config), **members}.items():
            archive.writestr(name, content)
    return "m.keras"


@pytest.mark.parametrize("path", FILES)
@pytest.mark.parametrize("ending", ["kill", "full disk"])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_save_that_is_cut_short_leaves_the_previous_file(path, ending, same_weights):
    previous, later = new_model(), new_model()
    save(previous, path)
    before, size = set(os.listdir()), os.path.getsize(FILES[path])
    for limit in (0, size // 2, size - 40):
        child = os.fork()
        if child == 0:
            try:
                # By default, a write beyond the limit kills the process on the spot.
                signal.signal(
                    signal.SIGXFSZ, signal.SIG_DFL if ending == "kill" else signal.SIG_IGN
                )
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
                save(later, path)
            except (OSError, tf.errors.ResourceExhaustedError):
                os._exit(3)
            finally:
                os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code == (-signal.SIGXFSZ if ending == "kill" else 3)
        assert ending == "kill" or set(os.listdir()) == before
        other = new_model()
        other.load_weights(path)
        same_weights(other, previous)


def test_saving_keeps_permissions_and_follows_a_link():
    new_model().save("m.keras")
    os.chmod("m.keras", 0o600)
    os.symlink("m.keras", "link.keras")
    new_model(5).save("link.keras")
    assert os.stat("m.keras").st_mode & 0o777 == 0o600
    assert keras.models.load_model("m.keras").output_shape == (None, 5)


@pytest.mark.parametrize("path", FILES)
def test_a_failed_load_leaves_the_weights(path, same_weights):
    model = new_model()
    weights = model.get_weights()
    save(new_model(last=5), path)
    with pytest.raises(ValueError, match=r"\(64, 5\)"):
        model.load_weights(path)
    same_weights(model, weights)
    save(new_model(), path)
    content = Path(FILES[path]).read_bytes()
    for length in (0, 5, 100, len(content) // 2, len(content) - 1):
        Path(FILES[path]).write_bytes(content[:length])
        with pytest.raises(DAMAGE, match="truncated"):
            model.load_weights(path)
    same_weights(model, weights)


def entry(shape, offsets, dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


@pytest.mark.parametrize(
    "header",
    [
        {"a": entry([1 << 40], [0, 4 << 40])},
        {"a": entry([1 << 40, 1 << 40], [0, 16])},
        {"a": entry([-4], [0, 16])},
        {"a": entry([1] * 20, [0, 4])},
        {"a": entry([4], [0, 16]), "b": entry([4], [0, 16])},
        {"a": entry([4], [0, 16], "C64")},
        {"a": entry([16], [0, 16], "U8"), "__metadata__": {"eagerflow.string:a": "[9]"}},
        {"a": entry([16], [0, 16], "U8"), "__metadata__": {"eagerflow.string:a": "[1]"}},
        {"a": entry([4], [0, 16]), "__metadata__": {"eagerflow.string:a": "[" * 9999}},
        [],
    ],
)
def test_a_tensor_file_with_absurd_claims(header):
    text = json.dumps(header).encode()
    Path("c.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + b"\xff" * 16)
    with pytest.raises(tf.errors.DataLossError, match=r"c\.safetensors"):
        tf.train.load_checkpoint("c")


def test_a_checkpoint_with_a_broken_graph_or_a_later_version():
    checkpoint = tf.train.Checkpoint(a=[tf.Variable(1.0)])
    for nodes in ([], [{"children": {"a": 7}, "values": {}}], [{"children": 1}]):
        _core.write_checkpoint("c", {}, json.dumps({"nodes": nodes, "slots": []}))
        with pytest.raises(tf.errors.DataLossError):
            checkpoint.restore("c")
    _core.write_tensor_file("c.safetensors", {}, {"eagerflow.checkpoint": "2"})
    with pytest.raises(ValueError, match="Upgrade"):
        checkpoint.restore("c")


def test_a_manager_deletes_nothing_outside_its_folder():
    checkpoint = tf.train.Checkpoint()
    checkpoint.write("outside")
    os.mkdir("run")
    Path("run/checkpoint").write_text('model_checkpoint_path: "../outside"\n')
    tf.train.CheckpointManager(checkpoint, "run", 1).save()
    assert os.path.exists("outside.safetensors")


def external_link(group):
    group["0"] = h5py.ExternalLink("other.h5", "/secret")


def external_storage(group):
    group.create_dataset("0", (3, 64), "f4", external=[("other.h5", 0, 768)])


def virtual(group):
    layout = h5py.VirtualLayout((3, 64), "f4")
    layout[:] = h5py.VirtualSource("other.h5", "secret", (3, 64))
    group.create_virtual_dataset("0", layout)


def enormous(group):
    group.create_dataset("0", (1 << 20, 1 << 20), "f4", chunks=(8, 8))


def circular(group):
    group["0"] = group.parent


@pytest.mark.parametrize("plant", [external_link, external_storage, virtual, enormous, circular])
def test_hdf5_that_leads_elsewhere_or_claims_too_much(plant):
    with h5py.File("other.h5", "w") as file:
        file["secret"] = np.ones((3, 64), "f4")
    new_model().save_weights("m.weights.h5")
    with h5py.File("m.weights.h5", "a") as file:
        del file["layers/dense/vars/0"]
        plant(file["layers/dense/vars"])
    with pytest.raises(ValueError, match="unsafe"):
        new_model().load_weights("m.weights.h5")


@pytest.mark.parametrize("name", ["assets/../../escaped", "/escaped", "bomb"])
def test_an_archive_that_leads_elsewhere_or_unpacks_to_too_much(name):
    path = rewritten(**{name: bytes(70 << 20 if name == "bomb" else 1)})
    with pytest.raises(ValueError, match="unsafe"):
        keras.models.load_model(path)


@pytest.mark.parametrize("damage", [lambda x: x[1].pop("class_name"), lambda x: x.append([None])])
def test_a_config_of_the_wrong_form_names_its_file(damage):
    with pytest.raises(ValueError, match="keras' is damaged, or does not fit"):
        keras.models.load_model(rewritten(damage))


def test_a_layer_that_fails_is_not_tried_on_huge_zeros():
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match="axis"):
        layers.Softmax(axis=7)(keras.Input((2**40,)))
    vectorize = layers.TextVectorization(output_sequence_length=3)
    assert vectorize(keras.Input(batch_shape=(2**40,))).shape == (2**40, 3)
    with pytest.raises(ValueError, match="running it on zeros"):
        layers.Lambda(lambda x: x * float(tf.reduce_max(x)))(keras.Input((2**40,)))


def test_a_config_that_asks_for_absurd_weights():
    path = rewritten(lambda stack: stack[1]["config"].update(units=10**9))
    with pytest.raises(ValueError, match="more weights than its file holds"):
        keras.models.load_model(path)
    layers.Dense(1 << 12, kernel_initializer="zeros").build((None, 5000))  # the limit has ended


def test_absurd_stacked_cells_are_refused_before_their_states_are_made():
    stacked = layers.serialize(layers.RNN([layers.GRUCell(2), layers.GRUCell(2**40)]))
    sequence = layers.serialize(layers.Reshape((-1, 1)))
    path = rewritten(lambda stack: stack.extend([sequence, stacked]))
    with pytest.raises(ValueError, match="more weights than its file holds"):
        keras.models.load_model(path)


@pytest.mark.parametrize(
    "planted",
    [
        {"module": "planted", "class_name": "Layer", "config": {}, "registered_name": "Layer"},
        {"module": "keras.callbacks", "class_name": "CSVLogger", "config": {"filename": "ran"}},
        {
            "module": "keras.layers",
            "class_name": "Lambda",
            "config": {"function": {"module": "planted", "class_name": "function", "config": "f"}},
        },
        {"class_name": "Lambda", "config": {"function": "write_tensor_file"}},
    ],
)
def test_a_config_imports_and_runs_nothing(planted, monkeypatch):
    Path("planted.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    with pytest.raises(ValueError, match="custom_objects"):
        keras.models.load_model(rewritten(lambda stack: stack.append(planted)))
    assert not os.path.exists("ran")
    assert "planted" not in sys.modules


@pytest.mark.parametrize("function", ["remove_checkpoint", "io.read_file", "math.__loader__"])
def test_a_config_calls_only_pure_ops(function):
    x = keras.Input((3,))
    text = keras.Model(x, tf.floor(x)).to_json().replace('"floor"', json.dumps(function))
    with pytest.raises(ValueError, match="not among the known"):
        keras.models.model_from_json(text)


@pytest.mark.parametrize("path", ["m.keras", "m.h5", "m"])
def test_a_lambda_runs_only_when_that_is_asked_for(path):
    shift = 3
    layer = layers.Lambda(lambda x, k=2: tf.abs(x) * k + shift, name="mine")
    keras.Sequential([keras.Input((3,)), layer]).save(path)
    with pytest.raises(ValueError, match="safe_mode=False"):
        keras.models.load_model(path)
    assert keras.models.load_model(path, safe_mode=False)(X)[0, 0] == 5
    assert keras.models.load_model(path, {"mine": lambda x: -x})(X)[0, 0] == -1


def test_files_of_the_wrong_kind():
    new_model().save_weights("w.h5")
    with pytest.raises(ValueError, match="only weights"):
        keras.models.load_model("w.h5")
    for missing in ("missing.keras", "missing"):
        with pytest.raises(FileNotFoundError):
            keras.models.load_model(missing)
    Path("saved/variables").mkdir(parents=True)
    Path("saved/variables/variables.index").write_bytes(b"\0")
    with pytest.raises(ValueError, match="To convert it"):
        keras.models.load_model("saved")


def test_a_config_reads_no_vocabulary_from_another_file():
    Path("secret.txt").write_text("word")
    planted = {"class_name": "StringLookup", "config": {"vocabulary": "secret.txt"}}
    with pytest.raises(ValueError, match="reads no other file"):
        keras.models.load_model(rewritten(lambda stack: stack.append(planted)))


def test_an_archive_member_without_a_name():
    path = Path(rewritten(nameless=b""))
    path.write_bytes(path.read_bytes().replace(b"nameless", bytes(8)))
    assert keras.models.load_model(path).output_shape == (None, 2)


def test_a_missing_asset_is_named():
    keras.Sequential(
        [keras.Input((1,), dtype="string"), layers.StringLookup(vocabulary=["a"])]
    ).save("m.keras")
    with zipfile.ZipFile("m.keras") as whole, zipfile.ZipFile("cut.keras", "w") as cut:
        for name in whole.namelist():
            if not name.startswith("assets/"):
                cut.writestr(name, whole.read(name))
        cut.writestr("assets/layers/string_lookup/other.txt", "a")
    with pytest.raises(ValueError, match="assets/layers/string_lookup/vocabulary.txt"):
        keras.models.load_model("cut.keras")
