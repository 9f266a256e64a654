"""φ and its gradient for one cell, inside kernels. Pass a `Generator`'s `kind` and `parameter`."""

from infometer.compiled import inner
from infometer.divergences import generators
from infometer.divergences.generators import BINOMIAL, BURG, ENTROPY, EXPONENTIAL, SQUARE

_square_phi, _square_gradient = inner(generators.square_phi), inner(generators.square_gradient)
_entropy_phi, _entropy_gradient = inner(generators.entropy_phi), inner(generators.entropy_gradient)
_burg_phi, _burg_gradient = inner(generators.burg_phi), inner(generators.burg_gradient)
_binomial_phi, _binomial_gradient = inner(generators.binomial_phi), inner(generators.binomial_gradient)
_beta_phi, _beta_gradient = inner(generators.beta_phi), inner(generators.beta_gradient)
_exponential = inner(generators.exponential_phi)


@inner
def phi_of(kind: int, x: float, parameter: float) -> float:
    if kind == SQUARE:
        return _square_phi(x, parameter)
    if kind == ENTROPY:
        return _entropy_phi(x, parameter)
    if kind == BURG:
        return _burg_phi(x, parameter)
    if kind == BINOMIAL:
        return _binomial_phi(x, parameter)
    if kind == EXPONENTIAL:
        return _exponential(x, parameter)
    return _beta_phi(x, parameter)


@inner
def gradient_of(kind: int, x: float, parameter: float) -> float:
    if kind == SQUARE:
        return _square_gradient(x, parameter)
    if kind == ENTROPY:
        return _entropy_gradient(x, parameter)
    if kind == BURG:
        return _burg_gradient(x, parameter)
    if kind == BINOMIAL:
        return _binomial_gradient(x, parameter)
    if kind == EXPONENTIAL:
        return _exponential(x, parameter)
    return _beta_gradient(x, parameter)
