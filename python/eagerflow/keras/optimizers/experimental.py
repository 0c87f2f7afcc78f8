"""The same optimizers, under Keras 2's name for its newer ones."""

from eagerflow.keras.optimizers.legacy import *  # noqa: F403
