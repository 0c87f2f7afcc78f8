"""The dtype of new layers, as a policy. Mixed policies are not implemented."""

from eagerflow import _core

__all__ = [
    "DTypePolicy",
    "Policy",
    "dtype_policy",
    "global_policy",
    "set_dtype_policy",
    "set_global_policy",
]


class Policy:
    """A floating-point dtype, in which layers both compute and keep their weights."""

    def __init__(self, name: str | None = None) -> None:
        name = _core.floatx() if name is None else name
        if name in ("mixed_float16", "mixed_bfloat16"):
            raise NotImplementedError(
                f"The policy {name!r} is not implemented. Leave it out: float32 is fastest here."
            )
        if name not in ("bfloat16", "float16", "float32", "float64"):
            raise ValueError(f"A policy is the name of a floating-point dtype, not {name!r}.")
        self.name = self.compute_dtype = self.variable_dtype = name

    def __repr__(self) -> str:
        return f'<DTypePolicy "{self.name}">'


def global_policy() -> Policy:
    """The policy of layers that are given no dtype."""
    return Policy(_core.floatx())


def set_global_policy(policy: Policy | str) -> None:
    """The same as `keras.config.set_floatx`."""
    _core.set_floatx((policy if isinstance(policy, Policy) else Policy(policy)).name)


DTypePolicy = Policy
dtype_policy = global_policy
set_dtype_policy = set_global_policy
