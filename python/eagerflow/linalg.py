"""Linear algebra."""

import typing
from collections.abc import Sequence

from eagerflow import _core
from eagerflow._core import (
    Tensor,
    band_part,
    cholesky,
    cholesky_solve,
    cross,
    det,
    diag,
    diag_part,
    eigh,
    eigvalsh,
    einsum,
    eye,
    global_norm,
    inv,
    l2_normalize,
    logdet,
    matmul,
    matrix_rank,
    matrix_transpose,
    matvec,
    pinv,
    set_diag,
    solve,
    svd,
    tensor_diag,
    tensor_diag_part,
    tensordot,
    trace,
    triangular_solve,
)
from eagerflow._typing import TensorLike

__all__ = [
    "adjoint",
    "band_part",
    "cholesky",
    "cholesky_solve",
    "cross",
    "det",
    "diag",
    "diag_part",
    "eigh",
    "eigvalsh",
    "einsum",
    "eye",
    "global_norm",
    "inv",
    "l2_normalize",
    "logdet",
    "lstsq",
    "matmul",
    "matrix_rank",
    "matrix_transpose",
    "matvec",
    "norm",
    "normalize",
    "pinv",
    "qr",
    "set_diag",
    "slogdet",
    "solve",
    "svd",
    "tensor_diag",
    "tensor_diag_part",
    "tensordot",
    "trace",
    "triangular_solve",
]


class Qr(typing.NamedTuple):
    """An orthonormal matrix and an upper-triangular one."""

    q: Tensor
    r: Tensor


class LogMatrixDeterminant(typing.NamedTuple):
    """A determinant's sign, and the logarithm of its magnitude."""

    sign: Tensor
    log_abs_determinant: Tensor


def adjoint(matrix: TensorLike, name: str | None = None) -> Tensor:
    """The transpose of each matrix."""
    return matrix_transpose(matrix)


def qr(input: TensorLike, full_matrices: bool = False, name: str | None = None) -> Qr:
    """The factors with `input = q @ r`. With `full_matrices`, `q` is square."""
    return Qr(*_core._qr(input, full_matrices))


def slogdet(input: TensorLike, name: str | None = None) -> LogMatrixDeterminant:
    """The determinant of each matrix, in a form that does not overflow."""
    return LogMatrixDeterminant(*_core._slogdet(input))


def lstsq(
    matrix: TensorLike,
    rhs: TensorLike,
    l2_regularizer: float = 0.0,
    fast: bool = True,
    name: str | None = None,
) -> Tensor:
    """The least-squares solution. `fast` needs full rank, and only it uses `l2_regularizer`."""
    return _core._lstsq(matrix, rhs, l2_regularizer) if fast else matmul(pinv(matrix), rhs)


def norm(
    tensor: TensorLike,
    ord: float | str = "euclidean",
    axis: int | Sequence[int] | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """The norm of all the elements, of vectors along one axis, or of matrices along two."""
    axes = list(axis) if isinstance(axis, Sequence) else [] if axis is None else [axis]
    if len(axes) > 2 or (isinstance(ord, str) and ord not in ("euclidean", "fro")):
        raise ValueError(f"norm: there is no norm of order {ord!r} along the axes {axis}.")
    if len(axes) == 2 and not isinstance(ord, str):
        return _core.matrix_norm(tensor, ord, axes[0], axes[1], bool(keepdims))
    return _core.vector_norm(tensor, 2 if isinstance(ord, str) else ord, axis, bool(keepdims))


def normalize(
    tensor: TensorLike,
    ord: float | str = "euclidean",
    axis: int | Sequence[int] | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """`tensor` divided by its norm, and that norm."""
    norms = norm(tensor, ord, axis, keepdims=True)
    return _core.divide(tensor, norms), norms
