"""Microseconds for each decomposition and solver at several sizes, as a line of JSON."""

import json

import numpy as np
import tensorflow as tf
from op_families import best_microseconds


def cases(n):
    x = tf.constant(np.random.default_rng(0).normal(size=(n, n)), tf.float32)
    positive = tf.matmul(x, x, transpose_b=True) + tf.eye(n)
    lower = tf.linalg.cholesky(positive)
    column, sizes = x[:, :1], tf.abs(x)
    return {
        "inv": lambda: tf.linalg.inv(x),
        "solve_vector": lambda: tf.linalg.solve(x, column),
        "slogdet": lambda: tf.linalg.slogdet(x),
        "cholesky": lambda: tf.linalg.cholesky(positive),
        "triangular_solve": lambda: tf.linalg.triangular_solve(lower, x),
        "triangular_solve_vector": lambda: tf.linalg.triangular_solve(lower, column),
        "qr": lambda: tf.linalg.qr(x),
        "eigh": lambda: tf.linalg.eigh(positive),
        "eigvalsh": lambda: tf.linalg.eigvalsh(positive),
        "svd": lambda: tf.linalg.svd(x),
        "singular_values": lambda: tf.linalg.svd(x, compute_uv=False),
        "pow": lambda: tf.pow(sizes, x),
    }


if __name__ == "__main__":
    print(
        json.dumps(
            {
                f"{name}_{n}": best_microseconds(function)
                for n in (8, 48, 128, 300, 600)
                for name, function in cases(n).items()
            }
        )
    )
