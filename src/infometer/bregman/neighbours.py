"""Exact nearest neighbours: a matrix product picks candidates, and the formula itself orders them."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from infometer.bregman.planes import STEEP, planes_of
from infometer.bregman.profile import spans
from infometer.bregman.rows import BLOCK_CELLS, Rows, dense, paired
from infometer.compiled import kernel
from infometer.parallel import single_blas_thread, thread_count, thread_map

_SPARE = 3
_QUERIES, _POINTS = 256, 512
_MOST_SIDE_CELLS = 1 << 22
_RUN = 32


@kernel
def _offer(products: np.ndarray, offsets: np.ndarray, first: int, scores: np.ndarray, places: np.ndarray) -> None:
    """Put better points in each query's heap, whose root is its worst."""
    size, count = scores.shape[1], len(offsets)
    for query in range(len(products)):
        for start in range(0, count, _RUN):
            worst, better = scores[query, 0], start + _RUN > count
            if not better:
                for step in range(_RUN):
                    point = np.uint64(start + step)
                    better |= offsets[point] - products[query, point] < worst
            if not better:
                continue
            for candidate in range(start, min(start + _RUN, count)):
                score, at = offsets[candidate] - products[query, candidate], 0
                if not score < scores[query, 0]:
                    continue
                while 2 * at + 1 < size:
                    child = 2 * at + 1
                    child += child + 1 < size and scores[query, child + 1] > scores[query, child]
                    if scores[query, child] <= score:
                        break
                    scores[query, at], places[query, at] = scores[query, child], places[query, child]
                    at = child
                scores[query, at], places[query, at] = score, first + candidate


@dataclass(frozen=True)
class _Side:
    """The first or the second argument of the divergence, as vectors whose products score pairs."""

    rows: Rows
    is_centre: bool
    edges: tuple[float, ...]
    """The ends of the domain at which some centre has an infinite gradient."""
    mean: np.ndarray
    smoothing: float

    def points(self, chosen: Any) -> np.ndarray:
        values = dense(self.rows.values[chosen])
        return values + self.smoothing * (self.mean - values) if self.is_centre and self.smoothing else values

    def vectors(self, span: slice) -> tuple[Any, np.ndarray]:
        """A pair's divergence is the sum of its offsets less the product of its vectors."""
        if not self.is_centre:
            far = [abs(self.points(span) - edge) for edge in self.edges if edge]
            own = self.rows.values[span] if self.rows.is_sparse and not far else self.points(span)
            return np.hstack([own, *far]) if far else own, self.rows.phis[span]
        planes = planes_of(self.rows.generator, self.points(span))
        walls = np.zeros(planes.slopes.shape) if planes.walls is None else planes.walls
        # A wall at 0 needs no columns of its own, since 0 times a steep slope is exactly 0.
        slopes = planes.slopes + STEEP * walls * (planes.centres == 0) if 0 in self.edges else planes.slopes
        far = [-STEEP * abs(walls) * (planes.centres == edge) for edge in self.edges if edge]
        return np.hstack([slopes, *far]) if far else slopes, planes.offsets


def _edges(centres: Rows) -> tuple[float, ...]:
    ends = np.array([centres.profile.low, centres.profile.high])
    with np.errstate(all="ignore"):
        return tuple(np.unique(ends[np.isinf(centres.generator.gradient(ends))]))


def _product(left: Any, right: Any) -> np.ndarray:
    return np.ascontiguousarray(left @ right.T)


class Search:
    """The neighbours of `queries` among `points`, by d(query, point) or, `reverse`, by d(point, query)."""

    def __init__(self, points: Rows, queries: Rows, reverse: bool, smoothing: float = 0.0) -> None:
        edges, mean = _edges(queries if reverse else points), points.profile.mean
        self.points = _Side(points, not reverse, edges, mean, smoothing)
        self.queries = _Side(queries, reverse, edges, mean, smoothing)
        self.blocks = spans(len(points), points.width, min(_POINTS * points.width, _MOST_SIDE_CELLS))
        # The slopes of sparse rows are dense, so they are made a block at a time.
        keep = reverse or not points.is_sparse
        self.kept = [self._block(span) for span in self.blocks] if keep else None

    def _block(self, span: slice) -> tuple[Any, np.ndarray, float]:
        vectors, offsets = self.points.vectors(span)
        return vectors, np.ascontiguousarray(offsets), float(abs(offsets).max())

    def _each_block(self) -> Any:
        return zip(self.blocks, self.kept or map(self._block, self.blocks), strict=True)

    def _direct(self, queries: np.ndarray, points: np.ndarray) -> np.ndarray:
        generator, found = self.points.rows.generator, np.empty(len(queries))
        for at in spans(len(queries), self.points.rows.width, BLOCK_CELLS):
            pair = self.queries.points(queries[at]), self.points.points(points[at])
            found[at] = paired(generator, *(pair[::-1] if self.queries.is_centre else pair))
        return found

    def _nearest(self, span: slice, count: int, spare: int) -> tuple[np.ndarray, np.ndarray]:
        vectors, own = self.queries.vectors(span)
        size, largest = min(count + spare, len(self.points.rows)), 0.0
        scores, places = np.full((len(own), size), np.inf), np.zeros((len(own), size), np.int64)
        for block, (others, offsets, reach) in self._each_block():
            _offer(_product(vectors, others), offsets, block.start, scores, places)
            largest = max(largest, reach)
        queries = np.arange(span.start, span.stop)
        distances = self._direct(np.repeat(queries, size), places.ravel()).reshape(places.shape)
        order = np.lexsort((places, np.where(np.isinf(distances), scores, 0), distances))[:, :count]
        distances, places = np.take_along_axis(distances, order, 1), np.take_along_axis(places, order, 1)
        if size < len(self.points.rows):
            # Where rounding could hide a nearer point behind the candidates, look at all within its reach.
            last = distances[:, -1]
            slack = 1e-14 * np.sqrt(vectors.shape[1]) * (abs(own) + largest + last)
            unsure = np.flatnonzero(np.isfinite(last) & (scores[:, 0] + own <= last + slack))
            self._settle(queries[unsure], vectors[unsure], (last + slack - own)[unsure], distances, places, unsure)
        return distances, places

    def _settle(
        self, queries: np.ndarray, vectors: Any, limits: np.ndarray, distances: Any, places: Any, unsure: np.ndarray
    ) -> None:
        if not len(queries):
            return
        count = places.shape[1]
        best, chosen = np.full((len(queries), count), np.inf), np.zeros((len(queries), count), np.int64)
        for block, (others, offsets, _) in self._each_block():
            # Ties go to the earlier point, so a query with enough exact matches is finished.
            query, point = np.nonzero((offsets - _product(vectors, others) <= limits[:, None]) & (best[:, -1:] > 0))
            if len(query):
                exact = np.full((len(queries), len(offsets)), np.inf)
                exact[query, point] = self._direct(queries[query], block.start + point)
                both = np.hstack([best, exact])
                order = np.argsort(both, axis=1, kind="stable")[:, :count]
                earlier = np.take_along_axis(chosen, np.minimum(order, count - 1), 1)
                best = np.take_along_axis(both, order, 1)
                chosen = np.where(order < count, earlier, block.start + order - count)
        whole = np.isfinite(best[:, -1])
        distances[unsure[whole]], places[unsure[whole]] = best[whole], chosen[whole]

    def nearest(self, count: int, threads: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Distances and positions, nearest first; among equals, the earlier point."""
        queries = self.queries.rows
        share = -(-len(queries) // thread_count(threads))
        at_once = min(share, _QUERIES if self.kept else 16 * _QUERIES)
        cells = at_once * queries.width
        tasks = spans(len(queries), queries.width, cells if self.kept is None else min(cells, _MOST_SIDE_CELLS))
        with single_blas_thread() if len(tasks) > 1 else nullcontext():
            found = list(thread_map(lambda span: self._nearest(span, count, _SPARE), tasks, threads))
        return np.concatenate([each[0] for each in found]), np.concatenate([each[1] for each in found])
