"""Recurrent and attention layers."""

import gc
import json
import weakref
from pathlib import Path

import numpy as np
import pytest
from sequence_cases import MASK, X, cases, noise, summarize

import eagerflow as tf

layers = tf.keras.layers
FROM_KERAS = json.loads(Path(__file__).with_name("sequence_cases.json").read_text())
TOKENS = MASK * np.arange(1, 6)


@pytest.mark.parametrize(("name", "layer", "arguments"), cases(tf), ids=list(FROM_KERAS))
def test_results_and_gradients_agree_with_keras(name, layer, arguments):
    shapes, sums = zip(*summarize(tf, layer, arguments), strict=True)
    expected_shapes, expected_sums = zip(*FROM_KERAS[name], strict=True)
    assert shapes == expected_shapes
    np.testing.assert_allclose(sums, expected_sums, rtol=1e-4, atol=3e-5)


class SteppedCell(layers.LSTMCell):
    """A subclass's call() keeps the layer from running the sequence as one op."""

    def call(self, inputs, states, training=None):
        return super().call(inputs, states, training=training)


@pytest.mark.parametrize("rates", [(0.4, 0), (0, 0.4), (0.4, 0.4)])
def test_dropout_masks_last_for_a_sequence(rates):
    options = {"dropout": rates[0], "recurrent_dropout": rates[1], "seed": 5}
    whole = layers.LSTM(6, return_sequences=True, **options)
    stepped = layers.RNN(SteppedCell(6, **options), return_sequences=True)
    inference = whole(X)
    stepped.build(X.shape)
    stepped.set_weights(whole.get_weights())
    first, second = (whole(X, training=True) for _ in range(2))
    np.testing.assert_allclose(stepped(X, training=True), first, atol=1e-6)
    assert not np.allclose(first, inference)
    assert not np.allclose(first, second)


@pytest.mark.parametrize("activation", ["tanh", "elu"])
@pytest.mark.parametrize("sequences", [False, True])
def test_a_graph_takes_any_number_of_steps(activation, sequences):
    layer = layers.GRU(6, activation, return_sequences=sequences, return_state=True)

    def run(x, mask):
        with tf.GradientTape() as tape:
            outputs = layer(x, mask=mask)
        return [*outputs, *tape.gradient(outputs, layer.weights)]

    specs = [tf.TensorSpec([None, None, 3]), tf.TensorSpec([None, None], tf.bool)]
    graph = tf.function(run).get_concrete_function(*specs)
    for steps in (5, 1):
        x, mask = tf.constant(X[:, :steps]), tf.constant(MASK[:, :steps])
        for actual, expected in zip(graph(x, mask), run(x, mask), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("activation", ["tanh", "elu"])
@pytest.mark.parametrize("shape", [(0, 5, 3), (4, 0, 3)])
def test_empty_sequences(activation, shape):
    layer = layers.LSTM(6, activation, return_sequences=True, return_state=True)
    with tf.GradientTape() as tape:
        outputs, h, _ = layer(tf.zeros(shape))
    assert outputs.shape == (*shape[:2], 6)
    np.testing.assert_array_equal(h, np.zeros((shape[0], 6)))
    for gradient in tape.gradient(h, layer.weights, unconnected_gradients="zero"):
        assert not gradient.numpy().any()


@pytest.mark.parametrize(("queries", "keys"), [(0, 3), (3, 0), (0, 0)])
def test_empty_attention(queries, keys):
    layer = layers.MultiHeadAttention(2, 3, use_bias=False)
    with tf.GradientTape() as tape:
        output = layer(tf.ones([2, queries, 4]), tf.ones([2, keys, 4]), use_causal_mask=True)
    np.testing.assert_array_equal(output, np.zeros((2, queries, 4)))
    assert not any(gradient.numpy().any() for gradient in tape.gradient(output, layer.weights))


def masked_model():
    tokens = layers.Input((None,), dtype="int32")
    x = layers.Embedding(6, 4, mask_zero=True)(tokens)
    x = layers.Bidirectional(layers.GRU(3, return_sequences=True))(x)
    x = layers.MultiHeadAttention(2, 3)(x, x)
    _, *states = layers.LSTM(3, return_state=True)(x)
    return tf.keras.Model(tokens, layers.LSTM(3, "elu")(x, initial_state=states))


def test_padding_changes_nothing_in_a_masked_model():
    model = masked_model()
    assert model.output_shape == (None, 3)
    padded = model(TOKENS[:3])
    for row in range(3):
        alone = model(TOKENS[row][MASK[row]][None])
        np.testing.assert_allclose(padded[row], alone[0], atol=1e-6)


@pytest.mark.parametrize(
    "make",
    [
        lambda: layers.Bidirectional(layers.GRU(3, reset_after=False), "sum"),
        lambda: layers.RNN([layers.LSTMCell(2), layers.SimpleRNNCell(3, "relu")]),
    ],
)
def test_a_layer_is_rebuilt_from_its_config(make):
    layer = make()
    expected = layer(X)
    copy = type(layer).from_config(json.loads(json.dumps(layer.get_config())))
    copy.build(X.shape)
    copy.set_weights(layer.get_weights())
    np.testing.assert_array_equal(copy(X), expected)


def test_a_compiled_step_agrees_with_immediate_execution():
    x, mask = noise(16, 96, 32), noise(16, 96) > -0.5

    def run(wrap):
        tf.keras.utils.set_random_seed(1)
        heads = layers.MultiHeadAttention(2, 16, dropout=0.2)
        lstm = layers.LSTM(32, dropout=0.2, recurrent_dropout=0.2)

        @wrap
        def step(x):
            with tf.GradientTape() as tape:
                y = heads(x, x, value_mask=mask, use_causal_mask=True, training=True)
                y = lstm(y, training=True)
            return [y, *tape.gradient(y, heads.weights + lstm.weights)]

        return [step(tf.constant(x)) for _ in range(4)][-1]

    for compiled, immediate in zip(run(tf.function), run(lambda f: f), strict=True):
        np.testing.assert_allclose(compiled, immediate, rtol=1e-4, atol=1e-4)


def test_a_stateful_model_continues_until_it_is_reset():
    model = tf.keras.Sequential([layers.LSTM(6, stateful=True, batch_input_shape=(4, None, 3))])
    assert len(model.weights) == 3
    whole = model(X)
    model.reset_states()
    model(X[:, :2])
    np.testing.assert_allclose(model(X[:, 2:]), whole, atol=1e-6)
    np.testing.assert_allclose(model.layers[0].states[0], whole, atol=1e-6)
    with pytest.raises(ValueError, match="first batch"):
        model.layers[0](X[:2])


def test_keras_2_spellings():
    lstm = layers.LSTM(6, input_dim=3, input_length=5, implementation=2, time_major=False)
    assert tf.keras.Sequential([lstm]).output_shape == (None, 6)
    states = [state + 1 for state in lstm.get_initial_state(tf.constant(X))]
    np.testing.assert_array_equal(lstm([X, *states]), lstm(X, initial_state=states))
    heads, pairs = layers.MultiHeadAttention(2, 3), noise(4, 5, 5) > 0
    np.testing.assert_array_equal(heads(X, X, X, pairs), heads(X, X, attention_mask=pairs))


def test_a_cell_runs_by_itself():
    lstm = layers.LSTM(6)
    expected = lstm(X)
    states = lstm.cell.get_initial_state(batch_size=4)
    for step in range(5):
        output, states = lstm.cell(X[:, step], states)
    np.testing.assert_allclose(output, expected, atol=1e-6)
    assert lstm.cell.state_size == [6, 6]


def test_weights_are_named_as_in_keras():
    both = layers.Bidirectional(layers.GRU(2, return_sequences=True, name="gru"), name="both")
    heads = layers.MultiHeadAttention(2, 3, output_shape=7, name="heads")
    assert heads(both(X), X).shape == heads.compute_output_shape((4, 5, 4), X.shape) == (4, 5, 7)
    assert both.weights[-1].path == "both/backward_gru/gru_cell/bias"
    assert heads.query_dense.kernel.path == "heads/query/kernel"


def test_an_encoder_and_a_decoder_learn():
    tf.keras.utils.set_random_seed(0)
    source, target = layers.Input((None, 3)), layers.Input((None, 1))
    _, *states = layers.LSTM(16, return_state=True)(source)
    decoded = layers.LSTM(16, return_sequences=True)(target, initial_state=states)
    model = tf.keras.Model([source, target], layers.Dense(3)(decoded))
    model.compile(tf.keras.optimizers.Adam(0.03), "mse")
    losses = model.fit([X, np.zeros((4, 5, 1))], X, epochs=150, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 20


def test_initial_weights():
    lstm, heads = layers.LSTM(2), layers.MultiHeadAttention(4, 32)
    lstm.build((None, None, 3))
    heads.build((None, None, 200), (None, None, 200))
    np.testing.assert_array_equal(lstm.cell.bias, [0, 0, 1, 1, 0, 0, 0, 0])
    for kernel in heads.get_weights()[::2]:
        assert np.abs(kernel).max() == pytest.approx(np.sqrt(6 / (200 + 128)), rel=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: layers.LSTM(0), "units"),
        (lambda: layers.GRU(2, dropout=1.0), "dropout"),
        (lambda: list(map(layers.LSTM(2), [X, X[..., :2]])), "built for 3 features"),
        (lambda: layers.LSTM(2)(X[0]), "batch, time, features"),
        (lambda: layers.LSTM(2)(X, initial_state=[tf.zeros([4, 2])]), "initial states"),
        (lambda: layers.GRU(2)(X, initial_state=tf.zeros([4, 3])), "initial states"),
        (lambda: layers.GRU(2)(X, mask=MASK[:, :2]), "mask"),
        (lambda: layers.GRU(2, stateful=True)(layers.Input((5, 3))), "batch size"),
        (lambda: layers.RNN(layers.Dense(2))(X), "state_size"),
        (lambda: layers.Bidirectional(layers.Dense(2)), "recurrent layer"),
        (lambda: layers.Bidirectional(layers.GRU(2), "max"), "merge_mode"),
        (lambda: layers.Bidirectional(layers.GRU(2), backward_layer=layers.GRU(2)), "go_backwards"),
        (lambda: layers.MultiHeadAttention(0, 2), "num_heads"),
        (lambda: layers.MultiHeadAttention(1, 2, attention_axes=0)(X, X), "attention_axes"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "arguments",
    [{"value": X[:2]}, {"value": X, "key": X[:, :2]}, {"value": X, "attention_mask": MASK}],
)
def test_attention_checks_its_operands(arguments):
    with pytest.raises(tf.errors.InvalidArgumentError, match="attention: "):
        layers.MultiHeadAttention(2, 3)(X, **arguments)


@pytest.mark.parametrize("name", ["LSTM", "ConvLSTM1D"])
def test_a_layer_whose_activation_is_its_owners_method_is_freed(name):
    class Owner(tf.keras.layers.Layer):
        def squash(self, x):
            return x

    owner, sizes = Owner(), (1,) if name == "LSTM" else (1, 1)
    owner.layer = getattr(tf.keras.layers, name)(*sizes, activation=owner.squash)
    reference = weakref.ref(owner)
    del owner
    gc.collect()
    assert reference() is None
