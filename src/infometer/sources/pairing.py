"""Two tables that stay where they are, counted on shared bins and levels as if they were one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from infometer.errors import InputError
from infometer.estimators.counting import Tables
from infometer.estimators.encoding import axes_of, beyond_floats, on_weighted_grid
from infometer.estimators.grid import PROFILE
from infometer.sources.chunks.coding import POOLED, Coder
from infometer.sources.chunks.source import ChunkSource
from infometer.sources.source import RARE, Against, Columns, Joint, Outcome, Source
from infometer.sources.table import Table
from infometer.sources.values import Numbers


@dataclass(frozen=True)
class _Side:
    """One column of one table, on its own codes."""

    columns: Columns
    index: int
    sizes: np.ndarray
    """Of each code but the missing one."""

    @property
    def profile(self) -> np.void:
        return self.columns.profiles[self.index]

    @property
    def type_name(self) -> str:
        if self.columns.edges is None:
            return "text"
        time_type = self.columns.time_type
        return "numbers" if time_type is None else "dates" if time_type.kind == "M" else "durations"

    @property
    def is_exact(self) -> bool:
        """Whether each code stands for one value."""
        if self.columns.edges is None:
            return self.profile["distinct"] <= len(self.sizes)
        return not self.profile["unresolved"]

    def scale_to(self, time_type: np.dtype | None) -> float:
        own = self.columns.time_type
        if own is None or time_type is None:
            return 1.0
        ours, theirs = (np.ones(1, f"m8[{np.datetime_data(each)[0]}]") for each in (own, time_type))
        return float((ours / theirs)[0])

    def edges(self, time_type: np.dtype | None) -> np.ndarray:
        if self.columns.edges is None or not len(self.sizes):
            return np.zeros(0)
        if len(self.sizes) == 1:  # A constant in memory has no edge.
            return np.array([self.profile["lowest"]], np.float64) * self.scale_to(time_type)
        return self.columns.edges[self.index, : len(self.sizes)].astype(np.float64) * self.scale_to(time_type)

    @property
    def labels(self) -> list[str]:
        return self.columns.value_names(self.index)[: len(self.sizes) - (not self.is_exact)] if len(self.sizes) else []


def _sides(source: Source, names: Sequence[str]) -> dict[str, _Side]:
    def work(columns: Columns, tables: Tables) -> dict[str, _Side]:
        found = {}
        for at, (name, bins) in enumerate(zip(columns.names, columns.axes["bins"], strict=True)):
            cells = slice(*tables.offsets[at : at + 2])
            sizes = np.bincount(tables.x[cells], tables.counts[cells], bins + 1)[:bins]
            found[name] = _Side(columns, at, sizes.astype(np.int64))
        return found

    joint = source.joint(names[:1])
    against = Against(joint, np.zeros_like(joint.codes[0]), _levels("", [""]).axes)
    return {name: side for _, found in source.scan(names, against, work) for name, side in found.items()}


def _recounted(source: Source, coders: dict[str, Coder]) -> dict[str, np.ndarray]:
    if isinstance(source, Table):
        return {
            name: np.bincount(each.codes(source.column(name)), None, each.span)[:-1] for name, each in coders.items()
        }
    recoded = replace(source, coarse=coders) if isinstance(source, ChunkSource) else source.recoded(coders)  # type: ignore[attr-defined]
    return {name: side.sizes for name, side in _sides(recoded, list(coders)).items()} if coders else {}


def _origins(source: Source) -> dict[str, int]:
    """What a database subtracts from its largest integers."""
    return getattr(source, "origins", {})


def _is_ranked(source: Source, name: str) -> bool:
    """Integers beyond floats are described by stand-ins, which two tables do not share."""
    if isinstance(source, ChunkSource):
        return source.coders([name])[0].wide_edges is not None
    if name in _origins(source):
        return True
    column = source.column(name) if isinstance(source, Table) else None
    return isinstance(column, Numbers) and column.time_type is None and beyond_floats(column.exact)


def _levels(name: str, labels: list[str], problem: str = "") -> Columns:
    profiles = np.zeros(1, PROFILE)
    profiles["bins"] = profiles["distinct"] = len(labels)
    listed = [(pl.Series(labels, dtype=pl.String), np.arange(len(labels)))]
    return Columns([name], axes_of(profiles, ordered=False), profiles, labels=listed, problem=problem)


def _shared_grid(name: str, sides: list[_Side]) -> Columns:
    time_types = {side.columns.time_type for side in sides}
    time_type = time_types.pop() if len(time_types) == 1 else np.dtype(f"{time_types.pop().kind}8[us]")  # type: ignore[union-attr]
    values, amounts = (
        np.concatenate([each.edges(time_type) for each in sides]),
        np.concatenate([each.sizes for each in sides]),
    )
    exact = all(side.is_exact for side in sides)
    grid = on_weighted_grid(values[np.newaxis], amounts[np.newaxis], int(amounts.sum()))
    if not exact:
        ends = [side.profile[end] * side.scale_to(time_type) for side in sides for end in ("second_highest", "highest")]
        grid.profiles["second_highest"], grid.profiles["highest"] = np.sort(ends)[-2:]
        first, last = sides[0].profile, sides[-1].profile
        apart = first["highest"] < last["lowest"] or last["highest"] < first["lowest"]
        grid.profiles["distinct"] = (sum if apart else max)([side.profile["distinct"] for side in sides])
        mixed = sum(side.profile["unresolved"] * side.profile["present"] for side in sides) / amounts.sum()
        grid.profiles["unresolved"] = max(mixed, grid.profiles["unresolved"][0])
    return Columns([name], axes_of(grid.profiles, ordered=True), grid.profiles, grid.edges, time_type=time_type)


def _without_rare(columns: Columns, counts: np.ndarray, sides: Sequence[_Side]) -> tuple[Columns, np.ndarray]:
    """A label was listed for being common on one side. Only its total may decide, or chance would look like change."""
    bar = sum(max(RARE, side.sizes[:-1].min() if len(side.sizes) > 1 else 0) for side in sides if not side.is_exact)
    kept = np.flatnonzero(counts[:, :-1].sum(axis=0) > bar)
    labels = columns.value_names()
    pooled = _levels(columns.names[0], [*(labels[at] for at in kept), POOLED], "its rare labels were counted as one")
    return pooled, np.column_stack([counts[:, kept], counts.sum(axis=1) - counts[:, kept].sum(axis=1)])


class Paired(Source):
    """It can be counted only against `side`, the column that says which table a row is in."""

    def __init__(self, first: Source, second: Source, names: list[str], side: str) -> None:
        self.sources, self.side, self.names, self.notes = (first, second), side, [*names, side], []
        self.sizes = np.array([first.rows, second.rows])
        self.rows, self.drop_missing = first.rows + second.rows, first.drop_missing
        self.type_changes: dict[str, str] = {}
        self._aligned: dict[str, int] = {}

    def joint(self, names: Sequence[str]) -> Joint:
        if list(names) != [self.side]:
            raise InputError("Columns of two separate tables cannot be counted together.")
        return Joint([_levels(self.side, ["0", "1"])], np.array([[0, 1]]), self.sizes)

    def where_present(self, name: str) -> Source:
        raise InputError("Rows of two separate tables cannot be chosen together.")

    def _shared(self, name: str, sides: Sequence[_Side]) -> Columns | None:
        """None where only the presence of values can be compared."""
        filled = [side for side in sides if side.sizes.any()]
        if len({side.type_name for side in filled}) > 1:
            self.type_changes[name] = f"type changed from {sides[0].type_name} to {sides[1].type_name}"
            return None
        if not filled or filled[0].columns.edges is None:
            labels = sorted({label for side in filled for label in side.labels})
            return _levels(name, labels + [POOLED] * (not all(side.is_exact for side in filled)))
        ranked = name not in self._aligned and any(_is_ranked(each, name) for each in self.sources)
        return None if ranked else _shared_grid(name, filled)

    def _align(self, names: Sequence[str]) -> None:
        """Two databases measure a column from one origin."""
        first, second = self.sources
        if hasattr(first, "measured_from") and hasattr(second, "measured_from"):
            for each in (first, second):
                each.coders(names)  # type: ignore[attr-defined]
            self._aligned = _origins(second) | _origins(first)
            self.sources = first.measured_from(self._aligned), second.measured_from(self._aligned)

    def scan(
        self, names: Sequence[str], against: Against, work: Callable[[Columns, Tables], Outcome]
    ) -> Iterator[tuple[Columns, Outcome]]:
        self._align(names)
        own = [_sides(source, names) for source in self.sources]
        shared = {name: self._shared(name, [each[name] for each in own]) for name in names}
        found = [self._counted(source, sides, shared) for source, sides in zip(self.sources, own, strict=True)]
        for name in names:
            sides, counts = [each[name] for each in own], np.array([each[name] for each in found], np.int64)
            columns = shared[name] or _levels(name, ["present"], "only the presence of its values was compared")
            if shared[name] and columns.edges is None and not all(side.is_exact for side in sides):
                columns, counts = _without_rare(columns, counts, sides)
            columns.profiles["present"] = counts.sum()
            counts = np.column_stack([counts, (self.sizes - counts.sum(axis=1)) * (not self.drop_missing)])
            y, x = np.nonzero(counts)
            cells = x.astype(np.uint32), against.codes[y].astype(np.uint32), counts[y, x]
            yield columns, work(columns, Tables(*cells, np.array([0, len(x)]), columns.axes, against.axis))

    @staticmethod
    def _counted(source: Source, sides: dict[str, _Side], shared: dict[str, Columns | None]) -> dict[str, np.ndarray]:
        """Exact counts are moved to the shared codes here, and the others are counted again."""
        counts, again = {}, {}
        for name, columns in shared.items():
            side, bins = sides[name], int(columns.axes["bins"][0]) if columns else 1
            if columns is None or not side.sizes.any():
                counts[name] = np.full(bins, side.sizes.sum())
            elif columns.edges is None and side.is_exact:
                places = {label: at for at, label in enumerate(columns.value_names())}
                counts[name] = np.bincount([places[label] for label in side.labels], side.sizes, bins)
            elif columns.edges is None:
                again[name] = Coder(columns, None, pools=True)
            elif side.is_exact:
                codes = np.searchsorted(columns.edges[0, 1:bins], side.edges(columns.time_type), "right")
                counts[name] = np.bincount(codes, side.sizes, bins)
            else:
                with np.errstate(all="ignore"):  # The room after the last edge holds anything.
                    again[name] = Coder(replace(columns, edges=columns.edges / side.scale_to(columns.time_type)), None)
        return counts | _recounted(source, again)
