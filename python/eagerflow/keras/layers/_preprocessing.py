"""Layers that turn numbers, categories and text into features."""

import os
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from eagerflow import _core, _plain_data, _serialization
from eagerflow._composite import CompositeTensor
from eagerflow.dtypes import float64, int64, string
from eagerflow.keras._batches import batch_source, step_limit
from eagerflow.keras._calls import convert_inputs
from eagerflow.keras.layers._layer import Layer

_DENSE_AND_UNSALTED = {"sparse": False, "salt": None}
#: A pass that only gathers statistics gains nothing from small batches.
_ADAPT_BATCH_SIZE = 1024


class _Adaptable(Layer):
    #: The options that `adapt` sets, which checkpoints save. Without the first there is no state.
    _state_options: ClassVar[tuple[str, ...]] = ()

    def _checkpoint_state(self) -> Any:
        config = _core.get_options(self)
        if not self._state_options or config[self._state_options[0]] is None:
            return None
        values = {name: config[name] for name in self._state_options}
        plain = {k: _as_list(x) if isinstance(x, _core.Tensor) else x for k, x in values.items()}
        return _plain_data.to_json(plain)

    def _restore_checkpoint_state(self, state: _core.Tensor) -> None:
        self._take_state(_plain_data.from_json(state.numpy()))

    def _take_state(self, options: dict[str, Any]) -> None:
        for name in self._state_options:
            setattr(self, name, options[name])

    def adapt(self, data: Any, batch_size: int | None = None, steps: int | None = None) -> None:
        """Sets the layer's state from an array, or from a dataset or an iterable of batches."""
        if isinstance(data, list | tuple) and data and isinstance(data[0], str | bytes):
            data = np.array(data, object)  # an array of text would pad each to the longest
        if isinstance(data, CompositeTensor):
            self.reset_state()
            self.update_state(data)
            self.finalize_state()
            return
        size = batch_size or (_ADAPT_BATCH_SIZE if steps is None else None)
        batches = batch_source(data, None, None, size, False, float64)
        _core.layer_adapt(self, batches, step_limit(steps))

    def reset_state(self) -> None:
        """Forgets the batches that `update_state` got."""
        _core.layer_reset_state(self)

    def update_state(self, data: Any) -> None:
        """Takes one more batch into account."""
        _core.layer_update_state(self, convert_inputs(data))

    def finalize_state(self) -> None:
        """Sets the layer's state from the batches that `update_state` got."""
        _core.layer_finalize_state(self)


class Normalization(_Adaptable, native="layers.Normalization"):
    """`(x - mean) / sqrt(variance)`, for each index of `axis`. `adapt` finds the statistics."""

    def _option_from_cpp(self, name: str, value: Any) -> Any:
        if name not in ("mean", "variance") or value is not None or not self.built:
            return super()._option_from_cpp(name, value)
        return _core.reshape(getattr(self, f"adapt_{name}"), self.broadcast_shape)


class Discretization(_Adaptable, native="layers.Discretization"):
    """The bin that each value falls in. Give `bin_boundaries`, or `num_bins` and call `adapt`."""

    _state_options = ("bin_boundaries",)
    _unimplemented_options = {"sparse": False}


class CategoryEncoding(Layer, native="layers.CategoryEncoding"):
    """Encodes integers below `num_tokens` as "one_hot", "multi_hot" or "count" vectors."""

    _unimplemented_options = {"sparse": False}


class Hashing(Layer, native="layers.Hashing"):
    """Puts strings or integers in `num_bins` bins, by a hash that is the same everywhere."""

    _unimplemented_options = _DENSE_AND_UNSALTED


def _as_text(token: Any) -> Any:
    return token.decode(errors="surrogateescape") if isinstance(token, bytes) else token


def _as_list(tokens: _core.Tensor) -> list[Any]:
    return [_as_text(token) for token in tokens.numpy().tolist()]


class _Lookup(_Adaptable):
    _token_type = "string"
    _unimplemented_options = {**_DENSE_AND_UNSALTED, "encoding": "utf-8", "oov_method": "floormod"}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Keras's configs have it, and it follows from the vocabulary.
        kwargs.pop("vocabulary_size", None)
        if kwargs.get("dtype") in (string, int64):
            del kwargs["dtype"]  # that of the tokens or the indices, which is fixed
        super().__init__(*args, **kwargs)
        self._input_dtype = "int64" if getattr(self, "invert", False) else self._token_type

    def _option_for_cpp(self, name: str, value: Any) -> Any:
        if name == "vocabulary" and value is not None:
            _serialization.refuse_file_name(name, value)
            return self._tokens(value)
        if name == "idf_weights" and value is not None:
            return _core.convert_to_tensor(np.asarray(value, float))
        return super()._option_for_cpp(name, _as_text(value))

    def _tokens(self, vocabulary: Any) -> _core.Tensor:
        if isinstance(vocabulary, _core.Tensor):
            return vocabulary
        if isinstance(vocabulary, str | os.PathLike):
            vocabulary = Path(vocabulary).read_bytes().splitlines()
        if self._token_type == "int64":
            return _core.convert_to_tensor(np.array([int(each) for each in vocabulary], np.int64))
        tokens = [
            each.encode(errors="surrogateescape") if isinstance(each, str) else each
            for each in vocabulary
        ]
        return _core.convert_to_tensor(tokens, self._token_type)

    def get_vocabulary(self, include_special_tokens: bool = True) -> list[Any]:
        """The tokens, in the order of their indices."""
        return _as_list(_core.layer_vocabulary(self, include_special_tokens))

    def set_vocabulary(self, vocabulary: Any, idf_weights: Any = None) -> None:
        """Takes tokens, or the path of a file with one on each line."""
        weights = self._option_for_cpp("idf_weights", idf_weights)
        _core.layer_set_vocabulary(self, self._tokens(vocabulary), weights)

    def vocabulary_size(self) -> int:
        """The number of indices, those of the mask and of unknown tokens included."""
        return len(_core.layer_vocabulary(self, True))

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data. They include an adapted vocabulary."""
        config = super().get_config()
        if config.get("vocabulary") is not None:
            config["vocabulary"] = [_as_text(token) for token in config["vocabulary"]]
        return config

    _state_options = ("vocabulary", "idf_weights")

    def _take_state(self, options: dict[str, Any]) -> None:
        self.set_vocabulary(list(options["vocabulary"]), options["idf_weights"])

    def save_own_variables(self, store: MutableMapping[str, Any]) -> None:
        """Keras keeps the weights of "tf_idf" among the variables."""
        if self.idf_weights is not None:
            store["idf_weights"] = np.asarray(self.idf_weights, "float32")

    def load_own_variables(self, store: Mapping[str, Any]) -> None:
        """Keeps those weights for `load_assets`."""
        self._stored_idf_weights = store.get("idf_weights")

    def load_assets(self, dir_path: str) -> None:
        """Reads a vocabulary that Keras has adapted."""
        weights = vars(self).pop("_stored_idf_weights", None)
        self.set_vocabulary(Path(dir_path, "vocabulary.txt"), weights)


class StringLookup(_Lookup, native="layers.StringLookup"):
    """Numbers strings by a vocabulary, or with `invert` gives the strings of such numbers.

    The indices are the mask token's, those for unknown strings, then the vocabulary's.
    """


class IntegerLookup(_Lookup, native="layers.IntegerLookup"):
    """Like StringLookup, for integers."""

    _token_type = "int64"
    _unimplemented_options = {**_Lookup._unimplemented_options, "vocabulary_dtype": "int64"}


class TextVectorization(_Lookup, native="layers.TextVectorization"):
    """Standardises texts, splits them into tokens, and numbers those by a vocabulary.

    Index 0 is padding and 1 an unknown token. `standardize` and `split` may be functions.
    """

    def _option_for_cpp(self, name: str, value: Any) -> Any:
        if name in ("standardize", "split") and isinstance(value, str):
            return _serialization.find_custom(value) or value
        return super()._option_for_cpp(name, value)
