"""Compares plain results. Keras 3 is the reference, and tf-keras wherever Keras 3 raises."""

import numpy as np
from observation import Raised

TOLERANCES = {"float16": 2e-2, "float32": 1e-4, "float64": 1e-6}


def compare(ours, theirs, tolerance=None, place=""):
    """Yields a place and a description for each disagreement. `theirs` has a result per oracle."""
    theirs = [result for result in theirs if not isinstance(result, Raised)]
    if not theirs:
        return
    expected = theirs[0]
    if isinstance(ours, Raised):
        yield place, f"raises {ours}"
    elif isinstance(expected, dict) and isinstance(ours, dict):
        for key in expected:
            if key in ours:
                parts = [each[key] for each in theirs if isinstance(each, dict) and key in each]
                yield from compare(ours[key], parts, tolerance, f"{place} / {key}")
            else:
                yield f"{place} / {key}", f"is missing, expected {brief(expected[key])}"
        for key in ours:
            if not any(isinstance(each, dict) and key in each for each in theirs):
                yield f"{place} / {key}", f"is extra: {brief(ours[key])}"
    elif isinstance(expected, list) and isinstance(ours, list) and len(ours) == len(expected):
        alike = [each for each in theirs if isinstance(each, list) and len(each) == len(ours)]
        for index, (item, *parts) in enumerate(zip(ours, *alike)):
            yield from compare(item, parts, tolerance, f"{place} / {index}")
    elif finding := compare_leaves(ours, expected, tolerance):
        yield place, finding


def compare_leaves(ours, expected, tolerance):
    if isinstance(ours, np.ndarray) and isinstance(expected, np.ndarray):
        return compare_arrays(ours, expected, tolerance)
    if all(isinstance(x, int | float) or is_real_scalar(x) for x in (ours, expected)):
        return compare_arrays(np.float32(ours), np.float32(expected), tolerance)
    if type(ours) is not type(expected) or ours != expected:
        return f"is {brief(ours)}, expected {brief(expected)}"
    return None


def is_real_scalar(value):
    return isinstance(value, np.ndarray) and value.shape == () and value.dtype.kind == "f"


def compare_arrays(ours, expected, tolerance):
    if ours.dtype != expected.dtype and not {ours.dtype.kind, expected.dtype.kind} <= set("OS"):
        return f"has dtype {ours.dtype}, expected {expected.dtype}"
    if ours.shape != expected.shape:
        return f"has shape {ours.shape}, expected {expected.shape}"
    if expected.dtype.kind == "f":
        limit = max(TOLERANCES[expected.dtype.name], tolerance or 0)
        agree = np.isclose(ours, expected, limit, limit, equal_nan=True)
    else:
        agree = np.asarray(ours == expected)
    if agree.all():
        return None
    first = tuple(map(int, np.argwhere(~agree)[0]))
    count = f"{agree.size - agree.sum()} of {agree.size} values differ"
    return f"{count}: at {first} it is {ours[first]}, expected {expected[first]}"


def brief(value):
    text = " ".join(repr(value).split())
    return text if len(text) < 160 else f"{text[:157]}..."
