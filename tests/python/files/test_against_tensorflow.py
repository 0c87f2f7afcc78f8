"""The file cases give what TensorFlow gave."""

import json

import pytest
from file_cases import FIXTURES, STORED, stored_form

import eagerflow as tf

RESULTS = json.loads((FIXTURES / "results.json").read_text())


@pytest.mark.parametrize("name", STORED)
def test_a_case_gives_tensorflows_result(name):
    assert stored_form(tf, name) == RESULTS[name]
