"""How many threads ops use. 0 leaves the choice to the library."""

from eagerflow._core import set_thread_count

_requested = {"intra": 0, "inter": 0}


def _checked(num_threads: int) -> int:
    if num_threads < 0:
        raise ValueError(f"the number of threads must be at least 0, but is {num_threads}.")
    return num_threads


def set_intra_op_parallelism_threads(num_threads: int) -> None:
    """Sets how many threads share the work of an op or a compiled step."""
    set_thread_count(_checked(num_threads))
    _requested["intra"] = num_threads


def get_intra_op_parallelism_threads() -> int:
    """What `set_intra_op_parallelism_threads` was last given."""
    return _requested["intra"]


def set_inter_op_parallelism_threads(num_threads: int) -> None:
    """Bounds how many independent ops run at once. Only one ever does, which meets any bound."""
    _requested["inter"] = _checked(num_threads)


def get_inter_op_parallelism_threads() -> int:
    """What `set_inter_op_parallelism_threads` was last given."""
    return _requested["inter"]


__all__ = [
    "get_inter_op_parallelism_threads",
    "get_intra_op_parallelism_threads",
    "set_inter_op_parallelism_threads",
    "set_intra_op_parallelism_threads",
]
