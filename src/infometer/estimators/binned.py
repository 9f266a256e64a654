"""Estimates from counts in bins."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from infometer.errors import InputError, unknown_name
from infometer.estimators.corrections import CORRECTIONS
from infometer.estimators.samples import Estimate, Sample, common_length, dense_codes

_SPACINGS = ("quantile", "uniform")
_MOST_BINS = 1_000_000


@dataclass(frozen=True)
class _Cells:
    """A variable's cell in each row, numbered from 0, and the number of cells that there could be."""

    codes: np.ndarray
    possible: int

    def __and__(self, other: _Cells) -> _Cells:
        if self.possible == 1 or other.possible == 1:
            return other if self.possible == 1 else self
        return _Cells(dense_codes(self.codes * (other.codes.max() + 1) + other.codes), self.possible * other.possible)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes)


@dataclass(frozen=True)
class Binned:
    """With no arguments, the default estimator, which lets the data choose the resolution.

    With `bins` or `correction`, it is the information of the data as binned, which is less than that
    of the raw numbers. Missing and infinite values have cells of their own.

    Parameters
    ----------
    bins
        The number of bins for each numeric column, or their edges. Values beyond the edges go in two
        further bins, and the last edge belongs to the bin below it. By default the cube root of the rows.
    correction
        For the bias of counting: "plugin" (none), "miller_madow" (the default with `bins`),
        "grassberger", "chao_shen", "shrinkage" or "nsb".
    spacing
        How a number of bins is laid out: "quantile" for equal counts, or "uniform" for equal widths.
    """

    bins: int | Sequence[float] | None = None
    correction: str | None = None
    spacing: str = "quantile"

    def __post_init__(self) -> None:
        if self.correction is not None:
            name = str(self.correction).lower().replace("-", "_").replace("plug_in", "plugin")
            if name not in CORRECTIONS:
                raise unknown_name("correction", self.correction, CORRECTIONS)
            object.__setattr__(self, "correction", name)
        if self.spacing not in _SPACINGS:
            raise unknown_name("spacing", self.spacing, _SPACINGS)
        if self.bins is None or (isinstance(self.bins, Integral) and 2 <= int(self.bins) <= _MOST_BINS):
            return
        edges = np.asarray(self.bins)
        if edges.ndim != 1 or edges.dtype.kind not in "iuf" or not len(edges) or not (np.diff(edges * 1.0) > 0).all():
            raise InputError(f"bins must be a number from 2 to {_MOST_BINS:,}, or rising edges, not {self.bins!r}.")
        object.__setattr__(self, "bins", tuple(edges.tolist()))

    @property
    def is_adaptive(self) -> bool:
        return self.bins is None and self.correction is None and self.spacing == "quantile"

    def entropy(self, x: Sample) -> float:
        """The entropy of the cells: not a differential entropy, and growing with the number of bins."""
        common_length(x, None, None, needed=1, method="Entropy")
        return self._entropy(self._cells(x))

    def mutual_information(
        self, x: Sample, y: Sample, given: Sample | None = None, threads: int | None = None
    ) -> float:
        """I(x; y | given) of the cells, as a sum of corrected entropies."""
        return self._information(*self._three(x, y, given))

    def estimate(self, x: Sample, y: Sample, given: Sample | None = None, threads: int | None = None) -> Estimate:
        """The value, with the exact-chance test and the interval that the default gives these cells."""
        from infometer.estimators.ladder.scoring import score_cells

        first, second, strata = self._three(x, y, given)
        value, score = (
            self._information(first, second, strata),
            score_cells(first.codes, second.codes, strata.codes),
        )
        low, high = min(float(score["low"]), value), max(float(score["high"]), value)
        return Estimate(value, low, high, float(score["p_value"]), len(x), f"binned, {self._correction}")

    @property
    def _correction(self) -> str:
        return self.correction or "miller_madow"

    def _entropy(self, cells: _Cells) -> float:
        return CORRECTIONS[self._correction](cells.counts, cells.possible)

    def _information(self, x: _Cells, y: _Cells, given: _Cells) -> float:
        if x.possible == 1 or y.possible == 1:
            return 0.0
        apart = self._entropy(x & given) + self._entropy(y & given)
        return apart - self._entropy(x & y & given) - self._entropy(given)

    def _three(self, x: Sample, y: Sample, given: Sample | None) -> tuple[_Cells, _Cells, _Cells]:
        rows = common_length(x, y, given, needed=2, method="Mutual information")
        return self._cells(x), self._cells(y), self._cells(given or Sample(np.empty((rows, 0))))

    def _cells(self, sample: Sample) -> _Cells:
        cells = _Cells(np.zeros(len(sample), np.int64), 1)
        for codes in [*map(self._bin, sample.numbers.T), *([] if sample.labels is None else [sample.labels])]:
            dense = dense_codes(codes)
            cells &= _Cells(dense, int(dense.max()) + 1)
        return cells

    def _bin(self, values: np.ndarray) -> np.ndarray:
        finite = np.sort(values[np.isfinite(values)])
        bins = max(2, round(math.cbrt(len(values)))) if self.bins is None else self.bins
        if isinstance(bins, Sequence):
            codes = np.digitize(values, bins) - ((values == bins[-1]) & (len(bins) > 1))
        elif not len(finite):
            codes = np.zeros(len(values), np.int64)
        elif self.spacing == "uniform":
            codes = np.digitize(values, np.linspace(finite[0], finite[-1], bins + 1)[1:-1])
        else:  # By its middle rank, a heavy value takes as many bins as it fills and leaves the rest theirs.
            order, ranks = np.argsort(values), np.empty(len(values), np.int64)  # In order, the search is quick.
            ranks[order] = np.searchsorted(finite, values[order]) + np.searchsorted(finite, values[order], "right")
            few = np.count_nonzero(np.diff(finite)) < bins
            codes = ranks if few else ranks * bins // (2 * len(finite))
        return np.select([np.isnan(values), values == np.inf, values == -np.inf], [-1, -2, -3], codes)
