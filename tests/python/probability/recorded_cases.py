"""Computations whose results in TensorFlow Probability are kept in recorded.json.

To record them again, run this file with TensorFlow Probability and TF_USE_LEGACY_KERAS=1.
"""

import json
from pathlib import Path

import numpy as np

RECORD = Path(__file__).with_name("recorded.json")
FUNCTIONS = ("log_prob", "prob", "cdf", "log_cdf", "survival_function")
STATISTICS = ("mean", "variance", "stddev", "mode", "entropy", "covariance")


def distributions(tfd, s):
    """Each distribution with values to evaluate it at. Different `s` give different parameters."""
    loc, scale = np.array([[0.5], [-1.0]]) * s, np.array([0.7, 2.0]) + s
    tril = np.array([[[1.0, 9.0], [0.5, s]], [[2.0, 0.0], [-s, 0.3]]])
    probs = np.array([[0.2, 0.3, 0.5], [0.6, 0.4 - s / 10, s / 10]])
    normal = tfd.Normal(loc, scale)
    vectors = tfd.MultivariateNormalTriL(loc, tril)
    return {
        "Normal": (normal, [[[-70.0]], [[0.3]]]),
        "Uniform": (tfd.Uniform(-scale, scale * 2), [[-2.0], [0.5]]),
        "Gamma": (tfd.Gamma(scale - 1, rate=scale), [[0.1], [4.0]]),
        "Gamma from log_rate": (tfd.Gamma(scale * 30, log_rate=scale), [9.0, 5.0]),
        "Deterministic": (tfd.Deterministic(scale, atol=np.float64(0.5)), [2.0, 2.0]),
        "Bernoulli": (tfd.Bernoulli(loc), [0, 1]),
        "Bernoulli from probs": (tfd.Bernoulli(probs=probs), [1, 0, 1]),
        "Categorical": (tfd.Categorical(scale), [0, 1, 1]),
        "Categorical from probs": (tfd.Categorical(probs=probs), [[2], [0]]),
        "Poisson": (tfd.Poisson(scale), [[0.0], [2.5], [7.0]]),
        "Poisson from log_rate": (tfd.Poisson(log_rate=scale), [-1.0, 18.0]),
        "MultivariateNormalDiag": (tfd.MultivariateNormalDiag(tril[0], -scale), [0.1, 0.2]),
        "MultivariateNormalDiag of loc": (tfd.MultivariateNormalDiag(scale), [0.1, 0.2]),
        "MultivariateNormalTriL": (vectors, [[[0.1, 0.2]], [[1.0, -1.0]]]),
        "MultivariateNormalFullCovariance": (
            tfd.MultivariateNormalFullCovariance(scale, tril[1] @ tril[1].T),
            [[0.1, 0.2], [1.0, 3.0], [2.0, 2.0]],
        ),
        "Independent": (tfd.Independent(normal, 1), [0.1, 0.2]),
        "Sample": (tfd.Sample(tfd.Normal(scale, scale), 3), [[[0.1, 0.2, 3.0]], [[1.0, 2.0, 3.0]]]),
        "Sample of vectors": (tfd.Sample(vectors, 2), [[0.1, 0.2], [1.0, 2.0]]),
        "MixtureSameFamily": (tfd.MixtureSameFamily(tfd.Categorical(scale), normal), [[0.1], [2]]),
        "MixtureSameFamily of vectors": (
            tfd.MixtureSameFamily(tfd.Categorical(scale), vectors),
            [[0.1, 0.2], [1.0, 2.0]],
        ),
    }


def describe(tfd, name):
    """Everything that one distribution implements."""
    (distribution, values), (other, _) = distributions(tfd, 1)[name], distributions(tfd, 2)[name]
    calls = {method: (np.array(values),) for method in FUNCTIONS} | dict.fromkeys(STATISTICS, ())
    results = {
        "batch_shape": distribution.batch_shape.as_list(),
        "event_shape": distribution.event_shape.as_list(),
        "sample_shape": distribution.sample([3, 1]).shape.as_list(),
    }
    for method, arguments in (calls | {"kl_divergence": (other,)}).items():
        try:
            results[method] = getattr(distribution, method)(*arguments).numpy()
        except NotImplementedError:
            continue
    return results


def mean_gradients(tf, layer, shape, draws):
    """Of a loss that is not quadratic, over the layer's noise."""
    rng = np.random.default_rng(0)
    x = tf.constant(rng.normal(size=shape), tf.float32)
    layer(x)
    layer.set_weights([rng.normal(size=weight.shape) * 0.5 for weight in layer.weights])

    @tf.function
    def gradients():
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.softplus(layer(x))) + 0.01 * tf.add_n(layer.losses)
        return tf.concat([tf.reshape(g, [-1]) for g in tape.gradient(loss, layer.weights)], 0)

    samples = np.array([gradients().numpy() for _ in range(draws)], "float64")
    return {"mean": samples.mean(0), "deviation": samples.std(0)}


def noisy_layers(layers):
    return {
        "DenseFlipout": (layers.DenseFlipout(2), (8, 3)),
        "DenseReparameterization": (layers.DenseReparameterization(2), (8, 3)),
        "DenseLocalReparameterization": (layers.DenseLocalReparameterization(2), (8, 3)),
        "Conv2DFlipout": (layers.Convolution2DFlipout(2, (2, 1), padding="same"), (4, 3, 3, 2)),
        "Conv1DReparameterization": (layers.Convolution1DReparameterization(2, 2), (4, 3, 2)),
    }


def layer_outputs(layers):
    parameters = np.linspace(-1, 1, 18, dtype="float32").reshape(2, 9)
    return {
        "IndependentNormal": layers.IndependentNormal([2, 2])(parameters[:, :8]).stddev(),
        "IndependentBernoulli": layers.IndependentBernoulli(9)(parameters).entropy(),
        "MultivariateNormalTriL": layers.MultivariateNormalTriL(3)(parameters).covariance(),
    }


def _as_json(results):
    def rounded(value):
        return np.vectorize(lambda x: float(f"{x:.9g}"), otypes=[float])(value).tolist()

    return json.dumps({key: rounded(value) for key, value in results.items()})


if __name__ == "__main__":
    import tensorflow as tf
    import tensorflow_probability as tfp

    tf.random.set_seed(0)
    record = {
        name: describe(tfp.distributions, name) for name in distributions(tfp.distributions, 1)
    }
    for name, (layer, shape) in noisy_layers(tfp.layers).items():
        record[name] = mean_gradients(tf, layer, shape, 8000)
    record["outputs"] = layer_outputs(tfp.layers)
    lines = [f"{json.dumps(name)}: {_as_json(results)}" for name, results in record.items()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
