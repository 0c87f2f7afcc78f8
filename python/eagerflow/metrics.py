"""Another name for `keras.metrics`."""

from eagerflow.keras.metrics import *  # noqa: F403
