"""The callback that logs a run for TensorBoard."""

import contextlib
import numbers
import os
import time
from typing import Any

from eagerflow import _core, summary
from eagerflow.keras._callback import Callback, Logs
from eagerflow.summary import _writer


def _as_images(weight: Any) -> Any:
    """A weight as grey images, each scaled to [0, 1]; None if it has more than three real axes."""
    values = _core.squeeze(_core.cast(weight, "float32"))
    shape = [size or 0 for size in values.shape]
    if len(shape) == 3:
        values = _core.transpose(values, [2, 0, 1])
    elif len(shape) == 2 and shape[0] > shape[1]:
        values = _core.transpose(values)
    if len(shape) > 3 or 0 in shape:
        return None
    images = _core.reshape(values, [*[1] * (3 - len(shape)), *values.shape, 1])
    low = _core.reduce_min(images)
    return _core.divide_no_nan(images - low, _core.reduce_max(images) - low)


class TensorBoard(Callback):
    """Logs metrics under `log_dir`, in the runs `train` and `validation`.

    `update_freq` is "epoch", or "batch" or a number of batches to log those too, along with any
    `tf.summary` calls inside the model. Every `histogram_freq` epochs it logs the weights'
    distributions, and with `write_images` their pictures. Graphs and profiles are not logged.
    """

    def __init__(
        self,
        log_dir: str | os.PathLike[str] = "logs",
        histogram_freq: int = 0,
        write_graph: bool = True,
        write_images: bool = False,
        write_steps_per_second: bool = False,
        update_freq: str | int = "epoch",
        profile_batch: Any = 0,
        embeddings_freq: int = 0,
        embeddings_metadata: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        # Keras 2 takes these, and does nothing with them.
        unknown = kwargs.keys() - {
            "write_grads",
            "batch_size",
            "embeddings_layer_names",
            "embeddings_data",
        }
        if unknown:
            raise TypeError(f"TensorBoard: unexpected arguments {sorted(unknown)}.")
        self.update_freq = 1 if update_freq == "batch" else update_freq
        if self.update_freq != "epoch" and not (
            isinstance(self.update_freq, int) and self.update_freq > 0
        ):
            raise ValueError(
                f"TensorBoard: `update_freq` is 'epoch', 'batch' or a count, not {update_freq!r}."
            )
        self.log_dir = os.fspath(log_dir)
        self.histogram_freq = histogram_freq
        self.write_graph = write_graph
        self.write_images = write_images
        self.write_steps_per_second = write_steps_per_second
        self._wants_unwritten = bool(write_graph or profile_batch)
        if embeddings_freq:
            _core.report("TensorBoard: embeddings are not logged for the projector.")
        self._writers: dict[str, summary.SummaryWriter] = {}
        self._defaults = contextlib.ExitStack()
        self._batches = 0
        self._epoch_start = (time.monotonic(), 0)
        # A hook for batches makes every step read its metrics, so it exists only on request.
        if self.update_freq != "epoch":
            vars(self)["on_train_batch_end"] = self._log_batch

    def _runs_on_chief_only(self) -> None:
        """Having this method keeps other replicas from running it."""

    def _run(self, name: str) -> summary.SummaryWriter:
        if name not in self._writers:
            self._writers[name] = summary.create_file_writer(os.path.join(self.log_dir, name))
        return self._writers[name]

    def _log(
        self, run: str, prefix: str, logs: dict[str, Any], step: int, suffix: str = ""
    ) -> None:
        for name, value in logs.items():
            if isinstance(value, numbers.Real) or tuple(getattr(value, "shape", [1])) == ():
                with self._run(run).as_default(), summary.record_if(True):
                    summary.scalar(prefix + name + suffix, value, step)

    def _iterations(self) -> int:
        return int(getattr(getattr(self.model, "optimizer", None), "iterations", 0))

    def _is_due(self) -> bool:
        return self._batches % int(self.update_freq) == 0

    def on_train_begin(self, logs: Logs = None) -> None:
        """Makes the run `train` the default writer, if batches are logged."""
        if self._wants_unwritten:
            _writer.report_no_graphs()
        self._defaults.close()
        self._batches = self._iterations()
        if self.update_freq != "epoch":
            self._defaults.enter_context(self._run("train").as_default(lambda: self._batches))
            self._defaults.enter_context(summary.record_if(self._is_due))

    def on_train_end(self, logs: Logs = None) -> None:
        """Closes the files."""
        self._defaults.close()
        while self._writers:
            self._writers.popitem()[1].close()

    def _log_batch(self, batch: int, logs: Logs = None) -> None:
        if self._is_due():
            self._log("train", "batch_", logs or {}, self._batches)
        self._batches += 1

    def on_test_end(self, logs: Logs = None) -> None:
        """Logs an evaluation against the number of training steps."""
        self._log("validation", "evaluation_", logs or {}, self._iterations(), "_vs_iterations")

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        """Starts the clock for `write_steps_per_second`."""
        self._epoch_start = (time.monotonic(), self._iterations())

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        """Logs the metrics, the learning rate and perhaps the weights."""
        logs = logs or {}
        training = {name: value for name, value in logs.items() if not name.startswith("val_")}
        if hasattr(getattr(self.model, "optimizer", None), "learning_rate"):
            rate = self.model.optimizer.learning_rate
            is_schedule = callable(rate) and not isinstance(rate, _core.Variable)
            training["learning_rate"] = rate(self._iterations()) if is_schedule else rate
        if self.write_steps_per_second:
            start, steps = self._epoch_start
            training["steps_per_second"] = (self._iterations() - steps) / (time.monotonic() - start)
        self._log("train", "epoch_", training, epoch)
        validation = {name[4:]: value for name, value in logs.items() if name.startswith("val_")}
        self._log("validation", "epoch_", validation, epoch)
        if self.histogram_freq and epoch % self.histogram_freq == 0:
            with self._run("train").as_default(epoch), summary.record_if(True):
                self._log_weights()

    def _log_weights(self) -> None:
        for weight in self.model.weights:
            name = getattr(weight, "path", weight.name).removesuffix(":0")
            summary.histogram(f"{name}/histogram", weight)
            images = _as_images(weight) if self.write_images else None
            if images is not None:
                summary.image(f"{name}/image", images)
