"""Traces ops, losses and layers with unknown sizes, and runs them on other sizes than they like.

    python late_sizes.py [NAME_PATTERN]

A graph has to refuse what eager execution refuses, and otherwise to give the same values. It may
turn empty input into an empty result. One line is printed for each subject that does not, with
the first few shapes that show it.
"""

import contextlib
import dataclasses
import functools
import inspect
import random
import re
import sys
import warnings
from collections.abc import Callable

import numpy as np
from layers import layer_table
from robustness import bad_inputs
from test_op_table import ROWS, Case

import eagerflow as tf

GUESSES_PER_FUNCTION = 60


@dataclasses.dataclass
class Subject:
    name: str
    #: Takes a tensor for each array.
    function: Callable
    arrays: list


def row_subjects():
    for _, row in ROWS:
        cases = [Case(row, number, row.dtypes[0]) for number in range(len(row.cases))]
        by_ranks = {tuple(a.ndim for a in case.arrays): case for case in cases}
        for case in by_ranks.values() if row.name.startswith("math.") else cases:
            yield Subject(row.name, case, case.arrays)


def call_with(function, arguments, keys, *tensors):
    return function(**arguments | dict(zip(keys, tensors, strict=True)))


def function_subjects():
    """For lack of a row, looks for arguments that a function accepts."""
    with_rows = {bad_inputs.public(row.name) for _, row in ROWS}
    for name, function in bad_inputs.public_functions().items():
        if function in with_rows or re.search("random|sampl|dropout|set_|get$|serialize", name):
            continue
        rng, by_ranks = random.Random(name), {}
        required = bad_inputs.parameters_of(function)[0]
        for _ in range(GUESSES_PER_FUNCTION):
            arguments = {key: bad_inputs.guess_for(key, rng, modest=True) for key in required}
            arrays = {key: a for key, a in arguments.items() if isinstance(a, np.ndarray)}
            call = functools.partial(call_with, function, arguments, list(arrays))
            if arrays and len(by_ranks) < 4 and outcome(call, arrays.values()) is not None:
                subject = Subject(name, call, list(arrays.values()))
                by_ranks.setdefault(tuple(a.ndim for a in subject.arrays), subject)
        yield from by_ranks.values()


def layer_subjects():
    for row in layer_table.ROWS:
        layer, inputs = row.make(tf.keras), tf.nest.flatten(row.inputs(tf))
        masks = [tensor._keras_mask for tensor in inputs if row.masked]

        def call(*tensors, row=row, layer=layer):
            count = len(tensors) // 2 if row.masked else len(tensors)
            given = [tf.identity(tensor) for tensor in tensors[:count]]
            for tensor, mask in zip(given, tensors[count:], strict=False):
                tensor._keras_mask = mask
            outputs = tf.nest.flatten(row.call(layer, row.structured(lambda i, _: given[i])))
            output_masks = [getattr(output, "_keras_mask", None) for output in outputs]
            return outputs, [mask for mask in output_masks if mask is not None]

        call(*inputs, *masks)
        layer_table.fill_weights(layer)
        yield Subject(row.id, call, [tensor.numpy() for tensor in inputs + masks])


def from_scratch(kind, y_true, y_pred, weights):
    objective = kind()
    result = objective(y_true, y_pred, sample_weight=weights)
    if isinstance(objective, tf.keras.metrics.Metric):
        objective.reset_state()
    return result


def objective_subjects():
    """Loss and metric classes, on each kind of label that they take, with sample weights."""
    scores, classes = np.linspace(0.1, 0.9, 12, dtype="float32").reshape(4, 3), np.arange(4) % 2
    pairs = [(scores.round(), scores), (classes, scores), (classes[:, None], scores)]
    pairs += [(classes, scores[:, :1]), (classes[:, None], scores[:, 0])]
    for module in (tf.keras.losses, tf.keras.metrics):
        for name, kind in inspect.getmembers(module, inspect.isclass):
            for pair in pairs:
                call = functools.partial(from_scratch, kind)
                arrays = [*pair, scores[:, 1]]
                if outcome(call, arrays) is not None:
                    yield Subject(f"{module.__name__}.{name}", call, arrays)


KINDS_OF_SUBJECT = [row_subjects, function_subjects, layer_subjects, objective_subjects]


def other_shapes(shapes):
    """One axis at a time gets another size, and so do all the axes that share a size."""
    axes = [(i, axis) for i, shape in enumerate(shapes) for axis in range(len(shape))]
    sizes = {shapes[i][axis] for i, axis in axes}
    groups = {(place,) for place in axes}
    groups |= {tuple((i, axis) for i, axis in axes if shapes[i][axis] == size) for size in sizes}
    yield shapes
    for group in sorted(groups):
        size = shapes[group[0][0]][group[0][1]]
        for other in sorted({0, 1, size + 1, 2 * size} - {size}):
            yield [
                tuple(other if (i, axis) in group else n for axis, n in enumerate(shape))
                for i, shape in enumerate(shapes)
            ]


def outcome(function, arrays):
    """The results as arrays, or None if the call is refused."""
    with contextlib.suppress(Exception):
        results = tf.nest.flatten(function(*map(tf.constant, arrays)))
        if all(isinstance(result, tf.Tensor) for result in results):
            return [np.asarray(result) for result in results]
    return None


def same(first, second):
    if (first.dtype, first.shape) != (second.dtype, second.shape):
        return False
    if first.dtype.kind == "f":
        return np.allclose(first, second, 1e-4, 1e-4, equal_nan=True)
    return np.array_equal(first, second)


def traced(subject):
    """With as many unknown sizes as the subject can be traced with; None if it can have none."""
    shapes = [array.shape for array in subject.arrays]
    dtypes = [tf.constant(array).dtype for array in subject.arrays]
    for hidden in (slice(None), slice(0, -1), slice(0, 1)):
        specs = [
            tf.TensorSpec([None if i in range(len(s))[hidden] else n for i, n in enumerate(s)], t)
            for s, t in zip(shapes, dtypes, strict=True)
        ]
        with contextlib.suppress(Exception):
            return tf.function(subject.function).get_concrete_function(*specs), specs
    return None


def disagreements(subject):
    graph, specs = traced(subject) or (None, None)
    for shapes in other_shapes([array.shape for array in subject.arrays]) if graph else ():
        if not all(spec.shape.is_compatible_with(s) for spec, s in zip(specs, shapes, strict=True)):
            continue
        arrays = list(map(np.resize, subject.arrays, shapes))
        expected, actual = outcome(subject.function, arrays), outcome(graph, arrays)
        if expected is None and actual is not None:
            if all(a.size for a in arrays) or any(result.size for result in actual):
                yield f"accepts {shapes}"
        elif expected is not None and actual is None:
            yield f"refuses {shapes}"
        elif expected is not None and not all(map(same, expected, actual)):
            yield f"differs on {shapes}"


def findings(subjects, pattern=""):
    found = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for subject in subjects:
            for finding in disagreements(subject) if re.search(pattern, subject.name) else ():
                found.setdefault(subject.name, []).append(finding)
    return found


if __name__ == "__main__":
    for subjects in KINDS_OF_SUBJECT:
        for name, found in findings(subjects(), *sys.argv[1:]).items():
            found.sort(key=lambda finding: bool(re.search(r"\b0\b", finding)))
            print(f"{name}: {len(found)}: {'; '.join(found[:3])}", flush=True)
