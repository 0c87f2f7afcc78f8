"""Code that runs between the steps of fit, evaluate and predict."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from eagerflow import _core, nest
from eagerflow.keras import _calls, _history_plot, _progress
from eagerflow.keras._callback import Callback, Logs
from eagerflow.keras._tensorboard import TensorBoard


class _Series(dict[str, list[Any]]):
    """A dict that also answers to Keras 2's name for the learning rate."""

    def __missing__(self, key: str) -> list[Any]:
        if key == "lr" and "learning_rate" in self:
            return self["learning_rate"]
        raise KeyError(key)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class History(Callback, native="callbacks.History"):
    """What `fit` returns: `history` has a list for each logged name, and `epoch` the epochs."""

    def __init__(self) -> None:
        super().__init__()
        self.history: dict[str, list[Any]] = _Series()
        self.epoch: list[int] = []
        self._logged_at: dict[str, list[int]] = {}

    def on_train_begin(self, logs: Logs = None) -> None:
        """Starts the list of epochs again."""
        self.epoch = []

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        """Appends the logs, and becomes the model's `history`."""
        self.epoch.append(epoch)
        for name, value in (logs or {}).items():
            self.history.setdefault(name, []).append(value)
            self._logged_at.setdefault(name, []).append(epoch + 1)
        if self.model is not None:
            self.model.history = self

    plot = _history_plot.plot

    def _epochs_of(self, name: str) -> Sequence[int]:
        """Counted from 1. Validation may skip epochs, and the user may change `history`."""
        epochs, count = self._logged_at.get(name, []), len(self.history[name])
        return epochs if len(epochs) == count == len(set(epochs)) else range(1, count + 1)

    def __reduce__(self) -> tuple[Any, ...]:
        return History, (), {"history": self.history, "epoch": self.epoch, "params": self.params}


class ProgbarLogger(Callback, native="callbacks.ProgbarLogger"):
    """Shows progress: a bar in a terminal or a notebook, and plain lines anywhere else."""

    def __init__(self, count_mode: str = "steps", stateful_metrics: Any = None) -> None:
        """It always counts steps, and shows each value as it is logged."""
        super().__init__()

    def set_params(self, params: dict[str, Any]) -> None:
        """Also looks at what standard output is now."""
        super().set_params(params)
        _core.progress_set_style(self, _progress.current_style())


class LambdaCallback(Callback):
    """Runs functions as hooks. Any hook may be given by its name."""

    def __init__(
        self,
        on_epoch_begin: Callable[..., Any] | None = None,
        on_epoch_end: Callable[..., Any] | None = None,
        on_train_begin: Callable[..., Any] | None = None,
        on_train_end: Callable[..., Any] | None = None,
        on_train_batch_begin: Callable[..., Any] | None = None,
        on_train_batch_end: Callable[..., Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        kwargs.update(
            on_epoch_begin=on_epoch_begin,
            on_epoch_end=on_epoch_end,
            on_train_begin=on_train_begin,
            on_train_end=on_train_end,
            on_train_batch_begin=on_train_batch_begin,
            on_train_batch_end=on_train_batch_end,
        )
        vars(self).update({name: hook for name, hook in kwargs.items() if hook is not None})


class EarlyStopping(Callback, native="callbacks.EarlyStopping"):
    """Ends training once `monitor` has not improved by `min_delta` for `patience` epochs."""


class ReduceLROnPlateau(Callback, native="callbacks.ReduceLROnPlateau"):
    """Multiplies the learning rate by `factor` once `monitor` has stalled for `patience` epochs."""


class LearningRateScheduler(Callback, native="callbacks.LearningRateScheduler"):
    """Before each epoch, sets the learning rate to `schedule(epoch, rate)` or `schedule(epoch)`."""

    def __init__(self, schedule: Callable[..., Any], verbose: int = 0) -> None:
        super().__init__()
        self.schedule = schedule
        self.verbose = verbose

    def _next_rate(self, epoch: int, rate: float) -> Any:
        if _calls.takes_positional(self.schedule, 2):
            return self.schedule(epoch, rate)
        return self.schedule(epoch)


class ModelCheckpoint(Callback, native="callbacks.ModelCheckpoint"):
    """Saves the model or its weights after each epoch, or after every `save_freq` batches.

    `filepath` may hold `{epoch}`, `{batch}` and logged names, and its suffix chooses the format.
    With `save_best_only`, it saves only when `monitor` has improved.
    """

    _unimplemented_options = {"options": None, "load_weights_on_restart": False}

    def _file_path(self, fields: dict[str, Any]) -> str:
        counts = {name: int(fields[name]) for name in ("epoch", "batch") if name in fields}
        try:
            return str(self.filepath.format_map(fields | counts))
        except KeyError as error:
            raise KeyError(
                f"ModelCheckpoint: `filepath` names {error}, but the logs hold only {list(fields)}."
            ) from None

    def _save(self, path: str) -> None:
        (self.model.save_weights if self.save_weights_only else self.model.save)(path)


class BackupAndRestore(Callback, native="callbacks.BackupAndRestore"):
    """Makes a `fit` that was interrupted go on, when it is run again, from its last backup."""

    _unimplemented_options = {"save_before_preemption": False}


class TerminateOnNaN(Callback, native="callbacks.TerminateOnNaN"):
    """Ends training after a batch whose loss is NaN or infinite."""


class CSVLogger(Callback, native="callbacks.CSVLogger"):
    """Writes each epoch's logs as a row of a file. The first epoch decides the columns."""


class CallbackList:
    """Callbacks for a training loop of your own. Calling a hook on it calls it on each."""

    def __init__(
        self,
        callbacks: Iterable[Callback] | Callback | None = None,
        add_history: bool = False,
        add_progbar: bool = False,
        model: Any = None,
        **params: Any,
    ) -> None:
        self.callbacks: list[Any] = []
        for item in nest.flatten(callbacks or []):
            if isinstance(item, type):
                raise ValueError(f"`callbacks` holds a class. Make one: {item.__name__}(...).")
            self.callbacks += item if isinstance(item, CallbackList) else [item]
        for wanted, kind in ((add_history, History), (add_progbar, ProgbarLogger)):
            if wanted and not any(isinstance(callback, kind) for callback in self.callbacks):
                self.callbacks.append(kind())
        if model is not None:
            self.set_model(model)
        if params:
            self.set_params(params)

    def append(self, callback: Callback) -> None:
        """Adds a callback."""
        self.callbacks.append(callback)

    def __iter__(self) -> Any:
        return iter(self.callbacks)

    def __getattr__(self, name: str) -> Callable[..., None]:
        if not name.startswith(("on_", "set_")) or not hasattr(Callback, name):
            raise AttributeError(f"'CallbackList' object has no attribute {name!r}")

        def call_each(*args: Any, **kwargs: Any) -> None:
            for callback in self.callbacks:
                getattr(callback, name)(*args, **kwargs)

        return call_each


__all__ = [
    "BackupAndRestore",
    "CSVLogger",
    "Callback",
    "CallbackList",
    "EarlyStopping",
    "History",
    "LambdaCallback",
    "LearningRateScheduler",
    "ModelCheckpoint",
    "ProgbarLogger",
    "ReduceLROnPlateau",
    "TensorBoard",
    "TerminateOnNaN",
]
