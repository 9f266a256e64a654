"""Hard clustering a batch at a time (Sculley 2010): each centre is the mean of all the rows it was ever given."""

from dataclasses import replace

import numpy as np

from infometer.bregman.planes import nearest, planes_of
from infometer.bregman.problem import Problem, problem_of
from infometer.bregman.rows import Rows, dense


class Stream:
    """Running sums, begun from a partition of the first batch."""

    def __init__(self, problem: Problem, centres: np.ndarray, masses: np.ndarray, smoothing: float | str) -> None:
        self.problem, self.smoothing, self.centres = problem, smoothing, centres
        sums = (masses + problem.prior)[:, None] * centres - problem.prior * problem.mean
        self.sums, self.masses = np.clip(sums, masses[:, None] * problem.low, masses[:, None] * problem.high), masses

    def update(self, rows: Rows) -> None:
        if not rows.masses.any():
            return
        old, new = self.problem, problem_of(rows, self.smoothing)
        mass = old.mass + new.mass
        mean = old.mean + (new.mean - old.mean) * (new.mass / mass)
        low, high = np.minimum(old.low, new.low), np.maximum(old.high, new.high)
        self.problem = replace(old, mean=mean, low=low, high=high, mass=mass, prior=old.prior or new.prior)
        labels, scores = nearest(rows, planes_of(rows.generator, self.centres))
        empty = np.flatnonzero(self.masses == 0)
        if len(empty):
            worst = np.argsort(-(scores + rows.phis) * (rows.masses > 0), kind="stable")[: len(empty)]
            labels[worst], self.centres = empty[: len(worst)], self.centres.copy()
            self.centres[labels[worst]] = dense(rows.values[worst])
        sums, masses = rows.sums(labels, len(self.centres))
        self.sums, self.masses = self.sums + sums, self.masses + masses
        self.centres = self.problem.centres(self.sums, self.masses, self.centres)

    def fade(self, share: float) -> None:
        """Keep only this share of the past, whose assignments were made to worse centres."""
        self.sums, self.masses = share * self.sums, share * self.masses
