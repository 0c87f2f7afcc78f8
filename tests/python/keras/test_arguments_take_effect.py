"""An argument takes effect or raises: none is dropped, wrapped round or read as another."""

import numpy as np
import pytest

import eagerflow as tf

keras = tf.keras
K, ops = keras.backend, keras.ops
IMAGES = np.zeros((1, 4, 4, 3), "float32")
KERNEL = np.zeros((2, 2, 3, 3), "float32")


def test_fit_generator_takes_every_argument_by_position():
    def batches(counter):
        while True:
            counter.append(1)
            yield np.ones((2, 1)), np.ones((2, 1))

    model = keras.Sequential([keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    validated = []
    history = model.fit_generator(batches([]), 1, 4, 0, None, batches(validated), 3, 2)
    assert len(history.history["val_loss"]) == 2 and len(validated) == 6


def test_input_layers_take_every_argument_by_position():
    assert keras.layers.InputLayer(None, None, None, False, False, (5, 2)).batch_shape == (5, 2)
    with pytest.raises(NotImplementedError, match="sparse"):
        keras.layers.InputLayer((2,), None, None, True)


def test_an_argument_too_many_raises():
    x = keras.Input((2,))
    with pytest.raises(TypeError, match="at most 4"):
        keras.Model(x, x, "model", True, "float64")
    with pytest.raises(TypeError, match="two values for 'name'"):
        keras.Model(x, x, "one", name="another")
    with pytest.raises(TypeError, match="at most 3"):
        keras.losses.Loss("loss", "sum", "float32", 1)


def test_the_config_of_a_subclass_names_the_arguments_that_it_hands_on():
    class Scaled(keras.layers.Dense):
        def __init__(self, factor, *args, **kwargs):
            super().__init__(*args, **kwargs)
            self.factor = factor

    class Doubled(Scaled):
        def __init__(self, *args, loud=False, **kwargs):
            super().__init__(*args, **kwargs)

    for kind in (Scaled, Doubled):
        copy = kind.from_config(kind(2, 4, "relu").get_config())
        assert (copy.factor, copy.units, copy.activation) == (2, 4, keras.activations.relu)


@pytest.mark.parametrize(
    "call",
    [
        lambda layout: ops.conv(IMAGES, KERNEL, data_format=layout),
        lambda layout: ops.max_pool(IMAGES, 2, data_format=layout),
        lambda layout: ops.image.resize(IMAGES, (2, 2), data_format=layout),
        lambda layout: K.bias_add(IMAGES, np.zeros(4, "float32"), layout),
    ],
)
def test_an_unknown_data_format_raises(call):
    with pytest.raises(ValueError, match="data_format"):
        call("channel_first")


def test_a_transposed_convolution_takes_its_padding_in_either_case():
    assert ops.conv_transpose(IMAGES, KERNEL, padding="VALID").shape == (1, 5, 5, 3)


def test_ranges_are_computed_in_the_dtype_that_is_asked_for():
    for name in ("linspace", "logspace"):
        ours = getattr(ops, name)(0.1, 0.7, 7, dtype="float64")
        np.testing.assert_allclose(ours, getattr(np, name)(0.1, 0.7, 7), rtol=1e-14)
    for arange in (ops.arange, K.arange):
        np.testing.assert_allclose(arange(0, 1, 0.1, "float64"), np.arange(0, 1, 0.1), rtol=1e-14)
        assert arange(2**31, 2**31 + 2, 1, "int64").numpy().tolist() == [2**31, 2**31 + 1]


@pytest.mark.parametrize(
    "call",
    [
        lambda m, x: m.expand_dims(x, np.int64(1)),
        lambda m, x: m.split(x, np.int64(3), 1),
        lambda m, x: m.tile(x, np.array([2, 1])),
        lambda m, x: m.flip(x, np.array([0, 1])),
        lambda m, x: m.roll(x, np.array([1, 2]), (0, 1)),
        lambda m, x: m.linalg.norm(x, 1, np.int64(1)),
    ],
)
def test_numpy_integers_serve_as_axes_and_counts(call):
    x = np.arange(6.0).reshape(2, 3)
    np.testing.assert_array_equal(call(ops, x), call(np, x))


def test_to_categorical_gives_a_tensor_its_dtype():
    labels = tf.constant([0, 1])
    assert keras.utils.to_categorical(labels, 2, "int32").dtype == tf.int32
    assert keras.utils.to_categorical(labels, 2).dtype == tf.float32
    assert keras.utils.to_categorical([0, 1]).dtype == np.float64


def test_maps_and_scans_leave_no_slice_out():
    one, two, three = (tf.range(count) + 1 for count in (1, 2, 3))
    for pair in [(one, three), (three, one)]:
        assert tf.vectorized_map(sum, pair).numpy().tolist() == [2, 3, 4]
    with pytest.raises(ValueError, match="differ in length"):
        tf.vectorized_map(sum, (two, three))
    with pytest.raises(ValueError, match="one length"):
        ops.scan(lambda carry, x: (carry, x), 0, three, length=2)


def test_invert_permutation_refuses_a_repeated_index():
    assert tf.math.invert_permutation([2, 0, 1]).numpy().tolist() == [1, 2, 0]
    graph = tf.function(tf.math.invert_permutation).get_concrete_function(tf.range(3))
    for invert in (tf.math.invert_permutation, graph):
        with pytest.raises(tf.errors.InvalidArgumentError, match="repeated"):
            invert(tf.constant([0, 0, 1]))


def test_ragged_axes_and_masks_have_to_fit():
    rows = tf.ragged.constant([[1], [2, 3], []])
    assert tf.boolean_mask(rows, [False, True, True]).to_list() == [[2, 3], []]
    with pytest.raises(ValueError, match="does not fit"):
        tf.boolean_mask(rows, [True, False])
    with pytest.raises(ValueError, match="no axis 3"):
        rows.row_lengths(3)


@pytest.mark.parametrize("axis", [2, 3])
def test_ragged_tensors_are_joined_along_an_inner_axis_only_if_their_rows_match(axis):
    def rows(*lengths):
        return tf.RaggedTensor.from_row_lengths(tf.ragged.constant([[[1]], [[2]], [[3]]]), lengths)

    assert tf.concat([rows(1, 2), rows(1, 2)], axis).flat_values.numpy().ravel().tolist() == [
        1,
        1,
        2,
        2,
        3,
        3,
    ]
    with pytest.raises(tf.errors.InvalidArgumentError, match="different rows"):
        tf.concat([rows(1, 2), rows(2, 1)], axis)


@pytest.mark.parametrize("dtype", [tf.int32, tf.float32])
def test_a_ragged_range_needs_steps(dtype):
    def ranges(steps):
        return tf.ragged.range(tf.zeros(2, dtype), tf.cast([3, 4], dtype), steps).flat_values

    traced = tf.function(ranges).get_concrete_function(tf.TensorSpec([2], dtype))
    for run in ranges, traced:
        assert run(tf.cast([1, 2], dtype)).numpy().tolist() == [0, 1, 2, 0, 2]
        with pytest.raises(tf.errors.InvalidArgumentError, match="zero"):
            run(tf.cast([1, 0], dtype)).numpy()


def test_a_constant_initializer_keeps_large_integers():
    assert keras.initializers.Constant(2**60 + 1)([1], "int64").numpy().tolist() == [2**60 + 1]


@pytest.mark.parametrize("fit", ["crop_to_aspect_ratio", "pad_to_aspect_ratio"])
@pytest.mark.parametrize("size", [(2, 6), (6, 2), (1, 50)])
def test_resizing_fits_proportions_alike_as_a_layer_and_as_an_op(fit, size):
    images = np.random.default_rng(0).random((2, 7, 5, 3), "float32")
    expected = keras.layers.Resizing(*size, fill_value=0.5, **{fit: True})(images)
    for part in slice(None), 0:
        resized = ops.image.resize(images[part], size, fill_value=0.5, **{fit: True})
        np.testing.assert_array_equal(resized, expected[part])


def test_expanded_composites_are_compared():
    ragged, plain = tf.ragged.constant([[1], []]), tf.constant([1])
    tf.nest.assert_same_structure([ragged], [plain])
    tf.nest.assert_same_structure([ragged], [ragged], expand_composites=True)
    with pytest.raises(ValueError, match="RaggedTensor"):
        tf.nest.assert_same_structure([ragged], [plain], expand_composites=True)


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: tf.compat.v1.Variable(0.0, **options),
        lambda **options: tf.compat.v1.get_variable("total", [], **options),
    ],
)
def test_variables_of_tensorflow_1_read_their_aggregation(make):
    make(aggregation=tf.VariableAggregation.SUM)
    with pytest.raises(ValueError, match="aggregation"):
        make(aggregation="median")
