"""Recurrent and attention layers with seeded weights, each reduced to a few numbers.

sequence_cases.json holds what Keras 3 gives. To write it again, with TensorFlow installed:

    TF_ENABLE_ONEDNN_OPTS=0 python sequence_cases.py > sequence_cases.json
"""

import json

import numpy as np


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-0.8, 0.8, shape).astype(np.float32)


X, STATE = noise(4, 5, 3), noise(4, 6)
# Padding at the end, at the start, in the middle, and everywhere.
MASK = np.array([[1, 1, 1, 0, 0], [0, 0, 1, 1, 1], [1, 0, 1, 0, 1], [0, 0, 0, 0, 0]], bool)
MEMORY, KEYS, PAIRS = noise(4, 7, 2), noise(4, 7, 5), noise(4, 5, 7) > -0.3
GRID = noise(2, 3, 4, 2, 5)
EVERYTHING = {"return_sequences": True, "return_state": True}


def recurrent_cases(tf):
    layers = tf.keras.layers

    class LeakyCell(layers.Layer):
        state_size = 6

        def build(self, shape):
            self.kernel = self.add_weight(shape=(shape[-1], 6))

        def call(self, inputs, previous):
            state = 0.5 * previous[0] + tf.matmul(inputs, self.kernel)
            return tf.tanh(state), [state]

    one, two = [STATE], [STATE, -STATE]
    kinds = {
        "simple": (lambda **k: layers.SimpleRNN(6, **k), one),
        "lstm": (lambda **k: layers.LSTM(6, **k), two),
        "lstm_relu": (lambda **k: layers.LSTM(6, "relu", use_bias=False, **k), two),
        "lstm_elu": (lambda **k: layers.LSTM(6, "elu", "hard_sigmoid", **k), two),
        "gru": (lambda **k: layers.GRU(6, **k), one),
        "gru_reset_before": (lambda **k: layers.GRU(6, reset_after=False, **k), one),
        "gru_cell": (lambda **k: layers.RNN(layers.GRUCell(6), **k), one),
        "own_cell": (lambda **k: layers.RNN(LeakyCell(), **k), one),
    }
    for name, (make, states) in kinds.items():
        yield name, make(), {}
        yield f"{name} masked", make(), {"mask": MASK, "initial_state": states}
        yield f"{name} sequences", make(**EVERYTHING), {"mask": MASK, "initial_state": states}
        yield f"{name} backwards", make(go_backwards=True, **EVERYTHING), {"mask": MASK}
        yield f"{name} zeros", make(zero_output_for_mask=True), {"mask": MASK}
        yield f"{name} stateful", make(stateful=True), {}
    yield "stacked", layers.RNN([layers.LSTMCell(2), layers.GRUCell(6)], **EVERYTHING), {}
    for mode in ("concat", "sum", "mul", "ave", None):
        both = layers.Bidirectional(layers.LSTM(6, **EVERYTHING), mode)
        yield f"bidirectional {mode}", both, {"mask": MASK, "initial_state": [*two, *two[::-1]]}
    backward = layers.SimpleRNN(2, go_backwards=True)
    yield "bidirectional own", layers.Bidirectional(layers.GRU(6), backward_layer=backward), {}
    yield "bidirectional stateful", layers.Bidirectional(layers.GRU(6, stateful=True)), {}


def attention_cases(tf):
    def heads(**options):
        return tf.keras.layers.MultiHeadAttention(2, 3, **options)

    cross = {"value": MEMORY, "key": KEYS, "attention_mask": PAIRS}
    padded = {"pad": True, "value": X, "value_mask": MASK}
    yield "attention", heads(), {"value": X}
    yield "attention cross", heads(value_dim=4, output_shape=(2, 3), use_bias=False), cross
    yield "attention scores", heads(), {**cross, "return_attention_scores": True}
    yield "attention padded", heads(), padded
    yield "attention padded causal", heads(), {**padded, "use_causal_mask": True}
    yield "attention padded, may drop", heads(dropout=0.5), padded
    yield "attention shared mask", heads(), {"value": MEMORY, "attention_mask": PAIRS[0]}
    yield "attention window", heads(sliding_window=2), {"value": X, "use_causal_mask": True}
    yield "attention gate", heads(use_gate=True), {"value": MEMORY}
    for axes in (None, (1, 3), (2,)):
        arguments = {"inputs": GRID, "value": GRID, "return_attention_scores": True}
        yield f"attention axes {axes}", heads(attention_axes=axes), arguments


def cases(tf):
    return [*recurrent_cases(tf), *attention_cases(tf)]


def summarize(tf, layer, arguments):
    """The shape and a weighted sum of each output, and of the gradients for input and weights."""
    arguments = tf.nest.map_structure(
        lambda a: tf.constant(a) if isinstance(a, np.ndarray) else a, arguments
    )
    x = arguments.pop("inputs", tf.constant(X))
    pad = arguments.pop("pad", False)

    def run():
        # Keras's attention takes the mask off its query, so each call gets a new one.
        return layer(
            tf.keras.layers.Masking()(x * MASK[..., None].astype("float32")) if pad else x,
            **arguments,
        )

    def weighted(tensor):
        return tf.reduce_sum(tensor * noise(*tensor.shape, seed=1))

    run()
    layer.set_weights([noise(*w.shape, seed=i) for i, w in enumerate(layer.weights)])
    if getattr(layer, "stateful", False):
        layer.reset_states()
        layer(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        outputs = tf.nest.flatten(run())
        loss = sum(map(weighted, outputs))
    tensors = [*outputs, *tape.gradient(loss, [x, *layer.weights])]
    return [[list(t.shape), round(float(weighted(t)), 5)] for t in tensors]


if __name__ == "__main__":
    import tensorflow

    rows = [
        f"{json.dumps(name)}: {json.dumps(summarize(tensorflow, *case))}"
        for name, *case in cases(tensorflow)
    ]
    print("{\n" + ",\n".join(rows) + "\n}")
