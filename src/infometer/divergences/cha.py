"""The 56 measures in Cha (2007), "Comprehensive survey on distance/similarity measures between
probability density functions", in its order and by its families.

Formulas use Δ = |p − q|, lo = min(p, q), hi = max(p, q), m = (p + q)/2 and BC = Σ√(pq).
"""

from collections.abc import Callable
from dataclasses import replace
from math import inf
from math import sqrt as root
from typing import Any

from infometer.divergences import parametric
from infometer.divergences import terms as t
from infometer.divergences.domains import REAL
from infometer.divergences.elementwise import maximum, minimum, ratio, sqrt, where
from infometer.divergences.parameters import Parameter
from infometer.divergences.records import Form, Kind, Measure, Term

METRIC, SQUARED, DIVERGENCE, SIMILARITY = Kind.METRIC, Kind.SQUARED_METRIC, Kind.DIVERGENCE, Kind.SIMILARITY
Fields = dict[str, Any]

# Fields that several records share.
ASYMMETRIC: Fields = {"symmetric": False}
ANY_SIGN: Fields = {"domain": REAL}
PROBABILITIES: Fields = {"needs_probabilities": True}
F: Fields = {"f_divergence": True}
SHANNON: Fields = {**PROBABILITIES, **F, "logarithmic": True}
UP_TO_ONE: Fields = {"at_most": 1.0}
ONE_AT_EQUAL: Fields = {"at_equal": 1.0, "at_most": 1.0}
SQUARES: Fields = {"scale_limit": 1e150}
_METRIC_ON_SIMPLEX: Fields = {"note": "A metric only among rows with equal sums.", **UP_TO_ONE}


def form(*parts: Any) -> Form:
    """Terms, then the function of their totals unless there is one term to be taken as it is."""
    return Form(parts) if isinstance(parts[-1], Term) else Form(parts[:-1], parts[-1])


def times(factor: float, term: Term) -> Form:
    return Form((term,), lambda total: factor * total)


def _overlap(shared: Any, apart: Any) -> Any:
    """A total that equals 1 − apart/2, and is thereby exactly 1 for equal rows and 0 for disjoint ones."""
    return where(apart < 1, 1 - apart / 2, shared)


_HALF = 0.4999999


def _of_products(finish: Callable[[Any, Any, Any], Any]) -> Form:
    """A function of Σpq, Σp² and Σq², which is 1 at p = q only if all three were rounded alike."""
    return Form(
        (t.PRODUCT, t.P_SQUARED, t.Q_SQUARED), finish, doubtful=lambda pq, pp, qq: pq >= pp * _HALF + qq * _HALF
    )


def _cosine(pq: Any, pp: Any, qq: Any) -> Any:
    # Two rows of zeros are equal; one is like no other row.
    no_p, no_q = pp == 0, qq == 0
    lengths = sqrt(where(no_p, 1.0, pp) * where(no_q, 1.0, qq))
    return where(no_p & no_q, 1.0, maximum(pq / lengths, -1.0))


def _quick_cosine(pq: Any, pp: Any, qq: Any) -> Any:
    """With the roots taken for each row and not for each pair, which is not exact at p = q."""
    return maximum(pq * (1 / sqrt(where(pp == 0, 1.0, pp))) * (1 / sqrt(where(qq == 0, 1.0, qq))), -1.0)


_COSINE = replace(_of_products(_quick_cosine), fallback=_of_products(_cosine))


def family(name: str, *rows: tuple[Any, ...]) -> list[Measure]:
    return [
        Measure(row[0], name, *row[1:4], **{key: value for fields in row[4:] for key, value in fields.items()})
        for row in rows
    ]


_SORENSEN = form(t.GAP, t.BOTH, lambda gap, both: ratio(gap, both, 0.0))
_SOERGEL = form(t.GAP, t.BOTH, lambda gap, both: ratio(2 * gap, both + gap, 0.0))
_WITH_SMALLER = (t.GAP, t.SMALLER)
_WITH_SQUARES = (t.SQUARED_GAP, t.P_SQUARED, t.Q_SQUARED)
_FIDELITY = (t.ROOT_PRODUCT, t.CHORD)
_BOTH_CHI2 = (t.PEARSON, t.NEYMAN)
_JENSEN_SHANNON = (SQUARED, times(0.5, t.TOPSOE), SHANNON, {"at_most": t.LN2})
JEFFREYS = form(t.I_DIVERGENCE, t.REVERSE_I_DIVERGENCE, lambda forward, back: forward + back)
_ORDER = Parameter("order", "a number above 0, or infinity", low=0.0, infinity_allowed=True)

# fmt: off
MEASURES = [
    *family(
        "minkowski_family",
        ("euclidean", "√(ΣΔ²)", METRIC, form(t.SQUARED_GAP, sqrt), ANY_SIGN, SQUARES),
        ("manhattan", "ΣΔ", METRIC, form(t.GAP), ANY_SIGN, F),
        ("minkowski", "(ΣΔ^r)^(1/r)", METRIC, None, ANY_SIGN,
         {"parameter": _ORDER, "choose": parametric.minkowski, "note": "A metric from order r = 1."}),
        ("chebyshev", "max Δ", METRIC, form(t.LARGEST_GAP), ANY_SIGN),
    ),
    *family(
        "l1",
        ("sorensen", "ΣΔ / Σ(p+q)", METRIC, _SORENSEN, _METRIC_ON_SIMPLEX),
        ("gower", "ΣΔ / n", METRIC, Form((t.GAP,), per_cell=True), ANY_SIGN),
        ("soergel", "ΣΔ / Σhi", METRIC, _SOERGEL, UP_TO_ONE),
        ("kulczynski_d", "ΣΔ / Σlo", DIVERGENCE,
         form(*_WITH_SMALLER, lambda gap, lo: where(gap == 0, 0.0, ratio(gap, lo, inf))),
         {"note": "Infinite for disjoint rows."}),
        ("canberra", "Σ Δ/(p+q)", METRIC, form(t.GAP_OVER_BOTH)),
        ("lorentzian", "Σ ln(1+Δ)", METRIC, form(t.LOG_GAP), ANY_SIGN, {"logarithmic": True}),
    ),
    *family(
        "intersection_family",
        ("intersection", "Σlo", SIMILARITY, form(t.SMALLER, t.GAP, _overlap), PROBABILITIES, ONE_AT_EQUAL),
        ("non_intersection", "1 − Σlo", METRIC, times(0.5, t.GAP), PROBABILITIES, UP_TO_ONE, F),
        ("wave_hedges", "Σ Δ/hi", METRIC, form(t.GAP_OVER_LARGER)),
        ("czekanowski_s", "2Σlo / Σ(p+q)", SIMILARITY,
         form(*_WITH_SMALLER, lambda gap, lo: ratio(2 * lo, 2 * lo + gap, 1.0)), ONE_AT_EQUAL),
        ("czekanowski_d", "ΣΔ / Σ(p+q)", METRIC, _SORENSEN, _METRIC_ON_SIMPLEX),
        ("motyka_s", "Σlo / Σ(p+q)", SIMILARITY,
         form(*_WITH_SMALLER, lambda gap, lo: ratio(lo, 2 * lo + gap, 0.5)), {"at_equal": 0.5, "at_most": 0.5}),
        ("motyka_d", "Σhi / Σ(p+q)", Kind.DISSIMILARITY,
         form(t.GAP, t.BOTH, lambda gap, both: (1 + ratio(gap, both, 0.0)) / 2), UP_TO_ONE, {"at_equal": 0.5}),
        ("kulczynski_s", "Σlo / ΣΔ", SIMILARITY,
         form(*_WITH_SMALLER, lambda gap, lo: ratio(lo, gap, inf)), {"at_equal": inf}),
        ("ruzicka", "Σlo / Σhi", SIMILARITY, form(*_WITH_SMALLER, lambda gap, lo: ratio(lo, lo + gap, 1.0)),
         ONE_AT_EQUAL),
        ("tanimoto", "Σ(hi−lo) / Σhi", METRIC, _SOERGEL, UP_TO_ONE),
    ),
    *family(
        "inner_product_family",
        ("inner_product", "Σpq", SIMILARITY, form(t.PRODUCT), ANY_SIGN, SQUARES,
         {"at_equal": None, "note": "Not greatest at p = q."}),
        ("harmonic_mean", "Σ 2pq/(p+q)", SIMILARITY, form(t.HARMONIC, t.TRIANGULAR, _overlap), PROBABILITIES,
         ONE_AT_EQUAL),
        ("cosine", "Σpq / √(Σp²·Σq²)", SIMILARITY, _COSINE, ANY_SIGN, ONE_AT_EQUAL,
         {"scale_limit": 1e75, "note": "SciPy's cosine is 1 minus this."}),
        ("kumar_hassebrook", "Σpq / (Σp² + Σq² − Σpq)", SIMILARITY,
         _of_products(lambda pq, pp, qq: ratio(pq, pp + qq - pq, 1.0)), ONE_AT_EQUAL, SQUARES),
        ("jaccard_d", "ΣΔ² / (Σp² + Σq² − Σpq)", SQUARED,
         form(*_WITH_SQUARES, lambda gap, pp, qq: ratio(2 * gap, pp + qq + gap, 0.0)), UP_TO_ONE, SQUARES),
        ("dice_s", "2Σpq / (Σp² + Σq²)", SIMILARITY,
         _of_products(lambda pq, pp, qq: ratio(2 * pq, pp + qq, 1.0)), ONE_AT_EQUAL, SQUARES),
        ("dice_d", "ΣΔ² / (Σp² + Σq²)", SQUARED,
         form(*_WITH_SQUARES, lambda gap, pp, qq: ratio(gap, pp + qq, 0.0)), UP_TO_ONE, SQUARES),
    ),
    *family(
        "fidelity_family",
        ("fidelity", "BC", SIMILARITY, form(*_FIDELITY, _overlap), PROBABILITIES, ONE_AT_EQUAL),
        ("bhattacharyya", "−ln BC", DIVERGENCE, form(*_FIDELITY, lambda bc, chord: parametric.minus_log(bc, chord / 2)),
         PROBABILITIES, {"logarithmic": True, "note": "Infinite for disjoint rows."}),
        ("hellinger_cha", "2√(1 − BC)", METRIC, form(t.CHORD, lambda chord: sqrt(2 * chord)), PROBABILITIES,
         {"at_most": 2.0, "note": "Twice the usual Hellinger distance."}),
        ("matusita", "√(2 − 2BC)", METRIC, form(t.CHORD, sqrt), PROBABILITIES, {"at_most": root(2)}),
        ("squared_chord_d", "Σ(√p − √q)²", SQUARED, form(t.CHORD), F),
        ("squared_chord_s", "2BC − 1", SIMILARITY, form(t.CHORD, lambda chord: maximum(1 - chord, -1.0)),
         PROBABILITIES, ONE_AT_EQUAL),
    ),
    *family(
        "squared_l2",
        ("squared_euclidean", "ΣΔ²", SQUARED, form(t.SQUARED_GAP), ANY_SIGN,
         {"bregman": True, "exponential_family": "Gaussian"}),
        ("pearson_chi2", "Σ Δ²/q", DIVERGENCE, form(t.PEARSON), ASYMMETRIC, F),
        ("neyman_chi2", "Σ Δ²/p", DIVERGENCE, form(t.NEYMAN), ASYMMETRIC, F),
        ("squared_chi2", "Σ Δ²/(p+q)", SQUARED, form(t.TRIANGULAR), F),
        ("prob_symmetric_chi2", "Σ 2Δ²/(p+q)", SQUARED, times(2, t.TRIANGULAR), F),
        ("divergence", "Σ 2Δ²/(p+q)²", SQUARED, times(2, t.CLARK)),
        ("clark", "√(Σ Δ²/(p+q)²)", METRIC, form(t.CLARK, sqrt)),
        ("additive_symmetric_chi2", "Σ Δ²(p+q)/(pq)", DIVERGENCE, form(*_BOTH_CHI2, lambda a, b: a + b), F),
    ),
    *family(
        "shannon",
        ("kullback_leibler", "Σ p ln(p/q)", DIVERGENCE, parametric.KL_FORM, SHANNON, ASYMMETRIC,
         {"bregman": True, "exponential_family": "multinomial"}),
        ("jeffreys", "Σ (p−q) ln(p/q)", DIVERGENCE, JEFFREYS, SHANNON),
        ("k_divergence", "Σ p ln(p/m)", DIVERGENCE, Form((t.K_DIVERGENCE,), surplus=0.5), SHANNON, ASYMMETRIC,
         {"at_most": t.LN2}),
        ("topsoe", "Σ [p ln(p/m) + q ln(q/m)]", SQUARED, form(t.TOPSOE), SHANNON, {"at_most": 2 * t.LN2}),
        ("jensen_shannon", "½ Σ [p ln(p/m) + q ln(q/m)]", *_JENSEN_SHANNON,
         {"note": "SciPy's jensenshannon is the square root of this."}),
        ("jensen_difference", "Σ [(p ln p + q ln q)/2 − m ln m]", *_JENSEN_SHANNON),
    ),
    *family(
        "combined",
        ("taneja", "Σ m ln(m/√(pq))", DIVERGENCE, form(t.TANEJA), SHANNON),
        ("kumar_johnson", "Σ (p²−q²)² / (2(pq)^(3/2))", DIVERGENCE, form(t.KUMAR_JOHNSON), F),
        ("avg_l1_linf", "(ΣΔ + max Δ)/2", METRIC, form(t.GAP, t.LARGEST_GAP, lambda a, b: (a + b) / 2), ANY_SIGN),
    ),
    *family(
        "vicissitude",
        ("vicis_wave_hedges", "Σ Δ/lo", DIVERGENCE, form(t.GAP_OVER_SMALLER)),
        ("vicis_chi2_1", "Σ Δ²/lo²", DIVERGENCE, form(t.VICIS)),
        ("vicis_chi2_2", "Σ Δ²/lo", DIVERGENCE, form(t.CHI2_OVER_SMALLER), F),
        ("vicis_chi2_3", "Σ Δ²/hi", SQUARED, form(t.CHI2_OVER_LARGER), F),
        ("max_symmetric_chi2", "max(Σ Δ²/q, Σ Δ²/p)", DIVERGENCE, form(*_BOTH_CHI2, maximum)),
        ("min_symmetric_chi2", "min(Σ Δ²/q, Σ Δ²/p)", DIVERGENCE, form(*_BOTH_CHI2, minimum)),
    ),
]
# fmt: on
