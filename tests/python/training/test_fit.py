import gc
import signal
import threading
import time
import warnings
import weakref

import numpy as np
import pytest
from processes import run_python
from training.models import X, keras, line, slope, unit

import eagerflow as tf


def train_mlp(**options):
    keras.utils.set_random_seed(3)
    layers = [keras.layers.Dense(8, "relu"), keras.layers.BatchNormalization()]
    model = keras.Sequential([*layers, keras.layers.Dropout(0.3), keras.layers.Dense(3, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"], **options)
    x = np.random.default_rng(0).standard_normal((50, 4))
    history = model.fit(x, x.argmax(-1) % 3, 8, epochs=3, validation_split=0.2, verbose=0)
    return np.concatenate([*history.history.values(), *map(np.ravel, model.get_weights())])


@pytest.mark.parametrize(
    "options",
    [{"run_eagerly": True}, {"jit_compile": True, "steps_per_execution": 4}],
)
def test_the_mode_changes_no_result(options):
    np.testing.assert_allclose(train_mlp(**options), train_mlp(), rtol=1e-3, atol=1e-4)


def test_fit_is_the_same_without_eager_execution():
    program = """if True:
        import numpy as np, eagerflow as tf
        def train():
            tf.keras.utils.set_random_seed(0)
            model = tf.keras.Sequential([tf.keras.Input((1,)), tf.keras.layers.Dense(1)])
            model.compile("adam", "mse", metrics=["mae", "Precision"])
            x = np.arange(9.0)
            return model.fit(x, x, 2, 2, 0).history, model.predict(x, verbose=0).tolist()
        first = train()
        tf.compat.v1.disable_eager_execution()
        assert train() == first
    """
    assert run_python("-c", program).stderr == ""


def test_python_runs_once_for_each_step():
    calls = []

    class Counted(keras.layers.Layer):
        def call(self, x, training=None):
            calls.append(("call", len(x), training))
            return x

    def loss(y_true, y_pred):
        calls.append("loss")
        return y_pred - y_true

    def metric(y_true, y_pred):
        calls.append("metric")
        return y_pred

    model = keras.Sequential([keras.Input((1,)), unit(), Counted()])
    model.compile("sgd", loss, metrics=[metric])
    calls.clear()
    model.fit(X, X, batch_size=5, epochs=4, validation_data=(X[:2], X[:2]), verbose=0)
    steps = [("call", 5, True), ("call", 3, True), ("call", 2, False)]
    assert calls == [entry for step in steps for entry in (step, "loss", "metric")] * 4


def test_an_error_keeps_the_steps_before_it():
    def loss(y_true, y_pred):
        if float(y_true[0, 0]) == 7:
            raise KeyError("bad batch")
        return y_pred

    model = line(0.5, loss)
    with pytest.raises(KeyError):
        model.fit(np.ones(8), X, batch_size=1, shuffle=False, verbose=0)
    assert (slope(model), int(model.optimizer.iterations)) == (-2, 6)
    assert model.fit(X[:1], X[:1], verbose=0).history == {"loss": [-2]}


def test_an_interrupt_stops_fit_between_steps():
    model = line(1.0, "mae")
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(np.ones(10**6), np.full(10**6, 1e9), 1, epochs=1000, verbose=0)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert slope(model) == 1 + int(model.optimizer.iterations)


def test_trainable_is_fixed_at_compile():
    norm = keras.layers.BatchNormalization(momentum=0.0)
    model = keras.Sequential([keras.Input((1,)), unit(), norm])
    model.compile("sgd", "mse")
    norm.trainable = False
    with pytest.warns(UserWarning, match="Call compile") as reports:
        for _ in range(2):
            model.fit(X, 3 * X, verbose=0)
    assert len(reports) == 1 and not norm.trainable
    assert float(norm.moving_mean[0]) > 4 and float(norm.gamma[0]) != 1

    model.compile("sgd", "mse")
    norm.trainable = True
    frozen = norm.get_weights()
    model.train_on_batch(2 * X, X)
    np.testing.assert_array_equal(norm.get_weights(), frozen)


def test_a_callback_cannot_freeze_in_mid_fit():
    model = line(0.5, lambda y_true, y_pred: y_pred)
    freeze = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: setattr(model, "trainable", False)
    )
    with pytest.warns(UserWarning, match="trainable"):
        model.fit(np.ones(4), np.ones(4), 1, callbacks=[freeze], verbose=0)
    assert (slope(model), model.trainable) == (-1, False)


@pytest.mark.parametrize("sparse", [False, True])
def test_negative_predictions_are_logits_from_then_on(sparse):
    name = "sparse_" * sparse + "categorical_crossentropy"
    loss = keras.losses.deserialize({"class_name": name, "config": {}})
    model = keras.Sequential([keras.layers.Activation("linear")])
    model.compile(loss=loss, metrics=[name])
    y = np.array([0] if sparse else [[1, 0]])
    with pytest.warns(UserWarning, match="logits") as reports:
        results = [model.evaluate(np.float32([x]), y, verbose=0) for x in ([-1, 39], [1, 41])]
    assert results == [[40, 40]] * 2 and len(reports) == 1 and not loss.from_logits

    model.compile(loss=loss)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert model.evaluate(np.float32([[1, 1]]), y, verbose=0) == pytest.approx(np.log(2))


class Keras2Step(keras.Model):
    def train_step(self, data):
        x, y = data
        with tf.GradientTape() as tape:
            y_pred = self(x, training=True)
            loss = self.compiled_loss(y, y_pred, regularization_losses=self.losses)
        self.optimizer.minimize(loss, self.trainable_variables, tape=tape)
        self.compiled_metrics.update_state(y, y_pred)
        return {metric.name: metric.result() for metric in self.metrics}


class Keras3Step(keras.Model):
    def train_step(self, data):
        x, y = data
        with tf.GradientTape() as tape:
            y_pred = self(x, training=True)
            loss = self.compute_loss(y=y, y_pred=y_pred)
        self.optimizer.apply(
            tape.gradient(loss, self.trainable_variables), self.trainable_variables
        )
        for metric in self.metrics:
            metric.update_state(*((loss,) if metric.name == "loss" else (y, y_pred)))
        return self.get_metrics_result()


class ComputedStep(keras.Model):
    def train_step(self, data):
        x, y, weights = keras.utils.unpack_x_y_sample_weight(data)
        with tf.GradientTape() as tape:
            y_pred = self(x, training=True)
            loss = self.compute_loss(x, y, y_pred, weights)
        self.optimizer.minimize(loss, self.trainable_variables, tape=tape)
        return self.compute_metrics(x, y, y_pred, weights)


class WrappedStep(keras.Model):
    def train_step(self, data):
        return dict(super().train_step(data))

    def compute_loss(self, x, y, y_pred, sample_weight):
        return super().compute_loss(x, y, y_pred, sample_weight)

    def compute_metrics(self, x, y, y_pred, sample_weight):
        return super().compute_metrics(x, y, y_pred, sample_weight)


@pytest.mark.parametrize("kind", [Keras2Step, Keras3Step, ComputedStep, WrappedStep])
def test_custom_steps_equal_the_built_in_one(kind):
    def history(model_class):
        x = keras.Input((1,))
        model = model_class(x, unit(kernel_regularizer="l2")(x))
        model.compile("adam", "mse", metrics=["mae"])
        return model.fit(X, 3 * X, 4, 2, 0, shuffle=False, validation_data=(X, X)).history

    expected, actual = history(keras.Model), history(kind)
    assert list(actual) == list(expected) == ["loss", "mae", "val_loss", "val_mae"]
    np.testing.assert_allclose(list(actual.values()), list(expected.values()), rtol=1e-6)


def test_a_models_own_metrics_are_reset_and_logged():
    class Tracking(keras.Model):
        def __init__(self):
            super().__init__()
            self.tracker = keras.metrics.Sum(name="total")

        def train_step(self, x):
            self.tracker.update_state(x)
            return {"total": self.tracker.result(), "loss": 7, "pair": x[:2, 0]}

    model = Tracking()
    model.compile()
    history = model.fit(X, batch_size=4, epochs=2, shuffle=False, verbose=0).history
    assert (history["total"], history["loss"]) == ([36, 36], [7, 7])
    assert np.array(history["pair"]).tolist() == [[5, 6]] * 2
    assert model.metrics_names == ["loss", "total"] and model.weights == []


def test_the_metrics_property_chooses_what_is_logged():
    class Own(keras.Model):
        tracker = keras.metrics.Mean(name="mine")

        def call(self, x):
            return x

        def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
            self.tracker.update_state(y_pred + training)
            return tf.reduce_mean(y_pred)

        @property
        def metrics(self):
            return [self.tracker]

    model = Own()
    model.compile()
    history = model.fit(X, validation_data=(X,), verbose=0).history
    assert history == {"mine": [5.5], "val_mine": [4.5]}


def test_add_loss_and_add_metric():
    class Penalty(keras.layers.Layer):
        def call(self, x):
            self.add_loss(tf.reduce_mean(x))
            self.add_metric(2 * x, name="double")
            return x

    model = keras.Sequential([keras.Input((1,)), Penalty()])
    model.compile()
    assert model.fit(X, None, 3, 2, 0).history == {"loss": [4.5] * 2, "double": [9] * 2}


def two_heads(structure):
    x = keras.Input((1,))
    return keras.Model(x, structure(unit(name="b")(x), unit(name="a")(2 * x)))


@pytest.mark.parametrize("structure", [lambda b, a: [b, a], lambda b, a: {"b": b, "a": a}])
def test_outputs_by_name(structure):
    model, weight = two_heads(structure), tf.Variable(10.0)
    model.compile(
        loss={"a": "mae", "b": "mse"}, loss_weights={"a": weight}, metrics={"b": "mae"},
        weighted_metrics={"b": ["mae"]},
    )  # fmt: skip
    weight.assign(2.0)
    data = X[:2], {"a": np.zeros(2), "b": np.zeros(2)}
    results = model.evaluate(*data, sample_weight={"b": [0, 1]}, return_dict=True, verbose=0)
    assert results == {"loss": 8, "b_loss": 2, "a_loss": 3, "b_mae": 1.5, "b_weighted_mae": 2}
    predictions = model.predict(X, batch_size=3, verbose=0)
    np.testing.assert_equal(predictions, structure(X, 2 * X))


def test_the_outputs_losses_add_up_with_a_short_last_batch():
    model = two_heads(lambda *outputs: outputs)
    model.compile("sgd", "mae")
    assert model.evaluate(X, 0 * X, batch_size=5, verbose=0) == [13.5, 4.5, 9]


def test_one_loss_and_metric_serve_all_outputs():
    model = two_heads(lambda *outputs: outputs)
    model.compile("sgd", "mae", [keras.metrics.MeanSquaredError(name="error")])
    results = model.evaluate(X[:1], [np.zeros(1)] * 2, return_dict=True, verbose=0)
    assert results == {"loss": 3, "b_loss": 1, "a_loss": 2, "b_error": 1, "a_error": 4}


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"loss": {"c": "mse"}}, [X, X], "'c'.*'b', 'a'"),
        ({"loss": ["mse"] * 3}, [X, X], "3 items.*2 outputs"),
        ({"loss": "mse"}, [X] * 3, "3 items.*2 outputs"),
        ({"loss": "mse"}, {"a": X}, "Target data is missing.*'b'"),
        ({"loss": "mse"}, None, "Target data is missing"),
        ({}, [X, X], "No loss"),
    ],
)
def test_outputs_that_do_not_match(options, y, message):
    model = two_heads(lambda *outputs: outputs)
    model.compile(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y, verbose=0)


def test_epochs_and_validation():
    model = line()
    options = {"validation_data": (X, 0 * X), "validation_batch_size": 2, "validation_steps": 1}
    history = model.fit(X, X, epochs=7, initial_epoch=2, validation_freq=2, verbose=0, **options)
    assert (history.epoch, history.history["val_loss"]) == ([2, 3, 4, 5, 6], [2.5] * 2)
    history = model.fit(X, X, epochs=3, validation_freq=[1, 3], verbose=0, **options)
    assert len(history.history["val_loss"]) == 2 and model.history is history


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 0}, {"epochs": -1}, {"steps_per_epoch": 0}, {"validation_split": 1},
        {"validation_split": np.nan}, {"validation_freq": 0}, {"verbose": "loud"},
    ],
)  # fmt: skip
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        line().fit(X, X, **options)


def test_fit_needs_compile_but_predict_does_not():
    model = keras.Sequential([unit()])
    with pytest.raises(ValueError, match="compile"):
        model.fit(X, X)
    assert model.predict([[2]], verbose=0).tolist() == [[2]]
    assert model.predict(X[:0], verbose=0).shape == (0, 1)


def test_explain_reads_the_last_step():
    model = line()
    model.fit(X, X, 1, verbose=0)
    assert "optimizer_update" in tf.explain(model).text
    model.predict(X, 1, verbose=0)
    assert "optimizer_update" not in tf.explain(model).text


def test_a_trained_model_is_collected():
    class Cyclic(keras.Sequential):
        def error(self, y_true, y_pred):
            return y_pred - y_true

    model = Cyclic([unit()])
    model.compile("adam", model.error, metrics=[model.error])
    model.stopper = keras.callbacks.EarlyStopping("loss")
    model.fit(X, X, callbacks=[model.stopper], verbose=0)
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def test_a_step_can_be_traced_or_called_by_hand():
    for wrap in (lambda f: f, tf.function, lambda f: tf.function(f).get_concrete_function((X, X))):
        model = line(0.01, "mae", metrics=["mse"])
        step = wrap(model.train_step)
        results = [step((tf.constant(X), tf.constant(0 * X))) for _ in range(2)]
        assert slope(model) == pytest.approx(0.91)
        assert float(results[1]["loss"]) == pytest.approx(4.5 * (1 + 0.955) / 2)


def test_other_threads_run_during_fit():
    model, x = line(), np.ones(10**6)
    worker = threading.Thread(target=lambda: model.fit(x, x, 1, verbose=0))
    worker.start()
    while int(model.optimizer.iterations) == 0:
        time.sleep(0.001)
    assert model.predict(X, verbose=0).tolist() == X.tolist()
    model.stop_training = True
    worker.join()
    assert int(model.optimizer.iterations) < len(x)


def test_a_seeded_op_goes_on_drawing_wherever_the_model_is_run_from():
    draws = []

    def noisy(x):
        draws.append(float(tf.random.uniform([], seed=3)))
        return x

    model = keras.Sequential([keras.Input((1,)), unit(), keras.layers.Lambda(noisy)])
    model.compile("sgd", "mse")
    draws.clear()
    model.fit(X, X, verbose=0)
    model.fit(X, X, verbose=0)
    model.evaluate(X, X, verbose=0)
    model.predict(X, batch_size=4, verbose=0)
    model.predict(X, verbose=0)
    model.train_on_batch(X, X)
    model.test_on_batch(X, X)
    assert len(set(draws)) == len(draws) == 8


def test_an_optimizer_of_tensorflow_1():
    model = line()
    model.compile(tf.compat.v1.train.MomentumOptimizer(0.25, 0.5), "mae")
    halve = keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2)
    model.fit(X[:1], -X[:1], epochs=2, callbacks=[halve], verbose=0)
    assert slope(model) == 1 - 0.125 - 0.0625 * 1.5
    assert int(model.optimizer.iterations) == 2
