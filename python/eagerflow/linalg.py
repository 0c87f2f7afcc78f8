"""Linear algebra."""

from eagerflow._core import (
    band_part,
    diag,
    diag_part,
    eye,
    global_norm,
    l2_normalize,
    matrix_transpose,
    set_diag,
    trace,
)

__all__ = [
    "band_part",
    "diag",
    "diag_part",
    "eye",
    "global_norm",
    "l2_normalize",
    "matrix_transpose",
    "set_diag",
    "trace",
]
