import gc
import json
import sys
import warnings
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from probability import recorded_cases

import eagerflow as tf
import eagerflow.probability as tfp

tfd, layers, keras = tfp.distributions, tfp.layers, tf.keras
RECORDED = json.loads(recorded_cases.RECORD.read_text())
DENSE = (layers.DenseFlipout, layers.DenseReparameterization, layers.DenseLocalReparameterization)


@pytest.fixture(autouse=True)
def seed():
    tf.random.set_seed(0)


def loc_and_scale(layer):
    loc, raw = (np.float64(weight) for weight in layer.get_weights()[:2])
    return loc, np.logaddexp(0, raw)


def closed_form_divergence(layer):
    loc, scale = loc_and_scale(layer)
    return np.sum((loc**2 + scale**2 - 1) / 2 - np.log(scale))


def check_moments(layer, x, product):
    layer(x)
    layer.set_weights([tf.random.normal(weight.shape) for weight in layer.weights])
    step = tf.function(layer)
    samples = np.array([step(x) for _ in range(4000)])
    loc, scale = (np.float32(value) for value in loc_and_scale(layer))
    variance = np.array(product(x**2, scale**2, 0))
    mean = product(x, loc, layer.get_weights()[2])
    assert (np.abs(samples.mean(0) - mean) < 0.07 * np.sqrt(variance)).all()
    assert_allclose(samples.var(0), variance, rtol=0.12)
    layer(x)
    assert_allclose(layer.losses, [closed_form_divergence(layer)], rtol=1e-5)


@pytest.mark.parametrize("kind", DENSE)
def test_dense_mean_variance_and_divergence(kind):
    check_moments(kind(3), tf.random.normal([2, 2, 4]), lambda x, kernel, bias: x @ kernel + bias)


@pytest.mark.parametrize("estimator", ["Flipout", "Reparameterization"])
@pytest.mark.parametrize(
    ("rank", "data_format"), [(1, "channels_last"), (2, "channels_first"), (3, "channels_last")]
)
def test_convolution_mean_variance_and_divergence(estimator, rank, data_format):
    window = {"kernel_size": 2, "strides": 2, "padding": "same", "data_format": data_format}
    plain = getattr(keras.layers, f"Conv{rank}D")(2, **window)
    x = tf.random.normal([2] + [3] * (rank + 1))
    plain(x)

    def product(x, kernel, bias):
        plain.set_weights([kernel, np.zeros(2) + bias])
        return plain(x)

    check_moments(getattr(layers, f"Convolution{rank}D{estimator}")(2, **window), x, product)


@pytest.mark.parametrize(("kind", "correlation"), list(zip(DENSE, (0, 1, 0), strict=True)))
def test_correlation_between_equal_examples(kind, correlation):
    step = tf.function(kind(1))
    samples = np.array([step(tf.ones([2, 5]))[:, 0] for _ in range(2000)])
    assert abs(np.corrcoef(samples.T)[0, 1] - correlation) < 0.08


@pytest.mark.parametrize("name", list(recorded_cases.noisy_layers(layers)))
def test_gradients_are_those_of_tensorflow_probability_in_distribution(name):
    ours = recorded_cases.mean_gradients(tf, *recorded_cases.noisy_layers(layers)[name], 4000)
    deviation = np.array(RECORDED[name]["deviation"])
    assert (np.abs(ours["mean"] - RECORDED[name]["mean"]) < 0.08 * deviation).all()
    assert_allclose(ours["deviation"], deviation, rtol=0.1)


def test_output_layers_read_parameters_as_tensorflow_probability_does():
    for name, result in recorded_cases.layer_outputs(layers).items():
        assert_allclose(result, RECORDED["outputs"][name], rtol=1e-5, atol=1e-7)


def test_defaults():
    layer = layers.DenseFlipout(50)
    layer.build((None, 60))
    assert [weight.name for weight in layer.weights] == [
        "kernel_posterior_loc",
        "kernel_posterior_untransformed_scale",
        "bias_posterior_loc",
    ]
    loc, raw, bias = layer.get_weights()
    assert_allclose([loc.mean(), loc.std(), raw.mean(), raw.std()], [0, 0.1, -3, 0.1], atol=0.01)
    assert_array_equal(layer.kernel_posterior.mean(), loc)
    assert_array_equal(layer.bias_posterior.sample(), bias)
    assert isinstance(layer.kernel_prior.distribution, tfd.Normal)
    assert (layer.kernel_prior.event_shape, layer.bias_prior) == ((60, 50), None)
    divergence = layer.kernel_divergence_fn(layer.kernel_posterior, layer.kernel_prior, None)
    assert_allclose(divergence, closed_form_divergence(layer), 1e-5)


def test_a_frozen_layer_can_be_thawed():
    layer = layers.DenseFlipout(2, trainable=False)
    layer.build((None, 3))
    assert layer.trainable_weights == []
    layer.trainable = True
    assert len(layer.trainable_weights) == 3


def test_the_defaults_never_enter_python():
    layer, x = layers.DenseFlipout(2), tf.ones([1, 3])
    layer(x)
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    layer(x)
    sys.setprofile(None)
    assert "call" not in events


def test_inputs_of_zeros_have_finite_gradients():
    layer = layers.DenseLocalReparameterization(2)
    with tf.GradientTape() as tape:
        output = layer(tf.zeros([2, 3]))
    assert all(np.isfinite(gradient).all() for gradient in tape.gradient(output, layer.weights))


@pytest.mark.parametrize("kind", DENSE)
def test_functions_of_the_users(kind):
    def posterior(dtype, shape, name, trainable, add_variable_fn):
        loc, scale = layers.default_loc_scale_fn()(dtype, shape, name, trainable, add_variable_fn)
        return tfd.Independent(tfd.Normal(loc, scale), len(shape))

    def prior(dtype, shape, name, trainable, add_variable_fn):
        loc = add_variable_fn(name=name, shape=shape, initializer="ones", trainable=trainable)
        return tfd.Independent(tfd.Normal(loc, dtype.as_numpy_dtype(2)), len(shape))

    layer = kind(
        2,
        kernel_posterior_fn=posterior,
        kernel_posterior_tensor_fn=lambda d: d.mean(),
        kernel_prior_fn=prior,
        bias_posterior_fn=layers.default_mean_field_normal_fn(loc_initializer="ones"),
        bias_posterior_tensor_fn=tfd.Distribution.mode,
        bias_prior_fn=layers.default_multivariate_normal_fn,
        bias_divergence_fn=lambda q, p, drawn: q.log_prob(drawn) - p.log_prob(drawn),
    )
    x = tf.random.normal([4, 3])
    with tf.GradientTape() as tape:
        output = layer(x)
        loss = tf.add_n(layer.losses)
    assert_allclose(output, x @ layer.weights[0] + 1, atol=1e-6)
    assert (len(layer.losses), len(layer.weights)) == (2, 5)
    assert all(np.all(gradient) for gradient in tape.gradient(loss, layer.weights))


def test_parts_may_be_left_out():
    layer = layers.DenseFlipout(2, kernel_divergence_fn=None, bias_posterior_fn=None)
    layer(tf.ones([1, 3]))
    assert (layer.losses, len(layer.weights)) == ([], 2)
    point = layers.default_mean_field_normal_fn(is_singular=True)
    with pytest.raises(TypeError, match="Independent of a Normal"):
        layers.DenseFlipout(2, kernel_posterior_fn=point)(tf.ones([1, 3]))
    with pytest.raises(ValueError, match="expected a function"):
        layers.DenseFlipout(2, kernel_prior_fn=tf.ones(2))


def test_configs_rebuild_layers():
    posterior = layers.default_mean_field_normal_fn(loc_initializer="zeros")
    for layer in (
        layers.Convolution2DFlipout(2, 3, activation="relu", kernel_posterior_fn=posterior, seed=1),
        layers.DenseReparameterization(2, None, None, False, bias_posterior_fn=None),
        layers.IndependentNormal([2, 3]),
        layers.VariableLayer([2], "float64"),
    ):
        config = json.loads(json.dumps(keras.layers.serialize(layer)))
        assert keras.layers.deserialize(config).get_config() == layer.get_config()


def test_a_seed_fixes_the_noise_and_dtypes_are_kept():
    first, second = (layers.DenseFlipout(2, seed=5, dtype="float64") for _ in range(2))
    second.build((None, 3))
    output = first(tf.ones([4, 3]))
    second.set_weights(first.get_weights())
    assert output.dtype == tf.float64
    assert_array_equal(second(tf.ones([4, 3])), output)
    assert np.all(second(tf.ones([4, 3])) != output)


def test_a_subclass_and_its_cycles():
    class Scaled(layers.DenseFlipout):
        def __init__(self, units):
            super().__init__(units, kernel_divergence_fn=self.divergence)

        def divergence(self, q, p, _):
            return tfd.kl_divergence(q, p) / 10

        def call(self, inputs):
            return 0 * super().call(inputs)

    layer = Scaled(2)
    assert not layer(tf.ones([1, 3])).numpy().any()
    assert_allclose(layer.losses, [closed_form_divergence(layer) / 10], 1e-5)
    reference = weakref.ref(layer)
    del layer
    gc.collect()
    assert reference() is None


def frozen_model(layer, loss="mse"):
    model = keras.Sequential([keras.Input((3,)), layer])
    model.compile(keras.optimizers.SGD(0.0), loss, metrics=["mse"])
    return model


def data(count):
    x = np.random.default_rng(0).normal(size=(count, 3)).astype("float32")
    return x, x[:, :1]


@pytest.mark.parametrize("kind", DENSE)
def test_fit_and_evaluate_divide_the_default_term_by_the_training_examples(kind):
    layer = kind(1)
    model = frozen_model(layer)
    history = model.fit(*data(50), 16, validation_data=data(7), verbose=0).history
    expected = closed_form_divergence(layer) / 50
    assert_allclose(history["loss"][0] - history["mse"][0], expected, 1e-4)
    assert_allclose(history["val_loss"][0] - history["val_mse"][0], expected, 1e-4)
    assert_allclose(np.subtract(*model.evaluate(*data(9), verbose=0)), expected, 1e-4)
    model(data(2)[0])
    assert_allclose(model.losses, [expected * 50], 1e-5)


def test_the_examples_seen_so_far_stand_in_for_an_unknown_number():
    layer = layers.DenseFlipout(1)
    history = frozen_model(layer).fit((data(8) for _ in range(3)), epochs=1, verbose=0).history
    expected = closed_form_divergence(layer) * np.mean([1 / 8, 1 / 16, 1 / 24])
    assert_allclose(history["loss"][0] - history["mse"][0], expected, 1e-4)


def test_a_summed_loss_gets_its_batchs_share_of_the_term():
    layer = layers.DenseFlipout(1)
    model = frozen_model(layer, keras.losses.MeanSquaredError(reduction="sum"))
    history = model.fit(*data(40), batch_size=10, verbose=0).history
    expected = closed_form_divergence(layer) / 4
    assert_allclose(history["loss"][0] - 10 * history["mse"][0], expected, 1e-3)


def test_only_default_terms_are_divided():
    first = layers.DenseFlipout(2)
    second = layers.DenseFlipout(1, kernel_divergence_fn=lambda q, p, _: tfd.kl_divergence(q, p))
    inner = keras.Input((3,))
    model = frozen_model(keras.Model(inner, second(first(inner))))
    history = model.fit(*data(40), validation_split=0.25, verbose=0).history
    expected = closed_form_divergence(first) / 30 + closed_form_divergence(second)
    assert_allclose(history["loss"][0] - history["mse"][0], expected, 1e-4)


def test_a_loss_of_the_users_leaves_the_term_whole_and_says_so_once(capfd):
    layer = layers.DenseFlipout(1)
    model = frozen_model(layer, lambda y, output: tf.square(y - output))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        history = model.fit(*data(40), epochs=2, verbose=0).history
    reports = capfd.readouterr().err + "".join(str(warning.message) for warning in caught)
    assert reports.count("KL terms") == 1
    assert_allclose(history["loss"][1] - history["mse"][1], closed_form_divergence(layer), 1e-4)


def test_fit_finds_the_exact_posterior_of_a_linear_model():
    # With a noise variance of 1/2, the squared error is the negative log-likelihood.
    x = np.random.default_rng(0).normal(size=(8, 1)).astype("float32")
    layer = layers.DenseFlipout(1, bias_posterior_fn=None)
    model = keras.Sequential([layer])
    model.compile(keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.05, 2000)), "mse")
    model.fit(x, 2 * x, epochs=2000, verbose=0)
    precision = 1 + 2 * np.sum(x**2)
    expected = 4 * np.sum(x**2) / precision, precision**-0.5
    assert_allclose(np.ravel(loc_and_scale(layer)), expected, rtol=0.08)


def mean_field(kernel_size, bias_size, dtype):
    size = kernel_size + bias_size
    return keras.Sequential([layers.VariableLayer(2 * size, dtype), layers.IndependentNormal(size)])


def fixed_prior(kernel_size, bias_size, dtype):
    return lambda _: tfd.Independent(tfd.Normal(tf.zeros(kernel_size + bias_size, dtype), 1), 1)


@pytest.mark.parametrize(("weight", "share"), [(None, 1 / 20), (0.5, 0.5)])
def test_dense_variational_weighs_its_term(weight, share):
    model = frozen_model(layers.DenseVariational(1, mean_field, fixed_prior, weight, True))
    history = model.fit(*data(20), verbose=0).history
    scale = np.log(2)
    expected = 4 * ((scale**2 - 1) / 2 - np.log(scale))
    assert_allclose(history["loss"][0] - history["mse"][0], share * expected, 1e-3)


def negative_log_likelihood(y, output):
    return -output.log_prob(y)


@pytest.mark.parametrize("functional", [False, True])
@pytest.mark.parametrize(
    "first",
    [
        lambda: keras.layers.Dense(2),
        lambda: layers.DenseVariational(2, mean_field, fixed_prior, kl_weight=1 / 256),
    ],
)
def test_regression_with_a_distribution_as_the_output(functional, first):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(256, 1))
    y = 2 * x[:, 0] + 0.5 * rng.normal(size=256)
    head = layers.DistributionLambda(lambda t: tfd.Normal(t[..., :1], tf.exp(0.2 * t[..., 1:])))
    inputs = keras.Input((1,))
    model = (
        keras.Model(inputs, head(first()(inputs)))
        if functional
        else keras.Sequential([first(), head])
    )
    model.compile(keras.optimizers.Adam(0.03), negative_log_likelihood, metrics=["mae"])
    model.fit(x, y, epochs=60, verbose=0)
    outputs = [model(np.array([[1.0]])) for _ in range(30)]
    assert isinstance(outputs[0], tfd.Normal)
    assert_allclose(np.mean([output.mean() for output in outputs]), 2, atol=0.2)
    assert_allclose(np.mean([output.stddev() for output in outputs]), 0.5, atol=0.15)
    assert model.predict(x, verbose=0).shape == (256, 1)


@pytest.mark.parametrize("labels", [[0, 1, 2], [[0], [1], [2]]])
def test_integer_samples_and_either_shape_of_labels(labels):
    model = keras.Sequential([layers.DistributionLambda(tfd.Categorical)])
    model.compile(loss=negative_log_likelihood)
    loss = model.evaluate(np.eye(3), np.array(labels), verbose=0)
    assert_allclose(loss, np.log(2 + np.e) - 1, 1e-6)


def test_an_output_is_both_a_tensor_and_a_distribution():
    x = tf.constant([[1.0, 2.0]])
    for convert in (tfd.Distribution.mean, "mean", lambda d: d.loc):
        output = layers.DistributionLambda(lambda t: tfd.Normal(t, 3), convert)(x)
        assert_array_equal(output + 1, [[2, 3]])
        assert_array_equal(output.stddev(), [[3, 3]])
        assert_array_equal(tfd.kl_divergence(output, tfd.Normal(x, 3)), [[0, 0]])
    for plain in (x, output + 1):
        assert not isinstance(plain, tfd.Distribution)
        assert not hasattr(plain, "log_prob")
    with pytest.raises(TypeError, match="must be a distribution"):
        layers.DistributionLambda(tf.exp)(x)
    with pytest.raises(ValueError, match="params_size"):
        layers.IndependentNormal(3)(x)


def test_a_functional_model_may_use_a_symbolic_outputs_distribution():
    inputs = keras.Input((2,))
    output = layers.DistributionLambda(lambda t: tfd.Normal(2 * t, 1))(inputs)
    results = [
        keras.layers.Lambda(lambda normal: normal.mean())(output),
        output.loc,
        output.log_prob(value=inputs),
    ]
    assert isinstance(output, tfd.Normal)
    model = keras.Model(inputs, results)
    model.add_loss(tf.reduce_sum(tfd.kl_divergence(output, tfd.Normal(0, 1))))
    x = np.array([[3.0, 1.0]], "float32")
    assert_allclose(model(x), [2 * x, 2 * x, -(x**2 + np.log(2 * np.pi)) / 2], 1e-6)
    assert_allclose(model.losses, [20])


def test_a_variational_autoencoder_learns():
    prior = tfd.Independent(tfd.Normal(tf.zeros(2), 1), 1)
    model = keras.Sequential(
        [
            keras.Input((12,)),
            keras.layers.Dense(layers.MultivariateNormalTriL.params_size(2)),
            layers.MultivariateNormalTriL(
                2, activity_regularizer=layers.KLDivergenceRegularizer(prior)
            ),
            keras.layers.Dense(layers.IndependentBernoulli.params_size(12)),
            layers.IndependentBernoulli(12, tfd.Bernoulli.mode),
        ]
    )
    x = np.tile(np.array([[0], [1]], "float32"), (32, 12))
    model.compile(keras.optimizers.Adam(0.03), negative_log_likelihood)
    losses = model.fit(x, x, epochs=150, verbose=0).history["loss"]
    # The data has one bit of entropy, which bounds the loss from below.
    assert np.log(2) < np.mean(losses[-20:]) < 2


def test_the_divergence_regularizer_takes_a_plain_distribution():
    regularizer = layers.KLDivergenceRegularizer(tfd.Normal(0.0, 1.0), True, weight=3.0)
    np.testing.assert_allclose(regularizer(tfd.Normal(2.0, 1.0)), 6)


@pytest.mark.parametrize("raw", [-100.0, -3.0, 0.35, 0.55, 1.13, 1e15, np.nan])
def test_the_divergence_of_many_equal_scales(raw):
    layer = layers.DenseFlipout(91)
    layer.build((None, 53))
    layer.set_weights([np.zeros((53, 91)), np.full((53, 91), raw), np.zeros(91)])
    layer(tf.ones((1, 53)))
    scale = max(raw, 0) + np.log1p(np.exp(-abs(raw))) + 2.0**-23
    expected = (scale**2 - 1) / 2 - np.log(scale)
    np.testing.assert_allclose(sum(layer.losses) / (53 * 91), expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("kind", DENSE[:2])
@pytest.mark.parametrize("shape", [(3, 7), (700, 90)])
def test_the_fused_default_equals_the_composed_form(kind, shape):
    x = tf.random.normal([4, shape[0]])
    weights = [tf.random.normal(shape), 4 * tf.random.normal(shape), tf.zeros(shape[1])]

    def results(**options):
        layer = kind(shape[1], seed=1, **options)
        layer.build(x.shape)
        layer.set_weights(weights)

        @tf.function
        def step():
            with tf.GradientTape() as outer:
                with tf.GradientTape() as inner:
                    loss = tf.reduce_mean(layer(x) ** 2) + layer.losses[0] / 100
                first = inner.gradient(loss, layer.weights)
                size = tf.add_n([tf.reduce_sum(gradient**2) for gradient in first])
            return loss, *first, *outer.gradient(size, layer.weights)

        return [step() for _ in range(4)][-1]

    composed = results(kernel_divergence_fn=lambda q, p, _: tfd.kl_divergence(q, p))
    for actual, expected in zip(results(), composed, strict=True):
        assert_allclose(actual, expected, rtol=1e-4, atol=1e-5 * np.abs(expected).max())


def test_flipout_is_the_same_in_a_plan_as_op_by_op():
    x = tf.random.normal([67, 3001])
    first, second = (layers.DenseFlipout(5, seed=1) for _ in range(2))
    first.build(x.shape)
    second.build(x.shape)
    second.set_weights(first.get_weights())

    def run(layer):
        with tf.GradientTape() as tape:
            tape.watch(x)
            output = layer(tf.tanh(x))
        return output, tape.gradient(output, x)

    compiled = tf.function(run)
    for _ in range(4):
        for actual, expected in zip(compiled(first), run(second), strict=True):
            assert_allclose(actual, expected, atol=1e-4)
