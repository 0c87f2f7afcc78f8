"""The same names as `eagerflow`."""

from eagerflow.compat import _inherit
from eagerflow.compat.v1 import _graphs

enable_v2_behavior = _graphs.enable_v2_behavior

__getattr__ = _inherit.inheriting(__name__)
