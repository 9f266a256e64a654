"""The measures that take a parameter: which terms and formula serve each value of it."""

from dataclasses import replace
from math import factorial, inf
from typing import Any

from infometer.divergences import terms
from infometer.divergences.domains import Domain
from infometer.divergences.elementwise import exp, expm1, log, log1p, log_ratio, maximum, polynomial, power, sqrt, where
from infometer.divergences.records import Form, Kind, Split, Term, Total, itself
from infometer.divergences.terms import everywhere, i_divergence, x_log_x

_SERIES_BELOW, _SERIES_LENGTH = 0.1, 10
# Totals beyond this, or below its inverse, are near the ends of single precision.
_LARGE = 1e30

KL_FORM = Form((terms.I_DIVERGENCE,), surplus=1.0)


def _series(x: Any, order: Any) -> Any:
    """Σ xᵏ (1 + a + … + aᵏ⁻²) / k! from k = 2, the expansion of `_power_gap`."""
    coefficients, powers = [], 1.0
    for k in range(2, 2 + _SERIES_LENGTH):
        coefficients.append(powers / factorial(k))
        powers = powers * order + 1.0
    return x * x * polynomial(x, coefficients)


def _scaled(size: Any, log_scale: Any) -> Any:
    scale = exp(log_scale)
    return where((size == 0) & (scale == inf), 0.0, size * scale)


def _power_gap(x: Any, order: Any, log_scale: Any, low_order: bool) -> Any:
    """e^log_scale · (eᵃˣ − 1 − a(eˣ − 1)) / (a(a − 1)), exact near x = 0 and near a = 0 (`low_order`) or 1."""
    close = abs(x) * maximum(abs(order), 1.0) < _SERIES_BELOW
    peak = where(close, 0.0, maximum(maximum(order * x, x), 0.0))

    def rise(start: Any, step: Any) -> Any:
        size = exp(start + maximum(step, 0.0) - peak) * expm1(-abs(step))
        return where(step > 0, -size, size)

    if low_order:
        far = (rise(0.0, order * x) / order - rise(0.0, x)) / (order - 1)
    else:
        far = (rise(x, (order - 1) * x) / (order - 1) - rise(0.0, x)) / order
    return _scaled(where(close, _series(where(close, x, 0.0), order), far), log_scale + peak)


def _range_of(order: float) -> str:
    return "negative" if order < 0 else "low" if order < 0.5 else "middle" if order < 1 else "high"


def _alpha_term(order: float) -> Term:
    if order in (0, 1):
        return terms.I_DIVERGENCE if order else terms.REVERSE_I_DIVERGENCE
    return Term(
        f"alpha_{_range_of(order)}",
        lambda p, q, a: _power_gap(log_ratio(p, q), a, log(q), order < 0.5),
        p_zero=(lambda q, a: q / a) if order > 0 else inf,
        q_zero=(lambda p, a: p / (1 - a)) if order < 1 else inf,
        plain=lambda p, q, a: (power(p, a) * power(q, 1 - a) - a * p + (a - 1) * q) / (a * (a - 1)),
        split=Split(lambda p, a: p / (1 - a), lambda q, a: q / a, power, lambda q, a: power(q, 1 - a) / (a * (a - 1))),
        parameter=order,
    )


def _beta_term(order: float) -> Term:
    if order in (0, 1):
        return terms.I_DIVERGENCE if order else terms.ITAKURA_SAITO

    def of_p(p: Any, b: Any) -> Any:
        return power(p, b) / (b * (b - 1))

    def of_q(q: Any, b: Any) -> Any:
        return power(q, b) / b

    return Term(
        f"beta_{_range_of(order)}",
        lambda p, q, b: _power_gap(log_ratio(p, q), b, b * log(q), order < 0.5),
        p_zero=of_q if order > 0 else inf,
        q_zero=of_p if order > 1 else inf,
        plain=lambda p, q, b: of_p(p, b) + of_q(q, b) - p * power(q, b - 1) / (b - 1),
        split=Split(of_p, of_q, itself, lambda q, b: power(q, b - 1) / (1 - b)),
        parameter=order,
    )


def alpha(order: float) -> dict[str, Any]:
    return {"form": Form((_alpha_term(order),)), "symmetric": order == 0.5}


def beta(order: float) -> dict[str, Any]:
    return {"form": Form((_beta_term(order),)), "symmetric": order == 2}


_Q_OUTSIDE_P = Term("q_outside_p", lambda p, q, _: 0 * q, p_zero=itself, q_zero=0.0)
_Q_INSIDE_P = Term("q_inside_p", lambda p, q, _: q, p_zero=0.0, q_zero=0.0)
_LARGEST_LOG_RATIO = Term("largest_log_ratio", lambda p, q, _: maximum(log_ratio(p, q), 0.0), 0.0, inf, total=Total.MAX)


def minus_log(share: Any, rest: Any) -> Any:
    """−ln(share), given also rest = 1 − share, which has more digits when it is small."""
    small = rest < 0.5
    return where(small, -log1p(-where(small, rest, 0.0)), -log(share))


def _renyi_form(order: float) -> Form:
    if order == 0:
        return Form((_Q_INSIDE_P, _Q_OUTSIDE_P), minus_log)
    if order == 1:
        return KL_FORM
    if order == inf:
        return Form((_LARGEST_LOG_RATIO,))
    in_logs = Term(
        f"log_renyi_{_range_of(order)}",
        lambda p, q, a: log(p) + (a - 1) * log_ratio(p, q),
        p_zero=-inf,
        q_zero=-inf if order < 1 else inf,
        total=Total.LOG_SUM_EXP,
        parameter=order,
    )
    factor = order * (order - 1)
    return Form(
        (_alpha_term(order),),
        lambda total: log1p(factor * total) / (order - 1),
        doubtful=lambda total: (factor * total < -0.99) | (factor * total > _LARGE),
        fallback=Form((in_logs,), lambda total: total / (order - 1)),
    )


def _of_order(order: float, form: Form) -> dict[str, Any]:
    return {"form": form, "symmetric": order == 0.5, "kind": Kind.DIVERGENCE if order else Kind.DISSIMILARITY}


def renyi(order: float) -> dict[str, Any]:
    return _of_order(order, _renyi_form(order))


def tsallis(order: float) -> dict[str, Any]:
    if order == 0:
        return _of_order(order, Form((_Q_OUTSIDE_P,)))
    if order == inf:
        return _of_order(order, Form((_LARGEST_LOG_RATIO,), lambda total: where(total > 0, inf, total)))
    return _of_order(order, Form((_alpha_term(order),), lambda total: order * total))


def minkowski(order: float) -> dict[str, Any]:
    named = {1: Form((terms.GAP,)), inf: Form((terms.LARGEST_GAP,))}
    if order in named:
        return {"form": named[order]}

    def powered(p: Any, q: Any, r: Any) -> Any:
        return where(p == q, 0.0, power(where(p == q, 1.0, abs(p - q)), r))

    in_logs = everywhere("log_powered_gap", lambda p, q, r: r * log(abs(p - q)), total=Total.LOG_SUM_EXP)
    form = Form(
        (terms.SQUARED_GAP if order == 2 else everywhere("powered_gap", powered, parameter=order),),
        sqrt if order == 2 else lambda total: power(total, 1 / order),
        doubtful=lambda total: (total < 1 / _LARGE) | (total > _LARGE),
        fallback=Form((replace(in_logs, parameter=order),), lambda total: exp(total / order)),
    )
    return {"form": form, "kind": Kind.METRIC if order >= 1 else Kind.DIVERGENCE}


def _one_outcome(p: Any, q: Any, gap: Any) -> Any:
    edge = (p == 0) | (q == 0)
    inside = i_divergence(where(edge, 1.0, p), where(edge, 1.0, q), gap)
    return where(p == 0, q, where(q == 0, inf, inside))


def binomial(trials: float) -> dict[str, Any]:
    term = everywhere(
        "binomial",
        lambda p, q, n: _one_outcome(p, q, p - q) + _one_outcome(n - p, n - q, q - p),
        split=Split(
            lambda p, n: x_log_x(p) + x_log_x(n - p),
            lambda q, n: -n * log(n - q),
            itself,
            lambda q, n: log((n - q) / q),
        ),
        parameter=trials,
    )
    return {"form": Form((replace(term, q_zero=inf),)), "domain": Domain(0.0, trials)}


def _exponential(p: Any, q: Any, _: Any) -> Any:
    x = p - q
    close = abs(x) < _SERIES_BELOW
    peak = where(close, 0.0, maximum(x, 0.0))
    far = exp(x - peak) - (1 + x) * exp(-peak)
    return _scaled(where(close, _series(where(close, x, 0.0), 0.0), far), where(peak > 0, p, q))


EXPONENTIAL = everywhere(
    "exponential",
    _exponential,
    plain=lambda p, q, _: exp(p) - exp(q) - (p - q) * exp(q),
    split=Split(lambda p, _: exp(p), lambda q, _: (q - 1) * exp(q), itself, lambda q, _: -exp(q)),
)
