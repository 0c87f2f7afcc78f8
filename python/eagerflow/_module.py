"""tf.Module."""

import functools
from collections.abc import Callable
from typing import Any

from eagerflow import _core, _tracking
from eagerflow._object import Object, Stateless
from eagerflow._scopes import name_scope


class Module(Object, native="modules.Module"):
    """A named owner of the variables and modules in its attributes, lists and dicts included."""

    @property
    def variables(self) -> Any:
        """Its own variables, by attribute name, and then those of the modules inside it."""
        return tuple(_core.module_variables(self))

    @property
    def trainable_variables(self) -> Any:
        """The variables that training should change."""
        return tuple(_core.module_trainable_variables(self))

    @property
    def non_trainable_variables(self) -> Any:
        """The other variables."""
        return tuple(_core.module_non_trainable_variables(self))

    @property
    def submodules(self) -> tuple["Module", ...]:
        """Every module inside this one, at any depth."""
        return tuple(_core.module_submodules(self))

    @property
    def name_scope(self) -> name_scope:
        """A scope that puts the module's name before those of the variables made in it."""
        return name_scope(self.name)

    @classmethod
    def with_name_scope(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        """A decorator that runs a method inside the module's name scope."""

        @functools.wraps(method)
        def scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return scoped

    def _await_restore(self, attributes: list[str]) -> None:
        """C++ says that a checkpoint has values for more than these attributes hold."""
        vars(self)["_awaits_restore"] = True
        _tracking.watch_containers(self, attributes)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if "_awaits_restore" in self.__dict__ and not _core.resume_restore(self):
            self.__dict__.pop("_awaits_restore", None)

    __getstate__ = Stateless.__getstate__
    __setstate__ = Stateless.__setstate__
