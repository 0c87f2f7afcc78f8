"""What Keras 2 calls by another name, with no difference in meaning."""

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
