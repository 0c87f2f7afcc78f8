import pytest

import eagerflow as tf


def run(function, traced):
    compiled = tf.function(function)
    x = tf.constant([1.0, 2.0])
    results = (compiled.get_concrete_function(x) if traced else compiled)(x)
    return [None if result is None else result.numpy().tolist() for result in results]


@pytest.mark.parametrize("traced", [False, True])
def test_a_gradient_reaches_a_stop_but_does_not_pass_it(traced):
    def partial_derivatives(x):
        doubled = 2 * x
        y = x + 3 * doubled
        return [
            *tf.gradients(y, [x, doubled]),
            *tf.gradients(y, [x, doubled], stop_gradients=[x, doubled]),
            *tf.gradients(doubled * doubled, x, stop_gradients=doubled),
        ]

    assert run(partial_derivatives, traced) == [[7, 7], [3, 3], [1, 1], [3, 3], None]


def test_one_of_several_results():
    def stopped(x):
        first, second = tf.unstack(x)
        return tf.gradients(first * second, x, stop_gradients=[first])

    assert run(stopped, traced=False) == [[0, 1]]
    with pytest.raises(NotImplementedError, match="all results"):
        run(stopped, traced=True)
