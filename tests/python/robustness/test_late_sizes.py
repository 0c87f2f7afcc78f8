"""A graph checks the sizes that it learns when it runs."""

import pytest

import eagerflow as tf


@pytest.mark.parametrize(
    "op",
    [
        tf.linalg.eigh,
        tf.linalg.det,
        tf.linalg.inv,
        tf.linalg.cholesky,
        lambda x: tf.linalg.solve(x, tf.ones((2, 1))),
        lambda x: tf.linalg.solve(tf.eye(3), x),
        lambda x: tf.linalg.triangular_solve(x, tf.ones((2, 1))),
        lambda x: tf.linalg.triangular_solve(tf.eye(3), x),
    ],
)
def test_matrices_that_do_not_fit(op):
    traced = tf.function(op).get_concrete_function(tf.TensorSpec([None, None]))
    with pytest.raises(tf.errors.InvalidArgumentError):
        traced(tf.eye(2, 3))


@pytest.mark.parametrize(
    "op, fitting, wrong",
    [
        (tf.nn.bias_add, [(2, 3), (3,)], [(2, 3), (1,)]),
        (tf.nn.bias_add, [(2, 1), (1,)], [(2, 1), (3,)]),
        (tf.linalg.set_diag, [(2, 3, 4), (2, 3)], [(2, 3, 4), (3, 2)]),
        (tf.linalg.set_diag, [(3, 3), (3,)], [(3, 3), (1,)]),
        (lambda x: tf.einsum("iji->j", x), [(2, 3, 2)], [(2, 3, 4)]),
        (lambda x: tf.nn.space_to_depth(x, 2), [(1, 2, 4, 2)], [(1, 3, 4, 2)]),
    ],
)
def test_sizes_that_have_to_agree(op, fitting, wrong):
    specs = [tf.TensorSpec([None] * len(shape)) for shape in fitting]
    traced = tf.function(op).get_concrete_function(*specs)
    arguments = [tf.random.normal(shape) for shape in fitting]
    assert traced(*arguments).numpy().tolist() == op(*arguments).numpy().tolist()
    with pytest.raises(tf.errors.InvalidArgumentError):
        traced(*map(tf.ones, wrong))


def test_a_seed_that_is_too_short():
    draw = tf.function(lambda seed: tf.random.stateless_normal([3], seed))
    traced = draw.get_concrete_function(tf.TensorSpec([None], tf.int64))
    seed = tf.constant([1, 2], tf.int64)
    assert traced(seed).numpy().tolist() == draw(seed).numpy().tolist()
    with pytest.raises(tf.errors.InvalidArgumentError):
        traced(seed[:0])
