"""The base class of optimizers."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from eagerflow import _core, _serialization, nest
from eagerflow._core import GradientTape, Tensor, Variable
from eagerflow._object import CopiedByConfig, Object, forwarding
from eagerflow.keras import _calls, initializers


class _Variables(list[Variable]):
    """Keras 3 reads `optimizer.variables`, and Keras 2 calls it."""

    def __call__(self) -> list[Variable]:
        return list(self)


class Optimizer(CopiedByConfig, Object, native="optimizers.Optimizer"):
    """The base class. A subclass defines `update_step` and, if it keeps state, `build`.

    An update is made whole or not at all. A later call may bring variables that are new to a
    built-in optimizer.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        for without_effect in ("jit_compile", "is_legacy_optimizer"):
            kwargs.pop(without_effect, None)
        self.decay = kwargs.pop("decay", 0.0)
        super().__init__(*args, **kwargs)

    @property
    def learning_rate(self) -> Variable:
        """The rate of the next update. It can be assigned, unless it follows a schedule."""
        return _core.optimizer_learning_rate(self)

    @learning_rate.setter
    def learning_rate(self, rate: Any) -> None:
        _core.optimizer_set_learning_rate(self, rate)

    lr = learning_rate

    @property
    def iterations(self) -> Variable:
        """How often gradients were applied."""
        return _core.optimizer_iterations(self)

    @property
    def variables(self) -> _Variables:
        """The optimizer's state: the count of iterations, the learning rate and the slots."""
        return _Variables(_core.module_variables(self))

    weights = variables

    @property
    def built(self) -> bool:
        """Whether it has made its state for any variables."""
        return _core.optimizer_built(self)

    @built.setter
    def built(self, built: bool) -> None:
        if built:
            _core.optimizer_build(self, [])

    @forwarding
    def build(self, variables: Iterable[Variable] = (), var_list: Iterable[Variable] = ()) -> None:
        """Makes the state for these variables. `var_list` is Keras 2's name for them."""
        _core.optimizer_build(self, [*variables, *var_list])

    @forwarding
    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, Variable]],
        name: str | None = None,
        skip_gradients_aggregation: bool = False,
        experimental_aggregate_gradients: bool = True,
    ) -> Any:
        """Updates each variable by its gradient, and skips those whose gradient is None."""
        if type(self).apply is not Optimizer.apply:
            pairs = list(grads_and_vars)
            self.apply([pair[0] for pair in pairs], [pair[1] for pair in pairs])
            return self.iterations
        if skip_gradients_aggregation or not experimental_aggregate_gradients:
            node = _core.optimizer_apply_alone(self, grads_and_vars)
        else:
            node = _core.optimizer_apply(self, grads_and_vars)
        return _core.optimizer_iterations(self) if node is None else node

    @forwarding
    def apply(self, grads: Iterable[Any], trainable_variables: Any = None) -> None:
        """`apply_gradients` for two lists. The default variables are those it was built for."""
        if trainable_variables is None:
            trainable_variables = _core.optimizer_trained_variables(self)
        _core.optimizer_apply(self, list(zip(grads, trainable_variables, strict=True)))

    def compute_gradients(
        self, loss: Any, var_list: Any, tape: GradientTape | None = None
    ) -> list[tuple[Any, Variable]]:
        """Pairs of a gradient and its variable. `loss` is a function, or a tensor on `tape`."""
        if callable(loss):
            tape = tape or GradientTape()
            with tape:
                if not callable(var_list):
                    tape.watch(var_list)
                loss = loss()
        elif tape is None:
            raise ValueError("compute_gradients: `loss` must be a function, or come with `tape`.")
        variables = nest.flatten(var_list() if callable(var_list) else var_list)
        return list(zip(tape.gradient(loss, variables), variables, strict=True))

    def minimize(self, loss: Any, var_list: Any, tape: GradientTape | None = None) -> Any:
        """`compute_gradients`, then `apply_gradients`."""
        return self.apply_gradients(self.compute_gradients(loss, var_list, tape))

    @forwarding
    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any = None) -> None:
        """Changes one variable and its state."""
        rate = self.learning_rate if learning_rate is None else learning_rate
        _core.optimizer_update_step(self, gradient, variable, rate)

    def add_variable(
        self,
        shape: Any,
        initializer: Any = "zeros",
        dtype: Any = None,
        aggregation: Any = "none",
        layout: Any = None,
        name: str | None = None,
    ) -> Variable:
        """A new variable of the optimizer's state. `aggregation` and `layout` change nothing."""
        value = initializers.get(initializer)(shape, dtype=dtype or "float32")
        return _core.optimizer_add_variable(self, value, name or "variable")

    def add_variable_from_reference(
        self,
        reference_variable: Any = None,
        name: str | None = None,
        initializer: Any = "zeros",
        model_variable: Any = None,
        variable_name: str | None = None,
    ) -> Variable:
        """A new variable with the shape and dtype of another. The last two names are Keras 2's."""
        like = model_variable if reference_variable is None else reference_variable
        return self.add_variable(like.shape, initializer, like.dtype, name=name or variable_name)

    def assign(self, variable: Variable, value: Any) -> None:
        """For `update_step`: sets a variable."""
        variable.assign(value)

    def assign_add(self, variable: Variable, value: Any) -> None:
        """For `update_step`: adds to a variable."""
        variable.assign_add(value)

    def assign_sub(self, variable: Variable, value: Any) -> None:
        """For `update_step`: subtracts from a variable."""
        variable.assign_sub(value)

    def exclude_from_weight_decay(
        self, var_list: Iterable[Variable] | None = None, var_names: Iterable[str] | None = None
    ) -> None:
        """Exempts these variables, and those in whose name one of the patterns is found."""
        _core.optimizer_exempt(self, var_list or [], var_names or [])

    def finalize_variable_values(self, var_list: Iterable[Variable] | None = None) -> None:
        """With `use_ema`, replaces each variable, or each of these, by its moving average."""
        chosen = _core.optimizer_trained_variables(self) if var_list is None else var_list
        _core.optimizer_finalize(self, chosen)

    @classmethod
    def from_config(cls, config: Mapping[str, Any], custom_objects: Any = None) -> "Optimizer":
        """The inverse of `get_config`. `custom_objects` may hold the class of its schedule."""
        with _serialization.custom_object_scope(custom_objects):
            return super().from_config(config)

    def scale_loss(self, loss: Any) -> Any:
        """The loss itself, since float32 gradients need no scaling."""
        return loss

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data."""
        return {**super().get_config(), **({"decay": self.decay} if self.decay else {})}

    def get_weights(self) -> list[Any]:
        """The values of `variables`, as arrays."""
        return [variable.numpy() for variable in self.variables]

    def set_weights(self, weights: Iterable[Any]) -> None:
        """The inverse of `get_weights`. The optimizer must be built for the same variables."""
        variables, values = self.variables, list(weights)
        shapes = [tuple(variable.shape) for variable in variables]
        given = [tuple(getattr(value, "shape", ())) for value in values]
        if shapes != given:
            raise ValueError(
                f"set_weights: the optimizer's variables are {shapes}, but the values are {given}. "
                "Call build() with the model's trainable variables first."
            )
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)

    def _get_variable_index(self, variable: Variable) -> int:
        return _core.optimizer_index_of(self, variable)

    def _build_learning_rate(self, learning_rate: Any) -> Variable:
        self.learning_rate = learning_rate
        return _core.optimizer_learning_rate(self)

    @functools.cached_property
    def _step_takes_rate(self) -> bool:
        return _calls.takes_positional(self.update_step, 3)

    def _call_update_step(self, gradient: Tensor, variable: Variable, rate: Tensor) -> None:
        step: Callable[..., None] = self.update_step
        step(gradient, variable, *[rate] * self._step_takes_rate)

    def _call_apply_gradients(self, gradients: list[Any], variables: list[Variable]) -> None:
        self.apply_gradients(zip(gradients, variables, strict=True))
