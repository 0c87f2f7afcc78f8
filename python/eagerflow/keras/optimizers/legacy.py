"""The same optimizers, under Keras 2's name for its older ones."""

from eagerflow.keras.optimizers._built_in import (SGD, Adam, Adamax, Nadam, RMSprop, Adagrad, Adadelta, Lion, AdamW)
from eagerflow.keras.optimizers._optimizer import Optimizer


__all__ = ["Adadelta", "Adagrad", "Adam", "AdamW", "Adamax", "Lion", "Nadam", "Optimizer", "RMSprop", "SGD", ]
