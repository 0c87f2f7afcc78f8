"""Every row of the op table: the values, dtype and shape of its results and of its gradients."""

import functools
import importlib

import numpy as np
import op_table
import tensorflow as tf
from observation import TESTS, Raised, attempt

ORACLES = ("keras3",)


@functools.cache
def rows_of(family):
    rows = {}
    for row in importlib.import_module(f"rows_{family}").ROWS:
        name = f"{family} {row.name}"
        while name in rows:
            name += "+"
        rows[name] = row
    return rows


def names():
    families = [path.stem.removeprefix("rows_") for path in (TESTS / "ops").glob("rows_*.py")]
    return [name for family in sorted(families) for name in rows_of(family)]


def sources(name):
    return [op_table.__file__, TESTS / f"ops/rows_{name.split()[0]}.py"]


def arguments_of(row, number, dtype):
    rng = np.random.default_rng([number, 0])
    drawn = [a(rng, dtype) if isinstance(a, op_table.Generator) else a for a in row.cases[number]]
    return [tf.constant(a) if isinstance(a, np.ndarray) else a for a in drawn]


def results_of(row, arguments):
    results = row.run(*arguments)
    return list(results) if isinstance(results, list | tuple) else [results]


def reals(values):
    return [x for x in values if isinstance(x, tf.Tensor) and x.dtype.is_floating]


def gradients_of(row, arguments):
    with tf.GradientTape() as tape:
        tape.watch(reals(arguments))
        targets = reals(results_of(row, arguments))
    rng = np.random.default_rng(1)
    weights = [tf.constant(rng.standard_normal(tuple(y.shape)), y.dtype) for y in targets]
    return tape.gradient(targets, reals(arguments), weights, unconnected_gradients="zero")


def observe(name):
    row = rows_of(name.split()[0])[name]
    results = {}
    for dtype in row.dtypes:
        for number in range(len(row.cases)):
            arguments = arguments_of(row, number, dtype)
            results[f"{dtype} {number}"] = attempt(results_of, row, arguments)
            if row.derivatives and dtype in op_table.FLOATS and reals(arguments):
                results[f"{dtype} {number} gradient"] = attempt(gradients_of, row, arguments)
    errors = [result for result in results.values() if isinstance(result, Raised)]
    return errors[0] if len(errors) == len(results) else results
