"""Answers imports of TensorFlow and its companions with Eagerflow's modules."""

import importlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from eagerflow import _namespace, version

_VERSIONS = {
    "tensorflow": version.VERSION,
    "keras": version.KERAS_VERSION,
    "tf_keras": version.VERSION,
    "tensorflow_probability": version.PROBABILITY_VERSION,
}

# Any other name is an attribute of its parent. None is a package that holds only other entries.
_TARGETS = {
    "tensorflow": "eagerflow",
    "tensorflow.keras": "eagerflow.keras",
    "tensorflow.python": None,
    "tensorflow.python.framework": None,
    "tensorflow.python.framework.dtypes": "eagerflow.dtypes",
    "tensorflow.python.framework.ops": "eagerflow.compat.v1",
    "tensorflow.python.keras": "eagerflow.keras",
    "keras": "eagerflow.keras",
    "tf_keras": "eagerflow.keras",
    "tensorflow_probability": "eagerflow.probability",
    "tensorflow_probability.python": "eagerflow.probability",
}

# These get a module of their own, since their targets have another `__version__`.
_COPIED = ("tensorflow", "tf_keras")


class _Importer:
    """The finder and loader of the aliases."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """A specification if the name is one that Eagerflow answers to."""
        if name.partition(".")[0] not in _VERSIONS:
            return None
        if name not in _TARGETS and not isinstance(_attribute_of_parent(name), ModuleType):
            raise ModuleNotFoundError(
                f"No module named {name!r}: Eagerflow does not implement it.", name=name
            ) from None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Leaves it to Python to make an empty module."""

    def exec_module(self, module: ModuleType) -> None:
        """Fills the module, or puts Eagerflow's own in its place."""
        name = module.__name__
        if name not in _TARGETS:
            target = _attribute_of_parent(name)
        elif path := _TARGETS[name]:
            target = _namespace.load(path)
        else:
            return
        if name in _COPIED:
            _copy_into(module, target)
            module.__version__ = _VERSIONS[name]  # type: ignore[attr-defined]
            return
        # Python looks for a submodule only in a package.
        vars(target).setdefault("__path__", [])
        sys.modules[name] = target


def _attribute_of_parent(name: str) -> Any:
    parent, _, child = name.rpartition(".")
    return getattr(importlib.import_module(parent), child, None)


def _copy_into(alias: ModuleType, target: ModuleType) -> None:
    def get(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(f"module {alias.__name__!r} has no attribute {name!r}")
        return vars(alias).setdefault(name, getattr(target, name))

    public = {name: value for name, value in vars(target).items() if not name.startswith("_")}
    vars(alias).update(public, __getattr__=get, __doc__=target.__doc__, __file__=target.__file__)


_IMPORTER = _Importer()


def install_as_tensorflow() -> None:
    """Makes `tensorflow`, `keras`, `tf_keras` and `tensorflow_probability` import Eagerflow.

    It holds for this process and the Python processes that it starts, and changes no file.
    """
    if _IMPORTER in sys.meta_path:
        return
    for name in _VERSIONS:
        if name in sys.modules:
            raise RuntimeError(
                f"install_as_tensorflow: {name} has been imported already. Call this before the "
                "import; in a notebook, restart the kernel first."
            )
    sys.meta_path.insert(0, _IMPORTER)

    # A new process inherits a path but no importer. The modules there install one.
    folder = _namespace.PACKAGE_FOLDER + "_aliases"
    inherited = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([folder, *inherited]))
    sys.path.insert(1, folder)
