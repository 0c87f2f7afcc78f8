"""Programs that the tests run on several ranks: `programs.py NAME FOLDER`."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import numpy as np

import eagerflow as tf

keras = tf.keras
L = keras.layers
rng = np.random.default_rng(0)
# In batches of 8, the last has one row: it is uneven, and leaves ranks empty.
X = rng.standard_normal((25, 4), np.float32)
Y = rng.standard_normal((25, 3), np.float32)
CLASSES = rng.integers(0, 3, 25)
TOKENS = rng.integers(0, 3, (25, 5))
FIT = {"batch_size": 8, "epochs": 2, "verbose": 0}


def mlp(*middle, kind=keras.Sequential):
    first = L.Dense(6, "tanh", kernel_regularizer="l2")
    return kind([keras.Input([4]), first, *middle, L.Dense(3)])


def fitted(model, *data, loss="mse", metrics=("mae",), **options):
    model.compile(keras.optimizers.SGD(0.02, momentum=0.5), loss, metrics=list(metrics))
    history = model.fit(*data, **FIT | options).history
    return [*model.get_weights(), *history.values()]


def arrays(strategy):
    model = mlp()
    results = fitted(model, X, Y, validation_split=0.2, sample_weight=np.abs(X[:, 0]))
    results += [model.train_on_batch(X[:2], Y[:2]), model.evaluate(X, Y, 8, verbose=0)]
    return [*results, model.predict(X, 8, verbose=0)]


def dataset(strategy):
    batches = tf.data.Dataset.from_tensor_slices((X, Y)).shuffle(25).batch(8)
    return fitted(mlp(), batches, batch_size=None)


def data_that_differs(strategy):
    return fitted(mlp(), X + rank_in(strategy), Y)


def summed_loss(strategy):
    return fitted(mlp(), X, Y, loss=keras.losses.MeanSquaredError(reduction="sum"))


def loss_of_the_user(strategy):
    return fitted(mlp(), X, Y, loss=lambda y, p: keras.losses.Huber()(y, p))


def weights_made_in_the_first_step(strategy):
    return fitted(keras.Sequential([L.Dense(5), L.Dense(3)]), X, Y, shuffle=False)


def terms_over_inner_tensors(strategy):
    inputs = keras.Input([4])
    hidden = L.Dense(5, activity_regularizer="l2")(inputs)
    model = keras.Model(inputs, L.Dense(3)(hidden))
    model.add_loss(tf.reduce_mean(hidden**2))
    model.add_metric(hidden[:, 0], name="first")
    return fitted(model, X, Y)


def sharding_turned_off(strategy):
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
    model = mlp()
    model.compile("sgd", "mse", metrics=["mae"])
    batches = tf.data.Dataset.from_tensor_slices((X, Y)).batch(8).with_options(options)
    return model.evaluate(batches, verbose=0)


def masked_loss(strategy):
    model = keras.Sequential([keras.Input([5]), L.Embedding(3, 4, mask_zero=True), L.Dense(3)])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    return fitted(model, TOKENS, TOKENS[::-1], loss=loss, metrics=["accuracy"])


def repeated_tokens(strategy):
    model = keras.Sequential([keras.Input([5]), L.Embedding(3, 4), L.Dense(1)])
    model.compile(keras.optimizers.Adagrad(0.1, clipnorm=0.1), "mse")
    model.fit(TOKENS, TOKENS[::-1, :, None] * 1.0, **FIT)
    return model.get_weights()


def synchronized_batch_norm(strategy):
    return fitted(mlp(L.BatchNormalization(synchronized=True)), X[:22], Y[:22])


def logits_that_one_rank_sees(strategy):
    model = keras.Sequential([keras.Input([3]), L.Dense(3, kernel_initializer="identity")])
    x = np.abs(Y) * np.where(np.arange(25) == 7, -1, 1)[:, None]
    loss = "sparse_categorical_crossentropy"
    return fitted(model, x, CLASSES, loss=loss, metrics=["accuracy"], shuffle=False)


def default_divergence(strategy):
    from eagerflow.probability import layers

    layer = layers.DenseReparameterization(3, kernel_posterior_tensor_fn=lambda d: d.mean())
    model = keras.Sequential([keras.Input([4]), layer])
    batches = ((X[i : i + 8], Y[i : i + 8]) for i in range(0, 25, 8))
    return fitted(model, X, Y) + fitted(model, batches, batch_size=None, epochs=1)


def early_stopping(strategy):
    def stop(batch, logs):
        model.stop_training = batch == 1 and rank_in(strategy) == strategy.num_replicas_in_sync - 1

    model = mlp()
    stopping = keras.callbacks.EarlyStopping("loss", min_delta=9, patience=1)
    results = fitted(model, X, Y, epochs=9, callbacks=[stopping])
    return results + fitted(
        model, X, Y, callbacks=[keras.callbacks.LambdaCallback(on_batch_end=stop)]
    )


def custom_train_step(strategy):
    class Custom(keras.Sequential):
        def train_step(self, data):
            with tf.GradientTape() as tape:
                predictions = self(data[0], training=True)
                loss = self.compute_loss(y=data[1], y_pred=predictions)
            self.optimizer.apply(tape.gradient(loss, self.weights), self.weights)
            return self.compute_metrics(*data, predictions)

    return fitted(mlp(kind=Custom), X, Y)


def custom_loop(strategy):
    model, optimizer, error = mlp(), keras.optimizers.SGD(0.1), keras.metrics.MeanAbsoluteError()
    steps = tf.Variable(0, aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA)

    def step(x, y):
        with tf.GradientTape() as tape:
            predictions = model(x)
            loss = tf.nn.compute_average_loss(keras.losses.mse(y, predictions), global_batch_size=8)
            loss += tf.nn.scale_regularization_loss(model.losses)
        optimizer.apply_gradients(zip(tape.gradient(loss, model.weights), model.weights))
        error.update_state(y, predictions)
        steps.assign_add(1)
        return loss, predictions

    @tf.function
    def distributed_step(batch):
        loss, predictions = strategy.run(step, args=batch)
        total = strategy.reduce(tf.distribute.ReduceOp.SUM, loss, axis=None)
        return [total, strategy.reduce("mean", predictions, 0), strategy.gather(predictions, 0)]

    batches = tf.data.Dataset.from_tensor_slices((X, Y)).batch(8)
    results = sum(map(distributed_step, strategy.experimental_distribute_dataset(batches)), [])
    return [*results, *model.get_weights(), error.result(), steps]


def own_datasets(strategy):
    def make(context):
        rows = tf.data.Dataset.from_tensor_slices((X, Y))
        rows = rows.shard(context.num_input_pipelines, context.input_pipeline_id)
        return rows.batch(context.get_per_replica_batch_size(6))

    return fitted(mlp(), strategy.distribute_datasets_from_function(make), batch_size=None)


CASES = [
    arrays,
    dataset,
    data_that_differs,
    summed_loss,
    loss_of_the_user,
    weights_made_in_the_first_step,
    terms_over_inner_tensors,
    sharding_turned_off,
    masked_loss,
    repeated_tokens,
    synchronized_batch_norm,
    logits_that_one_rank_sees,
    default_divergence,
    early_stopping,
    custom_train_step,
    custom_loop,
    own_datasets,
]


def rank_in(strategy):
    return strategy.cluster_resolver.task_id


def results_of(case, strategy):
    # Only the chief's seed may count.
    tf.random.set_seed(rank_in(strategy))
    with strategy.scope():
        return [np.asarray(value).tolist() for value in case(strategy)]


def train(strategy, folder):
    rank = rank_in(strategy)
    results = {case.__name__: results_of(case, strategy) for case in CASES}
    with strategy.scope():
        model = mlp(L.BatchNormalization(), L.Dropout(0.5))
    callbacks = [
        keras.callbacks.CSVLogger(folder / f"log{rank}.csv"),
        keras.callbacks.TensorBoard(folder / f"board{rank}", write_graph=False),
        keras.callbacks.ModelCheckpoint(folder / f"saved{rank}.weights.h5", save_weights_only=True),
    ]
    noisy = fitted(model, X, Y, verbose=2, callbacks=callbacks)
    results["noisy"] = [np.asarray(value).tolist() for value in noisy]
    noise = strategy.run(lambda: L.Dropout(0.5, seed=1)(tf.ones(64), training=True))
    results["noise"] = noise.numpy().tolist()
    results["threads"] = tf._core.thread_count()
    (folder / f"{rank}.json").write_text(json.dumps(results))


def backed_up(strategy, folder, fault=None):
    def begin(epoch, logs):
        if fault and epoch == 2 and rank_in(strategy) == 1:
            strategy.reduce("sum", 0, None)  # after which the chief has written the backup
            fault()
        elif fault and epoch == 2:
            strategy.reduce("sum", 0, None)

    tf.random.set_seed(0)
    with strategy.scope():
        model = mlp()
    callbacks = [
        keras.callbacks.BackupAndRestore(folder / "backup"),
        keras.callbacks.LambdaCallback(on_epoch_begin=begin),
    ]
    results = [np.asarray(v).tolist() for v in fitted(model, X, Y, epochs=4, callbacks=callbacks)]
    (folder / f"{rank_in(strategy)}.json").write_text(json.dumps(results))


def killed(strategy, folder):
    backed_up(strategy, folder, lambda: os.kill(os.getpid(), signal.SIGKILL))


def raises(strategy, folder):
    if rank_in(strategy) == 1:
        raise ValueError("a fault of rank 1")
    time.sleep(60)


def raises_at_once(strategy, folder):
    raise AssertionError("rank 1 fails before it joins, so no rank gets this far")


def leaves(strategy, folder):
    if rank_in(strategy) == 0:
        strategy.reduce("sum", 1.0, None)


if __name__ == "__main__":
    if sys.argv[1] == "raises_at_once" and os.environ.get("PMI_RANK", "1") == "1":
        raise ValueError("a fault of rank 1")
    globals()[sys.argv[1]](tf.distribute.MultiWorkerMirroredStrategy(), Path(sys.argv[2]))
