"""Assertions, small helpers, and the ops whose results are random or not unique."""

import numpy as np
import pytest

import eagerflow as tf
from eagerflow import keras

InvalidArgument = tf.errors.InvalidArgumentError


def test_assertions():
    tf.assert_equal([1, 2], [1, 2])
    tf.assert_greater(2.0, [1.0])
    tf.debugging.assert_shapes([(tf.ones([2, 3]), "NM"), (tf.ones([5, 3]), (..., "M"))])
    with pytest.raises(InvalidArgument, match=r"too big.*x < y"):
        tf.assert_less([1, 3], 2, "too big")
    with pytest.raises(ValueError, match="rank"):
        tf.assert_rank([1], 2)
    with pytest.raises(ValueError, match="'N'"):
        tf.debugging.assert_shapes([(tf.ones([2, 3]), "NN")])
    checked = tf.function(lambda x: tf.debugging.check_numerics(x, "loss"))
    with pytest.raises(InvalidArgument, match="loss"):
        checked.get_concrete_function(tf.TensorSpec([]))(np.nan)


def test_small_helpers():
    x = tf.ones([2, 3])
    assert tf.broadcast_static_shape([None, 1], [3]).as_list() == [None, 3]
    assert tf.broadcast_dynamic_shape([2, 1], [3]).numpy().tolist() == [2, 3]
    assert tf.shape_n(tf.identity_n([x]))[0].numpy().tolist() == [2, 3]
    assert tf.vectorized_map(tf.reduce_sum, x).numpy().tolist() == [3, 3]
    assert not tf.is_symbolic_tensor(x)
    assert tf.get_static_value(keras.Input([2])) is None
    assert tf.as_string(7, width=40).numpy() == b"%40d" % 7
    assert tf.nn.compute_average_loss([1.0, 3.0], [2, 1], 10) == 0.5
    assert tf.nn.scale_regularization_loss([1.0, 3.0]) == 4
    spread = tf.nn.atrous_conv2d_transpose(
        tf.ones([1, 1, 1, 1]), tf.ones([2, 2, 1, 1]), [1, 3, 3, 1], 2, "VALID"
    )
    assert spread.numpy().ravel().tolist() == [1, 0, 1, 0, 0, 0, 1, 0, 1]


def test_candidates_come_as_often_as_expected():
    tf.random.set_seed(0)
    drawn, expected, _ = tf.random.log_uniform_candidate_sampler([[0], [5]], 1, 20000, False, 50)
    np.testing.assert_allclose(np.bincount(drawn)[[0, 5]], expected[:, 0], rtol=0.1)
    assert sorted(tf.random.uniform_candidate_sampler([[0]], 1, 9, True, 9)[0]) == list(range(9))
    for loss in (tf.nn.nce_loss, tf.nn.sampled_softmax_loss):
        assert loss(tf.ones([9, 2]), tf.zeros([9]), [[1], [8]], tf.ones([2, 2]), 3, 9).shape == [2]


@pytest.mark.parametrize("shape", [(30, 12), (5, 9), (1, 1)])
@pytest.mark.parametrize("least", [1, 1e-13, 0])
def test_svd_keeps_small_singular_values(shape, least):
    u, _, vh = np.linalg.svd(np.random.default_rng(0).normal(size=shape), full_matrices=False)
    wanted = least ** np.linspace(0, 1, min(shape))
    x = u * wanted @ vh
    s, u, v = (part.numpy() for part in tf.linalg.svd(x, full_matrices=True))
    np.testing.assert_allclose(s, wanted, atol=1e-14)
    np.testing.assert_allclose(u[:, : len(s)] * s @ v[:, : len(s)].T, x, atol=1e-13)
    for basis in (u, v):
        np.testing.assert_allclose(basis.T @ basis, np.eye(len(basis)), atol=1e-13)


def test_bad_matrices():
    with pytest.raises(InvalidArgument, match="not invertible"):
        tf.linalg.inv(tf.ones([2, 2]))
    assert np.isnan(tf.linalg.svd([[1, np.nan]])[0]).all()
    assert tf.linalg.det(tf.ones([0, 0])) == 1
    assert tf.linalg.qr(tf.ones([3, 0]), True).q.numpy().tolist() == np.eye(3).tolist()


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "int64", "uint32"])
@pytest.mark.parametrize("length", [20, 300, 5000])
def test_sorting_is_stable_at_every_length(dtype, length):
    x = np.random.default_rng(0).integers(-99, 99, (2, length)).astype(dtype)
    np.testing.assert_array_equal(tf.argsort(x), np.argsort(x, kind="stable"))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "uint64"])
@pytest.mark.parametrize("kinds", [1, 3, 120])
@pytest.mark.parametrize("k", [0, 1, 7, 90])
def test_the_top_of_long_rows_keeps_ties_in_order(dtype, kinds, k):
    x = np.random.default_rng(0).integers(0, kinds, (9, 1003))
    expected = np.argsort(-x, kind="stable")[:, :k]
    np.testing.assert_array_equal(tf.math.top_k(x.astype(dtype), k).indices, expected)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_sorting_special_values(dtype):
    x = np.array([np.nan, 0.0, np.inf, -0.0, -np.nan, -np.inf, 0.0, -1.0] * 30, dtype)
    np.testing.assert_array_equal(tf.argsort(x), np.argsort(x, kind="stable"))


@pytest.mark.parametrize("classes", [4, 3000])
def test_only_classes_with_finite_logits_are_drawn(classes):
    logits = np.full((700, classes), -np.inf, "float32")
    logits[1:, :4] = [np.nan, 1e30, np.inf, 1e30]
    drawn = tf.random.stateless_categorical(logits, 5, seed=(1, 2)).numpy()
    assert (drawn[0] == classes).all()
    assert set(drawn[1:].flat) == {1, 3}
    assert abs(drawn[1:].mean() - 2) < 0.1


def test_random_images():
    tf.random.set_seed(0)
    x = tf.reshape(tf.range(48.0), [4, 4, 3])
    crop = tf.function(lambda x: tf.image.random_crop(x, [3, 3, 3]))
    for function in (crop, crop.get_concrete_function(tf.TensorSpec([None, None, 3]))):
        assert {int(function(x)[0, 0, 0]) for _ in range(40)} == {0, 3, 12, 15}
    assert set(tf.image.random_flip_left_right([x] * 30)[:, 0, 0, 0].numpy()) == {0, 9}
    first, again = (tf.image.stateless_random_contrast(x, 0.5, 2, (1, 2)) for _ in range(2))
    np.testing.assert_array_equal(first, again)
    _, size, box = tf.image.sample_distorted_bounding_box(
        [40, 60, 3], [[[0, 0, 1, 1]]], area_range=(0.3, 0.5)
    )
    assert 0.3 <= int(size[0] * size[1]) / 2400 <= 0.5
    assert box.shape == [1, 1, 4]


def test_text_and_images_in_a_graph():
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [7]), -1)
    ids = tf.function(lambda x: table[tf.strings.split(tf.strings.lower(x))].to_tensor())
    graph = ids.get_concrete_function(tf.TensorSpec([None], tf.string))
    assert graph(["A b", "a"]).numpy().tolist() == [[7, -1], [7, 0]]
    turn = tf.function(lambda x, k: tf.image.rot90(tf.image.resize_with_pad(x, 4, 6), k))
    graph = turn.get_concrete_function(tf.TensorSpec([None, None, 1]), tf.TensorSpec([], tf.int32))
    x = tf.reshape(tf.range(9.0), [3, 3, 1])
    np.testing.assert_array_equal(graph(x, 3), turn(x, 3))


def test_keras_seeds():
    assert keras.random.normal([], seed=1) == keras.random.normal([], seed=1)
    first, second = keras.random.SeedGenerator(1), keras.random.SeedGenerator(1)
    draws = [float(keras.random.uniform([], seed=seeds)) for seeds in (first, first, second)]
    assert draws[0] == draws[2] != draws[1]
    assert set(keras.random.dropout(tf.ones([50]), 0.5, seed=first).numpy()) == {0, 2}
    assert set(keras.random.randint([50], 1, 3).numpy()) == {1, 2}


def test_keras_ops_build_models():
    x = keras.Input([2, 3])
    flat = keras.ops.reshape(keras.ops.multiply(x, 2), (keras.ops.shape(x)[0], 6))
    model = keras.Model(x, keras.backend.sum(keras.backend.square(flat), axis=-1))
    assert model(np.ones([2, 2, 3])).numpy().tolist() == [24, 24]
