"""Images, strings, ragged and sparse tensors, and Keras's ops give what TensorFlow gave."""

import json

import pytest
from spelling_cases import CALLS, RESULTS, evaluate

import eagerflow as tf

EXPECTED = json.loads(RESULTS.read_text())


def differences(actual, expected, place=()):
    if isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        for i, pair in enumerate(zip(actual, expected)):
            yield from differences(*pair, (*place, i))
        return
    if isinstance(expected, dict) and "float" in expected["dtype"]:
        expected = {**expected, "elements": pytest.approx(expected["elements"], 1e-4, 2e-5)}
    if actual != expected:
        yield place, actual, expected


@pytest.mark.parametrize("call", CALLS)
def test_result_is_tensorflows(call):
    assert not list(differences(evaluate(tf, call), EXPECTED[call]))
