"""keras.utils and keras.preprocessing."""

import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import eagerflow as tf
from eagerflow import keras
from eagerflow.keras.preprocessing import sequence, text

TEXTS = ["The cat sat; the cat ran!", "A dog sat", "the end"]


def test_pad_sequences():
    rows = [[1, 2, 3], [], [4]]
    assert keras.utils.pad_sequences(rows).tolist() == [[1, 2, 3], [0, 0, 0], [0, 0, 4]]
    assert sequence.pad_sequences(rows, 2, padding="post").tolist() == [[2, 3], [0, 0], [4, 0]]
    assert sequence.pad_sequences(rows, 1, truncating="post", value=9).tolist() == [[1], [9], [4]]
    assert sequence.pad_sequences([np.ones((1, 2)), np.ones((3, 2))]).shape == (2, 3, 2)
    assert sequence.pad_sequences([["a"], []], dtype=object, value="-").tolist() == [["a"], ["-"]]
    assert sequence.pad_sequences(rows, 0).shape == (3, 0)
    for bad in ({"sequences": [1, 2]}, {"sequences": rows, "padding": "left"}):
        with pytest.raises(ValueError, match="pad_sequences"):
            sequence.pad_sequences(**bad)


@pytest.mark.parametrize("convert", [np.array, tf.constant])
def test_normalize(convert):
    x = convert([[3.0, -4.0], [0.0, 0.0]])
    np.testing.assert_allclose(keras.utils.normalize(x), [[0.6, -0.8], [0, 0]], rtol=1e-6)
    np.testing.assert_allclose(keras.utils.normalize(x, 0, 1), [[1, -1], [0, 0]])


def test_tokenizer_numbers_words_by_frequency():
    tokenizer = text.Tokenizer(num_words=5, oov_token="?")
    tokenizer.fit_on_texts(TEXTS)
    assert list(tokenizer.word_index) == ["?", "the", "cat", "sat", "ran", "a", "dog", "end"]
    assert tokenizer.texts_to_sequences(["the dog sat down"]) == [[2, 1, 4, 1]]
    assert tokenizer.sequences_to_texts([[2, 7, 0, 4]]) == ["the ? ? sat"]
    assert tokenizer.texts_to_matrix(TEXTS[:1], "count").tolist() == [[0, 1, 2, 2, 1]]
    weights = tokenizer.texts_to_matrix(TEXTS[:1], "tfidf")
    assert weights[0, 3] == pytest.approx((1 + np.log(2)) * np.log(2.5))
    assert vars(text.tokenizer_from_json(tokenizer.to_json())) == vars(tokenizer)


def test_tokenizer_without_an_unknown_token_drops_words():
    tokenizer = text.Tokenizer(char_level=True)
    tokenizer.fit_on_texts(["Abb"])
    assert tokenizer.texts_to_sequences(["abc"]) == [[2, 1]]
    assert text.text_to_word_sequence("It's A-b\tc") == ["it's", "a", "b", "c"]
    assert (
        text.hashing_trick("a b a", 100, "md5")[::2] == [text.hashing_trick("a", 100, "md5")[0]] * 2
    )


def test_skipgrams_and_windows():
    pairs, labels = sequence.skipgrams([1, 2, 0, 3], 9, window_size=2, shuffle=False, seed=0)
    assert pairs[:4] == [[1, 2], [2, 1], [2, 3], [3, 2]] and labels == [1] * 4 + [0] * 4
    assert sequence.make_sampling_table(3) == pytest.approx(
        [0.00315225, 0.00315225, 0.00547597], 1e-5
    )
    series = np.arange(10)
    windows = sequence.TimeseriesGenerator(series, series, 4, sampling_rate=2, batch_size=4)
    assert [(x.tolist(), y.tolist()) for x, y in windows][1:] == [([[4, 6], [5, 7]], [8, 9])]


@pytest.fixture
def branching():
    x = keras.Input((4,), name="<b>&")
    inner = keras.Sequential([keras.layers.Dense(4, name="a"), keras.layers.Dense(4, name="b")])
    return keras.Model(x, keras.layers.Add()([x * 2, inner(x)]))


@pytest.mark.parametrize("rankdir", ["TB", "LR"])
def test_plot_model_writes_svg_in_which_names_stay_text(branching, tmp_path, rankdir):
    path = tmp_path / "model.svg"
    keras.utils.plot_model(branching, path, True, show_layer_names=True, rankdir=rankdir)
    root = ElementTree.parse(path).getroot()
    lines = [each.text for each in root.findall("{*}text")]
    assert "<b>& (InputLayer)" in lines and "Output shape: (None, 4)" in lines
    assert len(root.findall("{*}polyline")) == 3
    nested = keras.utils.plot_model(branching, path, expand_nested=True)._repr_svg_()
    assert nested.count(">Dense<") == 2 and nested.count("<polyline") == 4


def test_plot_model_writes_png_or_says_what_it_needs(branching, tmp_path, monkeypatch):
    keras.utils.plot_model(branching, tmp_path / "model.png", dpi=96)
    with Image.open(tmp_path / "model.png") as image:
        assert image.convert("L").getextrema() == (0, 255)
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.warns(match="pip install pillow"):
        keras.utils.plot_model(branching, tmp_path / "other.png")
