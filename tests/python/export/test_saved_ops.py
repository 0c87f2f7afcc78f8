"""Every op survives saving, and the format stays as it was released."""

import collections
import re
from pathlib import Path

import pytest
from export import programs, traced_rows
from export.traced_rows import assert_same, in_order

import eagerflow as tf
from eagerflow import _core

SOURCES = Path(__file__).parents[3] / "src"
#: Primitives that saving refuses by name. Gradient rules and training dispatch the first kind.
NOT_SAVED = r"""
    .*_grad (?!stop).*_gradients? max_pool_pick .*optimizer_update tally
    base64 decode_\w+ encode_\w+ is_jpeg matching_files parse_\w+ read_file text_of_file
    serialize_tensor write_file
    format_strings number_to_string unicode_characters
    matmul_and_bias sparse_product mirror_pad roll rot90 bitcast keyed_hash_bucket
    draw_candidates gamma_quantile_slope projective_transform sample_crop
"""


def check_round_trip(folder, function, concrete, tensors):
    tf.saved_model.save(tf.Module(), folder, concrete)
    loaded = tf.saved_model.load(folder).signatures["serving_default"]
    assert_same(in_order(loaded(*tensors)), function(*tensors))


@pytest.mark.parametrize("row", traced_rows.OP_ROWS, ids=lambda row: row.name)
def test_an_op_survives(row, tmp_path):
    for case in traced_rows.op_cases(row):
        if row.name == "image.crop_and_resize":
            with pytest.raises(ValueError, match="'projective_transform' cannot be exported"):
                check_round_trip(tmp_path, *case)
        else:
            check_round_trip(tmp_path, *case)


@pytest.mark.parametrize("row", traced_rows.LAYER_ROWS, ids=lambda row: row.id)
def test_a_layer_survives(row, tmp_path):
    check_round_trip(tmp_path, *traced_rows.layer_case(row))


@pytest.mark.parametrize("program", programs.PROGRAMS, ids=lambda program: program[0])
def test_a_program_survives(program, tmp_path):
    check_round_trip(tmp_path, *programs.program_case(*program[1:]))


def test_a_sweep_over_no_rows(tmp_path):
    function = tf.function(lambda x: tf.map_fn(tf.argmax, x), [tf.TensorSpec([None, 3])])
    tf.saved_model.save(function, tmp_path)
    assert_same(tf.saved_model.load(tmp_path)(tf.zeros((0, 3))), tf.zeros(0, "int64"))


def test_seeded_layers_go_on_with_their_streams(tmp_path):
    function, concrete, tensors = programs.training_mode_case()
    tf.saved_model.save(tf.Module(), tmp_path, concrete)
    loaded = tf.saved_model.load(tmp_path).signatures["serving_default"]
    for _ in range(2):
        assert_same(in_order(loaded(*tensors)), function(*tensors), 1e-5)


def test_every_primitive_has_one_name_and_is_saved_or_listed():
    definition = r'Primitive\s+k\w+\s*[={][^"]*"(\w+)"(?: : "(\w+)")?'
    found = [m for path in SOURCES.rglob("*.cpp") for m in re.findall(definition, path.read_text())]
    defined = collections.Counter(name for names in found for name in names if name)
    ops, lowered = _core.saved_model_vocabulary()
    for names in (defined, collections.Counter(ops), collections.Counter(lowered)):
        assert [name for name, count in names.items() if count > 1] == []
    saved = {name for name in defined if not re.fullmatch("|".join(NOT_SAVED.split()), name)}
    assert saved == set(lowered)


@pytest.mark.parametrize("folder", programs.FIXTURES, ids=lambda folder: folder.name)
def test_a_fixture_of_version_1_gives_its_results(folder, instruction_set):
    loaded = tf.saved_model.load(folder)
    assert len(loaded.signatures) > (50 if folder == programs.FIXTURE else 0)
    for name, signature in loaded.signatures.items():
        arguments, results = loaded.examples[int(name)]
        assert_same(in_order(signature(*arguments or ())), results, 1e-4)
    assert loaded.double([1.5])["y"].numpy().tolist() == [3.0]


def test_the_fixtures_have_every_op():
    ops, _ = _core.saved_model_vocabulary()
    assert set(ops) - programs.ops_in_fixtures(programs.FIXTURES) == set()
