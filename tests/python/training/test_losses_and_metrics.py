import numpy as np
import pytest
from training.models import X, keras, line, unit

import eagerflow as tf

losses, metrics = keras.losses, keras.metrics


def concrete(function):
    return lambda z: tf.function(function).get_concrete_function(z)(z)


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function, concrete])
@pytest.mark.parametrize(
    ("loss", "activation", "y_true", "logits"),
    [
        (losses.CategoricalCrossentropy(), tf.nn.softmax, [[1, 0]], [[0.0, 200.0]]),
        (losses.SparseCategoricalCrossentropy(), keras.activations.softmax, [0], [[0.0, 200.0]]),
        (losses.CategoricalCrossentropy(True), tf.nn.softmax, [[1, 0]], [[0.0, 200.0]]),
        (losses.BinaryCrossentropy(), tf.sigmoid, [0], [[200.0]]),
        (losses.BinaryCrossentropy(), tf.sigmoid, [[0]], [200.0]),
        (losses.BinaryCrossentropy(), tf.sigmoid, [[0]], [[[200.0]]]),
        (losses.BinaryCrossentropy(), tf.sigmoid, [[0]], np.float64([[200.0]])),
    ],
)
def test_cross_entropy_uses_the_logits(wrap, loss, activation, y_true, logits):
    def value_and_slope(z):
        with tf.GradientTape() as tape:
            tape.watch(z)
            value = loss(y_true, activation(z))
        return value, tf.reduce_max(tape.gradient(value, z))

    assert [float(v) for v in wrap(value_and_slope)(tf.constant(logits))] == [200, 1]


@pytest.mark.parametrize("run_eagerly", [False, True])
@pytest.mark.parametrize(
    ("head", "loss", "label"),
    [
        (lambda: unit(1, activation="sigmoid"), "binary_crossentropy", 1),
        (lambda: keras.layers.Activation("softmax"), losses.sparse_categorical_crossentropy, 0),
        (keras.layers.Softmax, lambda y, p: losses.sparse_categorical_crossentropy(y, p), 0),
    ],
)
def test_fit_uses_the_logits(run_eagerly, head, loss, label):
    x = keras.Input((2,))
    model = keras.Model(x, keras.Sequential([head()])(x))
    model.compile("sgd", loss, run_eagerly=run_eagerly)
    assert model.fit([[-200.0, 0.0]], [label], verbose=0).history["loss"] == [200]


def test_cross_entropy_along_another_axis():
    scores = np.float32([[1, 2, 3], [0, 5, 1]])
    expected = losses.sparse_categorical_crossentropy([2, 0], scores, True)
    actual = losses.sparse_categorical_crossentropy([2, 0], scores.T, True, axis=0)
    np.testing.assert_allclose(actual, expected)


@pytest.mark.parametrize(
    ("loss", "y_true", "error", "message"),
    [
        ("categorical_crossentropy", [0, 1], ValueError, r"\(2,\).*\(2, 3\).*sparse"),
        ("sparse_categorical_crossentropy", np.eye(3)[:2], ValueError, "one-hot"),
        ("sparse_categorical_crossentropy", [0, 3], tf.errors.InvalidArgumentError, "3"),
        ("sparse_categorical_crossentropy", [0, -1.0], tf.errors.InvalidArgumentError, "-1"),
        ("sparse_categorical_crossentropy", [0, np.nan], tf.errors.InvalidArgumentError, "label"),
        ("binary_crossentropy", [[0], [1]], ValueError, r"\(2, 1\).*\(2, 3\)"),
        ("mse", np.zeros((2, 2)), tf.errors.InvalidArgumentError, r"\(2, 2\)"),
    ],
)
def test_wrong_labels_raise_and_train_nothing(loss, y_true, error, message):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(3, "softmax")])
    model.compile("adam", loss)
    before = model.get_weights()
    with pytest.raises(error, match=message):
        model.fit(X[:2], np.array(y_true), verbose=0)
    np.testing.assert_array_equal(model.get_weights()[0], before[0])
    assert int(model.optimizer.iterations) == 0


def test_weights_cover_the_leading_axes():
    y_pred = np.ones((2, 2, 1), "float32")
    loss = losses.MeanSquaredError(reduction="none")
    assert loss(0 * y_pred, y_pred, [1, 2]).numpy().tolist() == [[1, 1], [2, 2]]
    assert loss(0 * y_pred, y_pred, [[1, 2], [3, 4]]).numpy().tolist() == [[1, 2], [3, 4]]
    with pytest.raises(ValueError, match=r"\(3,\)"):
        loss(0 * y_pred, y_pred, [1, 2, 3])


def test_masked_steps_do_not_count():
    model = keras.Sequential([keras.Input((3, 1)), keras.layers.Masking(9.0)])
    model.compile(loss="mae", metrics=["mse"])
    x = np.float32([[[2], [4], [9]]])
    assert model.evaluate(x, 0 * x, verbose=0) == pytest.approx([3, 10])


def test_empty_batches():
    empty = np.zeros((0, 2), "float32")
    metric = metrics.MeanSquaredError()
    assert float(losses.MeanSquaredError()(empty, empty)) == float(metric(empty, empty)) == 0


def test_loss_subclasses():
    class Scaled(losses.Loss):
        def __init__(self, factor):
            super().__init__(reduction=losses.Reduction.SUM)
            self.factor = factor

        def call(self, y_true, y_pred):
            return self.factor * tf.abs(y_true - y_pred)

    class Doubled(losses.MeanAbsoluteError):
        def __call__(self, y_true, y_pred, sample_weight=None):
            return 2 * super().__call__(y_true, y_pred, sample_weight)

    assert (Scaled(1).name, Doubled().name) == ("scaled", "mean_absolute_error")
    assert line(loss=Scaled(2)).evaluate(X, 0 * X, verbose=0) == 72
    assert line(loss=Doubled()).evaluate(X, 0 * X, verbose=0) == 9


def test_metric_subclasses():
    class Largest(metrics.Metric):
        def __init__(self, **options):
            super().__init__(**options)
            self.largest = self.add_weight(name="largest", initializer="zeros")

        def update_state(self, y_true, y_pred, sample_weight=None):
            self.largest.assign(tf.maximum(self.largest, tf.reduce_max(y_pred)))

        def result(self):
            return {"largest": self.largest, "twice": 2 * self.largest}

    class Shifted(metrics.Mean):
        def update_state(self, y_true, y_pred, **options):
            return super().update_state(y_pred + 1, **options)

    model = line(metrics=[Largest(), Shifted(name="shifted"), losses.Huber(), losses.mae])
    model.evaluate(10 * X, X, verbose=0)
    results = model.evaluate(X, X, batch_size=3, verbose=0, return_dict=True)
    assert results == {
        "loss": 0, "largest": 8, "twice": 16, "shifted": 5.5, "huber_loss": 0,
        "mean_absolute_error": 0,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("y_true", "y_pred"),
    [
        ([1, 1], [[0.9], [0.2]]),
        ([1, 1], [[0.1, 0.9], [0.8, 0.2]]),
        ([[1.0], [1.0]], [[0.1, 0.9], [0.8, 0.2]]),
        ([[0, 1], [0, 1]], [[0.1, 0.9], [0.8, 0.2]]),
    ],
)
def test_the_shapes_choose_the_accuracy(y_true, y_pred):
    model = keras.Sequential([keras.layers.Activation("linear")])
    model.compile(metrics=["acc", "crossentropy"])
    results = model.evaluate(np.array(y_pred), np.array(y_true), verbose=0, return_dict=True)
    assert results["acc"] == 0.5
    assert results["crossentropy"] == pytest.approx(-np.log(0.9 * 0.2) / 2)


def test_metrics_in_a_step_read_nothing():
    metric = metrics.SparseCategoricalAccuracy()

    @tf.function
    def step(labels, x):
        scores = tf.exp(x)
        metric.update_state(labels, scores)
        return losses.sparse_categorical_crossentropy(labels, scores, from_logits=True)

    arguments = np.uint8([[0], [1]]), np.eye(2, dtype="float32")
    for _ in range(3):
        step(*arguments)
    replayed = tf._core.plans_replayed()
    step(*arguments)
    assert (tf._core.plans_replayed() - replayed, float(metric.result())) == (1, 1)


def test_names_and_configs():
    assert losses.get("mse") is losses.mean_squared_error
    assert isinstance(losses.get("Huber"), losses.Huber)
    loss = losses.deserialize(losses.serialize(losses.Huber(2.0, name="soft")))
    assert (loss.delta, loss.name) == (2.0, "soft")
    metric = metrics.deserialize(metrics.serialize(metrics.TopKCategoricalAccuracy(2)))
    assert (metric.k, metric.name) == (2, "top_k_categorical_accuracy")
    for options in ({"loss": "mes"}, {"metrics": ["acuracy"]}, {"optimizer": "adan"}):
        with pytest.raises(ValueError, match="mes|acuracy|adan"):
            keras.Sequential().compile(**options)


def test_metrics_that_size_themselves_work_in_fit():
    labels = np.eye(2, dtype="float32")[[0, 1, 1, 0]]
    scores = np.float32([[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.6, 0.4]])
    model = tf.keras.Sequential([tf.keras.layers.Dense(2, kernel_initializer="identity")])
    chosen = [
        tf.metrics.F1Score(),
        "r2_score",
        tf.metrics.AUC(multi_label=True, name="auc"),
        tf.metrics.OneHotMeanIoU(2, name="iou"),
    ]
    model.compile(tf.optimizers.SGD(0.0), "mse", metrics=chosen)
    history = model.fit(scores, labels, batch_size=3, epochs=3, verbose=2).history
    expected = {"f1_score": [0.8, 2 / 3], "r2_score": 0.3, "auc": 0.75, "iou": (2 / 3 + 0.5) / 2}
    for name, value in expected.items():
        np.testing.assert_allclose(history[name], [value] * 3, rtol=1e-5)


def test_r2_of_labels_far_from_zero_and_of_constant_ones():
    labels = 1e5 + np.float32([0, 1, 2, 3])
    assert float(tf.metrics.R2Score()(labels, labels + 0.5)) == pytest.approx(0.8)
    scores = tf.metrics.R2Score(None)([[1, 1], [1, 1]], [[1, 1], [1, 2]])
    assert scores.numpy().tolist() == [1, 0]


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: tf.metrics.F1Score("mean"), "average"),
        (lambda: tf.metrics.F1Score()([1, 0], [[0.5, 0.5]] * 2), "one shape"),
        (lambda: tf.metrics.MeanIoU(0), "num_classes"),
        (lambda: tf.metrics.IoU(2, [2]), "target_class_ids"),
        (lambda: tf.metrics.MeanIoU(2)([0, 1], [[0.5, 0.5]] * 2), "sparse_y_pred"),
        (lambda: tf.metrics.AUC(multi_label=True, num_labels=3)([[0, 1]], [[0, 1]]), "labels"),
        (lambda: tf.metrics.PrecisionAtRecall(2), "recall"),
    ],
)
def test_bad_uses_of_scores(use, message):
    with pytest.raises(ValueError, match=message):
        use()


def test_iou_refuses_a_class_that_is_out_of_range():
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.metrics.MeanIoU(2)([0, 2], [0, 1])


def test_thresholds_may_repeat_and_come_in_any_order():
    rng = np.random.default_rng(0)
    thresholds = [0.5, 1, 0.25, 0.5, 0]
    scores = rng.choice([0, 0.25, 0.4, 0.5, 0.9, 1, np.nan], 500)
    labels, weights = rng.random(500) < 0.5, rng.random(500)
    said = scores > np.array(thresholds)[:, None]
    for metric, counted in [
        (tf.metrics.TruePositives, said & labels),
        (tf.metrics.FalsePositives, said & ~labels),
        (tf.metrics.FalseNegatives, ~said & labels),
        (tf.metrics.TrueNegatives, ~said & ~labels),
    ]:
        counts = metric(thresholds)(labels, scores, weights)
        np.testing.assert_allclose(counts, counted @ weights, rtol=1e-6)


@pytest.mark.parametrize("size", [1e-7, 1.0, 1e9])
def test_dice_at_any_scale(size):
    x = np.float32([[size, size / 2]])
    exact = 1 - 2.5 * size**2 / (3 * size + 1e-7)
    np.testing.assert_allclose(losses.dice(x, x), exact, rtol=1e-5)


def test_focal_crossentropy_bounds_the_probabilities_of_logits_too():
    logits = np.float32([[0, -np.inf, 0], [-500, 0, 0]])
    actual = losses.categorical_focal_crossentropy(np.eye(3)[[0, 0]], logits, from_logits=True)
    np.testing.assert_allclose(actual, [-np.log(0.5) / 16, -np.log(1e-7) / 4], rtol=1e-5)


def test_auc_takes_predictions_beyond_its_range_as_the_ends():
    assert float(tf.metrics.AUC()([0, 0, 1, 1], [-3.0, 0.4, 0.3, 7.0])) == pytest.approx(0.75)
    assert float(tf.metrics.AUC()([0, 1], [5.0, 7.0])) == pytest.approx(0.5)


def test_huber_has_its_curvature_at_zero_and_refuses_a_negative_delta():
    error = tf.constant([-3.0, 0.0, 0.5, float("inf")])[:, None]
    with tf.GradientTape() as outer:
        outer.watch(error)
        with tf.GradientTape() as inner:
            inner.watch(error)
            loss = losses.huber(tf.zeros_like(error), error)
        slope = inner.gradient(loss, error)
    assert loss.numpy().tolist() == [2.5, 0, 0.125, float("inf")]
    assert slope[:, 0].numpy().tolist() == [-1, 0, 0.5, 1]
    assert outer.gradient(slope, error)[:3, 0].numpy().tolist() == [0, 1, 1]
    with pytest.raises(ValueError, match="delta"):
        losses.huber(error, error, delta=-1)
