"""Event files, read here without TensorBoard."""

import struct
import threading
from pathlib import Path

import numpy as np
import pytest

import eagerflow as tf
from eagerflow.summary import _writer

pytestmark = pytest.mark.filterwarnings("ignore:Graphs and profiles")


def varint(data, at):
    value = shift = 0
    while True:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
        if data[at - 1] < 128:
            return value, at


def fields(data):
    """A protocol buffer's fields: a list of values for each number."""
    found, at = {}, 0
    while at < len(data):
        key, at = varint(data, at)
        value, at = varint(data, at) if key & 7 in (0, 2) else (8 if key & 7 == 1 else 4, at)
        if key & 7:
            value, at = data[at : at + value], at + value
        found.setdefault(key >> 3, []).append(value)
    return found


def logged(folder):
    """For each tag, its plugin and its values by step."""
    series = {}
    for path in sorted(Path(folder).glob("events.out.tfevents.*")):
        first, *events = [fields(record.numpy()) for record in tf.data.TFRecordDataset(str(path))]
        assert first[3] == [b"brain.Event:2"] and struct.unpack("<d", first[1][0])[0] > 1e9
        for event in events:
            for value in map(fields, fields(event[5][0])[1]):
                plugin = fields(fields(value[9][0])[1][0])[1][0].decode()
                dtype = {"scalars": "float32", "histograms": "float64"}.get(plugin, "string")
                entry = series.setdefault(value[1][0].decode(), (plugin, {}))
                entry[1][event[2][0]] = tf.io.parse_tensor(value[8][0], dtype).numpy()
    return series


def test_each_kind(tmp_path):
    images = np.linspace(-1, 2, 4 * 2 * 5 * 3).reshape(4, 2, 5, 3)
    with tf.summary.create_file_writer(tmp_path).as_default(step=7), tf.name_scope("scope"):
        assert tf.summary.scalar("number", 3, step=2)
        tf.summary.histogram("spread", [0, 1, 1, 4, np.nan, np.inf], buckets=2)
        tf.summary.histogram("point", [5, 5], buckets=2)
        tf.summary.image("pictures", images)
        tf.summary.text("note", "**é**")
    series = logged(tmp_path)
    assert series["scope/number"] == ("scalars", {2: 3.0})
    assert series["scope/spread"][1][7].tolist() == [[0, 2, 3], [2, 4, 1]]
    assert series["scope/point"][1][7].tolist() == [[5, 5, 0], [5, 5, 2]]
    assert series["scope/note"] == ("text", {7: "**é**".encode()})
    width, height, *files = series["scope/pictures"][1][7]
    assert (width, height, len(files)) == (b"5", b"2", 3)
    np.testing.assert_allclose(tf.io.decode_png(files[1]), images[1].clip(0, 1) * 255, atol=1)


def test_when_nothing_is_written(tmp_path):
    assert not tf.summary.scalar("no writer", 1, 0)
    writer = tf.summary.create_file_writer(tmp_path)
    with writer.as_default():
        thread = threading.Thread(target=tf.summary.scalar, args=("other thread", 1, 0))
        thread.start()
        thread.join()
        with tf.summary.record_if(lambda: False):
            assert not tf.summary.scalar("not wanted", 1, 0)
        with pytest.raises(ValueError, match="no step"):
            tf.summary.scalar("no step", 1)
        with pytest.raises(ValueError, match=r"shape is \(2,\)"):
            tf.summary.scalar("vector", [1, 2], 0)
        writer.close()
        with pytest.raises(RuntimeError, match="closed"):
            tf.summary.scalar("closed", 1, 0)
    assert logged(tmp_path) == {}


@pytest.mark.parametrize("concrete", [False, True])
def test_inside_a_function(concrete, tmp_path):
    writer, step = tf.summary.create_file_writer(tmp_path), tf.Variable(0, dtype="int64")

    @tf.function
    def log(x):
        with writer.as_default(step), tf.summary.record_if(step % 2 == 0):
            tf.summary.scalar("twice", 2 * x)
        step.assign_add(1)

    call = log.get_concrete_function(tf.TensorSpec([])) if concrete else log
    for x in range(4):
        call(tf.constant(float(x)))
    assert logged(tmp_path)["twice"][1] == {0: 0, 2: 4}


def test_traces_are_reported_once():
    _writer.report_no_graphs.cache_clear()
    with pytest.warns(Warning, match="not logged") as reports:
        tf.summary.trace_on(profiler=True)
        tf.summary.trace_export("graph", 0)
    assert len(reports) == 1


def test_tensorflow_1(tmp_path):
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph:
        x = v1.placeholder("float32", [None])
        v1.summary.scalar("total", tf.reduce_sum(x))
        v1.summary.histogram("x", x)
        v1.summary.image("row", tf.reshape(x, [1, 1, -1, 1]))
        merged = v1.summary.merge_all()
        with v1.Session() as session, v1.summary.FileWriter(tmp_path, graph) as writer:
            writer.add_summary(session.run(merged, {x: [1, 2]}), 4)
    series = logged(tmp_path)
    assert series.keys() == {"total", "x", "row"} and series["total"][1] == {4: 3}


def fit(callbacks=(), **options):
    tf.random.set_seed(0)
    layers = [tf.keras.layers.Dense(3, name="first"), tf.keras.layers.Dense(1, name="last")]
    model = tf.keras.Sequential([tf.keras.Input((2,)), *layers])
    model.compile(tf.keras.optimizers.SGD(0.125), "mse", metrics=["mae"])
    x = np.linspace(0, 1, 16, dtype="float32").reshape(8, 2)
    data = x, x[:, :1]
    return model.fit(*data, 2, 4, 0, callbacks, validation_data=data, **options)


def test_the_callback(tmp_path):
    callback = tf.keras.callbacks.TensorBoard(tmp_path, 2, write_images=True, update_freq=5)
    history = fit([callback]).history
    train, validation = logged(tmp_path / "train"), logged(tmp_path / "validation")
    assert list(train["epoch_loss"][1].values()) == pytest.approx(history["loss"])
    assert list(validation["epoch_mae"][1].values()) == pytest.approx(history["val_mae"])
    assert list(validation["evaluation_loss_vs_iterations"][1]) == [4, 8, 12, 16]
    assert list(train["batch_loss"][1]) == [0, 5, 10, 15]
    assert train["epoch_learning_rate"][1][3] == 0.125
    for plugin in ("histograms", "images"):
        assert [list(steps) for kind, steps in train.values() if kind == plugin] == [[0, 2]] * 4
    assert not tf.summary.should_record_summaries()


def test_history_plot(tmp_path):
    history = fit(validation_freq=2)
    figure = history.plot(tmp_path / "curves.png")
    assert [axes.get_title() for axes in figure.axes] == ["loss", "mae"]
    training, validation = figure.axes[0].lines
    assert list(training.get_ydata()) == history.history["loss"]
    assert list(validation.get_xdata()) == [2, 4]
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
