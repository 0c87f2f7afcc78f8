"""Ops on the tensors of a functional model, as entries of its config.

An op that Keras 3 has is written as Keras's, so that Keras loads it. Any other goes by our name.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import eagerflow
from eagerflow import _core, _origins, _serialization
from eagerflow._origins import Origin

_OUR_MODULE = "eagerflow.ops"


class _KerasOp(NamedTuple):
    module: str
    class_name: str
    function: str
    #: How many leading parameters are operands, and Keras's names for those that follow.
    operands: int
    options: tuple[str, ...] = ()


def _rows(module: str, operands: int, pairs: str, *options: str) -> list[_KerasOp]:
    split = (pair.split("=") for pair in pairs.split())
    return [_KerasOp(module, name, function, operands, options) for name, function in split]


# Of several functions for one class, the first is what loading calls.
_KERAS_OPS = [
    *_rows("numpy", 2, "Add=operator.add Subtract=operator.sub Multiply=operator.mul"),
    *_rows("numpy", 2, "TrueDivide=operator.truediv Power=operator.pow Matmul=operator.matmul"),
    *_rows("numpy", 2, "GetItem=operator.getitem Less=operator.lt Greater=operator.gt"),
    *_rows("numpy", 2, "Add=add Subtract=subtract Multiply=multiply Divide=divide Power=pow"),
    *_rows("numpy", 2, "Matmul=matmul Maximum=maximum Minimum=minimum NotEqual=not_equal"),
    *_rows("numpy", 1, "Negative=operator.neg Absolute=abs Absolute=operator.abs Exp=exp Log=log"),
    *_rows("numpy", 1, "Sqrt=sqrt Square=square Tanh=tanh Sin=sin Cos=cos"),
    *_rows("numpy", 1, "Mean=reduce_mean Sum=reduce_sum", "axis", "keepdims"),
    *_rows("numpy", 1, "Max=reduce_max Min=reduce_min", "axis", "keepdims"),
    *_rows("numpy", 1, "Concatenate=concat Stack=stack ExpandDims=expand_dims", "axis"),
    *_rows("numpy", 1, "Squeeze=squeeze", "axis"),
    *_rows("numpy", 1, "Reshape=reshape", "newshape"),
    *_rows("numpy", 1, "Transpose=transpose", "axes"),
    *_rows("nn", 1, "Relu=relu Sigmoid=sigmoid Softplus=softplus"),
    *_rows("core", 1, "Cast=cast", "dtype"),
]
_BY_FUNCTION = {op.function: op for op in _KERAS_OPS}
_BY_CLASS = {op.class_name: op for op in reversed(_KERAS_OPS)}


def _split_arguments(op: _KerasOp, origin: Origin) -> tuple[list[Any], dict[str, Any]] | None:
    """The operands and the options; None if Keras's op cannot take this call."""
    signature = inspect.signature(_origins.pure_functions()[op.function])
    bound = signature.bind(*origin.args, **origin.kwargs)
    bound.apply_defaults()
    values, used = list(bound.arguments.values()), op.operands + len(op.options)
    for parameter, value in list(zip(signature.parameters.values(), values, strict=True))[used:]:
        if parameter.name != "name" and value is not parameter.default:
            return None
    options = dict(zip(op.options, values[op.operands : used], strict=True))
    return None if list(_origins.tensors_in(options)) else (values[: op.operands], options)


def op_entry(origin: Origin) -> tuple[dict[str, Any], list[Any], dict[str, Any]]:
    """The entry for one call of an op, without a name; and the arguments of its node."""
    op = _BY_FUNCTION.get(origin.function)
    split = op and _split_arguments(op, origin)
    if not op or not split:
        config = {"function": origin.function}
        entry = {"module": _OUR_MODULE, "class_name": "Operation", "config": config}
        return {**entry, "registered_name": "eagerflow>Operation"}, origin.args, origin.kwargs
    operands, options = split
    if "dtype" in options:
        options["dtype"] = eagerflow.dtypes.as_dtype(options["dtype"])
    entry = {"module": f"keras.src.ops.{op.module}", "class_name": op.class_name}
    config = _serialization.serialize(options)
    return {**entry, "config": config, "registered_name": op.class_name}, operands, {}


def is_op(entry: Mapping[str, Any]) -> bool:
    """Whether the entry of a functional model's config is an op's rather than a layer's."""
    if entry["class_name"] in ("TFOpLambda", "SlicingOpLambda"):
        return True
    if "module" in entry:
        return (entry["module"] or "").startswith((_OUR_MODULE, "keras.src.ops."))
    # Keras 3's .h5 files have no modules. Ops such as Add share their names with layers.
    nodes = entry.get("inbound_nodes") or [None]
    is_custom = _serialization.find_custom(entry["class_name"]) is not None
    is_keras_3 = isinstance(nodes[0], dict) and "args" in nodes[0]
    has_layer_options = "trainable" in entry["config"] or (
        "dtype" in entry["config"] and entry["class_name"] in vars(eagerflow.keras.layers)
    )
    return is_keras_3 and not is_custom and not has_layer_options


def _subscript(tensor: Any, key: Any = None, *, slice_spec: Any = None, name: Any = None) -> Any:
    def decoded(item: Any) -> Any:
        return slice(item["start"], item["stop"], item["step"]) if isinstance(item, dict) else item

    key = key if slice_spec is None else slice_spec
    return tensor[tuple(map(decoded, key)) if isinstance(key, list | tuple) else decoded(key)]


def function_named(name: str) -> Callable[..., Any] | None:
    """The pure op with one of our names or of TensorFlow's, such as "math.add"; or None."""
    if name in ("operator.getitem", "__operators__.getitem"):
        return _subscript
    namespace, _, last = name.removeprefix("compat.v1.").rpartition(".")
    if namespace in ("math", "nn", "linalg", "image", "strings"):
        module = getattr(eagerflow, namespace)
        return getattr(module, last) if last in module.__all__ else None
    operators = {"__operators__.add": "add", "__operators__.eq": "equal"}
    pure = _origins.pure_functions()
    return pure.get(operators.get(name, name)) or (None if namespace else pure.get(last))


def _keras_op(module: str, name: str) -> Callable[..., Any] | None:
    from eagerflow.keras import ops

    namespace = {"image": ops.image, "linalg": ops.linalg}.get(module.rpartition(".")[2], ops)
    found = None if name.startswith("_") else vars(namespace).get(name)
    return found if callable(found) and not isinstance(found, type) else None


def op_from(entry: Mapping[str, Any]) -> Callable[..., Any]:
    """The function that an entry stands for."""
    options = {key: value for key, value in entry["config"].items() if key != "name"}
    name = options.get("function", entry["class_name"])
    if "function" in options:
        function, options = function_named(name), {}
    elif (op := _BY_CLASS.get(name)) and set(op.options) == options.keys():
        ours: Any = function_named(op.function)
        values = [_serialization.deserialize(options[key]) for key in op.options]
        return lambda *operands: ours(*operands, *values)
    else:
        function = _keras_op(entry.get("module") or "", _core.to_snake_case(name))
        options = _serialization.deserialize(options)
    if function is None:
        raise ValueError(f"The config names the op {name!r}, which is not among the known ones.")
    return lambda *args, **kwargs: function(*args, **kwargs, **options)
