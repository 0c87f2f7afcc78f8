"""The default posteriors and priors of variational layers."""

from collections.abc import Callable
from typing import Any

from eagerflow import _core, _serialization
from eagerflow._core import Variable
from eagerflow._object import Stateless
from eagerflow._typing import DTypeLike, ShapeLike
from eagerflow.probability.distributions import Distribution

__all__ = [
    "default_loc_scale_fn",
    "default_mean_field_normal_fn",
    "default_multivariate_normal_fn",
]


@_serialization.builtin
class default_mean_field_normal_fn(Stateless, native="probability.MeanField"):  # noqa: N801
    """A `posterior_fn`: an independent normal for each element, or with `is_singular` a point.

    The initializers default to normals with a deviation of 0.1 and means of 0 and -3. The scale is
    the softplus of the untransformed one.
    """

    _gives_parameters = False

    def __call__(
        self,
        dtype: DTypeLike,
        shape: ShapeLike,
        name: str,
        trainable: bool,
        add_variable_fn: Callable[..., Variable],
    ) -> Any:
        """Makes the variables for one weight."""
        return _core.mean_field(
            self, self._gives_parameters, dtype, shape, name, trainable, add_variable_fn
        )


@_serialization.builtin
class default_loc_scale_fn(default_mean_field_normal_fn):  # noqa: N801
    """Like `default_mean_field_normal_fn`, but a call gives the location and the scale."""

    _gives_parameters = True


def default_multivariate_normal_fn(
    dtype: DTypeLike,
    shape: ShapeLike,
    name: str,
    trainable: bool,
    add_variable_fn: Callable[..., Variable],
) -> Distribution:
    """A `prior_fn`: an independent standard normal for each element."""
    prior: Distribution = _core.standard_normal_prior(shape, dtype)
    return prior
