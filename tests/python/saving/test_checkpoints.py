"""tf.train.Checkpoint, its manager, and TensorFlow 1's Saver."""

import gc
import os
import weakref
from pathlib import Path

import numpy as np
import pytest

import eagerflow as tf
from eagerflow import keras
from eagerflow.keras import layers

X = np.linspace(-1, 1, 24, dtype="float32").reshape(8, 3)
VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"


class Net(keras.Model):
    def __init__(self):
        super().__init__()
        self.l1 = layers.Dense(4)
        self.stack = keras.Sequential([layers.Dropout(0.5), layers.Dense(3)])

    def call(self, x):
        return self.stack(self.l1(x))


class Lazy(tf.Module):
    def __init__(self):
        self.listed, self.w = [], None

    def __call__(self):
        if self.w is None:
            self.w = tf.Variable(0.0)
            self.listed.append(tf.Variable(0.0))
        return float(self.w), float(self.listed[0])


def training():
    data = tf.data.Dataset.from_tensor_slices(X).shuffle(8).repeat().batch(3)
    return tf.train.Checkpoint(
        net=Net(),
        optimizer=keras.optimizers.Adam(0.1),
        iterator=iter(data),
        noise=tf.random.Generator.from_non_deterministic_state(),
        step=tf.Variable(0),
    )


def train(run, steps):
    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            noisy = x + tf.random.normal(x.shape) + run.noise.normal(x.shape)
            loss = tf.reduce_mean((run.net(noisy, training=True) - x) ** 2)
        weights = run.net.trainable_variables
        run.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))

    for _ in range(steps):
        step(next(run.iterator))
        run.step.assign_add(1)


def test_a_loop_that_is_resumed_equals_one_that_never_stopped(same_weights):
    first = training()
    train(first, 4)
    path = first.save("run/ckpt")
    train(first, 4)

    tf.random.set_seed(99)
    second = training()
    status = second.restore(path)
    status.assert_existing_objects_matched()
    with pytest.raises(AssertionError, match="not used"):
        status.assert_consumed()
    train(second, 4)
    status.assert_consumed()
    same_weights(second.net, first.net)
    assert (int(second.step), second.save("run/ckpt")) == (8, "run/ckpt-2")


def test_keys_are_tensorflows():
    run = training()
    train(run, 1)
    run.save("run/ckpt")
    shapes = dict(tf.train.list_variables("run"))
    assert shapes["net/l1/kernel" + VALUE] == [3, 4]
    assert shapes["net/stack/layer_with_weights-0/bias" + VALUE] == [3]
    assert shapes["net/l1/bias/.OPTIMIZER_SLOT/optimizer/momentum" + VALUE] == [4]
    reader = tf.train.load_checkpoint("run/ckpt-1")
    assert reader.get_tensor("save_counter" + VALUE) == 1
    assert reader.get_variable_to_dtype_map()["step" + VALUE] == tf.int32
    with pytest.raises(tf.errors.NotFoundError):
        reader.get_tensor("missing")


def test_a_part_is_restored_and_the_rest_when_it_is_made():
    net = Net()
    net(X)
    path = tf.train.Checkpoint(net=net).save("ckpt")
    bias = tf.Variable(tf.ones(4))
    layer = tf.train.Checkpoint(bias=bias)
    tf.train.Checkpoint(net=tf.train.Checkpoint(l1=layer)).restore(path).expect_partial()
    assert not bias.numpy().any()
    layer.kernel = tf.Variable(tf.zeros((3, 4)))
    np.testing.assert_array_equal(layer.kernel, net.l1.kernel)


def test_a_module_that_makes_its_variables_late():
    module = Lazy()
    module()
    module.w.assign(1.0)
    module.listed[0].assign(2.0)
    path = tf.train.Checkpoint(module).write("ckpt")
    other = Lazy()
    status = tf.train.Checkpoint(other).read(path)
    assert other() == (1, 2)
    status.assert_consumed()


def test_containers_strings_and_a_variable_under_two_names():
    shared, text = tf.Variable(3.0), tf.Variable([["a", ""], ["é", "\0"]])
    path = tf.train.Checkpoint(a=[shared], b={"x/y.z": shared}, text=text).save("ckpt")
    other = tf.train.Checkpoint(b={"x/y.z": tf.Variable(0.0)}, text=tf.Variable([[""] * 2] * 2))
    other.restore(path).assert_consumed()
    assert float(other.b["x/y.z"]) == 3
    np.testing.assert_array_equal(other.text, text)
    with pytest.raises(ValueError, match="`step` must be"):
        tf.train.Checkpoint(step=3)


def test_weights_are_matched_whatever_layers_without_any_lie_between(same_weights):
    start = [keras.Input((3,)), layers.Dense(2)]
    source = keras.Sequential([*start, layers.Dropout(0.1), layers.Dense(1)])
    source.save_weights("w")
    target = keras.Sequential([keras.Input((3,)), layers.Dense(2), layers.Dense(1)])
    target.load_weights("w")
    same_weights(target, source)
    with pytest.raises(ValueError, match="nothing in"):
        target.load_weights(tf.train.Checkpoint(model=source).save("ckpt"))


def test_restoring_only_a_model_leaves_the_global_stream_alone():
    checkpoint = tf.train.Checkpoint(v=tf.Variable(1.0))
    path = checkpoint.save("ckpt")
    drawn = float(tf.random.normal(()))
    checkpoint.restore(path)
    assert float(tf.random.normal(())) != drawn


def test_an_optimizer_of_the_users_gets_its_state_when_it_builds():
    class Summing(keras.optimizers.Optimizer):
        def build(self, variables):
            super().build(variables)
            self.sums = [self.add_variable_from_reference(x) for x in variables]

        def update_step(self, gradient, variable, learning_rate):
            variable.assign_sub(self.sums[0].assign_add(gradient))

    runs = [tf.train.Checkpoint(v=tf.Variable(0.0), opt=Summing(learning_rate=1.0)) for _ in "ab"]
    runs[0].opt.apply_gradients([(tf.constant(1.0), runs[0].v)])
    runs[1].restore(runs[0].save("ckpt"))
    runs[1].opt.apply_gradients([(tf.constant(1.0), runs[1].v)])
    assert float(runs[1].v) == -3


def test_an_optimizer_that_awaits_a_member_is_freed():
    saved = keras.optimizers.SGD()
    saved.extra = tf.Variable(1.0)
    path = tf.train.Checkpoint(optimizer=saved).write("waiting")
    optimizer = keras.optimizers.SGD()
    tf.train.Checkpoint(optimizer=optimizer).read(path).expect_partial()
    reference = weakref.ref(optimizer)
    del optimizer
    gc.collect()
    assert reference() is None


def test_the_manager_keeps_the_last_ones_also_after_a_restart():
    checkpoint = tf.train.Checkpoint(v=tf.Variable(0))
    manager = tf.train.CheckpointManager(checkpoint, "run", max_to_keep=2)
    assert manager.restore_or_initialize() is None
    with pytest.raises(AssertionError):
        checkpoint.restore(manager.latest_checkpoint).assert_consumed()
    for _ in range(3):
        manager.save()
    os.rename("run", "moved")
    restarted = tf.train.CheckpointManager(tf.train.Checkpoint(), Path("moved"), max_to_keep=2)
    assert restarted.restore_or_initialize() == "moved/ckpt-3"
    restarted.save()
    assert restarted.checkpoints == ["moved/ckpt-3", "moved/ckpt-4"]
    stems = {name.partition(".")[0] for name in os.listdir("moved")}
    assert stems == {"checkpoint", "ckpt-3", "ckpt-4"}


def test_the_managers_interval_and_spared_checkpoints():
    step = tf.Variable(0)
    checkpoint = tf.train.Checkpoint(step=step)
    manager = tf.train.CheckpointManager(checkpoint, "run", 1, 1e-12, "c", step, 2)
    saved = [manager.save(step.assign_add(1)) for _ in range(4)]
    assert saved == ["run/c-1", None, "run/c-3", None]
    assert manager.checkpoints == ["run/c-3"]
    assert os.path.exists("run/c-1.index")


def test_one_of_tensorflows_says_how_to_convert_it():
    Path("checkpoint").write_bytes(b'model_checkpoint_path: "/elsewhere/ckpt-1"\r\n')
    Path("ckpt-1.index").write_bytes(b"\0" * 40 + bytes.fromhex("57fb808b247547db"))
    with pytest.raises(ValueError, match="To convert it"):
        tf.train.Checkpoint().restore(tf.train.latest_checkpoint("."))
    with pytest.raises(tf.errors.NotFoundError):
        tf.train.Checkpoint().restore("ckpt-2")


def test_a_saver_restores_a_session_that_was_not_initialized():
    v1 = tf.compat.v1

    def run(restore):
        with tf.Graph().as_default(), v1.Session() as session:
            w, step = v1.get_variable("w", [2]), v1.train.get_or_create_global_step()
            update = v1.train.AdamOptimizer(0.1).minimize(tf.reduce_sum(w**2), step)
            saver = v1.train.Saver(max_to_keep=1)
            if restore:
                saver.restore(session, tf.train.latest_checkpoint("run"))
            else:
                session.run(v1.global_variables_initializer())
                for _ in range(2):
                    session.run(update)
                    saver.save(session, "run/model", global_step=step)
            session.run(update)
            return session.run(w).tolist()

    assert run(restore=False) == run(restore=True)
    assert sorted(os.listdir("run")) == ["checkpoint", "model-2.index", "model-2.safetensors"]
    assert tf.train.load_variable("run", "w:0").shape == (2,)
