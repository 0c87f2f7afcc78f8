"""The same names as `eagerflow`."""

from eagerflow._graph.graphs import set_eager_execution as _set_eager_execution
from eagerflow.compat._inherit import inheriting as _inheriting

__getattr__ = _inheriting(__name__)


def enable_v2_behavior() -> None:
    """Turns eager execution on."""
    _set_eager_execution(True)
