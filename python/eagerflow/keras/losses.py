"""Losses. A function gives a value for each example; a class also weights and reduces them."""

from typing import Any

from eagerflow import _arguments, _core, _object
from eagerflow._core import (
    Tensor,
    binary_crossentropy,
    binary_focal_crossentropy,
    categorical_crossentropy,
    categorical_focal_crossentropy,
    categorical_hinge,
    cosine_similarity,
    dice,
    hinge,
    huber,
    kl_divergence,
    log_cosh,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_squared_error,
    mean_squared_logarithmic_error,
    poisson,
    sparse_categorical_crossentropy,
    squared_hinge,
    tversky,
)
from eagerflow._object import Stateless, forwarding, resolve
from eagerflow._serialization import serialize
from eagerflow.keras import _identifiers


class Reduction:
    """The names of the ways in which a batch's losses become one number."""

    AUTO = "auto"
    NONE = "none"
    SUM = "sum"
    SUM_OVER_BATCH_SIZE = "sum_over_batch_size"


_REDUCTIONS = {"auto", "none", "sum", "sum_over_batch_size", "mean", "mean_with_sample_weight"}


class Loss(Stateless, native="losses.Loss"):
    """The base class. A subclass defines `call(y_true, y_pred)`, the loss of each example."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # For this class, Keras 3 takes the name first and Keras 2 the reduction.
        if self._native_class is Loss and args and args[0] not in _REDUCTIONS:
            kwargs = _arguments.as_keywords("Loss", ("name", "reduction", "dtype"), args, kwargs)
            args = ()
        super().__init__(*args, **kwargs)

    @forwarding
    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tensor:
        """The reduced loss. `sample_weight` is a scalar, or covers the losses' leading axes."""
        return _core.loss_reduced(self, y_true, y_pred, sample_weight)

    @forwarding
    def call(self, y_true: Any, y_pred: Any) -> Tensor:
        """The loss of each example."""
        return _core.loss_call(self, y_true, y_pred)

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data."""
        config = {**super().get_config(), "name": self.name}
        if config["dtype"] is None:
            del config["dtype"]  # subclasses seldom take it
        return config

    def _call_with_weights(self, y_true: Any, y_pred: Any, sample_weight: Any) -> Any:
        return self(y_true, y_pred, sample_weight=sample_weight)

    def _option_from_cpp(self, name: str, value: Any) -> Any:
        return _core.loss_name(self) if name == "name" else value


class MeanSquaredError(Loss, native="losses.MeanSquaredError"):
    """The mean of the squared errors."""


class MeanAbsoluteError(Loss, native="losses.MeanAbsoluteError"):
    """The mean of the absolute errors."""


class MeanAbsolutePercentageError(Loss, native="losses.MeanAbsolutePercentageError"):
    """The mean of the absolute errors, in percent of the labels."""


class MeanSquaredLogarithmicError(Loss, native="losses.MeanSquaredLogarithmicError"):
    """The mean of the squared errors of `log(1 + y)`."""


class Huber(Loss, native="losses.Huber"):
    """An error that is quadratic up to `delta` and linear beyond."""


class LogCosh(Loss, native="losses.LogCosh"):
    """`log(cosh(error))`: quadratic for small errors and linear for large ones."""


class Poisson(Loss, native="losses.Poisson"):
    """The negative log-likelihood of counts with the predicted rates, up to a constant."""


class KLDivergence(Loss, native="losses.KLDivergence"):
    """The Kullback-Leibler divergence of the predicted distribution from the true one."""


class CosineSimilarity(Loss, native="losses.CosineSimilarity"):
    """The negative cosine of the angle between label and prediction."""


class Hinge(Loss, native="losses.Hinge"):
    """`max(1 - y_true * y_pred, 0)`. Labels of 0 and 1 stand for -1 and 1."""


class SquaredHinge(Loss, native="losses.SquaredHinge"):
    """The square of the hinge loss."""


class CategoricalHinge(Loss, native="losses.CategoricalHinge"):
    """By how much the right class fails to lead every other by 1."""


class BinaryCrossentropy(Loss, native="losses.BinaryCrossentropy"):
    """The cross-entropy of yes-or-no labels."""


class BinaryFocalCrossentropy(Loss, native="losses.BinaryFocalCrossentropy"):
    """A binary cross-entropy in which examples that are already right count for less."""


class CategoricalCrossentropy(Loss, native="losses.CategoricalCrossentropy"):
    """The cross-entropy of one-hot labels."""


class SparseCategoricalCrossentropy(Loss, native="losses.SparseCategoricalCrossentropy"):
    """The cross-entropy of labels that are class numbers."""


class CategoricalFocalCrossentropy(Loss, native="losses.CategoricalFocalCrossentropy"):
    """A cross-entropy of one-hot labels in which examples that are already right count for less."""


class Tversky(Loss, native="losses.Tversky"):
    """1 minus the overlap of two masks, where a false yes counts `alpha` and a false no `beta`."""


class Dice(Loss, native="losses.Dice"):
    """1 minus twice the intersection of two masks over the sum of their sizes."""


mse = MSE = mean_squared_error
mae = MAE = mean_absolute_error
mape = MAPE = mean_absolute_percentage_error
msle = MSLE = mean_squared_logarithmic_error
kld = KLD = kullback_leibler_divergence = kl_divergence
logcosh = log_cosh


def get(identifier: Any) -> Any:
    """The loss with this name or config. A callable is returned as it is."""
    return _identifiers.function_named(globals(), identifier) or resolve(Loss, identifier)


deserialize = _object.deserializer(get)


__all__ = [
    "KLD",
    "MAE",
    "MAPE",
    "MSE",
    "MSLE",
    "BinaryCrossentropy",
    "BinaryFocalCrossentropy",
    "CategoricalCrossentropy",
    "CategoricalFocalCrossentropy",
    "CategoricalHinge",
    "CosineSimilarity",
    "Dice",
    "Hinge",
    "Huber",
    "KLDivergence",
    "LogCosh",
    "Loss",
    "MeanAbsoluteError",
    "MeanAbsolutePercentageError",
    "MeanSquaredError",
    "MeanSquaredLogarithmicError",
    "Poisson",
    "Reduction",
    "SparseCategoricalCrossentropy",
    "SquaredHinge",
    "Tversky",
    "binary_crossentropy",
    "binary_focal_crossentropy",
    "categorical_crossentropy",
    "categorical_focal_crossentropy",
    "categorical_hinge",
    "cosine_similarity",
    "deserialize",
    "dice",
    "get",
    "hinge",
    "huber",
    "kl_divergence",
    "kld",
    "kullback_leibler_divergence",
    "log_cosh",
    "logcosh",
    "mae",
    "mape",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_squared_error",
    "mean_squared_logarithmic_error",
    "mse",
    "msle",
    "poisson",
    "serialize",
    "sparse_categorical_crossentropy",
    "squared_hinge",
    "tversky",
]
