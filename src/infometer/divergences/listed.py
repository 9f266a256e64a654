"""Compiled totals for given pairs of dense rows."""

from collections.abc import Sequence

import numpy as np

from infometer.divergences.kernels import segment_totals
from infometer.divergences.records import Term
from infometer.parallel import thread_map

_CELLS_IN_TASK = 1 << 19


def listed_totals(
    terms: Sequence[Term], p: np.ndarray, q: np.ndarray, p_rows: np.ndarray, q_rows: np.ndarray
) -> np.ndarray:
    """Terms × pairs, for contiguous p and q."""
    cells = p.shape[-1]
    return segment_totals(terms, p, q, p_rows * cells, q_rows * cells, np.full(len(p_rows), cells))


def _stored_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A broadcast array's rows without their repeats, and which of them each row is."""
    stored = np.ascontiguousarray(rows[tuple(slice(None if stride else 1) for stride in rows.strides[:-1])])
    numbers = np.arange(stored.size // stored.shape[-1]).reshape(stored.shape[:-1])
    return stored, np.broadcast_to(numbers, rows.shape[:-1]).reshape(-1)


def matching_totals(p: np.ndarray, q: np.ndarray, terms: Sequence[Term], threads: int | None) -> dict[str, np.ndarray]:
    """Each term's total over the last axis of two arrays of one shape."""
    (p_stored, p_rows), (q_stored, q_rows) = _stored_rows(p), _stored_rows(q)
    step = max(_CELLS_IN_TASK // p.shape[-1], 1)
    totals = np.empty((len(terms), len(p_rows)))

    def fill(start: int) -> None:
        part = slice(start, start + step)
        totals[:, part] = listed_totals(terms, p_stored, q_stored, p_rows[part], q_rows[part])

    list(thread_map(fill, range(0, len(p_rows), step), threads))
    return {term.name: total.reshape(p.shape[:-1]) for term, total in zip(terms, totals, strict=True)}
