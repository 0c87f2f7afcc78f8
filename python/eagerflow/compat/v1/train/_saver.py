"""Checkpoints whose variables go by their names."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from typing import Any

from eagerflow import _core, errors
from eagerflow._arguments import refuse
from eagerflow._core import Variable
from eagerflow._names import unused_name
from eagerflow.compat.v1._variables import global_variables
from eagerflow.train._checkpoint_files import PathLike


def _by_name(variables: Iterable[Variable]) -> dict[str, Variable]:
    """A name that comes again gets a number."""
    named: dict[str, Variable] = {}
    for variable in dict.fromkeys(variables):
        named[unused_name(variable.name.removesuffix(":0"), named)] = variable
    return named


def _values_of(session: Any) -> Any:
    return contextlib.nullcontext() if session is None else session._own_values()


class Saver:
    """Saves and restores a list or a dict of variables, by default all of the graph's."""

    def __init__(
        self,
        var_list: Iterable[Variable] | Mapping[str, Variable] | None = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float | None = None,
        name: str | None = None,
        restore_sequentially: bool = False,
        *,
        allow_empty: bool = False,
        write_version: int = 2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
    ) -> None:
        refuse("Saver", keep_checkpoint_every_n_hours=keep_checkpoint_every_n_hours)
        given = global_variables() if var_list is None else var_list
        self._variables = dict(given) if isinstance(given, Mapping) else _by_name(given)
        if not self._variables and not allow_empty:
            raise ValueError("Saver: there are no variables to save.")
        self._reshape, self._max_to_keep, self._padded = reshape, max_to_keep, pad_step_number
        self.last_checkpoints: list[str] = []

    def save(
        self,
        sess: Any,
        save_path: PathLike,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
    ) -> str:
        """Writes the variables, but no graph, and returns the checkpoint's prefix."""
        prefix = os.fspath(save_path)
        with _values_of(sess), _core.BuildScope(False):
            if global_step is not None:
                prefix += f"-{int(global_step):0{8 if self._padded else 1}d}"
            values = {name: variable.value() for name, variable in self._variables.items()}
            _core.write_checkpoint(prefix, values, "")
        if write_state:
            listed = [earlier for earlier in self.last_checkpoints if earlier != prefix] + [prefix]
            self.last_checkpoints = kept = listed[-(self._max_to_keep or 0) :]
            folder = os.path.dirname(prefix)
            _core.write_checkpoint_list(folder, kept, latest_filename or "checkpoint")
            for outdated in listed[: -len(kept)]:
                _core.remove_checkpoint(outdated)
        return prefix

    def restore(self, sess: Any, save_path: PathLike | None) -> None:
        """Sets the variables, which need not be initialized. If one cannot be set, none is."""
        if save_path is None:
            raise ValueError("Saver: `save_path` is None, so there is nothing to restore.")
        saved = _core.read_checkpoint(os.fspath(save_path))[0]
        for name in self._variables.keys() - saved.keys():
            raise errors.NotFoundError(None, None, f"{save_path!r} has no variable {name!r}.")
        with _core.BuildScope(False):
            values = [
                _core.reshape(saved[name], variable.shape) if self._reshape else saved[name]
                for name, variable in self._variables.items()
            ]
        with _values_of(sess):
            _core.restore_variables(list(self._variables.values()), values)
