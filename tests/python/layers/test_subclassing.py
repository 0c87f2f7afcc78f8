"""Python subclasses: calls, tracking, configs and collection."""

import abc
import copy
import gc
import inspect
import warnings
import weakref

import numpy as np
import pytest

import eagerflow as tf

keras, L = tf.keras, tf.keras.layers
X = np.ones((2, 3), "float32")


def paths(weights):
    return [weight.path for weight in weights]


class Spy(L.Layer):
    def call(self, x, training=None, mask=None):
        self.seen = training, mask
        return x


class Outer(L.Layer):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def call(self, x):
        return self.inner(x)


def test_training_reaches_nested_layers():
    spy = Spy()
    outer = Outer(keras.Sequential([Outer(spy)]))
    for training in (True, False, None):
        outer(X, training=training)
        assert spy.seen == (training, None)


def test_a_default_for_training_reaches_nested_layers():
    class Eager(Outer):
        def call(self, x, training=True):
            return self.inner(x)

    spy = Spy()
    Eager(spy)(X)
    assert spy.seen[0] is True
    Outer(Eager(spy))(X, training=False)
    assert spy.seen[0] is False


def test_training_ends_with_the_call_even_if_it_fails():
    with pytest.raises(ZeroDivisionError):
        L.Lambda(lambda x: 1 / 0)(X, training=True)
    assert np.array_equal(L.Dropout(0.9)(X), X)


def test_other_arguments_pass_untouched():
    class Loose(L.Layer):
        def call(self, x, training, cache, *rest, scale=1, **more):
            cache["x"] = x
            return training, rest, scale, more

    cache, marker, array = {"old": tf.ones(1)}, object(), np.ones(2)
    x = tf.constant(X)
    result = Loose()(x, True, cache, marker, 3, scale="s", extra=[marker])
    assert result == (True, (marker, 3), "s", {"extra": [marker]}) and cache["x"] is x
    Loose()(x=array, cache=cache)
    assert cache["x"].dtype == tf.float32


def test_built_in_layers_take_arguments_by_position_and_reject_others():
    assert np.any(L.Dropout(0.5, seed=1)(np.ones((9, 9)), True) == 0)
    assert L.Dense(2)(inputs=X).shape == (2, 2)
    with pytest.raises(TypeError, match="takes no argument 'colour'"):
        L.Dense(2)(X, colour=1)
    with pytest.raises(TypeError, match="needs an input"):
        L.Dense(2)()


def test_masks_reach_nested_layers_and_can_be_made():
    class Positive(L.Layer):
        def call(self, x):
            return x + 0

        def compute_mask(self, x, mask=None):
            return x[..., 0] > 0

    spy = Spy()
    keras.Sequential([Positive(), L.Dense(2), Outer(spy)])(np.array([[[1.0], [-1.0]]]))
    assert spy.seen[1].numpy().tolist() == [[True, False]]
    spy(X, mask=[True, False])
    assert spy.seen[1].numpy().tolist() == [True, False]


def test_build_runs_once_however_it_is_reached():
    class Scale(L.Layer):
        builds = 0

        def build(self, input_shape):
            self.builds += 1
            self.old = self.add_weight("old", input_shape[1:], None, "ones")
            self.new = self.add_weight(input_shape.as_list()[1:], keras.initializers.Ones)

        def call(self, x):
            return x * self.old + self.new

    called, direct = Scale(), Scale()
    direct.build(tf.TensorShape([None, 3]))
    for layer in (called, direct, called, direct):
        assert np.array_equal(layer(X), 2 * X) and layer.builds == 1 and layer.built


def test_build_may_ask_for_the_shapes_of_other_arguments():
    class Pair(L.Layer):
        def build(self, a_shape, b_shape):
            self.shapes = a_shape, b_shape

        def call(self, a, b):
            return a

    pair = Pair()
    pair(X, tf.ones(5))
    assert pair.shapes == ((2, 3), (5,))


def test_a_subclass_of_a_built_in_layer():
    class Twice(L.Dense):
        def __init__(self, **kwargs):
            self.early = True
            super().__init__(4, kernel_initializer="ones", **kwargs)

        def build(self, shape):
            super().build(shape)
            self.gain = self.add_weight(name="gain", initializer=tf.constant_initializer(2))

        def call(self, x):
            return self.gain * super().call(x)

    layer = Twice(name="twice")
    assert np.all(layer(X) == 6) and layer.units == 4 and layer.early
    assert paths(layer.weights) == ["twice/kernel", "twice/bias", "twice/gain"]


def test_a_subclass_that_leaves_out_its_parents_weights_gets_an_error():
    class Careless(L.Dense):
        def build(self, shape):
            pass

    with pytest.raises(ValueError, match="has not been built"):
        Careless(2)(X)


def test_skipping_init_patching_and_overriding_dunder_call():
    class Bare(L.Layer):
        def __init__(self):
            self.__dict__.update(dense=L.Dense(1, kernel_initializer="ones"))

        def __call__(self, x):
            return self.dense(x) + 1

    model = keras.Sequential([keras.Input((3,)), Bare()])
    assert np.all(model(X) == 4) and len(model.weights) == 2
    dense = model.layers[0].dense
    dense.call = lambda x: 10 * L.Dense.call(dense, x)
    assert np.all(model(X) == 31)
    del dense.call
    assert np.all(model(X) == 4)


def test_dunder_call_may_change_after_a_layer_was_called():
    class Scaled(L.Layer):
        def call(self, x, factor=2, *, shift=0):
            return factor * x + shift

    class Negated(Scaled):
        def __call__(self, *args, **kwargs):
            return -super().__call__(*args, **kwargs)

    def results(layer):
        return [float(layer(X, 3, shift=1)[0, 0]) for _ in range(3)]

    layer = Scaled()
    assert results(layer) == [4, 4, 4] and results(Negated()) == [-4, -4, -4]
    Scaled.__call__ = lambda self, *args, **kwargs: 10 * L.Layer.__call__(self, *args, **kwargs)
    assert results(layer) == [40, 40, 40]
    del Scaled.__call__
    assert results(layer) == [4, 4, 4]
    layer.__class__ = Negated
    assert results(layer) == [-4, -4, -4]


def test_call_may_be_a_tf_function():
    class Compiled(Outer):
        @tf.function
        def call(self, x, training=None):
            return self.inner(x)

    layer = Compiled(L.Dropout(1.0))
    model = keras.Sequential([keras.Input((3,)), layer])
    assert np.all(model(X, training=True) == 0) and np.all(layer(X) == 1)


def test_a_layer_that_calls_itself_is_an_error():
    layer = L.Activation("relu", name="a")
    layer.activation = layer
    with pytest.raises(RuntimeError, match="calls itself"):
        layer(X)


def test_abstract_classes_cannot_be_made():
    class Abstract(L.Layer, abc.ABC):
        @abc.abstractmethod
        def describe(self): ...

    with pytest.raises(TypeError, match="abstract"):
        Abstract()


def test_weights_are_in_keras_order():
    layer = L.Layer(name="b")
    layer.z = L.BatchNormalization(name="z")
    layer.add_weight(name="n", trainable=False)
    layer.add_weight(name="t")
    layer.z.build((None, 2))
    inner = ["z/gamma", "z/beta", "z/moving_mean", "z/moving_variance"]
    assert paths(layer.weights) == ["b/t", "b/n", *inner]
    layer.trainable = False
    assert layer.trainable_weights == [] and not layer.z.trainable
    layer.trainable = True
    assert paths(layer.trainable_weights) == ["b/t", *inner[:2]]


def test_tracking_follows_every_change_of_a_container():
    a, b, c = (tf.Variable(0.0, name=name) for name in "abc")
    inner, outer, items = L.Layer(), L.Layer(), []
    outer.nested = {"key": (inner,)}
    inner.items = items
    items.append(a)
    assert inner.items is items and paths(outer.weights) == ["a"]
    items[0] = b
    assert paths(outer.weights) == ["b"]
    items += [items, a, b, outer]
    inner.module = tf.Module()
    inner.module.c = c
    assert paths(outer.weights) == ["b", "a", "c"]
    del outer.nested["key"]
    assert outer.weights == []


def test_a_module_lists_its_attributes_by_name():
    class MyModule(tf.Module):
        @tf.Module.with_name_scope
        def make(self):
            self.z, self.dense = tf.Variable(1.0, name="z"), L.Dense(1, use_bias=False, name="d")
            self.a = tf.Variable(2.0, trainable=False, name="a")
            self.dense(X)

    module = MyModule()
    module.make()
    assert paths(module.variables) == ["my_module/a", "my_module/z", "d/kernel"]
    assert len(module.trainable_variables) == 2 and module.submodules == (module.dense,)
    del module.dense
    assert float(copy.deepcopy(module).z) == 1


def test_losses_last_until_the_next_outermost_call():
    class Penalty(L.Layer):
        def call(self, x):
            self.add_loss(tf.reduce_sum(x))
            return x

    penalty = Penalty()
    model = keras.Sequential([penalty, penalty])
    model.add_loss(lambda: 0.5)
    model(X)
    model(2 * X)
    L.Dense(1)(X)
    assert [float(loss) for loss in model.losses] == [12, 12, 0.5]


def test_errors_name_the_layer():
    model = keras.Sequential([L.Dense(2, name="inner")], name="outer")
    model(X)
    with pytest.raises(ValueError, match=r"must have size 3.*\(2, 4\).*outer/inner"):
        model(np.ones((2, 4)))
    layer = Spy(name="spy")
    layer.input_spec = L.InputSpec(ndim=3)
    with pytest.raises(ValueError, match="3 axes.*spy"):
        layer(X)


@pytest.mark.parametrize(
    "make, error, message",
    [
        (lambda: L.Dense(), TypeError, "needs the argument 'units'"),
        (lambda: L.Dense(0), ValueError, "`units` must be a positive"),
        (lambda: L.Dense("3"), ValueError, "`units`: expected an integer"),
        (lambda: L.Dense(3, unit=2), ValueError, "no argument 'unit'"),
        (lambda: L.Dense(3, units=2), TypeError, "two values"),
        (lambda: L.Dense(3, "rellu"), ValueError, "not among the activations"),
        (lambda: L.Dense(3, bias_initializer="zeroes"), ValueError, "not among the initializers"),
        (lambda: L.Dense(3, dtype="mixed_float16"), NotImplementedError, "policy"),
        (lambda: L.BatchNormalization(renorm=True), NotImplementedError, "renorm"),
        (lambda: L.Conv2D(3, (1, 2, 3)), ValueError, "`kernel_size`"),
        (lambda: L.Conv2D(3, 3, padding="causal"), ValueError, "`padding`"),
        (lambda: L.Conv2D(3, 3)(np.ones((1, 2, 2, 1))), ValueError, "smaller than the window"),
        (lambda: L.MaxPooling1D(3)(np.ones((1, 2, 1))), ValueError, "smaller than the window"),
        (lambda: L.Dropout(float("nan")), ValueError, "`rate`"),
        (lambda: L.Dense(1)(keras.Input((None,))), ValueError, "must be known"),
        (lambda: L.Dense(1)(["a", tf.ones(1)]), ValueError, "one input tensor"),
        (lambda: L.Reshape((2,))(X), ValueError, "3 elements"),
        (lambda: L.Add()(X), ValueError, "a list of tensors"),
        (lambda: L.Add()([X, X[:, :2]]), ValueError, "do not broadcast"),
        (lambda: L.Concatenate()([X, X[:1]]), ValueError, "may differ only"),
        (lambda: L.Cropping1D(2)(np.ones((1, 4, 1))), ValueError, "leaves nothing"),
        (lambda: L.ZeroPadding2D(-1), ValueError, "`padding`"),
        (lambda: L.Embedding(3, 2)([3]), tf.errors.InvalidArgumentError, "3"),
        (lambda: L.Layer().add_weight(shape=(None,)), ValueError, "known"),
        (lambda: L.Layer()(X), NotImplementedError, "does not define call"),
    ],
)
def test_bad_input(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_set_weights_changes_all_or_nothing():
    dense = L.Dense(1, weights=[np.ones((3, 1)), np.zeros(1)])
    assert np.all(dense(X) == 3)
    with pytest.raises(ValueError, match="bias"):
        dense.set_weights([np.zeros((3, 1)), np.zeros(2)])
    assert np.all(dense(X) == 3)


def test_options_are_attributes_and_a_signature():
    dropout = L.Dropout(0.5)
    dropout.rate = 0
    with pytest.raises(ValueError, match="`rate`"):
        dropout.rate = 2
    assert dropout.rate == 0 and np.array_equal(dropout(X, training=True), X)
    conv = L.Conv2D(2, 3, activation=keras.activations.relu, use_bias=False)
    assert (conv.kernel_size, conv.activation, conv.bias) == ((3, 3), keras.activations.relu, None)
    assert conv.kernel_initializer is conv.kernel_initializer
    assert str(inspect.signature(L.Dropout)).startswith("(rate, noise_shape=None, seed=None")


def test_a_layer_as_an_activation_is_tracked():
    dense = L.Dense(2, activation=L.PReLU())
    dense(X)
    assert [weight.name for weight in dense.weights] == ["kernel", "bias", "alpha"]


def test_a_subclass_gets_a_config_from_its_arguments():
    class Block(L.Layer):
        def __init__(self, width, inner=None, **kwargs):
            super().__init__(**kwargs)
            self.width, self.inner = width, inner

    config = L.serialize(Block(3, inner=L.Dense(2), name="block"))
    with pytest.raises(ValueError, match="custom_objects"):
        L.deserialize(config)
    block = L.deserialize(config, {"Block": Block})
    assert (block.name, block.width, block.inner.units) == ("block", 3, 2)


class Cyclic(keras.Model):
    def __init__(self):
        super().__init__()
        self.stack = keras.Sequential(
            [L.Dense(2, self.same, kernel_regularizer=self.same, kernel_initializer=self.zeros)]
        )
        self.add_loss(lambda: self.same(0.0))

    def same(self, x):
        return x

    def zeros(self, shape, dtype=None):
        return np.zeros(shape)

    def call(self, x):
        return self.stack(x)


class CyclicFunctional(keras.Model):
    def __init__(self):
        inputs = keras.Input((3,))
        super().__init__(inputs, L.Dense(1)(L.Lambda(self.same)(inputs) + 1))

    same = Cyclic.same


def cyclic_sequential():
    model = keras.Sequential([keras.Input((3,)), L.Dense(2), Spy()])
    model.layers[1].parent = lambda: model
    return model


def own_activation():
    layer = L.Dense(2)
    layer.activation = Cyclic.same.__get__(layer)
    return layer


@pytest.mark.parametrize("make", [Cyclic, CyclicFunctional, cyclic_sequential, own_activation])
def test_cycles_are_collected_but_not_early(make):
    model = make()
    expected = model(X)
    gc.collect()
    assert np.array_equal(model(X), expected)
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def test_a_layer_lives_while_a_symbolic_tensor_needs_it():
    model = cyclic_sequential()
    inputs, outputs, expected = model.input, model.output, model(X)
    del model
    gc.collect()
    assert np.array_equal(keras.Model(inputs, outputs)(X), expected)


def reports(run):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run()
    return [str(warning.message) for warning in caught]


def test_a_layer_made_on_every_call_is_reported_once():
    class Forgetful(L.Layer):
        def call(self, x):
            return L.Dense(3)(x)

    layer = Forgetful()
    (report,) = reports(lambda: [layer(X) for _ in range(9)])
    assert "test_subclassing.py" in report and "call after call" in report


@pytest.mark.parametrize(
    "make",
    [
        lambda: tf.Variable(1.0),
        lambda: L.Dense(3)(X),
    ],
)
def test_variables_made_on_every_step_are_reported(make):
    step = tf.function(make)
    assert len(reports(lambda: [step() for _ in range(9)])) == 1


def test_late_variables_and_fresh_models_are_not_reported():
    class Lazy(L.Layer):
        def call(self, x, grow=False):
            if grow:
                self.extra = [self.add_weight() for _ in range(9)]
            return x

    class Builder(L.Layer):
        def build(self, shape):
            self.w, self.dense = tf.Variable(1.0), L.Dense(1)

        def call(self, x):
            return self.dense(x)

    lazy, step = Lazy(), tf.function(lambda model: model(X))
    assert not reports(lambda: [lazy(X, grow=call == 4) for call in range(9)])
    lazies = [Lazy() for _ in range(5)]
    assert not reports(lambda: [each(X, grow=call == 1) for each in lazies for call in range(2)])
    assert not reports(lambda: [step(Builder()) for _ in range(9)])
    assert not reports(lambda: [L.Dense(1)(X) for _ in range(9)])
