"""Normalisation layers."""

from typing import Any

from eagerflow.keras.layers._layer import Layer


class BatchNormalization(Layer, native="layers.BatchNormalization"):
    """Normalises each channel of `axis`.

    While it trains and is trainable it uses the batch's statistics, and otherwise their moving
    averages.
    """

    _unimplemented_options = {
        "renorm": False,
        "renorm_clipping": None,
        "renorm_momentum": 0.99,
        "virtual_batch_size": None,
        "adjustment": None,
    }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Keras 2's configs have the axis in a list.
        if isinstance(kwargs.get("axis"), list | tuple) and len(kwargs["axis"]) == 1:
            kwargs["axis"] = kwargs["axis"][0]
        super().__init__(*args, **kwargs)


class LayerNormalization(Layer, native="layers.LayerNormalization"):
    """Normalises each example over `axis`, then scales and shifts it."""

    _unimplemented_options = {"rms_scaling": False}


class GroupNormalization(Layer, native="layers.GroupNormalization"):
    """Normalises each of `groups` groups of an example's channels, over all positions."""


class UnitNormalization(Layer, native="layers.UnitNormalization"):
    """Scales its input to a Euclidean norm of 1 over `axis`."""


class RMSNormalization(Layer, native="layers.RMSNormalization"):
    """Divides by the root mean square over `axis`, and multiplies by a learned scale."""
