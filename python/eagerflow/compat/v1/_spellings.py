"""Ops under TensorFlow 1's names and with its argument names."""

from typing import Any

import eagerflow as tf
from eagerflow._core import Tensor
from eagerflow._names import named
from eagerflow._typing import DTypeLike, TensorLike
from eagerflow.compat._inherit import renaming

__all__ = [
    "arg_max",
    "arg_min",
    "argmax",
    "argmin",
    "ceil",
    "check_numerics",
    "cholesky",
    "confusion_matrix",
    "cumprod",
    "depth_to_space",
    "diag",
    "diag_part",
    "div",
    "div_no_nan",
    "erf",
    "expand_dims",
    "floor_div",
    "floordiv",
    "floormod",
    "global_norm",
    "is_finite",
    "is_inf",
    "is_nan",
    "lgamma",
    "lin_space",
    "log",
    "log1p",
    "matrix_band_part",
    "matrix_determinant",
    "matrix_diag",
    "matrix_diag_part",
    "matrix_inverse",
    "matrix_solve",
    "matrix_transpose",
    "matrix_triangular_solve",
    "mod",
    "qr",
    "random_crop",
    "random_normal",
    "random_shuffle",
    "random_uniform",
    "reciprocal",
    "reduce_all",
    "reduce_any",
    "reduce_logsumexp",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "regex_replace",
    "rsqrt",
    "segment_max",
    "segment_mean",
    "segment_sum",
    "self_adjoint_eig",
    "set_random_seed",
    "space_to_depth",
    "sparse_tensor_dense_matmul",
    "sparse_tensor_to_dense",
    "squared_difference",
    "squeeze",
    "string_join",
    "string_to_number",
    "svd",
    "to_double",
    "to_float",
    "to_int32",
    "to_int64",
    "trace",
    "truncated_normal",
    "unsorted_segment_sum",
    "where",
    "where_v2",
]

_REDUCTION_NAMES = {"reduction_indices": "axis", "keep_dims": "keepdims"}

reduce_all = renaming(tf.reduce_all, **_REDUCTION_NAMES)
reduce_any = renaming(tf.reduce_any, **_REDUCTION_NAMES)
reduce_logsumexp = renaming(tf.reduce_logsumexp, **_REDUCTION_NAMES)
reduce_max = renaming(tf.reduce_max, **_REDUCTION_NAMES)
reduce_mean = renaming(tf.reduce_mean, **_REDUCTION_NAMES)
reduce_min = renaming(tf.reduce_min, **_REDUCTION_NAMES)
reduce_prod = renaming(tf.reduce_prod, **_REDUCTION_NAMES)
reduce_sum = renaming(tf.reduce_sum, **_REDUCTION_NAMES)
argmax = arg_max = renaming(tf.argmax, dimension="axis")
argmin = arg_min = renaming(tf.argmin, dimension="axis")
expand_dims = renaming(tf.expand_dims, dim="axis")
squeeze = renaming(tf.squeeze, squeeze_dims="axis")

ceil = tf.math.ceil
div_no_nan = tf.math.divide_no_nan
erf = tf.math.erf
floordiv = floor_div = tf.math.floordiv
floormod = mod = tf.math.floormod
is_finite = tf.math.is_finite
is_inf = tf.math.is_inf
is_nan = tf.math.is_nan
log = tf.math.log
log1p = tf.math.log1p
reciprocal = tf.math.reciprocal
rsqrt = tf.math.rsqrt
squared_difference = tf.math.squared_difference
unsorted_segment_sum = tf.math.unsorted_segment_sum
lin_space = tf.linspace
where_v2 = tf.where

matrix_band_part = tf.linalg.band_part
matrix_diag = tf.linalg.diag
matrix_diag_part = tf.linalg.diag_part
matrix_transpose = tf.linalg.matrix_transpose
trace = tf.linalg.trace

check_numerics = tf.debugging.check_numerics
cholesky = tf.linalg.cholesky
cumprod = tf.math.cumprod
depth_to_space = tf.nn.depth_to_space
diag = tf.linalg.tensor_diag
diag_part = tf.linalg.tensor_diag_part
global_norm = tf.linalg.global_norm
lgamma = tf.math.lgamma
matrix_determinant = tf.linalg.det
matrix_inverse = tf.linalg.inv
matrix_solve = tf.linalg.solve
matrix_triangular_solve = tf.linalg.triangular_solve
qr = tf.linalg.qr
random_crop = tf.image.random_crop
regex_replace = tf.strings.regex_replace
segment_max = tf.math.segment_max
segment_mean = tf.math.segment_mean
segment_sum = tf.math.segment_sum
self_adjoint_eig = tf.linalg.eigh
space_to_depth = tf.nn.space_to_depth
sparse_tensor_dense_matmul = tf.sparse.sparse_dense_matmul
sparse_tensor_to_dense = tf.sparse.to_dense
string_join = tf.strings.join
string_to_number = renaming(tf.strings.to_number, string_tensor="input")
svd = tf.linalg.svd

random_normal = tf.random.normal
random_shuffle = tf.random.shuffle
random_uniform = tf.random.uniform
set_random_seed = tf.random.set_seed
truncated_normal = tf.random.truncated_normal


def where(condition: TensorLike, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """`tf.where`, except that a vector `condition` chooses whole rows."""
    if x is not None and y is not None:
        condition = tf.convert_to_tensor(condition)
        rank = tf.convert_to_tensor(x).shape.rank
        if condition.shape.rank == 1 and rank:
            condition = tf.reshape(condition, [-1] + [1] * (rank - 1))
    return tf.where(condition, x, y)


def confusion_matrix(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: Any = None,
    dtype: DTypeLike = tf.int32,
    name: str | None = None,
    weights: Any = None,
) -> Tensor:
    """`tf.math.confusion_matrix`, whose `weights` come last."""
    return tf.math.confusion_matrix(labels, predictions, num_classes, weights, dtype)


def div(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Python 2's `x / y`, which rounds integers down."""
    is_integer = tf.convert_to_tensor(y if tf.is_tensor(y) else x).dtype.is_integer
    return floordiv(x, y) if is_integer else tf.divide(x, y)


def _conversion(name: str, dtype: DTypeLike) -> Any:
    def convert(x: TensorLike, name: str | None = None) -> Tensor:
        return tf.cast(x, dtype)

    return named(convert, name, f"`x` as {dtype}.")


to_double = _conversion("to_double", "float64")
to_float = _conversion("to_float", "float32")
to_int32 = _conversion("to_int32", "int32")
to_int64 = _conversion("to_int64", "int64")
