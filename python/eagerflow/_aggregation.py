"""How replicas combine what they do to a variable."""

import enum
from typing import Any

from eagerflow import _arguments, _core


class VariableAggregation(enum.Enum):
    """How the replicas' changes to a variable are combined when their step ends."""

    NONE = 0
    SUM = 1
    MEAN = 2
    ONLY_FIRST_REPLICA = 3


class VariableSynchronization(enum.Enum):
    """When replicas combine their changes. Here that is always when their step ends."""

    AUTO = 0
    NONE = 1
    ON_WRITE = 2
    ON_READ = 3


# The values of ef::Aggregation.
_CODES = {"none": 0, "mean": 0, "sum": 1, "only_first_replica": 2}


def aggregated(variable: _core.Variable, aggregation: Any) -> _core.Variable:
    """Gives a variable its aggregation, which is None, a name or a VariableAggregation."""
    if aggregation is not None:
        name = str(getattr(aggregation, "name", aggregation)).lower()
        _arguments.check_choice("Variable", _CODES, aggregation=name)
        _core.set_aggregation(variable, _CODES[name])
    return variable
