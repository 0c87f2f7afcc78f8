"""An object that leads back to itself through C++ is collected, but only once it is garbage."""

import gc
import inspect
import weakref

import numpy as np
import pytest
from layers import layer_table

import eagerflow as tf

layers = tf.keras.layers
ONES = np.ones((4, 2), "float32")


def is_collected(make):
    """Looks among the collector's objects, since it clears weak references before it is sure."""
    made = make()
    address, kind = id(made), type(made)
    del made
    gc.collect()
    return not any(id(found) == address and type(found) is kind for found in gc.get_objects())


@pytest.fixture(autouse=True)
def few_objects():
    gc.freeze()
    yield
    gc.unfreeze()


class Clipped(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.limit = 0.25
        self.inner = layers.Dense(2, kernel_constraint=self.clip, kernel_regularizer="l2")
        self.scale = self.add_weight(shape=(), initializer="ones", constraint=self.clip)
        self.shift = tf.Variable(1.0, constraint=lambda value: self.clip(value))

    def clip(self, value):
        return tf.clip_by_value(value, -self.limit, self.limit)

    def call(self, x):
        return self.inner(x) * self.scale + self.shift


def trained(model):
    model.compile("adam", "mse")
    model.fit(ONES, ONES, verbose=0)
    return model


def inside_a_functional_model():
    inputs = tf.keras.Input((2,))
    block = Clipped()
    block.outer = trained(tf.keras.Model(inputs, block(inputs)))
    return block


def named_by_its_weight():
    layer = layers.Dense(2)
    layer.build((None, 2))
    layer.kernel.owner = layer
    return layer


@pytest.mark.parametrize(
    "make", [Clipped, lambda: trained(Clipped()), inside_a_functional_model, named_by_its_weight]
)
def test_a_cycle_through_a_variable(make):
    assert is_collected(make)


def test_a_cycle_that_earlier_collections_have_reordered():
    thresholds = gc.get_threshold()
    try:
        for threshold in range(10, 30):
            gc.set_threshold(threshold, 1, 1)
            assert is_collected(lambda: trained(Clipped()))
    finally:
        gc.set_threshold(*thresholds)


def test_a_cycle_through_each_built_in_constraint():
    class Owner:
        def clip(self, value):
            return value

    def owner_of(row, names):
        owner = Owner()
        options = row.options | dict.fromkeys(names, owner.clip)
        owner.layer = getattr(layers, row.name)(**options)
        row.call(owner.layer, row.inputs(tf))
        tf.ones(1) + 1  # the thread forgets the variables that it read last
        return owner

    kept = []
    for row in {row.name: row for row in layer_table.ROWS if not row.inner}.values():
        parameters = inspect.signature(getattr(layers, row.name)).parameters
        names = [name for name in parameters if name.endswith("_constraint")]
        if names and not is_collected(lambda row=row, names=names: owner_of(row, names)):
            kept.append(row.name)
    assert not kept


@pytest.mark.parametrize("holder", ["python", "optimizer", "graph"])
def test_a_variable_that_lives_on_keeps_its_constraint(holder):
    model = trained(Clipped())
    alive, optimizer = weakref.ref(model), tf.keras.optimizers.SGD(1.0)
    kept = [model.scale]
    if holder == "optimizer":
        optimizer.build(kept)
        kept = None
    elif holder == "graph":
        kept = tf.function(lambda: kept[0] * 1).get_concrete_function()
    del model
    gc.collect()
    optimizer.apply_gradients([(tf.constant(-5.0), alive().scale)])
    assert float(alive().scale) == 0.25


class Doubler(tf.Module):
    def __init__(self, body):
        self.factor = 2.0
        self.graph = traced(getattr(self, body))

    def double(self, x):
        return x * self.factor

    def calling_python(self, x):
        return tf.py_function(self.double, [x], tf.float32)

    def calling_numpy(self, x):
        return tf.numpy_function(self.double, [x], tf.float32)

    def calling_a_graph(self, x):
        return traced(self.calling_python)(x)

    @tf.custom_gradient
    def with_own_gradient(self, x):
        return x * 2, self.double


def traced(function):
    return tf.function(function).get_concrete_function(tf.TensorSpec([]))


BODIES = ["calling_python", "calling_numpy", "calling_a_graph", "with_own_gradient"]


@pytest.mark.parametrize("body", BODIES)
def test_a_cycle_through_a_node(body):
    assert is_collected(lambda: Doubler(body))


@pytest.mark.parametrize("body", BODIES)
def test_a_node_that_lives_on_keeps_its_function(body):
    outer = traced(lambda x: Doubler(body).graph(x))
    with tf.Graph().as_default():
        node = Doubler(body).graph(tf.constant(3.0))
    graph = Doubler(body).graph
    inputs, outputs = graph.inputs, graph.outputs
    del graph
    gc.collect()
    assert float(outer(3.0)) == 6
    with tf.compat.v1.Session() as session:
        assert session.run([node, *outputs], {inputs[0]: 3.0}) == [6, 6]


def test_a_tape_keeps_the_gradient_function_of_a_graph_that_is_gone():
    x = tf.Variable(1.0)
    with tf.GradientTape() as tape:
        y = Doubler("with_own_gradient").graph(x)
    gc.collect()
    assert float(tape.gradient(y, x)) == 2
