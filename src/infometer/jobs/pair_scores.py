"""The information in every pair of columns: coarsely for all, and finely where that is needed or affordable."""

import math
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from infometer.estimators.counting import Tables, code_type, count_tables
from infometer.estimators.identifiers import anonymous, anonymous_tables
from infometer.estimators.ladder.scoring import SCORE, score_tables
from infometer.estimators.panels.all_pairs import AllPairs
from infometer.estimators.panels.coded import RowCoded, count_log_count
from infometer.estimators.significance import LEVEL, q_values
from infometer.estimators.sparse import Scattered
from infometer.parallel import thread_map
from infometer.progress import tracked
from infometer.sources.coarse import Coarseness, CoarseTable, coarse_table
from infometer.sources.source import Against, Columns, Source
from infometer.sources.table import Table

_VALUES_PER_TASK = 1 << 18
# The fine grid costs a hundred times the coarse one. These are rows times pairs: for all, and for the clear ones.
_FINE_FOR_ALL, _FINE_FOR_CLEAR = 30_000_000, 300_000_000
_OVERHEAD_ROWS = 300
_WORK_PER_TASK = 50_000_000


@dataclass(frozen=True)
class PairScores:
    """Pairs are numbered as the upper triangle of a matrix over `names`, row by row. Amounts are in nats."""

    names: list[str]
    values: np.ndarray
    p_values: np.ndarray
    described: list[Columns]
    ordered: np.ndarray
    profiles: np.ndarray
    entropies: np.ndarray
    notes: list[str]
    kept_entropies: np.ndarray | None
    """Where missing values are dropped: those of each pair's two columns over its own rows, if they differ."""


def _complete_cells(tables: Tables) -> Tables:
    """Without the cells in which either side is missing."""
    tables = tables.without_missing()
    return replace(tables, x=tables.y, y=tables.x, x_axes=tables.y_axes, y_axes=tables.x_axes).without_missing()


def where_they_live(source: Source, names: list[str]) -> PairScores:
    """One scan for each column, against those after it."""
    described, entropies, scores = [], [], []
    for place in tracked(range(len(names)), len(names), "Counting pairs"):
        joint, later = source.joint([names[place]]), names[place + 1 :]
        column, codes = joint.columns[0], joint.codes[0]
        described.append(column)
        entropies.append(math.log(source.rows) - count_log_count(joint.counts) / source.rows)
        against = Against(
            joint,
            anonymous(codes, joint.counts, column.axes["bins"][0]) if column.identifiers[0] else codes,
            column.axes,
        )

        def score(batch: Columns, tables: Tables) -> np.ndarray:
            tables = anonymous_tables(tables, batch.identifiers)
            return score_tables(_complete_cells(tables) if source.drop_missing else tables)

        scanned = source.scan(later, against, score) if later else ()
        found = dict(chain.from_iterable(zip(batch.names, each, strict=True) for batch, each in scanned))
        scores += [found[name] for name in later]
    scored, axes = np.array(scores, SCORE), np.concatenate([column.axes for column in described])
    facts = axes["ordered"], np.concatenate([column.profiles for column in described]), np.array(entropies)
    kept = np.array([scored["x_entropy"], scored["y_entropy"]]) if source.drop_missing else None
    return PairScores(names, scored["value"], scored["p_value"], described, *facts, [], kept)


def in_memory(table: Table, names: list[str], first: np.ndarray, second: np.ndarray) -> PairScores:
    coarse = coarse_table(table, names, Coarseness(int(np.clip(math.sqrt(table.rows / 100), 2, 10)), 32, 254))
    assert isinstance(coarse.coded, RowCoded)
    pairs, columns = AllPairs(coarse.coded), len(names)
    step = max(1, _WORK_PER_TASK // (columns * table.rows))
    tasks = [range(start, min(start + step, columns - 1)) for start in range(0, columns - 1, step)]
    measured = thread_map(pairs.measure, tasks, table.threads)
    for _ in tracked(measured, len(pairs.values), "Counting pairs", lambda done: len(done) * (columns - 1 - done[0])):
        pass
    kept = np.full((2, len(first)), np.nan) if table.drop_missing else None
    notes, facts = (
        _refine(table, coarse, pairs, first, second, kept),
        (coarse.ordered, coarse.profiles, coarse.entropies),
    )
    return PairScores(coarse.names, pairs.values, pairs.p_values, coarse.described, *facts, notes, kept)


def _refine(
    table: Table, coarse: CoarseTable, pairs: AllPairs, first: np.ndarray, second: np.ndarray, kept: np.ndarray | None
) -> list[str]:
    """Give the default estimator every pair whose coarse table is too sparse, and those that it can afford."""
    complete = coarse.profiles["present"] == table.rows if table.drop_missing else np.ones(len(coarse.names), bool)
    varies, sparse = pairs.freedom > 0, pairs.smallest**2 < 50 * table.rows
    if (coarse.exact & complete & ~sparse).all() and len(first) * (table.rows + _OVERHEAD_ROWS) > _FINE_FOR_ALL:
        return []
    cost, live = table.rows + _OVERHEAD_ROWS, varies[first] & varies[second]
    needed, remark = live, []
    if len(first) * cost > _FINE_FOR_ALL:
        needed = live & ~(pairs.well_filled(first, second) & complete[first] & complete[second])
        binned = live & ~needed & ~(coarse.exact[first] & coarse.exact[second])
        clear = np.flatnonzero(binned & (q_values(pairs.p_values) < LEVEL)) if binned.any() else np.empty(0, int)
        needed[clear[np.argsort(-pairs.values[clear], kind="stable")[: _FINE_FOR_CLEAR // cost]]] = True
        if (left := len(clear) - _FINE_FOR_CLEAR // cost) > 0:
            remark = [
                f"The {left:,} weakest of the related pairs were measured on coarse bins, which reads a little low."
            ]
    chosen = np.flatnonzero(needed)
    if len(chosen):
        scores = _fine_scores(table, coarse.names, first[chosen], second[chosen])
        pairs.values[chosen], pairs.p_values[chosen] = scores["value"], scores["p_value"]
        if kept is not None:
            kept[:, chosen] = scores["x_entropy"], scores["y_entropy"]
    return remark


def _fine_scores(table: Table, names: list[str], first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`SCORE` records for pairs of positions in `names`, sorted by `first`. Each column is encoded once."""
    wanted = [names[at] for at in np.flatnonzero(np.bincount(np.append(first, second)))]
    encoded: dict[str, tuple[Any, int, np.ndarray]] = {}
    for columns, codes in chain(*table.map_batches(table.batches(wanted), lambda batch: list(table.encode(batch)))):
        for index, (name, is_identifier) in enumerate(zip(columns.names, columns.identifiers, strict=True)):
            axis = columns.axes[index : index + 1].copy()
            if is_identifier:
                encoded[name] = anonymous(codes[index], None, axis["bins"][0])[np.newaxis], 0, axis  # type: ignore[index]
            else:
                encoded[name] = codes, index, axis
    axes = np.concatenate([encoded[name if name in encoded else wanted[0]][2] for name in names])

    def codes_of(position: int) -> np.ndarray:
        codes, index, _ = encoded[names[position]]
        return codes.column(index, table.rows) if isinstance(codes, Scattered) else codes[index]

    def score(pairs: slice) -> np.ndarray:
        anchor, others = first[pairs.start], second[pairs]
        axis = axes[anchor : anchor + 1]
        target = codes_of(anchor).astype(code_type(axis["bins"][0] + 1))
        tables = count_tables(np.array([codes_of(other) for other in others]), axes[others], target, axis)
        return score_tables(_complete_cells(tables) if table.drop_missing else tables)

    size, bounds = max(1, _VALUES_PER_TASK // table.rows), [0, *(np.flatnonzero(np.diff(first)) + 1), len(first)]
    tasks = [
        slice(start, min(start + size, stop)) for begin, stop in pairwise(bounds) for start in range(begin, stop, size)
    ]
    scores = thread_map(score, tasks, table.threads)
    return np.concatenate([*tracked(scores, len(first), "Refining", lambda done: done.size)])
