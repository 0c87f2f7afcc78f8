"""Messages to the logger named 'tensorflow'."""

from logging import DEBUG, ERROR, FATAL, INFO, WARN

from eagerflow._logging import get_logger

__all__ = [
    "DEBUG",
    "ERROR",
    "FATAL",
    "INFO",
    "WARN",
    "debug",
    "error",
    "fatal",
    "get_verbosity",
    "info",
    "log",
    "set_verbosity",
    "warn",
    "warning",
]

_logger = get_logger()

debug = _logger.debug
info = _logger.info
warn = warning = _logger.warning
error = _logger.error
fatal = _logger.critical
log = _logger.log
set_verbosity = _logger.setLevel
get_verbosity = _logger.getEffectiveLevel
