"""Fixed costs that users feel, in microseconds, as one JSON line.

python latency.py eagerflow|tf|torch|jax
"""

import importlib
import json
import sys
import time
import timeit

import numpy as np

small, big = (
    np.ones((4, 4), np.float32),
    np.random.default_rng(0).standard_normal((2048, 2048), np.float32),
)
row, table = np.ones((1, 64), np.float32), np.ones((20000, 32), np.float32)
imported_at = time.perf_counter()


def tf_cases(package):
    tf = importlib.import_module(package)
    a, b, w = tf.constant(small), tf.constant(big), tf.Variable(small)
    yield "import_and_first_op", (a + a).numpy()

    def gradient():
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.tanh(a @ w))
        return tape.gradient(loss, w)

    model = tf.keras.Sequential(
        [tf.keras.Input((64,)), tf.keras.layers.Dense(64, "relu"), tf.keras.layers.Dense(4)]
    )
    tiny, chain = (
        tf.function(lambda x: x * x + x),
        tf.function(lambda x: tf.tanh(x * x + x) * tf.sigmoid(x)),
    )
    rows = (
        tf.data.Dataset.from_tensor_slices(table)
        .map(lambda x: x * 2)
        .shuffle(1000)
        .batch(32)
        .prefetch(2)
    )
    yield "add_4x4", lambda: a + a
    yield "gradient_4x4", gradient
    yield "function_call_4x4", lambda: tiny(a)
    yield "predict_one_row", lambda: model.predict(row, verbose=0)
    yield "fused_chain_4m", lambda: chain(b)
    yield "matmul_2048", lambda: b @ b
    yield "pipeline_20k_rows", lambda: sum(1 for _ in rows)


def torch_cases():
    import torch

    a, b, w = torch.tensor(small), torch.tensor(big), torch.tensor(small, requires_grad=True)
    yield "import_and_first_op", (a + a).numpy()
    model = torch.nn.Sequential(
        torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 4)
    ).requires_grad_(False)
    chain = torch.compile(lambda x: torch.tanh(x * x + x) * torch.sigmoid(x))
    rows = torch.utils.data.DataLoader(
        torch.utils.data.TensorDataset(torch.tensor(table)), 32, shuffle=True
    )
    yield "add_4x4", lambda: a + a
    yield "gradient_4x4", lambda: torch.autograd.grad(torch.tanh(a @ w).sum(), w)
    yield "function_call_4x4", lambda: a * a + a
    yield "predict_one_row", lambda: model(torch.from_numpy(row)).numpy()
    yield "fused_chain_4m", lambda: chain(b)
    yield "matmul_2048", lambda: b @ b
    yield "pipeline_20k_rows", lambda: sum(1 for (x,) in rows if x * 2 is not None)


def jax_cases():
    import jax
    import jax.numpy as jnp

    a, b = jnp.array(small), jnp.array(big)
    yield "import_and_first_op", np.array(a + a)
    w1, w2 = b[:64, :64], b[:64, :4]
    gradient, tiny = (
        jax.jit(jax.grad(lambda w: jnp.tanh(a @ w).sum())),
        jax.jit(lambda x: x * x + x),
    )
    model = jax.jit(lambda x: jax.nn.relu(x @ w1 + w1[0]) @ w2 + w2[0])
    chain = jax.jit(lambda x: jnp.tanh(x * x + x) * jax.nn.sigmoid(x))
    yield "add_4x4", lambda: (a + a).block_until_ready()
    yield "gradient_4x4", lambda: gradient(a).block_until_ready()
    yield "function_call_4x4", lambda: tiny(a).block_until_ready()
    yield "predict_one_row", lambda: np.asarray(model(row))
    yield "fused_chain_4m", lambda: chain(b).block_until_ready()
    yield "matmul_2048", lambda: (b @ b).block_until_ready()


cases = {
    "eagerflow": tf_cases("eagerflow"),
    "tf": tf_cases("tensorflow"),
    "torch": torch_cases(),
    "jax": jax_cases(),
}
results = {}
for name, case in cases[sys.argv[1]]:
    if callable(case):
        case()
        calls, _ = timeit.Timer(case).autorange()
        seconds = sorted(timeit.repeat(case, number=calls, repeat=3))[1] / calls
    else:
        seconds = time.perf_counter() - imported_at
    results[name] = round(seconds * 1e6, 2)
print(json.dumps(results))
