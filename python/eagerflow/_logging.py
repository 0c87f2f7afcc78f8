"""The logger that programs set the level of."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import logging


def get_logger() -> "logging.Logger":
    """The logger named 'tensorflow'. Eagerflow's own reports are warnings, and do not go there."""
    import logging  # slow to import, and seldom needed

    return logging.getLogger("tensorflow")
