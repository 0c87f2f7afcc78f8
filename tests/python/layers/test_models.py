"""Sequential, functional and subclassed models."""

import json
import textwrap

import numpy as np
import pytest
from processes import run_python

import eagerflow as tf

keras, L = tf.keras, tf.keras.layers
X = np.arange(6, dtype="float32").reshape(2, 3)


def summing(units=1, **options):
    return L.Dense(units, kernel_initializer="ones", **options)


def names(items):
    return [item.name for item in items]


def summary(model, **options):
    lines = []
    model.summary(print_fn=lines.append, **options)
    return lines


class Counted(L.Layer):
    calls = 0

    def call(self, x):
        self.calls += 1
        return x


@pytest.mark.parametrize(
    "first",
    [
        lambda: [keras.Input((3,)), summing(2)],
        lambda: [L.InputLayer(input_shape=(3,)), summing(2)],
        lambda: [summing(2, input_shape=(3,))],
        lambda: [summing(2, input_dim=3)],
        lambda: [keras.Sequential([summing(2, batch_input_shape=(None, 3))])],
    ],
)
def test_a_sequential_with_an_input_is_built_as_it_grows(first):
    model = keras.Sequential(first())
    model.add(summing())
    assert model.built and model.count_params() == 11 and len(model.layers) == 2
    assert (model.input_shape, model.output_shape) == ((None, 3), (None, 1))
    assert model(X).numpy().tolist() == [[6], [24]]
    model.pop()
    assert model(X).shape == (2, 2) and len(model.weights) == 2


def test_a_sequential_without_an_input_is_built_by_its_first_call():
    counted = Counted()
    model = keras.Sequential([counted, summing(2), summing()])
    assert not model.built and model.weights == []
    model(X)
    assert model.built and counted.calls == 1
    inner = model.layers[1].output
    assert keras.Model(model.input, inner)(X).numpy().tolist() == [[3, 3], [12, 12]]
    assert model(np.ones((1, 5, 3))).shape == (1, 5, 1)


def test_build_from_a_shape():
    class Net(keras.Model):
        def __init__(self):
            super().__init__(self)
            self.a, self.b = L.Dense(2), L.Dense(1)

        def call(self, inputs):
            return self.b(self.a(tf.concat(inputs, 1)))

    net, other, stack = Net(), Net(), keras.Sequential([L.Dense(2)])
    net.build([(None, 3), (None, 1)])
    other._set_inputs([X, tf.TensorSpec([2, 1])])
    stack.build((None, 3))
    assert (net.count_params(), other.count_params(), stack.count_params()) == (13, 13, 8)
    assert (net.a.input_shape, net.a.output_shape) == ((None, 4), (None, 2))
    assert net.layers == [net.a, net.b] and net.get_layer(index=-1) is net.b


def test_a_sequential_config_round_trip():
    model = keras.Sequential([keras.Input((3,)), L.Dense(2, "relu"), L.Lambda(tf.square)], "name")
    config = json.loads(json.dumps(model.get_config()))
    copy = keras.Sequential.from_config(config)
    copy.set_weights(model.get_weights())
    assert copy.name == "name" and np.array_equal(copy(X), model(X))


def branching_model():
    a, b = keras.Input((3,), name="a"), keras.Input((3,), name="b")
    shared = L.Dense(3, name="shared")
    normalized = L.BatchNormalization(name="bn")(L.Dense(3, name="x1")(a))
    both = L.Add(name="add")([shared(b), shared(normalized)])
    side = L.Dense(3, name="side")(a)
    return keras.Model([a, b], [L.Dense(1, name="o1")(both), L.Dense(2, name="o2")(side)], "net")


def test_layers_and_weights_are_in_keras_order():
    model = branching_model()
    assert names(model.layers) == ["a", "x1", "b", "bn", "shared", "add", "side", "o1", "o2"]
    owners = [weight.path.split("/")[0] for weight in model.trainable_weights[::2]]
    assert owners == ["x1", "bn", "shared", "side", "o1", "o2"]
    assert names(model.inputs) == ["a", "b"]
    assert (model.input_names, model.output_names) == (["a", "b"], ["o1", "o2"])


def test_summary():
    model = branching_model()
    model.get_layer("side").trainable = False
    lines = summary(model, show_trainable=True)
    assert lines[0] == 'Model: "net"'
    assert (
        lines[2] == "Layer (type)              Output Shape   Param #   Connected to     Trainable"
    )
    assert lines[8] == "shared (Dense)            (None, 3)           12   b, bn            Y"
    assert lines[-2:] == ["Trainable params: 42 (168.00 B)", "Non-trainable params: 18 (72.00 B)"]
    outer = keras.Sequential([keras.Sequential([L.Dense(2000, name="inner")])])
    assert "0 (unbuilt)" in summary(outer)[4]
    outer(X)
    assert summary(outer, expand_nested=True)[5].endswith("(2, 2000)        8,000")


def test_inputs_go_by_position_or_by_name():
    a, b = keras.Input((3,), name="a"), keras.Input((1,), name="b", dtype="int32")
    total = a - tf.cast(b, "float32")
    listed, keyed = keras.Model([a, b], total), keras.Model({"q": a, "p": b}, {"out": [total]})
    expected = (X - [[1], [2]]).tolist()
    assert listed((X, np.array([1.0, 2.0]))).numpy().tolist() == expected
    assert listed({"b": [1, 2], "a": X, "unused": X}).numpy().tolist() == expected
    assert keyed({"p": [[1], [2]], "q": X})["out"][0].numpy().tolist() == expected
    with pytest.raises(ValueError, match="'b' is missing"):
        listed({"a": X})
    with pytest.raises(ValueError, match="takes 2 input tensors"):
        listed(X)
    with pytest.raises(ValueError, match=r"'a' must have shape \(None, 3\)"):
        listed([X.T, [1, 2]])


def test_ops_on_symbolic_tensors_follow_the_batch_size():
    inputs = keras.Input((None, 3))
    flat = tf.reshape(summing(2)(inputs)[:, ::2], (tf.shape(inputs)[0], -1))
    model = keras.Model(inputs, tf.nn.relu(-flat + 4) * 2)
    assert model(np.ones((2, 3, 3))).numpy().tolist() == [[2] * 4] * 2
    assert model(np.ones((1, 1, 3))).shape == (1, 2)


def test_nested_and_cut_models_share_weights():
    start = keras.Input((3,))
    middle = summing(2, name="first")(start)
    inner = keras.Model(start, summing(name="second")(middle))
    outer_input = keras.Input((3,))
    outer = keras.Model(outer_input, inner(outer_input) + inner(2 * outer_input))
    tail = keras.Model(inner.get_layer("second").input, inner.output)
    assert outer(X).numpy().tolist() == [[18], [72]] and len(outer.weights) == 4
    assert tail([[1.0, 2.0]]).numpy().tolist() == [[3]] and names(tail.layers) == ["second"]
    assert inner.output.shape == inner.get_output_at(2).shape == (None, 1)


def test_training_can_be_fixed_when_a_layer_is_wired():
    inputs, ones = keras.Input((50,)), np.ones((2, 50))
    outputs = [L.Dropout(0.5)(inputs, training=fixed) for fixed in (None, True, False)]
    model = keras.Model(inputs, outputs)
    assert [bool(np.any(y == 0)) for y in model(ones, training=True)] == [True, True, False]
    assert [bool(np.any(y == 0)) for y in model(ones)] == [False, True, False]


def test_tensors_and_masks_are_wired_through_other_arguments():
    class Shift(L.Layer):
        def call(self, x, by, scale, mask=None):
            return x[..., 0] * tf.cast(mask, "float32") + scale * by["offset"]

    tokens, offset = keras.Input((None,), dtype="int32"), keras.Input((1,))
    embedded = L.Embedding(5, 2, "ones", mask_zero=True)(tokens)
    outputs = [
        Shift()(L.Dropout(0.1)(embedded), {"offset": offset}, scale=10),
        embedded._keras_mask,
    ]
    shifted, mask = keras.Model([tokens, offset], outputs)([np.array([[3, 0]]), np.ones((1, 1))])
    assert shifted.numpy().tolist() == [[11, 10]] and mask.numpy().tolist() == [[True, False]]


def test_bad_wiring_is_an_error():
    a, b = keras.Input((3,)), keras.Input((3,), name="forgotten")
    with pytest.raises(ValueError, match="forgotten"):
        keras.Model(a, a + b)
    with pytest.raises(ValueError, match="keras.Input"):
        keras.Model(tf.ones(3), a)
    with pytest.raises(ValueError, match="named 'same'"):
        keras.Model(a, L.Dense(1, name="same")(L.Dense(1, name="same")(a)))
    with pytest.raises(AttributeError, match="keras.Input"):
        L.Dense(1).get_output_at(0)
    model = keras.Sequential([a, L.Dense(1)])
    with pytest.raises(ValueError, match="4 axes"):
        model.add(L.Conv2D(1, 1))
    with pytest.raises(ValueError, match="itself"):
        model.add(model)
    assert len(model.layers) == 1


def test_wiring_calls_a_layer_once_and_then_every_step_does():
    counted, inputs = Counted(), keras.Input((3,))
    model = keras.Model(inputs, counted(inputs))
    assert counted.calls == 1
    step = tf.function(model)
    for _ in range(4):
        step(X)
    assert counted.calls == 5


def test_a_layer_that_reads_values_is_wired_without_a_trace_of_it():
    class Reader(L.Layer):
        def __init__(self):
            super().__init__()
            self.count = self.add_weight(initializer="zeros", trainable=False)
            self.drop, self.dense = L.Dropout(0.5, seed=3), [L.Dense(2), L.Dense(2)]

        def call(self, x):
            self.count.assign_add(1.0)
            self.add_loss(1.0)
            doubled = tf.constant(np.concatenate([x.numpy()] * 2, axis=-1))
            assert tf.executing_eagerly() and self.dense[0](x).shape == self.dense[1](x).shape
            return self.drop(doubled, training=True)

    reader, inputs = Reader(), keras.Input((None, 3))
    model = keras.Model(inputs, reader(inputs))
    assert model.output_shape == (None, None, 6) and float(reader.count) == 0 and not model.losses
    assert not np.array_equal(reader.dense[0].kernel, reader.dense[1].kernel)
    expected = L.Dropout(0.5, seed=3)(np.ones((1, 4, 6)), training=True)
    assert np.array_equal(model(np.ones((1, 4, 3))), expected) and float(reader.count) == 1


def test_a_declared_output_shape_fills_in_what_running_hides():
    def opaque(x):
        return tf.numpy_function(np.sqrt, [x], tf.float32)

    inputs = keras.Input((3,))
    model = keras.Model([inputs], [summing()(L.Lambda(opaque, output_shape=(3,))(inputs))])
    assert model(X * X).numpy().tolist() == [[3], [12]]


def test_random_ops_on_symbolic_tensors_draw_on_every_call():
    inputs = keras.Input((30,))
    noise = tf.random.normal(tf.shape(inputs))
    model = keras.Model(inputs, [inputs + noise, tf.nn.dropout(inputs, 0.5)])
    for first, second in zip(model(np.ones((2, 30))), model(np.ones((2, 30)))):
        assert not np.array_equal(first, second)


def test_a_symbolic_tensor_stands_for_its_value_inside_a_step():
    inputs = keras.Input((3,))
    code = summing(use_bias=False)(inputs)
    derived, head = code * 2, summing()
    model = keras.Model(inputs, summing()(code))

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            model(x)
            loss = tf.reduce_sum(derived) + tf.reduce_sum(head(code))
        return loss, tape.gradient(loss, model.weights[0]), float(code.numpy()[0, 0])

    for scale in (1, 2, 3):
        loss, gradient, read = step(scale * X)
        assert (float(loss), float(read)) == (45 * scale, 3 * scale)
        assert gradient.numpy().ravel().tolist() == [9 * scale, 15 * scale, 21 * scale]
    with pytest.raises(TypeError, match="symbolic"):
        code.numpy()


def test_add_loss_takes_a_symbolic_tensor():
    inputs = keras.Input((3,))
    code = summing()(inputs)
    model = keras.Model(inputs, code)
    model.add_loss(tf.reduce_mean(summing()(code)))
    outer = keras.Sequential([model])
    outer(X)
    outer(2 * X)
    assert [float(loss) for loss in outer.losses] == [15] and len(model.weights) == 4


def test_a_model_is_traced_with_live_weights():
    model = keras.Sequential([keras.Input((3,)), summing(), L.BatchNormalization(epsilon=0)])
    traced = tf.function(model).get_concrete_function(tf.TensorSpec([None, 3]))
    model.layers[0].bias.assign([1.0])
    assert traced(X).numpy().tolist() == [[4], [13]]


def test_a_deep_model_is_wired_run_and_freed():
    x = inputs = keras.Input((3,))
    for _ in range(3000):
        x = L.ReLU()(x)
    assert np.array_equal(keras.Model(inputs, x)(X), X)


def test_keras_is_the_same_without_eager_execution():
    program = """
        import numpy as np, eagerflow as tf
        v1, L = tf.compat.v1, tf.keras.layers
        v1.disable_eager_execution()
        inputs = tf.keras.Input((3,))
        hidden = L.Dense(2, kernel_initializer="ones")(inputs)
        model = tf.keras.Model(inputs, L.Dense(1, kernel_initializer="ones")(hidden * 2))
        assert len(model.layers) == 3 and model(np.ones((1, 3))).numpy().item() == 12
        fed = v1.placeholder(tf.float32, [None, 3])
        with v1.Session() as session:
            assert session.run(model(fed), {fed: np.ones((1, 3))}).item() == 12
            assert session.run(model.output, {model.input: np.ones((1, 3))}).item() == 12
    """
    result = run_python("-c", textwrap.dedent(program))
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("steps", [300, 2**31])
def test_the_shapes_of_a_long_recurrence_are_found_without_unrolling_it(steps):
    layer = L.RNN([L.GRUCell(3), L.LSTMCell(4)], return_sequences=True)
    assert layer(keras.Input((steps, 2))).shape == (None, steps, 4)
