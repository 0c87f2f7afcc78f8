"""Times the cases of features.ini, and prints their best times in microseconds as one JSON line.

    python features.py tf|torch|jax [PATTERN ...] [--describe FOLDER]

A case is named `family/name/size/dtype`, and runs if every pattern is found in that.
"""

import argparse
import ast
import configparser
import dataclasses
import functools
import importlib
import json
import pathlib
import re
import sys
import timeit

import numpy as np

APIS = ["tf", "torch", "jax"]
SIZES = ["small", "large"]
CONDITIONS = [(size, dtype) for dtype in ("float32", "float64") for size in SIZES]
SECONDS_PER_CASE = 0.015
WORDS = [f"word{number}" for number in range(4999)]

TABLE = configparser.ConfigParser(delimiters=["="], interpolation=None)
TABLE.optionxform = str
TABLE.read(pathlib.Path(__file__).with_suffix(".ini"))


def column(row, index):
    return "".join(row.split("|")[index : index + 1]).strip()


@functools.cache
def array(name, size):
    random = np.random.default_rng(list(name.encode()))

    def definite(*shape):
        factor = random.standard_normal((*shape, shape[-1]))
        return factor @ factor.swapaxes(-1, -2) + np.eye(shape[-1])

    def smooth(height, width):
        waves = np.sin(np.outer(range(height), range(width))[..., None] / [900, 1300, 1700])
        return (120 + 100 * waves + random.integers(0, 20, waves.shape)).astype(np.uint8)

    makers = {
        "uniform": lambda *shape: random.uniform(0.05, 0.95, shape),
        "normal": lambda *shape: random.standard_normal(shape),
        "integers": lambda limit, *shape: random.integers(0, limit, shape, np.int32),
        "thinned": lambda *shape: random.random(shape) * (random.random(shape) < 0.07),
        "sentences": lambda *shape: [" ".join(row) for row in random.choice(WORDS, shape)],
        "definite": definite,
        "smooth": smooth,
    }
    return eval(column(TABLE["inputs"][name], SIZES.index(size)), makers)


def inputs_of(expression):
    names = (node.id for node in ast.walk(ast.parse(expression)) if isinstance(node, ast.Name))
    return sorted({name for name in names if name in TABLE["inputs"] or name in TABLE["derived"]})


def has_floats(expression):
    return any(
        has_floats(column(TABLE["derived"][name], 0))
        if name in TABLE["derived"]
        else np.asarray(array(name, "small")).dtype.kind == "f"
        for name in inputs_of(expression)
    )


@dataclasses.dataclass
class Case:
    key: str
    driver: str
    expression: str


def cases(api, size, dtype, patterns):
    for family in [name for name in TABLE.sections() if name not in ("inputs", "derived")]:
        rows = dict(TABLE[family])
        driver, dtypes = rows.pop("driver", "op"), rows.pop("dtypes", "").split()
        for name, row in rows.items():
            case = Case(f"{family}/{name}/{size}/{dtype}", driver, column(row, APIS.index(api)))
            usual = dtype == "float32" or has_floats(column(row, 0))
            chosen = all(re.search(pattern, case.key) for pattern in patterns)
            if case.expression and chosen and (dtype in dtypes if dtypes else usual):
                yield case


class Scope(dict):
    """The inputs of one size and dtype as an API's tensors, each made when it is first used."""

    def __init__(self, api, size, dtype):
        self.api, self.size, self.dtype = api, size, dtype
        self.module = importlib.import_module(f"features_{api}")
        self.module.set_dtype(dtype)
        self.names = vars(self.module) | {
            "SAME": {"kernel_size": 3, "padding": "same"},
            "WORDS": WORDS,
            "drain": lambda dataset: sum(1 for _ in dataset),
            "times": lambda images, factor: [side * factor for side in images.shape[1:3]],
        }

    def __missing__(self, name):
        if name in TABLE["derived"]:
            self[name] = self.evaluate(column(TABLE["derived"][name], APIS.index(self.api)))
        elif isinstance(value := array(name, self.size), int):
            self[name] = value
        else:
            floating = getattr(value, "dtype", None) == np.float64
            self[name] = self.module.tensor(value.astype(self.dtype) if floating else value)
        return self[name]

    def function(self, expression, **names):
        """The expression as a function of its inputs, and those inputs."""
        inputs = inputs_of(expression)
        function = eval(f"lambda {', '.join(inputs)}: ({expression})", self.names | names)
        return function, [self[name] for name in inputs]

    def evaluate(self, expression, **names):
        function, inputs = self.function(expression, **names)
        return function(*inputs)

    def call_of(self, case):
        driver = getattr(self.module, case.driver)
        if case.driver in ("op", "compiled"):
            return driver(*self.function(case.expression))
        return driver(*self.evaluate(case.expression))


def best_microseconds(call):
    """The best of several rounds of about a millisecond. The first calls may trace or compile."""
    timer = timeit.Timer(call)
    call()
    times = [timer.timeit(1)]
    calls = 1 + int(1e-3 / min(timer.repeat(3, 1))) if times[0] < 1e-3 else 1
    while len(times) < (2 if times[0] > 0.05 else 4) or calls * sum(times[1:]) < SECONDS_PER_CASE:
        times.append(timer.timeit(calls) / calls)
    return float(f"{min(times) * 1e6:.3g}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("api", choices=APIS)
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--describe", help="instead, write the cases here for features.cpp")
    options = parser.parse_args()
    results = {}
    for size, dtype in CONDITIONS:
        scope = Scope(options.api, size, dtype)
        for case in cases(options.api, size, dtype, options.patterns):
            if options.describe:
                describe = importlib.import_module("features_cpp").describe
                results[case.key] = describe(case, scope, pathlib.Path(options.describe))
                continue
            try:
                results[case.key] = best_microseconds(scope.call_of(case))
            except Exception as error:
                if "eagerflow" in sys.modules:
                    raise
                print(f"{case.key} is left out: {error!r:.200}", file=sys.stderr)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
