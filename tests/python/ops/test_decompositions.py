"""Factorisations at sizes that span several bands, and on matrices that are hard for them."""

import numpy as np
import pytest

import eagerflow as tf

SHAPES = [(1, 1), (2, 2), (1, 5), (5, 1), (17, 17), (70, 70), (83, 35), (35, 83), (330, 20)]
SHAPES += [(64, 64), (190, 181), (130, 411)]


def matrices(rows, columns):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    yield from (x, x * 1e200, x * 1e-200, x * 0, x * 0 + 1, x[:, :2] @ x[:, :2].T @ x)
    yield from (np.eye(rows, columns), np.eye(rows, columns, 1), np.eye(rows, columns)[::-1])
    yield x * np.logspace(0, -30, columns)
    yield x * np.logspace(-30, 0, rows)[:, None]
    yield x * (rng.uniform(size=x.shape) < 0.05)
    # Values in close pairs, in tight clusters, and all nearly equal.
    band = np.eye(rows, columns, 1)
    yield band + np.eye(rows, columns) * abs(np.arange(columns) - columns // 2)
    yield band * np.resize([1, 1, 1e-9, 1, 1, 1e-15], columns) + np.eye(rows, columns)
    yield np.eye(rows, columns) + 1e-13 * x


def assert_near(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12 * np.abs(expected).max())


def assert_orthonormal(columns):
    assert_near(columns.T @ columns, np.eye(columns.shape[1]))


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_qr_and_svd(shape, full):
    for x in matrices(*shape):
        q, r = (part.numpy() for part in tf.linalg.qr(x, full))
        assert_orthonormal(q)
        assert_near(q @ np.triu(r), x)
        s, u, v = (part.numpy() for part in tf.linalg.svd(x, full))
        assert_orthonormal(u)
        assert_orthonormal(v)
        assert_near(u[:, : len(s)] * s @ v[:, : len(s)].T, x)
        for values in (s, tf.linalg.svd(x, compute_uv=False)):
            assert_near(values, np.linalg.svd(x, compute_uv=False))


@pytest.mark.parametrize("n", [1, 2, 3, 17, 64, 70, 170, 400])
def test_eigh(n):
    for half in matrices(n, n):
        x = half + half.T
        values, vectors = (part.numpy() for part in tf.linalg.eigh(np.tril(x)))
        assert_orthonormal(vectors)
        assert_near(vectors * values @ vectors.T, x)
        assert_near(values, np.linalg.eigvalsh(x))
        assert_near(tf.linalg.eigvalsh(x), values)


@pytest.mark.usefixtures("instruction_set")
def test_every_instruction_set_and_thread_count(thread_counts):
    x = np.random.default_rng(0).normal(size=(370, 370))
    for _ in thread_counts:
        s, u, v = (part.numpy() for part in tf.linalg.svd(x))
        assert_near(u * s @ v.T, x)
        assert_near(tf.linalg.eigvalsh(x.T @ x), s[::-1] ** 2)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_gives_nan(bad):
    x = np.ones((20, 20))
    x[7, 3] = bad
    for part in (*tf.linalg.qr(x), *tf.linalg.svd(x), *tf.linalg.eigh(x)):
        assert np.isnan(part).all()


@pytest.mark.parametrize("columns", [1, 3, 77, 430])
@pytest.mark.parametrize("n", [1, 16, 17, 70, 230])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float64", 1e-10)])
def test_solvers(n, columns, dtype, tolerance):
    def check(actual, expected):
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)

    rng = np.random.default_rng(0)
    x, rhs = rng.normal(size=(n, n)).astype(dtype), rng.normal(size=(n, columns)).astype(dtype)
    check(tf.linalg.solve(x, rhs), np.linalg.solve(x, rhs))
    check(list(tf.linalg.slogdet(x)), np.linalg.slogdet(x))
    positive = x @ x.T + n * np.eye(n, dtype=dtype)
    check(tf.linalg.cholesky(np.tril(positive)), np.linalg.cholesky(positive))
    for lower, triangle in [(True, np.tril(positive)), (False, np.triu(positive))]:
        for adjoint in (False, True):
            expected = np.linalg.solve(triangle.T if adjoint else triangle, rhs)
            check(tf.linalg.triangular_solve(positive, rhs, lower, adjoint), expected)


def test_a_late_zero_pivot_is_found():
    x = np.eye(40)
    x[33, 33] = 0
    assert tf.linalg.det(x) == 0
    assert np.isnan(tf.linalg.cholesky(x)[0, 0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="not invertible"):
        tf.linalg.inv(x)


def test_pow_is_within_an_ulp_and_has_the_special_values():
    rng = np.random.default_rng(0)
    special = [0, -0.0, 1, -1, 2, -2, 3, 0.5, 10, 1e30, -1e30, np.inf, -np.inf, np.nan]
    bases, exponents = (grid.ravel() for grid in np.meshgrid(special, special))
    x = np.concatenate([bases, np.exp(rng.normal(size=5000))]).astype("float32")
    y = np.concatenate([exponents, rng.uniform(-18, 18, 5000)]).astype("float32")
    with np.errstate(all="ignore"):
        expected = (x.astype(float) ** y.astype(float)).astype("float32")
    np.testing.assert_allclose(tf.pow(x, y), expected, rtol=1.2e-7)
    assert tf.pow([10.0, 2.0, 9.0], [5.0, -20.0, 0.5]).numpy().tolist() == [1e5, 2**-20, 3]
