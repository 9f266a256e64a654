"""Kernels that skip rows whose nearest centre cannot have changed.

A rival's lead over a row's own centre c is linear in the row: its value at c, less ⟨x − c, the
difference of the slopes⟩. With a bound on the length of x − c, Cauchy-Schwarz therefore tells which
rivals can matter to a cluster at all, and how much of a row's margin one step can have used up.
Lengths are measured in the curvature of φ at c, which keeps the bounds tight for every divergence.
"""

import numpy as np

from infometer.bregman.tiles import TILE, nearest_in_tile
from infometer.compiled import kernel

# The columns of `drift`. The margin shrinks by LOSS + radius · TILT; the radius becomes radius · STRETCH + SHIFT.
LOSS, TILT, STRETCH, SHIFT = range(4)
EVERY_BLOCK = -1
_ROWS_AT_ONCE = 4096
_ROUNDING = 1.0001
_REORDER = {"reassoc", "contract", "nsz"}


@kernel(fastmath=_REORDER)
def review(
    now: tuple,
    before: tuple,
    radii: np.ndarray,
    lanes: int,
    reach: np.ndarray,
    near: np.ndarray,
    drift: np.ndarray,
    wanted: np.ndarray,
) -> int:
    """Fill `drift` and `wanted` for a step from `before` to `now`. Returns how many blocks are wanted in all.

    `reach` is the distance from each centre to its border with each other, and `near` says which
    borders some row may touch. Both are kept between steps.
    """
    centres, slopes, offsets, curvature = now
    old_centres, old_slopes, old_offsets, old_curvature = before
    count, width = centres.shape
    moved, flatness, blocks = np.zeros(count, np.bool_), np.empty(width), 0
    for own in range(count):
        shift, stretch = 0.0, 1.0
        for column in range(width):
            step = centres[own, column] - old_centres[own, column]
            moved[own] |= step != 0
            shift += curvature[own, column] * step * step
            stretch = max(stretch, curvature[own, column] / old_curvature[own, column])
        drift[own, STRETCH], drift[own, SHIFT] = np.sqrt(stretch), np.sqrt(shift)
    for own in range(count):
        radius = (radii[own] * drift[own, STRETCH] + drift[own, SHIFT]) * _ROUNDING
        for column in range(width):
            flatness[column] = 1 / curvature[own, column]
        loss, tilt, bits = 0.0, 0.0, 0
        for rival in range(count):
            changed = rival != own and (moved[own] or moved[rival])
            if changed or reach[own, rival] < 0:
                lead, length = offsets[rival] - offsets[own], 0.0
                for column in range(width):
                    gap = slopes[rival, column] - slopes[own, column]
                    lead -= centres[own, column] * gap
                    length += flatness[column] * gap * gap
                reach[own, rival] = max(lead / np.sqrt(length), 0.0) if length > 0 else 0.0
            was_near = near[own, rival]
            near[own, rival] = not reach[own, rival] > radius
            if not near[own, rival]:
                continue
            bits |= 1 << ((rival // lanes) & 63)
            if not was_near:  # The margins that are on record leave this rival out.
                loss = np.inf
            elif changed and loss < np.inf:
                fall, length = old_offsets[rival] - offsets[rival] - old_offsets[own] + offsets[own], 0.0
                for column in range(width):
                    turn = slopes[rival, column] - old_slopes[rival, column]
                    turn -= slopes[own, column] - old_slopes[own, column]
                    fall += centres[own, column] * turn
                    length += flatness[column] * turn * turn
                loss, tilt = max(loss, fall), max(tilt, length)
        drift[own, LOSS], drift[own, TILT], wanted[own] = loss, np.sqrt(tilt), bits
        while bits:
            bits &= bits - 1
            blocks += 1
    return blocks


@kernel(fastmath=_REORDER)
def assign_span(
    values: np.ndarray,
    masses: np.ndarray,
    state: tuple,
    packed: tuple,
    drift: np.ndarray,
    wanted: np.ndarray,
    grouped: bool,
    start: int,
    stop: int,
    totals: np.ndarray,
    widest: np.ndarray,
) -> tuple[int, int]:
    """Bring the labels of some rows, and their `totals`, up to date. Returns how many moved and were scored.

    With `grouped`, rows are scored cluster by cluster, and only against the blocks in `wanted`.
    """
    labels, margins, radii = state
    slopes, offsets, centres, curvature = packed
    count, width = centres.shape
    unsure, sorted_rows = np.empty(_ROWS_AT_ONCE + TILE, np.uint64), np.empty(_ROWS_AT_ONCE + TILE, np.uint64)
    places, found = np.empty(count + 1, np.int64), np.empty((2, TILE), values.dtype)
    moved = scored = 0
    for cluster in range(count):
        widest[cluster] = 0
    for first in range(start, stop, _ROWS_AT_ONCE):
        size = 0
        for at in range(first, min(first + _ROWS_AT_ONCE, stop)):
            row = np.uint64(at)
            own = np.uint64(labels[row])
            radius = radii[row] * drift[own, STRETCH] + drift[own, SHIFT]
            margin = margins[row] - drift[own, LOSS] - radius * drift[own, TILT]
            radii[row], margins[row], unsure[np.uint64(size)] = radius, margin, row
            size += not margin > 0
            if radius > widest[own] and margin > 0:
                widest[own] = radius
        members = unsure
        if grouped:
            for cluster in range(count + 1):
                places[cluster] = 0
            for at in range(size):
                places[np.uint64(labels[unsure[at]] + 1)] += 1
            for cluster in range(count):
                places[cluster + 1] += places[cluster]
            for at in range(size):
                own = np.uint64(labels[unsure[at]])
                sorted_rows[np.uint64(places[own])] = unsure[at]
                places[own] += 1
            members = sorted_rows
        for at in range(size, size + TILE):
            members[at] = members[size - 1] if size else 0
        scored += size
        for tile in range(0, size, TILE):
            bits = 0 if grouped else EVERY_BLOCK
            if grouped:
                for at in range(TILE):
                    bits |= wanted[np.uint64(labels[members[np.uint64(tile + at)]])]
            nearest_in_tile(values, members, tile, slopes, offsets, bits, found)
            for at in range(min(TILE, size - tile)):
                row = members[np.uint64(tile + at)]
                old, new = np.uint64(labels[row]), np.uint64(found[0, at] if found[0, at] < count else 0)
                margins[row] = found[1, at]
                if new != old:
                    mass = masses[row]
                    labels[row] = new
                    moved += mass > 0
                    if grouped:  # Its new cluster may have rivals that were not scored.
                        margins[row] = 0
                    for column in range(width):
                        totals[new, column] += mass * values[row, column]
                    totals[new, width] += mass
                    if old < count:
                        for column in range(width):
                            totals[old, column] -= mass * values[row, column]
                        totals[old, width] -= mass
                length = values.dtype.type(0)
                for column in range(width):
                    gap = values[row, column] - centres[new, column]
                    length += curvature[new, column] * gap * gap
                radii[row] = np.sqrt(length)
                if radii[row] > widest[new]:
                    widest[new] = radii[row]
    return moved, scored
