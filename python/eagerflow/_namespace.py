"""Submodules that load on first use, and the error for a name that does not exist."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable
from types import ModuleType

PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep
#: What a program for TensorFlow 1 is likely to ask for first.
_FIRST_NAMES_OF_VERSION_1 = (
    "Session",
    "InteractiveSession",
    "placeholder",
    "get_variable",
    "variable_scope",
    "reset_default_graph",
    "set_random_seed",
    "global_variables_initializer",
)


def submodule_getter(module: str) -> Callable[[str], ModuleType]:
    """A module's `__getattr__`: it imports the submodule of that name, or says there is none."""

    def get(name: str) -> ModuleType:
        path = f"{module}.{name}"
        is_package = "__path__" in vars(sys.modules[module])
        if name.startswith("_") or not name.isidentifier():
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        if module == "eagerflow" and name in _FIRST_NAMES_OF_VERSION_1:
            raise AttributeError(f"{name} is TensorFlow 1's: use tf.compat.v1.{name}.")
        if not is_package or importlib.util.find_spec(path) is None:
            raise AttributeError(
                f"module {module!r} has no attribute {name!r}: Eagerflow does not implement it."
            )
        return load(path)

    return get


def public_names(namespace: dict[str, object]) -> list[str]:
    """The `__all__` of a module that exports whatever it imports, submodules aside."""
    return [
        name
        for name, value in namespace.items()
        if not name.startswith("_")
        and name != "TYPE_CHECKING"
        and not isinstance(value, ModuleType)
    ]


def load(path: str) -> ModuleType:
    """Imports one of the package's modules."""
    module = importlib.import_module(path)
    add_getters()
    return module


def add_getters() -> None:
    """Gives each loaded public module of the package a `__getattr__`, unless it has its own."""
    for path, module in list(sys.modules.items()):
        if path.startswith("eagerflow.") and "._" not in path:
            vars(module).setdefault("__getattr__", submodule_getter(module.__name__))
