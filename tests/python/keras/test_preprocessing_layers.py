"""Layers that adapt to data, and those that alter images at random."""

import json

import numpy as np
import pytest

import eagerflow as tf
from eagerflow import keras
from eagerflow.keras import layers

NUMBERS = np.random.default_rng(0).normal(1e4, 2, (50, 3))
TEXTS = ["The cat, the hat!", "a DOG", "", "the dog"]
IMAGES = np.random.default_rng(0).uniform(0, 255, (16, 6, 6, 2)).astype("float32")


def as_list(tensor):
    return tensor.numpy().tolist()


def adapted(layer, data):
    layer.adapt(data)
    return layer


@pytest.mark.parametrize(
    "source",
    [
        lambda x: x,
        lambda x: tf.data.Dataset.from_tensor_slices(x).batch(7),
        lambda x: tf.data.Dataset.from_tensor_slices((x, x[:, 0])).batch(7),
        lambda x: iter([x[:0], x[:1], x[1:]]),
    ],
)
def test_normalization_adapts_to_any_source(source):
    layer = adapted(layers.Normalization(), NUMBERS * 0)
    layer.adapt(source(NUMBERS))
    np.testing.assert_allclose(layer.mean, NUMBERS.mean(0, keepdims=True), rtol=1e-6)
    np.testing.assert_allclose(layer.variance, NUMBERS.var(0, keepdims=True), rtol=1e-6)
    np.testing.assert_allclose(
        layer(NUMBERS), (NUMBERS - NUMBERS.mean(0)) / NUMBERS.std(0), atol=1e-3
    )
    assert [weight.name for weight in layer.non_trainable_weights] == ["mean", "variance", "count"]


def test_normalization_of_one_feature_in_a_model():
    layer = adapted(layers.Normalization(input_shape=[1], axis=None), [1, 3])
    assert keras.Sequential([layer]).predict(np.array([1.0, 4.0]), verbose=0).tolist() == [
        [-1],
        [2],
    ]
    assert as_list(layers.Normalization(mean=2, variance=4, invert=True)([[1, 0]])) == [[4, 2]]


def test_discretization():
    layer = adapted(layers.Discretization(num_bins=4), np.arange(1.0, 9.0))
    assert layer.bin_boundaries == [2, 4, 6]
    assert as_list(layer([[1.9, 2], [5, 99]])) == [[0, 1], [2, 3]]
    assert adapted(layer, [-np.inf, np.nan, 1, np.inf]).bin_boundaries == [-np.inf, -np.inf, 1]


def test_category_encoding():
    def encoded(mode, x, **arguments):
        return as_list(layers.CategoryEncoding(3, mode)(x, **arguments))

    assert encoded("one_hot", [[2], [0]]) == [[0, 0, 1], [1, 0, 0]]
    assert encoded("multi_hot", [[2, 2, 3], [0, -1, 1]]) == [[0, 0, 1], [1, 1, 0]]
    assert encoded("count", [2, 2, 0], count_weights=[1.0, 0.5, 3.0]) == [3, 0, 1.5]


def test_hashing():
    letters = ["A", "B", "C", "D", "E"]
    assert as_list(layers.Hashing(3)(letters)) == [1, 0, 1, 1, 2]
    assert as_list(layers.Hashing(3, mask_value="")(["A", "B", "", "C", "D"])) == [1, 1, 0, 2, 2]


def test_lookups():
    layer = adapted(layers.StringLookup(mask_token=""), ["b", "a", "", "c", "a"])
    assert layer.get_vocabulary() == ["", "[UNK]", "a", "c", "b"]
    assert as_list(layer([["a", ""], ["z", "b"]])) == [[2, 0], [1, 4]]
    assert layer(tf.ragged.constant([["a"], []])).to_list() == [[2], []]
    inverse = layers.StringLookup(vocabulary=layer.get_vocabulary(), mask_token="", invert=True)
    assert as_list(inverse([0, 2, 99, -1])) == [b"", b"a", b"[UNK]", b"[UNK]"]
    numbers = layers.IntegerLookup(vocabulary=[12, 36], num_oov_indices=2)
    assert as_list(numbers([36, 7, 8, -3])) == [3, 1, 0, 1]


def test_a_vocabulary_may_come_from_a_file(tmp_path):
    (tmp_path / "tokens").write_text("7\n5\n")
    assert layers.IntegerLookup(vocabulary=str(tmp_path / "tokens")).get_vocabulary() == [-1, 7, 5]


def test_text_vectorization():
    layer = adapted(layers.TextVectorization(max_tokens=5), TEXTS)
    assert layer.get_vocabulary() == ["", "[UNK]", "the", "dog", "hat"]
    assert as_list(layer([["THE hat."], ["cat"]])) == [[2, 4], [1, 0]]
    assert as_list(layer("dog dog")) == [3, 3]
    options = {"vocabulary": layer.get_vocabulary()}
    assert as_list(layers.TextVectorization(output_sequence_length=3, **options)("dog")) == [
        3,
        0,
        0,
    ]
    assert layers.TextVectorization(ragged=True, **options)(["dog", ""]).to_list() == [[3], []]
    weighted = adapted(layers.TextVectorization(3, output_mode="tf_idf"), TEXTS)
    np.testing.assert_allclose(
        weighted(["the the", ""]), [[0, 2 * np.log(7 / 3), 0], [0] * 3], 1e-6
    )


def test_text_vectorization_takes_functions():
    layer = layers.TextVectorization(
        standardize=tf.strings.upper, split=lambda text: tf.strings.split(text, "-"), ngrams=2
    )
    assert adapted(layer, ["a-b"]).get_vocabulary()[2:] == ["B", "A B", "A"]


ADAPTED = {
    "Discretization": (lambda: layers.Discretization(num_bins=3), NUMBERS[:4].astype("float32")),
    "IntegerLookup": (lambda: layers.IntegerLookup(output_mode="count"), [[5], [7], [5], [9]]),
    "StringLookup": (lambda: layers.StringLookup(output_mode="one_hot"), [[b"\xff"], [b"a"]] * 2),
    "TextVectorization": (lambda: layers.TextVectorization(output_sequence_length=3), TEXTS),
    "tf_idf": (lambda: layers.TextVectorization(output_mode="tf_idf", ngrams=2), TEXTS),
}


@pytest.mark.parametrize("name", ADAPTED)
def test_an_adapted_layer_works_everywhere(name):
    x = tf.constant(ADAPTED[name][1])
    layer = adapted(ADAPTED[name][0](), x)
    expected = layer(x).numpy()
    symbolic = keras.Input(x.shape[1:], dtype=x.dtype)
    assert layer(symbolic).shape == [None, *expected.shape[1:]]
    spec = tf.TensorSpec(symbolic.shape, x.dtype)
    for function in (
        layers.deserialize(json.loads(json.dumps(layers.serialize(layer)))),
        lambda x: keras.Model(symbolic, layer(symbolic)).predict(x, 3, verbose=0),
        lambda x: keras.Sequential([layer]).predict(x, verbose=0),
        tf.function(lambda x: layer(x)).get_concrete_function(spec),
        lambda x: next(iter(tf.data.Dataset.from_tensors(x).map(layer))),
    ):
        np.testing.assert_array_equal(function(x), expected)
    assert layer(x[:0]).shape == (0, *expected.shape[1:])


def test_a_model_of_raw_text_trains_and_sees_a_later_vocabulary():
    vectorize = layers.TextVectorization(output_sequence_length=4)
    tail = [layers.Embedding(9, 4, mask_zero=True), layers.GRU(4), layers.Dense(1, "sigmoid")]
    model = keras.Sequential([keras.Input((1,), dtype=tf.string), vectorize, *tail])
    vectorize.adapt(TEXTS)
    model.compile(keras.optimizers.Adam(0.1), "binary_crossentropy", metrics=["accuracy"])
    history = model.fit(np.array(TEXTS), np.array([0, 1, 0, 1]), epochs=20, verbose=0).history
    assert history["accuracy"][-1] == 1


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: layers.StringLookup()(["a"]), "no vocabulary yet"),
        (lambda: layers.StringLookup(vocabulary=["a", "a"]), "repeats"),
        (lambda: layers.StringLookup(vocabulary=["a", ""], mask_token=""), "reserved"),
        (lambda: layers.StringLookup(2, vocabulary=["a", "b"]), "max_tokens"),
        (lambda: layers.StringLookup(vocabulary=["a"], output_mode="tf_idf"), "idf_weights"),
        (lambda: layers.StringLookup(vocabulary=["a"])([1]), "dtype string"),
        (lambda: layers.TextVectorization(split="words"), "whitespace"),
        (lambda: layers.TextVectorization(vocabulary=["a"])([["a", "b"]]), "column"),
        (lambda: layers.Normalization(mean=1), "both"),
        (lambda: layers.Normalization().adapt(np.zeros((0, 2))), "no data|no examples|empty"),
        (lambda: layers.Discretization([2, 1]), "ascending"),
        (lambda: layers.Discretization(num_bins=2)([1.0]), "adapt"),
        (lambda: layers.Discretization([np.nan, 1]), "ascending"),
        (lambda: layers.TextVectorization(ngrams=11), "ngrams"),
        (lambda: layers.RandomZoom(2), "height_factor"),
        (lambda: layers.RandomFlip()(np.ones((4, 4))), "channels"),
    ],
)
def test_bad_arguments_are_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_without_an_index_for_it_an_unknown_token_is_an_error():
    layer = layers.StringLookup(vocabulary=["a"], num_oov_indices=0)
    assert as_list(layer(["a"])) == [0]
    with pytest.raises(tf.errors.InvalidArgumentError, match="zebra"):
        layer(["a", "zebra"])


def test_fixed_factors_move_images_as_documented():
    turned = layers.RandomRotation((0.25, 0.25), interpolation="nearest")(IMAGES)
    np.testing.assert_array_equal(turned, np.rot90(IMAGES, axes=(1, 2)))
    moved = layers.RandomTranslation((0.5, 0.5), 0, "wrap")(IMAGES[0])
    np.testing.assert_allclose(moved, np.roll(IMAGES[0], 3, 0), atol=1e-3)


@pytest.mark.parametrize(
    "layer",
    [layers.RandomFlip("horizontal"), layers.RandomZoom(0.5), layers.RandomContrast(0.5)],
    ids=lambda layer: layer.name,
)
def test_each_image_gets_its_own_draw_except_at_inference(layer):
    same = np.repeat(IMAGES[:1], 40, 0)
    mapped = tf.data.Dataset.from_tensor_slices(same).map(layer).batch(40)
    for altered in (layer(same), next(iter(mapped))):
        assert np.ptp(altered, axis=0).max() > 10
    np.testing.assert_array_equal(keras.Sequential([layer]).predict(same, verbose=0), same)


def test_random_crop_reaches_every_place():
    layer, image = layers.RandomCrop(2, 2, seed=0), np.arange(9.0).reshape(3, 3, 1)
    assert {float(layer(image)[0, 0, 0]) for _ in range(40)} == {0, 1, 3, 4}
    assert as_list(layers.RandomCrop(1, 1)(image, training=False)) == [[[4]]]


@pytest.mark.parametrize("kind", [layers.AlphaDropout, layers.GaussianDropout])
def test_noise_keeps_the_mean(kind):
    x = np.random.default_rng(0).standard_normal(50_000)
    y = kind(0.2, seed=0)(x, training=True).numpy()
    assert abs(y.mean()) < 0.02
    assert y.var() == pytest.approx(1 if kind is layers.AlphaDropout else 1.25, abs=0.03)


def test_a_first_layer_with_an_input_shape_takes_its_own_tokens():
    layer = layers.TextVectorization(vocabulary=["a"], output_mode="count", input_shape=(1,))
    assert keras.Sequential([layer]).predict(np.array([["a a"]]), verbose=0).tolist() == [[0, 2]]


def test_an_option_that_is_not_implemented_keeps_its_position():
    assert layers.Hashing(3, None, None, "count").output_mode == "count"
    with pytest.raises(NotImplementedError, match="salt"):
        layers.Hashing(3, None, 133)
