"""Eagerflow: deep learning with TensorFlow's API. Use it as `import eagerflow as tf`."""

from typing import TYPE_CHECKING

from eagerflow import _namespace, dtypes, errors, nest
from eagerflow._core import (
    GradientTape,
    Tensor,
    TensorShape,
    Variable,
    argsort,
    boolean_mask,
    broadcast_to,
    concat,
    constant,
    convert_to_tensor,
    ensure_shape,
    executing_eagerly,
    expand_dims,
    eye,
    fill,
    gather,
    gather_nd,
    gradients,
    identity,
    is_tensor,
    linspace,
    meshgrid,
    one_hot,
    ones,
    ones_like,
    pad,
    range,
    rank,
    repeat,
    reshape,
    reverse,
    roll,
    scatter_nd,
    sequence_mask,
    shape,
    size,
    slice,
    sort,
    split,
    squeeze,
    stack,
    stop_gradient,
    strided_slice,
    tensor_scatter_nd_add,
    tensor_scatter_nd_sub,
    tensor_scatter_nd_update,
    tile,
    transpose,
    unstack,
    where,
    zeros,
    zeros_like,
)
from eagerflow._explain import explain
from eagerflow._gradients import UnconnectedGradients, custom_gradient
from eagerflow._graph.control_flow import (
    case,
    cond,
    foldl,
    foldr,
    map_fn,
    scan,
    switch_case,
    while_loop,
)
from eagerflow._graph.effects import Assert, group, no_op, print
from eagerflow._graph.function import function
from eagerflow._graph.graphs import Graph, Operation, control_dependencies, init_scope
from eagerflow._graph.py_function import numpy_function, py_function
from eagerflow._graph.tensor_array import TensorArray
from eagerflow._scopes import device, get_current_name_scope, name_scope
from eagerflow._stand_in import install_as_tensorflow
from eagerflow._tensor_spec import IndexedSlices, TensorSpec
from eagerflow.dtypes import *

__version__ = "0.1.0"

if TYPE_CHECKING:
    # These load on first use.
    from eagerflow import config, keras, linalg, math, nn, test, version
else:
    __getattr__ = _namespace.submodule_getter(__name__)
    __all__ = _namespace.public_names(globals())

_namespace.add_getters()
