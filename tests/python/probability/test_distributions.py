import copy
import json
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from probability import recorded_cases

import eagerflow as tf
import eagerflow.probability as tfp

tfd = tfp.distributions
RECORDED = json.loads(recorded_cases.RECORD.read_text())
NAMES = list(recorded_cases.distributions(tfd, 1))


@pytest.fixture(autouse=True)
def seed():
    tf.random.set_seed(0)


@pytest.mark.parametrize("name", NAMES)
def test_results_are_those_of_tensorflow_probability(name):
    results = recorded_cases.describe(tfd, name)
    for method, expected in RECORDED[name].items():
        assert np.shape(results[method]) == np.shape(expected), method
        assert_allclose(results[method], expected, rtol=1e-5, atol=1e-12, err_msg=method)


@pytest.mark.parametrize("name", NAMES)
def test_samples_have_the_stated_moments(name):
    distribution, _ = recorded_cases.distributions(tfd, 1)[name]
    samples = distribution.sample(20000)
    assert samples.dtype == distribution.dtype
    errors = np.abs(samples.numpy().mean(0) - distribution.mean())
    assert (errors <= 0.03 * distribution.stddev().numpy() + 1e-9).all()
    assert_allclose(samples.numpy().var(0), distribution.variance(), rtol=0.08, atol=1e-9)


def test_normal_against_closed_forms():
    normal = tfd.Normal(1, 2)
    assert normal.dtype == tf.float32
    assert_allclose(normal.prob(2), math.exp(-1 / 8) / math.sqrt(8 * math.pi), 1e-6)
    assert_allclose(normal.quantile(normal.cdf([-3.0, 2.0])), [-3, 2], 1e-5)
    assert_allclose(normal.log_cdf(-39), -203.917155, 1e-6)
    assert_allclose(tfd.kl_divergence(normal, tfd.Normal(0, 1)), 2 - math.log(2), 1e-6)
    assert tfd.kl_divergence(normal, tfd.Normal(0, tf.ones(3))).shape == (3,)
    assert_allclose(normal.cross_entropy(normal), normal.entropy())


def test_certain_outcomes_give_no_nan():
    assert_array_equal(tfd.Bernoulli(probs=[0, 1]).log_prob([0, 0]), [0, -np.inf])
    assert_array_equal(tfd.Bernoulli(probs=[0, 1]).entropy(), [0, 0])
    certain = tfd.Categorical(probs=[0, 1])
    assert_array_equal(certain.log_prob([0, 1]), [-np.inf, 0])
    assert certain.entropy() == 0
    assert_allclose(certain.kl_divergence(tfd.Categorical([0, 0])), math.log(2))
    assert_array_equal(certain.sample(50), np.ones(50))
    assert_array_equal(tfd.Poisson(0).prob([0, 1]), [1, 0])


def test_variables_are_read_on_each_use():
    loc, raw = tf.Variable(1.0), tf.Variable(0.0)
    joint = tfd.Sample(tfd.Normal(loc, tfp.util.DeferredTensor(raw, tf.exp)), 2)
    assert {id(variable) for variable in joint.trainable_variables} == {id(loc), id(raw)}
    loc.assign(3.0)
    raw.assign(math.log(2))
    assert_allclose([joint.mean(), joint.stddev()], [[3, 3], [2, 2]], 1e-6)
    assert_allclose(joint.distribution.scale * 2, 4, 1e-6)
    with tf.GradientTape() as tape:
        log_prob = joint.log_prob([5.0, 7.0])
    assert_allclose(tape.gradient(log_prob, [loc, raw]), [1.5, 3], 1e-5)


@pytest.mark.parametrize(
    ("make", "slope"),
    [
        (lambda v: tfd.Normal(0, v), 4),
        (lambda v: tfd.Uniform(0, v), 4 / 3),
        (lambda v: tfd.Gamma(v, 1), 5),
        (lambda v: tfd.Gamma(1, v), -0.5),
        (lambda v: tfd.MultivariateNormalFullCovariance(None, [[v]]), 1),
    ],
)
def test_reparameterized_gradients_of_the_second_moment(make, slope):
    variable = tf.Variable(2.0)
    with tf.GradientTape() as tape:
        distribution = make(variable)
        moment = tf.reduce_mean(distribution.sample(40000) ** 2)
    assert distribution.reparameterization_type == tfd.FULLY_REPARAMETERIZED
    assert_allclose(tape.gradient(moment, variable), slope, rtol=0.04)


def test_seeds():
    normal = tfd.Normal(0, 1)
    assert normal.sample(seed=[1, 2]) == normal.sample(seed=tf.constant([1, 2]))
    first, second = normal.sample(seed=3), normal.sample(seed=3)
    tf.random.set_seed(0)
    assert second != first == normal.sample(seed=3)


def test_a_mixture_draws_independently_over_a_broadcast_batch():
    components = tfd.Normal([[[0.0, 10.0]], [[20.0, 30.0]]], 1)
    mixture = tfd.MixtureSameFamily(tfd.Categorical(tf.zeros([3, 2])), components)
    samples = mixture.sample(4000).numpy()
    assert_allclose(samples.mean(0), [[5] * 3, [25] * 3], atol=0.3)
    assert_allclose(np.corrcoef(samples.reshape(-1, 6).T), np.eye(6), atol=0.06)


@pytest.mark.parametrize(
    "make",
    [
        lambda x: tfd.Normal(x, tf.exp(x)),
        lambda x: tfd.Independent(tfd.Bernoulli(x), 1),
        lambda x: tfd.Categorical(x),
        lambda x: tfd.Gamma(tf.exp(x), 1),
        lambda x: tfd.Sample(tfd.Poisson(log_rate=x), 2),
        lambda x: tfd.MultivariateNormalTriL(x, tf.linalg.diag(tf.exp(x))),
        lambda x: tfd.MixtureSameFamily(tfd.Categorical(x), tfd.Normal(x, 1)),
    ],
)
def test_a_graph_with_an_unknown_batch_size(make):
    def run(x):
        distribution = make(x)
        return distribution.log_prob(distribution.sample(2, seed=[1, 2])), distribution.mean()

    traced = tf.function(run).get_concrete_function(tf.TensorSpec([None, 3]))
    x = tf.random.normal([4, 3])
    for actual, expected in zip(traced(x), run(x), strict=True):
        assert_allclose(actual, expected, rtol=1e-5)


class Exponential(tfd.Distribution):
    def __init__(self, rate, name="Exponential"):
        parameters = dict(locals())
        self.rate = tf.convert_to_tensor(rate)
        super().__init__(tf.float32, tfd.FULLY_REPARAMETERIZED, False, True, parameters, name=name)

    def _batch_shape(self):
        return self.rate.shape

    def _sample_n(self, n, seed=None):
        return -tf.math.log1p(-tf.random.uniform([n, *self.rate.shape], seed=seed)) / self.rate

    def _log_prob(self, x):
        return tf.math.log(self.rate) - self.rate * x

    def _stddev(self):
        return 1 / self.rate


@tfd.RegisterKL(Exponential, Exponential)
def exponential_divergence(a, b, name=None):
    return tf.math.log(a.rate / b.rate) + b.rate / a.rate - 1


def test_a_subclass_works_alone_and_inside_built_in_distributions():
    base = Exponential([1.0, 2.0])
    assert base.sample([4, 3], seed=1).shape == (4, 3, 2)
    assert_allclose([base.prob(0), base.variance()], [[1, 2], [1, 0.25]])
    joint, other = tfd.Independent(base, 1), tfd.Independent(base.copy(rate=[2.0, 1.0]), 1)
    assert (joint.event_shape, joint.sample().shape) == ((2,), (2,))
    assert_allclose(joint.log_prob([1, 1]), math.log(2) - 3, 1e-6)
    assert_allclose(tfd.kl_divergence(joint, other), 0.5, 1e-6)
    with pytest.raises(NotImplementedError, match="mean is not implemented for Exponential"):
        joint.mean()
    with pytest.raises(ValueError, match="registered already"):
        tfd.RegisterKL(Exponential, Exponential)(exponential_divergence)


def test_a_subclass_of_a_built_in_may_call_super():
    class Shifted(tfd.Normal):
        def _mean(self):
            return super()._mean() + 1

        def log_prob(self, value):
            return super().log_prob(value - 1)

    joint = tfd.Sample(Shifted(0, 1), 2)
    assert_array_equal(joint.mean(), [1, 1])
    assert_allclose(joint.log_prob([1, 1]), -math.log(2 * math.pi), 1e-6)


def test_copies():
    original = tfd.Independent(tfd.Bernoulli(probs=[0.25, 0.5], dtype=tf.int64), 1)
    for other in (original.copy(), copy.deepcopy(original), pickle.loads(pickle.dumps(original))):
        assert other.dtype == tf.int64
        assert_array_equal(other.mean(), [0.25, 0.5])


@pytest.mark.parametrize(
    ("run", "error", "words"),
    [
        (lambda: tfd.Normal([0, 1], [1, 2, 3]), ValueError, "Normal"),
        (lambda: tfd.Normal(np.zeros(1), tf.ones(1)), TypeError, "share a dtype"),
        (lambda: tfd.Normal("a", 1), TypeError, "expected numbers"),
        (lambda: tfd.Normal(0, 1).sample(-1), tf.errors.InvalidArgumentError, "negative"),
        (lambda: tfd.Normal(0, -1, True), tf.errors.InvalidArgumentError, "positive"),
        (lambda: setattr(tfd.Normal(0, 1), "loc", 1), AttributeError, "setter|set attribute"),
        (lambda: tfd.Bernoulli(), ValueError, "exactly one"),
        (lambda: tfd.Categorical(1.0), ValueError, "classes"),
        (lambda: tfd.Categorical([0, 0]).prob(2), tf.errors.InvalidArgumentError, "2"),
        (lambda: tfd.Poisson(1, validate_args=True).prob(0.5), tf.errors.OpError, "count"),
        (lambda: tfd.Gamma(0.5, 1, allow_nan_stats=False).mode(), tf.errors.OpError, "mode"),
        (lambda: tfd.Independent(tfd.Normal(0, 1), 1), ValueError, "batch shape"),
        (lambda: tfd.Independent(3, 1), TypeError, "expected a distribution"),
        (lambda: tfd.MultivariateNormalDiag([0, 0], [1, 1, 1]), ValueError, "does not fit"),
        (lambda: tfd.MultivariateNormalTriL(None, tf.ones([2, 3])), ValueError, "square"),
        (lambda: tfd.Normal(0, 1).kl_divergence(tfd.Uniform()), NotImplementedError, "Uniform"),
    ],
)
def test_errors(run, error, words):
    with pytest.raises(error, match=words):
        run()


def test_validation_follows_a_variable():
    scale = tf.Variable(1.0)
    normal = tfd.Normal(0, scale, validate_args=True)
    traced = tf.function(normal.entropy).get_concrete_function()
    scale.assign(-1.0)
    for run in (normal.sample, traced):
        with pytest.raises(tf.errors.InvalidArgumentError, match="must be positive"):
            run()
