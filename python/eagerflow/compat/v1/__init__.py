"""TensorFlow 1's graphs, sessions and spellings, and every name of `eagerflow` besides."""

from eagerflow._graph.graphs import (
    GraphKeys,
    executing_eagerly_outside_functions,
    get_default_graph,
    reset_default_graph,
)
from eagerflow._graph.session import InteractiveSession, Session, get_default_session
from eagerflow.compat import _inherit
from eagerflow.compat.v1._graphs import *
from eagerflow.compat.v1._initializers import *
from eagerflow.compat.v1._spellings import *
from eagerflow.compat.v1._variable_scope import *
from eagerflow.compat.v1._variables import *

__getattr__ = _inherit.inheriting(__name__)
