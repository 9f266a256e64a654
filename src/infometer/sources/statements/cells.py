"""The steps that lead from a user's two columns to one row for each cell, with p and q."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from infometer.divergences.checks import LARGEST_VALUE
from infometer.divergences.domains import Domain
from infometer.divergences.records import Form, Measure
from infometer.sources.statements.steps import Steps, listing
from infometer.sources.statements.symbols import literal

_LARGEST_EXPONENT = 700.0


@dataclass(frozen=True)
class Cells:
    step: str
    """Its p or q is NULL where the input cannot be used."""
    unusable: str
    """What is wrong with a column then."""


def _largest(measure: Measure) -> float:
    """Beyond this, the parts of a textbook formula overflow before they cancel."""
    if measure.name == "exponential_generator":
        return _LARGEST_EXPONENT
    if measure.name == "beta_divergence" and isinstance(measure.form, Form):
        return LARGEST_VALUE ** (1 / max(measure.form.terms[0].parameter, 1))
    return measure.scale_limit


def _number_within(steps: Steps, column: str, domain: Domain) -> str:
    """NaN is above every number on the engines that have it, so this also leaves NaN and infinity out."""
    low, high = max(domain.low, -LARGEST_VALUE), min(domain.high, LARGEST_VALUE)
    value = steps.spelling.dialect.double(column)
    tests = [*steps.spelling.number_tests(column), f"{value} BETWEEN {literal(low)} AND {literal(high)}"]
    return f"CASE WHEN {' AND '.join(tests)} THEN {value} END"


def probabilities(steps: Steps, names: tuple[str, str], measures: Collection[Measure], normalize: bool) -> Cells:
    low = max(max(each.domain.low, -each.scale_limit) for each in measures)
    domain = Domain(0.0) if normalize else Domain(low, min(min(each.domain.high, _largest(each)) for each in measures))
    columns = {
        side: _number_within(steps, steps.spelling.dialect.column(name), domain)
        for side, name in zip("pq", names, strict=True)
    }
    why = "A value that cannot be used becomes NULL, and is reported below."
    step = steps.add("amounts" if normalize else "cells", columns, f"FROM {steps.relation}", why=why)
    unusable = f"holds NULL, or something other than {domain.words}"
    if not normalize:
        return Cells(step, unusable)
    shares = {side: f"{side} / NULLIF(SUM({side}) OVER (), 0)" for side in "pq"}
    if (high := min(each.domain.high for each in measures)) < 1:
        shares = {side: f"CASE WHEN {share} <= {literal(high)} THEN {share} END" for side, share in shares.items()}
        unusable += f", or a share above {high:g}"
    return Cells(steps.add("cells", shares, f"FROM {step}"), unusable + ", or is all zero")


def _counted_values(steps: Steps, names: tuple[str, str], categorical: bool) -> str:
    spelling, columns = steps.spelling, [steps.spelling.dialect.column(name) for name in names]
    real = Domain(-math.inf, math.inf)
    values = [spelling.label(each) if categorical else _number_within(steps, each, real) for each in columns]
    strays = [" AND ".join(spelling.number_tests(each)) for each in columns if not categorical]
    pooled = {"side": "s.side", "x": f"CASE s.side WHEN 1 THEN {values[0]} ELSE {values[1]} END", "is_text": "0"}
    if any(strays):
        tests = (f"WHEN s.side = {at + 1} AND {columns[at]} IS NOT NULL AND NOT ({strays[at]}) THEN 1" for at in (0, 1))
        pooled["is_text"] = f"CASE {' '.join(tests)} ELSE 0 END"
    sides = listing([{"side": "1"}, {"side": "2"}], "s")
    step = steps.add("pooled", pooled, f"FROM {steps.relation} CROSS JOIN {sides}", why="Both samples in one scan.")
    counts = {name: f"SUM({spelling.dialect.double(share)})" for name, share in (("a", "2 - side"), ("b", "side - 1"))}
    return steps.add("counted", {"x": "x", **counts, "is_text": "MAX(is_text)"}, f"FROM {step}", "GROUP BY x")


def samples(
    steps: Steps, names: tuple[str, str], bins: int, fewest_expected: int, categorical: bool, smooth: bool
) -> Cells:
    """The cells of `jobs.shared_bins`, cut at exact quantiles. Missing values make a cell of their own."""
    step = _counted_values(steps, names, categorical)
    kept = {name: name for name in ("x", "a", "b", "is_text")}
    sizes = {f"all_{side}": f"SUM(CASE WHEN x IS NOT NULL THEN {side} ELSE 0 END) OVER ()" for side in "ab"}
    sizes["different"] = f"{steps.spelling.count('x')} OVER ()"
    running = "OVER (PARTITION BY CASE WHEN x IS NULL THEN 1 ELSE 0 END ORDER BY x ROWS UNBOUNDED PRECEDING)"
    if not categorical:
        sizes |= {f"below_{side}": f"SUM({side}) {running} - {side} / 2" for side in "ab"}
    step = steps.add("sizes", kept | sizes, f"FROM {step}")

    def share(prefix: str) -> str:
        return f"({' + '.join(f'COALESCE({prefix}{side} / NULLIF(all_{side}, 0), 0)' for side in 'ab')}) / 2"

    if categorical:
        frequent = " AND ".join(f"{share('')} * all_{side} >= {fewest_expected}" for side in "ab")
    else:
        frequent = f"{share('')} * {bins} >= 1"
    facts = {"alone": f"CASE WHEN different <= {2 * bins} OR ({frequent}) THEN 1 ELSE 0 END"}
    facts |= {} if categorical else {"middle": share("below_")}
    why = "The two samples weigh the same. A frequent value, or one of few, has a bin to itself."
    step = steps.add("shares", kept | facts, f"FROM {step}", why=why)
    if categorical:
        keys = {"rare": "CASE WHEN x IS NULL THEN 0 ELSE 1 - alone END", "part": "CASE WHEN alone = 1 THEN x END"}
        why = "The other labels go together."
    else:
        keys = {
            "slice": f"CASE WHEN x IS NOT NULL THEN FLOOR(middle * {bins}) END",
            "part": f"2 * SUM({steps.spelling.dialect.integer('alone')}) {running} - alone",
        }
        why = "The other values are cut at quantiles."
    step = steps.add("binned", kept | keys, f"FROM {step}", why=why)
    added = f" + {literal(0.5)}" if smooth else ""
    usable = "CASE WHEN MAX(is_text) = 0 THEN {} END"
    counts = {side: usable.format(f"SUM({side}){added}") for side in "ab"}
    why = "Half a row is added to each count, so that no bin is empty by chance." if smooth else ""
    step = steps.add("bins", counts, f"FROM {step}", f"GROUP BY {', '.join(keys)}", why=why)
    shares = {"p": "a / NULLIF(SUM(a) OVER (), 0)", "q": "b / NULLIF(SUM(b) OVER (), 0)"}
    return Cells(
        steps.add("cells", shares, f"FROM {step}"), "or the other sample holds text: for labels, use categorical"
    )
