"""Keywords that are other names for options, or that mean nothing at all."""

#: For a built-in class and those derived from it: each old keyword, and today's.
KEYWORDS: dict[str, dict[str, str]] = {
    "callbacks.ReduceLROnPlateau": {"epsilon": "min_delta"},
    "layers.CategoryEncoding": {"max_tokens": "num_tokens"},
    "layers.Discretization": {"bins": "bin_boundaries"},
    "layers.InputLayer": {"input_shape": "shape"},
    "layers.LeakyReLU": {"alpha": "negative_slope"},
    "optimizers.Optimizer": {"lr": "learning_rate"},
    "regularizers.L1": {"l": "l1"},
    "regularizers.L2": {"l": "l2"},
}

_KERNEL = ("kernel_initializer", "kernel_regularizer", "kernel_constraint")
_AUGMENTATIONS = ("Brightness", "Contrast", "Crop", "Flip", "Rotation", "Translation", "Zoom")

#: For a built-in class: keywords that Keras takes, and that change no result there either.
WITHOUT_EFFECT: dict[str, tuple[str, ...]] = {
    **{f"layers.DepthwiseConv{rank}D": _KERNEL for rank in (1, 2)},
    **{f"layers.SeparableConv{rank}D": _KERNEL for rank in (1, 2)},
    **{f"layers.SpatialDropout{rank}D": ("noise_shape",) for rank in (1, 2, 3)},
    **{f"layers.Random{kind}": ("rng_type",) for kind in _AUGMENTATIONS},
    "callbacks.BackupAndRestore": ("double_checkpoint",),
    "layers.BatchNormalization": ("fused",),
    "layers.MultiHeadAttention": ("flash_attention",),
}
