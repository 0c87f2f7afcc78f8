"""Five workloads of workloads_tf.py in hand-written JAX, the whole step under one jit.

python workloads_jax.py WORKLOAD [jit] [SCALE]
"""

import functools
import json
import statistics
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax

scale = 1
rng = np.random.default_rng(0)


def n(size):
    return max(1, round(size * scale))


def normal(*shape):
    return rng.standard_normal(shape, dtype=np.float32)


def layer(*shape):
    return normal(*shape) / np.float32(np.sqrt(np.prod(shape[:-1]))), np.zeros(
        shape[-1], np.float32
    )


def dense(p, x):
    return x @ p[0] + p[1]


def conv(w, x, stride=1, padding="SAME"):
    return lax.conv_general_dilated(
        x, w, (stride, stride), padding, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def pool(x):
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")


def drop(key, x, rate, training):
    if not training:
        return x
    return jnp.where(jax.random.bernoulli(key, 1 - rate, x.shape), x / (1 - rate), 0)


def norm(p, x, training):
    if training:
        x = (x - x.mean((0, 1, 2))) * lax.rsqrt(x.var((0, 1, 2)) + 1e-3)
    return x * p[0] + p[1]


def tiny_mlp(p, k, x, training):
    x = dense(p[0], x)
    for i in (1, 2, 3):
        x = drop(k[i], dense(p[i], x), 0.2, training)
    return dense(p[4], x)


def wide_mlp(p, k, x, training):
    for i in (0, 1):
        x = drop(k[i], jax.nn.relu(dense(p[i], x)), 0.2, training)
    return dense(p[2], x)


def convnet(p, k, x, training):
    for w, b in p[:2]:
        x = pool(jax.nn.relu(conv(w, x, 1, "VALID") + b))
    return dense(p[2], drop(k[0], x.reshape(len(x), -1), 0.5, training))


def face_cnn(p, k, x, training):
    def act(t):
        return jax.nn.leaky_relu(t, 0.2)

    x = act(pool(norm(p[7], act(conv(p[0][0], x, 2) + p[0][1]), training)))
    x = pool(act(norm(p[8], conv(p[1][0], x, 2) + p[1][1], training)))
    x = drop(k[0], act(conv(p[2][0], x, 2) + p[2][1]), 0.45, training).reshape(len(x), -1)
    for i in (3, 4, 5):
        x = drop(k[i], dense(p[i], x), 0.45, training)
    return dense(p[6], x)


def flipout_cnn(p, k, x, training):
    for i, (mean, bias, rho) in enumerate(p):
        apply = conv if i == 0 else lambda w, t: t @ w
        sigma = jax.nn.softplus(rho)
        lead = (len(x),) + (1,) * (x.ndim - 2)
        s_in = jax.random.rademacher(k[3 * i], lead + x.shape[-1:], jnp.float32)
        s_out = jax.random.rademacher(k[3 * i + 1], lead + bias.shape, jnp.float32)
        x = (
            apply(mean, x)
            + apply(sigma * jax.random.normal(k[3 * i + 2], rho.shape), x * s_in) * s_out
            + bias
        )
        x = jax.nn.relu(x).reshape(len(x), -1) if i < 2 else x
    return x


def loss_of(p, forward, k, x, y):
    output = forward(p, k, x, training=True)
    if forward is tiny_mlp:
        return jnp.mean((output - y[:, None]) ** 2)
    loss = optax.softmax_cross_entropy_with_integer_labels(output, y).mean()
    if forward is flipout_cnn:
        for mean, _, rho in p:
            sigma = jax.nn.softplus(rho)
            loss += jnp.sum(0.5 * (sigma**2 + mean**2 - 1) - jnp.log(sigma))
    return loss


def layers(*shapes):
    return [layer(*shape) for shape in shapes]


def first_weights(name):
    if name == "tiny_mlp":
        return layers((32, n(10)), *[(n(10), n(10))] * 3, (n(10), 1))
    if name == "wide_mlp":
        return layers((784, n(512)), (n(512), n(512)), (n(512), 10))
    if name == "convnet":
        return layers((3, 3, 1, n(32)), (3, 3, n(32), n(64)), (25 * n(64), 10))
    if name == "face_cnn":
        return (
            layers((5, 5, 1, n(32)), (5, 5, n(32), n(64)), (5, 5, n(64), n(128)))
            + layers((4 * n(128), n(128)), (n(128), n(512)), (n(512), n(256)), (n(256), 7))
            + [(np.ones(c, np.float32), np.zeros(c, np.float32)) for c in (n(32), n(64))]
        )
    return [(w, b, w - 3) for w, b in layers((5, 5, 1, n(6)), (784 * n(6), n(84)), (n(84), 10))]


WORKLOADS = {  # model, sample shape, classes, batch size, steps
    "tiny_mlp": (tiny_mlp, (32,), 2, 32, 2000),
    "wide_mlp": (wide_mlp, (784,), 10, 128, 200),
    "convnet": (convnet, (28, 28, 1), 10, 128, 50),
    "face_cnn": (face_cnn, (48, 48, 1), 7, 50, 100),
    "flipout_cnn": (flipout_cnn, (28, 28, 1), 10, 128, 60),
}


def build(name, rows):
    forward, sample, classes, _, _ = WORKLOADS[name]
    labels = rng.integers(0, classes, rows, dtype=np.int32)
    return forward, first_weights(name), normal(rows, *sample), labels


def first_key():
    return jax.random.key(0, impl="rbg")


def trainer(forward, weights):
    """A step from one state to the next, and the first state. A state ends with the last loss."""
    adam = optax.adam(1e-3)

    @functools.partial(jax.jit, donate_argnums=0)
    def step(state, xb, yb):
        p, moments, key, _ = state
        keys = jax.random.split(key, 10)
        loss, grads = jax.value_and_grad(loss_of)(p, forward, keys, xb, yb)
        updates, moments = adam.update(grads, moments)
        return optax.apply_updates(p, updates), moments, keys[9], loss

    return step, jax.device_put((weights, adam.init(weights), first_key(), jnp.zeros(())))


def main(name, mode="jit"):
    *_, batch, steps = WORKLOADS[name]
    batch = n(batch)
    forward, weights, x, y = build(name, batch * steps)
    step, state = trainer(forward, weights)
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        for rows in rng.permutation(len(x)).reshape(steps, batch):
            state = step(state, x[rows], y[rows])
        loss = state[-1].block_until_ready()
        seconds.append(time.perf_counter() - start)
    print(
        json.dumps(
            {
                "workload": name,
                "mode": mode,
                "ms_per_step": round(statistics.median(seconds[1:]) / steps * 1e3, 4),
                "first_epoch_s": round(seconds[0], 2),
                "loss": round(float(loss), 4),
            }
        )
    )


if __name__ == "__main__":
    scale = float(sys.argv[3]) if len(sys.argv) > 3 else 1
    main(*sys.argv[1:3])
