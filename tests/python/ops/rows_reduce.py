"""Reductions, scans and norms."""

import numpy as np
from op_table import FLOATS, INTEGERS, NUMBERS, Row, between, booleans, distinct, given, normal

import eagerflow as tf

near_one = between(0.7, 1.3)


def over_axes(values):
    """Cases of (tensor, axis, keepdims) for each kind of axis."""
    return [
        (values(), None, False),
        (values(3, 37), None, True),
        (values(3, 37), -1, False),
        (values(5, 6), 0, False),
        (values(2, 3, 4), 1, True),
        (values(2, 3, 1, 4), (0, 3), False),
        (values(4), (), False),
        (values(0, 3), 1, False),
    ]


def like_numpy(function, keep_dtype=True):
    def reference(x, axis, keepdims):
        result = np.asarray(function(x, axis=axis, keepdims=keepdims))
        return result.astype(x.dtype) if keep_dtype else result

    return reference


def norm(x, axis=None, keepdims=True):
    return np.sqrt(np.sum(x * x, axis=axis, keepdims=keepdims))


def logsumexp(x, axis, keepdims):
    return np.log(np.sum(np.exp(x), axis=axis, keepdims=keepdims))


def scan(function, start):
    def reference(x, axis, exclusive, reverse):
        lines = np.moveaxis(x, axis, 0)[:: -1 if reverse else 1]
        if exclusive:
            lines = np.concatenate([np.full_like(lines[:1], start), lines[:-1]])
        totals = function(lines, axis=0, dtype=x.dtype)
        return np.moveaxis(totals[:: -1 if reverse else 1], 0, axis)

    return reference


def scans(*tensors):
    ways = [(0, False, False), (-1, True, False), (0, False, True), (1, True, True)]
    return [(tensor, *way) for tensor in tensors for way in ways]


def along_an_axis(values):
    return [(values(3, 37), -1), (values(5, 6), 0), (values(2, 3, 4), 1), (values(0, 3), 1)]


def clipped_together(x, y):
    total = np.sqrt(np.sum(x * x) + np.sum(y * y))
    return [x * min(1, 2 / total), y * min(1, 2 / total), total]


def clip_together(x, y):
    (x, nothing, y), total = tf.clip_by_global_norm([x, None, y], 2)
    assert nothing is None
    return [x, y, total]


ORDERED = (*NUMBERS, "int8", "uint64")
TWO_TENSORS = [(normal(3, 5), normal(4)), (given([0.1, 0.2]), given(0.3))]
WITH_ZEROS = given([[2, 0, 3, 0, 4], [1, 2, 3, 0, 2], [0, 1, 2, 3, 1]])

ROWS = [
    Row(
        "reduce_sum",
        like_numpy(np.sum),
        [*over_axes(normal), (normal(0, 3), 0, False)],
        dtypes=ORDERED,
    ),
    Row("reduce_mean", like_numpy(np.mean), over_axes(normal), dtypes=NUMBERS),
    Row(
        "reduce_prod",
        like_numpy(np.prod),
        [*over_axes(near_one), (WITH_ZEROS, 1, False)],
        dtypes=(*FLOATS, *INTEGERS),
        derivatives=2,
    ),
    Row("reduce_max", like_numpy(np.max), over_axes(distinct), dtypes=ORDERED),
    Row("reduce_min", like_numpy(np.min), over_axes(distinct), dtypes=ORDERED),
    Row(
        "reduce_all",
        like_numpy(np.all),
        [*over_axes(booleans), (booleans(0), 0, False)],
        dtypes=["bool"],
    ),
    Row(
        "reduce_any",
        like_numpy(np.any),
        [*over_axes(booleans), (booleans(0), 0, False)],
        dtypes=["bool"],
    ),
    Row("math.reduce_variance", like_numpy(np.var), over_axes(normal), derivatives=2),
    Row("math.reduce_std", like_numpy(np.std), over_axes(normal)[1:6]),
    Row("reduce_logsumexp", logsumexp, over_axes(normal), derivatives=2),
    Row("math.reduce_euclidean_norm", norm, over_axes(normal)),
    Row(
        "math.count_nonzero",
        like_numpy(np.count_nonzero, keep_dtype=False),
        over_axes(distinct),
        dtypes=(*NUMBERS, "bool"),
        derivatives=0,
    ),
    Row("argmax", np.argmax, along_an_axis(normal), dtypes=(*ORDERED, "bool"), derivatives=0),
    Row("argmin", np.argmin, along_an_axis(normal), dtypes=(*ORDERED, "bool"), derivatives=0),
    Row(
        "cumsum",
        scan(np.cumsum, 0),
        scans(normal(3, 4, 70), normal(0, 2)),
        dtypes=(*FLOATS, *INTEGERS),
    ),
    Row(
        "math.cumprod",
        scan(np.cumprod, 1),
        scans(near_one(3, 4, 5), WITH_ZEROS),
        dtypes=(*FLOATS, *INTEGERS),
    ),
    Row("math.l2_normalize", lambda x, axis: x / norm(x, axis), along_an_axis(normal)),
    Row(
        "clip_by_norm",
        lambda x, limit, axes: x * limit / np.maximum(norm(x, axes), limit),
        [(normal(3, 37), 2, None), (normal(9, 4), given(2), 1), (given([0, 0]), 1, None)],
    ),
    Row(
        "linalg.global_norm",
        lambda x, y: clipped_together(x, y)[2],
        TWO_TENSORS,
        call=lambda x, y: tf.linalg.global_norm([x, None, y]),
    ),
    Row("clip_by_global_norm", clipped_together, TWO_TENSORS, call=clip_together),
]
