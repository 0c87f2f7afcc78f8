"""ONNX Runtime computes what we do."""

import importlib.util
import re
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from export import programs, traced_rows
from export.traced_rows import assert_same

import eagerflow as tf
from eagerflow import _core

#: Ops that ONNX lacks, or that are translated only in some forms.
UNTRANSLATED = """
    atan2 bitwise_and bitwise_or bitwise_xor cholesky cumprod erfinv gather igamma igammac
    left_shift lgamma ndtri polygamma random_.* fold_in dropout truncated_normal repeated_positions
    projective_transform replace_rows resize
    right_shift segment_.* .*cross_entropy strided_slice_update triangular_solve truncate_divide
    checked_ids count_ids log_determinant qr searchsorted solve svd symmetric_eigen unique_positions
"""


def run_onnx(path, arrays):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return session.run(None, {x.name: np.asarray(a) for x, a in zip(session.get_inputs(), arrays)})


def check(path, function, concrete, tensors):
    _core.export_onnx(str(path), concrete._traced)
    assert_same(run_onnx(path, tensors), function(*tensors), 1e-4)


@pytest.fixture
def workloads(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", tf)
    monkeypatch.setitem(sys.modules, "tensorflow_probability", tf.probability)
    path = Path(__file__).parents[3] / "benchmarks/workloads/workloads_tf.py"
    spec = importlib.util.spec_from_file_location("workloads_tf", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.WORKLOADS


def test_every_deterministic_workload(workloads, tmp_path):
    tf.random.set_seed(0)
    for name in workloads.keys() - {"flipout_cnn"}:
        model, x, y, options = workloads[name][0](5)
        model.compile("adam", **options)
        model.train_on_batch(x, y)
        model.export(tmp_path / name, format="onnx", verbose=False)
        for batch in (x, x[:1]):
            assert_same(run_onnx(tmp_path / name, [batch]), model(batch, training=False), 1e-5)


def test_an_op_without_a_translation_is_named(workloads, tmp_path):
    with pytest.raises(ValueError, match="'random_key': the function draws random numbers"):
        workloads["flipout_cnn"][0](1)[0].export(tmp_path / "m", format="onnx")
    model = tf.keras.Sequential([tf.keras.Input((2,)), tf.keras.layers.Lambda(tf.math.lgamma)])
    with pytest.raises(ValueError, match="no translation for the op 'lgamma'"):
        model.export(tmp_path / "m", format="onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("row", traced_rows.OP_ROWS, ids=lambda row: row.name)
def test_an_op_agrees_or_is_refused(row, tmp_path):
    for case in traced_rows.op_cases(row):
        try:
            check(tmp_path / "m", *case)
        except ValueError as error:
            names = "|".join(UNTRANSLATED.split())
            assert re.search(f"op '({names})'|unknown|on a scalar|on strings", str(error))


@pytest.mark.parametrize(
    "row",
    [row for row in traced_rows.LAYER_ROWS if "bicubic" not in row.id],
    ids=lambda row: row.id,
)
def test_a_layer_agrees(row, tmp_path):
    check(tmp_path / "m", *traced_rows.layer_case(row))


@pytest.mark.parametrize("name", ["branches", "loop", "sweeps", "constants", "windows"])
def test_a_program_agrees(name, tmp_path):
    (program,) = [program for program in programs.PROGRAMS if program[0] == name]
    check(tmp_path / "m", *programs.program_case(*program[1:]))
