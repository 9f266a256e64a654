"""Every named measure, and how users' names and settings pick from them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from infometer.divergences import cha, generators, parametric, terms, whole
from infometer.divergences.cha import ANY_SIGN, ASYMMETRIC, DIVERGENCE, METRIC, PROBABILITIES, SQUARED, UP_TO_ONE, F
from infometer.divergences.csiszar import FDivergence
from infometer.divergences.elementwise import sqrt
from infometer.divergences.generators import Generator
from infometer.divergences.parameters import ANY_ORDER, TRIALS, Parameter, refuse_unused
from infometer.divergences.records import Measure, Whole
from infometer.errors import InputError, unknown_name

Choice = str | Measure | Generator | FDivergence

_ORDER = Parameter("order", "a number from 0 to infinity", low=0.0, low_allowed=True, infinity_allowed=True)


def _bregman(family: str | None) -> dict[str, Any]:
    return {"bregman": True, "exponential_family": family, "symmetric": False}


# fmt: off
_OTHERS = [
    *cha.family(
        "common",
        ("hellinger_unit", "√(1 − BC)", METRIC, cha.form(terms.CHORD, lambda chord: sqrt(chord / 2)), PROBABILITIES,
         UP_TO_ONE),
        ("total_variation", "½ ΣΔ", METRIC, cha.times(0.5, terms.GAP), PROBABILITIES, UP_TO_ONE, F),
        ("psi", "Σ (p−q) ln(p/q)", DIVERGENCE, cha.JEFFREYS, cha.SHANNON,
         {"customary_scale": True, "note": "Always in nats. The customary alarms are 0.1 and 0.25."}),
    ),
    *cha.family(
        "parametric",
        ("renyi_divergence", "ln(Σ p^α q^(1−α)) / (α−1)", DIVERGENCE, None, PROBABILITIES, ASYMMETRIC,
         {"parameter": _ORDER, "choose": parametric.renyi, "logarithmic": True}),
        ("tsallis_divergence", "(Σ p^α q^(1−α) − 1) / (α−1)", DIVERGENCE, None, PROBABILITIES, ASYMMETRIC, F,
         {"parameter": _ORDER, "choose": parametric.tsallis}),
        ("alpha_divergence", "Σ [p^α q^(1−α) − αp + (α−1)q] / (α(α−1))", DIVERGENCE, None, ASYMMETRIC, F,
         {"parameter": ANY_ORDER, "choose": parametric.alpha}),
        ("beta_divergence", "Σ [p^β + (β−1)q^β − βpq^(β−1)] / (β(β−1))", DIVERGENCE, None, _bregman("Tweedie"),
         {"parameter": ANY_ORDER, "choose": parametric.beta, "note": "No Tweedie family has 1 < β < 2."}),
    ),
    *cha.family(
        "bregman",
        ("generalized_i", "Σ [p ln(p/q) − p + q]", DIVERGENCE, cha.form(terms.I_DIVERGENCE), _bregman("Poisson"), F),
        ("itakura_saito", "Σ [p/q − ln(p/q) − 1]", DIVERGENCE, cha.form(terms.ITAKURA_SAITO), _bregman("gamma")),
        ("logistic", "Σ [p ln(p/q) + (1−p) ln((1−p)/(1−q))]", DIVERGENCE, parametric.binomial(1.0)["form"],
         _bregman("Bernoulli"), {"domain": parametric.binomial(1.0)["domain"]}),
        ("binomial", "Σ [p ln(p/q) + (N−p) ln((N−p)/(N−q))]", DIVERGENCE, None, _bregman("binomial"),
         {"parameter": TRIALS, "choose": parametric.binomial}),
        ("exponential_generator", "Σ [e^p − e^q − (p−q)e^q]", DIVERGENCE, cha.form(parametric.EXPONENTIAL),
         _bregman(None), ANY_SIGN),
        ("mahalanobis_squared", "(p−q)ᵀ A (p−q)", SQUARED, None, _bregman("Gaussian"), ANY_SIGN,
         {"parameter": "matrix", "choose": whole.mahalanobis, "symmetric": True}),
    ),
    *cha.family(
        "matrix",
        ("frobenius_squared", "Σ (X − Y)²", SQUARED, whole.FROBENIUS, _bregman("Gaussian"), ANY_SIGN,
         {"symmetric": True}),
        ("von_neumann", "tr(X log X − X log Y − X + Y)", DIVERGENCE, whole.VON_NEUMANN, _bregman(None), ANY_SIGN,
         {"note": "For positive semidefinite matrices. Infinite unless the range of Y holds that of X."}),
        ("logdet", "tr(XY⁻¹) − ln det(XY⁻¹) − n", DIVERGENCE, whole.LOGDET, _bregman("Wishart"), ANY_SIGN,
         {"note": "For positive definite matrices."}),
    ),
]
# fmt: on

MEASURES = {measure.name: measure for measure in (*cha.MEASURES, *_OTHERS)}
SHORT_NAMES = {
    **generators.SHORT_NAMES,
    "js": "jensen_shannon",
    "hellinger": "hellinger_unit",
    "tv": "total_variation",
    "renyi": "renyi_divergence",
    "tsallis": "tsallis_divergence",
    "alpha": "alpha_divergence",
    "cityblock": "manhattan",
    "braycurtis": "sorensen",
    "triangular": "squared_chi2",
}


def _families() -> dict[str, list[Measure]]:
    families: dict[str, list[Measure]] = {}
    for measure in MEASURES.values():
        families.setdefault(measure.family, []).append(measure)
    on_vectors = [measure for measure in MEASURES.values() if measure.family != "matrix"]
    return families | {
        "cha": cha.MEASURES,
        "bregman": [measure for measure in on_vectors if measure.bregman],
        "f_divergences": [measure for measure in on_vectors if measure.f_divergence],
        "all": on_vectors,
    }


FAMILIES = _families()
DEFAULT_MINKOWSKI_ORDER = 2


def _spelled(name: str) -> str:
    return name.strip().lower().replace("-", "_").replace(" ", "_")


def family_named(name: object) -> list[Measure] | None:
    """The members of a family. The ending `_family` is needed only where a measure has the same name."""
    if not isinstance(name, str) or (spelled := _spelled(name)) in MEASURES:
        return None
    return FAMILIES.get(spelled) or FAMILIES.get(spelled.removesuffix("_family"))


def lookup(measure: Choice) -> Measure:
    """The record of a name, a short name or a user's own generator."""
    if isinstance(measure, str):
        name = _spelled(measure)
        found = MEASURES.get(SHORT_NAMES.get(name, name))
        if found is None:
            raise unknown_name("measure", measure, [*MEASURES, *SHORT_NAMES, *FAMILIES])
        return found
    if isinstance(measure, Measure):
        return measure
    if isinstance(measure, FDivergence):
        return measure.measure
    if not isinstance(measure, Generator):
        raise InputError(f"A measure is a name such as 'kl', an im.Bregman or an im.FDivergence, not {measure!r}.")
    if measure.kind != generators.CUSTOM:
        root = measure.linear_map
        matrix = None if root is None else root @ root.T
        return lookup(measure.name).bound({"order": measure.parameter, "trials": measure.parameter, "matrix": matrix})
    record = Measure(measure.name, "own", "φ(p) − φ(q) − ⟨∇φ(q), p − q⟩", DIVERGENCE, whole.own_bregman(measure))
    return replace(record, domain=measure.domain, **_bregman(None))


def is_several(choice: object) -> bool:
    """Whether this asks for a family or a list, whose answer is one entry for each measure."""
    return family_named(choice) is not None if isinstance(choice, str) else isinstance(choice, Iterable)


def _is_ready(measure: Measure, parameters: Mapping[str, Any]) -> bool:
    return measure.parameter is None or measure.parameter_name in parameters or measure.name == "minkowski"


def select(choice: Any, parameters: Mapping[str, Any]) -> dict[str, Measure]:
    """Measures with their parameters bound, under the names by which they were asked for.

    A family leaves out the members whose parameter is not given, save Minkowski, which has a default order.
    """
    given = {name: value for name, value in parameters.items() if value is not None}
    chosen: dict[str, Measure] = {}
    for item in choice if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]:
        if members := family_named(item):
            chosen |= {member.name: member for member in [m for m in members if _is_ready(m, given)] or members}
            continue
        measure = lookup(item)
        name = item if isinstance(item, str) else measure.name
        if name in chosen and not isinstance(item, str):
            raise InputError(f"Two measures are called {name!r}. Give each its own name=.")
        chosen[name] = measure
    if not chosen:
        raise InputError("The list of measures is empty. Name at least one; `infometer measures` lists them.")
    if given:
        used = {measure.parameter_name for measure in chosen.values() if measure.choose and measure.parameter_name}
        refuse_unused(given, used, next(iter(chosen)) if len(chosen) == 1 else "This list of measures")
    defaults = {"order": DEFAULT_MINKOWSKI_ORDER} | given
    bound = {name: each.bound(defaults if each.name == "minkowski" else given) for name, each in chosen.items()}
    if len({axis_count(measure) for measure in bound.values()}) > 1:
        raise InputError("Measures of matrices and measures of vectors cannot share a call. Ask for them separately.")
    return bound


def axis_count(measure: Measure) -> int:
    """How many trailing axes make up one item: 2 for matrices."""
    return measure.form.axes if isinstance(measure.form, Whole) else 1
