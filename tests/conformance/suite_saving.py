"""Each side saves every row of the layer table and some whole models, and the other loads them.

As a script, this file loads what it is given on standard input, and writes back the predictions.
"""

import pathlib
import pickle
import subprocess
import sys
import tempfile

import comparison
import observation
import tensorflow as tf
from layers import layer_table
from saving import keras_models

ROWS = {row.id: row for row in layer_table.ROWS}
FORMS = {"keras": "m.keras", "h5": "m.h5", "weights": "m.weights.h5"}


def names():
    return FORMS


def sources(name):
    return [layer_table.__file__, keras_models.__file__]


def model_of(name):
    if name in keras_models.MODELS:
        return keras_models.trained(tf.keras, name)[0]
    row = ROWS[name]
    inputs = tf.nest.map_structure(
        lambda x: tf.keras.Input(tuple(x.shape[1:]), dtype=x.dtype.name), inputs_of(name)
    )
    layer = row.make(tf.keras)
    model = tf.keras.Model(inputs, row.call(layer, inputs))
    layer_table.fill_weights(layer)
    return model


def inputs_of(name):
    if name in keras_models.MODELS:
        return keras_models.data_for(name, keras_models.MODELS[name](tf.keras)[1])[0]
    return tf.nest.map_structure(lambda x: tf.constant(x.numpy()), ROWS[name].inputs(tf))


def saved(name, form):
    model = model_of(name)
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, FORMS[form])
        (model.save_weights if form == "weights" else model.save)(path)
        return {"file": path.read_bytes(), "prediction": model(inputs_of(name))}


def loaded(name, form, content):
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, FORMS[form])
        path.write_bytes(content)
        if form != "weights":
            return tf.keras.models.load_model(path)(inputs_of(name))
        model = model_of(name)
        model.set_weights([0 * weight for weight in model.get_weights()])
        model.load_weights(path)
        return model(inputs_of(name))


def observe(form):
    chosen = [*keras_models.MODELS, *(() if form == "weights" else ROWS)]
    if tf.keras.Model.__module__.startswith("tf_keras") and form != "h5":
        chosen = []  # Keras 2's files are promised only in this form
    files = {name: observation.attempt(saved, name, form) for name in chosen}
    return {"files": files, "python": sys.executable}


def load_all(form, files):
    whole = {name: each for name, each in files.items() if isinstance(each, dict)}
    return {name: observation.attempt(loaded, name, form, x["file"]) for name, x in whole.items()}


def compare(form, ours, theirs):
    keras, keras_2 = theirs
    request = pickle.dumps((form, ours["files"]))
    # Isolated, so that Eagerflow does not stand in for TensorFlow there too.
    command = [keras["python"], "-E", __file__]
    reply = subprocess.run(command, input=request, capture_output=True, check=True)
    for reader, files, results in (
        ("Keras", ours["files"], pickle.loads(reply.stdout)),
        ("Eagerflow", keras["files"], load_all(form, keras["files"])),
        ("Eagerflow from Keras 2", keras_2["files"], load_all(form, keras_2["files"])),
    ):
        for name, result in results.items():
            expected = [files[name]["prediction"]]
            yield from comparison.compare(result, expected, 1e-5, f" / {name} read by {reader}")
    for name, each in ours["files"].items():
        if not isinstance(each, dict) and isinstance(keras["files"][name], dict):
            yield f" / {name}", f"is not saved: {each}"


if __name__ == "__main__":
    assert "eagerflow" not in sys.modules
    sys.stdout.buffer.write(pickle.dumps(load_all(*pickle.load(sys.stdin.buffer))))
