"""Functions with the ops that the op table and the layer table do not reach.

Running this file writes the fixture of the current version of the format. Never write that of a
released version again: add a folder, which gets the ops that those beside it lack.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import eagerflow as tf
from eagerflow import _core

L = tf.keras.layers
FIXTURE = Path(__file__).with_name("saved_model_v1")
FIXTURES = sorted(FIXTURE.parent.glob(FIXTURE.name + "*"))
IMAGES = np.sin(np.arange(2 * 6 * 5 * 2, dtype="float32") * 1.7).reshape(2, 6, 5, 2)
ROWS = IMAGES[0, :, :, 0]
TEXTS = np.array(["The cat, sat.", " 12 Été ", ""], object)


def branches(x):
    picked = tf.switch_case(tf.shape(x)[1] % 3, [lambda: x, lambda: -x, lambda: x * ROWS[0, 1]])
    return tf.cond(tf.reduce_sum(x) > 0, lambda: picked + x, lambda: picked * 2)


def loop(x):
    def body(i, y):
        return i + 1, tf.cond(i % 2 == 0, lambda: y * 0.5 + x, lambda: tf.concat([y[1:], y[:1]], 0))

    shapes = [tf.TensorShape([]), tf.TensorShape([None, None])]
    return tf.while_loop(
        lambda i, y: i < tf.shape(x)[0], body, [0, x], shapes, maximum_iterations=5
    )


def arrays(x):
    array = tf.TensorArray("float32", 0, dynamic_size=True).unstack(x).scatter([1, 0], x[:2])
    array = array.write(array.size(), array.read(2))
    pieces = tf.TensorArray("float32", 2, infer_shape=False).split(x, [1, 5])
    return array.stack(), array.gather([3, 0]), pieces.concat()


def sweeps(x):
    shift = tf.reduce_max(x)
    return [
        tf.map_fn(lambda row: row * shift, x),
        tf.scan(lambda total, row: total * 0.5 + row, x, reverse=True),
        tf.foldr(lambda total, row: total * shift + row, x),
    ]


def constants(x):
    table = tf.constant(IMAGES)
    return table[1, 2:4, ..., tf.newaxis, 1] + x[0, 0], table[:, ::-2, 3:, -1]


def effects(x):
    tf.Assert(tf.size(x) > 0, ["empty"])
    tf.print(end="")
    return tf.custom_gradient(lambda y: (y + 1, lambda dy: dy))(x)


def updates(x):
    with tf.init_scope():
        variable = tf.Variable(ROWS)
    variable[1:, ::2].assign(x[1:, ::2] * 2)
    return variable.value()


def any_rank(x):
    return tf.shape(x), tf.ones_like(x), tf.reduce_sum(x), tf.reduce_max(x, -1), tf.transpose(x)


def windows(x):
    return [
        tf.nn.avg_pool2d(x, 3, 2, "SAME"),
        tf.nn.max_pool2d(x, 3, 2, [[0, 0], [1, 2], [0, 1], [0, 0]]),
        tf.image.resize(x, [4, 9]),
        tf.image.resize(x, [9, 3], "nearest"),
    ]


def texts(x):
    words = tf.strings.split(tf.strings.regex_replace(tf.strings.lower(x), "[,.]", ""))
    table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(["cat", "12"], [5, 7]), -1
    )
    return [
        table.lookup(words.flat_values),
        tf.strings.ngrams(words, 2, pad_values="_").to_tensor(),
        tf.strings.reduce_join(words, -1, separator="+"),
        tf.strings.upper(tf.strings.strip(tf.strings.substr(x, 0, 5))) + "!",
        tf.where(tf.strings.regex_full_match(x, ".*cat.*") | (x == ""), x, "no"),
        tf.strings.length(x, "UTF8_CHAR"),
        tf.strings.to_number(tf.strings.substr(x[1], 1, 2)),
        tf.strings.to_hash_bucket_fast(x, 100),
        tf.strings.bytes_split(x).to_tensor(),
        tf.strings.unicode_decode(x, "UTF-8").to_tensor(),
        tf.RaggedTensor.from_value_rowids(x, [0, 0, 2]).row_splits,
        tf.concat([tf.strings.split(tf.strings.split(x)) for _ in range(2)], 2).to_tensor(),
        tf.searchsorted([1, 5, 9], tf.strings.length(x)),
    ]


#: A name, a function, its argument, and the shape that it is traced for.
PROGRAMS = [
    *(
        (f.__name__, f, ROWS, [None, None])
        for f in (branches, loop, sweeps, arrays, constants, effects, updates)
    ),
    ("any_rank", any_rank, ROWS, None),
    ("windows", windows, IMAGES, [None, None, None, 2]),
    ("texts", texts, TEXTS, [None]),
]


def program_case(function, argument, shape):
    tensor = tf.constant(argument)
    concrete = tf.function(function).get_concrete_function(tf.TensorSpec(shape, tensor.dtype))
    return function, concrete, [tensor]


def convnet():
    layers = [L.Conv2D(4, 3), L.BatchNormalization(), L.Flatten(), L.Dropout(0.5), L.Dense(3)]
    return tf.keras.Sequential([L.Input((6, 5, 2), name="image"), *layers, L.Softmax()])


def training_mode_case():
    """Layers that draw from streams of their own, and one that writes to its variables."""
    layers = [
        L.BatchNormalization(),
        L.Dropout(0.5, seed=1),
        L.LSTM(3, dropout=0.3, recurrent_dropout=0.3, return_sequences=True, seed=2),
        tf.probability.layers.DenseFlipout(2, seed=3),
    ]

    def call(x):
        for layer in layers:
            x = layer(x, training=True)
        return x

    call(tf.constant(IMAGES[0]))
    return program_case(call, IMAGES[0], [None, 5, 2])


def draws(key):
    rates = tf.constant([0.5, 3.0])
    return [
        tf.random.stateless_uniform([3], key),
        tf.random.stateless_uniform([3], key, 0, 9, "int32"),
        tf.random.stateless_uniform([3], key, None, None, "int64"),
        tf.random.stateless_normal([3], key),
        tf.random.stateless_truncated_normal([3], key),
        tf.random.stateless_gamma([2], key, rates),
        tf.random.stateless_categorical([[0.0, 1.0, 2.0]], 4, key),
        tf.random.stateless_poisson([2], key, rates),
        tf.random.stateless_binomial([2], key, [9.0, 20.0], rates / 4),
        _core.stateless_shuffle(tf.range(5), key),
        _core.stateless_rademacher([4], key),
        tf.random.fold_in(key, 3),
    ]


PROGRAMS.append(("draws", draws, np.array([1, 2]), [2]))


def graphs_in(folder):
    _, metadata = _core.read_tensor_file(str(Path(folder) / "eagerflow_model.safetensors"))
    return json.loads(metadata["eagerflow.saved_model"])


def ops_in(value):
    if isinstance(value, dict):
        return ({value["op"]} if "op" in value else set()) | ops_in(list(value.values()))
    return set().union(*map(ops_in, value)) if isinstance(value, list) else set()


def ops_in_fixtures(folders):
    return ops_in([graphs_in(folder) for folder in folders])


def write_fixture(folder):
    """Every program, and each row that adds an op, with its arguments and its results."""
    from export import traced_rows

    cases = [program_case(convnet(), IMAGES, [None, 6, 5, 2]), training_mode_case()]
    cases += [program_case(*program[1:]) for program in PROGRAMS]
    covered = ops_in_fixtures(other for other in FIXTURES if other.name != Path(folder).name)
    always = 0 if covered else len(cases)
    cases += [case for row in traced_rows.OP_ROWS for case in traced_rows.op_cases(row)]
    cases += map(traced_rows.layer_case, traced_rows.LAYER_ROWS)
    module = tf.Module()
    signatures, module.examples = {}, []
    with tempfile.TemporaryDirectory() as scratch:
        for position, (_, concrete, tensors) in enumerate(cases):
            if position >= always and sum(map(np.size, tensors)) > 700:
                continue
            try:
                tf.saved_model.save(tf.Module(), scratch, concrete)
            except ValueError as error:
                assert "cannot be exported" in str(error)
                continue
            ops = ops_in(graphs_in(scratch))
            if position < always or (ops - covered and not uses_global_seed(graphs_in(scratch))):
                covered |= ops
                results = tf.saved_model.load(scratch).signatures["serving_default"](*tensors)
                signatures[str(len(signatures))] = concrete
                module.examples.append([tensors, list(results.values())])
    module.double = tf.function(lambda x, *, by=2.0: {"y": x * by}, [tf.TensorSpec([None])])
    tf.saved_model.save(module, folder, signatures)


def uses_global_seed(graphs):
    return any("stream" not in source for source in graphs["key_sources"])


if __name__ == "__main__":
    write_fixture(sys.argv[1])
