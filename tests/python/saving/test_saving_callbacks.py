import os

import numpy as np
import pytest

import eagerflow as tf
from eagerflow import keras
from eagerflow.keras import callbacks, layers

X = np.linspace(-1, 1, 36, dtype="float32").reshape(12, 3)


def new_model(seed=0, built=True):
    keras.utils.set_random_seed(seed)
    stack = [layers.Dense(4), layers.Dropout(0.5), layers.BatchNormalization(), layers.Dense(3)]
    model = keras.Sequential([keras.Input((3,))] * built + stack)
    model.compile("adam", "mse")
    return model


def shuffled():
    return tf.data.Dataset.from_tensor_slices((X, X)).shuffle(12).batch(4)


SOURCES = {
    "arrays": lambda: {"x": X, "y": X, "batch_size": 4},
    "dataset": lambda: {"x": shuffled()},
    "endless": lambda: {"x": shuffled().repeat(), "steps_per_epoch": 4},
    "unknown length": lambda: {"x": shuffled().filter(lambda x, y: True)},
}


class Interrupt(callbacks.Callback):
    steps = 0

    def on_train_batch_begin(self, batch, logs=None):
        self.steps += 1
        if self.steps == 8:
            raise KeyboardInterrupt


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("save_freq", "built"), [("epoch", True), (1, False), (3, True)])
def test_a_fit_that_is_resumed_equals_one_that_never_stopped(
    source, save_freq, built, same_weights
):
    def fit(*more):
        model = new_model(built=built)
        return model.fit(**SOURCES[source](), epochs=4, verbose=0, callbacks=list(more))

    with pytest.raises(KeyboardInterrupt):
        fit(callbacks.BackupAndRestore("backup", save_freq), Interrupt())
    resumed = fit(callbacks.BackupAndRestore("backup", save_freq))
    assert resumed.epoch[0] > 0
    same_weights(resumed.model, fit().model)
    assert os.listdir("backup") == []


@pytest.mark.parametrize("suffix", [".keras", ".h5", ""])
def test_fit_goes_on_from_a_saved_epoch(suffix, same_weights):
    model = new_model()
    saving = callbacks.ModelCheckpoint("run/{epoch:02d}" + suffix)
    model.fit(X, X, batch_size=4, epochs=4, verbose=0, callbacks=[saving])
    keras.utils.set_random_seed(5)
    loaded = keras.models.load_model("run/02" + suffix)
    loaded.fit(X, X, batch_size=4, epochs=4, initial_epoch=2, verbose=0)
    same_weights(loaded, model)


def test_only_the_best_is_saved(tmp_path, capsys):
    scores = iter([3.0, 1.0, 2.0, float("nan")])
    scoring = callbacks.LambdaCallback(on_epoch_end=lambda _, logs: logs.update(score=next(scores)))
    path = tmp_path / "{epoch}-{score:.1f}.weights.h5"
    saving = callbacks.ModelCheckpoint(path, "score", 1, True, True, initial_value_threshold=2.5)
    new_model().fit(X, X, epochs=4, verbose=0, callbacks=[scoring, saving])
    assert (os.listdir(), saving.best) == (["2-1.0.weights.h5"], 1)
    assert "Epoch 3: score did not improve from 1.00000" in capsys.readouterr().out


def test_saving_by_batches_and_bad_arguments():
    saving = callbacks.ModelCheckpoint("{epoch}-{batch}.ckpt", save_weights_only=True, save_freq=4)
    new_model().fit(X, X, batch_size=4, epochs=3, verbose=0, callbacks=[saving])
    assert tf.train.latest_checkpoint(".") == "./3-2.ckpt"
    with pytest.raises(ValueError, match="save_freq"):
        callbacks.ModelCheckpoint("m", save_freq="batch")
    with pytest.raises(KeyError, match="val_loss"):
        new_model().fit(X, X, verbose=0, callbacks=[callbacks.ModelCheckpoint("{val_loss}")])
