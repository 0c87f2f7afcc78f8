import csv
import re
import sys

import numpy as np
import pytest
from training.models import X, keras, line, slope

callbacks = keras.callbacks


def test_every_hook_runs_in_order():
    events = []

    class Witness(callbacks.Callback):
        def __init__(self):
            pass

    def hook(name):
        return lambda self, *arguments: events.append((name[3:], *map(describe, arguments)))

    def describe(argument):
        return sorted(argument) if isinstance(argument, dict) else argument

    for name in dir(Witness):
        if name.startswith("on_") and not name.startswith("on_batch"):
            setattr(Witness, name, hook(name))
    model, witness = line(), Witness()
    model.fit(X, X, validation_data=(X, X), callbacks=[witness], verbose=0)
    assert witness.model is model and witness.params == {"verbose": 0, "epochs": 1, "steps": 1}
    model.predict(X, callbacks=[witness], verbose=0)
    both = ["loss", "val_loss"]
    assert events == [
        ("train_begin", []), ("epoch_begin", 0, []), ("train_batch_begin", 0, []),
        ("train_batch_end", 0, ["loss"]), ("test_begin", []), ("test_batch_begin", 0, []),
        ("test_batch_end", 0, ["loss"]), ("test_end", ["loss"]), ("epoch_end", 0, both),
        ("train_end", both), ("predict_begin", []), ("predict_batch_begin", 0, []),
        ("predict_batch_end", 0, ["outputs"]), ("predict_end", []),
    ]  # fmt: skip


def test_batch_logs_are_running_means_and_can_stop_training():
    class Stopper(callbacks.Callback):
        losses = []

        def on_batch_end(self, batch, logs=None):
            self.losses.append(logs["loss"])
            self.model.stop_training = batch == 2

    history = line(loss="mae").fit(X, 0 * X, 1, 5, 0, [Stopper()], shuffle=False)
    assert Stopper.losses == [1, 1.5, 2] and history.history == {"loss": [2]}


def test_added_logs_reach_later_callbacks_and_the_history():
    model, note = line(), object()

    def add(epoch, logs):
        logs.update(score=np.float32(-epoch), note=note, inner=model.evaluate(X, 0 * X, verbose=0))

    stopper = callbacks.EarlyStopping("score", mode="max", patience=2)
    chain = [callbacks.LambdaCallback(on_epoch_end=add), stopper]
    history = model.fit(X, X, epochs=9, callbacks=chain, verbose=0).history
    assert history == {
        "loss": [0] * 3,
        "score": [0, -1, -2],
        "note": [note] * 3,
        "inner": [25.5] * 3,
    }
    assert (stopper.stopped_epoch, stopper.best) == (2, 0)


def test_early_stopping_asks_the_metric_and_restores():
    model = line(1.0, lambda y_true, y_pred: y_pred, metrics=[keras.metrics.Recall(name="found")])
    model.set_weights([np.float32([[2.0]])])
    stopper = callbacks.EarlyStopping("val_found", restore_best_weights=True, patience=2)
    data = np.ones(1), np.ones(1)
    history = model.fit(*data, epochs=9, validation_data=data, callbacks=[stopper], verbose=0)
    assert history.history["val_found"] == [1, 0, 0] and slope(model) == 1


def test_a_missing_monitor_is_reported_once():
    with pytest.warns(UserWarning, match="val_loss") as reports:
        history = line().fit(X, X, epochs=3, callbacks=[callbacks.EarlyStopping()], verbose=0)
    assert len(reports) == 1 and len(history.epoch) == 3


def test_built_in_callbacks_can_be_subclassed_and_driven_by_hand():
    class Late(callbacks.EarlyStopping):
        def on_epoch_end(self, epoch, logs=None):
            if epoch >= 3:
                super().on_epoch_end(epoch, logs)

    model = line()
    assert len(model.fit(X, X, epochs=9, callbacks=[Late("loss")], verbose=0).epoch) == 5
    chain = callbacks.CallbackList([callbacks.ReduceLROnPlateau(patience=1)], True, model=model)
    model.optimizer.learning_rate = 1.0
    chain.on_train_begin()
    for epoch in range(3):
        chain.on_epoch_end(epoch, {"val_loss": 1.0})
    assert model.history.history["learning_rate"] == pytest.approx([1, 1, 0.1])


@pytest.mark.parametrize("schedule", [lambda epoch, rate: rate / 2, lambda epoch: 0.5**epoch / 2])
def test_learning_rate_scheduler(schedule):
    scheduler = callbacks.LearningRateScheduler(schedule)
    history = line(1.0).fit(X, X, epochs=3, callbacks=[scheduler], verbose=0).history
    assert history["learning_rate"] == history["lr"] == [0.5, 0.25, 0.125]


def test_terminate_on_nan():
    model, y = line(), np.float32([0, 0, np.nan, 0])
    model.fit(X[:4], y, 1, 3, 0, [callbacks.TerminateOnNaN()], shuffle=False)
    assert int(model.optimizer.iterations) == 3


def test_csv_logger(tmp_path):
    path, options = tmp_path / "log.csv", {"validation_data": (X, 0 * X), "validation_freq": 2}
    for append in (False, False, True):
        line().fit(X, X, 8, 2, 0, [callbacks.CSVLogger(path, append=append)], **options)
    with path.open(newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["epoch", "loss", "val_loss"], *[["0", "0", "NA"], ["1", "0", "25.5"]] * 2]
    with pytest.raises(Exception, match="cannot write.*missing"):
        line().fit(X, X, callbacks=[callbacks.CSVLogger(tmp_path / "missing" / "log.csv")])


@pytest.mark.parametrize("verbose", ["auto", 2])
def test_a_log_file_gets_plain_lines(capsys, verbose):
    line().fit(X, X, 2, 2, verbose, validation_data=(X, 0 * X))
    row = r"4/4 - \d+s - \S+/step - loss: 0.0000 - val_loss: 25.5000\n"
    assert re.fullmatch(f"Epoch 1/2\n{row}Epoch 2/2\n{row}", capsys.readouterr().out)


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    line().evaluate((X, X) for _ in range(3))
    output = capsys.readouterr().out
    assert re.search(r"\r.*3/3 .*━{20}.* - loss: 0.0000\n$", output) and output.count("\n") == 1


def test_a_bar_of_ones_own_averages_its_values(capsys):
    bar = keras.utils.Progbar(4, stateful_metrics=["last"], unit_name="row")
    for steps, value in ((1, 8.0), (3, 4.0)):
        bar.add(steps, [("mean", value), ("last", value)])
    assert re.fullmatch(r"4/4 .*/row - mean: 5.0000 - last: 4.0000\n", capsys.readouterr().out)
