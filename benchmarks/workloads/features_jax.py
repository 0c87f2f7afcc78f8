"""What the cases of features.ini use in JAX's API. Every case runs under `jit`."""

# ruff: noqa: F401
import jax
import jax.numpy as jnp
import optax
import workloads_jax
from jax import lax
from jax.experimental.sparse import BCOO
from jax.scipy import stats
from jax.scipy.linalg import solve_triangular

tensor = jnp.array


def set_dtype(name):
    jax.config.update("jax_enable_x64", name == "float64")


def chain(x):
    return jnp.tanh(x * x + x)


def slope(function, x):
    return jax.grad(lambda x: function(x).sum())(x)


def convolve(x, filters, stride):
    return workloads_jax.conv(filters, x, stride)


def pool(x, start, combine):
    return lax.reduce_window(x, start, combine, (1, 3, 3, 1), (1, 2, 2, 1), "VALID")


def resize(images, height, width, method):
    return jax.image.resize(images, (len(images), height, width, 3), method, antialias=False)


def op(function, inputs):
    function = jax.jit(function)
    if isinstance(function(*inputs), jax.Array):
        return lambda: function(*inputs).block_until_ready()
    return lambda: jax.block_until_ready(function(*inputs))


compiled = op


def loss(loss, labels, predictions):
    return op(jax.value_and_grad(lambda x, y: loss(x, y).mean()), [predictions, labels])


def stepping(step, state, *inputs):
    """Each call gives the last one's state to `step`, which may reuse its memory."""
    states = [jax.tree.map(jnp.copy, state)]
    return lambda: states.append(jax.block_until_ready(step(states.pop(), *inputs)))


def optimizer(optimizer, *values):
    def step(state, gradients):
        updates, moments = optimizer.update(gradients, state[1], state[0])
        return optax.apply_updates(state[0], updates), moments

    return stepping(jax.jit(step, donate_argnums=0), (values, optimizer.init(values)), values)


def workload(name, batch):
    forward, weights, x, y = workloads_jax.build(name, batch)
    weights, x = jax.tree.map(lambda values: jnp.array(values, float), (weights, x))
    return forward, weights, x, jnp.array(y)


def inference(name, batch):
    forward, weights, x, _ = workload(name, batch)
    inputs = [weights, jax.random.split(workloads_jax.first_key(), 10), x]
    return op(lambda *inputs: forward(*inputs, training=False), inputs)


def training(name, batch):
    forward, weights, x, y = workload(name, batch)
    return stepping(*workloads_jax.trainer(forward, weights), x, y)
