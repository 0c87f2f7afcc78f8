"""Eagerflow: deep learning with TensorFlow's API. Use it as `import eagerflow as tf`."""

from typing import TYPE_CHECKING

from eagerflow import _namespace, dtypes, errors, nest
from eagerflow._core import (
    Tensor,
    TensorShape,
    Variable,
    constant,
    convert_to_tensor,
    is_tensor,
)
from eagerflow._scopes import device, get_current_name_scope, name_scope
from eagerflow._tensor_spec import IndexedSlices, TensorSpec
from eagerflow.dtypes import *

__version__ = "0.1.0"

if TYPE_CHECKING:
    # These load on first use.
    from eagerflow import config, test
else:
    __getattr__ = _namespace.submodule_getter(__name__)

_namespace.add_getters()
