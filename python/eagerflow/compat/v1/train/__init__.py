"""TensorFlow 1's optimizers, global step and learning rates, and `tf.train` besides."""

from eagerflow.compat import _inherit
from eagerflow.compat.v1.train._optimizers import (
    AdadeltaOptimizer,
    AdagradOptimizer,
    AdamOptimizer,
    GradientDescentOptimizer,
    MomentumOptimizer,
    Optimizer,
    RMSPropOptimizer,
)
from eagerflow.compat.v1.train._saver import Saver
from eagerflow.compat.v1.train._steps import (
    cosine_decay,
    create_global_step,
    exponential_decay,
    get_global_step,
    get_or_create_global_step,
    global_step,
    inverse_time_decay,
    piecewise_constant,
    piecewise_constant_decay,
    polynomial_decay,
)
from eagerflow.train._checkpoint_files import CheckpointReader as NewCheckpointReader

__getattr__ = _inherit.inheriting(__name__, "train")
