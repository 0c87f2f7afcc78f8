"""Small, well-known datasets, as NumPy arrays."""

from eagerflow.keras.datasets import fashion_mnist, mnist

__all__ = ["fashion_mnist", "mnist"]
