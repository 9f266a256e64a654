"""Small accounts of a column's values that merge: exact while the values are few, and bounded when they are many."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from infometer.estimators.counting import tally_codes
from infometer.sources.chunks.chunk import Values, WideIntegers, as_floats
from infometer.sources.chunks.merging import run_starts, summed
from infometer.sources.values import Levels

MOST_LEVELS = 1 << 17
# Eight to each bin of the grid. Each round of merges moves a quantile by at most one of them.
_RUNS = 1 << 13
_HASHES_KEPT = 1 << 11
_MIXER = 0x9E3779B97F4A7C15
_EVERY_HASH = 2**64 - 1


@dataclass(frozen=True)
class Variety:
    """Counts distinct values. Those with the lowest hashes show how often a value recurs in other chunks."""

    in_chunks: int
    """The sum of the chunks' own numbers of distinct values."""
    hashes: np.ndarray
    chunks: np.ndarray
    """How many chunks have each hash."""
    ceiling: int
    """Every hash up to this is listed."""

    @classmethod
    def of(cls, hashes: np.ndarray, distinct: int) -> "Variety":
        ceiling = min(_EVERY_HASH, _EVERY_HASH * _HASHES_KEPT // max(distinct, 1))
        low = np.unique(hashes[hashes <= np.uint64(ceiling)])
        return cls(distinct, low, np.ones(len(low), np.int64), ceiling)

    def merged(self, later: "Variety") -> "Variety":
        hashes, chunks = summed(*map(np.concatenate, ((self.hashes, later.hashes), (self.chunks, later.chunks))))
        ceiling = min(self.ceiling, later.ceiling, *map(int, hashes[_HASHES_KEPT : _HASHES_KEPT + 1]))
        kept = hashes <= np.uint64(ceiling)
        return Variety(self.in_chunks + later.in_chunks, hashes[kept], chunks[kept], ceiling)

    @property
    def distinct(self) -> int:
        """Exact if no value is in two chunks, as in an identifier."""
        return self.in_chunks * max(len(self.hashes), 1) // max(int(self.chunks.sum()), 1)


@dataclass(frozen=True)
class NumberSummary:
    """Rising values of the column, each with the number of rows from it up to the next."""

    values: np.ndarray
    counts: np.ndarray
    is_exact: bool
    variety: Variety
    time_type: np.dtype | None
    bulk: int = 1

    def merged(self, later: "NumberSummary") -> "NumberSummary":
        values, counts = summed(*map(np.concatenate, ((self.values, later.values), (self.counts, later.counts))))
        is_exact = self.is_exact and later.is_exact and len(values) <= 2 * _RUNS
        if len(values) > 2 * _RUNS:
            values, counts = _thinned(values, counts)
        variety = self.variety.merged(later.variety)
        return NumberSummary(values, counts, is_exact, variety, self.time_type, self.bulk + later.bulk)


def _thinned(ordered: np.ndarray, counts: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Runs of about equally many rows. Heavy values, and the two at each end, are runs of their own.

    Without `counts` each entry is one row, and entries may repeat.
    """
    if counts is None:
        picked = ordered[np.linspace(0, len(ordered) - 1, 2 * _RUNS).astype(np.int64)]
    else:
        through = np.cumsum(counts)
        picked = ordered[np.searchsorted(through, np.linspace(0, through[-1] - 1, 2 * _RUNS), "right")]
    heavy = picked[1:][picked[1:] == picked[:-1]]
    second, last = np.searchsorted(ordered, ordered[0], "right"), np.searchsorted(ordered, ordered[-1])
    alone = np.concatenate([heavy, ordered[[0, second, last - 1, last]]])
    cuts = [
        np.searchsorted(ordered, picked[::2]),
        *(np.searchsorted(ordered, alone, side) for side in ("left", "right")),
    ]
    if len(heavy) > _RUNS:  # Heavy values took most of the picks, and the rest must not pass for a few values.
        every = run_starts(ordered)
        cuts.append(every[:: len(every) // (_RUNS // 2)])
    starts = np.unique(np.concatenate(cuts))
    starts = starts[starts < len(ordered)]
    return ordered[starts], np.diff(starts, append=len(ordered)) if counts is None else np.add.reduceat(counts, starts)


def _number_hashes(values: np.ndarray) -> np.ndarray:
    return np.multiply(values.view(f"u{values.itemsize}"), np.uint64(_MIXER), dtype=np.uint64)


def _of_numbers(values: np.ndarray, weights: np.ndarray | None, time_type: np.dtype | None) -> NumberSummary:
    counts = None
    if weights is None:
        ordered = np.sort(values)
        ordered = (
            ordered[: np.searchsorted(ordered, ordered.dtype.type(np.nan))] if values.dtype.kind == "f" else ordered
        )
    else:
        ordered, counts = summed(values[values == values], weights[values == values])
    distinct = int(np.count_nonzero(ordered[1:] != ordered[:-1])) + min(len(ordered), 1)
    if distinct > 2 * _RUNS:
        variety = Variety.of(_number_hashes(ordered), distinct)
        return NumberSummary(*_thinned(ordered, counts), False, variety, time_type)
    if counts is None:
        starts = run_starts(ordered)
        ordered, counts = ordered[starts], np.diff(starts, append=len(ordered))
    return NumberSummary(ordered, counts, True, Variety.of(_number_hashes(ordered), distinct), time_type)


@dataclass(frozen=True)
class LevelSummary:
    """The commonest labels, with how often each was seen while it was among them."""

    levels: pl.DataFrame
    present: int
    is_exact: bool
    variety: Variety
    is_text: bool
    problem: str

    @property
    def bulk(self) -> int:
        return self.levels.height + 1

    def merged(self, later: "LevelSummary") -> "LevelSummary":
        return replace(
            self,
            levels=pl.concat([self.levels, later.levels]).group_by("label").sum(),
            present=self.present + later.present,
            is_exact=self.is_exact and later.is_exact,
            variety=self.variety.merged(later.variety),
        ).bounded()

    def bounded(self) -> "LevelSummary":
        if self.levels.height <= MOST_LEVELS:
            return self
        commonest = self.levels.top_k(MOST_LEVELS, by=["count", pl.col("label").hash(), "label"])
        # Without a copy, the labels would keep the whole chunk's text alive.
        return replace(self, levels=commonest.with_columns(pl.col("label") + ""), is_exact=False)


def _of_levels(column: Levels, weights: np.ndarray | None) -> LevelSummary:
    counts = tally_codes(column.codes[np.newaxis], -1, len(column.labels) + 1, weights)[0, 1:]
    levels = pl.DataFrame({"label": column.labels, "count": counts}).filter(counts > 0)
    variety = Variety.of(levels["label"].hash().to_numpy(), levels.height)
    return LevelSummary(levels, int(counts.sum()), True, variety, column.is_text, column.problem).bounded()


Summary = NumberSummary | LevelSummary


def summary_of(column: Values, weights: np.ndarray | None) -> Summary:
    if isinstance(column, Levels):
        return _of_levels(column, weights)
    if not isinstance(column, WideIntegers):
        return _of_numbers(as_floats(column), weights, column.time_type)
    present = slice(None) if column.present is None else column.present
    return _of_numbers(column.values[present], None if weights is None else weights[present], None)
