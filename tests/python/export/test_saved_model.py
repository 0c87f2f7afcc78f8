"""tf.saved_model.save and load, and Model.export."""

import collections
import copy
import gc
import json
import random
import weakref

import numpy as np
import pytest
from export import programs
from export.programs import convnet
from export.traced_rows import assert_same
from processes import run_python

import eagerflow as tf
from eagerflow import _core

L = tf.keras.layers
FILE = "eagerflow_model.safetensors"
Pair = collections.namedtuple("Pair", "low high")


class Scaler(tf.Module):
    def __init__(self):
        super().__init__()
        self.scale = tf.Variable(2.0, name="scale")
        self.calls = tf.Variable(0, trainable=False)

    @tf.function
    def __call__(self, x, training=False):
        self.calls.assign_add(1)
        return x * self.scale + (100 if training else 0)

    @tf.function(input_signature=[tf.TensorSpec([None], name="values")])
    def extremes(self, x):
        return {"pair": Pair(tf.reduce_min(x), tf.reduce_max(x)), "nothing": None}


def reloaded(value, folder, signatures=None):
    tf.saved_model.save(value, folder, signatures)
    return tf.saved_model.load(folder)


def with_function(function, *specs):
    module = tf.Module()
    module.f = tf.function(function, specs or None)
    return module


def test_a_function_is_saved_for_the_calls_that_were_made(tmp_path):
    scaler, other = Scaler(), Scaler()
    scaler(tf.ones(2))
    scaler(np.ones(2, "float32"), training=True)
    scaler.__call__.get_concrete_function(tf.TensorSpec([None, 3]))
    other(tf.ones(5))
    loaded = reloaded(scaler, tmp_path, {})
    assert loaded(tf.ones(2)).numpy().tolist() == [2, 2]
    assert loaded([1.0, 2.0], True).numpy().tolist() == [102, 104]
    assert loaded(x=tf.ones((7, 3))).shape == (7, 3)
    assert (int(loaded.calls), int(scaler.calls)) == (5, 2)
    for arguments in ([tf.ones(5)], [tf.ones(2, "int32")], [tf.ones((1, 3)), True]):
        with pytest.raises(ValueError, match="It was saved for"):
            loaded(*arguments)


def test_noting_calls_keeps_nothing_alive():
    scaler = Scaler()
    for size in range(100):
        scaler(tf.ones(size))
    assert len(scaler.__call__._kinds_of_call()) == 32
    reference, key = weakref.ref(scaler), id(scaler)
    del scaler
    gc.collect()
    assert reference() is None and key not in Scaler.__call__._calls


def test_structures_and_attributes_come_back(tmp_path):
    root = tf.Module()
    root.parts = {"list": [Scaler(), "not saved"], "tuple": (tf.constant([b"a"]),)}
    root.alias = root.parts["list"][0].scale
    root.parts["list"][0].owner = root
    root.python_data = 3
    loaded = reloaded(root, tmp_path)
    scaler = loaded.parts["list"][0]
    result = scaler.extremes([3.0, 1.0, 2.0])
    assert (float(result["pair"].low), float(result["pair"].high), result["nothing"]) == (
        1,
        3,
        None,
    )
    assert scaler.owner is loaded and loaded.alias is scaler.scale
    assert loaded.parts["tuple"][0].numpy().tolist() == [b"a"]
    assert not hasattr(loaded, "python_data") and not loaded.signatures
    assert [v.name for v in loaded.trainable_variables] == [root.alias.name]


def test_signatures_take_names_and_return_dicts(tmp_path):
    module = with_function(lambda a, b: {"sum": a + b, "b": b}, *[tf.TensorSpec([None])] * 2)
    signature = reloaded(module, tmp_path).signatures["serving_default"]
    assert_same(signature(b=[1.0], a=[2.0]), {"sum": tf.constant([3.0]), "b": tf.constant([1.0])})
    assert signature.structured_input_signature[1]["a"] == tf.TensorSpec([None], name="a")
    with pytest.raises(TypeError, match=r"takes \['a', 'b'\]"):
        signature(a=[1.0], c=[1.0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="takes 'a' as float32"):
        signature(tf.ones((1, 1)), tf.ones(1))
    with pytest.raises(ValueError, match="input_signature"):
        tf.saved_model.save(module, tmp_path, tf.function(tf.abs))


def test_a_loaded_model_trains_and_can_be_saved_again(tmp_path):
    model, x = convnet(), tf.constant(programs.IMAGES)
    loaded = reloaded(model, tmp_path / "first")
    gradients = []
    for each in (model, loaded):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(each(x, training=False)[:, 0])
        gradients.append(tape.gradient(loss, each.trainable_variables))
    assert_same(*gradients)
    owner = tf.Module()
    owner.inner = loaded
    assert len(owner.trainable_variables) == 6
    loaded.variables[-1].assign([9.0, 0.0, 0.0])
    again = reloaded(loaded, tmp_path / "second")
    assert_same(again(x), loaded(x))
    assert_same(again.signatures["serving_default"](image=x)["output_0"], loaded(x))


def test_export_has_any_batch_size(tmp_path, capsys):
    model = convnet()
    model.export(tmp_path)
    assert "Saved" in capsys.readouterr().out
    loaded = tf.saved_model.load(tmp_path)
    for x in (programs.IMAGES, programs.IMAGES[:1], programs.IMAGES[:0]):
        assert_same(loaded.serve(x), model(x))
        assert_same(loaded.signatures["serving_default"](image=x)["output_0"], model(x))


def test_export_of_a_subclass_and_of_several_inputs(tmp_path):
    class Sum(tf.keras.Model):
        def call(self, inputs):
            return {"total": inputs["a"] + inputs["b"]}

    model, inputs = Sum(), {"a": tf.ones((2, 3)), "b": tf.ones((2, 1))}
    with pytest.raises(ValueError, match="Call it once"):
        model.export(tmp_path)
    model(inputs)
    model.export(tmp_path, verbose=False)
    fewer = {name: value[:1] for name, value in inputs.items()}
    assert_same(tf.saved_model.load(tmp_path).serve(fewer), model(fewer))

    a, b = L.Input((3,), name="a"), L.Input((1,), name="b")
    tf.keras.Model([a, b], a * b).export(tmp_path, verbose=False)
    assert tf.saved_model.load(tmp_path).signatures["serve"](**fewer)["output_0"].shape == (1, 3)


def test_given_signatures_replace_a_subclass_s_guessed_inputs(tmp_path):
    class Picker(tf.keras.Model):
        def call(self, indices, table):
            return tf.gather(table, indices)

    model = Picker()
    model(tf.constant([0]), tf.ones(2))
    pick = tf.function(lambda i: model(i, tf.range(5.0)), [tf.TensorSpec([None], "int32")])
    signature = reloaded(model, tmp_path, {"pick": pick}).signatures["pick"]
    assert signature(i=[3])["output_0"].numpy().tolist() == [3]


def test_a_text_model_takes_strings(tmp_path):
    vectorize = L.TextVectorization(ngrams=2)
    vectorize.adapt(programs.TEXTS)
    layers = [vectorize, L.Embedding(20, 3, mask_zero=True), L.GRU(2)]
    model = tf.keras.Sequential([L.Input((1,), dtype="string"), *layers])
    model.export(tmp_path, verbose=False)
    texts = tf.constant([["the cat sat"], ["12 dogs"]])
    assert_same(tf.saved_model.load(tmp_path).serve(texts), model(texts))


def test_host_code_is_refused_and_the_old_file_stays(tmp_path):
    reloaded(with_function(tf.abs, tf.TensorSpec([])), tmp_path)
    module = with_function(lambda x: tf.py_function(abs, [x], "float32"), tf.TensorSpec([]))
    with pytest.raises(ValueError, match="'py_function' cannot be exported"):
        tf.saved_model.save(module, tmp_path)
    assert float(tf.saved_model.load(tmp_path).f(-1.0)) == 1


def test_a_training_step_is_left_out(tmp_path):
    module = with_function(lambda x: tf.gradients(x * x, x))
    module.f(tf.constant(1.0))
    with pytest.warns(Warning, match="left out"):
        loaded = reloaded(module, tmp_path)
    with pytest.raises(ValueError, match="saved for: nothing"):
        loaded.f(tf.constant(1.0))


def test_a_custom_gradient_is_never_silently_replaced(tmp_path):
    loaded = reloaded(with_function(programs.effects, tf.TensorSpec([1])), tmp_path)
    x = tf.Variable([1.0])
    with tf.GradientTape() as tape:
        y = loaded.f(x)
    with pytest.raises(LookupError, match="custom_gradient"):
        tape.gradient(y, x)


@pytest.mark.parametrize("disaster", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "kill"])
@pytest.mark.parametrize("kind", ["tf_saved_model", "onnx"])
def test_an_interrupted_export_leaves_the_old_file(disaster, kind, tmp_path):
    target = tmp_path / "model"
    convnet().export(target, kind, verbose=False)
    path = target if kind == "onnx" else target / FILE
    before = path.read_bytes()
    script = f"""
import resource, signal, eagerflow as tf
model = tf.keras.Sequential([tf.keras.Input((300,)), tf.keras.layers.Dense(300)])
signal.signal(signal.SIGXFSZ, signal.{disaster})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
model.export({str(target)!r}, {kind!r})
"""
    result = run_python("-c", script)
    assert result.returncode < 0 if disaster == "SIG_DFL" else "cannot write" in result.stderr
    assert path.read_bytes() == before


def test_other_folders_are_explained(tmp_path):
    with pytest.raises(OSError, match="no saved model"):
        tf.saved_model.load(tmp_path)
    (tmp_path / "saved_model.pb").write_bytes(b"")
    with pytest.raises(tf.errors.UnimplementedError, match="Convert it"):
        tf.saved_model.load(tmp_path)


def rewrite(folder, tensors, graphs, objects=""):
    metadata = {
        "eagerflow.saved_model": json.dumps(graphs),
        "eagerflow.saved_model.objects": objects,
    }
    _core.write_tensor_file(str(folder / FILE), tensors, metadata)


def test_damage_is_a_data_loss_error(tmp_path):
    convnet().export(tmp_path, verbose=False)
    whole, graphs = (tmp_path / FILE).read_bytes(), programs.graphs_in(tmp_path)
    tensors, _ = _core.read_tensor_file(str(tmp_path / FILE))

    def check(message):
        with pytest.raises(tf.errors.DataLossError, match=message):
            tf.saved_model.load(tmp_path)

    (tmp_path / FILE).write_bytes(whole[:-1])
    check(FILE)
    rewrite(tmp_path, tensors, graphs | {"version": 2})
    check("version 2")
    rewrite(tmp_path, tensors, graphs, '[{"attributes": {"a": {"variable": 99}}, "variables": []}]')
    check("objects is damaged")
    for change, message in [
        ({"op": "os.system"}, "unknown"),
        ({"inputs": [0, 500]}, "found 500"),
        ({"inputs": [0]}, "cannot have 1 inputs"),
        ({"inputs": [0, 0]}, "convolution"),
        ({"arguments": {}}, "strides"),
    ]:
        damaged = copy.deepcopy(graphs)
        ops = damaged["functions"][0]["graph"]["ops"]
        next(op for op in ops if op["op"] == "convolution").update(change)
        rewrite(tmp_path, tensors, damaged)
        check(message)
    many = {"op": "unstack", "inputs": [0], "outputs": 65536, "arguments": {"axis": 0}}
    graphs["functions"][0]["graph"]["ops"] += [many] * 3
    rewrite(tmp_path, tensors, graphs)
    check("far more results")


def leaves(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, dict | list):
            yield from leaves(item)
        else:
            yield value, key


def load_changed_fixture(folder, seed, count):
    """Changes one or two leaves of one function at a time. Only a crash or a hang is a failure."""
    rng, fixture = random.Random(seed), tf.saved_model.load(programs.FIXTURE)
    graphs = programs.graphs_in(programs.FIXTURE)
    tensors, _ = _core.read_tensor_file(str(programs.FIXTURE / FILE))
    words = [*_core.saved_model_vocabulary()[0], "axis", "element", "block", "at", "causal", "gru"]
    dtypes = ["string", "bool", "float16", "float32", "float64", "int8", "int32", "int64"]
    numbers = [-(2**63), -(2**40), -2, -1, *range(8), *range(4), 11, 2**45, 2**63 - 1]

    def changed(leaf):
        if isinstance(leaf, bool):
            return not leaf
        if isinstance(leaf, str):
            return rng.choice(dtypes if leaf in dtypes else words)
        is_near = isinstance(leaf, int) and rng.random() < 0.7
        return leaf + rng.choice([-3, -2, -1, -1, 1]) if is_near else rng.choice(numbers)

    functions = [function for function in graphs["functions"] if function["name"]]
    refused = 0
    for _ in range(count):
        function = copy.deepcopy(rng.choice(functions))
        for owner, key in rng.choices(list(leaves(function["graph"])), k=rng.choice([1, 1, 2])):
            owner[key] = changed(owner[key])
        for output in function["outputs"]:
            output["shape"] = None
        rewrite(folder, tensors, graphs | {"functions": [function]})
        try:
            signature = tf.saved_model.load(folder).signatures[function["name"]]
            for result in signature(*fixture.examples[int(function["name"])][0] or ()).values():
                result.numpy()
        except (tf.errors.OpError, ValueError, TypeError, IndexError, MemoryError):
            refused += 1
    return refused


def test_a_changed_graph_never_crashes(tmp_path):
    assert 30 < load_changed_fixture(tmp_path, seed=0, count=150) < 150
