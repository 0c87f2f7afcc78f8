"""Keras 2's tools for loading and augmenting images."""

from eagerflow.keras.preprocessing._image_batches import Iterator
from eagerflow.keras.preprocessing._image_generator import ImageDataGenerator
from eagerflow.keras.utils._images import array_to_img, img_to_array, load_img, save_img

__all__ = [
    "ImageDataGenerator",
    "Iterator",
    "array_to_img",
    "img_to_array",
    "load_img",
    "save_img",
]
