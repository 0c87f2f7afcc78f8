"""`tf.random`, and TensorFlow 1's name for `set_seed`."""

from eagerflow.compat import _inherit
from eagerflow.random import set_seed

set_random_seed = set_seed

__getattr__ = _inherit.inheriting(__name__, "random")
