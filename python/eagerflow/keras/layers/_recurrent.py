"""Recurrent layers and their cells."""

import inspect
from typing import Any

from eagerflow import _core, nest
from eagerflow._core import Variable
from eagerflow._object import forwarding
from eagerflow.keras.layers._layer import Layer


def _drop_implementation_choices(kwargs: dict[str, Any]) -> None:
    for choice in ("implementation", "use_cudnn"):
        kwargs.pop(choice, None)


class _RunsCells:
    """For a layer whose cells may be any layers with a `state_size` or a `get_initial_state`."""

    def _initial_states_of(self, cell: Any, batch_size: Any) -> list[Any]:
        if hasattr(cell, "get_initial_state"):
            # Keras 2 passes all three arguments, and Keras 3 only the batch size.
            known = {"inputs": None, "batch_size": batch_size, "dtype": cell.dtype}
            taken = inspect.signature(cell.get_initial_state).parameters
            given = {name: value for name, value in known.items() if name in taken}
            states = cell.get_initial_state(**given or {"batch_size": batch_size})
        elif hasattr(cell, "state_size"):
            states = nest.map_structure(
                lambda size: _core.zeros([batch_size, *_core.TensorShape(size)], cell.dtype),
                cell.state_size,
            )
        else:
            raise ValueError(f"A recurrent cell needs a `state_size`, which {cell!r} lacks.")
        return list(states) if isinstance(states, list | tuple) else [states]


class _BuiltInCell(Layer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        _drop_implementation_choices(kwargs)
        super().__init__(*args, **kwargs)

    @forwarding
    def get_initial_state(
        self, batch_size: Any = None, inputs: Any = None, dtype: Any = None
    ) -> list[Any]:
        """The zeros that a sequence starts from, in the cell's own dtype."""
        size = batch_size if inputs is None else _core.shape(inputs)[0]
        return list(_core.cell_initial_states(self, size))


def _size_property(name: str, default: Any) -> Any:
    """A size that follows from the options, unless a subclass assigns another."""

    def read(cell: Layer) -> Any:
        return vars(cell)[name] if name in vars(cell) else default(cell)

    def write(cell: Layer, value: Any) -> None:
        vars(cell)[name] = value

    return property(read, write, doc=f"The cell's `{name}`, without the batch axis.")


class SimpleRNNCell(_BuiltInCell, native="layers.SimpleRNNCell"):
    """One step of SimpleRNN: `output, states = cell(inputs, states)`."""

    state_size = _size_property("state_size", lambda cell: cell.units)
    output_size = _size_property("output_size", lambda cell: cell.units)


class GRUCell(_BuiltInCell, native="layers.GRUCell"):
    """One step of GRU: `output, states = cell(inputs, states)`."""

    state_size, output_size = SimpleRNNCell.state_size, SimpleRNNCell.output_size


class LSTMCell(_BuiltInCell, native="layers.LSTMCell"):
    """One step of LSTM: `output, [h, c] = cell(inputs, [h, c])`."""

    state_size = _size_property("state_size", lambda cell: [cell.units, cell.units])
    output_size = SimpleRNNCell.output_size


class StackedRNNCells(_BuiltInCell, _RunsCells, native="layers.StackedRNNCells"):
    """Several cells as one: each one's output is the next one's input."""

    state_size = _size_property("state_size", lambda stack: [c.state_size for c in stack.cells])
    output_size = _size_property("output_size", lambda stack: stack.cells[-1].output_size)


class AbstractRNNCell(Layer):
    """Keras 2's base for cells. A subclass defines `state_size` and `call(inputs, states)`."""


class _SequenceLayer(Layer):
    @property
    def states(self) -> list[Variable] | None:
        """The variables that carry the states from call to call, if the layer is stateful."""
        return _core.rnn_states(self) or None

    def reset_states(self, states: Any = None) -> None:
        """Makes the carried states zero, or `states`."""
        whole = isinstance(states, list | tuple) and len(states) == len(self.states or ())
        _core.rnn_reset_states(self, [] if states is None else states if whole else [states])

    def _checkpoint_members(self) -> dict[str, Any]:
        return {**super()._checkpoint_members(), "states": self.states}

    def reset_state(self) -> None:
        """Makes the carried states zero."""
        self.reset_states()


class RNN(_SequenceLayer, _RunsCells, native="layers.RNN"):
    """Runs a cell, or a list of cells, over the steps of (batch, time, features) sequences.

    A cell is a layer with a `state_size` whose `call(inputs, states)` returns the output and the
    next states. A masked step leaves the states as they are.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        _drop_implementation_choices(kwargs)
        if kwargs.pop("time_major", False):
            raise NotImplementedError("`time_major` is not implemented: put the batch axis first.")
        if "input_dim" in kwargs or "input_length" in kwargs:
            sizes = (kwargs.pop("input_length", None), kwargs.pop("input_dim", None))
            kwargs.setdefault("input_shape", sizes)
        super().__init__(*args, **kwargs)
        # Reading a cell that C++ made gives it a Python object, which the cycle collector can see.
        _core.get_field(self, "cell")

    def _option_for_cpp(self, name: str, value: Any) -> Any:
        if name == "cell" and isinstance(value, list | tuple):
            return StackedRNNCells(list(value), dtype=value[0].dtype if value else None)
        return super()._option_for_cpp(name, value)

    @forwarding
    def get_initial_state(self, batch_size: Any) -> list[Any]:
        """The states that a sequence starts from. As in Keras 2, it also takes the sequences."""
        if getattr(batch_size, "ndim", 0) > 0:
            batch_size = _core.shape(batch_size)[0]
        return list(_core.rnn_initial_states(self, batch_size))


class SimpleRNN(RNN, native="layers.SimpleRNN"):
    """A dense layer that also sees its own output of the step before."""


class GRU(RNN, native="layers.GRU"):
    """Gated recurrent units (Cho et al., 2014)."""


class LSTM(RNN, native="layers.LSTM"):
    """Long short-term memory (Hochreiter and Schmidhuber, 1997). Its states are h and c."""


def _of_forward_layer(name: str) -> Any:
    return property(lambda self: getattr(self.layer, name), doc=f"Both layers' `{name}`.")


class Bidirectional(_SequenceLayer, native="layers.Bidirectional"):
    """Runs copies of a recurrent layer in both directions, and merges their outputs.

    `merge_mode` is "concat", "sum", "mul", "ave", or None for a list of the two.
    """

    return_sequences = _of_forward_layer("return_sequences")
    return_state = _of_forward_layer("return_state")
    stateful = _of_forward_layer("stateful")

    def __init__(
        self,
        layer: Any,
        merge_mode: str | None = "concat",
        weights: Any = None,
        backward_layer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(layer, merge_mode, backward_layer, weights=weights, **kwargs)

    @property
    def forward_layer(self) -> Any:
        """The copy of the given layer that keeps its direction."""
        return self.layer


class ConvLSTMCell(_BuiltInCell, native="layers.ConvLSTMCell"):
    """The cell that a ConvLSTM layer makes, with its `kernel`, `recurrent_kernel` and `bias`."""


class ConvLSTM1D(RNN, native="layers.ConvLSTM1D"):
    """An LSTM over a series of sequences, whose products are convolutions."""


class ConvLSTM2D(RNN, native="layers.ConvLSTM2D"):
    """An LSTM over a series of images, whose products are convolutions."""


class ConvLSTM3D(RNN, native="layers.ConvLSTM3D"):
    """An LSTM over a series of volumes, whose products are convolutions."""
