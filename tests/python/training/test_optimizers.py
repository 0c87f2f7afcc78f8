import gc
import weakref

import numpy as np
import pytest
from training.models import line, slope

import eagerflow as tf

optimizers = tf.keras.optimizers


def state_of(optimizer, *variables):
    return [variable.numpy().tolist() for variable in (*variables, *optimizer.variables)]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("size", [0, 1, 17, 70001])
def test_adam_follows_its_formula_at_any_size(dtype, size):
    gradient = (np.random.default_rng(0).random(size) + 0.5).astype(dtype)
    variable = tf.Variable(np.ones(size, dtype))
    optimizers.Adam(0.5, epsilon=0.0).apply_gradients([(gradient, variable)])
    np.testing.assert_allclose(variable.numpy(), np.full(size, 0.5), rtol=1e-3)


def test_an_update_leaves_earlier_reads_alone():
    variable, optimizer = tf.Variable([1.0, 2.0]), optimizers.SGD(1.0)
    reads = []
    for _ in range(5):
        reads.append(tf.identity(variable))
        optimizer.apply_gradients([(variable.read_value() * 0 + 1, variable)])
    assert [read.numpy()[0] for read in reads] == [1, 0, -1, -2, -3]


def test_a_gradient_may_be_the_variable_itself():
    variable, optimizer = tf.Variable([8.0]), optimizers.SGD(0.5)
    for _ in range(3):
        optimizer.apply_gradients([(variable, variable)])
    assert variable.numpy() == 1


def test_a_bad_gradient_changes_nothing():
    a, b, optimizer = tf.Variable([1.0]), tf.Variable([1.0, 2.0]), optimizers.Adam()
    optimizer.apply_gradients([([1.0], a), ([1.0, 1.0], b)])
    before = state_of(optimizer, a, b)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\(2,\).*\(3,\)"):
        optimizer.apply_gradients([([1.0], a), ([1.0, 1.0, 1.0], b)])
    with pytest.raises(ValueError, match="only floats"):
        optimizer.apply_gradients([([1.0], a), (1, tf.Variable(1))])
    assert state_of(optimizer, a, b) == before


def test_a_failing_constraint_undoes_the_update():
    def refuse(weight):
        raise KeyError("no")

    layer, other = tf.keras.layers.Dense(1, kernel_constraint=refuse), tf.Variable(1.0)
    layer.build((None, 1))
    optimizer = optimizers.Adam()
    optimizer.build([other, layer.kernel])
    before = state_of(optimizer, other, layer.kernel)
    with pytest.raises(KeyError):
        optimizer.apply_gradients([(1.0, other), ([[1.0]], layer.kernel)])
    assert state_of(optimizer, other, layer.kernel) == before


def test_constraints_follow_the_update():
    layer = tf.keras.layers.Dense(1, kernel_initializer="ones", kernel_constraint="non_neg")
    layer.build((None, 2))
    plain = tf.Variable(1.0, constraint=tf.abs)
    optimizers.SGD(1.0).apply_gradients([([[3.0], [-3.0]], layer.kernel), (3.0, plain)])
    assert (layer.kernel.numpy().tolist(), float(plain)) == ([[0], [4]], 2)


def test_missing_gradients():
    a, b, optimizer = tf.Variable(1.0), tf.Variable(1.0, name="idle"), optimizers.SGD(1.0)
    with pytest.raises(ValueError, match="No gradients provided"):
        optimizer.apply_gradients([(None, a), (None, b)])
    with pytest.warns(UserWarning, match="idle") as reports:
        for _ in range(2):
            optimizer.apply_gradients([(1.0, a), (None, b)])
    assert (len(reports), float(a), float(b), int(optimizer.iterations)) == (1, -1, 1, 2)


def test_the_learning_rate_is_a_variable():
    variable, optimizer = tf.Variable(0.0), optimizers.legacy.SGD(lr=1.0)
    rate = optimizer.learning_rate
    for change in (
        lambda: tf.keras.backend.set_value(rate, 2),
        lambda: setattr(optimizer, "lr", 4),
        lambda: None,
    ):
        change()
        optimizer.apply_gradients([(1.0, variable)])
    assert (float(variable), float(rate), optimizer.get_config()["learning_rate"]) == (-10, 4, 4)


def test_options_may_change_between_updates():
    variable, optimizer = tf.Variable(0.0), optimizers.SGD(1.0)
    for momentum in (0.0, 0.5, 0.5, 0.0):
        optimizer.momentum = momentum
        optimizer.apply_gradients([(1.0, variable)])
    assert float(variable) == -4.5


def test_schedules_of_every_kind_compile_nothing_new():
    class Warmup(optimizers.schedules.LearningRateSchedule):
        def __init__(self, steps):
            self.steps = steps

        def __call__(self, step):
            return tf.cast(step + 1, tf.float32) / self.steps

    rates = iter(range(1, 100))
    decay = optimizers.schedules.PolynomialDecay(0.5, 99, 50.0)
    for rate in (Warmup(2), lambda: next(rates) / 2, decay):
        variable, optimizer = tf.Variable(0.0), optimizers.SGD(rate)
        step = tf.function(lambda: optimizer.apply_gradients([(tf.exp(0.0), variable)]))  # noqa: B023
        for call in range(8):
            step()
            if call == 3:
                compiled = tf._core.plans_compiled()
        assert (float(variable), tf._core.plans_compiled()) == (-18, compiled)
        with pytest.raises(TypeError, match="schedule"):
            optimizer.learning_rate = 0.1


def test_legacy_decay():
    variable, optimizer = tf.Variable(0.0), optimizers.SGD(1.0, decay=1.0)
    for _ in range(2):
        optimizer.apply_gradients([(1.0, variable)])
    assert float(variable) == -1.5


def test_variables_can_be_exempt_from_weight_decay():
    variables = [tf.Variable(1.0, name=name) for name in ("kernel", "bias", "scale")]
    optimizer = optimizers.AdamW(1.0, weight_decay=0.25)
    optimizer.exclude_from_weight_decay([variables[2]], ["bi.s"])
    optimizer.apply([0.0] * 3, variables)
    assert [float(variable) for variable in variables] == [0.75, 1, 1]


def test_minimize():
    variable, optimizer = tf.Variable(1.0), optimizers.SGD(0.25)
    optimizer.minimize(lambda: variable**2, [variable])
    with tf.GradientTape() as tape:
        loss = variable**2
    optimizer.minimize(loss, lambda: [variable], tape=tape)
    assert float(variable) == 0.25


def test_a_concrete_function_updates_when_it_runs():
    variable, optimizer = tf.Variable(0.0), optimizers.SGD(1.0, momentum=0.5)
    step = tf.function(lambda g: optimizer.apply_gradients([(g, variable)]))
    step = step.get_concrete_function(tf.TensorSpec([]))
    assert float(variable) == 0
    for _ in range(2):
        step(tf.constant(1.0))
    assert (float(variable), int(optimizer.iterations)) == (-2.5, 2)


class Summing(optimizers.Optimizer):
    def __init__(self, learning_rate=1.0, fail_on=None):
        super().__init__(learning_rate=learning_rate, name="summing")
        self.fail_on = fail_on

    def build(self, variables):
        if self.built:
            return
        super().build(variables)
        self.sums = [self.add_variable_from_reference(v, "sum") for v in variables]

    def update_step(self, gradient, variable, learning_rate):
        index = self._get_variable_index(variable)
        if index == self.fail_on:
            raise KeyError("no")
        self.assign_add(self.sums[index], gradient)
        self.assign_sub(variable, learning_rate * self.sums[index])


def test_a_subclass_is_applied_whole_or_not_at_all():
    a, b, optimizer = tf.Variable(0.0), tf.Variable(0.0), Summing()
    for _ in range(2):
        optimizer.apply_gradients([(1.0, a), (2.0, b)])
    assert (float(a), float(b)) == (-3, -6)
    before, optimizer.fail_on = state_of(optimizer, a, b), 1
    with pytest.raises(KeyError):
        optimizer.apply_gradients([(1.0, a), (2.0, b)])
    assert state_of(optimizer, a, b) == before


def test_a_subclass_of_a_built_in_may_wrap_its_step():
    class Reversed(optimizers.Adam):
        def update_step(self, gradient, variable, learning_rate):
            super().update_step(-gradient, variable, learning_rate)

    variable = tf.Variable(0.0)
    Reversed(0.5).apply_gradients([(1.0, variable)])
    assert float(variable) == pytest.approx(0.5, rel=1e-4)


@pytest.mark.parametrize("method", ["apply", "apply_gradients"])
def test_fit_goes_through_an_override(method):
    def note(self, *arguments):
        calls.append(method)
        getattr(optimizers.SGD, method)(self, *arguments)

    calls, model = [], line()
    model.optimizer = type("Noting", (optimizers.SGD,), {method: note})(0.5)
    model.fit([1.0], [0.0], verbose=0)
    assert (calls, slope(model)) == ([method], 0)


def test_configs_and_weights_round_trip():
    first = optimizers.Adam(optimizers.schedules.CosineDecay(0.1, 10), beta_1=0.5, clipnorm=2.0)
    second = optimizers.deserialize(optimizers.serialize(first))
    a, b = tf.Variable(1.0), tf.Variable(1.0)
    first.apply_gradients([(1.0, a)])
    second.build([b])
    second.set_weights(first.get_weights())
    b.assign(a)
    for optimizer, variable in ((first, a), (second, b)):
        optimizer.apply_gradients([(-3.0, variable)])
    assert float(a) == float(b)


@pytest.mark.parametrize(
    "options", [{"momentum": 2}, {"clipnorm": -1}, {"clipnorm": 1, "clipvalue": 1}]
)
def test_bad_options(options):
    with pytest.raises(ValueError, match="SGD"):
        optimizers.SGD(**options)


def test_an_optimizer_in_a_cycle_is_collected():
    class Owner:
        def rate(self):
            return 0.1

    owner = Owner()
    owner.optimizer = optimizers.SGD(owner.rate)
    alive = weakref.ref(owner)
    del owner
    gc.collect()
    assert alive() is None
