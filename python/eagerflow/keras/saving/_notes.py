"""What Keras's files have no place for. It goes in one attribute, which Keras passes over."""

from typing import Any

from eagerflow import _core, _plain_data, _serialization
from eagerflow.keras.optimizers import Optimizer
from eagerflow.keras.saving import _optimizer_state, _paths
from eagerflow.keras.saving._hdf5 import Group

_ATTRIBUTE = "eagerflow"
_VERSION = 1


def _generators_of(module: Any) -> dict[str, Any]:
    """Its attributes that have a state but are no modules."""
    others = {name: x for name, x in vars(module).items() if not isinstance(x, _core.ObjectBase)}
    return {name: x for name, x in others.items() if hasattr(type(x), "_checkpoint_state")}


def add_to(root: Group, model: Any) -> None:
    """Notes the random counters, what training found out, vocabularies and how it was built."""
    positions = {id(variable): index for index, variable in enumerate(model.variables)}
    state, trained = {}, {}
    for path, module in _paths.objects_by_path(model):
        generators = {name: x._checkpoint_state() for name, x in _generators_of(module).items()}
        if extra := {**_core.extra_state(module), **generators}:
            state[path] = {
                k: _plain_data.encode(x, _serialization.serialize) for k, x in extra.items()
            }
        if isinstance(module, Optimizer):
            variables = _optimizer_state.trained_in_order(module, model)
            trained[path] = [positions.get(id(variable)) for variable in variables]
    built = _serialization.serialize(_paths.build_configs(model))
    notes = {"version": _VERSION, "state": state, "trained": trained, "built": built}
    root.attrs[_ATTRIBUTE] = _plain_data.to_json(notes)


class Notes:
    """The notes of a file, of which one written by Keras has none."""

    def __init__(self, root: Group) -> None:
        self._notes = _plain_data.from_json(root.attrs.get(_ATTRIBUTE, "{}"))
        if self._notes.get("version", _VERSION) != _VERSION:
            raise ValueError(
                f"The file has version {self._notes['version']} of Eagerflow's notes, but this "
                f"release reads only version {_VERSION}. Upgrade Eagerflow."
            )

    def build(self, model: Any) -> None:
        """Builds the layers that are not built yet."""
        _paths.build_as_saved(model, self._notes.get("built", {}))

    def trained_variables(self, model: Any, path: str) -> list[Any]:
        """Those that the optimizer at `path` had been built for."""
        positions, variables = self._notes.get("trained", {}).get(path), model.variables
        if positions is None:
            return list(model.trainable_variables) if path == "optimizer/" else []
        known = all(position in range(len(variables)) for position in positions)
        return [variables[position] for position in positions] if known else []

    def restore_state(self, model: Any) -> None:
        """Sets what is no variable."""
        state = self._notes.get("state", {})
        for path, module in _paths.objects_by_path(model) if state else ():
            for attribute, tensor in state.get(path, {}).items():
                value = _plain_data.decode(tensor, _serialization.deserialize)
                if (generator := _generators_of(module).get(attribute)) is not None:
                    generator._restore_checkpoint_state(value)
                else:
                    _core.set_extra_state(module, attribute, value)
