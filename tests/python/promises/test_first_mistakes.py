"""A beginner's mistake gets a message that names the remedy, and never passes in silence."""

import numpy as np
import pytest

import eagerflow as tf
from eagerflow import keras

X, Y = np.ones((4, 3), "float32"), np.zeros((4, 1), "float32")


def compiled(loss="mse", activation=None):
    model = keras.Sequential([keras.Input([3]), keras.layers.Dense(1, activation)])
    model.compile("sgd", loss)
    return model


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("mistake", "error", "remedy"),
    [
        (lambda: tf.Session, AttributeError, "tf.compat.v1.Session"),
        (lambda: tf.data.Dataset.from_tensor_slices(X, Y), ValueError, "one tuple"),
        (lambda: tf.data.Dataset.from_tensors(X, Y), ValueError, "one tuple"),
        (lambda: tf.cast(["cat"], tf.int64), tf.errors.UnimplementedError, "StringLookup"),
        (lambda: keras.layers.Dense(1)(tf.ragged.constant([[1.0], []])), ValueError, "to_tensor"),
        (
            lambda: tf.function(tf.abs).get_concrete_function(tf.RaggedTensorSpec([None, None])),
            NotImplementedError,
            "row splits",
        ),
        (
            lambda: compiled().fit(X, Y, callbacks=[keras.callbacks.EarlyStopping]),
            ValueError,
            r"EarlyStopping\(...\)",
        ),
    ],
)
def test_the_error_names_the_remedy(mistake, error, remedy):
    with pytest.raises(error, match=remedy):
        mistake()


def test_each_loader_points_to_the_other():
    model = compiled()
    model.save("model.keras")
    model.export("exported", verbose=False)
    with pytest.raises(ValueError, match=r"saved_model\.load"):
        keras.models.load_model("exported")
    with pytest.raises(OSError, match="load_model"):
        tf.saved_model.load("model.keras")
    with pytest.raises(ValueError, match="load_weights"):
        tf.train.Checkpoint(model).restore("model.keras")


@pytest.mark.parametrize(
    "write",
    [
        lambda path: tf.io.write_file(path, "text"),
        lambda path: tf.io.TFRecordWriter(path).close(),
        lambda path: tf.summary.create_file_writer(path).flush(),
        lambda path: compiled().save(f"{path}.keras"),
        lambda path: compiled().save_weights(f"{path}.weights.h5"),
        lambda path: compiled().save_weights(path),
        lambda path: compiled().export(path),
    ],
)
def test_a_remote_path_is_not_taken_for_a_local_folder(write, tmp_path):
    with pytest.raises(tf.errors.UnimplementedError, match="local"):
        write("gs://bucket/name")
    assert list(tmp_path.iterdir()) == []


def test_a_softmax_over_one_unit_is_reported():
    with pytest.warns(UserWarning, match="has one unit"):
        compiled("categorical_crossentropy", "softmax").fit(X, Y + 1, verbose=0)


def test_an_array_takes_the_dtype_of_a_loaded_function_unless_one_has_its_own():
    module = tf.Module()
    module.single = tf.function(lambda x: x + 1, input_signature=[tf.TensorSpec([2])])
    module.both = tf.function(lambda x: x + 1)
    for dtype in tf.float32, tf.float64:
        module.both(tf.ones(2, dtype))
    tf.saved_model.save(module, "module")
    loaded = tf.saved_model.load("module")
    assert loaded.single(np.ones(2)).dtype == tf.float32
    assert loaded.both(np.ones(2)).dtype == tf.float64
    with pytest.raises(ValueError, match="float64"):
        loaded.single(tf.ones(2, tf.float64))
