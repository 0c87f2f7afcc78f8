"""What `fit` and its kin do with callbacks, sources of data, weights and constraints."""

import numpy as np
import tensorflow as tf

keras = tf.keras
rng = np.random.default_rng(0)
X, Y = rng.normal(size=(10, 3)).astype("float32"), rng.normal(size=(10, 2)).astype("float32")
TOKENS = np.array([[1, 2, 0], [3, 0, 0], [2, 1, 3], [1, 0, 0]])
QUIETLY = {"shuffle": False, "verbose": 0}


def seeded(model):
    draw = np.random.default_rng(1).normal
    model.set_weights([np.abs(draw(size=weight.shape)) for weight in model.get_weights()])
    return model


def regression(optimizer="sgd", loss="mse", metrics=("mae",), **options):
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2, **options)])
    seeded(model).compile(optimizer, loss, metrics=list(metrics))
    return model


def trained(model, *data, **options):
    history = model.fit(*data, **{"epochs": 2, **QUIETLY, **options})
    return {"history": history.history, "epochs": history.epoch, "weights": model.get_weights()}


def hooks():
    calls = []

    def recorder(name):
        def numbered(self, index, logs=None):
            calls.append(f"{name} {index} {sorted(logs or ())}")

        if "batch" in name or "epoch" in name:
            return numbered
        return lambda self, logs=None: numbered(self, None, logs)

    names = [name for name in dir(keras.callbacks.Callback) if name.startswith("on_")]
    hooks = {name: recorder(name) for name in names if not name.startswith("on_batch")}
    callbacks = [type("Recorder", (keras.callbacks.Callback,), hooks)()]
    model = regression()
    trained(model, X, Y, batch_size=4, validation_split=0.2, callbacks=callbacks)
    model.evaluate(X, Y, verbose=0, callbacks=callbacks)
    model.predict(X, verbose=0, callbacks=callbacks)
    return calls


class Batches(keras.utils.Sequence):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        rows = slice(5 * index, 5 * index + 5)
        return X[rows], Y[rows], np.arange(5.0)


def endless():
    while True:
        yield from (Batches()[index] for index in range(2))


def named_inputs_and_outputs():
    a, b = keras.Input((3,), name="a"), keras.Input((2,), name="b")
    both = keras.layers.Concatenate()([a, b])
    outputs = {name: keras.layers.Dense(2, name=name)(both) for name in ("p", "q")}
    model = seeded(keras.Model({"a": a, "b": b}, outputs))
    losses, weights = {"p": "mse", "q": "huber"}, {"p": 0.5, "q": 2.0}
    model.compile("rmsprop", losses, loss_weights=weights, metrics={"q": ["mae"]})
    return trained(model, {"a": X, "b": Y}, {"p": Y, "q": -Y}, batch_size=5)


def masked_sequences():
    layers = [keras.layers.Embedding(4, 3, mask_zero=True), keras.layers.Dense(4, "softmax")]
    model = seeded(keras.Sequential([keras.Input((3,), dtype="int32"), *layers]))
    model.compile("sgd", "sparse_categorical_crossentropy", weighted_metrics=["accuracy"])
    return trained(model, TOKENS, TOKENS[::-1])


class Penalised(keras.layers.Layer):
    def call(self, x):
        self.add_loss(0.1 * tf.reduce_mean(tf.square(x)))
        return x


def added_loss():
    layers = [keras.layers.Dense(2), keras.layers.BatchNormalization(momentum=0.5), Penalised()]
    model = seeded(keras.Sequential([keras.Input((3,)), *layers]))
    model.compile("sgd", "mae")
    return trained(model, X, Y, batch_size=5, validation_data=(X, -Y))


def metric_names():
    names = ["mse", "MAE", "mean_squared_error", "cosine_similarity", "hinge", "acc"]
    objects = [keras.metrics.LogCoshError(), keras.losses.Huber()]
    return {
        str(i): regression(metrics=[metric]).evaluate(X, Y, verbose=0, return_dict=True)
        for i, metric in enumerate([*names, *objects])
    }


def scheduled():
    halving = keras.callbacks.LearningRateScheduler(lambda epoch, rate: float(rate) / 2)
    return trained(regression(), X, Y, callbacks=[halving], epochs=4, initial_epoch=1)


def constrained(name, *arguments):
    constraint = getattr(keras.constraints, name)(*arguments)
    return trained(regression(keras.optimizers.SGD(0.5), kernel_constraint=constraint), X, Y)


def regularized(name, *arguments):
    penalty = getattr(keras.regularizers, name)(*arguments)
    return trained(regression(kernel_regularizer=penalty), X, Y)


CASES = {
    **{
        case.__name__: case
        for case in (
            hooks,
            named_inputs_and_outputs,
            masked_sequences,
            added_loss,
            metric_names,
            scheduled,
        )
    },
    "sequence": lambda: trained(regression(), Batches(), validation_data=Batches()),
    "generator": lambda: trained(regression(), endless(), steps_per_epoch=3),
    "dataset": lambda: trained(regression(), tf.data.Dataset.from_tensor_slices((X, Y)).batch(4)),
    "validation_freq": lambda: trained(
        regression(), X, Y, epochs=4, validation_data=(X, -Y, np.arange(10.0)), validation_freq=2
    ),
    "schedule": lambda: trained(
        regression(keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.1, 5))),
        X,
        Y,
        batch_size=4,
    ),
    "moving average": lambda: trained(
        regression(keras.optimizers.SGD(0.1, use_ema=True, ema_momentum=0.5)), X, Y, batch_size=4
    ),
    "activity": lambda: trained(regression(activity_regularizer="l2"), X, Y, batch_size=4),
    "MaxNorm": lambda: constrained("MaxNorm", 0.3),
    "MinMaxNorm": lambda: constrained("MinMaxNorm", 0.8, 0.9, 0.5),
    "NonNeg": lambda: constrained("NonNeg"),
    "UnitNorm": lambda: constrained("UnitNorm"),
    "L1L2": lambda: regularized("L1L2", 0.1, 0.2),
    "OrthogonalRegularizer": lambda: regularized("OrthogonalRegularizer", 0.5),
}
