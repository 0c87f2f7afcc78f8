"""Another name for `keras.losses`."""

from eagerflow.keras.losses import *  # noqa: F403
