"""Keras: layers, models, and what trains them."""

from eagerflow.keras import (
    activations,
    backend,
    constraints,
    datasets,
    initializers,
    layers,
    models,
    regularizers,
)
from eagerflow.keras.layers import Input, InputSpec, Layer
from eagerflow.keras.models import Model, Sequential
from eagerflow.version import KERAS_VERSION as __version__
