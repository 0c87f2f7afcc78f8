"""Keras's three formats, written here and by Keras itself."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from saving.keras_models import MODELS, TEXTS, adapted, data_for, trained

import eagerflow as tf
import eagerflow.probability as tfp
from eagerflow import keras
from eagerflow.keras import layers

FIXTURES = Path(__file__).parent / "fixtures"
WHOLE = ["m.keras", "m.h5", "m"]
X = np.linspace(-1, 1, 24, dtype="float32").reshape(8, 3)


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-5, rtol=1e-5)


def reloaded(model, path, **options):
    model.save(path)
    return keras.models.load_model(path, **options)


def small(optimizer="adam", loss="mse", width=4):
    model = keras.Sequential([keras.Input((3,)), layers.Dense(width), layers.Dense(3)])
    model.compile(optimizer, loss)
    return model


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("form", ["3.keras", "3.h5", "3.weights.h5", "2.h5"])
def test_a_file_from_keras_predicts_and_trains_the_same(name, form):
    stem = f"keras{form[0]}_{name}"
    with zipfile.ZipFile(FIXTURES / "written_by_keras.zip") as archive:
        path = archive.extract(stem + form[1:])
        before, after = json.loads(archive.read("predictions.json"))[stem]
    model, x, y = trained(keras, name)
    if "weights" not in form:
        model.load_weights(path)
        close(model(x), before)
        model = keras.models.load_model(path)
    else:
        model.load_weights(path)
    close(model(x), before)
    if name == "recurrent":  # the others have dropout, or gradients that are only rounding
        model.train_on_batch(x, y)
        close(model(x), after)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("path", WHOLE)
def test_a_saved_model_goes_on_training_as_the_original_does(name, path, same_weights):
    model, x, y = trained(keras, name)
    loaded = reloaded(model, path)
    assert [layer.name for layer in loaded.layers] == [layer.name for layer in model.layers]
    assert loaded.train_on_batch(x, y, return_dict=True) == model.train_on_batch(
        x, y, return_dict=True
    )
    same_weights(loaded, model)


@pytest.mark.parametrize("path", ["version_1.keras", "version_1.h5", "version_1"])
def test_the_files_of_earlier_releases_open(path):
    with zipfile.ZipFile(FIXTURES / "written_by_eagerflow.zip") as archive:
        archive.extractall()
    model = keras.models.load_model(path)
    x, _ = data_for("attention", [(5, 4)])
    close(model(x, training=True), json.loads(Path("version_1.json").read_text()))
    assert int(model.optimizer.iterations) == 1


@pytest.mark.parametrize("path", ["m.keras", "m.h5", "m"])
@pytest.mark.parametrize(
    "optimizer",
    [
        lambda: keras.optimizers.SGD(keras.optimizers.schedules.CosineDecay(0.1, 9), momentum=0.5),
        lambda: keras.optimizers.RMSprop(momentum=0.3, centered=True),
        lambda: keras.optimizers.Adam(amsgrad=True, use_ema=True, gradient_accumulation_steps=2),
        lambda: keras.optimizers.Nadam(),
        lambda: keras.optimizers.SGD(0.1, decay=0.5),
    ],
)
def test_every_kind_of_optimizer_state_is_kept(optimizer, path, same_weights):
    model = small(optimizer())
    for _ in range(3):
        model.train_on_batch(X, X)
    loaded = reloaded(model, path)
    for each in (model, loaded):
        each.fit(X, X, batch_size=3, shuffle=False, verbose=0)
    same_weights(loaded, model)


@pytest.mark.parametrize("path", ["w.weights.h5", "w.h5", "w.ckpt", "folder/w", "folder/"])
def test_weights_go_into_another_model(path, same_weights):
    model, other = small(), small()
    model.save_weights(Path(path) if "." in path else path)
    other.load_weights(path)
    same_weights(other, model)
    if not path.endswith(".h5"):
        latest = tf.train.latest_checkpoint("folder" if "/" in path else ".")
        small().load_weights(latest).assert_consumed()


@pytest.mark.parametrize("path", WHOLE)
def test_without_the_optimizer_or_without_compiling(path):
    model = small()
    model.train_on_batch(X, X)
    assert reloaded(model, path, compile=False).optimizer is None
    model.save(path, include_optimizer=False)
    assert keras.models.load_model(path).optimizer is None
    with pytest.raises(FileExistsError):
        model.save(path, overwrite=False)


def test_by_name_and_skip_mismatch():
    def named(width):
        stack = [keras.Input((3,)), layers.Dense(2, name="a"), layers.Dense(width, name="b")]
        return keras.Sequential(stack)

    source = named(4)
    for path, options in (("w.h5", {"by_name": True}), ("w.weights.h5", {})):
        source.save_weights(path)
        target = named(5)
        with pytest.warns(UserWarning, match="skipped"):
            target.load_weights(path, skip_mismatch=True, **options)
        close(target.weights[0], source.weights[0])


class Block(layers.Layer):
    def __init__(self, units, **kwargs):
        super().__init__(**kwargs)
        self.parts = [layers.Dense(units), layers.Dropout(0.5)]

    def build(self, shape):
        self.scale = self.add_weight(shape=(), initializer="random_normal")

    def call(self, x):
        return self.parts[1](self.parts[0](x)) * self.scale


@keras.saving.register_keras_serializable("tests")
class Net(keras.Model):
    def __init__(self, units):
        super().__init__()
        self.block, self.out = Block(units), layers.Dense(3)

    def call(self, x):
        return self.out(self.block(x))


def own_loss(y, prediction):
    return tf.reduce_mean(tf.abs(y - prediction), axis=-1)


@pytest.mark.parametrize("path", WHOLE)
def test_custom_objects(path, same_weights):
    model = keras.Sequential(
        [Block(3), layers.Activation(tf.nn.softplus), layers.Lambda(tf.square)]
    )
    model.compile("sgd", own_loss, metrics=[keras.metrics.MeanAbsoluteError("error"), own_loss])
    model.fit(X, X, verbose=0)
    with pytest.raises(ValueError, match="'Block'.*custom_objects"):
        reloaded(model, path)
    with pytest.raises(ValueError, match="compile=False"):
        reloaded(model, path, custom_objects={"Block": Block})
    with keras.utils.custom_object_scope({"Block": Block, "own_loss": own_loss}):
        loaded = reloaded(model, path)
    same_weights(loaded, model)
    logs = [each.evaluate(X, X, verbose=0, return_dict=True) for each in (model, loaded)]
    assert logs[0] == logs[1]


@pytest.mark.parametrize("path", WHOLE)
def test_a_subclassed_model(path, same_weights):
    model = Net(5)
    model.compile("adam", "mse")
    model.train_on_batch(X, X)
    loaded, unbuilt = reloaded(model, path), Net(5)
    unbuilt.load_weights(path)
    close(unbuilt(X), model(X))
    for each in (model, loaded):
        each.train_on_batch(X, X)
    same_weights(loaded, model)


@pytest.mark.parametrize("path", WHOLE)
def test_what_training_found_out_is_saved(path):
    labels = np.arange(8) % 3
    model = keras.Sequential([keras.Input((3,)), tfp.layers.DenseFlipout(3)])
    model.compile("adam", "sparse_categorical_crossentropy")
    with pytest.warns(UserWarning, match="treated as logits"):
        model.fit(X, labels, verbose=0)
    loaded = reloaded(model, path)
    # Alone, one example would give another weight to the KL term, and need show no negative logit.
    results = [each.test_on_batch(X[:1], labels[:1]) for each in (model, loaded)]
    assert results[0] == results[1]


def test_a_finding_of_logits_does_not_change_another_loss():
    labels = np.arange(8) % 3
    model = small(loss="sparse_categorical_crossentropy")
    with pytest.warns(UserWarning, match="treated as logits"):
        model.fit(X, labels, verbose=0)
    model.save_weights("w.weights.h5")
    other = small(loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    other.load_weights("w.weights.h5")
    close(other.test_on_batch(X, labels), model.test_on_batch(X, labels))


def test_a_layer_may_save_in_its_own_way():
    class Table(layers.Identity):
        word = ""

        def save_assets(self, dir_path):
            Path(dir_path, "word.txt").write_text(self.word)

        def load_assets(self, dir_path):
            self.word = Path(dir_path, "word.txt").read_text()

        def save_own_variables(self, store):
            store["extra"] = np.arange(2)

        def load_own_variables(self, store):
            self.extra = store["extra"][()]

    model = keras.Sequential([keras.Input((3,)), Table()])
    model.layers[0].word = "kept"
    (table,) = reloaded(model, "m.keras", custom_objects={"Table": Table}).layers
    assert (table.word, table.extra.tolist()) == ("kept", [0, 1])


@pytest.mark.parametrize("path", WHOLE)
@pytest.mark.parametrize("dtype", ["float64", "float16", "bfloat16"])
def test_other_dtypes_and_frozen_layers(dtype, path):
    base = keras.Sequential([layers.Dense(2, dtype=dtype), layers.BatchNormalization()])
    model = keras.Sequential([keras.Input((3,)), base, layers.Dense(1)])
    base.trainable = False
    loaded = reloaded(model, path)
    assert [(w.dtype, w.trainable) for w in loaded.weights] == [
        (w.dtype, w.trainable) for w in model.weights
    ]
    close(loaded(X), model(X))


def test_vocabularies_that_keras_adapted():
    with zipfile.ZipFile(FIXTURES / "written_by_keras.zip") as archive:
        path = archive.extract("keras3_adapted.keras")
        expected = json.loads(archive.read("predictions.json"))["keras3_adapted"]
    other = adapted(keras, ("w x", "y", "z"))
    other.load_weights(path)
    for model in (keras.models.load_model(path), other):
        close(model(tf.constant(TEXTS)), expected)


@pytest.mark.parametrize("path", [*WHOLE, "w.weights.h5"])
def test_what_was_adapted_is_saved(path):
    def numeric(values):
        stack = [layers.Normalization(), layers.Discretization(num_bins=3)]
        for layer in stack:
            layer.adapt(values)
        return keras.Sequential([keras.Input((3,)), *stack])

    for model, other, x in (
        (adapted(keras), adapted(keras, ("w x", "y", "z")), tf.constant(TEXTS)),
        (numeric(X), numeric(X + 5), X),
    ):
        if path in WHOLE:
            close(reloaded(model, path)(x), model(x))
        else:
            model.save_weights(path)
        other.load_weights(path)
        close(other(x), model(x))


@pytest.mark.parametrize("path", WHOLE)
def test_a_generator_in_a_layer_goes_on(path):
    class Noise(layers.Layer):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.generator = tf.random.Generator.from_non_deterministic_state()

        def call(self, x):
            return x + self.generator.normal(tf.shape(x))

    model = keras.Sequential([keras.Input((3,)), Noise()])
    close(reloaded(model, path, custom_objects={"Noise": Noise})(X), model(X))
