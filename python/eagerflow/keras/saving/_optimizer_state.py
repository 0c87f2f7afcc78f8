"""An optimizer's variables in the orders in which Keras lists them."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from eagerflow import _core
from eagerflow._core import Variable
from eagerflow.keras.layers._saved_parts import restore_arrays

#: The last is that of TensorFlow 2.10 and before.
Order: TypeAlias = Literal["keras 3", "keras 2", "by slot"]

_LATE_SLOTS = ("average", "gradient_accumulator")


def _builds_itself(optimizer: Any) -> bool:
    return not type(optimizer).build.__module__.startswith("eagerflow.")


def trained_in_order(optimizer: Any, model: Any) -> list[Variable]:
    """The variables that it was built for: in the model's order, if they are the model's."""
    trained = _core.optimizer_trained_variables(optimizer)
    in_model: list[Variable] = model.trainable_variables
    same = {id(x) for x in trained} == {id(x) for x in in_model}
    return in_model if same and not _builds_itself(optimizer) else trained


def listed(optimizer: Any, trained: Sequence[Variable], order: Order = "keras 3") -> list[Variable]:
    """Its variables. It must have been built for `trained`."""
    if _builds_itself(optimizer):
        return list(optimizer.variables)
    slots = [_core.optimizer_slots(optimizer, variable) for variable in trained]
    every = _core.optimizer_trained_variables(optimizer)
    taken = {id(slot) for x in every for slot in _core.optimizer_slots(optimizer, x).values()}
    own = [variable for variable in optimizer.variables if id(variable) not in taken]
    rate = [x for x in own[1:2] if x.shape == () and "momentum_product" not in x.name]

    names = [name for name in (slots[0] if slots else ()) if name not in _LATE_SLOTS]
    names.sort(key=lambda name: name == "average_gradient")
    in_pairs = order != "by slot" and optimizer._native_class.__name__ != "RMSprop"
    first, rest = (names[:2], names[2:]) if in_pairs else ([], names)

    def grouped(chosen: Sequence[str]) -> list[Variable]:
        return [each[name] for name in chosen for each in slots if name in each]

    return [
        own[0],
        *(rate if order == "keras 3" else ()),
        *grouped(_LATE_SLOTS),
        *(each[name] for each in slots for name in first),
        *grouped(rest),
        *own[1 + len(rate) :],
    ]


def restore(
    optimizer: Any, trained: Sequence[Variable], values: Sequence[Any], order: Order = "keras 3"
) -> None:
    """Builds the optimizer and sets its variables, or warns if the values are another's."""
    if trained and not optimizer.built:
        optimizer.build(trained)
    variables = listed(optimizer, trained, order)
    for name in _LATE_SLOTS:
        for variable in trained if len(values) > len(variables) else ():
            _core.optimizer_make_slot(optimizer, variable, name)
    variables = listed(optimizer, trained, order)
    if order != "keras 3" and len(variables) == 1:
        values = values[:1]  # Keras 2's SGD keeps a momentum even if it uses none
    if [tuple(x.shape) for x in variables] == [value.shape for value in values]:
        restore_arrays(variables, values)
    elif any(value.ndim for value in values):
        warnings.warn(
            f"The state of the optimizer {optimizer.name!r} was not loaded: it has "
            f"{len(variables)} variables, which the file's {len(values)} do not match.",
            stacklevel=2,
        )
