"""The slices that the gradient of a gather carries. keras_cases.py has each optimizer's results."""

import numpy as np
import pytest

import eagerflow as tf

optimizers = tf.keras.optimizers
rng = np.random.default_rng(0)


def gradient_of(table, tokens, pulls=1.0):
    with tf.GradientTape() as tape:
        rows = tf.gather(table, tokens) * pulls
    return tape.gradient(rows, table)


def test_the_gradient_is_both_slices_and_a_tensor():
    gradient = gradient_of(tf.Variable(np.zeros((3, 1), "float32")), [[2], [2]])
    assert isinstance(gradient, tf.IndexedSlices)
    assert gradient.values.numpy().tolist() == [[1], [1]]
    assert gradient.indices.numpy().tolist() == [2, 2]
    assert gradient.dense_shape.numpy().tolist() == [3, 1]
    assert gradient.numpy().tolist() == [[0], [0], [2]]
    for dense in (gradient * 1, tf.convert_to_tensor(gradient), tf.Variable(gradient).read_value()):
        assert not isinstance(dense, tf.IndexedSlices)
        assert not hasattr(dense, "values")
    assert isinstance(gradient, tf.IndexedSlices)


def test_a_long_loop_keeps_every_slice():
    table = tf.Variable([[1.0], [2.0]])
    with tf.GradientTape(persistent=True) as tape:
        first = tf.identity(table)
        total = sum(tf.gather(first, i % 2) for i in range(3000)) + tf.gather(table, 0)
    of_first, of_table = tape.gradient(total, [first, table])
    assert (len(of_first.indices), len(of_table.indices)) == (3000, 3001)
    assert of_table.numpy().tolist() == [[1501], [1500]]


def test_slices_can_be_differentiated_again():
    table = tf.Variable([[1.0], [2.0]])
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            cubes = tf.gather(table, [1, 1]) ** 3
        values = inner.gradient(cubes, table).values
    assert outer.gradient(values, table).numpy().tolist() == [[0], [24]]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(7,), (3000, 5), (300, 90), (9, 3, 1500), (4, 0)])
@pytest.mark.parametrize("picks", [0, 40])
def test_adam_adds_up_the_squares_of_slices(dtype, shape, picks):
    table = tf.Variable(np.zeros(shape, dtype))
    tokens = rng.integers(0, shape[0], picks // 2).repeat(2)
    pulls = rng.normal(size=(picks, *shape[1:])).astype(dtype)
    optimizer = optimizers.Adam(beta_1=0.5, beta_2=0.5)
    optimizer.apply_gradients([(gradient_of(table, tokens, pulls), table)])
    for slot, power in zip(optimizer.variables[-2:], (1, 2), strict=True):
        expected = np.zeros(shape)
        np.add.at(expected, tokens, pulls.astype("float64") ** power / 2)
        tolerance = 2e-3 if dtype == "float16" else 1e-5
        np.testing.assert_allclose(slot.numpy(), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    "make",
    [
        lambda: optimizers.RMSprop(0.1, centered=True),  # with which Keras 3 raises
        lambda: tf.compat.v1.train.AdamOptimizer(0.1),
        lambda: tf.compat.v1.train.AdagradOptimizer(0.1),
    ],
)
def test_some_optimizers_square_the_sum(make):
    sparse, dense = (tf.Variable(np.ones((3, 2), "float32")) for _ in range(2))
    gradient = gradient_of(sparse, [1] * 20)
    make().apply_gradients([(gradient, sparse)])
    make().apply_gradients([(tf.constant(gradient.numpy()), dense)])
    assert np.isfinite(sparse.numpy()).all()
    np.testing.assert_allclose(sparse.numpy(), dense.numpy(), rtol=1e-6)


def test_fit_makes_no_dense_gradient_even_to_clip_it():
    model = tf.keras.Sequential([tf.keras.layers.Embedding(50, 4)])
    model.compile(optimizers.Adam(global_clipnorm=0.1), "mse")
    model.fit(rng.integers(0, 50, (40, 3)), rng.normal(size=(40, 3, 4)), 8, verbose=0)
    plan = tf.explain(model).text
    assert "sparse_optimizer_update" in plan
    assert "segment_sum" not in plan
