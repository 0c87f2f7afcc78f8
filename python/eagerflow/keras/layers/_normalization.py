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
        # It only chooses between implementations.
        kwargs.pop("fused", None)
        super().__init__(*args, **kwargs)


class LayerNormalization(Layer, native="layers.LayerNormalization"):
    """Normalises each example over `axis`, then scales and shifts it."""

    _unimplemented_options = {"rms_scaling": False}
