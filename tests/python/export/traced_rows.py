"""The op table's and the layer table's rows as concrete functions with unknown sizes."""

import numpy as np
from layers import layer_table
from test_op_table import ROWS as OP_ROWS
from test_op_table import Case

import eagerflow as tf

LAYER_ROWS = layer_table.ROWS
OP_ROWS = [row for _, row in OP_ROWS]


def op_cases(row):
    """Triples of a function, its concrete form and its arguments."""
    dtype = "float32" if "float32" in row.dtypes else row.dtypes[0]
    for number in range(len(row.cases)):
        case = Case(row, number, dtype)
        tensors = [tf.constant(array) for array in case.arrays]
        shapes = [list(tensor.shape) for tensor in tensors]
        if row.unknown == "all":
            shapes = [[None] * len(shape) for shape in shapes]
        elif row.unknown == "batch" and shapes and shapes[0]:
            shapes[0][0] = None
        specs = [tf.TensorSpec(shape, tensor.dtype) for shape, tensor in zip(shapes, tensors)]
        yield case, tf.function(case).get_concrete_function(*specs), tensors


def layer_case(row):
    """The same for a layer at inference. Masks are further arguments."""
    layer, inputs = row.make(tf.keras), tf.nest.flatten(row.inputs(tf))
    masks = [tensor._keras_mask for tensor in inputs if row.masked]

    def call(*tensors):
        given = [tf.identity(tensor) for tensor in tensors[: len(inputs)]]
        for tensor, mask in zip(given, tensors[len(inputs) :]):
            tensor._keras_mask = mask
        return tf.nest.flatten(row.call(layer, row.structured(lambda i, _: given[i])))

    tensors = inputs + masks
    call(*tensors)
    layer_table.fill_weights(layer)
    free = {0, *row.free_axes}
    specs = [
        tf.TensorSpec([None if i in free else n for i, n in enumerate(x.shape)], x.dtype)
        for x in tensors
    ]
    return call, tf.function(call).get_concrete_function(*specs), tensors


def assert_same(actual, expected, tolerance=1e-6):
    actual, expected = tf.nest.flatten(actual), tf.nest.flatten(expected)
    assert len(actual) == len(expected)
    for got, want in zip(map(np.asarray, actual), map(np.asarray, expected)):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, tolerance, tolerance)
        else:
            np.testing.assert_array_equal(got, want)


def in_order(results):
    """A signature's results, which are named output_0 and so on."""
    return list(results.values())
