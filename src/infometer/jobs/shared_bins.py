"""Two samples as probabilities on a few shared bins, for the measures of the catalogue."""

from numbers import Integral
from typing import Any

import numpy as np

from infometer.errors import InputError
from infometer.jobs.contrasts import Contrast, against_slices, contrasts
from infometer.sources.files.options import ReadOptions
from infometer.sources.stacking import stacked
from infometer.sources.storage import ColumnStorage
from infometer.sources.table import Table

BINS = 10
_MOST_BINS = 1024
FEWEST_EXPECTED = 5
"""Labels that are expected in fewer rows of the smaller sample share a bin."""


def checked_bins(bins: int | None) -> int:
    if bins is None:
        return BINS
    if not isinstance(bins, Integral) or not 2 <= bins <= _MOST_BINS:
        raise InputError(f"bins must be a whole number from 2 to {_MOST_BINS:,}, not {bins!r}.")
    return int(bins)


def smoothing_note(bins: int) -> str:
    return (
        f"Numbers are in about {bins} shared quantile bins, missing is a bin of its own, and on both sides each bin's "
        "share is raised by half a row of the smaller sample. Nothing is subtracted for chance."
    )


def grouped(contrast: Contrast, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """The counts in fewer cells, none empty on both sides, and the first of the contrast's cells in each.

    A few values each keep a cell. Of many, numbers are cut at the quantiles of the two samples weighted
    equally, and the rare labels go together.
    """
    used = np.flatnonzero(contrast.counts[:, :-1].any(axis=0))
    counts = contrast.counts[:, used]
    groups = np.arange(len(used))
    if len(used) > (2 * bins if contrast.is_exact else bins):
        sizes = counts.sum(axis=1, keepdims=True)
        shares = (counts / np.maximum(sizes, 1)).sum(axis=0) / np.count_nonzero(sizes)
        if contrast.edges is None:
            groups[shares * sizes.min() < FEWEST_EXPECTED] = len(used)
        else:
            quantile, heavy = ((np.cumsum(shares) - shares / 2) * bins).astype(int), shares * bins >= 1
            groups = np.cumsum(np.append(False, (np.diff(quantile) > 0) | heavy[1:] | heavy[:-1]))
    _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
    counts, cells = np.array([np.bincount(groups, side, len(firsts)) for side in counts]), used[firsts]
    if contrast.counts[:, -1].any():
        return np.column_stack([counts, contrast.counts[:, -1]]), np.append(cells, contrast.counts.shape[1] - 1)
    return counts, cells


def smoothed(counts: np.ndarray) -> np.ndarray:
    """Shares without zeros. Both sides get the same addition, so equal shares stay equal at any sizes."""
    sizes = counts.sum(axis=1, keepdims=True)
    shares = counts / sizes + 0.5 / sizes.min()
    return shares / shares.sum(axis=1, keepdims=True)


def shared_probabilities(a: Any, b: Any, bins: int | None = None) -> tuple[np.ndarray, np.ndarray, str]:
    """Two columns of raw values as probabilities on the same bins, and a note that says how."""
    bins = checked_bins(bins)
    first, second = (Table((ColumnStorage({"sample": values}),), ReadOptions()) for values in (a, b))
    for which, table in (("first", first), ("second", second)):
        if not table.length:
            raise InputError(f"The {which} sample is empty. Give at least one value.")
    both = stacked(first, second, ["sample"])
    against = against_slices(both.source.joint([both.side]))
    ((columns, batch),) = both.source.scan(
        ["sample"], against, lambda own, tables: next(contrasts(own, tables, [(0, 1)]))
    )
    if columns.problem:
        raise InputError(f"A sample {columns.problem}.")
    p, q = smoothed(grouped(batch[0], bins)[0])
    remarks = [f"The {change}." for change in both.type_changes.values()]
    return p, q, " ".join([*remarks, smoothing_note(bins)])
