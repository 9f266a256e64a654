"""What every pair of columns shares."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from infometer.errors import InputError
from infometer.estimators.panels.all_pairs import AllPairs
from infometer.estimators.significance import LEVEL, q_values
from infometer.jobs import notes
from infometer.jobs.pair_scores import fine_pair_scores
from infometer.jobs.result import ROWS_SHOWN, Result
from infometer.jobs.samples import rows_of
from infometer.jobs.target import are_classes
from infometer.options import Options
from infometer.parallel import thread_map
from infometer.render import associations as render
from infometer.render.progress import tracked
from infometer.render.view import View, listed
from infometer.sources.coarse import Coarseness, CoarseTable, coarse_table
from infometer.sources.opening import open_source
from infometer.sources.source import Source
from infometer.sources.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_COLUMNS = 8_000
# The fine grid costs a hundred times the coarse one. These are rows times pairs: for all, and for the clear ones.
_FINE_FOR_ALL, _FINE_FOR_CLEAR = 30_000_000, 300_000_000
_OVERHEAD_ROWS = 300
_WORK_PER_TASK = 50_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Associations(Result):
    """The columns of `table` are described in docs/associations.md."""

    columns: list[str]
    """The rows and columns of `matrix`, in the table's order."""
    rows: int
    _places: tuple[np.ndarray, np.ndarray]
    _entropy_bits: np.ndarray

    def _square(self, values: str, diagonal: Any) -> np.ndarray:
        square = np.empty((len(self.columns),) * 2)
        square[self._places] = square[self._places[::-1]] = self.table[values].to_numpy()
        np.fill_diagonal(square, diagonal)
        return square

    @cached_property
    def matrix(self) -> np.ndarray:
        """`mi_bits` as a symmetric array. The diagonal holds each column's entropy, as it was counted."""
        return self._square("mi_bits", self._entropy_bits)

    @cached_property
    def share_matrix(self) -> np.ndarray:
        return self._square("share", 1.0)

    def facts(self) -> dict[str, Any]:
        return {"columns": self.columns, "n": self.rows}

    def view(self, top: int = ROWS_SHOWN) -> View:
        return render.view(self.table, len(self.columns), self.rows, top)

    def plot(self, ax: Axes | None = None, top: int = ROWS_SHOWN) -> Figure:
        """A heat map of `share`, with like columns together: the `top` columns in the strongest pairs."""
        return render.plot(self.share_matrix, self.columns, top, ax)


def associations(data: Any, **options: Unpack[Options]) -> Associations:
    """The mutual information of every pair of columns, strongest first. Takes what `rank` takes."""
    source, names = open_source(data, options)
    return associate_columns(source, names["columns"])


def associate_columns(source: Source, names: list[str]) -> Associations:
    if len(names) > MOST_COLUMNS:
        many = len(names) * (len(names) - 1) // 2
        raise InputError(
            f"{len(names):,} columns make {many:,} pairs, which would need about {many * 160 / 1e9:,.0f} GB. The "
            f"limit is {MOST_COLUMNS:,} columns. Narrow them with --columns (columns= in Python), say to the "
            "leaders of `rank`."
        )
    if len(names) < 2 or source.rows < 4:
        raise InputError(f"Pairs need 2 columns and 4 rows, and there are {len(names)} and {source.rows}.")
    table = rows_of(source, "associations")
    coarse = coarse_table(table, names, Coarseness(int(np.clip(math.sqrt(table.rows / 100), 2, 10)), 32, 254))
    pairs, columns = AllPairs(coarse.coded), len(names)
    step = max(1, _WORK_PER_TASK // (columns * table.rows))
    tasks = [range(start, min(start + step, columns - 1)) for start in range(0, columns - 1, step)]
    measured = thread_map(pairs.measure, tasks, table.threads)
    for _ in tracked(measured, len(pairs.values), "Counting pairs", lambda done: len(done) * (columns - 1 - done[0])):
        pass
    first, second = (each.astype(np.uint32) for each in np.triu_indices(columns, 1))
    found = notes.table_notes(table, coarse.described) + _set_aside(coarse, table.rows)
    entropies = _entropies(coarse)
    found += _refine(table, coarse, pairs, first, second)

    # Against a continuous column, a category's entropy is the limit; two continuous ones have none.
    limit = np.minimum(entropies[first], entropies[second])
    values = np.minimum(pairs.values, limit)
    share = np.where(np.isinf(limit), -np.expm1(-2 * values), values / np.maximum(limit, 1e-300))
    order = np.argsort(-np.where(values > 0, values, -pairs.p_values).round(14), kind="stable")
    place = {name: at for at, name in enumerate(names)}
    position = np.array([place[name] for name in coarse.names], np.uint32)
    one, other = position[first[order]], position[second[order]]
    places, labels = (np.minimum(one, other), np.maximum(one, other)), pl.Series(names, dtype=pl.String)
    frame = pl.DataFrame(
        {
            "a": labels.gather(places[0]),
            "b": labels.gather(places[1]),
            "mi_bits": values[order] / math.log(2),
            "share": share[order],
            "p_value": pairs.p_values[order],
            "q_value": q_values(pairs.p_values)[order],
        }
    )
    bins = np.log(np.maximum(coarse.profiles["bins"], 1))
    diagonal = np.where(np.isinf(entropies), np.maximum(bins, coarse.coded.entropies), entropies)
    return Associations(frame, found, names, table.rows, places, diagonal[np.argsort(position)] / math.log(2))


def _entropies(coarse: CoarseTable) -> np.ndarray:
    """Of the columns that are categories or a few repeated numbers; infinite for the others."""
    discrete = ~coarse.ordered | np.array([are_classes(profile) for profile in coarse.profiles])
    return np.where(discrete, coarse.entropies, np.inf)


def _set_aside(coarse: CoarseTable, rows: int) -> list[str]:
    why: dict[str, list[str]] = {}
    for batch in coarse.described:
        for name, note in zip(batch.names, notes.column_notes(batch, rows), strict=True):
            why.setdefault(note, []).append(name)
    return [f"{listed(names)}: {note}." for note, names in list(why.items())[:20] if note]


def _refine(table: Table, coarse: CoarseTable, pairs: AllPairs, first: np.ndarray, second: np.ndarray) -> list[str]:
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
        scores = fine_pair_scores(table, coarse.names, first[chosen], second[chosen])
        pairs.values[chosen], pairs.p_values[chosen] = scores["value"], scores["p_value"]
    return remark
