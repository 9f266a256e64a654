"""Bregman divergences as their generators: d(x, y) = φ(x) − φ(y) − ⟨∇φ(y), x − y⟩.

The functions of one cell take the member's parameter second. They run on NumPy arrays, and on
scalars inside kernels (see `generator_cells`).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from infometer.divergences.domains import NOT_NEGATIVE, POSITIVE, REAL, Domain
from infometer.divergences.parameters import ANY_ORDER, TRIALS, cholesky_factor, refuse_unused
from infometer.errors import InputError, unknown_name

Elementwise = Callable[[Any], Any]

CUSTOM, SQUARE, ENTROPY, BURG, BINOMIAL, EXPONENTIAL, BETA = range(-1, 6)
_SMALLEST = 5e-324


def square_phi(x: Any, _: float) -> Any:
    return x * x


def square_gradient(x: Any, _: float) -> Any:
    return 2.0 * x


def entropy_phi(x: Any, _: float) -> Any:
    return x * np.log(np.maximum(x, _SMALLEST)) - x


def entropy_gradient(x: Any, _: float) -> Any:
    return np.log(x)


def burg_phi(x: Any, _: float) -> Any:
    return -np.log(x)


def burg_gradient(x: Any, _: float) -> Any:
    return -1.0 / x


def binomial_phi(x: Any, trials: float) -> Any:
    rest = trials - x
    return x * np.log(np.maximum(x / trials, _SMALLEST)) + rest * np.log(np.maximum(rest / trials, _SMALLEST))


def binomial_gradient(x: Any, trials: float) -> Any:
    return np.log(x / (trials - x))


def exponential_phi(x: Any, _: float) -> Any:
    return np.exp(x)


def beta_phi(x: Any, order: float) -> Any:
    # (x^β − βx + β − 1) / (β(β − 1)), arranged to stay exact near whichever of β = 0 and β = 1 is closer.
    if order < 0.5:
        return (np.expm1(order * np.log(x)) / order - x + 1.0) / (order - 1.0)
    return (x * np.expm1((order - 1.0) * np.log(np.maximum(x, _SMALLEST))) / (order - 1.0) - x + 1.0) / order


def beta_gradient(x: Any, order: float) -> Any:
    return np.expm1((order - 1.0) * np.log(x)) / (order - 1.0)


def _beta_inverse(slope: Any, order: float) -> Any:
    return np.exp(np.log1p(np.maximum((order - 1.0) * slope, -1.0)) / (order - 1.0))


_CELL_FUNCTIONS: dict[int, tuple[Callable[[Any, float], Any], ...]] = {
    SQUARE: (square_phi, square_gradient, lambda slope, _: slope / 2),
    ENTROPY: (entropy_phi, entropy_gradient, exponential_phi),
    BURG: (burg_phi, burg_gradient, burg_gradient),
    BINOMIAL: (binomial_phi, binomial_gradient, lambda slope, trials: trials / (1 + np.exp(-slope))),
    EXPONENTIAL: (exponential_phi, exponential_phi, entropy_gradient),
    BETA: (beta_phi, beta_gradient, _beta_inverse),
}


@dataclass(frozen=True, eq=False)
class Generator:
    """A strictly convex φ. On the edge of the domain `gradient` may be infinite; `phi` is finite there."""

    name: str
    phi: Elementwise
    gradient: Elementwise
    inverse_gradient: Elementwise | None
    domain: Domain
    family: str | None = None
    """The exponential family whose log-density is −d(x, mean), up to a scale."""
    sums_to_one: bool = False
    linear_map: np.ndarray | None = None
    """If set, the functions above apply to `rows @ linear_map` (see `mapped`)."""
    kind: int = CUSTOM
    """With `parameter`, what `generator_cells.phi_of` and `gradient_of` take. Kernels cannot run `CUSTOM`."""
    parameter: float = 0.0

    def outside(self, values: np.ndarray) -> np.ndarray:
        """True for each entry that is not in the domain, which `domain.words` describes."""
        return self.domain.outside(values)

    def mapped(self, rows: Any) -> Any:
        """Rows in the coordinates to which `phi` and `gradient` apply."""
        if self.linear_map is None:
            return rows
        if rows.shape[-1] != len(self.linear_map):
            size = len(self.linear_map)
            raise InputError(f"The matrix is {size} × {size}, but a row has {rows.shape[-1]} cells. They must agree.")
        return rows @ self.linear_map

    def total(self, rows: Any) -> Any:
        """φ of each row. A user's `phi` may already have summed over the last axis."""
        values = self.phi(rows)
        shape = tuple(np.shape(values))
        if shape == tuple(rows.shape):
            return values.sum(-1)
        if shape == tuple(rows.shape[:-1]):
            return values
        raise InputError(
            f"phi turned shape {tuple(rows.shape)} into {shape}. "
            "It must give one value for each entry, or sum over the last axis only (axis=-1)."
        )


class Bregman(Generator):
    """The Bregman divergence of your own generator.

    Parameters
    ----------
    phi
        A strictly convex function of an array: elementwise, or summed over the last axis.
    gradient
        Its derivative, with the shape of its argument.
    inverse_gradient
        The inverse of `gradient`, which left centroids and projections need.
    domain
        The lowest and highest value allowed. `phi` must be finite at any end that the data reach.
    name
        What results call it.
    """

    def __init__(
        self,
        phi: Elementwise,
        gradient: Elementwise,
        inverse_gradient: Elementwise | None = None,
        *,
        domain: tuple[float, float] = (-np.inf, np.inf),
        name: str = "bregman",
    ) -> None:
        if not (callable(phi) and callable(gradient) and (inverse_gradient is None or callable(inverse_gradient))):
            raise InputError("phi, gradient and inverse_gradient must be functions of an array.")
        try:
            low, high = map(float, domain)
        except (TypeError, ValueError):
            low = high = np.nan
        if not low < high:
            raise InputError(f"domain must be a pair (lowest, highest), not {domain!r}.")
        super().__init__(name, phi, gradient, inverse_gradient, Domain(low, high))


def _quietly(kind: int, which: int, parameter: float, values: Any) -> Any:
    with np.errstate(divide="ignore", over="ignore"):
        return _CELL_FUNCTIONS[kind][which](values, parameter)


def _member(name: str, kind: int, domain: Domain, family: str | None, parameter: float = 0.0) -> Generator:
    phi, gradient, inverse = (partial(_quietly, kind, which, parameter) for which in range(3))
    return Generator(name, phi, gradient, inverse, domain, family, kind=kind, parameter=parameter)


_PLAIN = {
    member.name: member
    for member in (
        _member("squared_euclidean", SQUARE, REAL, "Gaussian"),
        replace(_member("kullback_leibler", ENTROPY, NOT_NEGATIVE, "multinomial"), sums_to_one=True),
        _member("generalized_i", ENTROPY, NOT_NEGATIVE, "Poisson"),
        _member("itakura_saito", BURG, POSITIVE, "gamma"),
        _member("logistic", BINOMIAL, Domain(0.0, 1.0), "Bernoulli", 1.0),
        _member("exponential_generator", EXPONENTIAL, REAL, None),
    )
}


def _binomial(trials: Any) -> Generator:
    count = TRIALS.checked(trials, "binomial")
    return _member("binomial", BINOMIAL, Domain(0.0, count), "binomial", count)


def _beta(order: Any) -> Generator:
    beta = ANY_ORDER.checked(order, "beta_divergence")
    if beta in (0, 1):
        return replace(_PLAIN["generalized_i" if beta else "itakura_saito"], name="beta_divergence", parameter=beta)
    domain = NOT_NEGATIVE if beta > 0 else POSITIVE
    return _member("beta_divergence", BETA, domain, None if 1 < beta < 2 else "Tweedie", beta)


def _mahalanobis(matrix: Any) -> Generator:
    return replace(_PLAIN["squared_euclidean"], name="mahalanobis_squared", linear_map=cholesky_factor(matrix))


_PARAMETRIC = {
    "binomial": ("trials", _binomial),
    "beta_divergence": ("order", _beta),
    "mahalanobis_squared": ("matrix", _mahalanobis),
}
NAMES = (*_PLAIN, *_PARAMETRIC)
SHORT_NAMES = {
    "kl": "kullback_leibler",
    "sqeuclidean": "squared_euclidean",
    "generalised_i": "generalized_i",
    "beta": "beta_divergence",
}


def generator_for(divergence: str | Generator, **parameters: Any) -> Generator:
    """The generator of that name. `binomial` takes `trials`, `beta` `order`, `mahalanobis_squared` `matrix`."""
    given = {name: value for name, value in parameters.items() if value is not None}
    if isinstance(divergence, Generator):
        refuse_unused(given, (), divergence.name)
        return divergence
    name = SHORT_NAMES.get(str(divergence), str(divergence))
    if name in _PLAIN:
        refuse_unused(given, (), name)
        return _PLAIN[name]
    if name not in _PARAMETRIC:
        raise unknown_name("Bregman divergence", divergence, NAMES)
    parameter, build = _PARAMETRIC[name]
    refuse_unused(given, (parameter,), name)
    return build(given.get(parameter))
