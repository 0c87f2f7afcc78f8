"""The methods by which Keras's files save a layer, which a subclass may override."""

from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import Any

from eagerflow import _core, dtypes
from eagerflow._core import Variable


def stored_array(variable: Variable) -> Any:
    """Its value in a dtype that HDF5 has."""
    with _core.BuildScope(False):
        value = variable.value()
        return (_core.cast(value, "float32") if value.dtype == dtypes.bfloat16 else value).numpy()


def restore_arrays(variables: Sequence[Variable], arrays: Sequence[Any]) -> None:
    """Sets all the variables, with each array cast to its variable's dtype, or none."""
    with _core.BuildScope(False):
        pairs = zip(variables, arrays, strict=True)
        values = [_core.cast(_core.convert_to_tensor(array), x.dtype) for x, array in pairs]
    _core.restore_variables(variables, values)


def map_shapes(transform: Callable[[Any], Any], shapes: Any) -> Any:
    """Applies `transform` to each list of sizes in nested lists and dicts of them."""
    if isinstance(shapes, Mapping):
        return {key: map_shapes(transform, item) for key, item in shapes.items()}
    if all(isinstance(size, int | None) for size in shapes):
        return transform(shapes)
    return [map_shapes(transform, item) for item in shapes]


def _inputs_like(shapes: Any, dtype: Any) -> Any:
    from eagerflow.keras.layers import Input

    return map_shapes(lambda shape: Input(batch_shape=shape, dtype=dtype), shapes)


class SavedParts:
    """A base of Layer."""

    def get_build_config(self) -> dict[str, Any] | None:
        """What `build_from_config` needs to make the weights; None if the layer is not built."""
        shapes = _core.layer_build_shapes(self)
        return None if shapes is None else {"input_shape": shapes}

    def build_from_config(self: Any, config: Mapping[str, Any]) -> None:
        """Makes the weights, and those of the layers inside, by a call on symbolic inputs."""
        shapes = list(config.get("shapes_dict", {}).values()) or [config.get("input_shape")]
        if shapes[0] is None:
            return
        failures = []
        # The config does not say what the inputs are.
        for dtype in (self.dtype, "int32", "string"):
            try:
                self(*(_inputs_like(shape, dtype) for shape in shapes))
            except Exception as error:  # noqa: BLE001 - `call` is the user's
                failures.append(error)
            else:
                return
        raise failures[0]

    def save_own_variables(self, store: MutableMapping[str, Any]) -> None:
        """Puts the values of the layer's own weights in `store`, under "0", "1" and so on."""
        for index, variable in enumerate(_core.own_variables(self)):
            store[str(index)] = stored_array(variable)

    def load_own_variables(self: Any, store: Mapping[str, Any]) -> None:
        """The inverse of `save_own_variables`."""
        variables = _core.own_variables(self)
        keys = [str(index) for index in range(len(variables))]
        if set(keys) != set(store.keys()):
            advice = (
                "" if getattr(self, "built", True) else " It is not built: call the model first."
            )
            raise ValueError(
                f"{self.name!r} has {len(keys)} weights of its own, but the file has {len(store)} "
                f"for it.{advice}"
            )
        restore_arrays(variables, [store[key] for key in keys])

    def save_assets(self, dir_path: str) -> None:
        """Writes what is no variable, such as a vocabulary, to files in this folder."""

    def load_assets(self, dir_path: str) -> None:
        """The inverse of `save_assets`."""
