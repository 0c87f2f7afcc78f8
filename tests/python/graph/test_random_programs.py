"""Immediate execution, a first run, a replayed plan and a concrete function always agree."""

import os
import random

import numpy as np
import pytest

import eagerflow as tf
from eagerflow import _core

PROGRAMS = int(os.environ.get("EAGERFLOW_RANDOM_PROGRAMS", "60"))
SMOOTH = [tf.tanh, tf.sigmoid, tf.sin, tf.negative, tf.identity, tf.nn.softplus, tf.nn.softmax]
KINKED = [tf.nn.relu, tf.abs, tf.stop_gradient, lambda x: tf.clip_by_value(x, -0.5, 0.5)]
BINARY = [tf.add, tf.subtract, tf.multiply, lambda a, b: a / (b * b + 1), lambda a, b: a * b + a]


class Program:
    """A seeded sequence of ops on tensors of shape (batch, width). It is the same on every call."""

    def __init__(self, seed, width, may_read):
        self.seed, self.width, self.may_read = seed, width, may_read
        values = np.random.default_rng(seed)
        shapes = [(width, width), (width,), (width,), (), (3, 3, 4, 4)]
        self.variables = [tf.Variable(values.normal(0, 0.2, s).astype("float32")) for s in shapes]
        self.kernel, self.bias, self.moving, self.gain, self.filters = self.variables
        self.optimizer = tf.keras.optimizers.SGD(0.002, momentum=0.5)

    def __call__(self, x, scalar):
        self.choices = random.Random(self.seed)
        self.scalar, self.pool, self.results = scalar, [x], []
        for _ in range(self.choices.randint(1, 3)):
            with tf.GradientTape() as tape:
                tape.watch(x)
                for _ in range(self.choices.randint(2, 10)):
                    self.pool.append(self.choices.choice(self.OPS)(self, self.pick()))
                loss = tf.reduce_mean(tf.reduce_sum(self.pool[-1] * self.pick(), 1))
            if self.choices.random() < 0.8:
                self.descend(tape.gradient(loss, [x, *self.variables]))
            self.results.append(loss)
        results = self.results + [self.pick() for _ in range(self.choices.randint(0, 2))]
        # A tensor that is still held is an output of the plan, and so escapes fusion.
        self.pool = self.results = None
        return results

    def pick(self):
        return self.pool[-1] if self.choices.random() < 0.6 else self.choices.choice(self.pool)

    def descend(self, gradients):
        if gradients[0] is not None:
            self.pool.append(tf.tanh(gradients[0]))
        pairs = [(g, v) for g, v in zip(gradients[1:], self.variables) if g is not None]
        if pairs and self.choices.random() < 0.5:
            self.optimizer.apply_gradients(pairs)
            return
        for gradient, variable in pairs:
            variable.assign_sub(0.01 * tf.tanh(gradient))

    def unary(self, x):
        return self.choices.choice(SMOOTH + KINKED)(x)

    def binary(self, x):
        other = self.choices.choice([self.pick(), self.pick(), self.bias, self.gain, self.scalar])
        return self.choices.choice(BINARY)(x, other)

    def select(self, x):
        return tf.where(self.pool[0] > self.scalar, x, self.pick())

    def dense(self, x):
        return tf.tanh(
            tf.matmul(x, self.kernel, transpose_b=self.choices.random() < 0.3) + self.bias
        )

    def convolve(self, x):
        images = tf.reshape(x, [-1, 2, self.width // 8, 4])
        features = tf.nn.relu(tf.nn.conv2d(images, self.filters, 1, "SAME"))
        return tf.reshape(tf.nn.avg_pool2d(features, 2, 1, "SAME"), tf.shape(x))

    def pool_and_stretch(self, x):
        images = tf.reshape(x, [-1, 2, self.width // 8, 4])
        pooled = tf.nn.max_pool2d(images, [2, 1], [2, 1], "VALID")
        return tf.tile(tf.reshape(pooled, [-1, self.width // 2]), [1, 2])

    def normalize(self, x):
        mean, variance = tf.nn.moments(x, self.choices.choice([[0], [1]]), keepdims=True)
        return tf.nn.batch_normalization(x, mean, variance, self.bias, self.moving, 0.1)

    def classify(self, x):
        labels = tf.range(tf.shape(x)[0]) % self.width
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x)
        return self.pick() * tf.tanh(losses)[:, None]

    def center(self, x):
        return x - tf.reduce_mean(x, self.choices.choice([0, 1, None]), keepdims=True)

    def rearrange(self, x):
        return self.choices.choice(
            [
                lambda: tf.concat([x[:, 3:], self.pick()[:, :3]], 1),
                lambda: x[::-1],
                lambda: tf.transpose(tf.transpose(x) * 0.5),
                lambda: tf.gather(x, tf.range(tf.shape(x)[0]) // 2),
                lambda: tf.cast(tf.cast(x, tf.float64) * 0.5, tf.float32),
            ]
        )()

    def draw(self, x):
        if self.choices.random() < 0.5:
            return tf.nn.dropout(x, 0.25)
        return x + self.choices.choice([tf.random.normal, tf.random.uniform])(tf.shape(x))

    def write(self, x):
        before = self.moving * 1 if self.choices.random() < 0.5 else self.moving.read_value()
        self.moving.assign(0.9 * self.moving + 0.1 * tf.reduce_mean(tf.tanh(x), 0))
        return x + before - self.moving

    def branch(self, x):
        return tf.cond(
            tf.constant(0.5) < self.scalar, lambda: x * self.gain, lambda: tf.sin(x + self.gain)
        )

    def read(self, x):
        total = tf.reduce_sum(tf.abs(x))
        if self.may_read:
            assert np.isfinite(total.numpy())
        self.results.append(total)
        return x

    OPS = [unary, unary, binary, binary, binary, dense, dense, select, convolve, center]
    OPS += [rearrange, draw, write, branch, read, pool_and_stretch, normalize, classify]


def assert_agree(actual, expected, what):
    assert len(actual) == len(expected), what
    for position, (got, wanted) in enumerate(zip(actual, expected)):
        got, wanted = got.numpy(), wanted.numpy()
        assert got.shape == wanted.shape, (what, position)
        scale = max(1.0, np.abs(wanted).max())
        # Rounding may carry a rare element across a kink, which changes its gradient.
        far = np.count_nonzero(~(np.abs(got - wanted) <= 1e-3 * scale))
        assert far <= wanted.size // 5000, (what, position, far, np.abs(got - wanted).max())


@pytest.mark.filterwarnings("ignore:the gradient for")
@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_every_way_of_running_agrees(seed):
    large = seed % 3 == 0
    width = 64 if large else 8
    usual, other = (1601, 1900) if large else (5, 1)
    immediate, stepped, frozen = (Program(seed, width, reads) for reads in (True, True, False))
    specs = tf.TensorSpec([None, width]), tf.TensorSpec([])
    ways = {
        "function": (stepped, tf.function(stepped)),
        "concrete function": (frozen, tf.function(frozen).get_concrete_function(*specs)),
    }
    values = np.random.default_rng(seed)
    replayed = _core.plans_replayed()
    for call, batch in enumerate([usual, usual, usual, usual, other, usual]):
        x = tf.constant(values.normal(size=(batch, width)), tf.float32)
        scalar = float(values.uniform(0.55, 1) if call < 4 else values.uniform(-1, 1))
        start = [variable.read_value() for variable in immediate.variables]
        tf.random.set_seed(call)
        expected = immediate(x, scalar)
        for name, (program, run) in ways.items():
            for variable, value in zip(program.variables, start):
                variable.assign(value.numpy())
            tf.random.set_seed(call)
            assert_agree(run(x, scalar), expected, (name, call, "results"))
            assert_agree(program.variables, immediate.variables, (name, call, "variables"))
    assert _core.plans_replayed() > replayed
