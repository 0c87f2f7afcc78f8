"""Linear algebra."""

from eagerflow._core import band_part, diag, diag_part, eye, matrix_transpose, set_diag, trace

__all__ = ["band_part", "diag", "diag_part", "eye", "matrix_transpose", "set_diag", "trace"]
