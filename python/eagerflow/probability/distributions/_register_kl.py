"""The formulas for KL divergences that a program adds to the built-in ones."""

from collections.abc import Callable
from typing import Any, TypeVar

from eagerflow.probability.distributions._distribution import Distribution

Formula = TypeVar("Formula", bound=Callable[..., Any])

_formulas: dict[tuple[type, type], Callable[..., Any]] = {}


def _registered_kl(_: Distribution, a: Distribution, b: Distribution) -> Any:
    """What C++ asks of a class that has a formula. The nearest pair of base classes wins."""
    found = [
        (depth_a + depth_b, _formulas[base_a, base_b])
        for depth_a, base_a in enumerate(type(a).__mro__)
        for depth_b, base_b in enumerate(type(b).__mro__)
        if (base_a, base_b) in _formulas
    ]
    return min(found, key=lambda pair: pair[0])[1](a, b, name=None) if found else None


class RegisterKL:
    """A decorator that makes `function(a, b, name=None)` the KL divergence of two classes."""

    def __init__(self, dist_cls_a: type[Distribution], dist_cls_b: type[Distribution]) -> None:
        self._classes = dist_cls_a, dist_cls_b

    def __call__(self, kl_fn: Formula) -> Formula:
        """Registers the function and returns it."""
        a, b = self._classes
        if not callable(kl_fn):
            raise TypeError(f"RegisterKL: expected a function, but got {kl_fn!r}.")
        if self._classes in _formulas:
            raise ValueError(f"KL({a.__name__} || {b.__name__}) has been registered already.")
        _formulas[self._classes] = kl_fn
        # Marking only the program's own class keeps the built-in pairs out of Python.
        for kind in [kind for kind in (a, b) if kind is not kind._native_class] or (a, b):
            kind._registered_kl = _registered_kl  # type: ignore[attr-defined]
        return kl_fn
