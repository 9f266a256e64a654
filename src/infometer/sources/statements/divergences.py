"""One query for any number of the catalogue's measures, which share one scan and their common terms."""

import math
from collections.abc import Collection, Mapping

from infometer.divergences.records import Form, Measure
from infometer.errors import InputError
from infometer.measures.units import Unit
from infometer.sources.statements.cells import Cells
from infometer.sources.statements.spelling import Spelling
from infometer.sources.statements.steps import Steps, choice, listing
from infometer.sources.statements.symbols import Number, flag, literal
from infometer.sources.statements.terms import chosen_forms, value_of, written

_SUM_TOLERANCE = 1e-5


def check_elementwise(measures: Mapping[str, Measure]) -> None:
    for name, measure in measures.items():
        if not isinstance(measure.form, Form):
            raise InputError(f"{name} is no sum over cells, so it has no SQL. Fetch the rows and use im.divergence.")


def _checks(
    spelling: Spelling, cells: Cells, measures: Collection[Measure]
) -> tuple[dict[str, str], list[tuple[str, str]]]:
    """The totals that tell whether the input suits the measures, and each test with its message."""
    totals, tests = {}, [("cell_count = 0", "The table has no rows")]
    for side in "pq":
        totals[f"{side}_count"] = spelling.count(side)
        tests.append((f"{side}_count < cell_count", f"{side} {cells.unusable}"))
    for side in "pq":
        if any(each.needs_probabilities for each in measures):
            totals[f"{side}_sum"] = f"SUM({side})"
            message = f"{side} does not sum to 1: for counts or weights, use normalize"
            tests.append((f"ABS({side}_sum - 1) > {literal(_SUM_TOLERANCE)}", message))
        if (limit := min(each.scale_limit for each in measures)) < math.inf:
            totals[f"{side}_size"] = f"MAX(ABS({side}))"
            message = f"{side} is too small to be squared: rescale it"
            tests.append((f"{side}_size > 0 AND {side}_size < {literal(1 / limit)}", message))
    return totals, tests


def _totals(steps: Steps, cells: Cells, measures: Collection[Measure], checks: Mapping[str, str]) -> tuple[str, dict]:
    """The step with one row of totals, and each term's total in it."""
    spelling = steps.spelling
    forms = [form for each in measures if isinstance(each.form, Form) for form in chosen_forms(each.form)]
    terms = {term.name: term for form in forms for term in form.terms}
    parts = {
        name: written(term, f"{name if term.compilable else f'own_{place}'}_term", spelling)
        for place, (name, term) in enumerate(terms.items(), 1)
    }
    columns = {"p": "p", "q": "q"} | {name: text for part in parts.values() for name, text in part.cells.items()}
    step = steps.add("terms", columns, f"FROM {cells.step}", why="A zero takes the limit. No cell is left out.")
    if peaks := {name: text for part in parts.values() for name, text in part.peaks.items()}:
        why = "Powers are summed relative to the largest, so that they cannot overflow."
        step = steps.add("peaks", {name: name for name in columns} | peaks, f"FROM {step}", why=why)
    totals = {name: text for part in parts.values() for name, text in part.totals.items()}
    totals = {"cell_count": spelling.count(), **checks, **totals}
    step = steps.add("totals", totals, f"FROM {step}")
    return step, {name: part.total for name, part in parts.items()}


def divergence_query(steps: Steps, cells: Cells, measures: Mapping[str, Measure], units: Mapping[str, Unit]) -> str:
    spelling = steps.spelling
    checks, tests = _checks(spelling, cells, measures.values())
    step, totals = _totals(steps, cells, measures.values(), checks)
    count = Number("cell_count", spelling)
    values = [value_of(each, totals, count) / units[name].nats for name, each in measures.items()]
    labels = [{"measure": spelling.text(name), "unit": spelling.text(units[name].name or "")} for name in measures]
    problem = choice([(test, spelling.text(message)) for test, message in tests])
    ending: list[str] = []
    if len(values) == 1:
        columns = {**labels[0], "amount": values[0].text, "is_infinite": flag(values[0].infinite)}
        origin = step
    else:
        places, ending = [str(place + 1) for place in range(len(values))], ["ORDER BY place"]
        columns = {
            **{name: name for name in ("place", "measure", "unit")},
            "amount": choice([(at, each.text) for at, each in zip(places, values, strict=True)], "place"),
            "is_infinite": choice(
                [(at, flag(each.infinite)) for at, each in zip(places, values, strict=True)], "place"
            ),
        }
        rows = [{"place": place, **label} for place, label in zip(places, labels, strict=True)]
        origin = f"{step} CROSS JOIN {listing(rows, 'wanted')}"
    step = steps.add("measured", columns | {"problem": problem}, f"FROM {origin}")
    steps.remarks[:0] = [f"{each.name}: {each.formula}" for each in measures.values() if each.family != "own"]
    steps.remarks.append("value is NULL if is_infinite is 1, or if problem says what is wrong with the input.")
    answer = {
        "measure": "measure",
        "value": "CASE WHEN problem IS NULL AND is_infinite = 0 THEN amount END",
        "is_infinite": "CASE WHEN problem IS NULL THEN is_infinite END",
        "unit": "NULLIF(unit, '')",
        "problem": "problem",
    }
    return steps.finish(answer, f"FROM {step}", *ending)
