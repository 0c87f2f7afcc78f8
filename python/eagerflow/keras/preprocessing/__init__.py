"""Keras 2's tools for preparing text and sequences."""

from eagerflow.keras.preprocessing import sequence, text

__all__ = ["sequence", "text"]
