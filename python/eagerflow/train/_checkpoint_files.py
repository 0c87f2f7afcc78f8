"""Finding checkpoints, and looking inside them."""

import os
from typing import Any, NamedTuple, TypeAlias

from eagerflow import _core, errors

PathLike: TypeAlias = str | os.PathLike[str]


class CheckpointState(NamedTuple):
    """The checkpoints that a folder lists."""

    model_checkpoint_path: str
    all_model_checkpoint_paths: list[str]


def get_checkpoint_state(
    checkpoint_dir: PathLike, latest_filename: str | None = None
) -> CheckpointState | None:
    """The folder's latest checkpoint and all that it lists; None if there is none."""
    listed = _core.read_checkpoint_list(os.fspath(checkpoint_dir), latest_filename or "checkpoint")
    return CheckpointState(listed[-1], listed) if listed else None


def latest_checkpoint(checkpoint_dir: PathLike, latest_filename: str | None = None) -> str | None:
    """The prefix of the checkpoint that was last saved in the folder, or None."""
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    return state.model_checkpoint_path if state else None


class CheckpointReader:
    """The tensors of a checkpoint, by key."""

    def __init__(self, filepattern: PathLike) -> None:
        self._prefix = os.fspath(filepattern)
        self._tensors: dict[str, _core.Tensor] = _core.read_checkpoint(self._prefix)[0]

    def has_tensor(self, name: str) -> bool:
        """Whether there is one with this key."""
        return name in self._tensors

    def get_tensor(self, name: str) -> Any:
        """Its value, as an array."""
        if name not in self._tensors:
            raise errors.NotFoundError(None, None, f"{self._prefix!r} has no key {name!r}.")
        return self._tensors[name].numpy()

    def get_variable_to_shape_map(self) -> dict[str, list[Any]]:
        """The shape for each key."""
        return {key: list(tensor.shape) for key, tensor in self._tensors.items()}

    def get_variable_to_dtype_map(self) -> dict[str, Any]:
        """The dtype for each key."""
        return {key: tensor.dtype for key, tensor in self._tensors.items()}


def load_checkpoint(ckpt_dir_or_file: PathLike) -> CheckpointReader:
    """A reader for a checkpoint, or for the latest one in a folder."""
    latest = latest_checkpoint(ckpt_dir_or_file) if os.path.isdir(ckpt_dir_or_file) else None
    return CheckpointReader(latest or ckpt_dir_or_file)


def list_variables(ckpt_dir_or_file: PathLike) -> list[tuple[str, list[Any]]]:
    """Each key of a checkpoint, with its shape."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: PathLike, name: str) -> Any:
    """One value of a checkpoint, as an array."""
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))
