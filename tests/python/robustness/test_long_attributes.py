"""A layer or a variable is found however much data comes before it in an attribute."""

import numpy as np
import pytest

import eagerflow as tf

ONES = np.ones((4, 2), "float32")


class Late(tf.keras.Model):
    def __init__(self, count):
        super().__init__()
        self.listed = [*[None] * count, tf.keras.layers.Dense(2)]
        self.named = {**{str(i): i for i in range(count)}, "last": tf.keras.layers.Dense(2)}

    def call(self, x):
        return self.named["last"](self.listed[-1](x))


@pytest.mark.parametrize("count", [64, 5000])
def test_late_layers_are_trained_and_saved(count, tmp_path):
    model, twin, other = Late(count), Late(count), Late(count)
    model(ONES), twin(ONES), other(ONES)
    before = model.get_weights()
    model.compile("sgd", "mse")
    model.fit(ONES, ONES, verbose=0)
    assert [np.array_equal(*pair) for pair in zip(before, model.get_weights())] == [False] * 4
    tf.train.Checkpoint(model=twin).read(tf.train.Checkpoint(model=model).write(tmp_path / "a"))
    model.save_weights(tmp_path / "a.weights.h5")
    other.load_weights(tmp_path / "a.weights.h5")
    assert (
        twin(ONES).numpy().tolist() == other(ONES).numpy().tolist() == model(ONES).numpy().tolist()
    )


@pytest.mark.parametrize(
    "add",
    [
        lambda module, made: module.rows.append(made),
        lambda module, made: module.rows.__setitem__(4000, tf.Variable(1.0)),
        lambda module, made: module.rows[4000].append(tf.Variable(1.0)),
        lambda module, made: module.table.update(last=tf.Variable(1.0)),
    ],
)
def test_a_variable_that_joins_data_is_found_at_once(add):
    module, made = tf.Module(), tf.Variable(1.0)
    module.rows, module.table = [[i] for i in range(5000)], dict.fromkeys(range(5000))
    assert module.variables == module.variables == ()
    add(module, made)
    assert len(module.variables) == 1


def test_an_old_variable_that_replaces_data_is_found_soon():
    module, made = tf.Module(), tf.Variable(1.0)
    module.rows = [0] * 5000
    assert module.variables == ()
    module.rows[4000] = made
    assert any(module.variables != () for _ in range(20))
