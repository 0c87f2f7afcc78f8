"""Keras's spellings of the ops. Operands of different dtypes are promoted to a common one."""

from eagerflow.keras.ops import image, linalg, nn, numpy
from eagerflow.keras.ops._arrays import *
from eagerflow.keras.ops._control import *
from eagerflow.keras.ops._creation import *
from eagerflow.keras.ops._indexing import *
from eagerflow.keras.ops._math import *
from eagerflow.keras.ops._products import *
from eagerflow.keras.ops._promotion import convert_to_numpy as convert_to_numpy
from eagerflow.keras.ops._promotion import convert_to_tensor as convert_to_tensor
from eagerflow.keras.ops._reductions import *
from eagerflow.keras.ops.linalg import *
from eagerflow.keras.ops.nn import *
