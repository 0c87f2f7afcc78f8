"""Optimizers and Keras in graphs."""

import numpy as np
import pytest

import eagerflow.compat.v1 as tf

ROWS = np.random.default_rng(0).normal(size=(16, 3)).astype("float32")
TARGETS = ROWS @ np.array([[1.0], [-2.0], [0.5]], "float32")


# The expected weights are TensorFlow 2.21's.
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (tf.train.GradientDescentOptimizer, [0.531685, 0.767187]),
        (lambda r: tf.train.MomentumOptimizer(r, 0.9), [0.22241, 1.060278]),
        (lambda r: tf.train.MomentumOptimizer(r, 0.5, use_nesterov=True), [0.305031, 1.771466]),
        (tf.train.AdamOptimizer, [0.815059, -1.813388]),
        (tf.train.RMSPropOptimizer, [0.663261, -1.551282]),
        (
            lambda r: tf.train.RMSPropOptimizer(r, momentum=0.5, centered=True),
            [0.394151, -1.166413],
        ),
        (tf.train.AdagradOptimizer, [0.854005, -1.848598]),
        (lambda r: tf.train.AdadeltaOptimizer(r, epsilon=0.1), [0.781964, -1.751116]),
    ],
)
def test_optimizers_follow_tensorflow_and_restart_with_their_initializers(make, expected):
    with tf.Session(graph=tf.Graph()) as session:
        w = tf.Variable([1.0, -2.0])
        step = tf.train.get_or_create_global_step()
        optimizer = make(tf.train.exponential_decay(0.1, step, 1, 0.5))
        train = optimizer.minimize(tf.reduce_sum(w**4), step)
        for _ in range(2):
            session.run(tf.global_variables_initializer())
            assert [session.run(train) for _ in range(4)] == [None] * 4
            np.testing.assert_allclose(w.eval(), expected, rtol=1e-4)
            assert tf.train.global_step(session, step) == 4


def test_fed_rates_and_changed_gradients():
    with tf.Session(graph=tf.Graph()) as session:
        w, unused, rate = tf.Variable(3.0), tf.Variable(1.0), tf.placeholder(tf.float32)
        optimizer = tf.train.GradientDescentOptimizer(rate)
        loss = w * w
        (slope, _), (none, _) = optimizer.compute_gradients(loss)
        train = optimizer.apply_gradients([(tf.clip_by_value(slope, -1, 1), w), (none, unused)])
        tf.global_variables_initializer().run()
        assert [session.run([train, loss], {rate: r})[1] for r in (1, 0.5, 0)] == [9, 4, 2.25]
        with pytest.raises(ValueError, match="No gradients"):
            optimizer.minimize(loss, var_list=[unused])


def test_optimizers_work_eagerly():
    w, optimizer = tf.Variable(3.0), tf.train.AdamOptimizer(0.5)
    optimizer.minimize(lambda: w * w)
    assert float(w) == pytest.approx(2.5) and float(optimizer.get_slot(w, "m")) == pytest.approx(
        0.6
    )
    with pytest.raises(RuntimeError, match="function"):
        optimizer.minimize(w * w)


def test_a_session_trains_keras_layers_and_its_own_variables():
    with tf.Session(graph=tf.Graph()) as session:
        x, y = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32, [None, 1])
        guess = tf.keras.layers.Dense(4)(x) @ tf.get_variable("head", [4, 1])
        loss = tf.losses.mean_squared_error(y, guess)
        train = tf.train.AdamOptimizer(0.05).minimize(loss)
        tf.global_variables_initializer().run()
        losses = [session.run([loss, train], {x: ROWS, y: TARGETS})[0] for _ in range(200)]
    assert losses[-1] < 1e-3 * losses[0]


def functional_model():
    tf.random.set_seed(0)
    tf.keras.utils.set_random_seed(0)
    start = tf.keras.Input([3])
    code = tf.keras.layers.BatchNormalization()(tf.keras.layers.Dense(4)(start))
    hidden = tf.keras.layers.Dropout(0.25)(tf.nn.tanh(code))
    return tf.keras.Model(start, tf.keras.layers.Dense(1)(hidden)), code


def test_a_whole_training_step_agrees_in_every_mode():
    def losses(wrap):
        model, code = functional_model()
        optimizer = tf.keras.optimizers.Adam(0.05)

        def step(x, y):
            with tf.GradientTape() as tape:
                error = model(x, training=True) - y
                loss = tf.reduce_mean(error**2) + 0.1 * tf.reduce_mean(code**2)
            weights = model.trainable_variables
            optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
            return loss

        run = wrap(tf.function(step))
        return [float(run(ROWS[:n], TARGETS[:n])) for n in (16, 16, 16, 7, 16)]

    specs = tf.TensorSpec([None, 3]), tf.TensorSpec([None, 1])
    compiled = losses(lambda function: function)
    traced = losses(lambda function: function.get_concrete_function(*specs))
    np.testing.assert_allclose(traced, compiled, rtol=1e-3)
    assert compiled[-1] < compiled[0]


def test_a_variable_applied_to_a_models_tensor_stays_live():
    gain, start = tf.Variable(2.0), tf.keras.Input([1])
    model = tf.keras.Model(start, gain * start)
    gain.assign(5.0)
    assert float(model(tf.ones([1, 1]))[0, 0]) == 5


@pytest.mark.parametrize(
    "perturb",
    [
        lambda x: x + tf.random.normal(tf.shape(x)),
        lambda x: x + tf.random.uniform([tf.shape(x)[0], 1], seed=3),
        lambda x: x + tf.random.Generator.from_seed(1).normal(tf.shape(x)),
        lambda x: tf.nn.dropout(x, rate=0.5),
    ],
)
def test_a_random_op_on_a_models_tensor_draws_anew_on_every_call(perturb):
    tf.random.set_seed(0)
    start = tf.keras.Input([3])
    model = tf.keras.Model(start, perturb(start))
    assert (model.predict(ROWS, verbose=0) != model.predict(ROWS, verbose=0)).any()


def test_a_weight_of_an_added_loss_can_be_annealed():
    weight, start = tf.Variable(0.0, trainable=False), tf.keras.Input([3])
    code = tf.keras.layers.Dense(1, kernel_initializer="zeros", bias_initializer="ones")(start)
    model = tf.keras.Model(start, code - 1)
    model.add_loss(weight * tf.reduce_mean(code))
    model.compile(tf.keras.optimizers.SGD(0.0), "mse")
    for value in [0.0, 2.0]:
        weight.assign(value)
        assert model.fit(ROWS, 0 * TARGETS, verbose=0).history["loss"] == [value]


def test_control_flow_on_a_models_tensors():
    start = tf.keras.Input([2])
    flipped = tf.cond(tf.reduce_sum(start) > 0, lambda: start, lambda: -start)
    model = tf.keras.Model(start, tf.map_fn(tf.reduce_max, flipped))
    assert model(tf.constant([[-1.0, -2.0]])).numpy().tolist() == [2]


def test_a_layer_made_on_every_call_is_reported():
    @tf.function
    def forgetful(x):
        return tf.keras.layers.Dense(1)(x)

    with pytest.warns(UserWarning, match="test_training.py"):
        for _ in range(20):
            forgetful(ROWS)
