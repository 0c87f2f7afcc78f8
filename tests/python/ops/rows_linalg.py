"""Decompositions, solvers and the special functions of two arguments."""

import math

import numpy as np
from op_table import Generator, Row, between, binary, normal

import eagerflow as tf


def dominant(*shape):
    """Matrices whose diagonals dominate, so that either triangle is well conditioned."""
    return Generator(lambda rng: rng.uniform(-0.3, 0.3, shape) + 3 * np.eye(shape[-1]))


def transposed(x):
    return np.swapaxes(x, -1, -2)


def solve_triangle(matrix, rhs, lower=True, adjoint=False):
    triangle = np.tril(matrix) if lower else np.triu(matrix)
    return np.linalg.inv(transposed(triangle) if adjoint else triangle) @ rhs


@np.vectorize(otypes=[float])
def lower_gamma(a, x):
    return sum(math.exp((a + n) * math.log(x) - x - math.lgamma(a + n + 1)) for n in range(80))


SYSTEMS = [
    (dominant(4, 4), normal(4, 3)),
    (dominant(2, 3, 3), normal(2, 3, 1)),
    (dominant(2, 1, 3, 3), normal(2, 3, 2)),
    (dominant(3, 3), normal(0, 3, 2)),
]
GAMMA_ARGUMENTS = binary(between(0.2, 8), between(0.1, 12))
TESTED_ELSEWHERE = {"bitcast": "test_composed_ops.py"}

ROWS = [
    Row(
        "linalg.cholesky",
        lambda x: np.linalg.cholesky(x + transposed(x)),
        [(dominant(*shape),) for shape in [(1, 1), (10, 10), (2, 3, 3), (0, 2, 2)]],
        # The gradient is that of a symmetric matrix.
        call=lambda x: tf.linalg.cholesky(x + tf.linalg.matrix_transpose(x)),
        derivatives=2,
    ),
    *(
        Row(
            "linalg.triangular_solve",
            solve_triangle,
            SYSTEMS,
            options={"lower": lower, "adjoint": adjoint},
            derivatives=2,
        )
        for lower in (True, False)
        for adjoint in (False, True)
    ),
    Row(
        "linalg.cholesky_solve",
        lambda factor, rhs: solve_triangle(factor, solve_triangle(factor, rhs), adjoint=True),
        SYSTEMS,
    ),
    Row("math.igamma", lower_gamma, GAMMA_ARGUMENTS),
    Row("math.igammac", lambda a, x: 1 - lower_gamma(a, x), GAMMA_ARGUMENTS),
]
