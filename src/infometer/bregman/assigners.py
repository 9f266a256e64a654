"""Assign rows in memory to centres and add them up."""

from itertools import pairwise

import numpy as np

from infometer.bregman.bounds import LOSS, assign_span, review
from infometer.bregman.lloyd import Tally
from infometer.bregman.planes import Planes, nearest
from infometer.bregman.problem import Problem
from infometer.bregman.rows import Rows, dense
from infometer.bregman.tiles import VECTOR_BYTES
from infometer.compiled import read_only
from infometer.divergences.generators import CUSTOM, SQUARE
from infometer.parallel import thread_map

_MOST_SPANS = 16
_FEWEST_ROWS_IN_SPAN = 4096
_ROWS_PER_CENTRE_FOR_BOUNDS = 16
_ROWS_PER_CENTRE_FOR_CHEAP_BOUNDS = 100
_MOST_CENTRES_FOR_BOUNDS = 2048
_CYCLES_WORTH_THREADS = 1_500_000
# A running sum that has shrunk this far below its peak is mostly rounding error.
_WORN = 1e-7
_SAFE_SCORE = 1e30


class PlainAssigner:
    """Scores every row by a matrix product. Serves sparse rows and centres on the domain's edge."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.labels = rows, np.full(len(rows), -1, np.int32)

    def assign(self, planes: Planes) -> Tally:
        before, self.labels = self.labels, nearest(self.rows, planes)[0]
        settled = not self.rows.masses[before != self.labels].any()
        return Tally(*self.rows.sums(self.labels, len(planes.offsets)), settled)

    def farthest(self, planes: Planes, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = self.rows
        distances = self._distances(planes) * (rows.masses > 0)
        chosen = np.argpartition(distances, -min(count, len(rows)))[: -count - 1 : -1]
        return dense(rows.values[chosen]), rows.masses[chosen], self.labels[chosen]

    def _distances(self, planes: Planes) -> np.ndarray:
        return nearest(self.rows, planes)[1] + self.rows.phis


class BoundedAssigner(PlainAssigner):
    """For dense rows: scores only those that may have moved, and keeps running sums."""

    def __init__(self, rows: Rows, problem: Problem, clusters: int) -> None:
        self.rows, self.problem, self.clusters = rows, problem, clusters
        self.values, self.masses = read_only(rows.values), read_only(rows.masses)
        self.lanes = VECTOR_BYTES // rows.values.itemsize
        self.blocks = -(-clusters // self.lanes)
        # The spans depend on the data alone, so the sums are the same on any number of threads.
        pairs = min(len(rows) // (2 * max(_FEWEST_ROWS_IN_SPAN, 4 * clusters)), _MOST_SPANS // 2)
        count = max(1, 2 * pairs)
        self.spans = list(pairwise(len(rows) * at // count for at in range(count + 1)))
        self.bounded = clusters <= min(len(rows) / _ROWS_PER_CENTRE_FOR_BOUNDS, _MOST_CENTRES_FOR_BOUNDS)
        # Vectors that straddle cache lines load at half the speed.
        store = np.zeros((self.blocks * rows.width + 1) * self.lanes, rows.values.dtype)
        skip = -store.ctypes.data % VECTOR_BYTES // store.itemsize
        self.slopes = store[skip : skip + len(store) - self.lanes].reshape(self.blocks, rows.width, self.lanes)
        self.offsets = np.full((self.blocks, self.lanes), np.inf, store.dtype)
        self.padded = np.zeros((self.blocks * self.lanes, rows.width), store.dtype)
        self.flat, self.wanted = np.ones((clusters, rows.width)), np.zeros(clusters, np.int64)
        self._forget()

    def _forget(self) -> None:
        """Put every row in an extra cluster, for which no margin is ever enough."""
        rows, clusters = self.rows, self.clusters
        self.labels = np.full(len(rows), clusters, np.int32)
        self.margins, self.radii = np.zeros((2, len(rows)), rows.values.dtype)
        self.totals = np.zeros((len(self.spans), clusters, rows.width + 1))
        self.peaks, self.widest = np.zeros(self.totals.shape[1:]), np.zeros((len(self.spans), clusters + 1))
        self.drift = np.zeros((clusters + 1, 4))
        self.drift[:, LOSS] = np.inf
        self.reach = np.full((clusters * self.bounded,) * 2, -1.0)
        self.near = np.ones(self.reach.shape, bool)
        self.before: tuple | None = None
        self.scored, self.grouped, self.useless_steps = len(rows), False, 0

    def _curvature(self, planes: Planes) -> np.ndarray:
        """Roughly φ″ at each centre. Any positive numbers give valid bounds."""
        problem, centres = self.problem, planes.centres
        if problem.generator.kind in (SQUARE, CUSTOM):
            return self.flat
        step = 1e-6 * np.where(2 * centres < problem.low + problem.high, problem.high - centres, problem.low - centres)
        with np.errstate(all="ignore"):
            found = (problem.generator.gradient(centres + step) - planes.slopes) / step
        return np.where((found > 1e-12) & (found < 1e12), found, 1.0)

    def _resting(self) -> bool:
        """With few rows to a centre, bounds that skip nothing cost as much as the scoring. They then sit out."""
        costly = self.bounded and len(self.rows) < _ROWS_PER_CENTRE_FOR_CHEAP_BOUNDS * self.clusters
        useless = costly and self.scored > 0.9 * len(self.rows) and not self.grouped
        self.useless_steps = self.useless_steps + 1 if useless else 0
        return self.useless_steps > 3 and self.useless_steps % 8 > 0

    def assign(self, planes: Planes) -> Tally:
        clusters, width, kind = self.clusters, self.rows.width, self.values.dtype
        # What all the scores share would only cost digits.
        self.padded[:clusters] = planes.slopes.sum(0) / clusters - planes.slopes
        self.slopes[:] = self.padded.reshape(self.blocks, self.lanes, width).transpose(0, 2, 1)
        self.offsets.reshape(-1)[:clusters] = planes.offsets - planes.offsets.sum() / clusters
        curvature = self._curvature(planes)
        now = tuple(map(np.ascontiguousarray, (planes.centres, planes.slopes, planes.offsets, curvature)))
        blocks = float(self.blocks)
        if self._resting():
            self.drift[:, LOSS], self.reach[:], self.near[:] = np.inf, -1.0, True
        elif self.bounded and self.before is not None:
            kept = self.reach, self.near, self.drift, self.wanted
            blocks = review(now, self.before, self.widest.max(0), self.lanes, *kept) / clusters
        grouped = self.grouped = blocks < 0.7 * min(self.blocks, 64)
        packed = self.slopes, self.offsets, now[0].astype(kind, copy=False), now[3].astype(kind, copy=False)
        shared = self.values, self.masses, (self.labels, self.margins, self.radii), packed, self.drift, self.wanted

        def work(at: int) -> tuple[int, int]:
            return assign_span(*shared, grouped, *self.spans[at], self.totals[at], self.widest[at])

        cycles = 6 * len(self.rows) + self.scored * (40 + width + blocks * (4 + width / 2))
        threads = self.rows.threads if cycles > _CYCLES_WORTH_THREADS else 1
        moved, self.scored = map(sum, zip(*thread_map(work, range(len(self.spans)), threads), strict=True))
        self.before, totals = now, self.totals.sum(0)
        sizes = abs(totals)
        if (sizes < _WORN * np.maximum(self.peaks, sizes, out=self.peaks)).any():
            self._forget()
            return self.assign(planes)._replace(settled=not moved)
        return Tally(totals[:, :width], totals[:, width], not moved)

    def _distances(self, planes: Planes) -> np.ndarray:
        if self.problem.generator.kind == SQUARE and self.scored == len(self.rows):
            return self.radii
        return self.rows.distances(planes.centres, self.labels)


def assigner_for(rows: Rows, problem: Problem, start: Planes) -> PlainAssigner:
    if rows.is_sparse or start.walls_decide or (problem.reaches_edge and not problem.prior):
        return PlainAssigner(rows)
    if rows.values.dtype == np.float32 and problem.generator.kind != SQUARE:
        with np.errstate(all="ignore"):
            slopes = abs(problem.generator.gradient(np.array([problem.low, problem.high])))
        if slopes[np.isfinite(slopes)].max(initial=0) * max(abs(problem.high).max(), 1) > _SAFE_SCORE:
            return PlainAssigner(rows)
    return BoundedAssigner(rows, problem, len(start.offsets))
