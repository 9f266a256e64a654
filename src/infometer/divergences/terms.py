"""The per-cell terms that measures share. Each takes p, q and a parameter, which most ignore."""

from dataclasses import replace
from math import inf
from math import log as ln
from typing import Any

from infometer.divergences.elementwise import log, log1p, log_ratio, maximum, minimum, polynomial, sqrt, where
from infometer.divergences.records import Cell, Holds, Part, Split, Term, Total, itself

LN2 = ln(2)
_SMALLEST = 5e-324
# Below this |p − q| / (p + q), formulas with logarithms cancel, and their series take over.
_CLOSE = 0.05
_ATANH_TAIL = [2 / k for k in range(3, 15, 2)]
_TOPSOE_SERIES = [1 / (k * (k - 1)) for k in range(2, 14, 2)]


def everywhere(name: str, cell: Cell, **fields: Any) -> Term:
    """A term whose formula needs no care at zero."""
    return Term(name, cell, lambda v, a: cell(0 * v, v, a), lambda v, a: cell(v, 0 * v, a), Holds.ALWAYS, **fields)


def symmetric(name: str, cell: Cell, limit: Part | float, holds: Holds = Holds.IF_FINITE, **fields: Any) -> Term:
    return Term(name, cell, limit, limit, holds, **fields)


def swapped(name: str, term: Term) -> Term:
    """The term with p and q exchanged."""
    cell, plain, split = term.cell, term.plain, term.split
    return replace(
        term,
        name=name,
        cell=lambda p, q, a: cell(q, p, a),
        plain=plain and (lambda p, q, a: plain(q, p, a)),
        p_zero=term.q_zero,
        q_zero=term.p_zero,
        split=split and replace(split, of_p=split.of_q, of_q=split.of_p, left=split.right, right=split.left),
    )


def square(x: Any, _: Any = None) -> Any:
    return x * x


def x_log_x(x: Any) -> Any:
    return x * log(maximum(x, _SMALLEST))


def _root(x: Any, _: Any) -> Any:
    return sqrt(x)


def _squared_gap_over(p: Any, q: Any, divisor: Any) -> Any:
    # Dividing first keeps very large and very small values in range.
    return (p - q) * ((p - q) / divisor)


def i_divergence(p: Any, q: Any, gap: Any) -> Any:
    """p ln(p/q) − p + q, which is never negative. `gap` is p − q, for callers who know it more exactly."""
    u = gap / (p + q)
    uu = u * u
    return where(abs(u) < _CLOSE, u * (gap + p * uu * polynomial(uu, _ATANH_TAIL)), p * log_ratio(p, q) - gap)


def _k_divergence(p: Any, q: Any, _: Any) -> Any:
    # Doubling, unlike halving, is exact for the smallest numbers.
    return i_divergence(p + p, p + q, p - q) / 2


def _topsoe(p: Any, q: Any, _: Any) -> Any:
    both = p + q
    uu = square((p - q) / both)
    apart = p * log_ratio(p + p, both) + q * log_ratio(q + q, both)
    return where(uu < _CLOSE**2, both * uu * polynomial(uu, _TOPSOE_SERIES), apart)


def _itakura_saito(p: Any, q: Any, _: Any) -> Any:
    u, excess = (p - q) / (p + q), (p - q) / q
    return where(abs(u) < _CLOSE, u * (excess - u * u * polynomial(u * u, _ATANH_TAIL)), excess - log_ratio(p, q))


def _chord(p: Any, q: Any, _: Any) -> Any:
    return square((p - q) / (sqrt(p) + sqrt(q)))


def _taneja(p: Any, q: Any, a: Any) -> Any:
    return (p + q) / 2 * log1p(_chord(p, q, a) / sqrt(p) / sqrt(q) / 2)


def _kumar_johnson(p: Any, q: Any, _: Any) -> Any:
    mean = sqrt(p) * sqrt(q)
    return square((p - q) / sqrt(mean) * ((p + q) / mean)) / 2


GAP = everywhere("gap", lambda p, q, _: abs(p - q))
LARGEST_GAP = everywhere("largest_gap", GAP.cell, total=Total.MAX)
SQUARED_GAP = everywhere(
    "squared_gap", lambda p, q, _: square(p - q), split=Split(square, square, itself, lambda q, _: -2 * q, pays_from=32)
)
LOG_GAP = everywhere("log_gap", lambda p, q, _: log1p(abs(p - q)))
BOTH = everywhere("both", lambda p, q, _: p + q, split=Split(itself, itself))
SMALLER = everywhere("smaller", lambda p, q, _: minimum(p, q))
PRODUCT = everywhere("product", lambda p, q, _: p * q, split=Split(left=itself, right=itself))
P_SQUARED = everywhere("p_squared", lambda p, q, _: p * p, split=Split(of_p=square))
Q_SQUARED = swapped("q_squared", P_SQUARED)
ROOT_PRODUCT = everywhere("root_product", lambda p, q, _: sqrt(p) * sqrt(q), split=Split(left=_root, right=_root))
CHORD = symmetric(
    "chord",
    _chord,
    itself,
    plain=lambda p, q, _: square(sqrt(p) - sqrt(q)),
    split=Split(itself, itself, _root, lambda q, _: -2 * sqrt(q)),
)
HARMONIC = symmetric("harmonic", lambda p, q, _: 2 * p * (q / (p + q)), 0.0)

GAP_OVER_BOTH = symmetric("gap_over_both", lambda p, q, _: abs(p - q) / (p + q), 1.0)
GAP_OVER_LARGER = symmetric("gap_over_larger", lambda p, q, _: abs(p - q) / maximum(p, q), 1.0)
GAP_OVER_SMALLER = symmetric("gap_over_smaller", lambda p, q, _: abs(p - q) / minimum(p, q), inf)
CLARK = symmetric("clark", lambda p, q, _: square((p - q) / (p + q)), 1.0)
VICIS = symmetric("vicis", lambda p, q, _: square((p - q) / minimum(p, q)), inf)
TRIANGULAR = symmetric("triangular", lambda p, q, _: _squared_gap_over(p, q, p + q), itself)
CHI2_OVER_LARGER = symmetric("chi2_over_larger", lambda p, q, _: _squared_gap_over(p, q, maximum(p, q)), itself)
CHI2_OVER_SMALLER = symmetric("chi2_over_smaller", lambda p, q, _: _squared_gap_over(p, q, minimum(p, q)), inf)
PEARSON = Term(
    "pearson",
    lambda p, q, _: _squared_gap_over(p, q, q),
    p_zero=itself,
    q_zero=inf,
    holds=Holds.IF_FINITE,
    split=Split(lambda p, _: -2 * p, itself, square, lambda q, _: 1 / q),
)
NEYMAN = swapped("neyman", PEARSON)

I_DIVERGENCE = Term(
    "i_divergence",
    lambda p, q, _: i_divergence(p, q, p - q),
    p_zero=itself,
    q_zero=inf,
    plain=lambda p, q, _: p * log(p / q) - p + q,
    split=Split(lambda p, _: p * (log(p) - 1), itself, itself, lambda q, _: -log(q)),
)
REVERSE_I_DIVERGENCE = swapped("reverse_i_divergence", I_DIVERGENCE)
K_DIVERGENCE = Term(
    "k_divergence",
    _k_divergence,
    p_zero=lambda q, _: q / 2,
    q_zero=lambda p, _: p * (LN2 - 0.5),
    plain=lambda p, q, _: p * log(2 * p / (p + q)) - (p - q) / 2,
)
_MIXTURE_ENTROPY = everywhere("mixture_entropy", lambda p, q, _: -x_log_x(p + q))
TOPSOE = symmetric(
    "topsoe",
    _topsoe,
    lambda v, _: v * LN2,
    Holds.IF_POSITIVE,
    plain=lambda p, q, _: p * log(2 * p / (p + q)) + q * log(2 * q / (p + q)),
    split=Split(lambda p, _: p * log(p + p), lambda q, _: q * log(q + q), joint=_MIXTURE_ENTROPY),
)
TANEJA = symmetric("taneja", _taneja, inf, plain=lambda p, q, _: (p + q) / 2 * log((p + q) / (2 * sqrt(p * q))))
KUMAR_JOHNSON = symmetric("kumar_johnson", _kumar_johnson, inf)
ITAKURA_SAITO = symmetric(
    "itakura_saito",
    _itakura_saito,
    inf,
    plain=lambda p, q, _: p / q - log(p / q) - 1,
    split=Split(lambda p, _: -log(p) - 1, lambda q, _: log(q), itself, lambda q, _: 1 / q),
)
