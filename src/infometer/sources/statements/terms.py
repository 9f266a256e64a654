"""The catalogue's terms, their totals and its formulas in those totals, as SQL."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from infometer.divergences.elementwise import exp, log, maximum, where
from infometer.divergences.evaluate import array_totals, capped, finished
from infometer.divergences.records import Form, Holds, Measure, Term, Total
from infometer.errors import InputError
from infometer.sources.statements.spelling import Spelling
from infometer.sources.statements.symbols import Condition, Number, Truth, as_rest, flag, literal, negated, number

_PROBE = np.array([[0.1, 0.25, 0.05, 0.4, 0.2], [0.3, 0.15, 0.2, 0.1, 0.25]])
_AGREEMENT = 2e-13
_NEAR_LIMIT = 0.02
_SAFE_DIGITS = 60
_LARGEST_DOUBLE = "1.79e308"


def _cancels(term: Term) -> bool:
    """Whether the textbook formula divides 0 by 0, or nearly, at this order."""
    return term.plain is not None and 0 < min(abs(term.parameter), abs(term.parameter - 1)) < _NEAR_LIMIT


def chosen_forms(form: Form) -> tuple[Form, ...]:
    """One form, or two of which the second serves where the first is in doubt.

    Overflow stops a query, so powers are summed in logarithms from the start, unless that loses digits.
    """
    if form.fallback is None or not any(term.parameter for term in form.terms):
        return (form,)
    with np.errstate(all="ignore"):
        direct, in_logs = (
            finished(each, array_totals(_PROBE[0], _PROBE[1], each.terms), 1) for each in (form, form.fallback)
        )
    loses_digits = 0 < direct < math.inf and abs(in_logs - direct) > _AGREEMENT * direct
    return (form, form.fallback) if loses_digits and any(map(_cancels, form.terms)) else (form.fallback,)


def _cell(term: Term, p: Number, q: Number) -> Number:
    formula = term.cell if _cancels(term) else term.plain or term.cell
    if term.holds is Holds.ALWAYS:
        return number(formula(p, q, term.parameter))
    p, q = replace(p, positive=True), replace(q, positive=True)
    value = inside = number(formula(p, q, term.parameter))
    above: Truth = (p > 0) & (q > 0) & inside.above
    for limit, absent, other in ((term.q_zero, q, p), (term.p_zero, p, q)):
        edge = number(limit(other, term.parameter) if callable(limit) else limit)
        value, above = where(absent == 0, edge, value), above | ((absent == 0) & (other > 0) & edge.above)
    return replace(where((p == 0) & (q == 0), term.total.empty, value), above=above)


def _without_underflow(term: Term, cell: Number, spelling: Spelling) -> str:
    """PostgreSQL refuses a product of doubles that rounds to 0, so cells that could make one use exact numbers."""
    if not spelling.underflow_fails or not any(sign in cell.text for sign in (" * ", " / ", "POWER(")):
        return cell.text
    exact = _cell(term, *(Number(f"{side}::numeric", spelling) for side in "pq")).text
    least = literal(10.0 ** -math.floor(_SAFE_DIGITS / max(abs(term.parameter), 1)))
    tiny = " OR ".join(f"({side} <> 0 AND ABS({side}) < {least})" for side in "pq")
    return f"CASE WHEN {tiny} THEN {spelling.dialect.double(f'ROUND({exact}, 320)')} {as_rest(cell)}"


@dataclass(frozen=True)
class Written:
    """A term's columns in each step of the query, by name, and its total in the last of them."""

    cells: dict[str, str]
    peaks: dict[str, str]
    totals: dict[str, str]
    total: Number


def written(term: Term, name: str, spelling: Spelling) -> Written:
    spelling = replace(spelling, careful=_cancels(term))
    try:
        cell = _cell(term, Number("p", spelling), Number("q", spelling))
    except (TypeError, AttributeError, ValueError) as error:
        raise InputError(
            "Your function cannot be written in SQL. Build it from arithmetic and from NumPy's "
            "log, exp, sqrt, abs, minimum and maximum."
        ) from error
    cells, peaks = {name: _without_underflow(term, cell, spelling)}, {}
    totals, total = {name: f"{'MAX' if term.total is Total.MAX else 'SUM'}({name})"}, Number(name, spelling)
    if term.total is Total.LOG_SUM_EXP:
        peaks[f"{name}_peak"] = f"MAX({name}) OVER ()"
        shifted = Number(f"SUM({exp(total - Number(f'{name}_peak', spelling)).text})", spelling)
        totals[name] = f"MAX({name}) + {log(shifted).text}"
        total = replace(total, below=Condition(f"{name} IS NULL", f"{name} IS NOT NULL"))
    above: Truth = False
    if cell.above is not False:
        # SUM passes over NULL, which is all that an infinite cell could be.
        cells[f"{name}_infinite"], totals[f"{name}_infinite"] = flag(cell.above), f"MAX({name}_infinite)"
        above = Number(f"{name}_infinite") > 0
        if not spelling.overflow_fails:
            overflowed = flag(Number(totals[name]) > Number(_LARGEST_DOUBLE))
            totals[f"{name}_infinite"] += f" + {overflowed}"
    below = total.below & negated(above)
    return Written(cells, peaks, totals, replace(total, above=above, below=below))


def value_of(measure: Measure, totals: Mapping[str, Number], cells: Number) -> Number:
    """In nats."""
    assert isinstance(measure.form, Form)
    first, *second = chosen_forms(measure.form)
    value = number(finished(first, totals, cells))  # type: ignore[arg-type]
    if second:
        assert first.doubtful is not None
        doubt = first.doubtful(*(totals[term.name] for term in first.terms))
        value = where(doubt, finished(second[0], totals, cells), value)  # type: ignore[arg-type]
    # A textbook formula can round to just below 0.
    if measure.at_equal == 0 and any(term.plain or term.total is Total.LOG_SUM_EXP for term in first.terms):
        value = replace(maximum(replace(value, above=False, below=False), 0.0), above=value.above)
    return capped(measure, value)
