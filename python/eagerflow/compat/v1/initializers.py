"""TensorFlow 1's initializers under their short names, and Keras's besides."""

from eagerflow.compat import _inherit
from eagerflow.compat.v1 import _initializers, _variables

constant = _initializers.constant_initializer
glorot_normal = _initializers.glorot_normal_initializer
glorot_uniform = _initializers.glorot_uniform_initializer
ones = _initializers.ones_initializer
orthogonal = _initializers.orthogonal_initializer
random_normal = _initializers.random_normal_initializer
random_uniform = _initializers.random_uniform_initializer
truncated_normal = _initializers.truncated_normal_initializer
variance_scaling = _initializers.variance_scaling_initializer
zeros = _initializers.zeros_initializer

global_variables = _variables.global_variables_initializer
local_variables = _variables.local_variables_initializer
variables = _variables.variables_initializer

__getattr__ = _inherit.inheriting(__name__, "keras", "initializers")
