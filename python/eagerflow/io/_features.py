"""How to read an example's features. Each class's `_kind` is one of C++'s FeatureSpec::Kind."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from eagerflow import _core
from eagerflow._typing import DTypeLike, TensorLike


class FixedLenFeature(NamedTuple):
    """A feature of this shape. Without `default_value`, every example must have it."""

    shape: Any
    dtype: DTypeLike
    default_value: Any = None


class FixedLenSequenceFeature(NamedTuple):
    """Any number of blocks of this shape. In a batch, the scalar `default_value` pads them."""

    shape: Any
    dtype: DTypeLike
    allow_missing: bool = False
    default_value: Any = None


class VarLenFeature(NamedTuple):
    """Any number of values, as a SparseTensor."""

    dtype: DTypeLike


class RaggedFeature(NamedTuple):
    """Any number of values: a vector for one example, and a RaggedTensor for several."""

    dtype: DTypeLike


for _kind, _feature in enumerate(
    (FixedLenFeature, FixedLenSequenceFeature, VarLenFeature, RaggedFeature)
):
    _feature._kind = _kind  # type: ignore[attr-defined]


def parse_single_sequence_example(
    serialized: TensorLike,
    context_features: Mapping[str, Any] | None = None,
    sequence_features: Mapping[str, Any] | None = None,
    example_name: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Dicts of the context and of the feature lists of one serialized SequenceExample."""
    if not context_features and not sequence_features:
        raise ValueError("parse_single_sequence_example: no features were asked for.")
    return (
        _core.parse_example(serialized, context_features) if context_features else {},
        _core.parse_feature_lists(serialized, sequence_features) if sequence_features else {},
    )
