"""The ops that NumPy also has."""

from eagerflow.keras.ops._arrays import *
from eagerflow.keras.ops._math import *
