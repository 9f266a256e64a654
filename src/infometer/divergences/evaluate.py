"""Measures of matching rows, for arrays of any library."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from infometer.divergences.catalogue import Choice, select
from infometer.divergences.checks import checked
from infometer.divergences.elementwise import exp, is_numpy, log, maximum, minimum, namespace, where
from infometer.divergences.records import Form, Measure, Term, Total, Whole
from infometer.errors import InputError

Totals = Mapping[str, Any]
# Below this many cells, NumPy takes less time than loading a kernel could ever win back.
COMPILE_FROM = 20_000


def distinct_terms(measures: Iterable[Measure]) -> list[Term]:
    found = {term.name: term for each in measures if isinstance(each.form, Form) for term in each.form.terms}
    return list(found.values())


def _combined(cells: Any, total: Total) -> Any:
    if total is Total.SUM:
        return cells.sum(-1)
    xp = namespace(cells)
    peak = xp.max(cells, axis=-1)
    if total is Total.MAX:
        return peak
    endless = abs(peak) == math.inf
    shifted = where(endless[..., None], 0.0, cells - where(endless, 0.0, peak)[..., None])
    return peak + log(exp(shifted).sum(-1))


def array_totals(p: Any, q: Any, terms: Sequence[Term]) -> Totals:
    """Each term's total over the last axis, by whole-array operations."""
    if is_numpy(p) and p.all() and q.all():
        return {term.name: _combined(term.cell(p, q, term.parameter), term.total) for term in terms}
    masked = not is_numpy(p)
    return {
        term.name: _combined(term.at(p, q, term.parameter, masked or not term.compilable), term.total) for term in terms
    }


def finished(form: Form, totals: Totals, cells: int) -> Any:
    value = form.finish(*[totals[term.name] for term in form.terms])
    return value / cells if form.per_cell else value


def in_doubt(form: Form, totals: Totals) -> Any:
    return form.doubtful(*[totals[term.name] for term in form.terms]) if form.doubtful else np.False_


def capped(measure: Measure, value: Any) -> Any:
    """Rounding must not carry a value past the measure's bound, nor a user's function make it NaN."""
    if measure.family == "own" and is_numpy(value) and np.isnan(value).any():
        raise InputError(f"The functions of {measure.name} give NaN on this input. Check their domain and overflow.")
    return minimum(measure.at_most, value) if measure.at_most < math.inf else value


def _textbook_gradient(value: Any, surplus: Any) -> Any:
    """Add the part of the formula that is 0 for probabilities but has a gradient, without its rounding noise."""
    if hasattr(surplus, "detach"):
        constant = surplus.detach()
    elif type(surplus).__module__.startswith("jax"):
        from jax.lax import stop_gradient

        constant = stop_gradient(surplus)
    else:
        return value
    noise = abs(constant) < 100 * namespace(value).finfo(value.dtype).eps
    return maximum(value + (surplus - where(noise, constant, 0.0)), 0.0)


def _value(form: Form, p: Any, q: Any, totals: Totals, totals_of: Callable[..., Totals]) -> Any:
    cells = p.shape[-1]
    value = finished(form, totals, cells)
    if form.fallback is not None:
        doubt = in_doubt(form, totals)
        if not is_numpy(p):
            # An overflow in the unused branch would turn the gradient into NaN.
            calm = doubt[..., None]
            value = finished(form, totals_of(where(calm, 0.5, p), where(calm, 0.25, q), form.terms), cells)
        if not is_numpy(p) or doubt.any():
            value = where(doubt, finished(form.fallback, totals_of(p, q, form.fallback.terms), cells), value)
    if form.surplus and not is_numpy(p):
        value = _textbook_gradient(value, form.surplus * (p - q).sum(-1))
    return value


def evaluate_checked(p: Any, q: Any, measures: Mapping[str, Measure], threads: int | None = None) -> dict[str, Any]:
    """Bound measures, in nats, of arrays that passed `checked`. Terms that they share are totalled once."""
    terms = distinct_terms(measures.values())
    totals_of: Callable[..., Totals] = array_totals
    if terms and p.shape != q.shape:
        p, q = namespace(p).broadcast_arrays(p, q)
    if terms and is_numpy(p) and p.size >= COMPILE_FROM and all(term.compilable for term in terms):
        from infometer.divergences.listed import matching_totals

        def totals_of(p: Any, q: Any, terms: Sequence[Term]) -> Totals:
            return matching_totals(p, q, terms, threads)

    values = {}
    with np.errstate(all="ignore"):
        totals = totals_of(p, q, terms)
        for name, measure in measures.items():
            form = measure.form
            assert form is not None
            value = form.between(p, q) if isinstance(form, Whole) else _value(form, p, q, totals, totals_of)
            values[name] = capped(measure, value)
    return values


def evaluate(p: np.ndarray, q: np.ndarray, measure: Choice, **parameters: Any) -> Any:
    """One measure along the last axis of NumPy arrays, in nats: a float for two vectors."""
    chosen = select(measure, parameters)
    if len(chosen) > 1:
        raise InputError(f"{measure!r} is a family of measures. Name one; `infometer measures` lists them.")
    p, q = (checked(np.asarray(side, float), what, chosen.values()) for side, what in ((p, "p"), (q, "q")))
    (value,) = evaluate_checked(p, q, chosen).values()
    return value if np.ndim(value) else float(value)
