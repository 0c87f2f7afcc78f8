"""Calls every op and layer with spoiled arguments. Any exception is fine; a crash or a hang is not.

    python bad_inputs.py [SEED [ROUNDS [NAME_PATTERN]]]

The calls run in forked processes with little memory and CPU time. One line is printed for each
process that dies, with the call that it was making, and for each subject that accepts no arguments
(valid_arguments.py then needs some). A last line counts the calls.
"""

import contextlib
import functools
import inspect
import itertools
import mmap
import os
import random
import re
import resource
import signal
import sys
import warnings
from pathlib import Path

import numpy as np
from layers import layer_table
from robustness.valid_arguments import ARGUMENTS, GUESSES, INSTANCES, Parts, made
from test_op_table import NOT_OPS, ROWS, Case

import eagerflow as tf

SPARE_BYTES = 256 << 20
CPU_SECONDS_PER_CALL = 3
MOST_GUESSES = 200
NAMESPACES = """
    math nn linalg random image strings sparse ragged bitwise signal sets
    keras.activations keras.losses keras.metrics keras.ops keras.random
    keras.ops.image keras.ops.linalg keras.ops.nn keras.backend keras.utils debugging dtypes io
    compat.v1 compat.v1.nn compat.v1.image compat.v1.losses compat.v1.random
"""
#: In these namespaces only some functions are ops. The others touch files or change settings.
OPS_AMONG = {
    "keras.backend": r"(?!set_|clear_|print_).*",
    "keras.utils": r"normalize|pad_sequences|to_categorical",
    "debugging": r"assert_.*|check_numerics",
    "io": r"(decode|encode|parse|serialize)_.*",
    "compat.v1": r"(?!.*(able|_default|graph|session|collection|scope|seed|[pP]rint|assign)).*",
}
#: Bases and helpers; what needs a session, a file or a host function; and loops of any length.
NO_SUBJECTS = r"""(?x)
    .*\.(_.*|Layer|InputLayer|InputSpec|Wrapper|AbstractRNNCell|Loss|Reduction|Metric|Initializer
        |Optimizer|LearningRateSchedule|Distribution|RegisterKL|ReparameterizationType|default_.*_fn
        |set_seed|gradients|function|placeholder|get_total_loss|eval|make_.*_iterator
        |get_single_element|cache|list_files|from_generator|apply|with_options|parse_single_sequence_example|fori_loop)
"""
SIZES = [0, -1, -2, 1, 2, 3, 5, 11, 2**31 - 1, 2**31, -(2**31), 2**40, 2**62, 2**63 - 1, -(2**63)]
REALS = [0.0, -1.0, 0.5, 1e30, -1e30, float("nan"), float("inf")]
DTYPES = ["float16", "float32", "float64", "int8", "int32", "int64", "uint8", "bool", "S3"]
SHAPES = [(), (1,), (2,), (4,), (2, 3), (3, 3), (2, 4), (2, 3, 3), (2, 4, 4, 3), (1, 3, 3, 3, 2)]


def any_array(rng):
    shape = rng.choice(SHAPES)
    values = np.arange(np.prod(shape, dtype=int)).reshape(shape) % 3 + rng.randrange(2)
    return np.asarray(values).astype(rng.choice(["float32", "float32", "int32", "int64", "S3"]))


def any_value(rng, modest=False):
    small = [rng.randrange(4) for _ in range(rng.randrange(1, 4))]
    number = 0.5 if modest else rng.choice(SIZES + REALS)
    plain = [None, True, "SAME", "a b", tf.int32, small, small[0], number]
    return any_array(rng) if rng.random() < 0.6 else rng.choice(plain)


def guess_for(name, rng, modest=False):
    likely = [
        x for pattern, values in GUESSES.items() if re.fullmatch(pattern, name) for x in values
    ]
    return rng.choice(likely) if likely and rng.random() < 0.9 else any_value(rng, modest)


def resized(array, axis, size):
    return np.resize(array, (*array.shape[:axis], size, *array.shape[axis + 1 :]))


def with_extremes(array, rng):
    result = array.copy()
    extreme = rng.choice(REALS if array.dtype.kind == "f" else SIZES)
    where = rng.choice([slice(None), slice(0, 1), slice(-1, None)])
    result.reshape(-1)[where] = np.asarray(extreme).astype(array.dtype)
    return result


def spoiled_array(array, rng):
    axis = rng.randrange(array.ndim or 1)
    ways = [
        lambda: array[None],
        lambda: array.reshape(-1),
        lambda: np.resize(array, array.shape[1:]),
        lambda: resized(array, axis, 0),
        lambda: resized(array, axis, rng.choice([0, 1, 2, 17])),
        lambda: np.zeros((0, 2**31, *array.shape[2:]), array.dtype),
        lambda: with_extremes(array, rng),
        lambda: with_extremes(array, rng),
        lambda: np.stack([array, array], -1)[..., 0].T,
        lambda: array.astype(array.dtype.newbyteorder()),
        lambda: np.zeros(array.shape, rng.choice(DTYPES)),
    ]
    try:
        return np.asarray(rng.choice(ways)())
    except (ValueError, TypeError, MemoryError):
        return array


def spoiled(value, rng):
    if rng.random() < 0.1:
        return any_value(rng)
    if isinstance(value, np.ndarray):
        return spoiled_array(value, rng)
    if isinstance(value, Parts):
        return Parts(value.make, spoiled(value.parts, rng))
    if isinstance(value, list | tuple) and value:
        items = list(value)
        at = rng.randrange(len(items))
        items[at : at + 1] = rng.choice([[], [items[at]] * 2, *[[spoiled(items[at], rng)]] * 4])
        return type(value)(items)
    if isinstance(value, bool):
        return not value
    return rng.choice(REALS if isinstance(value, float) else SIZES)


def as_tensor(value):
    return tf.constant(value) if isinstance(value, np.ndarray) else value


def with_gradients(function, arguments):
    arguments = tf.nest.map_structure(as_tensor, arguments)

    def floats(values):
        return [x for x in tf.nest.flatten(values) if type(x) is tf.Tensor and x.dtype.is_floating]

    with tf.GradientTape() as tape:
        tape.watch(floats(arguments))
        results = floats(function(**arguments))
    return results, results and tape.gradient(results, floats(arguments))


def at_once(function, arguments):
    function(**arguments)


def in_a_plan(function, arguments):
    step = tf.function(lambda: with_gradients(function, arguments))
    step()
    step()


def in_a_graph(function, arguments):
    arrays = {key: value for key, value in arguments.items() if isinstance(value, np.ndarray)}
    specs = {key: tf.TensorSpec([None] * a.ndim, as_tensor(a).dtype) for key, a in arrays.items()}
    traced = tf.function(lambda fed: function(**arguments | fed)).get_concrete_function(specs)
    traced(arrays)


class Trials:
    """Makes calls, and keeps the current one and their number where a parent process can see."""

    def __init__(self):
        self.memory = mmap.mmap(-1, 4096)
        self.count = np.frombuffer(self.memory, np.int64, 1)

    @property
    def current(self):
        return self.memory[8:].split(b"\0")[0].decode()

    def succeeds(self, way, function, arguments):
        def brief(value):
            if not isinstance(value, np.ndarray):
                return value
            return f"{value.dtype.str}{value.shape}{value.flat[:2].tolist()}..{value.flat[-1:]}"

        text = f"{way.__name__} {tf.nest.map_structure(brief, arguments)}".encode()[:4000] + b"\0"
        self.memory[8 : 8 + len(text)] = text
        self.count += 1
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_CALL)
        with contextlib.suppress(Exception):
            way(function, arguments)
            return True
        return False

    def spoil(self, function, examples, defaults, rng, rounds):
        """Spoils one or two arguments at a time. What is accepted is spoiled further."""
        for _ in range(rounds):
            arguments = dict(rng.choice(examples))
            for key in rng.choices([*arguments] * 2 + [*defaults], k=rng.choice([1, 1, 2])):
                arguments[key] = spoiled((defaults | arguments)[key], rng)
            if self.succeeds(at_once, function, arguments):
                way = rng.choice([with_gradients, in_a_plan, in_a_graph])
                self.succeeds(way, function, arguments)
                examples.append(arguments)
            else:  # a graph learns of bad sizes only when it runs
                self.succeeds(in_a_graph, function, arguments)


def parameters_of(function):
    """The names that need a value, and the others with their defaults."""
    named = [
        p
        for p in inspect.signature(function).parameters.values()
        if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) and p.name != "name"
    ]
    defaults = {p.name: p.default for p in named if p.default is not p.empty}
    return [p.name for p in named if p.name not in defaults], defaults


def try_row(row, trials, rng, rounds):
    def call(**arguments):
        options = {key: arguments.pop(key) for key in row.options}
        return (row.call or public(row.name))(*arguments.values(), **options)

    cases = [Case(row, n, rng.choice(row.dtypes)).arguments for n in range(len(row.cases))]
    examples = [{f"#{i}": value for i, value in enumerate(case)} | row.options for case in cases]
    trials.spoil(call, [example for example in examples if example] or [{"#0": 0}], {}, rng, rounds)


def known_arguments(name, signature):
    known = next((given for pattern, given in ARGUMENTS.items() if re.fullmatch(pattern, name)), ())
    if "self" in signature.parameters:
        known = (INSTANCES[name.rpartition(".")[0]], *known)
    return signature.bind_partial(*known).arguments


def try_function(subject, trials, rng, rounds):
    """For lack of a row, looks for arguments that the function accepts."""
    name, function = subject
    signature = inspect.signature(function)

    def call(**arguments):
        bound = inspect.BoundArguments(signature, made(arguments))
        result = function(*bound.args, **bound.kwargs)
        if isinstance(result, tf.data.Dataset):
            return list(result.take(4))
        return result.concat() if isinstance(result, tf.TensorArray) else result

    known, guesser = known_arguments(name, signature), random.Random(name)
    required, defaults = parameters_of(function)
    guesses = (
        {key: guess_for(key, guesser) for key in required} | known for _ in range(MOST_GUESSES)
    )
    accepted = (guess for guess in guesses if trials.succeeds(at_once, call, guess))
    examples = list(itertools.islice(accepted, 3))
    if examples and (examples[0] or defaults):
        trials.spoil(call, examples, defaults, rng, rounds)
    elif not examples and all(public(row.name) is not function for _, row in ROWS):
        print(f"{name} accepts no arguments", flush=True)


def try_layer(row, trials, rng, rounds):
    """Spoils the options and inputs of a new layer, and then the inputs of a built one."""

    def call_new(inputs, **options):
        layer = layer_table.Row(row.name, row.shapes, options, inner=row.inner).make(tf.keras)
        return row.call(layer, inputs, training=True)

    inputs = tf.nest.map_structure(np.asarray, row.inputs(tf))
    defaults = parameters_of(getattr(tf.keras.layers, row.name))[1]
    defaults.pop("power_iterations", None)  # asks for work that takes no memory
    trials.spoil(call_new, [{"inputs": inputs, **row.options}], defaults, rng, rounds)
    layer = row.make(tf.keras)
    row.call(layer, inputs)
    trials.spoil(functools.partial(row.call, layer), [{"inputs": inputs}], {}, rng, rounds // 2)


def using(kind, use, *names):
    """A class as a function of its options, and of the further arguments that `use` takes."""

    def call(*positional, **keywords):
        arguments = call.__signature__.bind(*positional, **keywords).arguments
        given = [arguments.pop(name) for name in names]
        return use(kind(**arguments), *given)

    further = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    own = inspect.signature(kind).parameters.values()
    # A string as a vocabulary names a file.
    call.__signature__ = inspect.Signature([*further, *(p for p in own if p.name != "vocabulary")])
    return call


def call_object(made, *arguments):
    return made(*arguments)


def call_layer(layer, inputs):
    if hasattr(layer, "adapt") and not getattr(layer, "bin_boundaries", None):
        layer.adapt(inputs)
    return (tf.keras.layers.RNN(layer) if hasattr(layer, "state_size") else layer)(inputs)


def update_weight(optimizer, weight, gradient):
    optimizer.apply_gradients([(gradient, tf.Variable(weight))])


def use_distribution(distribution, value, shape):
    return distribution.log_prob(value), distribution.sample(shape)


def public(name):
    return functools.reduce(lambda found, part: getattr(found, part, None), name.split("."), tf)


def public_functions():
    found = {}
    for prefix in ["", *(f"{name}." for name in NAMESPACES.split())]:
        module = public(prefix[:-1]) if prefix else tf
        for name, op in vars(module).items() if module else ():
            is_function = callable(op) and not inspect.isclass(op) and name[0].islower()
            is_function &= name in getattr(module, "__all__", [name])
            if is_function and re.fullmatch(OPS_AMONG.get(prefix[:-1], ".*"), name):
                found.setdefault(op, prefix + name)
    return {name: op for op, name in found.items() if name not in NOT_OPS.split()}


def public_methods():
    return {
        f"{owner}.{name}": method
        for owner in INSTANCES
        for name, method in inspect.getmembers(public(owner), inspect.isroutine)
        if not name.startswith("_")
    }


def subjects():
    yield from ((row.name, try_row, row) for _, row in ROWS)
    for name, function in (public_functions() | public_methods()).items():
        if not re.fullmatch(NO_SUBJECTS, name):
            yield name, try_function, (name, function)
    for name in ("cond", "switch_case", "while_loop", "map_fn", "foldl", "foldr", "scan"):
        yield name, try_function, (name, public(name))
    yield from ((row.id, try_layer, row) for row in layer_table.ROWS)
    with_rows = {row.name for row in layer_table.ROWS}
    for module, *use in [
        (tf.keras.layers, call_layer, "inputs"),
        (tf.probability.layers, call_object, "inputs"),
        (tf.keras.losses, call_object, "y_true", "y_pred"),
        (tf.keras.metrics, call_object, "y_true", "y_pred"),
        (tf.keras.initializers, call_object, "shape"),
        (tf.keras.constraints, call_object, "weight"),
        (tf.keras.regularizers, call_object, "weight"),
        (tf.keras.optimizers, update_weight, "weight", "gradient"),
        (tf.keras.optimizers.schedules, call_object, "step"),
        (tf.probability.distributions, use_distribution, "event", "shape"),
    ]:
        for kind in dict.fromkeys(dict(inspect.getmembers(module, inspect.isclass)).values()):
            name = f"{module.__name__.rpartition('.')[2]}.{kind.__name__}"
            is_own = kind.__module__.startswith(module.__name__) and kind.__name__ not in with_rows
            if is_own and not re.fullmatch(NO_SUBJECTS, name):
                yield name, try_function, (name, using(kind, *use))


def confine():
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (pages * mmap.PAGESIZE + SPARE_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def work_from(first, chosen, trials, position, seed, rounds):
    confine()
    with contextlib.suppress(MemoryError):  # the next op gets a new process
        for position[0] in range(first, len(chosen)):
            name, attempt, subject = chosen[position[0]]
            attempt(subject, trials, random.Random(f"{seed} {name}"), rounds)
    os._exit(0)


def main(seed="0", rounds="20", pattern=""):
    warnings.simplefilter("ignore")
    tf.random.set_seed(0)
    chosen = [subject for subject in subjects() if re.search(pattern, subject[0])]
    trials, position = Trials(), np.frombuffer(mmap.mmap(-1, 8), np.int64)
    first = 0
    while first < len(chosen):
        if os.fork() == 0:
            work_from(first, chosen, trials, position, seed, int(rounds))
        status = os.waitstatus_to_exitcode(os.wait()[1])
        if status != 0:
            fate = "hangs" if status == -signal.SIGPROF else f"exits with {status}"
            print(f"{chosen[position[0]][0]} {fate}: {trials.current}", flush=True)
        first = position[0] + 1
    print(f"{trials.count[0]} calls")


if __name__ == "__main__":
    main(*sys.argv[1:])
