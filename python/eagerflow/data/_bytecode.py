"""What the bytecode of a function, and of the functions written inside it, reaches."""

import dataclasses
import dis
import functools
import sys
from types import CodeType

_NEWEST_KNOWN_PYTHON = (3, 14)

# Instructions that make a function impure, or that could hide from a trace that it needs a value.
_OBSTACLES = {
    name: reason
    for names, reason in {
        "STORE_ATTR DELETE_ATTR": "sets an attribute",
        "IMPORT_NAME": "imports a module",
        "LOAD_BUILD_CLASS LOAD_NAME": "defines a class",
        "FORMAT_VALUE FORMAT_SIMPLE FORMAT_WITH_SPEC BUILD_INTERPOLATION": "formats a string",
        "PUSH_EXC_INFO SETUP_FINALLY SETUP_WITH": "has a `try` or a `with`",
    }.items()
    for name in names.split()
}
# These tell a symbolic tensor from one with a value.
_REVEALING_ATTRIBUTES = frozenset({"format", "format_map", "name", "op", "graph", "device", "ref"})


@dataclasses.dataclass(frozen=True)
class Name:
    """A global or a variable of an enclosing function."""

    name: str
    is_global: bool


@dataclasses.dataclass
class Reach:
    """The findings for one function."""

    # Each name that is read, with the attributes that are taken from it at once.
    reads: list[tuple[Name, list[str]]] = dataclasses.field(default_factory=list)
    writes: set[Name] = dataclasses.field(default_factory=set)
    deletes_global: bool = False
    attributes: set[str] = dataclasses.field(default_factory=set)
    # Completes "it ...".
    obstacle: str = ""


def may_format(value: object) -> bool:
    """Whether `value % tensor` would put the tensor's text into a string."""
    if isinstance(value, tuple | frozenset):
        return any(map(may_format, value))
    return (isinstance(value, str) and "%" in value) or (isinstance(value, bytes) and b"%" in value)


@functools.lru_cache(maxsize=1024)
def reach_of(code: CodeType) -> Reach:
    """Reads the bytecode of a function."""
    reach = Reach()
    if sys.version_info[:2] > _NEWEST_KNOWN_PYTHON:
        reach.obstacle = "has the bytecode of a Python that is newer than Eagerflow"
    _scan(code, set(code.co_freevars), reach)
    return reach


def _scan(code: CodeType, enclosing: set[str], reach: Reach) -> None:
    path: list[str] = []
    for instruction in dis.get_instructions(code):
        opname, argument = instruction.opname, instruction.argval
        obstacle = _OBSTACLES.get(opname, "")
        if opname in ("LOAD_ATTR", "LOAD_METHOD"):
            path.append(argument)
            reach.attributes.add(argument)
            if argument.startswith("_") or argument in _REVEALING_ATTRIBUTES:
                obstacle = f"uses the attribute `{argument}`"
        elif opname != "EXTENDED_ARG":
            path = []
        if opname.endswith("_GLOBAL") or (opname.endswith("DEREF") and argument in enclosing):
            name = Name(argument, opname.endswith("_GLOBAL"))
            if opname.startswith("LOAD"):
                reach.reads.append((name, path))
            else:
                reach.writes.add(name)
                reach.deletes_global |= opname == "DELETE_GLOBAL"
                obstacle = f"assigns to `{argument}`"
        elif opname == "LOAD_CONST" and may_format(argument):
            obstacle = "may format a string"
        reach.obstacle = reach.obstacle or obstacle
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            _scan(constant, enclosing & set(constant.co_freevars), reach)
