"""Eagerflow: deep learning with TensorFlow's API. Use it as `import eagerflow as tf`."""

from typing import TYPE_CHECKING

from eagerflow import _namespace, dtypes, errors, nest
from eagerflow._aggregation import VariableAggregation, VariableSynchronization
from eagerflow._core import (
    GradientTape,
    Tensor,
    TensorShape,
    Variable,
    abs,
    acos,
    acosh,
    add,
    add_n,
    argmax,
    argmin,
    argsort,
    as_string,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    bitcast,
    boolean_mask,
    broadcast_to,
    clip_by_global_norm,
    clip_by_norm,
    clip_by_value,
    concat,
    constant,
    convert_to_tensor,
    cos,
    cosh,
    cumsum,
    divide,
    dynamic_partition,
    dynamic_stitch,
    einsum,
    ensure_shape,
    equal,
    executing_eagerly,
    exp,
    expand_dims,
    eye,
    fill,
    floor,
    gather,
    gather_nd,
    gradients,
    greater,
    greater_equal,
    histogram_fixed_width,
    histogram_fixed_width_bins,
    identity,
    is_symbolic_tensor,
    is_tensor,
    less,
    less_equal,
    linspace,
    logical_and,
    logical_not,
    logical_or,
    matmul,
    maximum,
    meshgrid,
    minimum,
    multiply,
    negative,
    not_equal,
    one_hot,
    ones,
    ones_like,
    pad,
    pow,
    range,
    rank,
    reduce_all,
    reduce_any,
    reduce_logsumexp,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
    repeat,
    reshape,
    reverse,
    reverse_sequence,
    roll,
    round,
    scalar_mul,
    scatter_nd,
    searchsorted,
    sequence_mask,
    shape,
    sigmoid,
    sign,
    sin,
    sinh,
    size,
    slice,
    sort,
    split,
    sqrt,
    square,
    squeeze,
    stack,
    stop_gradient,
    strided_slice,
    subtract,
    tan,
    tanh,
    tensor_scatter_nd_add,
    tensor_scatter_nd_sub,
    tensor_scatter_nd_update,
    tensordot,
    tile,
    transpose,
    truncatediv,
    truncatemod,
    unravel_index,
    unstack,
    where,
    zeros,
    zeros_like,
)
from eagerflow._core import divide as realdiv
from eagerflow._core import divide as truediv
from eagerflow._derived_ops import (
    broadcast_dynamic_shape,
    broadcast_static_shape,
    get_static_value,
    identity_n,
    shape_n,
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
    vectorized_map,
    while_loop,
)
from eagerflow._graph.effects import Assert, group, no_op, print
from eagerflow._graph.function import function
from eagerflow._graph.graphs import Graph, Operation, control_dependencies, init_scope
from eagerflow._graph.py_function import numpy_function, py_function
from eagerflow._graph.tensor_array import TensorArray
from eagerflow._logging import get_logger
from eagerflow._module import Module
from eagerflow._ragged import RaggedTensor, RaggedTensorSpec
from eagerflow._scopes import device, get_current_name_scope, name_scope
from eagerflow._sparse import SparseTensor, SparseTensorSpec
from eagerflow._stand_in import install_as_tensorflow
from eagerflow._tensor_spec import IndexedSlices, TensorSpec
from eagerflow._unique import unique, unique_with_counts
from eagerflow.debugging import assert_equal, assert_greater, assert_less, assert_rank
from eagerflow.dtypes import *
from eagerflow.initializers import Constant as constant_initializer
from eagerflow.initializers import Ones as ones_initializer
from eagerflow.initializers import RandomNormal as random_normal_initializer
from eagerflow.initializers import RandomUniform as random_uniform_initializer
from eagerflow.initializers import Zeros as zeros_initializer
from eagerflow.linalg import norm

__version__ = "0.1.0"

newaxis = None

if TYPE_CHECKING:
    # These load on first use.
    from eagerflow import (
        bitwise,
        config,
        data,
        debugging,
        distribute,
        experimental,
        image,
        io,
        keras,
        linalg,
        lookup,
        losses,
        math,
        metrics,
        nn,
        optimizers,
        ragged,
        random,
        saved_model,
        sparse,
        strings,
        summary,
        test,
        train,
        version,
    )
else:
    __getattr__ = _namespace.submodule_getter(__name__)
    __all__ = _namespace.public_names(globals())

_namespace.add_getters()
