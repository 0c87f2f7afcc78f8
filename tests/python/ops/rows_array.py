"""Creation, shape and indexing ops."""

import numpy as np
from op_table import (
    EVERY_DTYPE,
    NUMBERS,
    Generator,
    Row,
    between,
    booleans,
    distinct,
    given,
    integers,
    normal,
)

import eagerflow as tf

at = np.s_
# Large enough to be divided among threads and into a plan's tiles of rows.
BIG = (67, 33, 41)


def moves(name, reference, cases, big=(), **options):
    """Rows for an op that only moves elements: every dtype, and then large float32 cases."""
    options = {"dtypes": EVERY_DTYPE, "derivatives": 2, **options}
    rows = [Row(name, reference, cases, **options)]
    if big:
        rows.append(
            Row(name, reference, big, **options | {"dtypes": ["float32"], "derivatives": 1})
        )
    return rows


def blank(x):
    return np.full_like(x, b"" if x.dtype == object else 0)


def shuffled(count, size):
    """A column of `size` different positions below `count`."""
    return Generator(lambda rng: rng.permutation(count)[:size, None], "int32")


def one_hot(indices, depth, axis=-1):
    return np.moveaxis(indices[..., None] == np.arange(depth), -1, axis).astype(np.float32)


def padded(x, paddings, mode="CONSTANT"):
    if mode == "CONSTANT":
        return np.pad(x, paddings, constant_values=b"" if x.dtype == object else 0)
    return np.pad(x, paddings, mode.lower())


def gather(params, indices, axis, batch_dims):
    if batch_dims == 0:
        return (
            np.take(params, indices, axis)
            if indices.ndim
            else params.take([indices], axis).squeeze(axis)
        )
    pairs = zip(params, indices, strict=True)
    return np.stack([gather(p, np.asarray(i), axis - 1, batch_dims - 1) for p, i in pairs])


def coordinates(indices):
    return tuple(np.moveaxis(indices, -1, 0))


def gather_nd(params, indices, batch_dims=0):
    if batch_dims == 0:
        return np.asarray(params[coordinates(indices)], params.dtype)
    return np.stack([gather_nd(p, i, batch_dims - 1) for p, i in zip(params, indices, strict=True)])


def scattered(combine):
    def reference(x, indices, updates):
        result = x.copy()
        combine(result, coordinates(indices), updates)
        return result

    return reference


def segment_sum(data, ids, count):
    sums = np.zeros((count, *data.shape[ids.ndim :]), data.dtype)
    np.add.at(sums, ids[ids >= 0], data[ids >= 0])
    return sums


def segment_mean(data, ids, count):
    return segment_sum(data, ids, count) / np.maximum(
        segment_sum(np.ones_like(data), ids, count), 1
    )


def argsort(x, axis=-1, direction="ASCENDING"):
    keys = x.astype(np.float64) * (1 if direction == "ASCENDING" else -1)
    return np.argsort(keys, axis, kind="stable").astype(np.int32)


def top_k(x, k):
    indices = argsort(x, direction="DESCENDING")[..., :k]
    return np.take_along_axis(x, indices, -1), indices


def band_part(x, lower, upper):
    below = np.subtract.outer(np.arange(x.shape[-2]), np.arange(x.shape[-1]))
    inside = ((lower < 0) | (below <= lower)) & ((upper < 0) | (-below <= upper))
    return np.where(inside, x, blank(x))


def set_diag(x, diagonal):
    result, positions = x.copy(), np.arange(diagonal.shape[-1])
    result[..., positions, positions] = diagonal
    return result


def confusion_matrix(labels, predictions, classes=None):
    size = classes or max(labels.max(), predictions.max()) + 1
    counts = np.zeros((size, size), np.int32)
    np.add.at(counts, (labels, predictions), 1)
    return counts


def clipped_rows(table, ids, max_norm=np.inf):
    rows = table[ids]
    return rows * np.minimum(1, max_norm / np.linalg.norm(rows, axis=-1, keepdims=True))


SOME_SHAPES = [(normal(),), (normal(0, 3),), (normal(3, 5),), (normal(9, 2, 7),)]
SORTS = [
    (normal(7), 0),
    (normal(3, 0), -1),
    (normal(3, 9, 4), 1),
    (normal(3, 9, 4), 0, "DESCENDING"),
]
POINTS = [
    (normal(5, 3), integers(0, 5)(7, 1), normal(7, 3)),
    (normal(3, 4, 2), integers(0, 3)(2, 5, 2), normal(2, 5, 2)),
    (normal(5), integers(0, 5)(0, 1), normal(0)),
]
SEGMENTS = [
    (normal(9, 3), integers(-1, 4)(9), 5),
    (normal(4, 5, 19), integers(0, 3, "int64")(4, 5), 3),
    (normal(0, 2), integers(0, 1)(0), 2),
]

CREATION = [
    Row("zeros", np.zeros, [((),), ((0, 2),), ((3, 50),)], dtypes=["float32"], derivatives=0),
    Row("ones", np.ones, [((),), ((0, 2),), ((3, 5),), (BIG,)], dtypes=["float32"], derivatives=0),
    *moves("fill", lambda s, x: np.broadcast_to(x, s), [((), normal()), ((3, 37), normal())]),
    Row("zeros_like", blank, SOME_SHAPES, dtypes=EVERY_DTYPE, derivatives=0),
    Row("ones_like", np.ones_like, SOME_SHAPES, dtypes=[*NUMBERS, "bool"], derivatives=0),
    Row(
        "range",
        lambda *numbers: np.arange(*numbers).astype(numbers[0].dtype),
        [(given(a), given(b), given(c)) for a, b, c in [(0, 5, 1), (2, 2, 1), (3, 20, 4)]],
        dtypes=NUMBERS,
        derivatives=0,
    ),
    Row(
        "linspace",
        np.linspace,
        [(normal(), normal(), 5), (normal(), normal(), 1), (normal(2, 3), normal(3), 4)],
        derivatives=2,
    ),
    Row(
        "eye",
        lambda rows, columns, batch=(): np.broadcast_to(
            np.eye(rows, columns), (*batch, rows, columns)
        ),
        [(3, 3), (0, 0), (2, 5), (4, 2, (2, 3))],
        dtypes=["float32"],
        derivatives=0,
    ),
    Row(
        "one_hot",
        one_hot,
        [
            (integers(0, 3)(), 3, -1),
            (integers(-1, 6, "int64")(7), 5, -1),
            (integers(0, 4, "uint8")(3, 5), 4, 1),
            (integers(0, 4)(3, 5), 4, 0),
            (integers(0, 90)(3001), 90, -1),
        ],
        call=lambda indices, depth, axis: tf.one_hot(indices, depth, axis=axis),
        dtypes=["float32"],
        derivatives=0,
    ),
    *moves("meshgrid", np.meshgrid, [(normal(3),), (normal(2), normal(3), normal(4))]),
    Row("meshgrid", np.meshgrid, [(normal(2), normal(3))], options={"indexing": "ij"}),
    Row(
        "sequence_mask",
        lambda lengths, size=None: np.arange(size or lengths.max()) < lengths[..., None],
        [(integers(1, 6)(2, 3),), (integers(-1, 9)(7), 5)],
        dtypes=["int32"],
    ),
]

SHAPES = [
    Row("shape", lambda x: np.array(x.shape, np.int32), SOME_SHAPES, derivatives=0),
    Row("size", lambda x: np.int32(x.size), SOME_SHAPES, derivatives=0),
    Row("rank", lambda x: np.int32(x.ndim), SOME_SHAPES, derivatives=0),
    *moves("identity", lambda x: x, SOME_SHAPES),
    *moves("ensure_shape", lambda x, _: x, [(normal(3, 5), (None, 5)), (normal(2), None)]),
    *moves(
        "reshape",
        np.reshape,
        [(normal(3, 4), (2, -1, 3)), (normal(1), ()), (normal(0, 3), (3, 0)), (normal(), (-1,))],
    ),
    *moves("expand_dims", np.expand_dims, [(normal(), 0), (normal(3, 4), -1), (normal(3, 4), 1)]),
    *moves(
        "squeeze", np.squeeze, [(normal(1, 3, 1),), (normal(1, 3, 1), -1), (normal(1, 1), (0, 1))]
    ),
    *moves(
        "transpose",
        np.transpose,
        [
            (normal(),),
            (normal(0, 3),),
            (normal(37, 5),),
            (normal(2, 3, 4, 5), (0, 2, 1, 3)),
            (normal(6, 1, 3, 5), (-1, 1, 2, 0)),
        ],
        big=[(normal(*BIG), perm) for perm in [(0, 2, 1), (1, 0, 2), (2, 0, 1)]],
    ),
    *moves("linalg.matrix_transpose", lambda x: np.swapaxes(x, -1, -2), [(normal(2, 5, 7),)]),
    *moves(
        "broadcast_to",
        np.broadcast_to,
        [(normal(), (3, 9)), (normal(3, 1), (2, 3, 19)), (normal(1), (0,)), (normal(2), (2,))],
        big=[(normal(67, 1, 41), BIG), (normal(33, 1), BIG), (normal(67, 67), (67, 67, 67))],
    ),
    *moves(
        "tile",
        np.tile,
        [(normal(2, 3), (3, 2)), (normal(2, 1, 3), (1, 4, 1)), (normal(2, 3), (0, 2))],
        big=[(normal(67, 11, 41), (1, 3, 1))],
    ),
    *moves(
        "repeat",
        np.repeat,
        [(normal(2, 3), 2), (normal(2, 3), 3, 0), (normal(2, 3), integers(0, 4)(3), -1)],
    ),
    *moves("reverse", np.flip, [(normal(7), (0,)), (normal(2, 3, 5), (-1, 0)), (normal(0), (0,))]),
    *moves(
        "roll", np.roll, [(normal(7), -9, 0), (normal(3, 5), (1, 2), (1, 0)), (normal(0), 1, 0)]
    ),
    *moves(
        "pad",
        padded,
        [
            (normal(2, 3), ((1, 0), (2, 3))),
            (normal(0, 3), ((1, 1), (0, 0))),
            (normal(3, 4), ((2, 1), (0, 3)), "REFLECT"),
            (normal(3, 4), ((3, 0), (1, 4)), "symmetric"),
        ],
        big=[(normal(*BIG), ((0, 0), (1, 2), (0, 1)))],
    ),
    Row(
        "pad",
        lambda x, value: np.pad(x, 1, constant_values=value),
        [(normal(2, 3), normal())],
        call=lambda x, value: tf.pad(x, [[1, 1], [1, 1]], constant_values=value),
    ),
    *moves(
        "concat",
        lambda axis, *values: np.concatenate(values, axis),
        [
            (0, normal(2, 3)),
            (0, normal(2, 3), normal(0, 3), normal(5, 3)),
            (-1, normal(3, 1), normal(3, 19), normal(3, 0)),
            (0, *(normal(1 + i % 2) for i in range(35))),
        ],
        big=[(-1, normal(*BIG), normal(67, 33, 2)), (0, normal(*BIG), normal(*BIG))],
        call=lambda axis, *values: tf.concat(values, axis),
    ),
    *moves(
        "stack",
        lambda axis, *values: np.stack(values, axis),
        [(0, normal(), normal()), (-1, normal(3, 5), normal(3, 5)), (1, normal(2, 3))],
        big=[(1, normal(*BIG), normal(*BIG))],
        call=lambda axis, *values: tf.stack(values, axis),
    ),
    *moves(
        "unstack",
        lambda x, num, axis: [x.take([i], axis).squeeze(axis) for i in range(num)],
        [(normal(3), 3, 0), (normal(2, 3, 5), 3, 1), (normal(0, 2), 2, -1)],
        big=[(normal(67, 3, 500), 3, 1)],
    ),
    *moves(
        "split",
        np.split,
        [(normal(6, 2), 3, 0), (normal(3, 38), 2, -1), (normal(0, 2), 2, 0)],
        big=[(normal(*BIG), 3, 1)],
    ),
    *moves(
        "split",
        lambda x: np.split(x, [2, 2, 6], 1),
        [(normal(3, 7),)],
        call=lambda x: tf.split(x, [2, 0, -1, 1], 1),
    ),
]

KEYS = [
    at[1],
    at[-1, 2],
    at[1, 2, 3],
    at[()],
    at[1:3],
    at[:, 1::2],
    at[..., -2],
    at[None, 2, ..., None],
    at[::-1, :, 4:0:-3],
    at[3:1, -99:99],
    at[:, ::-2, 5],
]

INDEXING = [
    *moves(
        "Tensor.__getitem__",
        lambda x, key: np.asarray(x[key], x.dtype),
        [(normal(4, 5, 7), key) for key in KEYS],
        big=[(normal(*BIG), key) for key in (at[:, 3], at[..., 1:], at[1:], at[::-1], at[None])],
    ),
    *moves(
        "Tensor.__getitem__",
        lambda x, i: x[:, i : i + 2, i],
        [(normal(3, 5, 4), integers(0, 4)())],
        call=lambda x, i: x[:, i : i + 2, i],
    ),
    *moves(
        "slice",
        lambda x, begin, _: x[begin[0] : begin[0] + 2, begin[1] :],
        [(normal(4, 5), (1, 2), (2, -1)), (normal(4, 5), (2, 5), (2, 0))],
    ),
    *moves(
        "strided_slice",
        lambda x: x[None, 1, ..., :4:2],
        [(normal(3, 2, 7),)],
        call=lambda x: tf.strided_slice(
            x,
            [0, 1, 0, 3],
            [0, 2, 0, 4],
            [1, 1, 1, 2],
            8,
            0,
            ellipsis_mask=4,
            new_axis_mask=1,
            shrink_axis_mask=2,
        ),
    ),
    *moves(
        "gather",
        gather,
        [
            (normal(5), integers(0, 5)(), 0, 0),
            (normal(5, 19), integers(0, 5, "int64")(2, 4), 0, 0),
            (normal(2, 5, 3), integers(0, 5)(7), -2, 0),
            (normal(2, 3, 5), integers(0, 5)(2, 4), 2, 1),
            (normal(0, 3), integers(0, 1)(0), 0, 0),
        ],
        big=[
            (normal(100, 41), integers(0, 100)(67, 33), 0, 0),
            (normal(*BIG), integers(0, 33)(20), 1, 0),
            (normal(*BIG), integers(0, 33)(67, 20), 1, 1),
        ],
        call=lambda x, indices, axis, batch_dims: tf.gather(x, indices, None, axis, batch_dims),
    ),
    Row(
        "nn.embedding_lookup",
        clipped_rows,
        [(normal(5, 3), integers(0, 5)(2, 4)), (normal(5, 3), integers(0, 5)(4), 1.0)],
    ),
    *moves(
        "gather_nd",
        gather_nd,
        [
            (normal(3, 4), integers(0, 3)(2)),
            (normal(3, 4, 2), integers(0, 3)(2, 5, 2)),
            (normal(2, 3, 4), integers(0, 3)(2, 5, 1), 1),
        ],
        unknown="batch",
    ),
    Row(
        "scatter_nd",
        lambda i, u, shape: scattered(np.add.at)(np.zeros(shape, u.dtype), i, u),
        [(integers(0, 4)(7, 1), normal(7, 3), (4, 3)), (integers(0, 2)(5, 2), normal(5), (2, 3))],
        dtypes=NUMBERS,
        derivatives=2,
        unknown="batch",
    ),
    *moves(
        "tensor_scatter_nd_update",
        scattered(np.ndarray.__setitem__),
        [(normal(5, 3), shuffled(5, 3), normal(3, 3)), (normal(5), shuffled(5, 0), normal(0))],
        big=[(normal(*BIG), shuffled(67, 30), normal(30, 33, 41))],
        unknown="batch",
    ),
    Row("tensor_scatter_nd_add", scattered(np.add.at), POINTS, dtypes=NUMBERS, unknown="batch"),
    Row("tensor_scatter_nd_sub", scattered(np.subtract.at), POINTS, unknown="batch"),
    Row("math.unsorted_segment_sum", segment_sum, SEGMENTS, dtypes=NUMBERS, derivatives=2),
    Row("math.unsorted_segment_mean", segment_mean, SEGMENTS),
    Row(
        "math.confusion_matrix",
        confusion_matrix,
        [(integers(0, 4)(9), integers(0, 3)(9)), (integers(0, 2)(5), integers(0, 2)(5), 4)],
        dtypes=["int32"],
    ),
    *moves(
        "boolean_mask",
        lambda x, mask, axis=0: x[(at[:],) * axis + (mask,)],
        [
            (normal(9, 2), booleans(9)),
            (normal(2, 3, 4), booleans(3, 4), 1),
            (normal(0), booleans(0)),
        ],
    ),
    Row("where", np.argwhere, SOME_SHAPES, dtypes=["bool", "int32", "float32"], derivatives=0),
    Row(
        "where",
        np.where,
        [(booleans(3, 37), normal(3, 37), normal(3, 37)), (booleans(3, 1), normal(5), normal())],
        dtypes=EVERY_DTYPE,
        derivatives=2,
    ),
]

ORDER_AND_DIAGONALS = [
    Row(
        "sort",
        lambda x, *how: np.take_along_axis(x, argsort(x, *how), how[0]),
        SORTS,
        dtypes=NUMBERS,
        derivatives=2,
    ),
    Row("argsort", argsort, SORTS, dtypes=NUMBERS, derivatives=0),
    Row(
        "math.top_k", top_k, [(normal(7), 7), (normal(3, 50), 2), (normal(2, 3), 0)], dtypes=NUMBERS
    ),
    Row(
        "math.in_top_k",
        lambda targets, x, k: (top_k(x, k)[1] == targets[:, None]).any(1),
        [(integers(-1, 6)(19), distinct(19, 5), 2)],
        derivatives=0,
    ),
    *moves(
        "linalg.band_part",
        band_part,
        [
            (normal(4, 4), -1, 0),
            (normal(2, 5, 3), 1, -1),
            (normal(3, 6), 0, 2),
            (normal(0, 2), 0, 0),
        ],
        big=[(normal(*BIG), 2, 3)],
    ),
    Row(
        "linalg.diag",
        lambda x: x[..., None] * np.eye(x.shape[-1], dtype=x.dtype),
        [(normal(3),), (normal(2, 5),), (normal(0),)],
        dtypes=NUMBERS,
    ),
    *moves(
        "linalg.diag_part",
        lambda x: np.diagonal(x, 0, -2, -1),
        [(normal(2, 3, 5),), (normal(4, 2),)],
    ),
    Row("linalg.set_diag", set_diag, [(normal(2, 3, 5), normal(2, 3)), (normal(4, 2), normal(2))]),
    Row("linalg.trace", lambda x: np.trace(x, 0, -2, -1), [(between(0, 1)(2, 3, 3),)]),
]

ROWS = [*CREATION, *SHAPES, *INDEXING, *ORDER_AND_DIAGONALS]
