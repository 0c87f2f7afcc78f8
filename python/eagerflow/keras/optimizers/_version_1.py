"""Lets `compile` take an optimizer of `compat.v1.train`."""

import numbers
from collections.abc import Iterable
from typing import Any

from eagerflow._core import Variable
from eagerflow.keras.optimizers._optimizer import Optimizer


def is_version_1(optimizer: Any) -> bool:
    """Whether it has the methods of a `compat.v1.train.Optimizer`."""
    return hasattr(optimizer, "get_slot") and not isinstance(optimizer, Optimizer | type)


class Version1Optimizer(Optimizer):
    """Hands the gradients to `optimizer`. If its rate is a number, callbacks can change it."""

    def __init__(self, optimizer: Any) -> None:
        super().__init__(name=optimizer.get_name())
        self.optimizer = optimizer
        if isinstance(optimizer._learning_rate, numbers.Real):
            self.learning_rate = optimizer._learning_rate
            optimizer._learning_rate = self.learning_rate

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Variable]], *args: Any, **kwargs: Any
    ) -> Any:
        """Updates the variables, and counts the update in `iterations`."""
        self.optimizer.apply_gradients(grads_and_vars, global_step=self.iterations)
        return self.iterations

    def get_config(self) -> dict[str, Any]:
        """Raises, since such an optimizer has no config."""
        raise NotImplementedError(
            f"{type(self.optimizer).__name__} has no config, so it cannot be saved. Use "
            "save_weights, or an optimizer of keras.optimizers."
        )
