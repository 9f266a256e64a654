"""The Jensen-Shannon divergence between two samples, from their counts in shared cells.

It is the information that a value gives about which sample it came from, when both are equally
likely. So the larger sample is thinned at random to the size of the smaller, a few times over, and
the default estimator does the rest. The test needs no such balance, and uses every row.
"""

import math
from dataclasses import dataclass

import numpy as np

from infometer.compiled import inner, kernel, read_only
from infometer.estimators.counting import AXIS, Tables
from infometer.estimators.ladder.scoring import confirmed, score_tables

_MOST_THINNINGS = 16
_ROWS_THINNED = 100_000  # Beyond this many in all, a further thinning no longer shows in the result.
_WORTH_REFINING = 0.2  # Above this p-value, the estimate is next to nothing anyway.
_FEW_ROWS = 12
_COUNTED_UP = 16  # So many factors below 2^50 do not overflow.
_STRIDE = 1 << 40  # Between the random numbers of two draws.
_COARSE_BINS = 32
_HEAVY = 8.0  # Four times the average bin, in the two samples' shares added up.


@dataclass(frozen=True)
class PairedCounts:
    """Two samples of several columns. Column `c` has the cells `offsets[c]:offsets[c + 1]`, the last for missing."""

    counts: np.ndarray
    """One row for each sample."""
    axes: np.ndarray

    @property
    def offsets(self) -> np.ndarray:
        return cell_offsets(self.axes)

    @property
    def sizes(self) -> np.ndarray:
        return np.add.reduceat(self.counts, self.offsets[:-1], axis=1)

    def take(self, columns: np.ndarray) -> "PairedCounts":
        """A copy of these columns, which may repeat."""
        axes = self.axes[columns]
        offsets = cell_offsets(axes)
        cells = np.arange(offsets[-1]) + np.repeat(self.offsets[columns] - offsets[:-1], axes["bins"] + 1)
        return PairedCounts(np.take(self.counts, cells, axis=1), axes)

    def tables(self) -> Tables:
        offsets, sides = self.offsets, np.zeros(1, AXIS)
        sides["bins"] = 2
        tables = Tables.with_room(self.counts.size, self.axes, sides)
        _list_filled(read_only(self.counts), offsets, tables.x, tables.y, tables.counts, tables.offsets)
        return tables.trimmed()


@kernel
def _list_filled(
    paired: np.ndarray, offsets: np.ndarray, x: np.ndarray, y: np.ndarray, counts: np.ndarray, starts: np.ndarray
) -> None:
    filled = 0
    for column in range(len(offsets) - 1):
        for cell in range(offsets[column], offsets[column + 1]):
            for side in range(2):
                x[filled], y[filled], counts[filled] = cell - offsets[column], side, paired[side, cell]
                filled += paired[side, cell] > 0
        starts[column + 1] = filled


def cell_offsets(axes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(axes["bins"] + 1)])


@inner
def _log_choose(total: float, chosen: float) -> float:
    return math.lgamma(total + 1.0) - math.lgamma(chosen + 1.0) - math.lgamma(total - chosen + 1.0)


@inner
def _hypergeometric(own: float, others: float, drawn: float, uniform: float) -> float:
    """How many of `drawn` rows are among `own`: by inversion, outwards from the mode."""
    least, most = max(0.0, drawn - others), min(own, drawn)
    if least == most:
        return least
    if own <= _COUNTED_UP and least == 0.0:  # A few products cost less than the logarithms below.
        ways, total, found = 1.0, 1.0, 0.0
        for row in range(int(own)):
            ways, total = ways * (own + others - drawn - row), total * (own + others - row)
        chance = ways / total
        while uniform > chance and found < most:
            uniform -= chance
            chance *= (own - found) * (drawn - found) / ((found + 1.0) * (others - drawn + found + 1.0))
            found += 1.0
        return found
    mode = min(max(np.floor((drawn + 1.0) * (own + 1.0) / (own + others + 2.0)), least), most)
    below = above = math.exp(
        _log_choose(own, mode) + _log_choose(others, drawn - mode) - _log_choose(own + others, drawn)
    )
    low = high = mode
    uniform -= below
    while uniform > 0.0 and below + above > 1e-14:
        above *= (own - high) * (drawn - high) / ((high + 1.0) * (others - drawn + high + 1.0))
        high += 1.0
        if uniform <= above:
            return high
        below *= low * (others - drawn + low) / ((own - low + 1.0) * (drawn - low + 1.0))
        low -= 1.0
        if uniform <= above + below:
            return low
        uniform -= above + below
    return mode


@kernel
def _thin(counts: np.ndarray, offsets: np.ndarray, sizes: np.ndarray, uniforms: np.ndarray, draws: np.ndarray) -> None:
    for column in range(len(offsets) - 1):
        larger = int(sizes[1, column] > sizes[0, column])
        left, wanted = sizes[larger, column], sizes[1 - larger, column]
        own = counts[larger, offsets[column] : offsets[column + 1]]
        for cell in range(len(own)):
            left -= own[cell]
            own[cell] = _hypergeometric(float(own[cell]), float(left), float(wanted), uniforms[draws[column], cell])
            wanted -= own[cell]


def thinned(pairs: PairedCounts, draws: np.ndarray) -> PairedCounts:
    """Each column's larger sample cut to the size of its smaller, by the draw of that number and nothing else."""
    counts, cells = np.array(pairs.counts, order="C"), int(pairs.axes["bins"].max()) + 1
    uniforms, random = np.empty((draws.max() + 1, cells)), np.random.default_rng(0)
    for line in uniforms:
        random.random(out=line)
        random.bit_generator.advance(_STRIDE - cells)  # type: ignore[attr-defined]
    _thin(counts, pairs.offsets, np.ascontiguousarray(pairs.sizes), uniforms, draws)
    return PairedCounts(counts, pairs.axes)


@kernel
def _coarsen_shared(counts: np.ndarray, offsets: np.ndarray, ordered: np.ndarray) -> None:
    """Merge the fine bins of columns whose samples agree better than chance allows, as when they share rows.

    The correction for chance would there subtract noise that is absent, and so hide part of a real change.
    """
    for column in np.flatnonzero(ordered):
        first, stop = offsets[column], offsets[column + 1] - 1
        squares = freedom = 0.0
        for cell in range(first, stop - 1, 2):
            a, b, c, d = counts[0, cell], counts[0, cell + 1], counts[1, cell], counts[1, cell + 1]
            margins = float(a + b) * float(c + d) * float(a + c) * float(b + d)
            if margins > 0.0:
                squares += min((a + b + c + d - 1) * (float(a) * d - float(b) * c) ** 2 / margins, 9.0)
                freedom += 1.0
        if squares >= freedom - 3.5 * math.sqrt(2.0 * freedom):
            continue
        shares = 1.0 / counts[0, first:stop].sum(), 1.0 / counts[1, first:stop].sum()
        group, held = first, 1.0
        for cell in range(first, stop):
            own = counts[0, cell] * shares[0] + counts[1, cell] * shares[1]
            is_heavy = own * (stop - first) > _HEAVY
            if is_heavy or held * _COARSE_BINS >= 2.0:
                group, held = cell, 1.0 if is_heavy else own
                continue
            held += own
            for side in range(2):
                counts[side, group] += counts[side, cell]
                counts[side, cell] = 0


def jensen_shannon(pairs: PairedCounts) -> np.ndarray:
    """A `SCORE` record for each column, in nats."""
    pairs = PairedCounts(pairs.counts.copy(), pairs.axes)
    _coarsen_shared(pairs.counts, pairs.offsets, pairs.axes["ordered"].copy())
    scores = score_tables(pairs.tables())
    smaller, larger = np.sort(pairs.sizes, axis=0)
    for column in np.flatnonzero(smaller < _FEW_ROWS):
        # No test can be surer than the number of ways to deal the rows allows, counting a split's mirror image.
        ways = math.comb(int(smaller[column] + larger[column]), int(smaller[column]))
        scores["p_value"][column] = max(scores["p_value"][column], min(2 / ways, 1.0))
    uneven = (smaller > 0) & (1.01 * smaller < larger)
    worthwhile = (scores["p_value"] < _WORTH_REFINING) & (larger > 1.1 * smaller)
    draws = uneven * np.where(worthwhile, np.clip(_ROWS_THINNED // np.maximum(smaller, 1), 1, _MOST_THINNINGS), 1)
    amounts = ("value", "low", "high")
    for amount in amounts:
        scores[amount][uneven] = 0.0
    if draws.any():
        columns, draw = np.nonzero(np.arange(_MOST_THINNINGS) < draws[:, np.newaxis])
        found = score_tables(thinned(pairs.take(columns), draw).tables())
        for amount in amounts:
            scores[amount] += np.bincount(columns, np.minimum(found[amount], math.log(2)) / draws[columns], len(draws))
    scores[uneven] = confirmed(scores[uneven], scores["p_value"][uneven])
    for amount in amounts:
        scores[amount] = np.minimum(scores[amount], math.log(2))
    scores["high"] = np.maximum(scores["high"], scores["value"])
    return scores
