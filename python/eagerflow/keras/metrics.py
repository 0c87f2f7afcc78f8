"""Metrics. A function gives a value for each example; a class sums up batch after batch."""

import functools
from collections.abc import Callable
from typing import Any

from eagerflow import _core, _object
from eagerflow._core import (
    Variable,
    binary_accuracy,
    categorical_accuracy,
    sparse_categorical_accuracy,
    sparse_top_k_categorical_accuracy,
    top_k_categorical_accuracy,
)
from eagerflow._object import CopiedByConfig, Object, forwarding, resolve
from eagerflow._serialization import serialize
from eagerflow.keras import _calls, _identifiers, initializers
from eagerflow.keras.losses import (
    KLD,
    MAE,
    MAPE,
    MSE,
    MSLE,
    binary_crossentropy,
    binary_focal_crossentropy,
    categorical_crossentropy,
    categorical_focal_crossentropy,
    categorical_hinge,
    hinge,
    huber,
    kl_divergence,
    kld,
    kullback_leibler_divergence,
    log_cosh,
    logcosh,
    mae,
    mape,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_squared_error,
    mean_squared_logarithmic_error,
    mse,
    msle,
    poisson,
    sparse_categorical_crossentropy,
    squared_hinge,
)


class Metric(CopiedByConfig, Object, native="metrics.Metric"):
    """The base class. A subclass makes its state with `add_weight`, and defines `update_state` and
    `result`.
    """

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Adds a batch, and returns the result so far."""
        self.update_state(*args, **kwargs)
        return self.result()

    @forwarding
    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        """Adds a batch."""
        _core.metric_update_state(self, y_true, y_pred, sample_weight)

    @forwarding
    def result(self) -> Any:
        """The result for the batches since the last reset."""
        return _core.metric_result(self)

    @forwarding
    def reset_state(self) -> None:
        """Sets every variable to zero."""
        _core.metric_reset_state(self)

    @forwarding
    def reset_states(self) -> None:
        """The older name of `reset_state`."""
        self.reset_state()

    def merge_state(self, metrics: list["Metric"]) -> None:
        """Adds the state of other metrics of the same kind to this one's."""
        for metric in metrics:
            for own, other in zip(self.variables, metric.variables, strict=True):
                own.assign_add(other)

    def add_variable(
        self,
        shape: Any = (),
        initializer: Any = None,
        dtype: Any = None,
        aggregation: Any = None,
        name: str | None = None,
        synchronization: Any = None,
    ) -> Variable:
        """A new variable of the metric's state, by default of zeros."""
        with _core.BuildScope(False):
            value = initializers.get(initializer or "zeros")(shape or (), dtype=dtype or self.dtype)
            return _core.metric_track(
                self, Variable(value, False, name=name, aggregation=aggregation or "sum")
            )

    def add_weight(self, *args: Any, **kwargs: Any) -> Variable:
        """`add_variable`, which also takes Keras 2's order: the name, then the shape."""
        if args and isinstance(args[0], str):
            kwargs["name"], args = args[0], args[1:]
        return self.add_variable(*args, **kwargs)

    @property
    def variables(self) -> list[Variable]:
        """The metric's state."""
        return _core.module_variables(self)

    weights = variables

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data."""
        return {**super().get_config(), "dtype": self.dtype}

    def _call_update_state(self, y_true: Any, y_pred: Any, sample_weight: Any) -> None:
        _calls.call_with_options(self.update_state, y_true, y_pred, sample_weight=sample_weight)

    def _clone(self) -> "Metric":
        return self.from_config(self.get_config())

    def _option_from_cpp(self, name: str, value: Any) -> Any:
        return _core.metric_dtype(self) if name == "dtype" else value


class _OfValues(Metric):
    @forwarding
    def update_state(self, values: Any, sample_weight: Any = None) -> None:  # type: ignore[override]
        """Adds values. `sample_weight` is a scalar, or covers their leading axes."""
        _core.metric_add_values(self, values, sample_weight)


class Sum(_OfValues, native="metrics.Sum"):
    """The weighted sum of all the values that it was given."""


class Mean(_OfValues, native="metrics.Mean"):
    """The weighted mean of all the values that it was given."""


class _LossTracker(Mean, native="metrics.LossTracker"):
    """The metric "loss" of a compiled model."""


class _MeanOverExamples(Mean):
    update_state = Metric.update_state  # type: ignore[assignment]


class MeanMetricWrapper(_MeanOverExamples, native="metrics.MeanMetricWrapper"):
    """The mean of `fn(y_true, y_pred, **kwargs)`."""

    def __init__(
        self, fn: Callable[..., Any], name: str | None = None, dtype: Any = None, **kwargs: Any
    ) -> None:
        bound = functools.update_wrapper(functools.partial(fn, **kwargs), fn) if kwargs else fn
        super().__init__(bound, name, dtype)

    def _clone(self) -> Metric:
        if type(self) is MeanMetricWrapper:
            return MeanMetricWrapper(self.fn, self.name, self.dtype)
        return super()._clone()


class Accuracy(_MeanOverExamples, native="metrics.Accuracy"):
    """How often the prediction equals the label."""


class BinaryAccuracy(_MeanOverExamples, native="metrics.BinaryAccuracy"):
    """How often `y_pred > threshold` agrees with a label of 0 or 1."""


class CategoricalAccuracy(_MeanOverExamples, native="metrics.CategoricalAccuracy"):
    """How often the highest score is that of the one-hot label."""


class SparseCategoricalAccuracy(_MeanOverExamples, native="metrics.SparseCategoricalAccuracy"):
    """How often the highest score is that of the class number."""


class TopKCategoricalAccuracy(_MeanOverExamples, native="metrics.TopKCategoricalAccuracy"):
    """How often the one-hot label is among the `k` highest scores."""


class SparseTopKCategoricalAccuracy(
    _MeanOverExamples, native="metrics.SparseTopKCategoricalAccuracy"
):
    """How often the class number is among the `k` highest scores."""

    _unimplemented_options = {"from_sorted_ids": False}


class RootMeanSquaredError(_MeanOverExamples, native="metrics.RootMeanSquaredError"):
    """The square root of the mean of the squared errors."""


class CosineSimilarity(_MeanOverExamples, native="metrics.CosineSimilarity"):
    """The mean cosine of the angle between label and prediction."""


class LogCoshError(_MeanOverExamples, native="metrics.LogCoshError"):
    """The mean of the function `log_cosh`."""


class MeanSquaredError(_MeanOverExamples, native="metrics.MeanSquaredError"):
    """The mean of the function `mean_squared_error`."""


class MeanAbsoluteError(_MeanOverExamples, native="metrics.MeanAbsoluteError"):
    """The mean of the function `mean_absolute_error`."""


class MeanAbsolutePercentageError(_MeanOverExamples, native="metrics.MeanAbsolutePercentageError"):
    """The mean of the function `mean_absolute_percentage_error`."""


class MeanSquaredLogarithmicError(_MeanOverExamples, native="metrics.MeanSquaredLogarithmicError"):
    """The mean of the function `mean_squared_logarithmic_error`."""


class Poisson(_MeanOverExamples, native="metrics.Poisson"):
    """The mean of the function `poisson`."""


class KLDivergence(_MeanOverExamples, native="metrics.KLDivergence"):
    """The mean of the function `kl_divergence`."""


class Hinge(_MeanOverExamples, native="metrics.Hinge"):
    """The mean of the function `hinge`."""


class SquaredHinge(_MeanOverExamples, native="metrics.SquaredHinge"):
    """The mean of the function `squared_hinge`."""


class CategoricalHinge(_MeanOverExamples, native="metrics.CategoricalHinge"):
    """The mean of the function `categorical_hinge`."""


class BinaryCrossentropy(_MeanOverExamples, native="metrics.BinaryCrossentropy"):
    """The mean of the function `binary_crossentropy`."""

    _extra_options = {"axis": -1}


class CategoricalCrossentropy(_MeanOverExamples, native="metrics.CategoricalCrossentropy"):
    """The mean of the function `categorical_crossentropy`."""


class SparseCategoricalCrossentropy(
    _MeanOverExamples, native="metrics.SparseCategoricalCrossentropy"
):
    """The mean of the function `sparse_categorical_crossentropy`."""

    _extra_options = {"label_smoothing": 0}


class TruePositives(Metric, native="metrics.TruePositives"):
    """The weight of the yeses that were predicted, for each threshold."""


class TrueNegatives(Metric, native="metrics.TrueNegatives"):
    """The weight of the noes that were predicted, for each threshold."""


class FalsePositives(Metric, native="metrics.FalsePositives"):
    """The weight of the noes that were taken for yeses, for each threshold."""


class FalseNegatives(Metric, native="metrics.FalseNegatives"):
    """The weight of the yeses that were taken for noes, for each threshold."""


class Precision(Metric, native="metrics.Precision"):
    """The share of the predicted yeses that are right."""


class Recall(Metric, native="metrics.Recall"):
    """The share of the true yeses that were predicted."""


class AUC(Metric, native="metrics.AUC"):
    """The area under the ROC curve or the precision-recall curve."""

    _extra_options = {"thresholds": None}


class PrecisionAtRecall(Metric, native="metrics.PrecisionAtRecall"):
    """The best precision among the thresholds whose recall is at least `recall`."""


class RecallAtPrecision(Metric, native="metrics.RecallAtPrecision"):
    """The best recall among the thresholds whose precision is at least `precision`."""


class SensitivityAtSpecificity(Metric, native="metrics.SensitivityAtSpecificity"):
    """The best sensitivity among the thresholds whose specificity is at least `specificity`."""


class SpecificityAtSensitivity(Metric, native="metrics.SpecificityAtSensitivity"):
    """The best specificity among the thresholds whose sensitivity is at least `sensitivity`."""


class FBetaScore(Metric, native="metrics.FBetaScore"):
    """The harmonic mean of precision and recall, in which recall counts `beta` times as much."""


class F1Score(Metric, native="metrics.F1Score"):
    """The harmonic mean of precision and recall, for each class or averaged."""


class R2Score(Metric, native="metrics.R2Score"):
    """The share of the labels' variance that the predictions explain."""


class IoU(Metric, native="metrics.IoU"):
    """Intersection over union, averaged over those of the target classes that occur."""


class MeanIoU(Metric, native="metrics.MeanIoU"):
    """Intersection over union, averaged over the classes that occur."""


class OneHotIoU(Metric, native="metrics.OneHotIoU"):
    """`IoU` for one-hot labels and a score for each class."""


class OneHotMeanIoU(Metric, native="metrics.OneHotMeanIoU"):
    """`MeanIoU` for one-hot labels and a score for each class."""


class BinaryIoU(Metric, native="metrics.BinaryIoU"):
    """`IoU` for labels of 0 and 1. A prediction of at least `threshold` stands for 1."""


def get(identifier: Any) -> Any:
    """The metric with this name or config. A callable is returned as it is."""
    return _identifiers.function_named(globals(), identifier) or resolve(Metric, identifier)


deserialize = _object.deserializer(get)


__all__ = [
    "AUC",
    "KLD",
    "MAE",
    "MAPE",
    "MSE",
    "MSLE",
    "Accuracy",
    "BinaryAccuracy",
    "BinaryCrossentropy",
    "BinaryIoU",
    "CategoricalAccuracy",
    "CategoricalCrossentropy",
    "CategoricalHinge",
    "CosineSimilarity",
    "F1Score",
    "FBetaScore",
    "FalseNegatives",
    "FalsePositives",
    "Hinge",
    "IoU",
    "KLDivergence",
    "LogCoshError",
    "Mean",
    "MeanAbsoluteError",
    "MeanAbsolutePercentageError",
    "MeanIoU",
    "MeanMetricWrapper",
    "MeanSquaredError",
    "MeanSquaredLogarithmicError",
    "Metric",
    "OneHotIoU",
    "OneHotMeanIoU",
    "Poisson",
    "Precision",
    "PrecisionAtRecall",
    "R2Score",
    "Recall",
    "RecallAtPrecision",
    "RootMeanSquaredError",
    "SensitivityAtSpecificity",
    "SparseCategoricalAccuracy",
    "SparseCategoricalCrossentropy",
    "SparseTopKCategoricalAccuracy",
    "SpecificityAtSensitivity",
    "SquaredHinge",
    "Sum",
    "TopKCategoricalAccuracy",
    "TrueNegatives",
    "TruePositives",
    "binary_accuracy",
    "binary_crossentropy",
    "binary_focal_crossentropy",
    "categorical_accuracy",
    "categorical_crossentropy",
    "categorical_focal_crossentropy",
    "categorical_hinge",
    "deserialize",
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
    "sparse_categorical_accuracy",
    "sparse_categorical_crossentropy",
    "sparse_top_k_categorical_accuracy",
    "squared_hinge",
    "top_k_categorical_accuracy",
]
