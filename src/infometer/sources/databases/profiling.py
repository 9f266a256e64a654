"""Each column's bins or levels, found inside the engine."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from infometer.estimators.encoding import axes_of
from infometer.estimators.grid import PROFILE, quantile_count
from infometer.sources.chunks.coding import POOLED, Coder
from infometer.sources.cleaning import numeric_codes
from infometer.sources.databases.connection import Session
from infometer.sources.databases.fields import Field
from infometer.sources.databases.queries import Queries
from infometer.sources.source import RARE, Columns

QUANTILES = 512
_SAMPLE_ROWS = 16_384
_MOST_LEVELS = 4096


@dataclass(frozen=True)
class Profiled:
    coder: Coder
    masses: np.ndarray
    """The rows in each fine bin, perhaps from a sample."""
    spellings: tuple[tuple[bytes, str | None], ...] = ()
    """The stored values, in rising order, and the label of each; None for one that means missing."""


def _by_column(rows: list[tuple[Any, ...]]) -> dict[int, list[tuple[Any, ...]]]:
    found = defaultdict(list)
    for column, *rest in rows:
        found[int(column)].append(tuple(rest))
    return found


def _of_numbers(name: str, field: Field, tallies: list[tuple[Any, ...]], extremes: Any = None) -> Profiled:
    """`extremes` are the whole table's, where the tallies are a sample's."""
    profiles, edges, masses = np.zeros(1, PROFILE), np.zeros(0), np.zeros(0)
    if tallies:
        values, counts, below, starts, kinds = np.array(sorted(tallies, key=lambda each: each[2]), np.float64).T
        total, distinct, starts = below[-1] + counts[-1], kinds[-1], starts > 0
        edges, masses = values[starts], np.diff(below[starts], append=total)
        mixed, ends, at_ends, present = masses > counts[starts], values[[0, -1]], counts[[0, -1]], total
        seconds = values[[min(1, len(values) - 1), max(len(values) - 2, 0)]]
        if extremes is not None:
            present, true_ends = int(extremes[0]), np.array(extremes[1:], np.float64)
            seen, repeats = ends == true_ends, at_ends * len(masses) * 8 > total
            at_ends = np.where(seen & repeats, at_ends * present / total, 1)
            seconds, ends, edges[0] = np.where(seen, seconds, ends), true_ends, true_ends[0]
            mixed |= counts[starts] * QUANTILES < total
            distinct = min(present, max(distinct, present * min(distinct / min(total, _SAMPLE_ROWS), 1) ** 2))
            if np.isfinite(values).all() and (values % 1 == 0).all():
                distinct = min(distinct, ends[1] - ends[0] + 1)
        unresolved = masses[mixed].sum() / total
        low, high = zip(ends, seconds, at_ends, strict=True)
        profiles[0] = (present, distinct, len(edges), unresolved, *low, *high)
        masses = masses * (present / total)
    grid = np.append(edges, [np.nan, np.nan])[np.newaxis]
    return Profiled(
        Coder(Columns([name], axes_of(profiles, ordered=True), profiles, grid, None, field.time_type), None), masses
    )


def number_profiles(session: Session, queries: Queries, total: int, fields: dict[str, Field]) -> dict[str, Profiled]:
    """One scan of a small table, and at most three of a large one."""
    quantiles, found = min(quantile_count.py_func(total), QUANTILES), {}

    def tallied(names: list[str], step: float) -> dict[str, list[tuple[Any, ...]]]:
        own = _by_column(session.rows(queries.quantiles([fields[name].value for name in names], step, quantiles)))
        return {name: own[at] for at, name in enumerate(names)}

    if total > _SAMPLE_ROWS:
        # A sample could miss a rare value of a column that has few, so those are tallied on all rows.
        sampled = tallied(list(fields), total / _SAMPLE_ROWS).items()
        varied = {name: own for name, own in sampled if any((each[-1] or 0) > 2 * quantiles for each in own)}
        if varied:
            (extremes,) = session.rows(queries.extremes([fields[name].value for name in varied]))
            for at, (name, own) in enumerate(varied.items()):
                found[name] = _of_numbers(name, fields[name], own, extremes[3 * at : 3 * at + 3])
    if rest := [name for name in fields if name not in found]:
        found |= {name: _of_numbers(name, fields[name], own) for name, own in tallied(rest, 1).items()}
    return found


def label_of(stored: bytes, field: Field, encoding: str, na_values: tuple[str, ...]) -> str | None:
    """None for a value that means missing."""
    label = stored.decode(encoding, "backslashreplace")
    if field.spells_numbers:
        numbers = numeric_codes((label,))
        if not numbers or math.isnan(numbers[0]) or numbers[0] in numeric_codes(na_values):
            return None
        return label if label.lstrip("-").isdigit() else repr(numbers[0] + 0.0).removesuffix(".0")
    return None if label.strip() in ("", *na_values) else label


def level_profiles(
    session: Session, queries: Queries, fields: dict[str, Field], encoding: str, na_values: tuple[str, ...]
) -> dict[str, Profiled]:
    """One scan. Of a column with too many labels, only the common ones leave the engine."""
    tallies = _by_column(session.rows(queries.levels([each.value for each in fields.values()], _MOST_LEVELS, RARE)))
    found = {}
    for at, (name, field) in enumerate(fields.items()):
        kinds, total = map(int, tallies[at][0][2:] if tallies[at] else (0, 0))
        pools, counts, spellings = kinds > _MOST_LEVELS, Counter[str | None](), []
        for stored, count, *_ in tallies[at]:
            if not pools or count > RARE:
                spellings.append((bytes(stored), label_of(bytes(stored), field, encoding, na_values)))
                counts[spellings[-1][1]] += int(count)
        present = total - counts.pop(None, 0)
        labels = sorted(filter(None, counts))
        masses = np.array([counts[label] for label in labels] + [present - counts.total()] * pools)
        profiles = np.zeros(1, PROFILE)
        profiles["present"], profiles["bins"] = present, len(masses)
        profiles["distinct"] = kinds - len(spellings) + len(labels)
        listed = [(pl.Series(labels + [POOLED] * pools, dtype=pl.String), np.arange(len(masses)))]
        problem = (
            f"has over {_MOST_LEVELS:,} labels, of which the rare ones were counted as one" if pools else field.problem
        )
        columns = Columns([name], axes_of(profiles, ordered=False), profiles, labels=listed, problem=problem)
        found[name] = Profiled(
            Coder(columns, None, pools=pools), masses, tuple(sorted(spellings, key=lambda each: each[0]))
        )
    return found
