"""How tensors and variables print, which is as in TensorFlow."""

from eagerflow._arrays import Array
from eagerflow._core import Tensor, Variable


def _on_own_line(text: str) -> str:
    return "\n" + text if "\n" in text else text


def _numpy_repr(value: Array) -> str:
    return _on_own_line(repr(value.item() if value.ndim == 0 else value))


def tensor_repr(tensor: Tensor, value: Array | None) -> str:
    """`value` is None for a symbolic tensor."""
    if value is None:
        name = getattr(tensor, "name", "symbolic")
        return f"<tf.Tensor '{name}' shape={tensor.shape} dtype={tensor.dtype.name}>"
    return (
        f"<tf.Tensor: shape={tensor.shape}, dtype={tensor.dtype.name}, numpy={_numpy_repr(value)}>"
    )


def tensor_str(tensor: Tensor, value: Array | None) -> str:
    """`value` is None for a symbolic tensor."""
    facts = f"shape={tensor.shape}, dtype={tensor.dtype.name}"
    if value is None:
        return f'Tensor("{getattr(tensor, "name", "symbolic")}", {facts})'
    return f"tf.Tensor({_on_own_line(str(value[()]))}, {facts})"


def variable_repr(variable: Variable, value: Array | None) -> str:
    """`value` is None for a variable that has none yet."""
    facts = f"'{variable.name}' shape={variable.shape} dtype={variable.dtype.name}"
    if value is None:
        return f"<tf.Variable {facts}>"
    return f"<tf.Variable {facts}, numpy={_numpy_repr(value)}>"
