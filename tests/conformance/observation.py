"""Runs a case and reduces its results to plain data. As a script, it is an oracle's process."""

import importlib
import os
import pathlib
import pickle
import sys
import warnings
from collections.abc import Mapping

import numpy as np

FOLDER = pathlib.Path(__file__).resolve().parent
ROOT = FOLDER.parents[1]
TESTS = ROOT / "tests/python"
sys.path += map(str, [TESTS, TESTS / "keras", TESTS / "ops", ROOT / "scripts", ROOT / "benchmarks"])


class Raised(str):
    """Stands for a result that could not be had. Where an oracle has none, nothing is compared."""


def attempt(function, *arguments):
    """The function's results as plain data, or what it raised."""
    try:
        return plain(function(*arguments))
    except Exception as error:
        return Raised(f"{type(error).__name__}: {' '.join(str(error).split())[:200]}")


def error_class(function, *arguments):
    """For a case that expects an error: the name of its class, which is then compared."""
    result = attempt(function, *arguments)
    return result.partition(":")[0] if isinstance(result, Raised) else "no error"


def plain(value):
    """Dicts, lists, arrays and Python scalars, which unpickle without the framework."""
    if value is None or isinstance(value, bool | int | float | str | bytes | np.ndarray):
        return value
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    match type(value).__name__:
        case "RaggedTensor":
            return {"values": plain(value.values), "row_splits": plain(value.row_splits)}
        case "SparseTensor":
            return {key: plain(getattr(value, key)) for key in ("indices", "values", "dense_shape")}
        case "IndexedSlices":
            return plain(sys.modules["tensorflow"].convert_to_tensor(value))
        case "TensorShape":
            return None if value.rank is None else value.as_list()
        case "DType":
            return value.name
    value = value.numpy() if hasattr(value, "numpy") else value
    if isinstance(value, np.ndarray | np.generic | bytes):
        array = np.asarray(value, object if isinstance(value, bytes) else None)
        return array.astype("float32") if array.dtype.name == "bfloat16" else array
    return f"<{type(value).__name__}>"


def load_suite(suite):
    return importlib.import_module(f"suite_{suite}")


def observe(suite, name):
    module = load_suite(suite)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if hasattr(module, "observe"):
            return attempt(module.observe, name)
        return attempt(lambda: module.CASES[name]())


def serve():
    import tensorflow

    tensorflow.get_logger().setLevel("ERROR")
    # The tables of the unit tests import the package by this name.
    sys.modules["eagerflow"] = tensorflow
    for suite, name, path in pickle.load(sys.stdin.buffer):
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(pickle.dumps(observe(suite, name)))
        partial.replace(path)


if __name__ == "__main__":
    # Pickles must name this module, not __main__.
    importlib.import_module("observation").serve()
