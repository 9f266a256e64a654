"""One class against the rest, from the counts against all classes."""

from dataclasses import replace

import numpy as np

from infometer.compiled import kernel
from infometer.estimators.counting import Tables


def one_against_rest(tables: Tables, code: int) -> Tables:
    span = int(tables.y_axes["bins"][0]) + 1
    y = tables.y
    every = np.arange(y.max(initial=0) + 1)
    axes = tables.y_axes.copy()
    axes["bins"] = 2
    return replace(tables, y=np.take((every // span * 3 + (every % span == code)).astype(np.uint32), y), y_axes=axes)


@kernel
def _shifts(
    x: np.ndarray,
    y: np.ndarray,
    counts: np.ndarray,
    offsets: np.ndarray,
    bins: np.ndarray,
    shifts: np.ndarray,
) -> None:
    span = shifts.shape[1] + 1
    for table in range(len(bins)):
        stop = offsets[table]
        while stop < offsets[table + 1]:
            start, ranks = stop, np.zeros(bins[table] + 1)
            while stop < offsets[table + 1] and y[stop] // span == y[start] // span:
                ranks[x[stop]] += counts[stop]
                stop += 1
            ranks[-1] = 0.0
            rows, passed = ranks.sum(), 0.0
            for code in range(bins[table]):
                passed, ranks[code] = passed + ranks[code], (passed + ranks[code] / 2) / rows - 0.5
            for cell in range(start, stop):
                if rows > 0:
                    shifts[table, y[cell] % span] += counts[cell] * ranks[x[cell]]


def class_shifts(tables: Tables) -> np.ndarray:
    """For each table and class, how far its rows rank above the middle of their strata, summed."""
    shifts = np.zeros((len(tables.x_axes), tables.y_axes["bins"][0]))
    _shifts(tables.x, tables.y, tables.counts, tables.offsets, tables.x_axes["bins"].copy(), shifts)
    return shifts
