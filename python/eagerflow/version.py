"""The versions of the libraries whose APIs Eagerflow follows."""

VERSION = "2.21.0"
KERAS_VERSION = "3.16.0"
PROBABILITY_VERSION = "0.25.0"

__all__ = ["KERAS_VERSION", "PROBABILITY_VERSION", "VERSION"]
