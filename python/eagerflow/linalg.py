"""Linear algebra."""

from eagerflow._core import (
    band_part,
    diag,
    diag_part,
    einsum,
    eye,
    global_norm,
    l2_normalize,
    matmul,
    matrix_transpose,
    matvec,
    set_diag,
    tensordot,
    trace,
)

__all__ = [
    "band_part",
    "diag",
    "diag_part",
    "einsum",
    "eye",
    "global_norm",
    "l2_normalize",
    "matmul",
    "matrix_transpose",
    "matvec",
    "set_diag",
    "tensordot",
    "trace",
]
