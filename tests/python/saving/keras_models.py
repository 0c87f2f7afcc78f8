"""Small models that any Keras can build, for exchanging files with it.

`python keras_models.py FOLDER`, run with real TensorFlow and tf_keras, writes the stored fixtures.
"""

import json
import sys
import zipfile
from pathlib import Path

import numpy as np


def sequential(keras):
    layers = keras.layers
    stack = [
        keras.Input((6, 6, 2)),
        layers.Conv2D(2, 3, activation="relu", kernel_regularizer=keras.regularizers.L2(0.01)),
        layers.BatchNormalization(),
        layers.MaxPooling2D(),
        layers.Flatten(),
        layers.Dropout(0.25),
        layers.Dense(3, name="hidden"),
        layers.LeakyReLU(),
        layers.Dense(2, activation="softmax"),
    ]
    return keras.Sequential(stack), [(6, 6, 2)]


def functional(keras):
    layers = keras.layers
    left, right = keras.Input((4,), name="left"), keras.Input((4,), name="right")
    shared = layers.Dense(3, activation="tanh")
    start = keras.Input((3,))
    normal = layers.BatchNormalization()(layers.Dense(3)(start))
    inner = keras.Model(start, layers.Dense(3)(normal))
    a, b = inner(shared(left)), inner(shared(right))
    stack = keras.Sequential([keras.Input((6,)), layers.Dense(3), layers.Activation("relu")])
    joined = stack(layers.Concatenate()([a, b]))
    mixed = (joined + a) * 0.5 - b[:, :1]
    return keras.Model([left, right], layers.Dense(2)(mixed)), [(4,), (4,)]


def recurrent(keras):
    layers = keras.layers
    words = keras.Input((5,), dtype="int32")
    # Keras 3 drops a mask after the first recurrent layer, and Keras 2 does not.
    masked = layers.Embedding(4, 3, mask_zero=True, trainable=False)(words)
    masked = layers.Bidirectional(layers.LSTM(2))(masked)
    x = layers.Embedding(4, 3, trainable=False)(words)
    x, state = layers.GRU(2, return_sequences=True, return_state=True)(x)
    x = layers.SimpleRNN(2, return_sequences=True)(x, initial_state=state)
    x = layers.RNN([layers.GRUCell(2), layers.LSTMCell(2)])(x)
    return keras.Model(words, layers.Dense(2)(layers.Concatenate()([x, masked]))), [(5,)]


def attention(keras):
    layers = keras.layers
    x = keras.Input((5, 4))
    attended = layers.MultiHeadAttention(2, 3, dropout=0.1)(x, x, use_causal_mask=True)
    normal = layers.LayerNormalization()(layers.Add()([x, attended]))
    return keras.Model(x, layers.Dense(2)(layers.GlobalAveragePooling1D()(normal))), [(5, 4)]


MODELS = {make.__name__: make for make in (sequential, functional, recurrent, attention)}


def adapted(keras, texts=("b a a", "c a", "d b")):
    layers = keras.layers
    words = layers.TextVectorization(output_mode="tf_idf")
    labels = layers.StringLookup(output_mode="one_hot")
    for layer in (words, labels):
        layer.adapt(np.array(texts, object))
    text = keras.Input((1,), dtype="string")
    return keras.Model(
        text,
        layers.Dense(2)(
            layers.Concatenate()([layers.Flatten()(words(text)), layers.Flatten()(labels(text))])
        ),
    )


TEXTS = np.array([["c a"], ["b x b"]], object)


def data_for(name, shapes):
    random = np.random.default_rng(0)
    x = [random.normal(size=(8, *shape)).astype("float32") for shape in shapes]
    if name == "recurrent":
        x = [np.sort(random.integers(0, 4, (8, 5)))[:, ::-1].astype("int32")]
    return x[0] if len(x) == 1 else x, random.random((8, 2)).astype("float32")


def trained(keras, name):
    model, shapes = MODELS[name](keras)
    x, y = data_for(name, shapes)
    model.compile(keras.optimizers.Adam(0.05), "mse", metrics=["mae"], run_eagerly=True)
    model.train_on_batch(x, y)
    return model, x, y


def write_fixtures(folder):
    import tempfile

    import keras
    import tf_keras

    forms = {"keras3": (".keras", ".weights.h5", ".h5"), "keras2": (".h5",)}
    expected = {}
    target = Path(folder, "written_by_keras.zip")
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(target, "w", zipfile.ZIP_LZMA) as archive,
    ):
        for writer, module in (("keras3", keras), ("keras2", tf_keras)):
            for name in MODELS:
                model, x, y = trained(module, name)
                for suffix in forms[writer]:
                    path = Path(scratch, f"{writer}_{name}{suffix}")
                    (model.save_weights if "weights" in suffix else model.save)(str(path))
                    archive.write(path, path.name)
                before = np.asarray(model(x)).tolist()
                model.train_on_batch(x, y)
                expected[f"{writer}_{name}"] = [before, np.asarray(model(x)).tolist()]
        model, path = adapted(keras), Path(scratch, "keras3_adapted.keras")
        model.save(path)
        archive.write(path, path.name)
        expected[path.stem] = np.asarray(
            model(keras.ops.convert_to_tensor(TEXTS, "string"))
        ).tolist()
        archive.writestr("predictions.json", json.dumps(expected))


if __name__ == "__main__":
    write_fixtures(sys.argv[1])
