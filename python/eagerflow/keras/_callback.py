"""The base class of callbacks."""

import os
from typing import Any

from eagerflow import _core
from eagerflow._object import Object, forwarding
from eagerflow.keras import _progress

__all__ = ["Callback"]


Logs = dict[str, Any] | None


class Callback(Object, native="callbacks.Callback"):
    """The base class. A subclass overrides hooks, and finds `self.model` and `self.params` set.

    What a hook adds to its logs, later callbacks and the History see. Metrics are read after each
    batch only if some callback overrides the hook that ends it.
    """

    model: Any = None
    params: Any = None

    def set_model(self, model: Any) -> None:
        """Tells the callback whose run it follows."""
        self.model = model
        _core.callback_set_model(self, model)

    def set_params(self, params: dict[str, Any]) -> None:
        """Tells the callback the run's `verbose`, `epochs` and `steps`."""
        self.params = params
        verbose = _progress.verbosity(params.get("verbose", 1))
        _core.callback_set_parameters(self, verbose, params.get("epochs", 1), params.get("steps"))

    @forwarding
    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        """Runs before an epoch."""
        self._run_built_in("on_epoch_begin", epoch, logs)

    @forwarding
    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        """Runs after an epoch."""
        self._run_built_in("on_epoch_end", epoch, logs)

    @forwarding
    def on_train_begin(self, logs: Logs = None) -> None:
        """Runs before fit."""
        self._run_built_in("on_train_begin", 0, logs)

    @forwarding
    def on_train_end(self, logs: Logs = None) -> None:
        """Runs after fit."""
        self._run_built_in("on_train_end", 0, logs)

    @forwarding
    def on_test_begin(self, logs: Logs = None) -> None:
        """Runs before evaluation."""
        self._run_built_in("on_test_begin", 0, logs)

    @forwarding
    def on_test_end(self, logs: Logs = None) -> None:
        """Runs after evaluation."""
        self._run_built_in("on_test_end", 0, logs)

    @forwarding
    def on_predict_begin(self, logs: Logs = None) -> None:
        """Runs before predict."""
        self._run_built_in("on_predict_begin", 0, logs)

    @forwarding
    def on_predict_end(self, logs: Logs = None) -> None:
        """Runs after predict."""
        self._run_built_in("on_predict_end", 0, logs)

    @forwarding
    def on_train_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Runs before a training step."""
        self.on_batch_begin(batch, logs)

    @forwarding
    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        """Runs after a training step."""
        self.on_batch_end(batch, logs)

    @forwarding
    def on_test_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Runs before a step of evaluation."""
        self._run_built_in("on_test_batch_begin", batch, logs)

    @forwarding
    def on_test_batch_end(self, batch: int, logs: Logs = None) -> None:
        """Runs after a step of evaluation."""
        self._run_built_in("on_test_batch_end", batch, logs)

    @forwarding
    def on_predict_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Runs before a step of prediction."""
        self._run_built_in("on_predict_batch_begin", batch, logs)

    @forwarding
    def on_predict_batch_end(self, batch: int, logs: Logs = None) -> None:
        """Runs after a step of prediction."""
        self._run_built_in("on_predict_batch_end", batch, logs)

    @forwarding
    def on_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """The older name of `on_train_batch_begin`."""
        self._run_built_in("on_train_batch_begin", batch, logs)

    @forwarding
    def on_batch_end(self, batch: int, logs: Logs = None) -> None:
        """The older name of `on_train_batch_end`."""
        self._run_built_in("on_train_batch_end", batch, logs)

    def _option_for_cpp(self, name: str, value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    def _attach(self, model: Any, params: dict[str, Any]) -> None:
        self.set_model(model)
        self.set_params(params)

    def _call_hook(self, name: str, index: int, logs: dict[str, Any]) -> dict[str, Any]:
        getattr(self, name)(*([index] if "batch" in name or "epoch" in name else []), logs)
        return logs

    def _run_built_in(self, name: str, index: int, logs: Logs) -> None:
        if self._native_class is Callback:
            return
        after = _core.callback_run_hook(self, name, index, logs)
        if logs is not None:
            logs.update({key: value for key, value in after.items() if key not in logs})
