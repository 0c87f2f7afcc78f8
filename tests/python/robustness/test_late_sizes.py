"""A graph checks the sizes that it learns when it runs."""

import pytest
from robustness import late_sizes

import eagerflow as tf

#: Where a graph with unknown sizes departs from eager execution, and why.
DEPARTURES = {
    "linalg.lstsq": "It uses the pseudo-inverse, which also copes with a singular matrix.",
    "keras.ops.top_k": "A size that is given as a vector is that vector's first element.",
    "compat.v1.losses.mean_squared_error": "As in TensorFlow, it compares only known sizes.",
    "CenterCrop": "It cannot choose to resize an image that is too small, and raises.",
    "ConvLSTM2D": "The empty sequence that it returns for no steps has another shape.",
}


@pytest.mark.parametrize("subjects", late_sizes.KINDS_OF_SUBJECT)
def test_graphs_agree_with_eager_execution(subjects):
    found = late_sizes.findings(subjects())
    assert not {name: found[name] for name in found if name.split("(")[0] not in DEPARTURES}


def test_a_saved_model_keeps_its_checks(tmp_path):
    module = tf.Module()
    module.add = tf.function(lambda a, b: tf.add_n([a, b]), [tf.TensorSpec([None])] * 2)
    tf.saved_model.save(module, tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    assert loaded.add([1.0], [2.0]).numpy().tolist() == [3]
    with pytest.raises(
        tf.errors.InvalidArgumentError, match=r"\(1,\) where axis 0 must have size 2"
    ):
        loaded.add([1.0, 2.0], [2.0])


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
