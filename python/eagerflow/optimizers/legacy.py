"""Another name for `keras.optimizers.legacy`."""

from eagerflow.keras.optimizers.legacy import *  # noqa: F403
