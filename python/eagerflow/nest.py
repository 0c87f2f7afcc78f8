"""Nested lists, tuples and dicts of any values. A dict's values go in the order of its keys."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView, Sequence
from typing import Any

from eagerflow import _arguments
from eagerflow._composite import CompositeTensor

__all__ = ["assert_same_structure", "flatten", "is_nested", "map_structure", "pack_sequence_as"]


def is_nested(seq: Any) -> bool:
    """Whether it is a container, and not a leaf. Strings, sets, arrays and tensors are leaves."""
    return isinstance(seq, list | tuple | Mapping | MappingView | Sequence) and not isinstance(
        seq, str | bytes | bytearray
    )


def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    """The leaves, depth first. With `expand_composites`, ragged and sparse tensors are opened."""
    if expand_composites and isinstance(structure, CompositeTensor):
        return list(structure._components)
    if not is_nested(structure):
        return [structure]
    return [leaf for child in _children(structure) for leaf in flatten(child, expand_composites)]


def pack_sequence_as(
    structure: Any, flat_sequence: Sequence[Any], expand_composites: bool = False
) -> Any:
    """The inverse of `flatten`: `structure` with its leaves taken from `flat_sequence`."""
    count = len(flatten(structure, expand_composites))
    if count != len(flat_sequence):
        raise ValueError(
            f"pack_sequence_as: the structure {_outline(structure)} has {count} leaves, "
            f"but the sequence has {len(flat_sequence)}."
        )
    return _pack(structure, iter(flat_sequence), expand_composites)


def map_structure(
    func: Callable[..., Any],
    *structure: Any,
    check_types: bool = True,
    expand_composites: bool = False,
) -> Any:
    """Applies `func` to the corresponding leaves of structures, which must be alike."""
    _arguments.check_callable("map_structure", func=func)
    if not structure:
        raise ValueError("map_structure: at least one structure is needed.")
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types, expand_composites)
    flat = [flatten(each, expand_composites) for each in structure]
    results = [func(*leaves) for leaves in zip(*flat, strict=True)]
    return _pack(structure[0], iter(results), expand_composites)


def assert_same_structure(
    nest1: Any, nest2: Any, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Raises ValueError if the nesting differs, and TypeError if the containers' types do."""

    def compare(a: Any, b: Any) -> None:
        if not is_nested(a) and not is_nested(b):
            if expand_composites and _layout(a) != _layout(b):
                raise ValueError(
                    f"the structures differ: one has a {type(a).__name__} where the other has a "
                    f"{type(b).__name__}, and those consist of other tensors."
                )
            return
        both_nested = is_nested(a) and is_nested(b)
        if both_nested and check_types and _kind(a) != _kind(b):
            raise TypeError(describe(a, b))
        both_mappings = isinstance(a, Mapping) and isinstance(b, Mapping)
        if not both_nested or len(a) != len(b) or (both_mappings and a.keys() != b.keys()):
            raise ValueError(describe(a, b))
        for pair in zip(_children(a), _children(b), strict=True):
            compare(*pair)

    def describe(a: Any, b: Any) -> str:
        return (
            f"the structures {_outline(nest1)} and {_outline(nest2)} differ: "
            f"one has {_outline(a)} where the other has {_outline(b)}."
        )

    compare(nest1, nest2)


def _kind(container: Any) -> Any:
    """What has to be equal for two containers to count as of one type."""
    if isinstance(container, Mapping):
        return Mapping
    if hasattr(container, "_fields"):
        return type(container).__name__, container._fields
    return list if isinstance(container, list) else type(container)


def _layout(leaf: Any) -> Any:
    """What has to be equal for two leaves to open into the same components."""
    return (type(leaf), len(leaf._components)) if isinstance(leaf, CompositeTensor) else None


def _sorted_keys(mapping: Mapping[Any, Any]) -> list[Any]:
    try:
        return sorted(mapping)
    except TypeError:
        raise TypeError(f"the keys {list(mapping)} of a nested dict must be sortable.") from None


def _children(container: Any) -> Iterable[Any]:
    if isinstance(container, Mapping):
        return [container[key] for key in _sorted_keys(container)]
    return list(container)


def _pack(structure: Any, leaves: Iterator[Any], expand_composites: bool) -> Any:
    if expand_composites and isinstance(structure, CompositeTensor):
        return structure._of([next(leaves) for _ in structure._components])
    if not is_nested(structure):
        return next(leaves)
    children = [_pack(child, leaves, expand_composites) for child in _children(structure)]
    if isinstance(structure, Mapping):
        by_key = dict(zip(_sorted_keys(structure), children, strict=True))
        return _refilled(structure, [by_key[key] for key in structure])
    if isinstance(structure, MappingView | range):
        return children
    return _sequence_of(type(structure), children)


def _outline(structure: Any) -> str:
    return repr(map_structure(lambda _: ".", structure)).replace("'.'", ".")


# The extension rebuilds containers with these three as well.


def _sequence_of(kind: type[Any], items: list[Any]) -> Any:
    return kind(*items) if hasattr(kind, "_fields") else kind(items)


def _refilled(mapping: Mapping[Any, Any], values: Sequence[Any]) -> Any:
    items = dict(zip(mapping, values, strict=True))
    if not isinstance(mapping, dict):
        return _sequence_of(type(mapping), items)  # type: ignore[arg-type]
    result = copy.copy(mapping)
    for key, value in items.items():
        result[key] = value
    return result


def _emptied(mapping: Mapping[Any, Any]) -> Any:
    return _refilled(mapping, [None] * len(mapping))
