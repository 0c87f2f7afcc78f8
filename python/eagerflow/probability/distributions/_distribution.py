"""The base class of distributions, and the tensors that carry one."""

from __future__ import annotations

import abc
import enum
import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any, TypeVar

from eagerflow import _core, nest
from eagerflow._core import Tensor, TensorShape
from eagerflow._dtype import DType
from eagerflow._module import Module
from eagerflow._names import named
from eagerflow._object import forwarding
from eagerflow._typing import ShapeLike, TensorLike
from eagerflow.dtypes import as_dtype
from eagerflow.keras.layers import Lambda

Kind = TypeVar("Kind", bound="Distribution")


class ReparameterizationType(enum.Enum):
    """Whether gradients flow from a distribution's samples to its parameters."""

    FULLY_REPARAMETERIZED = enum.auto()
    NOT_REPARAMETERIZED = enum.auto()


def _carried_by(value: Any) -> Any:
    return _core.distribution_of(value) if type(value) is Tensor else None


def _as_layer_call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls a function whose arguments include symbolic tensors of a functional model.

    Their distributions exist only while the model runs, so the call becomes a layer.
    """
    leaves = nest.flatten((args, kwargs))
    places = [place for place, leaf in enumerate(leaves) if _is_in_model(leaf)]

    def run(tensors: list[Tensor]) -> Any:
        given = dict(zip(places, tensors, strict=True))
        filled = [given.get(place, leaf) for place, leaf in enumerate(leaves)]
        own_args, own_kwargs = nest.pack_sequence_as((args, kwargs), filled)
        return function(*own_args, **own_kwargs)

    return Lambda(run, autocast=False)([leaves[place] for place in places])


def _is_in_model(value: Any) -> bool:
    """Whether it is a symbolic tensor of a functional model."""
    return type(value) is Tensor and _core.is_model_tensor(value)


def _attribute_of_distribution(tensor: Tensor, name: str) -> Any:
    distribution = None if name.startswith("_") else _carried_by(tensor)
    if distribution is None:
        raise AttributeError(f"'Tensor' object has no attribute {name!r}", name=name, obj=tensor)
    found = getattr(distribution, name)
    if not _is_in_model(tensor):
        return found
    if inspect.ismethod(found):
        return functools.partial(
            _as_layer_call, lambda own, *args, **kwargs: getattr(own, name)(*args, **kwargs), tensor
        )
    if isinstance(found, Tensor):
        return _as_layer_call(operator.attrgetter(name), tensor)
    if isinstance(found, Distribution):
        raise AttributeError(f"In a functional model, read {name!r} inside a Lambda layer.")
    return found


# A DistributionLambda's output is a tensor that also answers for its distribution. This is set
# here because it slows every attribute of a tensor a little, which other programs need not pay.
Tensor.__getattr__ = _attribute_of_distribution  # type: ignore[attr-defined]


class _DistributionClass(abc.ABCMeta):
    def __instancecheck__(cls, instance: Any) -> bool:
        carried = _carried_by(instance)
        return super().__instancecheck__(instance if carried is None else carried)


def kl_divergence(
    distribution_a: Distribution,
    distribution_b: Distribution,
    allow_nan_stats: bool = True,
    name: str | None = None,
) -> Tensor:
    """KL(a || b) for each member of the batch."""
    if _is_in_model(distribution_a) or _is_in_model(distribution_b):
        result: Tensor = _as_layer_call(
            kl_divergence, distribution_a, distribution_b, allow_nan_stats
        )
        return result
    return _core.distribution_divergence(distribution_a, distribution_b, allow_nan_stats)


def _hook(quantity: str) -> Callable[..., Tensor]:
    @forwarding
    def formula(self: Distribution, value: TensorLike | None = None) -> Tensor:
        result = _core.distribution_compute(self, quantity, value)
        if result is None:
            raise NotImplementedError(f"_{quantity} is not implemented for {type(self).__name__}.")
        return result

    return formula


def _function(quantity: str, doc: str) -> Callable[..., Tensor]:
    @forwarding
    def method(self: Distribution, value: TensorLike, name: str | None = None) -> Tensor:
        return _core.distribution_evaluate(self, quantity, value)

    return named(method, quantity, doc)


def _statistic(quantity: str, doc: str) -> Callable[..., Tensor]:
    @forwarding
    def method(self: Distribution, name: str | None = None) -> Tensor:
        return _core.distribution_evaluate(self, quantity)

    return named(method, quantity, doc)


class Distribution(Module, metaclass=_DistributionClass, native="distributions.Distribution"):
    """A batch of probability distributions over events of one shape.

    A sample has the shape `sample_shape + batch_shape + event_shape`. Parameters that are variables
    are read on each use. A subclass passes its `dtype` and `reparameterization_type` to `__init__`,
    and defines hooks such as `_sample_n`, `_log_prob`, `_mean` and `_batch_shape`.
    """

    _reparameterization_type: ReparameterizationType | None = None
    _parameters: dict[str, Any] | None = None

    def __init_subclass__(cls, native: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(native, **kwargs)
        # Parameters are read-only: others hold a distribution and rely on its shapes.
        for name in cls._option_names if native else ():
            if name in vars(cls):
                setattr(cls, name, property(vars(cls)[name].fget))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if self._native_class is Distribution:
            self._initialize_subclass(*args, **kwargs)
        else:
            super().__init__(*args, **kwargs)

    def _initialize_subclass(
        self,
        dtype: Any,
        reparameterization_type: ReparameterizationType,
        validate_args: bool,
        allow_nan_stats: bool,
        parameters: dict[str, Any] | None = None,
        graph_parents: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(validate_args, allow_nan_stats, name or type(self).__name__)
        self._sample_dtype = as_dtype(dtype or "float32")
        self._reparameterization_type = reparameterization_type
        if parameters is not None:
            # It is usually `locals()`.
            ignored = ("self", "__class__", "parameters")
            self._parameters = {key: parameters[key] for key in parameters if key not in ignored}

    @property
    def dtype(self) -> DType:
        """The dtype of samples."""
        return as_dtype(self._sample_dtype)

    @property
    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return dict(_core.get_options(self) if self._parameters is None else self._parameters)

    @property
    def reparameterization_type(self) -> ReparameterizationType:
        """Whether gradients flow from samples to the parameters."""
        if self._reparameterization_type is not None:
            return self._reparameterization_type
        if _core.distribution_is_reparameterized(self):
            return ReparameterizationType.FULLY_REPARAMETERIZED
        return ReparameterizationType.NOT_REPARAMETERIZED

    def copy(self: Kind, **changes: Any) -> Kind:
        """A distribution of the same class, with some arguments changed."""
        return type(self)(**{**self.parameters, **changes})

    @property
    def batch_shape(self) -> TensorShape:
        """The shape of the batch of distributions."""
        return _core.distribution_shape(self, False)

    @property
    def event_shape(self) -> TensorShape:
        """The shape of one draw from one of them."""
        return _core.distribution_shape(self, True)

    def batch_shape_tensor(self, name: str | None = None) -> Tensor:
        """`batch_shape` as a tensor."""
        return _core.distribution_shape_tensor(self, False)

    def event_shape_tensor(self, name: str | None = None) -> Tensor:
        """`event_shape` as a tensor."""
        return _core.distribution_shape_tensor(self, True)

    def is_scalar_batch(self, name: str | None = None) -> Tensor:
        """Whether `batch_shape` is ()."""
        return _core.constant(self.batch_shape.rank == 0)

    def is_scalar_event(self, name: str | None = None) -> Tensor:
        """Whether `event_shape` is ()."""
        return _core.constant(self.event_shape.rank == 0)

    @forwarding
    def _batch_shape(self) -> TensorShape:
        return _core.distribution_shape(self, False, True)

    @forwarding
    def _event_shape(self) -> TensorShape:
        return _core.distribution_shape(self, True, True)

    @forwarding
    def sample(
        self, sample_shape: ShapeLike = (), seed: Any = None, name: str | None = None
    ) -> Tensor:
        """Random draws. `seed` is an op's seed, or two integers that fix the result."""
        return _core.distribution_sample(self, sample_shape, seed)

    @forwarding
    def _sample_n(self, n: Any, seed: Any = None) -> Tensor:
        return _core.distribution_draw(self, n, seed)

    log_prob = _function("log_prob", "The logarithm of the density, or of the mass, at `value`.")
    prob = _function("prob", "The density, or the mass, at `value`.")
    log_cdf = _function("log_cdf", "The logarithm of `cdf`.")
    cdf = _function("cdf", "The probability of `value` or less.")
    log_survival_function = _function("log_survival_function", "The logarithm of 1 - `cdf`.")
    survival_function = _function("survival_function", "The probability of more than `value`.")
    quantile = _function("quantile", "The inverse of `cdf`.")
    mean = _statistic("mean", "The expected value.")
    variance = _statistic("variance", "The variance of each element.")
    stddev = _statistic("stddev", "The standard deviation of each element.")
    mode = _statistic("mode", "The most probable value.")
    entropy = _statistic("entropy", "The entropy, in nats.")
    covariance = _statistic("covariance", "The covariance matrix of a vector's elements.")

    _log_prob, _prob = _hook("log_prob"), _hook("prob")
    _log_cdf, _cdf, _quantile = _hook("log_cdf"), _hook("cdf"), _hook("quantile")
    _log_survival_function = _hook("log_survival_function")
    _survival_function = _hook("survival_function")
    _mean, _variance, _stddev = _hook("mean"), _hook("variance"), _hook("stddev")
    _mode, _entropy, _covariance = _hook("mode"), _hook("entropy"), _hook("covariance")

    def kl_divergence(self, other: Distribution, name: str | None = None) -> Tensor:
        """KL(self || other)."""
        return kl_divergence(self, other, self.allow_nan_stats)

    def cross_entropy(self, other: Distribution, name: str | None = None) -> Tensor:
        """The expectation of `-other.log_prob` under this distribution."""
        return self.entropy() + self.kl_divergence(other)

    def __getstate__(self) -> Any:
        return _core.get_options(self), vars(self), self.dtype.name

    def __setstate__(self, state: Any) -> None:
        _core.set_options(self, state[0])
        vars(self).update(state[1])
        self._sample_dtype = state[2]

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} {self.name!r} batch_shape={self.batch_shape} "
            f"event_shape={self.event_shape} dtype={self.dtype.name}>"
        )
