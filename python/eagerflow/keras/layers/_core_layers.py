"""Dense, Embedding, inputs and Lambda."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from eagerflow import _arguments, _serialization
from eagerflow._core import Tensor
from eagerflow.keras._calls import parameters_of
from eagerflow.keras.layers._layer import Layer

_ADAPTATIONS = {"lora_rank": None, "lora_alpha": None, "quantization_config": None}


class Dense(Layer, native="layers.Dense"):
    """`activation(x @ kernel + bias)`, over the last axis, with `units` outputs."""

    _unimplemented_options = _ADAPTATIONS


class EinsumDense(Layer, native="layers.EinsumDense"):
    """`activation(einsum(equation, x, kernel) + bias)`. `output_shape` omits the batch axis."""

    _unimplemented_options = _ADAPTATIONS


class Embedding(Layer, native="layers.Embedding"):
    """Replaces each index below `input_dim` by a learned vector. With `mask_zero`, 0 is padding."""

    _unimplemented_options = {**_ADAPTATIONS, "sparse": False}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if "input_length" in kwargs:
            kwargs.setdefault("input_shape", (kwargs.pop("input_length"),))
        weights = kwargs.pop("weights", None)
        super().__init__(*args, **kwargs)
        if weights is not None:
            self.build(None)
            self.set_weights(weights if isinstance(weights, list | tuple) else [weights])


class InputLayer(Layer, native="layers.InputLayer"):
    """Where a model starts. `shape` is that of one example; `batch_shape` includes the batch."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Keras's order differs here from that of the other layers.
        order = ("shape", "batch_size", "dtype", "sparse", "ragged", "batch_shape")
        kwargs = _arguments.as_keywords("InputLayer", order, args, kwargs)
        for kind in ("sparse", "ragged", "optional"):
            if kwargs.pop(kind, False):
                raise NotImplementedError(f"Input: `{kind}=True` is not implemented.")
        batch_shape = kwargs.pop("batch_shape", kwargs.pop("batch_input_shape", None))
        if batch_shape is not None:
            if kwargs.get("shape") is not None:
                raise ValueError("Input: give `shape` or `batch_shape`, but not both.")
            kwargs.update(shape=tuple(batch_shape)[1:], batch_size=batch_shape[0])
        super().__init__(**kwargs)
        if self.shape is None:
            raise ValueError("Input: `shape` is needed. Use None for a size that varies.")

    @property
    def batch_shape(self) -> tuple[int | None, ...]:
        """The shape with the batch axis."""
        return (self.batch_size, *self.shape)

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data."""
        return {"batch_shape": self.batch_shape, "dtype": self.dtype, "name": self.name}


def Input(
    shape: Sequence[int | None] | int | None = None,
    batch_size: int | None = None,
    dtype: Any = None,
    sparse: bool | None = None,
    ragged: bool | None = None,
    batch_shape: Sequence[int | None] | None = None,
    name: str | None = None,
) -> Tensor:
    """A symbolic batch of examples of `shape`. Call layers and ops on it to wire a Model."""
    layer = InputLayer(
        shape=shape,
        batch_size=batch_size,
        dtype=dtype,
        sparse=sparse,
        ragged=ragged,
        batch_shape=batch_shape,
        name=name,
    )
    tensor: Tensor = layer.output
    return tensor


class Identity(Layer, native="layers.Identity"):
    """Returns its inputs."""


class Masking(Layer, native="layers.Masking"):
    """Masks, and zeroes, each step whose features all equal `mask_value`."""


class Rescaling(Layer, native="layers.Rescaling"):
    """`x * scale + offset`, in the layer's dtype."""


@_serialization.builtin
class Lambda(Layer):
    """A function as a layer. It gets `arguments`, and `training` and `mask` if it names them.

    `mask` is the outputs' mask, or a function of the inputs and their mask. `output_shape`, of one
    example or a function of the input's shape, is needed only if running the function hides it.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        output_shape: Any = None,
        mask: Any = None,
        arguments: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not callable(function):
            raise ValueError(
                f"Lambda: `function` must be callable, but it is {function!r}. For a config, pass "
                "the function in `custom_objects`."
            )
        self.function, self.mask, self.arguments = function, mask, dict(arguments or {})
        self._output_shape = output_shape
        self._takes = {"training", "mask"}.intersection(parameters_of(function))
        if mask is not None:
            self.compute_mask = mask if callable(mask) else lambda *_: mask  # type: ignore[method-assign]

    def call(self, inputs: Any, mask: Any = None, training: bool | None = None) -> Any:
        """Runs the function."""
        context = {"mask": mask, "training": training}
        return self.function(inputs, **self.arguments, **{key: context[key] for key in self._takes})

    def compute_output_shape(self, input_shape: Any) -> Any:
        """From `output_shape`, or else by running the function."""
        if self._output_shape is None:
            return super().compute_output_shape(input_shape)
        if callable(self._output_shape):
            return self._output_shape(input_shape)
        return (None, *self._output_shape)

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments. A function goes by its name, and a lambda by its code."""
        own = {"function": self.function, "mask": self.mask, "arguments": self.arguments}
        own["output_shape"] = self._output_shape
        return {**super().get_config(), **_serialization.serialize(own)}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Any:
        """The inverse of `get_config`. A custom object with the layer's name is its function."""
        from eagerflow.keras._config_ops import function_named

        options = dict(config)
        given = _serialization.find_custom(config.get("name"))
        for key in ("function", "output_shape", "mask"):
            # Keras 2 says in further keys what each of these is.
            kind, value = options.pop(f"{key}_type", None), options.get(key)
            options.pop("module" if key == "function" else f"{key}_module", None)
            if kind == "lambda":
                parts = dict(zip(("code", "defaults", "closure"), options[key], strict=True))
                value = {"class_name": "__lambda__", "config": parts}
            if given is not None and key == "function":
                value = given
            elif given is not None and key == "output_shape" and isinstance(value, Mapping):
                value = None  # running the function shows it
            value = _serialization.deserialize(value)
            if isinstance(value, str):
                value = _serialization.find_custom(value) or function_named(value) or value
            options[key] = value
        return super().from_config(options)
