"""Models: subclassed, functional and sequential."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from eagerflow import _core, _serialization, nest
from eagerflow._core import Tensor
from eagerflow.keras._trainer import Trainer
from eagerflow.keras.layers._core_layers import Input, InputLayer
from eagerflow.keras.layers._layer import Layer

__all__ = ["Model", "Sequential"]


class Model(Trainer, native="layers.Model"):
    """Layers that train together. Subclass it, or give it symbolic `inputs` and `outputs`.

    A functional model fixes only its wiring: each layer's `call` runs on every step. Inside a step,
    its symbolic tensors stand for their values, so a loss may use them.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Some programs write `super().__init__(self)`.
        args = tuple(argument for argument in args if argument is not self)
        if len(args) < 2 and "inputs" not in kwargs and "outputs" not in kwargs:
            super().__init__(*args, **kwargs)
            return
        given = dict(zip(("inputs", "outputs", "name", "trainable"), args, strict=False), **kwargs)
        _core.model_wire(self, given.pop("inputs", None), given.pop("outputs", None))
        super().__init__(**given)
        if not self.trainable:
            self.trainable = False

    @property
    def layers(self) -> list[Any]:
        """The layers directly inside the model."""
        return _core.layer_layers(self)

    def get_layer(self, name: str | None = None, index: int | None = None) -> Any:
        """The layer with this name, or at this position."""
        if name is not None and index is None:
            return _core.model_layer_named(self, name)
        if index is not None and name is None:
            return _core.model_layer_at(self, index)
        raise ValueError("get_layer: give either `name` or `index`.")

    @property
    def inputs(self) -> list[Tensor]:
        """The symbolic inputs, as a flat list."""
        return nest.flatten(self.input)

    @property
    def outputs(self) -> list[Tensor]:
        """The symbolic outputs, as a flat list."""
        return nest.flatten(self.output)

    input_names = property(_core.model_input_names)
    output_names = property(_core.model_output_names)

    def summary(
        self,
        line_length: int | None = None,
        positions: Any = None,
        print_fn: Callable[[str], object] | None = None,
        expand_nested: bool = False,
        show_trainable: bool = False,
    ) -> None:
        """Prints a table of the layers, line by line. Its columns are as wide as their contents."""
        for line in _core.model_summary(self, expand_nested, show_trainable).splitlines():
            (print_fn or print)(line)

    def reset_states(self) -> None:
        """Makes the carried states of every stateful layer zero."""
        for module in self.submodules:
            if getattr(module, "stateful", False) and isinstance(module, Layer):
                module.reset_states()

    def _set_inputs(self, inputs: Any, training: bool | None = None) -> None:
        """Builds the model by calling it on a sample, or on zeros for a TensorSpec."""

        def sample(value: Any) -> Any:
            if hasattr(value, "__array__") or not hasattr(value, "shape"):
                return value
            return _core.zeros([size or 1 for size in value.shape], value.dtype)

        self(nest.map_structure(sample, inputs), training=training)

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data."""
        if type(self) is Model and _core.model_is_wired(self):
            raise NotImplementedError("The config of a functional model is not implemented.")
        return super().get_config()


class Sequential(Model, native="layers.Sequential"):
    """Layers that run one after another.

    If it starts with an `Input`, it is built as layers are added; otherwise by its first call.
    """

    def __init__(
        self,
        layers: Iterable[Any] | Layer | None = None,
        trainable: bool | str = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        if isinstance(trainable, str):
            # Keras 2 takes the name second.
            name = trainable
            trainable = True
        super().__init__(trainable=trainable, name=name, **kwargs)
        given: Any = [layers] if isinstance(layers, Layer | Tensor) else layers
        for layer in () if given is None else given:
            self.add(layer)
        if not trainable:
            self.trainable = False

    def add(self, layer: Layer | Tensor) -> None:
        """Appends a layer. The first item may be an `Input`."""
        if isinstance(layer, Tensor):
            _core.sequential_add_input(self, layer)
            return
        if not isinstance(layer, Layer):
            raise ValueError(f"Sequential: expected a layer, but got {layer!r}.")
        shape = layer._batch_input_shape
        if shape is not None and not self.layers and not _core.model_is_wired(self):
            _core.sequential_add_input(self, Input(batch_shape=shape, dtype=layer._input_dtype))
        _core.sequential_add(self, layer)

    def pop(self) -> Any:
        """Removes the last layer, and returns it."""
        return _core.sequential_pop(self)

    def get_config(self) -> dict[str, Any]:
        """The model's name and the configs of its layers."""
        layers = self.layers
        if _core.model_is_wired(self) and isinstance(self.input, Tensor):
            shape, dtype = tuple(self.input.shape), self.input.dtype
            layers.insert(0, InputLayer(batch_shape=shape, dtype=dtype, name=self.input_names[0]))
        common = {"name": self.name, "trainable": self.trainable, "dtype": self.dtype}
        return {**common, "layers": _serialization.serialize(layers)}

    @classmethod
    def from_config(
        cls, config: Mapping[str, Any], custom_objects: Mapping[str, Any] | None = None
    ) -> "Sequential":
        """The inverse of `get_config`."""
        layers = _serialization.deserialize(config["layers"], custom_objects, family="layers")
        return cls(
            layers, config.get("trainable", True), config.get("name"), dtype=config.get("dtype")
        )
