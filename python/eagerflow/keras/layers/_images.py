"""Layers that resize, crop and randomly alter an image or a batch of them.

The random ones act unless they are called with `training=False`, as `evaluate` and `predict` do.
A factor is a pair, which is the range of the draws, or one number f, for -f to f.
"""

from eagerflow.keras.layers._layer import Layer


class Resizing(Layer, native="layers.Resizing"):
    """Resizes images to `height` and `width`."""


class CenterCrop(Layer, native="layers.CenterCrop"):
    """The middle of each image. One that is too small is enlarged."""


class RandomCrop(Layer, native="layers.RandomCrop"):
    """Crops a batch at a random place; at inference, in the middle."""


class RandomFlip(Layer, native="layers.RandomFlip"):
    """Flips half of the images: "horizontal", "vertical" or "horizontal_and_vertical"."""


class RandomRotation(Layer, native="layers.RandomRotation"):
    """Turns each image anticlockwise by a share `factor` of a whole turn."""


class RandomZoom(Layer, native="layers.RandomZoom"):
    """Zooms out of each image by a positive factor, and into it by a negative one."""


class RandomTranslation(Layer, native="layers.RandomTranslation"):
    """Moves each image down and to the right, by shares of its sizes."""


class RandomContrast(Layer, native="layers.RandomContrast"):
    """Scales each channel's distances from its mean by `1 - factor` to `1 + factor`."""


class RandomBrightness(Layer, native="layers.RandomBrightness"):
    """Adds a share `factor` of `value_range` to each image."""
