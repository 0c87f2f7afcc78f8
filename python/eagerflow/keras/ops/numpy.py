"""The ops that NumPy also has."""

from eagerflow.keras.ops._arrays import *
from eagerflow.keras.ops._creation import *
from eagerflow.keras.ops._indexing import *
from eagerflow.keras.ops._math import *
from eagerflow.keras.ops._products import *
from eagerflow.keras.ops._reductions import *
