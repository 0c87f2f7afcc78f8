"""The base class of layers."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar

from eagerflow import _arguments, _core, _serialization, nest
from eagerflow._aggregation import aggregated
from eagerflow._core import Tensor, Variable
from eagerflow._module import Module
from eagerflow._object import CopiedByConfig, forwarding, instantiated
from eagerflow.dtypes import as_dtype
from eagerflow.keras import activations
from eagerflow.keras.layers._saved_parts import SavedParts

# Keras 2's configs do not say what kind of object these are.
_OPTIONS_THAT_ARE_LAYERS = ("layer", "backward_layer", "cell", "cells")


def _marking_built(build: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(build)
    def build_and_mark(self: "Layer", *args: Any, **kwargs: Any) -> Any:
        result = build(self, *args, **kwargs)
        self.built = True
        return result

    return build_and_mark


def _dtype_name(dtype: Any) -> str:
    """From a dtype, or from the config of a Keras 3 dtype policy."""
    if isinstance(dtype, Mapping):
        dtype = dtype["config"]["name"]
    if isinstance(dtype, str) and dtype.startswith("mixed_"):
        raise NotImplementedError(f"The dtype policy {dtype!r} is not implemented.")
    return as_dtype(dtype).name


def _shapes(symbolic_tensors: Callable[[int], Any], first_seen: Any = None, index: int = 0) -> Any:
    try:
        return nest.map_structure(lambda tensor: tuple(tensor.shape), symbolic_tensors(index))
    except AttributeError:
        if first_seen is None:
            raise
        return first_seen


def _positional_names(kind: "type[Layer]") -> list[str]:
    """The constructor's. One that takes `*args` is assumed to hand them to its base class's."""
    names: list[str] = []
    for base in kind.__mro__:
        if base.__module__.startswith("eagerflow."):
            break
        if "__init__" in vars(base):
            parameters = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
            names += [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
            if not any(p.kind is p.VAR_POSITIONAL for p in parameters):
                return names
    return [*names, *kind._option_names]


class Layer(CopiedByConfig, SavedParts, Module, _core.LayerBase, native="layers.Layer"):
    """A function with weights. A subclass defines `call`, and may make its weights in `build`.

    Calling a layer converts and casts its inputs, builds it the first time, and hands `training`
    and masks to every nested `call` that takes them. Layers, modules and variables in its
    attributes are tracked, also inside lists, tuples and dicts.
    """

    #: What `input_shape=` or its kin said, for a Sequential that starts with this layer.
    _batch_input_shape: tuple[int | None, ...] | None = None
    _input_dtype: Any = None
    _input_spec: Any = None
    #: What Keras's configs hold besides the constructor's arguments.
    _derived_config_keys: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, native: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(native, **kwargs)
        if native is None and inspect.isfunction(vars(cls).get("build")):
            cls.build = _marking_built(vars(cls)["build"])  # type: ignore[method-assign]

    @staticmethod
    def _in_order(options: list[str]) -> list[str]:
        if "bias_regularizer" not in options:
            return options
        # Keras lists it among the layer's own arguments.
        names = [name for name in options if name != "activity_regularizer"]
        names.insert(names.index("bias_regularizer") + 1, "activity_regularizer")
        return names

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        layer = super().__new__(cls)
        has_built_in_config = cls.get_config.__module__.startswith("eagerflow.")
        if has_built_in_config and not cls.__module__.startswith("eagerflow."):
            # In a namespace, where a layer among them is not taken for a member.
            vars(layer)["_constructor_arguments"] = SimpleNamespace(args=args, kwargs=kwargs)
        return layer

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if "shape" not in self._option_names:
            self._take_input_shape(kwargs)
        # Every layer may read values, which is all that this asks for.
        kwargs.pop("dynamic", None)
        weights = kwargs.pop("weights", None)
        super().__init__(*args, **kwargs)
        if weights is not None:
            self._set_when_built(list(weights))

    def _take_input_shape(self, kwargs: dict[str, Any]) -> None:
        shape, batch_size = kwargs.pop("input_shape", None), kwargs.pop("batch_size", None)
        if "input_dim" in kwargs and "input_dim" not in self._option_names:
            shape = (kwargs.pop("input_dim"),)
        batch_shape = kwargs.pop(
            "batch_input_shape", None if shape is None else (batch_size, *shape)
        )
        if batch_shape is not None:
            self._batch_input_shape, self._input_dtype = tuple(batch_shape), kwargs.get("dtype")

    def _set_when_built(self, weights: list[Any]) -> None:
        def build_and_set(input_shape: Any) -> None:
            del self.build
            self.build(input_shape)
            self.set_weights(weights)

        self.build = build_and_set  # type: ignore[method-assign, assignment]

    def _option_for_cpp(self, name: str, value: Any) -> Any:
        if name == "dtype" and value is not None:
            return _dtype_name(value)
        if isinstance(value, str) and name.endswith(("activation", "izer", "constraint")):
            value = _serialization.find_custom(value) or value
        if name.endswith("activation"):
            return activations.builtin_name(value) or instantiated(value)
        return instantiated(value)

    def _option_from_cpp(self, name: str, value: Any) -> Any:
        return activations.get(value) if name.endswith("activation") else value

    if TYPE_CHECKING:

        def __call__(self, *args: Any, **kwargs: Any) -> Any:
            """Runs `call`, with all that surrounds it."""

    @forwarding
    def build(self, input_shape: Any = None) -> None:
        """Makes the weights. The first call does so, with the shapes of its inputs."""
        _core.layer_build(self, input_shape)

    @forwarding
    def call(self, *args: Any, **kwargs: Any) -> Any:
        """The computation. Call the layer itself rather than this method."""
        return _core.layer_call(self, args, kwargs)

    @forwarding
    def compute_mask(self, inputs: Any, previous_mask: Any = None, *, mask: Any = None) -> Any:
        """The masks of the outputs, given those of the inputs. `mask` is Keras 2's keyword."""
        return _core.layer_compute_mask(self, inputs, previous_mask if mask is None else mask)

    @forwarding
    def compute_output_shape(self, input_shape: Any) -> Any:
        """The shapes of the outputs for inputs of these shapes. It builds the layer."""
        return _core.layer_compute_output_shape(self, input_shape)

    def add_weight(self, *args: Any, **kwargs: Any) -> Variable:
        """Makes a variable that belongs to the layer.

        The arguments are `shape, initializer, dtype, trainable` as in Keras 3, or
        `name, shape, dtype, initializer, regularizer, trainable, constraint` as in Keras 2.
        """
        if args and (isinstance(args[0], str) or (args[0] is None and len(args) > 1)):
            order = "name shape dtype initializer regularizer trainable constraint"
        else:
            order = "shape initializer dtype trainable autocast regularizer constraint"
        return self._add_weight(**_arguments.as_keywords("add_weight", order.split(), args, kwargs))

    add_variable = add_weight

    def _add_weight(
        self,
        name: str | None = None,
        shape: Any = None,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
        constraint: Any = None,
        autocast: bool = True,  # without mixed precision, this changes nothing
        aggregation: Any = None,
        synchronization: Any = None,
    ) -> Variable:
        weight = _core.layer_add_weight(
            self,
            name,
            () if shape is None else shape,
            instantiated(initializer),
            instantiated(regularizer),
            instantiated(constraint),
            trainable is None or trainable,
            dtype,
        )
        return aggregated(weight, aggregation)

    def add_loss(self, loss: Any) -> None:
        """Adds terms to the training loss.

        A tensor counts until the next call. A function of no arguments, or a symbolic tensor of a
        functional model, counts on every call.
        """
        for term in nest.flatten(loss):
            if callable(term) and not isinstance(term, Variable):
                _core.layer_add_loss_function(self, term)
            elif term is not None:
                _core.layer_add_loss(self, term)

    def add_metric(self, value: Any, name: str = "", aggregation: str | None = None) -> None:
        """Reports a value whose mean `fit` and `evaluate` log under `name`."""
        _arguments.check_choice("add_metric", (None, "mean"), aggregation=aggregation)
        _core.layer_add_metric(self, value, name)

    @property
    def metrics(self) -> list[Any]:
        """The metrics in the attributes of this layer and of those inside it."""
        return _core.member_metrics(self)

    def get_weights(self) -> list[Any]:
        """The values of `weights`, as NumPy arrays."""
        return [weight.numpy() for weight in self.weights]

    def set_weights(self, weights: Iterable[Any]) -> None:
        """Sets `weights`. If any value has the wrong shape, none is changed."""
        _core.layer_set_weights(self, [_core.convert_to_tensor(value) for value in weights])

    def count_params(self) -> int:
        """The number of elements in all the weights."""
        return _core.layer_count_params(self)

    # These are read on every training step, so they go straight to C++.
    weights = variables = property(_core.module_variables)
    trainable_weights = trainable_variables = property(_core.module_trainable_variables)
    non_trainable_weights = non_trainable_variables = property(_core.module_non_trainable_variables)
    losses = property(_core.layer_losses)
    built = property(_core.layer_built, _core.layer_set_built)
    supports_masking = property(_core.layer_supports_masking, _core.layer_set_supports_masking)

    @property
    def trainable(self) -> bool:
        """Whether training changes its weights. Setting it also sets every layer inside."""
        return bool(_core.get_field(self, "trainable"))

    @trainable.setter
    def trainable(self, value: bool) -> None:
        _core.layer_set_trainable(self, value)

    @property
    def compute_dtype(self) -> str:
        """The dtype of its computations, which is that of its weights."""
        return str(self.dtype)

    variable_dtype = compute_dtype
    #: Programs for Keras 2 rename a layer through it.
    _name = vars(Module)["name"]

    @property
    def input_spec(self) -> Any:
        """An InputSpec for each input, which every call is checked against."""
        return self._input_spec

    @input_spec.setter
    def input_spec(self, specs: Any) -> None:
        flat = [] if specs is None else nest.flatten(specs)
        _core.layer_set_input_spec(self, [spec._for_cpp() for spec in flat])
        self._input_spec = specs

    def get_input_at(self, node_index: int) -> Tensor | Any:
        """The symbolic inputs of one of the layer's calls in functional models."""
        return _core.layer_input(self, node_index)

    def get_output_at(self, node_index: int) -> Tensor | Any:
        """The symbolic outputs of one of the layer's calls in functional models."""
        return _core.layer_output(self, node_index)

    @property
    def input(self) -> Any:
        """The symbolic inputs of the layer's first call in a functional model."""
        return self.get_input_at(0)

    @property
    def output(self) -> Any:
        """The symbolic outputs of the layer's first call in a functional model."""
        return self.get_output_at(0)

    def get_input_shape_at(self, node_index: int) -> Any:
        """The shapes of `get_input_at`."""
        return _shapes(self.get_input_at, index=node_index)

    def get_output_shape_at(self, node_index: int) -> Any:
        """The shapes of `get_output_at`."""
        return _shapes(self.get_output_at, index=node_index)

    @property
    def input_shape(self) -> Any:
        """The shapes of `input`, or else those that the layer was built for."""
        return _shapes(self.get_input_at, _core.layer_build_shapes(self))

    @property
    def output_shape(self) -> Any:
        """The shapes of `output`, or else those that the layer's first call returned."""
        return _shapes(self.get_output_at, _core.layer_first_output_shapes(self))

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data. A subclass need not define it."""
        config = super().get_config()
        del config["autocast"]
        if "bias_regularizer" not in config and config["activity_regularizer"] is None:
            del config["activity_regularizer"]
        arguments = vars(self).get("_constructor_arguments")
        if arguments is None or type(self).__init__ is self._native_class.__init__:
            return config
        signature = inspect.signature(type(self).__init__)
        names = _positional_names(type(self))
        given = _arguments.as_keywords(type(self).__name__, names, arguments.args, arguments.kwargs)
        takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        common = ("name", "trainable", "dtype")
        kept = {key: config[key] for key in common if takes_any or key in signature.parameters}
        return {**_serialization.serialize(given), **kept}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Any:
        """The inverse of `get_config`."""
        options = {}
        for key, value in config.items():
            if key not in cls._derived_config_keys:
                family = "layers" if key in _OPTIONS_THAT_ARE_LAYERS else None
                options[key] = _serialization.deserialize(value, family=family)
        return cls(**options)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={self.name}, built={self.built}>"
