"""Keras: layers, models, and what trains them."""

from eagerflow import _namespace
from eagerflow.keras import (
    activations,
    backend,
    callbacks,
    constraints,
    datasets,
    initializers,
    layers,
    losses,
    metrics,
    mixed_precision,
    models,
    ops,
    optimizers,
    random,
    regularizers,
    saving,
)
from eagerflow.keras.initializers import Initializer
from eagerflow.keras.layers import Input, InputSpec, Layer
from eagerflow.keras.losses import Loss
from eagerflow.keras.metrics import Metric
from eagerflow.keras.models import Model, Sequential
from eagerflow.keras.optimizers import Optimizer
from eagerflow.keras.regularizers import Regularizer
from eagerflow.version import KERAS_VERSION as __version__

# A plain `import eagerflow.keras` does not pass through the loader, which would do this.
_namespace.add_getters()
