"""What every pair of columns shares."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from infometer.errors import InputError
from infometer.estimators.significance import q_values
from infometer.jobs import notes
from infometer.jobs.pair_scores import in_memory, where_they_live
from infometer.jobs.result import ROWS_SHOWN, Result
from infometer.jobs.target import are_classes, share_of
from infometer.options import Options
from infometer.render import associations as render
from infometer.render.view import View, listed
from infometer.sources.opening import open_source
from infometer.sources.sessions import closing_sessions
from infometer.sources.source import Columns, Source
from infometer.sources.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_COLUMNS = 8_000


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


@closing_sessions()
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
    first, second = (each.astype(np.uint32) for each in np.triu_indices(len(names), 1))
    pairs = in_memory(source, names, first, second) if isinstance(source, Table) else where_they_live(source, names)
    found = notes.table_notes(source, pairs.described) + _set_aside(pairs.described, source.rows) + pairs.notes
    discrete = ~pairs.ordered | np.array([are_classes(profile) for profile in pairs.profiles])
    entropies = np.where(discrete, pairs.entropies, np.inf)

    # Against a continuous column, a category's entropy is the limit; two continuous ones have none.
    limit = np.minimum(entropies[first], entropies[second])
    if pairs.kept_entropies is not None:
        own = np.where([discrete[first], discrete[second]], pairs.kept_entropies, np.inf).min(axis=0)
        limit = np.where(np.isnan(own), limit, own)
    values = np.minimum(pairs.values, limit)
    share = share_of(values, limit)
    order = np.argsort(-np.where(values > 0, values, -pairs.p_values).round(14), kind="stable")
    place = {name: at for at, name in enumerate(names)}
    position = np.array([place[name] for name in pairs.names], np.uint32)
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
    # A continuous column tells at least as much about itself as about any other.
    diagonal = pairs.entropies.copy()
    for side in (first, second) if not discrete.all() else ():
        np.maximum.at(diagonal, side, values)
    return Associations(frame, found, names, source.rows, places, diagonal[np.argsort(position)] / math.log(2))


def _set_aside(described: list[Columns], rows: int) -> list[str]:
    why: dict[str, list[str]] = {}
    for batch in described:
        for name, note in zip(batch.names, notes.column_notes(batch, rows), strict=True):
            why.setdefault(note, []).append(name)
    return [f"{listed(names)}: {note}." for note, names in list(why.items())[:20] if note]
