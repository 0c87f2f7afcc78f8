"""The exceptions that ops raise."""

from typing import Any


class OpError(Exception):
    """An op failed. `message` says why."""

    error_code = 2

    def __init__(self, node_def: Any, op: Any, message: str, *args: Any) -> None:
        super().__init__(message)
        self.node_def = node_def
        self.op = op
        self.message = message

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None, None, self.message)


class OperatorNotAllowedInGraphError(TypeError):
    """Python needed the value of a symbolic tensor, as for `if` or `for`."""


class CancelledError(OpError):
    """The operation was cancelled."""

    error_code = 1


class UnknownError(OpError):
    """An error of no other kind."""

    error_code = 2


class InvalidArgumentError(OpError):
    """An op got a value, a shape or a dtype that it cannot take."""

    error_code = 3


class DeadlineExceededError(OpError):
    """The operation took too long."""

    error_code = 4


class NotFoundError(OpError):
    """A file or another resource does not exist."""

    error_code = 5


class AlreadyExistsError(OpError):
    """What was to be created exists."""

    error_code = 6


class PermissionDeniedError(OpError):
    """The operation is not permitted."""

    error_code = 7


class ResourceExhaustedError(OpError):
    """Memory or another resource ran out."""

    error_code = 8


class FailedPreconditionError(OpError):
    """Something is not ready, such as a variable that has no value yet."""

    error_code = 9


class AbortedError(OpError):
    """The operation was stopped by a concurrent one."""

    error_code = 10


class OutOfRangeError(OpError):
    """An iterator went past its end."""

    error_code = 11


class UnimplementedError(OpError):
    """The op does not support this case."""

    error_code = 12


class InternalError(OpError):
    """An invariant of the library is broken."""

    error_code = 13


class UnavailableError(OpError):
    """A service cannot be reached at present."""

    error_code = 14


class DataLossError(OpError):
    """Data is truncated or corrupt."""

    error_code = 15


class UnauthenticatedError(OpError):
    """The request lacks valid credentials."""

    error_code = 16


__all__ = [
    "AbortedError",
    "AlreadyExistsError",
    "CancelledError",
    "DataLossError",
    "DeadlineExceededError",
    "FailedPreconditionError",
    "InternalError",
    "InvalidArgumentError",
    "NotFoundError",
    "OpError",
    "OperatorNotAllowedInGraphError",
    "OutOfRangeError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "UnauthenticatedError",
    "UnavailableError",
    "UnimplementedError",
    "UnknownError",
]
