"""The contract that every built-in layer keeps."""

import inspect
import json
import re

import numpy as np
import pytest
from layers.layer_table import OBSERVATIONS, ROWS, digest, fill_weights, observe

import eagerflow as tf

KERAS = json.loads(OBSERVATIONS.read_text())
each_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.id)

#: Layers that take more than tensors, and have tests of their own.
TESTED_ELSEWHERE = (
    r"Layer|InputLayer|Lambda|Wrapper|ThresholdedReLU|.*Cells?|"
    r"CategoryEncoding|Discretization|Hashing|RandomCrop|.*Lookup|TextVectorization"
)
#: Keras documents that these pass their mask on, but the version that was observed does not.
KERAS_LOSES_THE_MASK = {"SimpleRNN", "GRU", "LSTM", "Bidirectional", "TimeDistributed"}


def built(row):
    layer = row.make(tf.keras)
    row.call(layer, row.inputs(tf))
    fill_weights(layer)
    return layer


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)


def test_every_layer_has_a_row():
    classes = inspect.getmembers(tf.keras.layers, inspect.isclass)
    names = {kind.__name__ for _, kind in classes if issubclass(kind, tf.keras.layers.Layer)}
    missing = names - {row.name for row in ROWS}
    assert not [name for name in missing if not re.fullmatch(TESTED_ELSEWHERE, name)]


@each_row
def test_agrees_with_keras(row):
    ours, theirs = observe(tf, row), KERAS[row.id]
    if row.masked and row.name in KERAS_LOSES_THE_MASK:
        theirs["digests"]["mask"] = [digest(row.inputs(tf)._keras_mask)]
    assert (ours["name"], ours["weight_names"]) == (theirs["name"], theirs["weight_names"])
    for part, digests in theirs["digests"].items():
        for actual, expected in zip(ours["digests"][part], digests, strict=True):
            assert actual[0] == expected[0], part
            assert actual[1:] == pytest.approx(expected[1:], rel=1e-3, abs=1e-3), part


@each_row
def test_config_round_trip(row):
    layer = built(row)
    config = json.loads(json.dumps(tf.keras.layers.serialize(layer)))
    copy = tf.keras.layers.deserialize(config)
    row.call(copy, row.inputs(tf))
    copy.set_weights(layer.get_weights())
    assert json.dumps(copy.get_config()) == json.dumps(layer.get_config())
    assert_close(
        row.call(copy, row.inputs(tf), training=True),
        row.call(layer, row.inputs(tf), training=True),
    )


@each_row
def test_works_with_unknown_sizes(row):
    def unknown(position, shape):
        sizes = [None if axis in row.free_axes else size for axis, size in enumerate(shape)]
        return tf.keras.Input(sizes[1:], dtype="int32" if row.indices else "float32")

    layer, inputs = built(row), row.structured(unknown)
    expected = row.call(layer, row.inputs(tf))
    model = tf.keras.Model(inputs, row.call(layer, inputs))
    assert model.output.shape.is_compatible_with(expected.shape)
    if not row.free_axes:
        assert model.output_shape == (None, *expected.shape[1:])
    shapes = row.shapes if row.name == "MultiHeadAttention" else [row.shapes]
    assert layer.compute_output_shape(*shapes) == tuple(expected.shape)
    assert_close(model(row.inputs(tf)), expected)
    if not row.masked:
        specs = tf.nest.map_structure(lambda x: tf.TensorSpec(x.shape, x.dtype), inputs)
        traced = tf.function(lambda x: row.call(layer, x)).get_concrete_function(specs)
        assert_close(traced(row.inputs(tf)), expected)


@each_row
def test_compiled_equals_immediate(row):
    def three_steps(wrap):
        layer = built(row)

        def step():
            inputs = row.inputs(tf)
            sources = [] if row.indices else tf.nest.flatten(inputs)
            with tf.GradientTape() as tape:
                tape.watch(sources)
                output = row.call(layer, inputs, training=True)
                loss = tf.reduce_sum(tf.sin(output)) + sum(layer.losses)
            return [output, *tape.gradient(loss, sources + layer.trainable_weights)]

        run = wrap(step)
        return [*run(), *run(), *run(), *layer.get_weights()]

    compiled, immediate = three_steps(tf.function), three_steps(lambda step: step)
    for actual, expected in zip(compiled, immediate, strict=True):
        assert_close(actual, expected)


@each_row
def test_takes_an_empty_batch_and_float64(row):
    layer = built(row)
    expected = row.call(layer, row.inputs(tf))
    arrays = tf.nest.map_structure(lambda x: x.numpy().astype("float64"), row.inputs(tf))
    assert row.call(layer, arrays).dtype == tf.float32
    empty = row.call(layer, tf.nest.map_structure(lambda x: x[:0], arrays))
    assert empty.shape == (0, *expected.shape[1:])


@pytest.mark.parametrize(
    "row", [row for row in ROWS if re.fullmatch("Random(Rotation|Translation|Zoom)", row.name)]
)
def test_the_gradient_of_a_warp_is_its_transpose(row):
    layer, x = built(row), row.inputs(tf)
    with tf.GradientTape() as tape:
        tape.watch(x)
        loss = tf.reduce_sum(layer(x, training=True) * tf.cos(7 * tf.stop_gradient(x)))
    assert float(tf.reduce_sum(tape.gradient(loss, x) * x)) == pytest.approx(float(loss), abs=1e-4)
