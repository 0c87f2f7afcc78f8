"""The built-in optimizers."""

from eagerflow.keras.optimizers._optimizer import Optimizer


class SGD(Optimizer, native="optimizers.SGD"):
    """Gradient descent, with or without momentum."""


class Adam(Optimizer, native="optimizers.Adam"):
    """Steps by a running mean of the gradients over the root of that of their squares."""

    _unimplemented_options = {"adaptive_epsilon": False}


class Adamax(Optimizer, native="optimizers.Adamax"):
    """Adam with a decaying maximum in place of the root mean square."""


class Nadam(Optimizer, native="optimizers.Nadam"):
    """Adam with Nesterov momentum."""


class RMSprop(Optimizer, native="optimizers.RMSprop"):
    """Divides each gradient by its running root mean square."""


class Adagrad(Optimizer, native="optimizers.Adagrad"):
    """Divides each gradient by the root of the sum of all its squares so far."""


class Adadelta(Optimizer, native="optimizers.Adadelta"):
    """Scales each gradient by the running size of updates over that of gradients."""


class Lion(Optimizer, native="optimizers.Lion"):
    """Steps by the sign of a running mean of the gradients."""


class Ftrl(Optimizer, native="optimizers.Ftrl"):
    """Follow the regularised leader. Its L1 term makes weights exactly zero."""


class Lamb(Optimizer, native="optimizers.Lamb"):
    """Adam, with each variable's step scaled to the norm of that variable."""


class AdamW(Adam, native="optimizers.AdamW"):
    """Adam with weight decay."""
