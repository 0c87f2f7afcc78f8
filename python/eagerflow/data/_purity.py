"""Decides whether a graph traced from a function may stand in for it."""

import builtins
import math
import sys
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from eagerflow import io
from eagerflow._core import Tensor, TensorShape, Variable
from eagerflow._dtype import DType
from eagerflow._graph.tensor_array import TensorArray
from eagerflow._tensor_spec import TensorSpec
from eagerflow.data._bytecode import may_format, reach_of
from eagerflow.data._capture import UNBOUND, defaults_of, is_users, parts_of, value_of

# All that the public functions of these modules do is ops, which a graph repeats on each run.
_OP_NAMESPACES = (
    "bitwise debugging dtypes image io keras.activations keras.ops linalg math nest nn random "
    "signal strings"
)
_OP_MODULES = ("eagerflow", *(f"eagerflow.{name}" for name in _OP_NAMESPACES.split()))
_EXCEPTIONS = (
    "custom_gradient explain function get_current_name_scope get_global_generator gradients "
    "init_scope install_as_tensorflow numpy_function py_function set_global_generator set_seed"
)
_NOT_OPS = frozenset(_EXCEPTIONS.split())
# The attributes of any other module are the user's to change.
_FIXED_PACKAGES = ("eagerflow", "tensorflow", "tf_keras", "math", "numpy")
_PURE_BUILTINS = (
    "abs all any bool dict divmod enumerate filter float int isinstance iter len list map max min "
    "next pow range reversed round slice sorted sum tuple zip TypeError ValueError"
)
_IMMUTABLE_TYPES = (type(None), type(...), bool, int, float, complex, str, bytes, range)
_IMMUTABLE_CLASSES = (np.number, np.bool_, np.dtype, DType, TensorShape, TensorSpec, Tensor)

# By id. The values keep the ids from being reused.
_known_pure: dict[int, object] = {
    id(value): value
    for value in (
        *(getattr(builtins, name) for name in _PURE_BUILTINS.split()),
        *(value for name, value in vars(math).items() if not name.startswith("_")),
        *np.sctypeDict.values(),
        *(io.FixedLenFeature, io.FixedLenSequenceFeature, io.RaggedFeature, io.VarLenFeature),
        *(Tensor, TensorArray, TensorShape, TensorSpec),
    )
}


def _is_op(value: object) -> bool:
    if not callable(value) or isinstance(value, type):
        return False
    for module in filter(None, map(sys.modules.get, _OP_MODULES)):
        for name, member in list(vars(module).items()):
            if member is value and not name.startswith("_") and name not in _NOT_OPS:
                _known_pure[id(value)] = value
                return True
    return False


def _is_constant(value: object) -> bool:
    if type(value) in (tuple, frozenset):
        return all(map(_is_constant, value))  # type: ignore[call-overload]
    if type(value) in _IMMUTABLE_TYPES:
        return not may_format(value)
    return id(value) in _known_pure or isinstance(value, _IMMUTABLE_CLASSES) or _is_op(value)


def _why_not_constant(value: object) -> str:
    if value is UNBOUND:
        return "which is not defined yet"
    if isinstance(value, np.ndarray):
        return "a NumPy array, which can change (a tf.constant cannot)"
    if isinstance(value, Variable | list | dict | set):
        return f"a {type(value).__name__}, which can change"
    return "which is not known to be pure"


class Purity:
    """The verdict on one function and on those that it names."""

    def __init__(self, function: object) -> None:
        self._seen: set[int] = set()
        self.attributes: set[str] = set()
        self.names: set[str] = set()
        # Completes "because ..."; empty if the function is pure.
        self.obstacle = ""
        self._visit(function, "it is", "")

    def _note(self, obstacle: str) -> None:
        self.obstacle = self.obstacle or obstacle

    def _visit(self, value: Any, subject: str, label: str) -> None:
        if id(value) in self._seen:
            return
        parts = parts_of(value)
        if parts is not None:
            self._visit(parts[0], subject, label)
            for part in parts[1:]:
                self._visit(part, "it is bound to", "")
        elif is_users(value):
            self._seen.add(id(value))
            self._visit_function(value, f"`{label}`" if label else "it")
        elif not _is_constant(value):
            name = label or getattr(value, "__name__", None) or type(value).__name__
            self._note(f"{subject} `{name}`, {_why_not_constant(value)}")

    def _visit_function(self, function: FunctionType, subject: str) -> None:
        reach = reach_of(function.__code__)
        self.attributes |= reach.attributes
        if reach.obstacle:
            self._note(f"{subject} {reach.obstacle}")
        if vars(function).keys() - {"__wrapped__"}:
            self._note(f"{subject} has attributes, which can change")
        for name, path in reach.reads:
            self.names.add(name.name)
            value, label = value_of(function, name), name.name
            for attribute in path:
                if not isinstance(value, ModuleType):
                    break
                fixed = value.__name__.partition(".")[0] in _FIXED_PACKAGES
                value = getattr(value, attribute, UNBOUND) if fixed else object()
                label = f"{label}.{attribute}"
            self._visit(value, f"{subject} uses", label)
        for default in defaults_of(function):
            self._visit(default, f"{subject} has the default", "")
