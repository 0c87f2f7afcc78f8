"""Moving averages of variables."""

from collections.abc import Iterable
from typing import Any

from eagerflow import _arguments, _core
from eagerflow._core import Variable
from eagerflow._graph.effects import group
from eagerflow._graph.graphs import GraphKeys, Operation, control_dependencies, get_default_graph


class ExponentialMovingAverage:
    """Keeps for each variable a copy that follows it slowly.

    With `num_updates`, the decay is at most `(1 + num_updates) / (10 + num_updates)`.
    """

    def __init__(
        self,
        decay: Any,
        num_updates: Any = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        _arguments.refuse("ExponentialMovingAverage", zero_debias=zero_debias or None)
        self.name = name
        self._decay, self._num_updates = decay, num_updates
        self._averages: dict[Variable, Variable] = {}

    def apply(self, var_list: Iterable[Variable] | None = None) -> Operation | None:
        """Moves each average, which starts at its variable's value, towards that variable."""
        graph = get_default_graph()
        if var_list is None:
            var_list = graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)
        updates = []
        for variable in var_list:
            if not isinstance(variable, Variable):
                raise NotImplementedError(
                    "ExponentialMovingAverage: averages of tensors are not implemented. Assign the "
                    "tensor to a variable first."
                )
            if variable not in self._averages:
                name = self.average_name(variable)
                with control_dependencies(None):
                    self._averages[variable] = Variable(variable, trainable=False, name=name)
                if _core.building_graph():
                    graph.add_to_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, variable)
            average = self._averages[variable]
            step = _core.moving_average_step(average, variable, self._decay, self._num_updates)
            updates.append(average.assign_add(step))
        return group(*updates) if _core.building_graph() else None

    def average(self, var: Variable) -> Variable | None:
        """The variable that holds the average, or None if `apply` has not seen `var`."""
        return self._averages.get(var)

    def average_name(self, var: Variable) -> str:
        """The name of that variable."""
        return f"{var.path}/{self.name}"

    def variables_to_restore(self, moving_avg_variables: Any = None) -> dict[str, Variable]:
        """For a Saver that loads the averages in the place of their variables."""
        graph = get_default_graph()
        if moving_avg_variables is None:
            keys = GraphKeys.TRAINABLE_VARIABLES, GraphKeys.MOVING_AVERAGE_VARIABLES
            moving_avg_variables = [found for key in keys for found in graph.get_collection(key)]
        averaged = set(moving_avg_variables)
        others = set(graph.get_collection(GraphKeys.GLOBAL_VARIABLES)) - averaged
        names = {variable.path: variable for variable in others}
        return names | {self.average_name(variable): variable for variable in averaged}
