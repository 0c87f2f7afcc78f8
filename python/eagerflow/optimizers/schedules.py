"""Another name for `keras.optimizers.schedules`."""

from eagerflow.keras.optimizers.schedules import *  # noqa: F403
