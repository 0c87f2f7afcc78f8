"""The global step, and learning rates that follow it."""

from typing import Any

import eagerflow as tf
from eagerflow import _core
from eagerflow._graph.graphs import Graph, GraphKeys, get_default_graph


def get_global_step(graph: Graph | None = None) -> tf.Variable | None:
    """The graph's global step, if it has one."""
    found = (graph or get_default_graph()).get_collection(GraphKeys.GLOBAL_STEP)
    return found[0] if found else None


def create_global_step(graph: Graph | None = None) -> tf.Variable:
    """Gives the graph an int64 variable that counts updates from 0."""
    if get_global_step(graph) is not None:
        raise ValueError("create_global_step: the graph has a global step already.")
    with tf.init_scope() if graph is None else graph.as_default(), tf.name_scope(""):
        step = tf.Variable(0, trainable=False, name="global_step", dtype="int64")
        get_default_graph().add_to_collection(GraphKeys.GLOBAL_STEP, step)
    return step


def get_or_create_global_step(graph: Graph | None = None) -> tf.Variable:
    """The graph's global step, which is made on first use."""
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step


def global_step(sess: Any, global_step_tensor: tf.Variable) -> int:
    """The value of a global step in a session."""
    return int(global_step_tensor if tf.executing_eagerly() else sess.run(global_step_tensor))


def _scheduled(schedule_class: str, step: Any, *args: Any, **kwargs: Any) -> Any:
    """In a graph, the rate as a node; otherwise a function that gives the rate at each call."""
    if step is None:
        raise ValueError("A decaying learning rate needs `global_step`.")
    schedule = getattr(tf.keras.optimizers.schedules, schedule_class)(*args, **kwargs)
    if not _core.building_graph():
        return lambda: schedule(step)
    rate = _core.call_python(lambda now: [tf.cast(schedule(now), "float32")], [step], ["float32"])
    return tf.ensure_shape(rate[0], [])


def exponential_decay(
    learning_rate: float,
    global_step: Any,
    decay_steps: int,
    decay_rate: float,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """`learning_rate * decay_rate ** (global_step / decay_steps)`."""
    return _scheduled(
        "ExponentialDecay", global_step, learning_rate, decay_steps, decay_rate, staircase
    )


def inverse_time_decay(
    learning_rate: float,
    global_step: Any,
    decay_steps: int,
    decay_rate: float,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """`learning_rate / (1 + decay_rate * global_step / decay_steps)`."""
    return _scheduled(
        "InverseTimeDecay", global_step, learning_rate, decay_steps, decay_rate, staircase
    )


def polynomial_decay(
    learning_rate: float,
    global_step: Any,
    decay_steps: int,
    end_learning_rate: float = 0.0001,
    power: float = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Any:
    """A rate that falls to `end_learning_rate` in `decay_steps` steps."""
    return _scheduled(
        "PolynomialDecay", global_step, learning_rate, decay_steps, end_learning_rate, power, cycle
    )


def cosine_decay(
    learning_rate: float,
    global_step: Any,
    decay_steps: int,
    alpha: float = 0.0,
    name: str | None = None,
) -> Any:
    """A rate that falls along half a cosine wave to `alpha * learning_rate`."""
    return _scheduled("CosineDecay", global_step, learning_rate, decay_steps, alpha)


def piecewise_constant(x: Any, boundaries: Any, values: Any, name: str | None = None) -> Any:
    """`values[i]` while the step `x` is at most `boundaries[i]`, and the last value after them."""
    return _scheduled("PiecewiseConstantDecay", x, boundaries, values)


piecewise_constant_decay = piecewise_constant
