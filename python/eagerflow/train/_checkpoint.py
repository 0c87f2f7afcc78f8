"""tf.train.Checkpoint and its manager."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from eagerflow import _core, _tracking
from eagerflow._module import Module
from eagerflow.train._checkpoint_files import PathLike


@dataclass
class CheckpointOptions:
    """Where and when TensorFlow does its writing. Here a save has ended when it returns."""

    experimental_io_device: str | None = None
    experimental_enable_async_checkpoint: bool = False
    enable_async: bool = False


def _default_session() -> Any:
    from eagerflow._graph.session import get_default_session

    return get_default_session()


class LoadStatus:
    """How far a restore has got. A value whose variable does not exist yet waits for it."""

    def __init__(self, status: Any, repeat: Callable[[], Any] | None = None) -> None:
        self._status, self._repeat = status, repeat

    def _require_none(self, keys_of: Callable[[Any], list[str]], problem: str) -> "LoadStatus":
        if self._status is None:
            raise AssertionError("No checkpoint was given, so nothing was restored.")
        if keys := sorted(keys_of(self._status)):
            raise AssertionError(f"{problem}: {', '.join(keys[:10])}{', ...' * (len(keys) > 10)}")
        return self

    def assert_existing_objects_matched(self) -> "LoadStatus":
        """Raises AssertionError if a variable that exists was not restored."""
        return self._require_none(_core.status_unmatched_variables, "These were not restored")

    def assert_consumed(self) -> "LoadStatus":
        """The same, and also if a saved value has found no variable."""
        self._require_none(_core.status_unused_values, "These saved values were not used")
        return self.assert_existing_objects_matched()

    def assert_nontrivial_match(self) -> "LoadStatus":
        """Raises AssertionError if nothing but the count of saves was restored."""
        if self._status is None or _core.status_restored_count(self._status) <= 1:
            self.assert_existing_objects_matched()
        return self

    def expect_partial(self) -> "LoadStatus":
        """Says that values may stay unused. They never cause a warning."""
        return self

    def run_restore_ops(self, session: Any = None) -> None:
        """Gives a session, by default the current one, the values that were restored."""
        session = session or _default_session()
        if session is not None and self._repeat is not None:
            with session._own_values():
                self._repeat()

    def initialize_or_restore(self, session: Any = None) -> None:
        """Initializes a session's variables, and then gives it the values that were restored."""
        from eagerflow.compat import v1

        session = session or _default_session()
        if session is not None:
            session.run(v1.global_variables_initializer())
            self.run_restore_ops(session)


class Checkpoint(Module, native="modules.Checkpoint"):
    """Saves and restores variables, modules, optimizers, iterators, and containers of them.

    Restoring matches them by the names of the attributes that lead to them. What does not exist
    yet is restored when it is made. Restoring an optimizer also puts back the global random stream.
    """

    def __init__(self, root: Any = None, **kwargs: Any) -> None:
        super().__init__()
        for name, value in kwargs.items():
            self._check_member(name, value)
            setattr(self, name, value)
        if root is not None:
            self._check_member("root", root)
            _core.checkpoint_set_root(self, root)

    @staticmethod
    def _check_member(name: str, value: Any) -> None:
        if not isinstance(value, list | tuple | dict) and _tracking.tracked_part(value) is None:
            raise ValueError(
                f"Checkpoint: `{name}` must be a variable, a module, an optimizer, an iterator or "
                f"a container of them, but it is {value!r}."
            )

    def write(self, file_prefix: PathLike, options: CheckpointOptions | None = None) -> str:
        """Writes the checkpoint, without a number and without making it the latest."""
        _core.checkpoint_write(self, os.fspath(file_prefix))
        return os.fspath(file_prefix)

    def save(self, file_prefix: PathLike, options: CheckpointOptions | None = None) -> str:
        """Writes "PREFIX-N", where N is `save_counter`, makes it the latest, and returns that."""
        return _core.checkpoint_save(self, os.fspath(file_prefix))

    def restore(
        self, save_path: PathLike | None, options: CheckpointOptions | None = None
    ) -> LoadStatus:
        """Restores a checkpoint, or nothing for None. If a value does not fit, none is restored."""
        if save_path is None:
            return LoadStatus(None)
        restore = functools.partial(_core.checkpoint_restore, self, os.fspath(save_path))
        return LoadStatus(restore(), restore)

    read = restore

    def sync(self) -> None:
        """Waits for saves to end, which they have."""


class CheckpointManager:
    """Numbers the checkpoints in a folder, and keeps the last `max_to_keep` of them."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: PathLike,
        max_to_keep: int | None,
        keep_checkpoint_every_n_hours: float | None = None,
        checkpoint_name: str = "ckpt",
        step_counter: Any = None,
        checkpoint_interval: int | None = None,
        init_fn: Callable[[], Any] | None = None,
    ) -> None:
        if checkpoint_interval is not None and step_counter is None:
            raise ValueError("CheckpointManager: `checkpoint_interval` needs a `step_counter`.")
        self._checkpoint = checkpoint
        self.directory = directory
        self.checkpoint_interval = checkpoint_interval
        self._step_counter, self._init_fn = step_counter, init_fn
        self._last_step: int | None = None
        self._manager = _core.checkpoint_manager(
            checkpoint,
            os.fspath(directory),
            max_to_keep,
            keep_checkpoint_every_n_hours,
            checkpoint_name,
        )

    @property
    def checkpoint(self) -> Checkpoint:
        """What it saves."""
        return self._checkpoint

    @property
    def checkpoints(self) -> list[str]:
        """The prefixes of those that it keeps, oldest first."""
        return _core.manager_checkpoints(self._manager)

    @property
    def latest_checkpoint(self) -> str | None:
        """The last of `checkpoints`, or None."""
        return next(reversed(self.checkpoints), None)

    def save(
        self,
        checkpoint_number: Any = None,
        check_interval: bool = True,
        options: CheckpointOptions | None = None,
    ) -> str | None:
        """Saves and returns the prefix; or None, if `checkpoint_interval` has not passed."""
        step = None if self.checkpoint_interval is None else int(self._step_counter)
        if step is not None and self._last_step is not None:
            least = max(1, self.checkpoint_interval or 0) if check_interval else 1
            if 0 <= step - self._last_step < least:
                return None
        number = None if checkpoint_number is None else int(checkpoint_number)
        prefix = _core.manager_save(self._manager, number)
        self._last_step = step
        return prefix

    def restore_or_initialize(self) -> str | None:
        """Restores the latest checkpoint and returns its prefix, or else calls `init_fn`."""
        latest = self.latest_checkpoint
        if latest is not None:
            self._checkpoint.restore(latest)
            if self.checkpoint_interval is not None:
                self._last_step = int(self._step_counter)
        elif self._init_fn is not None:
            self._init_fn()
        return latest

    def sync(self) -> None:
        """Waits for saves to end, which they have."""
