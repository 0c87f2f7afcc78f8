"""Linear algebra, segments, searching and blocks of pixels."""

import numpy as np
from op_table import FLOATS, Generator, Row, distinct, given, integers, normal

import eagerflow as tf

TESTED_ELSEWHERE = dict.fromkeys(
    [
        "as_string",
        "assert_equal",
        "assert_greater",
        "assert_less",
        "assert_rank",
        "broadcast_dynamic_shape",
        "broadcast_static_shape",
        "get_static_value",
        "identity_n",
        "is_symbolic_tensor",
        "shape_n",
        "vectorized_map",
        "nn.compute_average_loss",
        "nn.scale_regularization_loss",
        "nn.nce_loss",
        "nn.sampled_softmax_loss",
        "nn.atrous_conv2d_transpose",
        "random.log_uniform_candidate_sampler",
        "random.uniform_candidate_sampler",
    ],
    "test_utilities.py",
)

REALS = (*FLOATS, "int32", "int64")
IDS = np.int32([2, 0, -1, 2, 0, 4])
SORTED_IDS = np.int32([0, 0, 2, 2, 2, 3])


def regular(*shape):
    return Generator(lambda rng: rng.standard_normal(shape) + 4 * np.eye(*shape[-2:]))


def turned(x):
    return np.swapaxes(x, -1, -2)


def gram(x):
    return tf.matmul(x, x, transpose_b=True)


def by_segment(reduce, empty):
    def reference(data, ids, count=None):
        count = ids.max() + 1 if count is None else count
        rows = [data[ids == i] for i in range(count)]
        return np.stack([reduce(x, 0) if len(x) else np.full(x.shape[1:], empty) for x in rows])

    return reference


def magnitudes(parts):
    return [tf.abs(x) for x in parts]


def svd_reference(x):
    u, s, vh = np.linalg.svd(x, full_matrices=False)
    return s, np.abs(u), np.abs(turned(vh))


def unique_reference(x):
    values = list(dict.fromkeys(x.tolist()))
    indices = np.int32([values.index(value) for value in x.tolist()])
    return np.array(values, x.dtype), indices, np.int32(np.bincount(indices, minlength=0))


def lrn_reference(x):
    sums = [np.sum(x[..., max(c - 1, 0) : c + 2] ** 2, -1) for c in range(x.shape[-1])]
    return x / (2 + 0.5 * np.stack(sums, -1)) ** 0.75


SQUARES = [(regular(3, 3),), (regular(2, 4, 4),)]
MATRICES = [(regular(4, 3),), (regular(2, 3, 4),)]
FULL = np.int32([2, 0, -1, 1, 0, 2])


def linalg(name, reference, cases=SQUARES, **options):
    return Row(f"linalg.{name}", reference, cases, slack=20, **options)


ROWS = [
    linalg("inv", np.linalg.inv, derivatives=2),
    linalg("adjoint", turned),
    linalg("det", np.linalg.det),
    linalg("slogdet", lambda x: tuple(np.linalg.slogdet(x))),
    linalg(
        "logdet", lambda x: np.log(np.linalg.det(x) ** 2), call=lambda x: tf.linalg.logdet(gram(x))
    ),
    linalg("solve", np.linalg.solve, [(regular(2, 3, 3), normal(2, 3, 2))]),
    linalg("eigvalsh", np.linalg.eigvalsh),
    linalg(
        "eigh",
        lambda x: [np.abs(y) for y in np.linalg.eigh(x)],
        call=lambda x: magnitudes(tf.linalg.eigh(x)),
    ),
    linalg(
        "qr",
        lambda x: [np.abs(y) for y in np.linalg.qr(x)],
        MATRICES,
        call=lambda x: magnitudes(tf.linalg.qr(x)),
    ),
    linalg("svd", svd_reference, MATRICES, call=lambda x: magnitudes(tf.linalg.svd(x))),
    linalg("pinv", np.linalg.pinv, MATRICES),
    linalg(
        "matrix_rank",
        lambda x: np.int32(np.linalg.matrix_rank(x)),
        [(given([[1, 2], [2, 4]]),)],
        derivatives=0,
    ),
    linalg(
        "lstsq",
        lambda a, b: np.linalg.pinv(a) @ b,
        [(regular(4, 3), normal(4, 2)), (regular(3, 4), normal(3, 2))],
    ),
    linalg("cross", np.cross, [(normal(4, 3), normal(4, 3))]),
    linalg(
        "norm",
        np.linalg.norm,
        [
            (normal(5),),
            (normal(3, 4), 3, 1),
            *((normal(3, 4), p, (0, 1)) for p in (1, 2, np.inf, "fro")),
        ],
    ),
    linalg(
        "normalize",
        lambda x: (x / np.linalg.norm(x), np.linalg.norm(x, keepdims=True)),
        [(normal(5),)],
    ),
    linalg("tensor_diag", np.diag, [(normal(3),)]),
    linalg("tensor_diag_part", np.diag, [(normal(3, 3),)]),
    Row(
        "math.unsorted_segment_max",
        by_segment(np.max, 0),
        [(distinct(6, 3), FULL, 3)],
        dtypes=REALS,
    ),
    Row(
        "math.unsorted_segment_min",
        by_segment(np.min, 0),
        [(distinct(6, 3), FULL, 3)],
        dtypes=REALS,
    ),
    Row("math.unsorted_segment_prod", by_segment(np.prod, 1), [(distinct(6, 2), IDS, 5)]),
    Row(
        "math.unsorted_segment_sqrt_n",
        by_segment(lambda x, axis: x.sum(axis) / np.sqrt(len(x)), 0),
        [(normal(6, 3), IDS, 5)],
    ),
    *(
        Row(
            f"math.segment_{name}",
            by_segment(getattr(np, name), name == "prod"),
            [(distinct(6, 2), SORTED_IDS)],
        )
        for name in ("sum", "mean", "prod", "max", "min")
    ),
    Row("math.bincount", np.bincount, [(integers(0, 5)(9), normal(9))], derivatives=0),
    Row(
        "math.zero_fraction",
        lambda x: np.mean(x == 0),
        [(distinct(2, 4),)],
        dtypes=["float32"],
        derivatives=0,
    ),
    Row(
        "math.invert_permutation",
        lambda x: np.int32(np.argsort(x)),
        [(np.int32([2, 0, 3, 1]),)],
        dtypes=["int32"],
    ),
    Row("math.lbeta", lambda x: -np.log(np.float64(12)), [(given([2, 3]),)]),
    Row(
        "histogram_fixed_width",
        lambda x, *_: np.int32([2, 1, 2]),
        [(given([-5, 0.5, 1.5, 2.5, 9]), given([0, 3]), 3)],
        derivatives=0,
    ),
    Row(
        "histogram_fixed_width_bins",
        lambda x, *_: np.int32([0, 1, 2]),
        [(given([-5, 1.5, 9]), given([0, 3]), 3)],
        derivatives=0,
    ),
    Row(
        "unique_with_counts",
        unique_reference,
        [(given([3, 1, 3, 0, 1, 3]),)],
        dtypes=(*REALS, "string"),
        derivatives=0,
    ),
    Row("unique", lambda x: unique_reference(x)[:2], [(given([3, 1, 3, 0]),)], derivatives=0),
    Row(
        "searchsorted",
        lambda *a: np.int32(np.searchsorted(*a)),
        [(given([1, 2, 2, 4, 7]), given([0, 2, 3, 7, 8]), side) for side in ("left", "right")],
        dtypes=REALS,
        derivatives=0,
    ),
    Row(
        "dynamic_partition",
        lambda x, ids, n: [x[ids == i] for i in range(n)],
        [(normal(6, 2), SORTED_IDS, 4)],
    ),
    Row(
        "dynamic_stitch",
        lambda a, b: np.stack([b[0], a[1], a[0]]),
        [(normal(2, 3), normal(1, 3))],
        call=lambda a, b: tf.dynamic_stitch([[2, 1], [0]], [a, b]),
    ),
    Row(
        "reverse_sequence",
        lambda x, *_: np.stack([x[[1, 0, 2], 0], x[::-1, 1]], 1),
        [(normal(3, 2), np.int32([2, 3]), 0, 1)],
    ),
    Row(
        "unravel_index",
        lambda *given: np.int32(np.unravel_index(*given)),
        [(np.int32([0, 7, 23]), [2, 3, 4]), (np.array(5, "int32"), [6])],
        derivatives=0,
    ),
    Row("nn.crelu", lambda x: np.maximum(np.concatenate([x, -x], -1), 0), [(normal(2, 3),)]),
    Row(
        "nn.local_response_normalization",
        lambda x, *_: lrn_reference(x),
        [(normal(1, 2, 2, 5), 1, 2, 0.5, 0.75)],
        dtypes=["float32"],
    ),
    Row(
        "nn.space_to_depth",
        lambda x, _: x.reshape(1, 2, 2, 1, 2, 3).swapaxes(2, 3).reshape(1, 2, 1, 12),
        [(normal(1, 4, 2, 3), 2)],
    ),
    Row(
        "nn.depth_to_space",
        lambda x, _: x.reshape(1, 2, 3, 2, 2, 2).swapaxes(2, 3).reshape(1, 4, 6, 2),
        [(normal(1, 2, 3, 8), 2)],
    ),
]
