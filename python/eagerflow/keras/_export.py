"""A model's inference as a saved model or as ONNX."""

import os
from typing import Any

from eagerflow import _arguments, _core, nest
from eagerflow._graph.function import Function
from eagerflow._tensor_spec import TensorSpec
from eagerflow.keras.layers._saved_parts import map_shapes


def _input_specs(model: Any) -> Any:
    """From its symbolic inputs, or else from its first call, with any batch size."""
    if _core.model_is_wired(model):
        specs = map(TensorSpec.from_tensor, model.inputs, model.input_names)
        return nest.pack_sequence_as(model.input, list(specs))
    shapes = _core.layer_build_shapes(model)
    if shapes is None:
        raise ValueError(
            f"The inputs of the model {model.name!r} are not known. Call it once before exporting "
            "it, or give their TensorSpecs."
        )
    return map_shapes(
        lambda sizes: TensorSpec([None, *sizes[1:]] if len(sizes) else [], model.dtype), shapes
    )


def serving_function(model: Any, input_signature: Any) -> Function:
    """The model's inference, as a function with fixed inputs."""

    def serve(inputs: Any, training: bool = False) -> Any:
        return model(inputs, training=training)

    def serve_several(*inputs: Any) -> Any:
        takes_list = _core.model_is_wired(model)
        return model(list(inputs), training=False) if takes_list else model(*inputs, training=False)

    if input_signature is None:
        input_signature = [_input_specs(model)]

    def as_spec(leaf: Any) -> Any:
        return TensorSpec.from_tensor(leaf) if isinstance(leaf, _core.Tensor) else leaf

    specs = nest.map_structure(as_spec, input_signature)
    is_one = isinstance(specs, list | tuple) and len(specs) == 1
    return Function(serve if is_one else serve_several, specs)


def export(
    self: Any,
    filepath: str | os.PathLike[str],
    format: str = "tf_saved_model",
    verbose: bool | None = None,
    input_signature: Any = None,
    **kwargs: Any,
) -> None:
    """Writes the model's inference, for any batch size, as "tf_saved_model" or "onnx".

    `tf.saved_model.load` gives the first back, with the function `serve` and its signatures.
    `input_signature` is a list with the TensorSpecs of each argument.
    """
    from eagerflow.saved_model import _save

    if kwargs:
        raise NotImplementedError(f"export: the arguments {sorted(kwargs)} are not implemented.")
    _arguments.check_choice("export", ("tf_saved_model", "onnx"), format=format)
    serve = serving_function(self, input_signature).get_concrete_function()
    if format == "onnx":
        _core.export_onnx(os.fspath(filepath), serve._traced)
    else:
        signatures = dict.fromkeys(["serve", _save.DEFAULT_SERVING_SIGNATURE_DEF_KEY], serve)
        _save.save_with_functions(self, filepath, signatures, {"serve": serve})
    if verbose or verbose is None:
        print(f"Saved '{os.fspath(filepath)}': {serve.pretty_printed_signature(verbose=False)}")
