"""Computations whose results real Keras gave, as recorded in keras_results.json.

To record them again, run this file with a Python that has TensorFlow and Keras 3.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np

RESULTS = Path(__file__).with_name("keras_results.json")
CASES = {}
#: For the cases that make one object: its kind, its class's name, its options, and further data.
ROWS = {}

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape).astype("float32")


SCORES = normal(6, 4)
PROBABILITIES = np.exp(SCORES) / np.exp(SCORES).sum(-1, keepdims=True)
CLASSES = np.array([0, 3, 1, 1, 2, 3])
GUESSES = np.array([0, 3, 1, 2, 2, 1])
ONE_HOT = np.eye(4, dtype="float32")[CLASSES]
TARGETS = normal(6, 4)
FLAGS = (TARGETS > 0).astype("float32")
WEIGHTS = np.array([1, 0, 2, 0.5, 1, 3], "float32")
START, GRADIENTS = normal(19), normal(10, 2, 19)
X, Y = normal(12, 3), normal(12, 2)
KERNEL = normal(3, 2)


def add_cases(kind, run, rows):
    for name, options, *rest in rows:
        label = f"{kind} {name} {' '.join(f'{key}={value}' for key, value in options.items())}"
        while label.strip() in CASES:
            label += "+"
        ROWS[label.strip()] = (kind, name, options, *rest)
        CASES[label.strip()] = lambda tf, row=(name, options, *rest): run(tf, *row)


def run_optimizer(tf, name, options):
    optimizer = getattr(tf.keras.optimizers, name)(learning_rate=0.1, **options)
    variables = [tf.Variable(START), tf.Variable(2 * START)]
    for gradients in GRADIENTS:
        optimizer.apply_gradients(zip(map(tf.constant, gradients), variables))
    return [variable.numpy()[-4:] for variable in variables]


add_cases("optimizer", run_optimizer, [
    ("SGD", {}), ("SGD", {"momentum": 0.9}), ("SGD", {"momentum": 0.9, "nesterov": True}),
    ("SGD", {"clipnorm": 1.0}), ("SGD", {"clipvalue": 0.5}), ("SGD", {"global_clipnorm": 1.0}),
    ("SGD", {"weight_decay": 0.5}), ("SGD", {"use_ema": True, "ema_overwrite_frequency": 2}),
    ("Adam", {}), ("Adam", {"amsgrad": True, "beta_2": 0.5}), ("Adam", {"epsilon": 0.1}),
    ("Adam", {"gradient_accumulation_steps": 2}), ("AdamW", {}), ("AdamW", {"weight_decay": 0.3}),
    ("RMSprop", {}), ("RMSprop", {"momentum": 0.5}), ("RMSprop", {"centered": True}),
    ("RMSprop", {"centered": True, "momentum": 0.5, "epsilon": 0.1}),
    ("Adagrad", {}), ("Adadelta", {"epsilon": 0.01}), ("Adamax", {}), ("Nadam", {}), ("Lion", {}),
    ("Lamb", {}), ("Lamb", {"weight_decay": 0.3}), ("Ftrl", {}),
    ("Ftrl", {"l1_regularization_strength": 2.0, "l2_regularization_strength": 0.3, "beta": 0.2}),
    ("Ftrl", {"learning_rate_power": -0.3, "l2_shrinkage_regularization_strength": 0.2}),
])  # fmt: skip


def run_schedule(tf, name, options, *arguments):
    schedule = getattr(tf.keras.optimizers.schedules, name)(*arguments, **options)
    return [schedule(step) for step in (0, 3, 10, 11, 25, 47)]


add_cases("schedule", run_schedule, [
    ("ExponentialDecay", {}, 1.0, 10, 0.5), ("ExponentialDecay", {"staircase": True}, 1.0, 10, 0.5),
    ("InverseTimeDecay", {}, 1.0, 10, 0.5),
    ("PiecewiseConstantDecay", {}, [3, 11], [1.0, 0.5, 0.1]),
    ("PolynomialDecay", {"power": 2.0}, 1.0, 20), ("PolynomialDecay", {"cycle": True}, 1.0, 20),
    ("CosineDecay", {"alpha": 0.1}, 1.0, 20),
    ("CosineDecay", {"warmup_target": 2.0, "warmup_steps": 10}, 1.0, 20),
    ("CosineDecayRestarts", {"m_mul": 0.5}, 1.0, 7),
    ("CosineDecayRestarts", {"t_mul": 1.0}, 1.0, 7),
])  # fmt: skip


def run_loss(tf, name, options, y_true, y_pred):
    def loss(reduction, weights):
        function = getattr(tf.keras.losses, name)(reduction=reduction, **options)
        return function(y_true, y_pred, sample_weight=weights)

    weighted = [loss(how, WEIGHTS) for how in ("sum_over_batch_size", "mean_with_sample_weight")]
    return [loss("none", None), loss("sum", None), *weighted]


SHARED = [
    *((name, {}, TARGETS, SCORES) for name in (
        "MeanSquaredError", "MeanAbsoluteError", "MeanAbsolutePercentageError",
        "MeanSquaredLogarithmicError", "CosineSimilarity", "Hinge")),
    ("SquaredHinge", {}, FLAGS, SCORES), ("CategoricalHinge", {}, ONE_HOT, SCORES),
    ("Poisson", {}, FLAGS, PROBABILITIES), ("KLDivergence", {}, ONE_HOT, PROBABILITIES),
    ("MeanSquaredError", {}, TARGETS[:, 0], SCORES[:, :1]),
    ("BinaryCrossentropy", {}, FLAGS, PROBABILITIES),
    ("BinaryCrossentropy", {"from_logits": True, "label_smoothing": 0.1}, FLAGS, SCORES),
    ("CategoricalCrossentropy", {}, ONE_HOT, 2 * PROBABILITIES),
    ("CategoricalCrossentropy", {"from_logits": True, "label_smoothing": 0.1}, ONE_HOT, SCORES),
    ("SparseCategoricalCrossentropy", {}, CLASSES[:, None], PROBABILITIES),
    ("SparseCategoricalCrossentropy", {"from_logits": True}, CLASSES.astype("float32"), SCORES),
]  # fmt: skip
add_cases("loss", run_loss, [
    *SHARED, ("Huber", {"delta": 0.7}, TARGETS, SCORES), ("LogCosh", {}, TARGETS, SCORES),
    ("BinaryFocalCrossentropy", {"from_logits": True, "apply_class_balancing": True},
     FLAGS, SCORES),
    ("CategoricalFocalCrossentropy", {}, ONE_HOT, PROBABILITIES),
    ("CategoricalFocalCrossentropy",
     {"alpha": [0.1, 0.2, 0.3, 0.4], "from_logits": True, "label_smoothing": 0.1}, ONE_HOT, SCORES),
    ("Dice", {"axis": 1}, FLAGS, PROBABILITIES),
    ("Tversky", {"alpha": 0.2, "beta": 0.7, "axis": 1}, FLAGS, PROBABILITIES),
    ("SparseCategoricalCrossentropy", {"ignore_class": 1}, CLASSES, PROBABILITIES),
    ("SparseCategoricalCrossentropy", {"label_smoothing": 0.2}, CLASSES, PROBABILITIES),
])  # fmt: skip


def run_metric(tf, name, options, *data):
    metric = getattr(tf.keras.metrics, name)(**options)
    metric.update_state(*data)
    first = np.array(metric.result())
    weights = (
        WEIGHTS[:, None] if name in ("AUC", "Precision", "Recall") or "At" in name else WEIGHTS
    )
    if "IoU" in name:  # Keras counts pixels in integers
        weights = np.ceil(TARGETS**2 if name == "BinaryIoU" else WEIGHTS)
    metric.update_state(*data, sample_weight=weights)
    return [first, metric.result()]


add_cases("metric", run_metric, [
    *SHARED, ("Mean", {}, SCORES), ("Sum", {}, SCORES), ("LogCoshError", {}, TARGETS, SCORES),
    ("RootMeanSquaredError", {}, TARGETS, SCORES), ("Accuracy", {}, CLASSES, SCORES.argmax(-1)),
    ("BinaryAccuracy", {"threshold": 0.3}, FLAGS, PROBABILITIES),
    ("CategoricalAccuracy", {}, ONE_HOT, SCORES),
    ("SparseCategoricalAccuracy", {}, CLASSES, SCORES),
    ("TopKCategoricalAccuracy", {"k": 2}, ONE_HOT, SCORES),
    ("SparseTopKCategoricalAccuracy", {"k": 2}, CLASSES, SCORES),
    *((name, {"thresholds": [0.1, 0.3]}, FLAGS[:, 0], PROBABILITIES[:, 0]) for name in (
        "TruePositives", "TrueNegatives", "FalsePositives", "FalseNegatives")),
    ("Precision", {"thresholds": 0.2}, FLAGS, PROBABILITIES),
    ("Precision", {"top_k": 2}, ONE_HOT, PROBABILITIES),
    ("Recall", {"thresholds": 0.2}, FLAGS, PROBABILITIES),
    ("AUC", {}, FLAGS, PROBABILITIES), ("AUC", {"curve": "PR"}, FLAGS, PROBABILITIES),
    ("AUC", {"from_logits": True, "summation_method": "minoring", "num_thresholds": 9},
     FLAGS, SCORES),
    ("AUC", {"multi_label": True}, FLAGS, PROBABILITIES),
    ("AUC", {"multi_label": True, "num_labels": 4, "label_weights": [1, 0, 2, 3], "curve": "PR"},
     FLAGS, PROBABILITIES),
    ("PrecisionAtRecall", {"recall": 0.5}, FLAGS, PROBABILITIES),
    ("RecallAtPrecision", {"precision": 0.5, "num_thresholds": 7}, FLAGS, PROBABILITIES),
    ("SensitivityAtSpecificity", {"specificity": 0.3}, FLAGS, PROBABILITIES),
    ("SpecificityAtSensitivity", {"sensitivity": 0.3, "class_id": 1}, FLAGS, PROBABILITIES),
    *(("F1Score", {"average": average}, FLAGS, PROBABILITIES)
      for average in (None, "micro", "macro", "weighted")),
    ("FBetaScore", {"beta": 2.0, "threshold": 0.2}, FLAGS, PROBABILITIES),
    *(("R2Score", {"class_aggregation": how}, TARGETS, SCORES)
      for how in (None, "uniform_average", "variance_weighted_average")),
    ("R2Score", {"num_regressors": 2}, TARGETS[:, 0], SCORES[:, :1]),
    ("R2Score", {"num_regressors": 2}, TARGETS, SCORES),
    ("MeanIoU", {"num_classes": 5}, CLASSES, GUESSES),
    ("MeanIoU", {"num_classes": 4, "ignore_class": 3, "sparse_y_pred": False},
     CLASSES, ONE_HOT + PROBABILITIES * FLAGS * 3),
    ("IoU", {"num_classes": 4, "target_class_ids": [1, 3]}, CLASSES, GUESSES),
    ("OneHotIoU", {"num_classes": 4, "target_class_ids": [1, 3]}, ONE_HOT, ONE_HOT[GUESSES]),
    ("OneHotMeanIoU", {"num_classes": 4, "sparse_y_pred": True}, ONE_HOT, GUESSES),
    ("BinaryIoU", {"threshold": 0.2}, FLAGS, PROBABILITIES),
])  # fmt: skip


def dense(tf, name, **options):
    return tf.keras.layers.Dense(
        2, name=name, kernel_initializer=lambda shape, dtype=None: tf.constant(KERNEL), **options
    )


def sorted_values(results):
    return [results[key] for key in sorted(results)]


def fit_with_weights(tf):
    layer = dense(tf, "out", activation="softmax", kernel_regularizer="l2")
    model = tf.keras.Sequential([tf.keras.Input((3,)), layer])
    model.compile("adam", "sparse_categorical_crossentropy", weighted_metrics=["accuracy"])
    options = {"batch_size": 4, "epochs": 2, "shuffle": False, "verbose": 0}
    labels = Y.argmax(-1)
    by_class = model.fit(X, labels, class_weight={0: 1, 1: 3}, validation_split=0.25, **options)
    by_row = model.fit(X, labels, sample_weight=np.arange(12.0), **options)
    return [*sorted_values(by_class.history), *sorted_values(by_row.history), layer.kernel]


def fit_two_outputs(tf):
    x = tf.keras.Input((3,))
    model = tf.keras.Model(x, [dense(tf, "a")(x), dense(tf, "b")(x)])
    metrics = [["mae"], ["mse", "mae"]]
    model.compile("sgd", ["mse", "mae"], loss_weights=[0.5, 2], metrics=metrics)
    history = model.fit(X, [Y, -Y], batch_size=4, epochs=2, shuffle=False, verbose=0).history
    assert sorted(history) == ["a_loss", "a_mae", "b_loss", "b_mae", "b_mse", "loss"]
    results = model.evaluate(X, [Y, -Y], verbose=0, return_dict=True)
    return [*sorted_values(history), sorted_values(results)]


def single_batches(tf):
    model = tf.keras.Sequential([tf.keras.Input((3,)), dense(tf, "out")])
    model.compile("sgd", "mse", metrics=["mae"])
    halves = [(X[:6], Y[:6]), (X[6:], Y[6:])]
    trained = [model.train_on_batch(*half) for half in halves]
    return [trained, [model.test_on_batch(*half) for half in halves], model.predict_on_batch(X[:2])]


def plateau_and_stop(tf):
    model = tf.keras.Sequential([tf.keras.Input((3,)), dense(tf, "out")])
    model.compile(tf.keras.optimizers.SGD(0.3), "mse")
    callbacks = [
        tf.keras.callbacks.ReduceLROnPlateau("loss", 0.5, patience=1, min_delta=0.05, cooldown=2),
        tf.keras.callbacks.EarlyStopping("loss", 0.02, patience=4, restore_best_weights=True),
    ]
    history = model.fit(X, Y, epochs=40, callbacks=callbacks, verbose=0).history
    return [*sorted_values(history), model.get_weights()[0], callbacks[1].best_epoch]


for program in (fit_with_weights, fit_two_outputs, single_batches, plateau_and_stop):
    CASES[program.__name__] = program


# Row 5 is never used, and the others more than once in some batch.
TOKENS = np.array([[[0, 1, 1], [3, 1, 0]], [[2, 2, 4], [1, 4, 4]], [[0, 0, 0], [3, 3, 2]]], "int32")
TABLE, PULLS = normal(6, 2), normal(3, 2, 3, 2)


def run_slices(tf, name="Adam", options=None, look_up=None, change=None, wrap=None):
    """Trains a table through `look_up`, with `change` made to its gradient."""
    optimizer = getattr(tf.keras.optimizers, name)(learning_rate=0.1, **options or {})
    table, scale = tf.Variable(TABLE), tf.Variable(1.0)

    def step(tokens, pulls):
        with tf.GradientTape() as tape:
            rows = look_up(tf, table, tokens) if look_up else tf.gather(table, tokens)
            loss = tf.reduce_sum(rows * pulls * scale)
        sparse, dense = tape.gradient(loss, [table, scale])
        optimizer.apply_gradients(
            [(change(tf, sparse) if change else sparse, table), (dense, scale)]
        )

    run = wrap(step) if wrap else step
    for tokens, pulls in zip(TOKENS, PULLS, strict=True):
        run(tf.constant(tokens), tf.constant(pulls))
    return [table.numpy(), scale.numpy()]


def as_graph(tf):
    return lambda step: lambda *given: tf.function(step).get_concrete_function(*given)(*given)


def multiply_sparse(tf, table, tokens):
    picks = tf.sparse.from_dense(tf.one_hot(tf.reshape(tokens, [-1]), 6))
    return tf.reshape(tf.sparse.sparse_dense_matmul(picks, table), [2, 3, 2])


def fit_embedding(tf, regularizer=None):
    layer = tf.keras.layers.Embedding(6, 2, embeddings_regularizer=regularizer)
    model = tf.keras.Sequential([tf.keras.Input((3,), dtype="int32"), layer])
    model.set_weights([TABLE])
    model.compile(tf.keras.optimizers.Adam(0.1), "mse")
    model.fit(np.concatenate(TOKENS), np.concatenate(PULLS), 2, epochs=2, shuffle=False, verbose=0)
    return model.get_weights()


LOOK_UPS = {
    "used twice": lambda tf, v, i: tf.gather(v, i) - 2 * tf.nn.embedding_lookup(v, i[::-1]),
    "used whole too": lambda tf, v, i: tf.gather(v, i) + tf.reduce_mean(v) + tf.gather(v, i),
    "through identity": lambda tf, v, i: tf.gather(tf.identity(v), i),
    "through a sum": lambda tf, v, i: tf.gather(v + tf.constant(TABLE), i),
    "through a product": lambda tf, v, i: tf.gather(2 * v, i),
    "with max_norm": lambda tf, v, i: tf.nn.embedding_lookup(v, i, max_norm=1.0),
    "by gather_nd": lambda tf, v, i: tf.gather_nd(v, i[..., None]),
    "by gather_nd of a list": lambda tf, v, i: tf.gather_nd(v, tf.reshape(i[0], [3, 1])),
    "by a sparse product": multiply_sparse,
}
CHANGES = {
    "made dense": lambda tf, g: tf.convert_to_tensor(g),
    "clip_by_norm": lambda tf, g: tf.clip_by_norm(g, 1.0),
    "clip_by_value": lambda tf, g: tf.clip_by_value(g, 0.1, 0.5),
    "clip_by_global_norm": lambda tf, g: tf.clip_by_global_norm([g], 1.0)[0][0],
    "made anew": lambda tf, g: tf.IndexedSlices(g.values**3, g.indices, g.dense_shape),
}
for name, options in [
    ("SGD", {}), ("SGD", {"momentum": 0.9}), ("SGD", {"momentum": 0.9, "nesterov": True}),
    ("SGD", {"clipnorm": 1.0}), ("SGD", {"clipvalue": 0.5}), ("SGD", {"global_clipnorm": 1.0}),
    ("Adam", {}), ("Adam", {"amsgrad": True, "beta_2": 0.5}), ("Adam", {"clipvalue": 0.5}),
    ("Adam", {"gradient_accumulation_steps": 3}), ("AdamW", {"weight_decay": 0.3}),
    ("RMSprop", {}), ("RMSprop", {"momentum": 0.5}), ("Adagrad", {}),
    ("Adadelta", {"epsilon": 0.01}), ("Adamax", {}), ("Nadam", {}), ("Lion", {}), ("Lamb", {}),
    ("Ftrl", {"l1_regularization_strength": 0.1, "l2_shrinkage_regularization_strength": 0.2}),
]:  # fmt: skip
    label = " ".join(["slices", name, *options])
    CASES[label] = partial(run_slices, name=name, options=options)
CASES |= {f"slices {label}": partial(run_slices, look_up=f) for label, f in LOOK_UPS.items()}
CASES |= {f"slices {label}": partial(run_slices, change=f) for label, f in CHANGES.items()}
CASES["slices in a function"] = lambda tf: run_slices(tf, wrap=tf.function)
CASES["slices in a graph"] = lambda tf: run_slices(tf, wrap=as_graph(tf))
CASES["slices in fit"] = fit_embedding
CASES["slices in fit, with a regularizer"] = partial(fit_embedding, regularizer="l2")


def flat_results(tf, name):
    return [float(f"{x:.7g}") for part in CASES[name](tf) for x in np.ravel(np.array(part))]


if __name__ == "__main__":
    import tensorflow

    lines = [f"{json.dumps(name)}: {json.dumps(flat_results(tensorflow, name))}" for name in CASES]
    RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
