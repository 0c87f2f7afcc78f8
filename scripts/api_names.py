"""The package's public names, and those that public programs use, as TensorFlow spells them.

api_usage.tsv counts how many of 802 public programs (tutorials, books and courses in 22
repositories) use each name. Those of scope `now` are to be implemented.
"""

import csv
import functools
import importlib
import inspect
import pathlib
import pkgutil
import types
from typing import NamedTuple

ROOTS = {"tf": "eagerflow", "tfp": "eagerflow.probability"}
ANNOTATIONS = ("DType", "DTypeLike", "ShapeLike", "Tensor", "TensorLike", "TensorShape", "Variable")


class Usage(NamedTuple):
    name: str
    programs: int
    scope: str


def usage():
    with pathlib.Path(__file__).with_name("api_usage.tsv").open() as file:
        rows = list(csv.reader(file, delimiter="\t"))
    return [Usage(name, int(programs), scope) for name, programs, scope in rows[1:]]


def resolve(name):
    root, *path = name.split(".")
    return functools.reduce(getattr, path, importlib.import_module(ROOTS[root]))


def is_implemented(name):
    """Whether a name exists, or, for "function(keyword=)", whether the keyword does."""
    name, _, keyword = name.removesuffix("=)").partition("(")
    try:
        found = resolve(name)
    except AttributeError:
        return False
    return not keyword or keyword in inspect.signature(found).parameters


def is_own(value):
    if isinstance(value, types.ModuleType):
        return value.__name__.startswith("eagerflow")
    return not callable(value) or getattr(value, "__module__", "eagerflow").startswith("eagerflow")


def members(module):
    """A module's public attributes, with the submodules that load on first use."""
    names = getattr(module, "__all__", None) or [n for n in vars(module) if n != "TYPE_CHECKING"]
    names = [
        *names,
        *(found.name for found in pkgutil.iter_modules(vars(module).get("__path__", []))),
    ]
    found = {name: getattr(module, name) for name in sorted(names) if not name.startswith("_")}
    # Modules import these for their annotations.
    if module.__name__ not in ("eagerflow", "eagerflow.dtypes", "eagerflow.keras"):
        found = {name: value for name, value in found.items() if name not in ANNOTATIONS}
    return {name: value for name, value in found.items() if is_own(value)}


def public_names():
    """Each public name's value. Of `compat.v1` and `compat.v2`, only those that are their own."""
    names = {}

    def visit(module, prefix, above):
        for name, value in members(module).items():
            path = "tfp" if (prefix, name) == ("tf", "probability") else f"{prefix}.{name}"
            inherited = path.replace(".compat.v1", "").replace(".compat.v2", "")
            if inherited != path and name == "compat":
                continue
            if inherited != path and is_implemented(inherited) and resolve(inherited) is value:
                continue
            if not isinstance(value, types.ModuleType):
                names[path] = value
            elif value not in above and "._" not in value.__name__:
                visit(value, path, (*above, value))

    package = importlib.import_module("eagerflow")
    visit(package, "tf", (package,))
    return names
