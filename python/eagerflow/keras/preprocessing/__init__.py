"""Keras 2's tools for preparing images, text and sequences."""

from eagerflow.keras.preprocessing import image, sequence, text
from eagerflow.keras.utils._folders import image_dataset_from_directory, text_dataset_from_directory
from eagerflow.keras.utils._timeseries import timeseries_dataset_from_array

__all__ = [
    "image",
    "image_dataset_from_directory",
    "sequence",
    "text",
    "text_dataset_from_directory",
    "timeseries_dataset_from_array",
]
