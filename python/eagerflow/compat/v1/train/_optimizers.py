"""TensorFlow 1's optimizers: Keras's updates, with older defaults and first values."""

from collections.abc import Iterable
from typing import Any

import eagerflow as tf
from eagerflow import _core
from eagerflow._core import Tensor, Variable
from eagerflow._graph import graphs
from eagerflow._graph.graphs import GraphKeys, Operation

Pairs = list[tuple[Any, Variable]]


class Optimizer:
    """Turns a loss into an operation that lowers it. The rate may be a tensor or a function."""

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)

    _slot_names: tuple[str, ...] = ()

    def __init__(self, learning_rate: Any, name: str, keras_class: str, **options: Any) -> None:
        self._learning_rate = learning_rate
        self._name = name
        self._slots: dict[Variable, list[Variable]] = {}
        self._state: list[Variable] = []
        with _core.BuildScope(False):
            self._updater = getattr(tf.keras.optimizers, keras_class)(0.0, **options)

    def get_name(self) -> str:
        """The optimizer's name."""
        return self._name

    def minimize(
        self,
        loss: Any,
        global_step: Variable | None = None,
        var_list: Iterable[Variable] | None = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
    ) -> Operation | None:
        """`compute_gradients`, then `apply_gradients`."""
        pairs = self.compute_gradients(loss, var_list, grad_loss=grad_loss)
        return self.apply_gradients(pairs, global_step, name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Iterable[Variable] | None = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
    ) -> Pairs:
        """Pairs of a gradient, or None, and its variable. Outside a graph, `loss` is a function.

        The default variables are the graph's trainable ones, and those of the layers in the loss.
        """
        chosen = None if var_list is None else tf.nest.flatten(list(var_list))
        if callable(loss) and not isinstance(loss, Variable):
            with tf.GradientTape() as tape:
                tape.watch(chosen or [])
                value = loss()
            variables = list(tape.watched_variables()) if chosen is None else chosen
            return list(zip(tape.gradient(value, variables, grad_loss), variables, strict=True))
        if tf.executing_eagerly():
            raise RuntimeError(
                "compute_gradients: in eager execution, `loss` has to be a function."
            )
        loss = tf.convert_to_tensor(loss)
        if chosen is None:
            listed = graphs.get_default_graph().get_collection(GraphKeys.TRAINABLE_VARIABLES)
            read = [variable for variable in _core.variables_read(loss) if variable.trainable]
            chosen = list(dict.fromkeys(listed + read))
        if not chosen:
            raise ValueError("compute_gradients: there are no variables to optimize.")
        return list(zip(tf.gradients(loss, chosen, grad_loss), chosen, strict=True))

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, Variable]],
        global_step: Variable | None = None,
        name: str | None = None,
    ) -> Operation | None:
        """Updates each variable that has a gradient, then adds one to `global_step`."""
        given = list(grads_and_vars)
        pairs = [(gradient, variable) for gradient, variable in given if gradient is not None]
        if not pairs:
            raise ValueError(
                f"No gradients provided for any variable: {[v.name for _, v in given]}."
            )
        self._build([variable for _, variable in pairs])

        rate = self._learning_rate
        if callable(rate) and not isinstance(rate, Variable):
            rate = rate()
        rate_variable = self._updater.learning_rate
        with tf.control_dependencies([rate_variable.assign(tf.cast(rate, rate_variable.dtype))]):
            done = self._updater.apply_gradients([(self._direction(g, v), v) for g, v in pairs])
        with tf.control_dependencies([done]):
            counted = None if global_step is None else global_step.assign_add(1)
            return tf.group(counted, name=name or self._name)

    def get_slot_names(self) -> list[str]:
        """The names of the state that the optimizer keeps for each variable."""
        return sorted(self._slot_names)

    def get_slot(self, var: Variable, name: str) -> Variable | None:
        """One piece of the state kept for `var`, or None."""
        return dict(zip(self._slot_names, self._slots.get(var, ()), strict=False)).get(name)

    def variables(self) -> list[Variable]:
        """The optimizer's own state."""
        return list(self._state)

    def _build(self, variables: list[Variable]) -> None:
        new = [variable for variable in dict.fromkeys(variables) if variable not in self._slots]
        added = [] if self._state else [self._updater.iterations]
        with _core.BuildScope(False):
            for variable in new:
                self._slots[variable] = self._make_slots(variable)
                added += self._slots[variable]
        self._state += added
        if graphs.building_for_session():
            for variable in added:
                graphs.add_state(variable, _core.current_value(variable))

    def _make_slots(self, variable: Variable) -> list[Variable]:
        known = len(self._updater.variables)
        self._updater.build([variable])
        return list(self._updater.variables[known:])

    def _direction(self, gradient: Any, variable: Variable) -> Any:
        # Unlike Keras's, these optimizers add up a row's slices first.
        return tf.identity(tf.convert_to_tensor(gradient, dtype_hint=variable.dtype))


class GradientDescentOptimizer(Optimizer):
    """Subtracts the gradient times the rate."""

    def __init__(
        self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent"
    ) -> None:
        super().__init__(learning_rate, name, "SGD")


class MomentumOptimizer(Optimizer):
    """Subtracts a decaying sum of the gradients times the rate."""

    _slot_names = ("momentum",)

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, name, "SGD")
        self._momentum = momentum
        self._use_nesterov = use_nesterov

    def _make_slots(self, variable: Variable) -> list[Variable]:
        super()._make_slots(variable)
        return [Variable(tf.zeros_like(variable), False, name=f"{variable.path}/{self._name}")]

    def _direction(self, gradient: Any, variable: Variable) -> Tensor:
        # Keras sums whole steps, which is not the same once the rate changes.
        momentum = tf.cast(self._momentum, variable.dtype)
        slot = self._slots[variable][0]
        total = tf.convert_to_tensor(slot.assign(slot * momentum + gradient))
        return total * momentum + gradient if self._use_nesterov else total


class AdamOptimizer(Optimizer):
    """Steps by a running mean of the gradients over the root of a running mean of their squares."""

    _slot_names = ("m", "v")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(learning_rate, name, "Adam", beta_1=beta1, beta_2=beta2, epsilon=epsilon)


class RMSPropOptimizer(Optimizer):
    """Divides each gradient by its running root mean square, which starts at one."""

    def __init__(
        self,
        learning_rate: Any,
        decay: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(
            learning_rate,
            name,
            "RMSprop",
            rho=decay,
            momentum=momentum,
            epsilon=epsilon,
            centered=centered,
        )
        self._slot_names = ("rms", *["momentum"] * bool(momentum), *["mg"] * centered)

    def _make_slots(self, variable: Variable) -> list[Variable]:
        slots = super()._make_slots(variable)
        slots[0].assign(tf.ones_like(variable))
        return slots


class AdagradOptimizer(Optimizer):
    """Divides each gradient by the root of the sum of all its squares so far."""

    _slot_names = ("accumulator",)

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        if initial_accumulator_value <= 0:
            raise ValueError(
                "AdagradOptimizer: initial_accumulator_value has to be positive, but is "
                f"{initial_accumulator_value}."
            )
        super().__init__(
            learning_rate,
            name,
            "Adagrad",
            initial_accumulator_value=initial_accumulator_value,
            epsilon=0.0,
        )


class AdadeltaOptimizer(Optimizer):
    """Scales each gradient by the running size of updates over that of gradients."""

    _slot_names = ("accum", "accum_update")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: float = 0.95,
        epsilon: float = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(learning_rate, name, "Adadelta", rho=rho, epsilon=epsilon)
