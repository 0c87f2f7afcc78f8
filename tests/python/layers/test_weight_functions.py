"""Initializers, regularizers, constraints, activations and Keras's settings."""

import copy

import numpy as np
import pytest

import eagerflow as tf

keras, L = tf.keras, tf.keras.layers
W = np.array([[3.0, -0.3], [4.0, 0.4]], "float32")


@pytest.mark.parametrize(
    "name, variance",
    [
        ("glorot_uniform", 2 / (9 * 96)),
        ("glorot_normal", 2 / (9 * 96)),
        ("he_uniform", 2 / (9 * 32)),
        ("he_normal", 2 / (9 * 32)),
        ("lecun_uniform", 1 / (9 * 32)),
        ("LecunNormal", 1 / (9 * 32)),
        ("variance_scaling", 1 / (9 * 32)),
        ("random_normal", 0.05**2),
        ("truncated_normal", (0.05 * 0.8796) ** 2),
        ("uniform", 0.1**2 / 12),
    ],
)
def test_random_initializers_have_their_variance(name, variance):
    keras.utils.set_random_seed(0)
    values = keras.initializers.get(name)((3, 3, 32, 64)).numpy()
    assert values.var() == pytest.approx(variance, rel=0.04) and abs(values.mean()) < 2e-3


def test_only_a_seed_makes_an_initializer_repeat():
    seeded, unseeded = keras.initializers.HeNormal(seed=1), keras.initializers.HeNormal()
    assert np.array_equal(seeded((3, 3)), copy.deepcopy(seeded)((3, 3)))
    assert not np.array_equal(unseeded((3, 3)), unseeded((3, 3)))


@pytest.mark.parametrize("shape", [(20, 50), (2, 25, 20)])
def test_orthogonal(shape):
    matrix = keras.initializers.Orthogonal(2.0)(shape).numpy().reshape(-1, shape[-1])
    assert np.allclose(np.linalg.svd(matrix, compute_uv=False), 2, atol=1e-5)


def test_constant_and_identity():
    assert keras.initializers.Constant(2)((2,), "int32").numpy().tolist() == [2, 2]
    assert np.array_equal(keras.initializers.Constant(W)((2, 2)), W)
    assert np.array_equal(tf.constant_initializer(W.ravel().tolist())((2, 2)), W)
    assert np.array_equal(keras.initializers.Identity(3)((2, 3)), 3 * np.eye(2, 3))


def test_python_callables_serve_as_all_three():
    class Halves(keras.initializers.Initializer):
        def __call__(self, shape, dtype=None):
            return tf.fill(shape, 0.5)

    dense = L.Dense(
        2,
        kernel_initializer=Halves(),
        bias_initializer=lambda shape: np.ones(shape),
        kernel_regularizer=tf.reduce_sum,
        kernel_constraint=tf.abs,
    )
    assert np.array_equal(dense([[1.0, 1.0]]), [[2, 2]]) and float(dense.losses[0]) == 2
    assert dense.kernel.constraint is tf.abs and dense.bias.constraint is None
    with pytest.raises(ValueError, match="its initializer gave"):
        L.Dense(2, kernel_initializer=lambda shape: np.ones(3))(W)


@pytest.mark.parametrize(
    "function, expected",
    [
        (keras.regularizers.l1(0.5), 3.85),
        (keras.regularizers.l2(l=2), 50.5),
        (keras.regularizers.l1_l2(1, 1), 32.95),
        (keras.regularizers.OrthogonalRegularizer(1, "columns"), 0.28),
        (keras.constraints.NonNeg(), [[3, 0], [4, 0.4]]),
        (keras.constraints.max_norm(1), [[0.6, -0.3], [0.8, 0.4]]),
        (keras.constraints.UnitNorm(), [[0.6, -0.6], [0.8, 0.8]]),
        (keras.constraints.MinMaxNorm(1, 3, rate=0.5), [[2.4, -0.45], [3.2, 0.6]]),
    ],
)
def test_regularizers_and_constraints(function, expected):
    rebuilt = keras.utils.deserialize_keras_object(keras.utils.serialize_keras_object(function))
    np.testing.assert_allclose(rebuilt(W), expected, rtol=1e-5)


def test_activations_by_name_and_with_options():
    activations = keras.activations
    assert activations.get("swish") is activations.silu and activations.get(None)(W) is W
    assert activations.serialize(activations.tanh) == "tanh"
    assert np.allclose(activations.relu(W, alpha=0.5, max_value=3.5), [[3, -0.15], [3.5, 0.4]])
    with keras.utils.custom_object_scope({"twice": lambda x: 2 * x}):
        assert np.array_equal(L.Activation("twice")(W), 2 * W)


def test_dropout_owns_its_counter():
    ones, first, second = np.ones(99), L.Dropout(0.5, seed=1), L.Dropout(0.5, seed=1)
    draws = [first(ones, training=True) for _ in range(2)]
    tf.random.uniform(())
    assert not np.array_equal(*draws) and set(draws[0].numpy()) == {0, 2}
    assert np.array_equal([second(ones, training=True) for _ in range(2)], draws)


def test_spatial_dropout_drops_whole_channels():
    output = L.SpatialDropout2D(0.5, seed=0)(np.ones((2, 3, 3, 9)), training=True).numpy()
    assert np.all(output == output[:, :1, :1]) and set(output.ravel()) == {0, 2}


def test_settings():
    backend = keras.backend
    backend.set_floatx("float64")
    backend.set_image_data_format("channels_first")
    try:
        output = L.Conv1D(5, 1)(np.ones((1, 2, 3), "float32"))
    finally:
        backend.set_floatx("float32")
        backend.set_image_data_format("channels_last")
    assert (output.dtype, output.shape) == (tf.float64, (1, 5, 3))
    backend.clear_session(free_memory=False)
    assert [L.PReLU().name for _ in range(2)] == ["p_re_lu", "p_re_lu_1"]


def test_to_categorical():
    assert keras.utils.to_categorical([[1], [0]]).tolist() == [[0, 1], [1, 0]]
    assert keras.utils.to_categorical(1, 3).tolist() == [0, 1, 0]
    with pytest.raises(IndexError):
        keras.utils.to_categorical([3], 3)
