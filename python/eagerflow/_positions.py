"""Where Keras 3 or TFP has a constructor's arguments, if the C++ options list them elsewhere."""

_POOLING = [f"{kind}Pooling{rank}D" for kind in ("Average", "Max") for rank in (1, 2, 3)]
_VARIATIONAL_CONVOLUTIONS = [
    f"Conv{rank}D{kind}" for kind in ("Flipout", "Reparameterization") for rank in (1, 2, 3)
]
_VARIATIONAL_DENSE = ("DenseFlipout", "DenseLocalReparameterization", "DenseReparameterization")

#: For a built-in class: options, implemented or not, and the position of each.
POSITIONS: dict[str, dict[str, int]] = {
    **{f"layers.{name}": {"name": 4} for name in _POOLING},
    **{f"layers.{name}": {"activity_regularizer": 7} for name in _VARIATIONAL_CONVOLUTIONS},
    **{
        f"layers.{name}": {"activity_regularizer": 2, "trainable": 3} for name in _VARIATIONAL_DENSE
    },
    "distributions.Gamma": {"force_probs_to_zero_outside_support": 5},
    "layers.DenseVariational": {"activity_regularizer": 7},
    "layers.VariableLayer": {"dtype": 1},
    "layers.BatchNormalization": {"renorm": 13, "renorm_clipping": 14, "renorm_momentum": 15},
    "layers.CategoryEncoding": {"sparse": 2},
    "layers.Conv3DTranspose": {"data_format": 4},
    "layers.Dense": {"lora_rank": 10, "lora_alpha": 11, "quantization_config": 12},
    "layers.Discretization": {"sparse": 4, "dtype": 5, "name": 6},
    "layers.EinsumDense": {
        "lora_rank": 10,
        "lora_alpha": 11,
        "quantization_config": 12,
        "activity_regularizer": 13,
    },
    "layers.GRU": {"seed": 16, "reset_after": 22},
    "layers.GRUCell": {"activity_regularizer": 17},
    "layers.Hashing": {"salt": 2, "sparse": 4},
    "layers.IntegerLookup": {
        "vocabulary_dtype": 5,
        "sparse": 9,
        "oov_method": 11,
        "salt": 12,
        "name": 13,
    },
    "layers.LSTMCell": {"activity_regularizer": 17},
    "layers.RandomCrop": {"name": 4},
    "layers.SimpleRNN": {"seed": 20},
    "layers.SimpleRNNCell": {"activity_regularizer": 15},
    "layers.SpatialDropout1D": {"name": 2, "dtype": 3},
    "layers.SpatialDropout2D": {"name": 3, "dtype": 4},
    "layers.SpatialDropout3D": {"name": 3, "dtype": 4},
    "layers.StringLookup": {"sparse": 9, "encoding": 10, "name": 11, "salt": 12},
    "layers.TextVectorization": {"sparse": 9, "encoding": 11, "name": 12},
    "losses.Dice": {"axis": 2},
    "losses.SparseCategoricalCrossentropy": {"reduction": 2},
    "losses.Tversky": {"axis": 4},
    "metrics.AUC": {"name": 3, "dtype": 4},
}
