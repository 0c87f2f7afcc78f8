"""Writes the stub of `keras.layers`: `python write_layers_stub.py EXTENSION STUB`.

A built-in layer gets its constructor from C++ when it is imported, so its source shows none. The
stub derives from each such class one that spells the parameters out.
"""

import importlib
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from write_stub import ANY, Verbatim, find_built_package, shown


def constructor_of(kind: Any) -> str:
    """The parameters. `**kwargs` takes the aliases and the keywords that change nothing."""
    parameters = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    for parameter in inspect.signature(kind).parameters.values():
        parameters.append(
            parameter.replace(annotation=Verbatim(ANY), default=shown(parameter.default))
        )
    parameters.append(
        inspect.Parameter("kwargs", inspect.Parameter.VAR_KEYWORD, annotation=Verbatim(ANY))
    )
    return str(inspect.Signature(parameters))


def stub_lines(package: Any) -> Iterator[str]:
    """Each public name of the package, imported from the module that has it or declared anew."""
    prefix = f"{package.__name__}._"
    sources = [module for name, module in sys.modules.items() if name.startswith(prefix)]
    yield "import typing"
    for name, value in sorted(vars(package).items()):
        if name.startswith("_") or inspect.ismodule(value):
            continue
        source = next(m.__name__ for m in sources if defines(m, name, value))
        if not has_native_constructor(value):
            yield f"from {source} import {name} as {name}"
        elif name != value.__name__:
            yield f"{name} = {value.__name__}"
        else:
            yield f"from {source} import {name} as _{name}"
            yield f"class {name}(_{name}):\n    {inspect.getdoc(value)!r}"
            yield f"    def __init__{constructor_of(value)} -> None: ..."


def defines(module: Any, name: str, value: Any) -> bool:
    """Whether the module has the value under that name, and not by importing it."""
    is_imported = value.__name__ == name and value.__module__ != module.__name__
    is_native = not value.__module__.startswith("eagerflow.keras.layers")
    return vars(module).get(name) is value and (is_native or not is_imported)


def has_native_constructor(kind: Any) -> bool:
    """Layer itself is left out, since every other class has to stay a subclass of it."""
    is_native = getattr(kind, "_native_class", None) is kind
    return is_native and kind.__name__ != "Layer" and kind.__signature__ is not None


if __name__ == "__main__":
    find_built_package()
    text = "\n".join(stub_lines(importlib.import_module("eagerflow.keras.layers")))
    Path(sys.argv[2]).write_text(text + "\n", encoding="utf-8")
