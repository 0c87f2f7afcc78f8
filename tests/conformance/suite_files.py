"""The programs that read and write files."""

import tempfile
from pathlib import Path

import tensorflow as tf
from files import file_cases

ORACLES = ("keras3",)


def names():
    return file_cases.CASES


def sources(name):
    return [file_cases.__file__]


def observe(name):
    with tempfile.TemporaryDirectory() as folder:
        return file_cases.CASES[name](tf, Path(folder))
