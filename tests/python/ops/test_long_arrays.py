"""Indexing, sorting, sparse and string ops at sizes that reach their vector and threaded loops."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eagerflow as tf

rng = np.random.default_rng(0)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("width", [1, 2, 3, 4, 9])
@pytest.mark.parametrize("length", [3, 67, 999])
def test_short_and_strided_rows_are_copied(length, width, dtype):
    x = rng.integers(0, 250, (23, length, width)).astype(dtype)
    for index in (np.s_[:, ::-1], np.s_[..., ::-1], np.s_[::-1, 1::2], np.s_[:, ::-3, :2]):
        assert_array_equal(tf.constant(x)[index], x[index])
    assert_array_equal(tf.tile(x, [1, 1, 3]), np.tile(x, 3))
    for axis in (1, 2):
        assert_array_equal(tf.repeat(x, 2, axis), x.repeat(2, axis))
        assert_array_equal(tf.stack([x, x + 1], axis + 1), np.stack([x, x + 1], axis + 1))
    assert_array_equal(tf.broadcast_to(x[:, :1], x.shape), np.broadcast_to(x[:, :1], x.shape))
    for order in ([0, 2, 1], [1, 0, 2]):
        assert_array_equal(tf.transpose(x, order), x.transpose(order))


@pytest.mark.parametrize("index_type", ["int32", "int64"])
@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
def test_single_elements_are_gathered_and_summed(dtype, index_type):
    x = rng.integers(-9, 9, 20_000).astype(dtype)
    ids = rng.integers(-1, 37, len(x)).astype(index_type)
    assert_array_equal(tf.gather(x, abs(ids)), x[abs(ids)])
    for order in (ids, np.sort(ids)):
        sums = [x[order == i].sum() for i in range(38)]
        assert_array_equal(tf.math.unsorted_segment_sum(x, order, 38), sums)
    greatest = [x[ids == i].max() for i in range(37)]
    assert_array_equal(tf.math.unsorted_segment_max(x, ids, 37), greatest)
    assert_array_equal(tf.math.bincount(abs(ids)), np.bincount(abs(ids)))
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"element {np.argmin(ids)} of"):
        tf.gather(x, ids)
    with pytest.raises(tf.errors.InvalidArgumentError, match="36"):
        tf.math.unsorted_segment_max(x, ids, 36)


@pytest.mark.parametrize("name", ["sum", "max", "min", "prod"])
def test_many_slices_are_reduced_into_few_segments(name):
    x = rng.choice([-1.0, 1.0], (20_011, 3)) * rng.uniform(0.99, 1.01, (20_011, 3))
    ids = rng.integers(-1, 5, len(x))
    x[[7, -1], [0, 1]], ids[[7, -1]] = np.nan, [2, 3]
    found = getattr(tf.math, f"unsorted_segment_{name}")(x, ids, 6)
    np.testing.assert_allclose(found[:5], [getattr(x[ids == i], name)(0) for i in range(5)])
    limits = np.finfo(x.dtype)
    assert_array_equal(found[5], {"sum": 0, "max": limits.min, "min": limits.max, "prod": 1}[name])


def test_the_first_point_outside_is_named():
    points = [[0, 0], [1, 3], [-1, 0]]
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"index \(1, 3\)"):
        tf.gather_nd(tf.ones([2, 3]), points)


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 1])
@pytest.mark.parametrize("shape", [(), (64,), (333,), (333, 1), (5, 130), (7, 3, 2, 9), (3, 0, 2)])
def test_where(shape, share):
    mask = rng.random(shape) < share
    assert_array_equal(tf.where(mask), np.argwhere(mask))


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
def test_wide_columns_are_scanned_and_searched(dtype):
    x = rng.integers(-2, 3, (3, 21, 150)).astype(dtype)
    assert_array_equal(tf.argmax(x, 1), x.argmax(1))
    assert_array_equal(tf.argmin(x, 0), x.argmin(0))
    assert_array_equal(tf.math.cumprod(x, 1), x.cumprod(1))
    assert_array_equal(tf.cumsum(x, 1, True, True), x.sum(1, keepdims=True) - x.cumsum(1))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
def test_sorted_runs_are_merged_and_searched(dtype, side):
    halves = np.sort(rng.integers(0, 50, (30, 2, 77))).astype(dtype)
    x = halves.reshape(30, -1)
    assert_array_equal(tf.argsort(x, stable=True), np.argsort(x, kind="stable"))
    expected = [np.searchsorted(row, values, side) for row, values in zip(halves[:, 0], x)]
    assert_array_equal(tf.searchsorted(halves[:, 0], x, side), expected)


def test_repeats_of_any_length():
    counts = rng.integers(0, 12, 300)
    assert_array_equal(tf.repeat(np.arange(300), counts), np.arange(300).repeat(counts))


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("width", [19, 83])
def test_sparse_products_and_sums(width, dtype):
    a, other = (rng.normal(size=(2, 150, 70)) * (rng.random((2, 150, 70)) < 0.2)).astype(dtype)
    b, weights = (rng.normal(size=(rows, width)).astype(dtype) for rows in (70, 150))
    sparse, dense = tf.sparse.from_dense(a), tf.Variable(b)
    with tf.GradientTape() as tape:
        tape.watch(sparse.values)
        product = tf.sparse.sparse_dense_matmul(sparse, dense)
    of_values, of_dense = tape.gradient(product, [sparse.values, dense], tf.constant(weights))
    assert_allclose(product, a @ b, atol=1e-4)
    assert_allclose(of_values, (weights @ b.T)[a != 0], atol=1e-4)
    assert_allclose(of_dense, a.T @ weights, atol=1e-4)
    total = tf.sparse.add(sparse, tf.sparse.from_dense(other))
    assert_array_equal(total.indices, np.argwhere(a + other))
    assert_array_equal(total.values, (a + other)[a + other != 0])


def test_a_sparse_product_checks_its_indices_and_is_saved(tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([None, 2], tf.int64), tf.TensorSpec([None])])
    def product(indices, values):
        return tf.sparse.sparse_dense_matmul(tf.SparseTensor(indices, values, [2, 3]), tf.eye(3))

    module = tf.Module()
    module.product = product
    tf.saved_model.save(module, tmp_path)
    for function in (product, tf.saved_model.load(tmp_path).product):
        assert_array_equal(function(np.int64([[1, 2]]), [5.0]), [[0, 0, 0], [0, 0, 5]])
    for outside in ([2, 0], [0, 3], [-1, 0]):
        with pytest.raises(tf.errors.InvalidArgumentError, match="outside the shape"):
            product(np.int64([outside]), [5.0])


def test_many_strings():
    numbers = np.concatenate([rng.normal(size=3000) * 1e3, [-0.0, 1e300, np.inf, np.nan]])
    printed = [b"%f" % number for number in numbers]
    texts = tf.strings.as_string(numbers)
    assert texts.numpy().tolist() == printed
    joined = tf.strings.join([texts, texts], "Ab")
    assert tf.strings.upper(joined).numpy().tolist() == [(t + b"AB" + t).upper() for t in printed]
    replaced = tf.strings.regex_replace(texts, "[1.]", "")
    assert replaced.numpy().tolist() == [text.translate(None, b"1.") for text in printed]
    assert_array_equal(tf.strings.length(texts), [len(text) for text in printed])


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("transpose", [False, True])
def test_integer_products_wrap_over_many_terms(dtype, transpose):
    limits, rng = np.iinfo(dtype), np.random.default_rng(0)
    a, b = (rng.integers(limits.min, limits.max, (rows, 601), dtype) for rows in (37, 21))
    product = tf.matmul(a, b if transpose else b.T, transpose_b=transpose)
    assert_array_equal(product.numpy(), a @ b.T, strict=True)


@pytest.mark.parametrize("axis", [0, 1])
def test_products_of_many_rows_and_columns(axis):
    x = np.random.default_rng(0).integers(-9, 9, (43, 29)) | 1
    assert_array_equal(tf.reduce_prod(x, axis), x.prod(axis))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("name", ["max", "min", "prod"])
def test_segments_of_wide_rows(name, dtype):
    x, ids = np.random.default_rng(0).integers(-3, 4, (12, 71)).astype(dtype), np.arange(12) % 3
    if x.dtype.kind == "f":
        x[0, 5] = x[11, 70] = np.nan
    expected = [getattr(x[ids == segment], name)(0) for segment in range(3)]
    result = getattr(tf.math, f"unsorted_segment_{name}")(x, ids, 3)
    assert_array_equal(result, expected)


def test_many_crops_share_their_image():
    """A copy for each box would take 800 GB."""
    images = tf.ones((2, 1000, 1000, 1)) * [[[[3.0]]], [[[5.0]]]]
    boxes, which = np.float32([[0.1, 0.2, 0.7, 0.9]] * 200_000), np.arange(200_000) % 2
    with tf.GradientTape() as tape:
        tape.watch(images)
        crops = tf.image.crop_and_resize(images, boxes, which, (2, 2))
    assert_allclose(crops[:, 1, 1, 0], 3 + 2 * which, rtol=1e-6)
    assert_allclose(tf.reduce_sum(tape.gradient(crops, images), [1, 2, 3]), 400_000, rtol=1e-2)
    for wrong in (2, -1):
        with pytest.raises(tf.errors.InvalidArgumentError):
            tf.image.crop_and_resize(images, boxes[:1], [wrong], (2, 2))


def eagerly_and_as_a_graph(function, x):
    return function(tf.constant(x)), tf.function(function).get_concrete_function(x)(x)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("shape", [(3, 4, 5, 2), (4, 61, 83, 3), (5, 7, 300, 40)])
def test_pads_rolls_and_turns(shape, dtype):
    x = rng.integers(0, 250, shape).astype(dtype)
    widths = [(0, 2), (3, 0), (1, 4), (1, 0)]
    cases = [
        (lambda x: tf.pad(x, widths, constant_values=7), np.pad(x, widths, constant_values=7)),
        (lambda x: tf.pad(x, widths, "REFLECT"), np.pad(x, widths, "reflect")),
        (lambda x: tf.pad(x, widths, "SYMMETRIC"), np.pad(x, widths, "symmetric")),
        (lambda x: tf.roll(x, [-2, 97, 0], [2, 0, 1]), np.roll(x, (-2, 97), (2, 0))),
        (tf.image.rot90, np.rot90(x, 1, (1, 2))),
        (lambda x: tf.image.rot90(x[0], 3), np.rot90(x[0], 3)),
        (lambda x: tf.tile(x, [1, 1, 2, 3]), np.tile(x, (2, 3))),
    ]
    for function, expected in cases:
        for found in eagerly_and_as_a_graph(function, x):
            assert_array_equal(found, expected)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("channels", [1, 3, 21])
@pytest.mark.parametrize("stride", [1, 7])
def test_long_windows_are_pooled(stride, channels, dtype):
    x = rng.integers(0, 40, (2, 150, channels)).astype(dtype)
    windows = np.lib.stride_tricks.sliding_window_view(x, 39, 1)[:, ::stride]
    source = tf.constant(x)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(source)
        greatest = tf.nn.max_pool1d(source, 39, stride, "VALID")
        mean = tf.nn.avg_pool1d(source, 39, stride, "VALID")
    assert_array_equal(greatest, windows.max(-1))
    assert_allclose(mean, windows.mean(-1), rtol=1e-6)
    picks, uses = np.zeros_like(x), np.zeros_like(x)
    for row, place, channel in np.ndindex(windows.shape[:3]):
        picks[row, place * stride + windows[row, place, channel].argmax(), channel] += 1
        uses[row, place * stride :, channel][:39] += 1 / 39
    assert_array_equal(tape.gradient(greatest, source), picks)
    assert_allclose(tape.gradient(mean, source), uses, rtol=1e-5)
    x[:, 70] = np.nan
    assert_array_equal(tf.nn.max_pool1d(x, 39, stride, "VALID"), windows.max(-1))


@pytest.mark.parametrize("size", [(5, 9), (40, 31)])
@pytest.mark.parametrize("channels", [2, 7, 24])
def test_each_channel_is_resized_alike_from_any_dtype(channels, size):
    x = rng.integers(0, 250, (2, 17, 23, channels))
    planes = [tf.image.resize(x[..., [c]].astype("float32"), size) for c in range(channels)]
    for dtype in ("uint8", "float32", "float64"):
        for found in eagerly_and_as_a_graph(lambda x: tf.image.resize(x, size), x.astype(dtype)):
            assert found.dtype == tf.float32
            assert_allclose(found, np.concatenate(planes, -1), rtol=1e-6)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "float16"])
def test_narrow_elements_are_selected(dtype):
    x, row = (rng.integers(0, 3, shape).astype(dtype) for shape in [(67, 131), (131,)])
    for mask in (rng.random(x.shape) < 0.5, rng.random((67, 1)) < 0.5, np.array(True)):
        for other in (row, row[0], x[:, :1]):
            assert_array_equal(tf.where(mask, x, other), np.where(mask, x, other))


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("target", ["uint8", "int8", "uint16", "int16"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_saturate_to_narrow_integers(dtype, target):
    x = np.append(rng.uniform(-1, 1, 999) * np.logspace(0, 4.8, 999), [np.inf, -np.inf])
    x, limits = x.astype(dtype), np.iinfo(target)
    expected = np.clip(x.astype(float), limits.min, limits.max).astype(target)
    assert_array_equal(tf.saturate_cast(x, target), expected)
