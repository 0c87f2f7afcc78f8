"""Models: subclassed, functional and sequential."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from eagerflow import _arguments, _core, _origins, _plain_data, _serialization, nest
from eagerflow._core import Tensor
from eagerflow.keras import _export, _graph_config, _graph_reader
from eagerflow.keras._cloning import clone_model
from eagerflow.keras._trainer import Trainer
from eagerflow.keras.layers._core_layers import Input
from eagerflow.keras.layers._layer import Layer
from eagerflow.keras.saving import _model_config, load_model, load_weights, save_model, save_weights

__all__ = ["Model", "Sequential", "clone_model", "load_model", "model_from_json", "save_model"]


class Model(Trainer, native="layers.Model"):
    """Layers that train together. Subclass it, or give it symbolic `inputs` and `outputs`.

    A functional model fixes only its wiring: each layer's `call` runs on every step. Inside a step,
    its symbolic tensors stand for their values, so a loss may use them.
    """

    _is_model = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Some programs write `super().__init__(self)`.
        args = tuple(argument for argument in args if argument is not self)
        if len(args) < 2 and "inputs" not in kwargs and "outputs" not in kwargs:
            super().__init__(*args, **kwargs)
            return
        given = _arguments.as_keywords(
            "Model", ("inputs", "outputs", "name", "trainable"), args, kwargs
        )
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
    export = _export.export
    _serving_function = _export.serving_function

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

    def _is_configured_by_wiring(self) -> bool:
        """False for a subclass whose constructor makes the layers."""
        given = vars(self).get("_constructor_arguments")
        was_given_tensors = given and list(_origins.tensors_in([given.args, given.kwargs]))
        inherits = type(self).__init__ is self._native_class.__init__
        return _core.model_is_wired(self) and bool(inherits or was_given_tensors)

    def get_config(self) -> dict[str, Any]:
        """The wiring and the layers of a functional model, or else the constructor's arguments."""
        if not self._is_configured_by_wiring():
            return super().get_config()
        with _serialization.session():
            return {
                "name": self.name,
                "trainable": self.trainable,
                **_graph_config.graph_config(self),
            }

    @classmethod
    def from_config(
        cls, config: Mapping[str, Any], custom_objects: Mapping[str, Any] | None = None
    ) -> Any:
        """The inverse of `get_config`. It also reads the configs of Keras 2."""
        with _serialization.custom_object_scope(custom_objects), _serialization.session():
            if "input_layers" not in config:
                return super().from_config(config)
            graph = _graph_reader.WiredGraph(config)
            known = ("layers", "input_layers", "output_layers", "trainable", "dtype")
            options = {key: value for key, value in config.items() if key not in known}
            model = cls(
                inputs=graph.inputs, outputs=graph.outputs, **_serialization.deserialize(options)
            )
        model._add_terms(graph.terms)
        model._configured_order = {entry["name"]: i for i, entry in enumerate(config["layers"])}
        # The layers' own configs say whether they train.
        _core.set_field(model, "trainable", config.get("trainable", True))
        return model

    def _add_terms(self, terms: Iterable[tuple[Tensor, str]]) -> None:
        for value, metric_name in terms:
            if metric_name:
                self.add_metric(value, metric_name)
            else:
                self.add_loss(value)

    def to_json(self, **kwargs: Any) -> str:
        """The config as text for `model_from_json`. The keywords go to `json.dumps`."""
        return _plain_data.to_json(_model_config.describe(self, include_optimizer=False), **kwargs)

    get_compile_config = _model_config.compile_config
    compile_from_config = _model_config.compile_as
    save = save_model
    save_weights = save_weights
    load_weights = load_weights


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

    def _wired_input_shape(self) -> Any:
        return self.input_shape if _core.model_is_wired(self) else None

    def get_config(self) -> dict[str, Any]:
        """The model's name and the configs of its layers."""
        if type(self).__init__ is not Sequential.__init__ and "_constructor_arguments" in vars(
            self
        ):
            return Layer.get_config(self)
        with _serialization.session():
            layers = _serialization.serialize(self.layers)
        # One that its first call built has an input from the moment that it is asked for.
        start = getattr(self, "input", None) if self.built else None
        if isinstance(start, Tensor):
            layers.insert(0, _graph_config.input_entry(start, self.input_names[0]))
        return {
            "name": self.name,
            "trainable": self.trainable,
            "dtype": self.dtype,
            "layers": layers,
        }

    @classmethod
    def from_config(
        cls, config: Mapping[str, Any], custom_objects: Mapping[str, Any] | None = None
    ) -> Any:
        """The inverse of `get_config`. It also reads the configs of Keras 2."""
        if "layers" not in config:
            return super().from_config(config, custom_objects)
        layers = _serialization.deserialize(config["layers"], custom_objects, family="layers")
        model = cls(layers, name=config.get("name"), dtype=config.get("dtype"))
        if not model.built and config.get("build_input_shape"):
            model.build(tuple(config["build_input_shape"]))
        _core.set_field(model, "trainable", config.get("trainable", True))
        return model


def model_from_json(json_string: str, custom_objects: Mapping[str, Any] | None = None) -> Any:
    """The model that `to_json` described, with new weights."""
    loading = _serialization.Session(from_file=True)
    with _serialization.custom_object_scope(custom_objects), _serialization.session(loading):
        return _model_config.revive(_plain_data.from_json(json_string), compile=False)
