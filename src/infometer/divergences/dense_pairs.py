"""Term totals for blocks of all pairs of dense rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from infometer.compiled import kernel
from infometer.divergences.kernels import PANEL, as_panels, tile_totals
from infometer.divergences.listed import listed_totals
from infometer.divergences.records import Holds, Part, Split, Term, itself
from infometer.parallel import thread_map

# A total that is a smaller share of its parts than this has lost too many digits, and is computed again.
_CANCELLED = 2e-5
_UNDERFLOW = 1e-280
_CELLS_AT_ONCE = 1 << 16
_NO_PAIRS = np.empty(0, np.int64)


@kernel
def add_parts(block: np.ndarray, of_p: np.ndarray, of_q: np.ndarray, size_p: np.ndarray, size_q: np.ndarray) -> int:
    """Add each row's and column's part. Entries that cancelled or overflowed become NaN, and are counted."""
    lost = 0
    for row in range(len(of_p)):
        line, part, size = block[row], of_p[row], size_p[row]
        for column in range(len(of_q)):
            total = line[column] + (part + of_q[column])
            kept = (total > _CANCELLED * (abs(line[column]) + size + size_q[column]) + _UNDERFLOW) & (total < np.inf)
            line[column] = total if kept else np.nan
            lost += not kept
    return lost


@dataclass(frozen=True)
class _Side:
    """One side's share of a split term."""

    part: np.ndarray
    size: np.ndarray
    factor: np.ndarray | None


def _side(
    rows: np.ndarray, zeros: np.ndarray | None, term: Term, part: Part | None, factor: Part | None, threads: int | None
) -> _Side:
    side = _Side(
        np.zeros(len(rows)), np.zeros(len(rows)), factor and (rows if factor is itself else np.empty_like(rows))
    )

    def fill(some: slice) -> None:
        own, empty = rows[some], None if zeros is None or term.holds is Holds.ALWAYS else zeros[some]
        safe = own if empty is None else np.where(empty, 1.0, own)

        def of_cells(function: Part) -> np.ndarray:
            values = function(safe, term.parameter)
            return own if values is safe else values if empty is None else np.where(empty, 0.0, values)

        if factor and side.factor is not None and side.factor is not rows:
            with np.errstate(all="raise"):
                side.factor[some] = of_cells(factor)
        if part is not None:
            with np.errstate(all="ignore"):
                cells = of_cells(part)
                side.part[some] = totals = np.einsum("ij->i", cells) if rows.shape[1] < 256 else cells.sum(1)
                mixed = cells is not own and cells.max() > 0 > cells.min()
                side.size[some] = abs(cells).sum(1) if mixed else abs(totals)

    # In pieces whose temporary arrays stay in the cache.
    step = max(_CELLS_AT_ONCE // rows.shape[1], 1)
    pieces = [slice(start, start + step) for start in range(0, len(rows), step)]
    list(thread_map(fill, pieces, threads if len(pieces) > 4 else 1))
    return side


class DensePairs:
    def __init__(self, p: np.ndarray, q: np.ndarray, terms: Sequence[Term], threads: int | None) -> None:
        self.p, self.q, self._threads = p, q, threads
        self._few_columns = len(q) < PANEL // 4
        split = [term for term in terms if term.split and p.shape[1] >= term.split.pays_from and not self._few_columns]
        careful = any(term.holds is not Holds.ALWAYS for term in split)
        self._zeros = [rows == 0 if careful and rows.min() <= 0 and not rows.all() else None for rows in (p, q)]
        self._sides = {term.name: sides for term in split if (sides := self._split(term))}
        direct = any(term.name not in self._sides or (term.split and term.split.joint) for term in terms)
        self._panels = as_panels(q) if direct and not self._few_columns else None

    def _split(self, term: Term) -> tuple[_Side, _Side] | None:
        assert term.split is not None
        try:
            return (
                _side(self.p, self._zeros[0], term, term.split.of_p, term.split.left, self._threads),
                _side(self.q, self._zeros[1], term, term.split.of_q, term.split.right, self._threads),
            )
        except FloatingPointError:  # The factors leave the range of floats, though the term may not.
            return None

    def listed(self, terms: Sequence[Term], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return listed_totals(terms, self.p, self.q, rows, columns)

    def _direct(self, term: Term, rows: slice, columns: slice) -> np.ndarray:
        if self._panels is None:
            p_rows, q_rows = np.mgrid[rows, columns]
            return self.listed([term], p_rows.ravel(), q_rows.ravel()).reshape(p_rows.shape)
        panels = self._panels[columns.start // PANEL : -(-columns.stop // PANEL)]
        return tile_totals(term, self.p[rows], panels)

    def _unmatched(self, term: Term, rows: slice, columns: slice) -> Any:
        """The pairs in which a one-sided zero makes the term infinite, if there may be any."""
        found = None
        for side, limit in enumerate((term.p_zero, term.q_zero)):
            if limit == np.inf and self._zeros[side] is not None and term.holds is not Holds.ALWAYS:
                p_cells, q_cells = (self.p[rows] == 0) ^ bool(side), (self.q[columns] != 0) ^ bool(side)
                hits = p_cells.astype(np.float32) @ q_cells.astype(np.float32).T > 0
                found = hits if found is None else found | hits
        return found

    def block(self, term: Term, rows: slice, columns: slice) -> np.ndarray:
        """Totals that broadcast to rows × columns. `columns` starts at a multiple of `PANEL`."""
        width = columns.stop - columns.start
        if term.split is None or term.name not in self._sides:
            return self._direct(term, rows, columns)[:, :width]
        p_side, q_side = self._sides[term.name]
        if term.split.joint is not None:
            block = self._direct(term.split.joint, rows, columns)
        elif p_side.factor is not None and q_side.factor is not None:
            block = p_side.factor[rows] @ q_side.factor[columns].T
        else:
            return separate_totals(term.split, p_side.part[rows], q_side.part[columns])
        if term.split.of_p is None:
            return block
        lost = add_parts(block, p_side.part[rows], q_side.part[columns], p_side.size[rows], q_side.size[columns])
        block = block[:, :width]
        if (unmatched := self._unmatched(term, rows, columns)) is not None:
            block[unmatched] = np.inf
        if lost:
            mend(self, term, block, rows, columns)
        return block


def separate_totals(split: Split, of_p: np.ndarray, of_q: np.ndarray) -> np.ndarray:
    """Of a term in which the two sides never meet. A total of one side alone is left to broadcast."""
    return of_p[:, None] if split.of_q is None else of_q[None] if split.of_p is None else of_p[:, None] + of_q


def positions(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `numpy.nonzero`, which is slow on two axes."""
    return np.divmod(np.flatnonzero(mask), mask.shape[1]) if mask.any() else (_NO_PAIRS, _NO_PAIRS)


def mend(pairs: Any, term: Term, block: np.ndarray, rows: slice, columns: slice) -> None:
    """Compute the entries that are NaN again, directly."""
    down, across = positions(np.isnan(block))
    if len(down):
        block[down, across] = pairs.listed([term], down + rows.start, across + columns.start)[0]
