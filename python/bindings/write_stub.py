"""Writes the extension's type stub: `python write_stub.py EXTENSION STUB`.

nanobind's generator knows nanobind's functions. This adds those of `def()`, and hand-written slots.
"""

import importlib
import importlib.util
import inspect
import re
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FunctionType, WrapperDescriptorType
from typing import Any

from nanobind.stubgen import StubGen

MODULE = "eagerflow._core"
ANY = "typing.Any"
OPERAND = "eagerflow._typing.TensorLike"

HEADER = """\
# `==` on tensors gives a tensor, and `+=` on a variable is refused.
# mypy: disable-error-code="override, misc"
from builtins import slice as Slice
"""


def slot_signatures() -> dict[str, str]:
    """The slots' parameters and results, under `Class.method` or, for any class, `method`."""
    binary = [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "matmul",
        "pow",
        "and",
        "or",
        "xor",
    ]
    binary += [f"r{name}" for name in binary] + ["eq", "ne", "lt", "le", "gt", "ge"]
    return {
        **{f"__{name}__": f"(self, other: {OPERAND}, /) -> Tensor" for name in binary},
        **{f"__{name}__": "(self) -> Tensor" for name in ["neg", "pos", "abs", "invert"]},
        "__hash__": "(self) -> int",
        "TensorShape.__new__": "(cls, dims: eagerflow._typing.ShapeLike) -> TensorShape",
        "TensorShape.__eq__": "(self, other: object, /) -> bool",
        "TensorShape.__ne__": "(self, other: object, /) -> bool",
        "TensorShape.__getitem__": f"(self, key: typing.SupportsIndex | Slice, /) -> {ANY}",
    }


def annotation(text: str, *, parameter: bool) -> str:
    """Picks from nanobind's `@parameter@result@` pairs, and puts Any for what is not known."""
    text = re.sub(r"@(.*?)@(.*?)@", r"\1" if parameter else r"\2", text)
    text = re.sub(r"\b(tuple|list|dict)\b(?!\[)", r"\1[...]", text)
    for bare, full in [("tuple", f"{ANY}, ..."), ("list", ANY), ("dict", f"{ANY}, {ANY}")]:
        text = text.replace(f"{bare}[...]", f"{bare}[{full}]")
    return re.sub(r"\bobject\b|%", ANY, text)


def signature_of(function: Any, *, is_method: bool) -> str:
    """The parameters and the result of a function that `def()` made."""
    types = function._annotations
    parameters = list(inspect.signature(function).parameters.values())
    for i, parameter in enumerate(parameters[is_method:], is_method):
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        text = ANY if variadic else annotation(types.get(parameter.name, ANY), parameter=True)
        if parameter.default is None and text != ANY and not text.endswith("| None"):
            text += " | None"
        parameters[i] = parameter.replace(
            annotation=Verbatim(text), default=shown(parameter.default)
        )
    result = annotation(types["return"], parameter=False)
    return f"{inspect.Signature(parameters)} -> {result}"


class Verbatim(str):
    """Text that `inspect` prints without quotes."""

    __repr__ = str.__str__


def shown(default: Any) -> Any:
    """A default as the stub shows it."""
    is_literal = default is None or isinstance(default, int | float | str)
    keep = default is inspect.Parameter.empty or (is_literal and "inf" not in repr(default))
    return default if keep else Verbatim("...")


class Generator(StubGen):  # type: ignore[misc]
    """nanobind's generator, which is left whatever is nanobind's."""

    def put(self, value: Any, name: str | None = None, parent: Any = None) -> None:
        """Writes one member of the module or of a class."""
        if name == "__family_ends__":
            self.write_ln("__family_ends__: list[tuple[str, int]]")
        elif f"{type(value).__module__}.{type(value).__name__}" == f"{MODULE}.function":
            if name not in ("__repr__", "__str__", "__reduce__"):
                self.put_def(name, signature_of(value, is_method=self.depth > 0), value.__doc__)
        elif isinstance(value, WrapperDescriptorType) or name == "__new__":
            slots = slot_signatures()
            general = None if parent.__name__ == "TensorShape" else slots.get(str(name))
            if signature := slots.get(f"{parent.__name__}.{name}", general):
                self.put_def(name, signature, None)
        elif isinstance(getattr(value, "fget", value), FunctionType):
            # The package's Python code added this to one of the extension's classes.
            self.write_ln(f"{name}: {self.simplify_types(ANY)}\n")
        else:
            super().put(value, name, parent)

    def put_def(self, name: str | None, signature: str, doc: str | None) -> None:
        """Writes a function."""
        self.write_ln(f"def {name}{self.simplify_types(signature)}:{'' if doc else ' ...'}")
        self.write(self.format_docstr(doc, self.depth + 1) + "\n" if doc else "\n")


class BuiltExtension:
    """Finds the extension where it was built, which for a wheel is outside the package."""

    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        """The extension's specification."""
        return importlib.util.spec_from_file_location(name, sys.argv[1]) if name == MODULE else None


def find_built_package() -> None:
    """Makes `import eagerflow` use the sources, and the extension that is the first argument."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    sys.meta_path.insert(0, BuiltExtension)


if __name__ == "__main__":
    find_built_package()
    module = importlib.import_module(MODULE)
    generator = Generator(module, include_private=True)
    generator.put(module)
    Path(sys.argv[2]).write_text(HEADER + generator.get(), encoding="utf-8")
