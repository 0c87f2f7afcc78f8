"""The part of a Model that trains it."""

import numbers
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from eagerflow import _arguments, _core, _serialization, nest
from eagerflow._core import Tensor, Variable
from eagerflow._object import forwarding, instantiated
from eagerflow.keras import _batches, _calls, _identifiers, _progress, losses, optimizers
from eagerflow.keras import metrics as _metrics_module
from eagerflow.keras.callbacks import CallbackList, History
from eagerflow.keras.layers._layer import Layer

# These choose how TensorFlow schedules its work, and change no result.
_COMPILE_HINTS = {"experimental_run_tf_function", "experimental_steps_per_execution"}
_FIT_GENERATOR_ORDER = (
    "epochs verbose callbacks validation_data validation_steps validation_freq class_weight "
    "max_queue_size workers use_multiprocessing shuffle initial_epoch"
)


def _resolved(module: Any, given: Any) -> Any:
    """Losses or metrics as C++ takes them. A built-in function goes by its name."""
    if isinstance(given, Mapping):
        if "class_name" in given:
            return module.get(given)
        return {key: _resolved(module, item) for key, item in given.items()}
    if isinstance(given, list | tuple):
        return [_resolved(module, item) for item in given]
    if isinstance(given, str):
        return instantiated(_serialization.find_custom(given) or given)
    return instantiated(_identifiers.name_if_built_in(module, given))


def _class_weights(class_weight: Any) -> list[tuple[Any, Any]]:
    if class_weight is None:
        return []
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"`class_weight` must be a dict from class numbers to weights, not {class_weight!r}."
        )
    return [(int(number), weight) for number, weight in class_weight.items()]


def _flat_results(logs: dict[str, Any], return_dict: bool) -> Any:
    values = list(logs.values())
    return logs if return_dict else values[0] if len(values) == 1 else values


class _CompiledMetrics:
    """The metrics that `compile` was given, as one."""

    def __init__(self, model: "Trainer") -> None:
        self._model = model

    @property
    def metrics(self) -> list[Any]:
        return _core.model_compiled_metrics(self._model)

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        _core.model_update_compiled_metrics(self._model, y_true, y_pred, sample_weight)

    def reset_state(self) -> None:
        for metric in self.metrics:
            metric.reset_state()


class Trainer(Layer):
    """Compiling, fitting, evaluating and predicting.

    The Python of a step runs once for each batch, as it is written, and is compiled underneath.
    """

    compiled = False
    history: Any = None

    def compile(
        self,
        optimizer: Any = "rmsprop",
        loss: Any = None,
        loss_weights: Any = None,
        metrics: Any = None,
        weighted_metrics: Any = None,
        run_eagerly: bool | None = False,
        steps_per_execution: Any = 1,
        jit_compile: Any = "auto",
        auto_scale_loss: bool = True,
        **kwargs: Any,
    ) -> None:
        """Chooses how to train, and fixes which weights are trained.

        A loss or a metric is a name, a function or an object. For several outputs, give a list or
        a dict by output name. `run_eagerly` runs each op at once; the last three change nothing.
        """
        for name in kwargs.keys() - _COMPILE_HINTS:
            raise TypeError(f"compile() has no argument {name!r}.")
        weight_types = (numbers.Number, Tensor, Variable, np.ndarray, type(None))
        if not all(isinstance(item, weight_types) for item in nest.flatten(loss_weights)):
            metrics, loss_weights = loss_weights, metrics  # Keras 2 takes the metrics third
        if isinstance(loss_weights, np.ndarray):
            loss_weights = loss_weights.tolist()
        _core.model_compile(
            self,
            optimizers.get(optimizer),
            _resolved(losses, loss),
            loss_weights,
            _resolved(_metrics_module, metrics),
            _resolved(_metrics_module, weighted_metrics),
            bool(run_eagerly),
        )
        if loss is not None or not hasattr(type(self), "loss"):
            vars(self)["loss"] = loss
        self.compiled = True
        self.steps_per_execution = steps_per_execution
        self.jit_compile = jit_compile
        self._compile_arguments = SimpleNamespace(
            loss=loss, loss_weights=loss_weights, metrics=metrics, weighted_metrics=weighted_metrics
        )

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: Any = "auto",
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool | str = True,
        class_weight: Mapping[int, float] | None = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: int | Iterable[int] = 1,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> History:
        """Trains from `initial_epoch` up to `epochs`, and returns the logs of each epoch.

        `x` and `y` are arrays, tensors, or lists or dicts of them, which are read one batch at a
        time. Or `x` gives whole batches of `(x, y)` or `(x, y, sample_weight)`: a dataset, a
        PyDataset, a generator or any iterable. `validation_data` is such a tuple, or such a source.
        The last three arguments change nothing: batches are fetched on the calling thread.
        """
        batches = self._batch_source_of(x, y, sample_weight, batch_size, bool(shuffle))
        size = validation_batch_size or batch_size or _batches.DEFAULT_BATCH_SIZE
        validation = None
        is_empty = isinstance(validation_data, tuple | list) and not validation_data
        if validation_data is not None and not is_empty:
            parts = _batches.unpack_x_y_sample_weight(validation_data)
            validation = self._batch_source_of(*parts, size)
        level = _progress.verbosity(verbose)
        listed = CallbackList(callbacks, add_history=True, add_progbar=level > 0).callbacks
        history = next(callback for callback in listed if isinstance(callback, History))
        self.history = history
        by_number = isinstance(validation_freq, Iterable)
        options = {
            "epochs": epochs,
            "verbose": level,
            "callbacks": listed,
            "validation_split": validation_split or 0,
            "class_weight": _class_weights(class_weight),
            "initial_epoch": initial_epoch,
            "steps_per_epoch": _batches.step_limit(steps_per_epoch),
            "validation_steps": _batches.step_limit(validation_steps),
            "validation_batch_size": size,
            "validation_freq": 1 if by_number else validation_freq,
            "validation_epochs": validation_freq if by_number else None,
        }
        _core.model_fit(self, batches, validation, options)
        return history

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: Any = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        return_dict: bool = False,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> Any:
        """The loss and the metrics on data such as `fit` takes: a number, a list or a dict."""
        batches = self._batch_source_of(x, y, sample_weight, batch_size)
        logs = _core.model_evaluate(self, batches, *_run_options(verbose, steps, callbacks))
        return _flat_results(logs, return_dict)

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: Any = "auto",
        steps: int | None = None,
        callbacks: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> Any:
        """The outputs for data such as `fit` takes, as arrays in the structure of the outputs."""
        if (
            not (verbose or callbacks)
            and steps is None
            and type(x) is np.ndarray
            and x.ndim
            and len(x) <= (_batches.DEFAULT_BATCH_SIZE if batch_size is None else batch_size)
            and x.dtype.kind != "O"
        ):
            return _core.model_predict_on_batch(self, x)
        batches = self._batch_source_of(x, None, None, batch_size)
        return _core.model_predict(self, batches, *_run_options(verbose, steps, callbacks))

    def fit_generator(
        self, generator: Any, steps_per_epoch: int | None = None, *args: Any, **kwargs: Any
    ) -> History:
        """`fit` on a source of batches."""
        named = _arguments.as_keywords("fit_generator", _FIT_GENERATOR_ORDER.split(), args, kwargs)
        return self.fit(generator, steps_per_epoch=steps_per_epoch, **named)

    def evaluate_generator(
        self, generator: Any, steps: int | None = None, callbacks: Any = None, **kwargs: Any
    ) -> Any:
        """`evaluate` on a source of batches."""
        return self.evaluate(
            generator, steps=steps, callbacks=callbacks, **{"verbose": 0, **kwargs}
        )

    def predict_generator(
        self, generator: Any, steps: int | None = None, callbacks: Any = None, **kwargs: Any
    ) -> Any:
        """`predict` on a source of batches."""
        return self.predict(generator, steps=steps, callbacks=callbacks, **{"verbose": 0, **kwargs})

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Mapping[int, float] | None = None,
        return_dict: bool = False,
        reset_metrics: bool = True,
    ) -> Any:
        """One training step. It returns the batch's loss and metrics as `evaluate` does."""
        batch = _batches.single_batch(x, y, sample_weight, _core.model_data_float_type(self))
        logs = _core.model_train_on_batch(self, batch, _class_weights(class_weight), reset_metrics)
        return _flat_results(logs, return_dict)

    def test_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        return_dict: bool = False,
        reset_metrics: bool = True,
    ) -> Any:
        """The loss and the metrics of one batch."""
        batch = _batches.single_batch(x, y, sample_weight, _core.model_data_float_type(self))
        return _flat_results(_core.model_test_on_batch(self, batch, reset_metrics), return_dict)

    def predict_on_batch(self, x: Any) -> Any:
        """The outputs for one batch, as arrays."""
        (inputs,) = _batches.single_batch(x, None, None, _core.model_data_float_type(self))
        return _core.model_predict_on_batch(self, inputs)

    @forwarding
    def train_step(self, data: Any) -> Any:
        """What `fit` does with a batch. It returns a dict of the values to log."""
        return _core.model_train_step(self, _batches.as_tuple(data))

    @forwarding
    def test_step(self, data: Any) -> Any:
        """What `evaluate` does with a batch. It returns a dict of the values to log."""
        return _core.model_test_step(self, _batches.as_tuple(data))

    @forwarding
    def predict_step(self, data: Any) -> Any:
        """What `predict` does with a batch."""
        return _core.model_predict_step(self, data)

    @forwarding
    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        """The compiled loss plus the layers' losses."""
        return _core.model_compute_loss(self, x, y, y_pred, sample_weight, training)

    @forwarding
    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        """Updates the compiled metrics, and returns the results of all metrics."""
        _core.model_update_compiled_metrics(self, y, y_pred, sample_weight)
        return self.get_metrics_result()

    def compiled_loss(
        self, y_true: Any, y_pred: Any, sample_weight: Any = None, regularization_losses: Any = None
    ) -> Tensor:
        """The compiled loss plus `regularization_losses`. The metric "loss" counts it."""
        terms = regularization_losses or ()
        return _core.model_compiled_loss(self, y_true, y_pred, sample_weight, terms)

    @property
    def compiled_metrics(self) -> _CompiledMetrics:
        """The metrics that `compile` was given, with one `update_state` for all."""
        return _CompiledMetrics(self)

    @forwarding  # type: ignore[prop-decorator]
    @property
    def metrics(self) -> list[Any]:
        """The metrics that are logged, and reset before each epoch and each evaluation."""
        return _core.model_metrics(self)

    @property
    def metrics_names(self) -> list[str]:
        """The names of `metrics`."""
        return [metric.name for metric in self.metrics]

    @forwarding
    def reset_metrics(self) -> None:
        """Resets all metrics."""
        _core.model_reset_metrics(self)

    def get_metrics_result(self) -> Any:
        """A dict of the results of `metrics`."""
        return _core.model_metric_results(self)

    optimizer = property(_core.model_optimizer, _core.model_set_optimizer, doc="The optimizer.")
    _loss_tracker = property(_core.model_loss_tracker)

    def _explanation(self) -> Any:
        return _core.model_explanation(self)

    def _list_metrics(self) -> list[Any]:
        return list(self.metrics)

    def _call_compute_loss(self, x: Any, y: Any, y_pred: Any, weights: Any, training: bool) -> Any:
        return _calls.call_with_options(self.compute_loss, x, y, y_pred, weights, training=training)

    def _batch_source_of(
        self, x: Any, y: Any, sample_weight: Any, batch_size: int | None, shuffle: bool = False
    ) -> Any:
        if _core.launched_processes() > 1 and hasattr(x, "_keeps_own_data") and x._keeps_own_data():
            from eagerflow.distribute._inputs import DistributedDataset, Sharding

            x = DistributedDataset(_core.model_strategy(self), x, Sharding.OWN_DATA)
        float_type = _core.model_data_float_type(self)
        return _batches.batch_source(x, y, sample_weight, batch_size, shuffle, float_type)


def _run_options(verbose: Any, steps: int | None, callbacks: Any) -> tuple[int, int | None, Any]:
    level = _progress.verbosity(verbose)
    listed = CallbackList(callbacks, add_progbar=level > 0).callbacks
    return level, _batches.step_limit(steps), listed
