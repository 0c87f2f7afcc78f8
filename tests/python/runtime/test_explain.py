import inspect
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import eagerflow as tf


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return f"{__file__}:{first + next(i for i, line in enumerate(lines) if text in line)}"


def trained_model(name="hidden"):
    layers = [tf.keras.layers.Dense(4, "relu", name=name), tf.keras.layers.Dense(1, name="head")]
    model = tf.keras.Sequential(layers)
    model.compile("sgd", "mse")
    model.fit(np.ones((40, 3)), np.ones(40), batch_size=8, verbose=0)
    return model


def test_a_fused_chain_is_printed(capsys):
    step = tf.function(lambda x: tf.tanh(x * x + x))
    for _ in range(3):
        step(tf.ones(5))
    report = tf.explain(step)
    assert "3 ops as 1 kernel" in report.text and "fused: multiply, add, tanh" in report.text
    assert capsys.readouterr().out == str(report)


def test_the_line_that_read_a_value_is_named():
    def body(x):
        y = x * 2
        if tf.reduce_sum(y) > 0:
            y = y + 1
        return y

    step = tf.function(body)
    step(tf.ones(3))
    text = tf.explain(step).text
    assert "2 flushes" in text and f"read at {line_of(body, 'if tf')}" in text


def test_the_line_that_forced_a_new_plan_is_named():
    def body(x, count):
        y = x * 2
        return y + tf.reduce_sum(tf.random.normal([count]))

    step = tf.function(body)
    for count in (4, 4, 4, 1009):
        step(tf.ones(3), count)
    text = tf.explain(step).text
    assert "ran op by op" in text and f"step before at {line_of(body, 'normal')}" in text


def test_a_models_time_is_given_by_layer():
    by_layer = tf.explain(trained_model()).text.split("Time by layer")[1]
    assert "hidden" in by_layer and "head" in by_layer


def test_a_layers_name_stays_text_in_the_drawing(tmp_path):
    name = '<script>a&b"]]>'
    tf.explain(trained_model(name), tmp_path / "plan.svg")
    drawing = ElementTree.parse(tmp_path / "plan.svg")
    assert any(name in text for text in drawing.getroot().itertext())
    tags = {element.tag.split("}")[1] for element in drawing.iter()}
    assert tags == {"svg", "rect", "text", "path", "circle"}


def test_a_notebook_gets_the_drawing_and_no_text(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    assert tf.explain(trained_model())._repr_svg_().startswith("<svg")
    assert capsys.readouterr().out == ""


def test_what_cannot_be_explained_says_why():
    assert "No step has run" in tf.explain(tf.function(lambda: 1)).text
    with pytest.raises(TypeError, match="not int"):
        tf.explain(3)
    step = tf.function(lambda: tf.explain(step))
    with pytest.raises(RuntimeError, match="still running"):
        step()
