"""Checks every row of the op table: see op_table.py."""

import importlib
import inspect
from pathlib import Path

import numpy as np
import pytest
from op_table import Generator, public

import eagerflow as tf
from eagerflow import _core

FOLDER = Path(__file__).parent
FAMILIES = {
    path.stem.removeprefix("rows_"): importlib.import_module(path.stem)
    for path in sorted(FOLDER.glob("rows_*.py"))
}
ROWS = [(family, row) for family, module in FAMILIES.items() for row in module.ROWS]
TOLERANCES = {"float16": 1e-2, "float32": 2e-5, "float64": 1e-10}
STEP = 1e-6
# The top level's functions that have no values of their own to check against NumPy.
NOT_OPS = """
    Assert as_dtype case cond constant control_dependencies convert_to_tensor custom_gradient device
    executing_eagerly explain foldl foldr function get_current_name_scope get_logger gradients group
    init_scope install_as_tensorflow is_tensor map_fn name_scope no_op numpy_function print
    py_function scan stop_gradient switch_case while_loop
"""

every_row = pytest.mark.parametrize(
    "row", [pytest.param(row, id=f"{family}-{row.name}") for family, row in ROWS]
)


class Case:
    """A row's op as a function of the arrays among one case's arguments."""

    def __init__(self, row, number, dtype, seed=0):
        rng = np.random.default_rng([number, seed])
        self.row, self.dtype = row, dtype
        self.arguments = [
            argument(rng, dtype) if isinstance(argument, Generator) else argument
            for argument in row.cases[number]
        ]
        self.arrays = [a for a in self.arguments if isinstance(a, np.ndarray)]
        self.label = f"case {number}, {dtype}, shapes {[a.shape for a in self.arrays]}"

    def with_arrays(self, arrays):
        rest = iter(arrays)
        return [next(rest) if isinstance(a, np.ndarray) else a for a in self.arguments]

    def __call__(self, *tensors):
        return as_list(self.row.run(*self.with_arrays(tensors)))

    def expected(self):
        with np.errstate(all="ignore"):
            results = self.row.reference(*self.with_arrays(widen(self.arrays)), **self.row.options)
            dtype = self.row.result_dtype or (self.dtype if self.dtype in TOLERANCES else None)
            arrays = [np.asarray(result) for result in as_list(results)]
            return [a.astype(dtype or a.dtype) if is_real(a) else a for a in arrays]

    def check(self, actual, expected, what, slack=1):
        label = f"{what}: {self.label}"
        assert len(actual) == len(expected), label
        for got, want in zip(actual, expected, strict=True):
            if want.dtype.kind in "SO":
                got, want = got.astype(object), want.astype(object)
            assert (got.dtype, got.shape) == (want.dtype, want.shape), label
            if is_real(want):
                base = max(TOLERANCES[want.dtype.name], TOLERANCES.get(self.dtype, 0))
                tolerance = base * self.row.slack * slack
                np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=label)
            else:
                np.testing.assert_array_equal(got, want, err_msg=label)


def cases_of(row, dtypes):
    return [Case(row, number, dtype) for dtype in dtypes for number in range(len(row.cases))]


def as_list(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def is_real(array):
    return array.dtype.kind == "f"


def widen(arrays):
    return [a.astype(np.float64) if is_real(a) else a for a in arrays]


def run(function, arrays):
    return [np.asarray(result.numpy()) for result in function(*map(tf.constant, arrays))]


def random_like(arrays, seed):
    rng = np.random.default_rng(seed)
    return [np.asarray(rng.standard_normal(a.shape), a.dtype) for a in arrays if is_real(a)]


def differentiated(function, arrays):
    """The gradients as a function, of the inputs and a weight for each result, and its arrays."""
    count = len(arrays)

    def gradients(*tensors):
        sources = [x for x in tensors[:count] if x.dtype.is_floating]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            targets = [y for y in function(*tensors[:count]) if y.dtype.is_floating]
        weights = list(tensors[count:])
        return tape.gradient(targets, sources, weights, unconnected_gradients="zero")

    return gradients, [*arrays, *random_like(run(function, arrays), seed=count)]


def is_differentiable(case):
    return (
        case.row.derivatives > 0
        and any(map(is_real, case.arrays))
        and any(map(is_real, run(case, case.arrays)))
    )


def check_slopes(case, function, arrays, order):
    """Compares gradients with a central difference along a random direction for each input."""
    backward, extended = differentiated(function, arrays)
    weights = extended[len(arrays) :]
    positions = [i for i, array in enumerate(arrays) if is_real(array)]
    directions = random_like(arrays, seed=100 + order)
    for at, direction, gradient in zip(positions, directions, run(backward, extended), strict=True):
        label = f"derivative {order}, input {at}: {case.label}"
        assert (gradient.dtype, gradient.shape) == (direction.dtype, direction.shape), label
        ahead, behind = (
            filter(
                is_real,
                run(function, [*arrays[:at], arrays[at] + step, *arrays[at + 1 :]]),
            )
            for step in (STEP * direction, -STEP * direction)
        )
        changes = zip(weights, ahead, behind, strict=True)
        slope = sum(np.sum(w * (a - b)) for w, a, b in changes) / (2 * STEP)
        tolerance = 1e-6 * case.row.slack * (1 + np.linalg.norm(gradient))
        assert np.sum(gradient * direction) == pytest.approx(slope, abs=tolerance), label
    if order < case.row.derivatives:
        check_slopes(case, backward, extended, order + 1)


def on_each_instruction_set(check):
    original = _core.instruction_set()
    try:
        for name in _core.instruction_sets():
            _core.set_instruction_set(name)
            check(name)
    finally:
        _core.set_instruction_set(original)


@every_row
def test_values(row):
    cases = [(case, case.expected()) for case in cases_of(row, row.dtypes)]

    def check(instruction_set):
        for case, expected in cases:
            case.check(run(case, case.arrays), expected, instruction_set)

    on_each_instruction_set(check)


@pytest.mark.parametrize(
    "row",
    [
        pytest.param(row, id=f"{family}-{row.name}")
        for family, row in ROWS
        if row.derivatives > 0 and "float32" in row.dtypes
    ],
)
def test_gradients(row):
    cases = list(filter(is_differentiable, cases_of(row, ["float32"])))
    assert cases, "nothing to differentiate: give the row derivatives=0"
    comparisons = []
    for case in cases:
        check_slopes(case, case, widen(case.arrays), order=1)
        # float32 has kernels of its own, which the float64 gradients now vouch for.
        backward, arrays = differentiated(case, case.arrays)
        expected = [a.astype(np.float32) for a in run(backward, widen(arrays))]
        comparisons.append((case, backward, arrays, expected))

    def check(instruction_set):
        for case, backward, arrays, expected in comparisons:
            case.check(
                run(backward, arrays),
                expected,
                f"gradient, {instruction_set}",
                slack=10,
            )

    on_each_instruction_set(check)


def in_a_chain(function):
    """Gives the op element-wise neighbours, so that a plan may fuse them and reuse their memory."""

    def scaled(tensors):
        return [x * 1 if x.dtype.is_floating else x for x in tensors]

    return lambda *tensors: scaled(function(*scaled(tensors)))


@every_row
def test_replayed_step(row):
    for number in range(len(row.cases)):
        case, fresh = (Case(row, number, row.dtypes[0], seed) for seed in (0, 1))
        functions = [(case, case.arrays, fresh.arrays)]
        if is_differentiable(case):
            backward, arrays = differentiated(case, case.arrays)
            functions.append((backward, arrays, differentiated(fresh, fresh.arrays)[1]))
        for function, arrays, fresh_arrays in functions:
            step = tf.function(in_a_chain(function))
            for _ in range(3):
                run(step, arrays)
            case.check(
                run(step, fresh_arrays),
                run(function, fresh_arrays),
                "replayed",
                slack=10,
            )


def specs_for(case):
    shapes = [list(array.shape) for array in case.arrays]
    if case.row.unknown == "all":
        shapes = [[None] * len(shape) for shape in shapes]
    elif case.row.unknown == "batch" and shapes and shapes[0]:
        shapes[0][0] = None
    dtypes = [tf.constant(array).dtype for array in case.arrays]
    return [tf.TensorSpec(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]


@every_row
def test_concrete_function(row):
    for case in cases_of(row, row.dtypes[:1]):
        traced_shapes = []

        def body(*tensors, case=case, traced_shapes=traced_shapes):
            results = case(*tensors)
            traced_shapes.extend(result.shape for result in results)
            return results

        concrete = tf.function(body).get_concrete_function(*specs_for(case))
        expected = case.expected()
        case.check(run(concrete, case.arrays), expected, "concrete function")
        for shape, result in zip(traced_shapes, expected, strict=True):
            assert shape.is_compatible_with(result.shape), case.label


def test_every_public_op_has_a_row():
    elsewhere = {}
    for module in FAMILIES.values():
        elsewhere |= getattr(module, "TESTED_ELSEWHERE", {})
    tests = {path.name: path for path in FOLDER.parent.rglob("test_*.py")}
    for name, file in elsewhere.items():
        assert file in tests, f"there is no {file} to test {name}"
        assert name.split(".")[-1] in tests[file].read_text(), f"{file} does not test {name}"

    names = [*NOT_OPS.split(), *elsewhere, *(row.name for _, row in ROWS)]
    covered = {id(public(name)) for name in names}
    missing = [
        f"{module.__name__}.{name}"
        for module in (tf, tf.math, tf.nn, tf.linalg, tf.random)
        for name, op in vars(module).items()
        if callable(op) and not inspect.isclass(op) and not name.startswith("_")
        if id(op) not in covered
    ]
    assert not missing, f"add these to ROWS, TESTED_ELSEWHERE or NOT_OPS: {missing}"
