"""The initial values of weights: the same as `tf.initializers`."""

from eagerflow.initializers import *  # noqa: F403
from eagerflow.initializers import __all__ as __all__
