"""What the cases of features.ini use in TensorFlow's API."""

import functools
import itertools
import tempfile

import tensorflow as tf
import tensorflow_probability as tfp
import workloads_tf

keras, tfd, tensor = tf.keras, tfp.distributions, tf.constant
layers, losses, metrics, optimizers = keras.layers, keras.losses, keras.metrics, keras.optimizers
FOLDER, FILE_NUMBERS = tempfile.TemporaryDirectory(), itertools.count()


def set_dtype(name):
    keras.backend.set_floatx(name)
    keras.backend.clear_session()  # Keras keeps the dtype that its first layer had


def chain(x):
    return tf.tanh(x * x + x)


def slope(function, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x)


def jacobian(function, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.jacobian(y, x)


def draw(distribution):
    return distribution.log_prob(distribution.sample())


def session_of(function, x):
    value, v1 = x.numpy(), tf.compat.v1
    with tf.Graph().as_default():
        fed = v1.placeholder(x.dtype, x.shape)
        return functools.partial(v1.Session().run, function(fed), {fed: value})


def perceptron(x):
    width = x.shape[1]
    return keras.Sequential([keras.Input((width,)), *(layers.Dense(width) for _ in range(5))])


def new_path():
    return f"{FOLDER.name}/{next(FILE_NUMBERS)}"


def saved(model, path):
    model.save(path)
    return path


def exported(model, x, path=None, training=False):
    module, path = tf.Module(), path or new_path()
    module.weights = [
        weight if isinstance(weight, tf.Variable) else weight.value for weight in model.weights
    ]
    serve = tf.function(lambda x: model(x, training=training))
    tf.saved_model.save(module, path, serve.get_concrete_function(tf.TensorSpec(x.shape, x.dtype)))
    return path


def op(function, inputs):
    return functools.partial(function, *inputs)


def compiled(function, inputs):
    return op(tf.function(function, autograph=False), inputs)


def forward(layer, x):
    layer(x)
    return compiled(lambda x: layer(x, training=True), [x])


def layer(layer, *arguments):
    def call(x):
        """Every argument is the one input, or a list of it."""
        return layer(
            *[[x, x] if isinstance(arguments[0], list) else x] * len(arguments), training=True
        )

    def step(x, output_gradient):
        sources = [x] if x.dtype.is_floating else []
        with tf.GradientTape() as tape:
            tape.watch(sources)
            y = call(x)
        return y, tape.gradient(y, sources + layer.trainable_weights, output_gradient)

    x = tf.nest.flatten(arguments)[0]
    return compiled(step, [x, call(x) + 1])


def loss(loss, *operands):
    def step(labels, predictions):
        with tf.GradientTape() as tape:
            tape.watch(predictions)
            value = loss(labels, predictions)
        return value, tape.gradient(value, predictions)

    return compiled(step, operands)


def metric(metric, *operands):
    def step(labels, predictions):
        metric.update_state(labels, predictions)
        return metric.result()

    step(*operands)
    return compiled(step, operands)


def optimizer(optimizer, *values):
    weights = [tf.Variable(value) for value in values]
    optimizer.build(weights)
    return compiled(lambda *gradients: optimizer.apply_gradients(zip(gradients, weights)), values)


def workload(name, batch):
    model, x, y, options = workloads_tf.WORKLOADS[name][0](batch)
    x = tf.constant(x.astype(keras.backend.floatx()) if x.dtype.kind == "f" else x)
    model(x[:1])
    return model, x, tf.constant(y), options.get("loss")


def inference(name, batch):
    model, x, _, _ = workload(name, batch)
    return compiled(lambda x: model(x, training=False), [x])


def training(name, batch):
    def step(x, y):
        with tf.GradientTape() as tape:
            value = loss(y, model(x, training=True))
        weights = model.trainable_weights
        adam.apply_gradients(zip(tape.gradient(value, weights), weights))
        return value

    model, x, y, loss = workload(name, batch)
    adam = optimizers.Adam()
    adam.build(model.trainable_weights)
    return compiled(step, [x, y])
