"""Keras 2's tools for preparing text and sequences."""

from eagerflow.keras.preprocessing import sequence, text
from eagerflow.keras.utils._timeseries import timeseries_dataset_from_array

__all__ = ["sequence", "text", "timeseries_dataset_from_array"]
