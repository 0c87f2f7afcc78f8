"""Linear algebra, with NumPy's conventions."""

import math
from typing import Any

from eagerflow import _arguments, _core
from eagerflow.keras.ops._promotion import Axis, Op, floats, promoted, unary

__all__ = [
    "cholesky",
    "det",
    "eigh",
    "inv",
    "logdet",
    "lstsq",
    "norm",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
]

det, inv, eigh = unary(_core.det), unary(_core.inv), unary(_core.eigh)


def cholesky(x: Any, upper: bool = False) -> Any:
    """The triangular root of each positive definite matrix."""
    factor = _core.cholesky(floats(x))
    return _core.matrix_transpose(factor) if upper else factor


def _solved(op: Op, a: Any, b: Any, **options: Any) -> Any:
    a, b = promoted(a, b, floating=True)
    return (
        op(a, b[..., None], **options)[..., 0]
        if len(b.shape) < len(a.shape)
        else op(a, b, **options)
    )


def solve(a: Any, b: Any) -> Any:
    """Solves `a @ result = b`, for vectors or matrices `b`."""
    return _solved(_core.solve, a, b)


def solve_triangular(a: Any, b: Any, lower: bool = False) -> Any:
    """`solve`, reading one triangle of `a`."""
    return _solved(_core.triangular_solve, a, b, lower=lower)


def lstsq(a: Any, b: Any, rcond: float | None = None) -> Any:
    """The least-squares solution of the least norm."""
    return _solved(lambda a, b: _core.pinv(a, rcond) @ b, a, b)


def qr(x: Any, mode: str = "reduced") -> Any:
    """An orthonormal factor, square if `mode="complete"`, and an upper-triangular one."""
    _arguments.check_choice("qr", ("reduced", "complete"), mode=mode)
    return _core._qr(floats(x), mode == "complete")


def svd(x: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """`u, s, vh` with `x = u @ diag(s) @ vh`, or without `compute_uv` only `s`."""
    parts = _core.svd(floats(x), full_matrices, compute_uv)
    return (parts[1], parts[0], _core.matrix_transpose(parts[2])) if compute_uv else parts


def slogdet(x: Any) -> Any:
    """The determinant's sign, and the logarithm of its magnitude."""
    return _core._slogdet(floats(x))


def logdet(x: Any) -> Any:
    """The logarithm of the determinant of each positive definite matrix."""
    return slogdet(x)[1]


def norm(x: Any, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Any:
    """The norm of vectors along one axis, or of matrices along two."""
    x = floats(x)
    axes = list(range(len(x.shape))) if axis is None else _arguments.listed(axis)
    if ord is None or ord == "fro":
        return _core.vector_norm(x, 2, axes, keepdims)
    if len(axes) == 2:
        return _core.matrix_norm(x, ord, axes[0], axes[1], keepdims)
    if ord == 0:
        return _core.count_nonzero(x, axes, keepdims, x.dtype)
    if ord == -math.inf:
        return _core.reduce_min(_core.abs(x), axes, keepdims)
    return _core.vector_norm(x, ord, axes, keepdims)
