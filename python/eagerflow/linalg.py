"""Linear algebra."""

from eagerflow._core import (
    band_part,
    cholesky,
    cholesky_solve,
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
    triangular_solve,
)

__all__ = [
    "band_part",
    "cholesky",
    "cholesky_solve",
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
    "triangular_solve",
]
