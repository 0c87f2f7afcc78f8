"""Another name for `keras.optimizers`."""

from eagerflow.keras.optimizers import *
