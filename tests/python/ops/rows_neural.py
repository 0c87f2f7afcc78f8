"""Softmax, cross-entropy, pooling and normalisation."""

import itertools

import numpy as np
from op_table import FLOATS, Row, between, distinct, given, integers, normal

import eagerflow as tf

HALF_TOO = (*FLOATS, "float16")
# Rows shorter than a vector are transposed, in groups of up to 16.
LOGITS = [(1,), (37, 2), (5, 7), (2, 9, 10), (3, 16), (4, 45), (2, 1000), (0, 3)]


def log_softmax(x, axis=-1):
    shifted = x - x.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def softmax(x, axis=-1):
    return np.exp(log_softmax(x, axis))


def cross_entropy(labels, logits, axis=-1):
    return -(labels * log_softmax(logits, axis)).sum(axis)


def sparse_cross_entropy(labels, logits):
    return cross_entropy(np.eye(logits.shape[-1])[labels], logits)


def binary_cross_entropy(labels, logits, weight=1):
    return weight * labels * np.logaddexp(0, -logits) + (1 - labels) * np.logaddexp(0, logits)


def pooled(reduce):
    def pool(x, ksize, strides, padding, data_format=None):
        if data_format and data_format.startswith("NC"):
            return np.moveaxis(pool(np.moveaxis(x, 1, -1), ksize, strides, padding), -1, 1)
        axes = x.ndim - 2
        ksize, strides = (
            np.broadcast_to(v[1:-1] if np.size(v) == x.ndim else v, axes) for v in (ksize, strides)
        )
        windows = []
        for axis, (k, stride) in enumerate(zip(ksize, strides, strict=True), 1):
            size = x.shape[axis]
            if padding == "SAME":
                total = max((-(-size // stride) - 1) * stride + k - size, 0)
                before, after = total // 2, total - total // 2
            else:
                before, after = (0, 0) if padding == "VALID" else padding[axis]
            starts = range(-before, size + after - k + 1, stride)
            windows.append([slice(max(start, 0), start + k) for start in starts])
        spatial = tuple(range(1, axes + 1))
        values = [reduce(x[(slice(None), *w)], spatial) for w in itertools.product(*windows)]
        return np.stack(values, 1).reshape(len(x), *map(len, windows), x.shape[-1])

    return pool


def pool_cases(values):
    return {
        1: [
            (values(2, 9, 3), 2, 2, "VALID"),
            (values(2, 9, 17), 3, 1, "SAME"),
            (values(1, 310, 2), 300, 5, "VALID"),
        ],
        2: [
            (values(3, 6, 8, 6), 2, 2, "VALID"),
            (values(2, 5, 7, 22), [1, 2, 2, 1], [1, 2, 2, 1], "SAME"),
            (values(2, 7, 5, 32), 2, 2, "VALID"),
            (values(2, 7, 8, 11), 3, 2, "SAME"),
            (values(1, 4, 5, 3), 2, 1, "VALID"),
            (values(1, 8, 9, 1), [1, 2], [3, 4], "VALID"),
            (values(2, 3, 2, 2), 5, 1, "SAME"),
            (values(2, 5, 5, 4), 3, 2, [[0, 0], [1, 2], [2, 0], [0, 0]]),
            (values(2, 3, 6, 4), 2, 2, "VALID", "NCHW"),
            (values(0, 4, 4, 2), 2, 2, "VALID"),
        ],
        3: [(values(2, 4, 5, 6, 3), 2, 2, "VALID"), (values(1, 3, 4, 5, 5), [2, 3, 1], 2, "SAME")],
    }


def pool_rows(name, reduce, values, dtypes):
    cases = pool_cases(values)
    return [
        Row(f"nn.{name}", pooled(reduce), [group[0] for group in cases.values()]),
        *(
            Row(f"nn.{name}{axes}d", pooled(reduce), group, dtypes=dtypes, derivatives=2)
            for axes, group in cases.items()
        ),
    ]


def batch_normalization(x, mean, variance, offset, scale, epsilon):
    y = (x - mean) / np.sqrt(variance + epsilon)
    return y if scale is None else y * scale + offset


SOFTMAX_CASES = [
    *((normal(*shape),) for shape in LOGITS),
    (normal(3, 4, 5), 1),
    (given([[1000.0, 999.0, -1000.0]]),),
]
PROBABILITIES = between(0, 1)

ROWS = [
    Row("nn.softmax", softmax, SOFTMAX_CASES, dtypes=HALF_TOO, derivatives=2),
    Row("nn.log_softmax", log_softmax, SOFTMAX_CASES, dtypes=HALF_TOO, derivatives=2),
    Row(
        "nn.softmax_cross_entropy_with_logits",
        cross_entropy,
        [
            *((PROBABILITIES(*shape), normal(*shape)) for shape in LOGITS),
            (PROBABILITIES(3, 4, 5), normal(3, 4, 5), 1),
            (PROBABILITIES(5), normal(3, 5)),
        ],
        derivatives=2,
    ),
    Row(
        "nn.sparse_softmax_cross_entropy_with_logits",
        sparse_cross_entropy,
        [
            (integers(0, shape[-1], dtype)(*shape[:-1]), normal(*shape))
            for shape, dtype in zip(LOGITS, itertools.cycle(["int32", "int64"]))
        ],
        dtypes=HALF_TOO,
        derivatives=2,
    ),
    Row(
        "nn.sigmoid_cross_entropy_with_logits",
        binary_cross_entropy,
        [
            *((PROBABILITIES(*shape), normal(*shape)) for shape in [(), (0, 3), (3, 37)]),
            (given([0.0, 1.0, 1.0, 0.0]), given([0.0, 0.0, 200.0, 200.0])),
        ],
        derivatives=2,
    ),
    Row(
        "nn.weighted_cross_entropy_with_logits",
        binary_cross_entropy,
        [(PROBABILITIES(3, 5), normal(3, 5), between(0.5, 3)(5))],
    ),
    *pool_rows("max_pool", np.max, distinct, (*FLOATS, "int32", "int64", "uint8")),
    *pool_rows("avg_pool", np.mean, normal, HALF_TOO),
    Row(
        "nn.pool",
        lambda x: pooled(np.mean)(x, 2, 1, "VALID"),
        [(normal(2, 4, 5, 3),)],
        call=lambda x: tf.nn.pool(x, [2, 2], "AVG"),
    ),
    Row(
        "nn.bias_add",
        lambda x, bias, layout=None: x + (bias[:, None, None] if layout else bias),
        [(normal(3, 6), normal(6)), (normal(2, 3, 4, 5), normal(3), "NCHW")],
    ),
    Row(
        "nn.moments",
        lambda x, axes: (x.mean(axes), x.var(axes)),
        [(normal(4, 5, 6), (0, 1)), (normal(4, 5), (1,))],
        dtypes=HALF_TOO,
        derivatives=2,
    ),
    Row(
        "nn.batch_normalization",
        batch_normalization,
        [
            (normal(4, 5), normal(5), between(1, 2)(5), normal(5), normal(5), 1e-3),
            (normal(4, 5), normal(4, 1), between(1, 2)(4, 1), None, None, 1e-3),
        ],
    ),
    Row("nn.l2_loss", lambda x: np.sum(x * x) / 2, [(normal(3, 4),), (normal(0),)]),
]

TESTED_ELSEWHERE = {"nn.dropout": "test_neural_ops.py"}
