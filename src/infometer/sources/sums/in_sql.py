"""Sums by cluster, and a row's cluster, in SQL."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from infometer.errors import InputError
from infometer.sources.databases.fields import number_value
from infometer.sources.statements.spelling import Spelling
from infometer.sources.statements.symbols import literal
from infometer.sources.sums.rule import Indicator, Rule, Sums

MOST_FEATURES = 350
MOST_CLUSTERS = 100
# Engines bound the depth of an expression, so long sums are bracketed in runs.
_RUN = 20


@dataclass(frozen=True)
class Readers:
    """SQL for a named column, which is NULL where its value is missing."""

    spelling: Spelling
    number: Callable[[str], str]
    label: Callable[[str], str]
    constant: Callable[[str, str], str]
    """From a column's name and a label's text, what `label` gives for it."""


def plain_readers(spelling: Spelling, na_values: tuple[str, ...]) -> Readers:
    """For an engine that compares text exactly, as Spark does."""
    dialect = spelling.dialect

    def number(name: str) -> str:
        return number_value(dialect, dialect.quoted(name), na_values)

    def label(name: str) -> str:
        text = f"CAST({dialect.quoted(name)} AS STRING)"
        return f"CASE WHEN TRIM({text}) NOT IN ({', '.join(map(dialect.string, ('', *na_values)))}) THEN {text} END"

    return Readers(spelling, number, label, lambda _, text: dialect.string(text))


def _joined(parts: Sequence[str], sign: str) -> str:
    if len(parts) <= _RUN:
        return sign.join(parts)
    return _joined([f"({sign.join(parts[at : at + _RUN])})" for at in range(0, len(parts), _RUN)], sign)


def _indicator(indicator: Indicator, readers: Readers) -> str:
    value = readers.label(indicator.column)
    named = [readers.constant(indicator.column, each) for each in indicator.labels if each is not None]
    tests = [f"{value} IN ({', '.join(named)})"] * bool(named) + [f"{value} IS NULL"] * (None in indicator.labels)
    return f"CASE WHEN {' OR '.join(tests)} THEN {int(not indicator.outside)} ELSE {int(indicator.outside)} END"


def _features(rule: Rule, readers: Readers) -> list[str]:
    features = []
    for each in rule.quantities:
        value = f"COALESCE({readers.number(each.column)}, {literal(each.fill)})"
        features.append(f"({value} + {literal(-each.origin)})" if each.origin else value)
    return [*features, *(_indicator(each, readers) for each in rule.indicators)]


def _has_cluster(rule: Rule, readers: Readers, features: Sequence[str]) -> str:
    numeric = {each.column for each in rule.quantities}
    present = [f"{(readers.number if name in numeric else readers.label)(name)} IS NOT NULL" for name in rule.columns]
    tests = [_joined(present, " AND " if rule.complete_rows else " OR ")]
    tests += [_joined([f"{each} <> 0" for each in features], " OR ")] * rule.positive_total
    return " AND ".join(f"({test})" for test in tests)


def _nearest(rule: Rule, features: Sequence[str], spelling: Spelling, numbers: Sequence[int]) -> str:
    if len(numbers) == 1:
        return str(numbers[0])
    # Only the differences between scores matter, so the first is 0.
    scores = [literal(0)]
    for offset, slopes in zip(rule.offsets[1:] - rule.offsets[0], rule.slopes[0] - rule.slopes[1:], strict=True):
        products = [f"{literal(slope)} * {each}" for slope, each in zip(slopes, features, strict=True) if slope]
        scores.append(_joined([spelling.dialect.number(offset), *products], " + "))
    if spelling.extremes is None:
        listed = ", ".join(f"({at}, {numbers[at]}, {score})" for at, score in enumerate(scores))
        return f"(SELECT TOP 1 c.label FROM (VALUES {listed}) AS c (place, label, score) ORDER BY c.score, c.place)"
    branches = " ".join(f"WHEN {score} THEN {number}" for score, number in zip(scores[:-1], numbers, strict=False))
    return f"CASE {spelling.extremes[0]}({', '.join(scores)}) {branches} ELSE {numbers[-1]} END"


def label_expression(rule: Rule, readers: Readers) -> str:
    """NULL for a row that has no cluster."""
    features = _features(rule, readers)
    nearest = _nearest(rule, features, readers.spelling, rule.numbers)
    return f"CASE WHEN {_has_cluster(rule, readers, features)} THEN {nearest} END"


def sums_query(rule: Rule, readers: Readers, relation: str, weight: str | None) -> str:
    """One row for each cluster. `relation` follows FROM, and `weight` is a row's weight."""
    clusters, width = rule.slopes.shape
    if width > MOST_FEATURES or clusters > MOST_CLUSTERS:
        raise InputError(
            f"A database clusters on at most {MOST_FEATURES} columns and levels, into at most {MOST_CLUSTERS} "
            f"clusters; this would take {width:,} and {clusters:,}. Choose fewer, or load the table into memory."
        )
    spelling, features = readers.spelling, _features(rule, readers)
    double, names = spelling.dialect.double, [f"x{at}" for at in range(width)]
    columns = {
        name: double(each) if each.startswith("CASE") else each for name, each in zip(names, features, strict=True)
    }
    totals = [spelling.count(), "SUM(w)" if weight else spelling.count()]
    totals += [f"SUM({'w * ' * bool(weight)}{name})" for name in names]
    if weight:
        columns["w"] = double(weight)
    if rule.surveys:
        for at, each in enumerate(rule.quantities):
            columns[f"gap{at}"] = f"CASE WHEN {readers.number(each.column)} IS NULL THEN 1 END"
            totals += [f"MIN(x{at})", f"MAX(x{at})", spelling.count(f"gap{at}")]
    tests = [_has_cluster(rule, readers, features), *[f"{weight} > 0"] * bool(weight)]
    read = f"SELECT {', '.join(f'{text} AS {name}' for name, text in columns.items())} FROM {relation}"
    read += f" WHERE {' AND '.join(tests)}{spelling.fence}"
    placed = f"SELECT {_nearest(rule, names, spelling, range(clusters))} AS place, r.* FROM ({read}) AS r"
    return f"SELECT place, {', '.join(totals)} FROM ({placed}) AS s GROUP BY place"


def sums_of(rule: Rule, rows: Sequence[Sequence[float]]) -> Sums:
    """From the rows that `sums_query` returned."""
    clusters, width = rule.slopes.shape
    found = np.zeros((clusters, 2 + width + 3 * len(rule.quantities) * rule.surveys))
    for place, *totals in rows:
        found[int(place)] = np.array(totals, float)
    survey = found[0, 2 + width :].reshape(-1, 3).T if rule.surveys else None
    return Sums(found[:, 1], found[:, 2 : 2 + width], int(found[:, 0].sum()), survey)
