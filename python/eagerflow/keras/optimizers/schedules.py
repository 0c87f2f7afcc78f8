"""Learning rates that depend on the step."""

from typing import Any

from eagerflow import _core, _object
from eagerflow._object import Stateless, forwarding, resolve
from eagerflow._serialization import serialize


class LearningRateSchedule(Stateless, native="schedules.LearningRateSchedule"):
    """The base class. A subclass defines `__call__(step)`, which runs once for each update."""

    @forwarding
    def __call__(self, step: Any) -> Any:
        """The learning rate after `step` updates."""
        return _core.schedule_rates_at(self, step)


class ExponentialDecay(LearningRateSchedule, native="schedules.ExponentialDecay"):
    """`initial_learning_rate * decay_rate ** (step / decay_steps)`."""


class InverseTimeDecay(LearningRateSchedule, native="schedules.InverseTimeDecay"):
    """`initial_learning_rate / (1 + decay_rate * step / decay_steps)`."""


class PiecewiseConstantDecay(LearningRateSchedule, native="schedules.PiecewiseConstantDecay"):
    """`values[i]` up to and including the step `boundaries[i]`, and then the last value."""


class PolynomialDecay(LearningRateSchedule, native="schedules.PolynomialDecay"):
    """Falls to `end_learning_rate` over `decay_steps`, along a power of the steps left."""


class CosineDecay(LearningRateSchedule, native="schedules.CosineDecay"):
    """Falls along half a cosine over `decay_steps`, after an optional linear warm-up."""


class CosineDecayRestarts(LearningRateSchedule, native="schedules.CosineDecayRestarts"):
    """Cosine decays, each `t_mul` times as long and `m_mul` times as high as the last."""


deserialize = _object.deserializer(lambda config: resolve(LearningRateSchedule, config))


__all__ = [
    "CosineDecay",
    "CosineDecayRestarts",
    "ExponentialDecay",
    "InverseTimeDecay",
    "LearningRateSchedule",
    "PiecewiseConstantDecay",
    "PolynomialDecay",
    "deserialize",
    "serialize",
]
