"""Specs and per-component arguments, between TensorFlow's spellings and the pipelines'."""

import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from eagerflow import _core, nest
from eagerflow._composite import CompositeSpec
from eagerflow._core import Tensor, TensorShape
from eagerflow._ragged import RaggedTensor, RaggedTensorSpec
from eagerflow._sparse import SparseTensor, SparseTensorSpec
from eagerflow._tensor_spec import TensorSpec


class DatasetSpec:
    """Describes a dataset that is a component of an element."""

    def __init__(self, element_spec: Any, dataset_shape: Any = ()) -> None:
        if TensorShape(dataset_shape).rank != 0:
            raise NotImplementedError("DatasetSpec: `dataset_shape` is not implemented.")
        self.element_spec = element_spec

    @classmethod
    def from_value(cls, value: Any) -> "DatasetSpec":
        """The spec of a dataset."""
        return cls(value.element_spec)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DatasetSpec) and self.element_spec == other.element_spec

    def __hash__(self) -> int:
        return hash(tuple(nest.flatten(self.element_spec)))

    def __repr__(self) -> str:
        return f"DatasetSpec({self.element_spec!r}, TensorShape([]))"


def per_component(described: Any, attribute: str) -> Any:
    """That attribute of each spec in the `element_spec` of a dataset or an iterator."""
    return nest.map_structure(lambda spec: getattr(spec, attribute), described.element_spec)


class Described:
    """TensorFlow 1's views of `element_spec`."""

    @property
    def element_spec(self) -> Any:
        """The structure of the elements, with a spec for each component."""
        raise NotImplementedError

    @property
    def output_types(self) -> Any:
        """The dtype of each component."""
        return per_component(self, "dtype")

    @property
    def output_shapes(self) -> Any:
        """The shape of each component."""
        return per_component(self, "shape")

    @property
    def output_classes(self) -> Any:
        """The class of each component."""
        return per_component(self, "value_type")


_SPEC_CLASSES: dict[type, Any] = {RaggedTensor: RaggedTensorSpec, SparseTensor: SparseTensorSpec}


def public_spec(component: Any) -> Any:
    """The spec of a tensor of any kind, or of a dataset."""
    if isinstance(component, Tensor):
        return TensorSpec.from_tensor(component)
    if component is None:
        return None
    return _SPEC_CLASSES.get(type(component), DatasetSpec).from_value(component)


def pipeline_spec(spec: TensorSpec | CompositeSpec) -> Any:
    """The inverse of `public_spec`."""
    if isinstance(spec, TensorSpec):
        return _core.data_spec_tensor(spec)
    return spec.value_type._of(map(_core.data_spec_tensor, spec._component_specs))


def map_components(transform: Callable[..., Any], structure: Any, *others: Any) -> Any:
    """`nest.map_structure` that follows only the first structure, and makes tuples of lists."""
    if isinstance(structure, Mapping):
        values = [
            map_components(transform, structure[key], *(other[key] for other in others))
            for key in structure
        ]
        return nest._refilled(structure, values)
    if not isinstance(structure, tuple | list):
        return transform(structure, *others)
    items = [map_components(transform, *parts) for parts in zip(structure, *others, strict=True)]
    return (
        tuple(items) if isinstance(structure, list) else nest._sequence_of(type(structure), items)
    )


def generator_spec(types: Any, shapes: Any, signature: Any) -> Any:
    """The TensorSpecs that from_generator's arguments describe."""
    if signature is None:
        if types is None:
            raise TypeError("from_generator: give `output_signature`, or `output_types`.")
        if shapes is None:
            return map_components(lambda dtype: TensorSpec(None, dtype), types)
        return map_components(lambda dtype, shape: TensorSpec(shape, dtype), types, shapes)
    if types is not None or shapes is not None:
        raise TypeError(
            "from_generator: `output_signature` replaces `output_types` and `output_shapes`."
        )

    def checked(spec: Any) -> Any:
        if not isinstance(spec, TensorSpec | CompositeSpec):
            raise TypeError(f"from_generator: `output_signature` holds {spec!r}, not a TensorSpec.")
        return spec

    return map_components(checked, signature)


def padded_shapes_as_tensors(shapes: Any) -> Any:
    """Each shape as a vector with -1 for None. A sequence of sizes is a shape, not a structure."""
    if shapes is None:
        return None
    if isinstance(shapes, Mapping):
        return {key: padded_shapes_as_tensors(value) for key, value in shapes.items()}
    if isinstance(shapes, tuple | list) and not all(map(_is_size, shapes)):
        return tuple(map(padded_shapes_as_tensors, shapes))
    sizes = [shapes] if _is_size(shapes) else shapes
    return np.array([-1 if size is None else int(size) for size in sizes], np.int64)


def _is_size(value: Any) -> bool:
    if isinstance(value, Tensor):
        return value.shape.rank == 0
    return value is None or isinstance(value, numbers.Integral)


def padding_values_as_tensors(values: Any) -> Any:
    """Python's numbers keep their precision until the components' dtypes are known."""

    def convert(value: Any) -> Any:
        if value is None:
            return None
        is_number = isinstance(value, numbers.Number)
        return _core.convert_to_tensor(np.asarray(value) if is_number else value)

    return map_components(convert, values)
