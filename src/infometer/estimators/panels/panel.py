"""A growing panel: what it knows of each row, what a candidate would add, and what it holds in all."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infometer.estimators.counting import AXIS, Tables, combinations, count_tables, tally_codes
from infometer.estimators.ladder.scoring import belief, score_tables
from infometer.estimators.panels.coded import Coded, Key
from infometer.estimators.panels.model import PanelModel
from infometer.measures.prediction import fano_error

_ROWS_PER_CELL = 10
_MOST_CELLS = 1 << 14


def _axes(*widths: int) -> np.ndarray:
    axes = np.zeros(len(widths), AXIS)
    axes["bins"] = widths
    return axes


@dataclass(frozen=True)
class Standing:
    """What a panel knows: a state for each row of `coded`, which may be a sample."""

    coded: Coded
    key: Key
    exact: bool
    """Whether the states are the panel's own combinations, and not a model's summary of them."""

    def gains(self, columns: np.ndarray) -> np.ndarray:
        """What each column adds, less what chance would."""
        found = self.coded.information(columns, self.key, chance=True)
        return found.gain - found.chance

    def p_value(self, *columns: int) -> float:
        """Against these columns, taken together, being noise."""
        codes, width = self.coded.column(columns[0]), int(self.coded.widths[columns[0]])
        for other in columns[1:]:
            codes = codes.astype(np.uint32) * np.uint32(self.coded.widths[other]) + self.coded.column(other)
            width *= int(self.coded.widths[other])
        classes, states = self.key.classes, len(self.key.totals) // self.key.classes
        # Tables keep their last code for missing, and here that is an ordinary one.
        tables = count_tables(codes[np.newaxis], _axes(width - 1), self.key.codes, _axes(classes - 1), states)
        return float(score_tables(tables.grouped() if len(tables.x) == len(codes) else tables)["p_value"][0])


class Panel:
    """`total` is in nats. `sparse` says that it is a held-out lower bound."""

    def __init__(
        self, coded: Coded, outcome: np.ndarray, classes: int, modelled_rows: int, *, always_exact: bool
    ) -> None:
        self.modelled_rows = modelled_rows
        self.coded, self.outcome, self.classes, self.always_exact = coded, outcome, classes, always_exact
        self.columns: list[int] = []
        self.total, self.high, self.sparse = 0.0, 0.0, False
        self.standing = self.exact_standing = Standing(coded, Key.of(outcome, classes), exact=True)
        shares = self.standing.key.totals[self.standing.key.totals > 0] / coded.rows
        self.entropy = float(-shares @ np.log(shares))
        self._entropy_variance = float(shares @ np.log(shares) ** 2 - self.entropy**2) / coded.rows
        self._cell_of_row, self._cells = np.zeros(coded.rows, np.uint8), 1
        self._counted = self._discount = 0.0
        self._believed: list[int] = []
        self._sample: tuple[Coded, np.ndarray] | None = None
        self._model: PanelModel | None = None

    @property
    def sample(self) -> tuple[Coded, np.ndarray]:
        """At most about `modelled_rows` rows and their positions, chosen by what they hold."""
        if self._sample is None:
            self._sample = self.coded, np.arange(self.coded.rows)
            if self.coded.rows > self.modelled_rows:
                bucket = (self.coded.fingerprints() + self.outcome * np.uint32(0x9E3779B1)) * np.uint32(0x85EBCA6B)
                rows = _thinned(bucket, self.modelled_rows)
                self._sample = self.coded.taking(rows), rows
        return self._sample

    @cached_property
    def _sample_key(self) -> Key:
        return Key.of(self.outcome[self.sample[1]], self.classes)

    @property
    def is_settled(self) -> bool:
        """Whether the panel leaves no doubt about any row."""
        return (
            not self.sparse
            and bool(self.columns)
            and self.exact_standing.key.sums[0] >= self.exact_standing.key.sums[1]
        )

    def error_floor(self) -> float:
        """Fano's, from the upper limit of the information and the lower limit of the target's entropy."""
        doubt = math.hypot(self.high - self._counted, 2 * math.sqrt(max(self._entropy_variance, 0.0)))
        return fano_error(max(self.entropy - self._counted - doubt, 0.0), self.classes)

    def add(self, column: int, p_value: float) -> None:
        """`p_value` allows for the search. The part of a gain that it does not support is never counted."""
        self.columns.append(column)
        trust = float(belief(p_value))
        if not self.sparse or self.always_exact:
            self._refine(column, trust)
        if self.sparse and trust > 0.01:
            self._extend_model(column, trust)
        elif not self.sparse and trust > 0.01:
            self._believed.append(column)
            self._model = None

    def _refine(self, column: int, trust: float) -> None:
        coded, classes, cell_of_row = self.coded, self.classes, self._cell_of_row
        spans = [self._cells, int(coded.widths[column])]
        _, sizes, cell_of_row = combinations([cell_of_row, coded.column(column)], spans)
        table = Key.of(self.outcome, classes, cell_of_row, len(sizes)).totals.reshape(-1, classes)
        # A cell with one class has nothing left to explain, so all of those make one state for each class.
        mixed = np.count_nonzero(table, axis=1) > 1
        lonely = sizes[sizes == 1].sum() > 0.02 * coded.rows
        if (
            not self.sparse
            and self.columns[1:]
            and (lonely or len(sizes) > min(coded.rows / _ROWS_PER_CELL, _MOST_CELLS))
        ):
            self.sparse, self._discount = True, 0.0
        if self.sparse and not self.always_exact:
            return
        self._cell_of_row, self._cells = cell_of_row, len(sizes)
        state = np.where(mixed, classes + np.cumsum(mixed) - 1, table.argmax(axis=1)).astype(np.uint32)
        key = Key.of(self.outcome, classes, np.take(state, cell_of_row), classes + int(mixed.sum()))
        self.exact_standing = Standing(coded, key, exact=True)
        if self.sparse:
            return
        self.standing = self.exact_standing
        x, y = (each.astype(np.uint32) for each in np.nonzero(table))
        score = score_tables(Tables(x, y, table[x, y], np.array([0, len(x)]), _axes(len(sizes)), _axes(classes)))[0]
        before = self._counted
        self._counted, self.high = min(float(score["value"]), self.entropy), float(score["high"])
        self._advance(before, self._counted, trust)

    def _advance(self, before: float, after: float, trust: float) -> None:
        """Move the total on, from an estimate without the new column to one with it.

        The total may be ahead of both, having come from a finer view of the earlier columns. Part of the
        rise may then be the new column making up for that, so only half of it counts until they meet.
        """
        rise = max(after - before, 0.0)
        self._discount += (1 - trust) * rise
        self.total = max(self.total, min(max(self.total + trust * rise / 2, after - self._discount), self.entropy))

    @property
    def model(self) -> PanelModel:
        """On the `sample`. It starts from the last table that could be counted."""
        if self._model is not None:
            return self._model
        coded, rows = self.sample
        self._model = PanelModel(self.outcome[rows], self.classes)
        for column in self._believed:
            self._model.offer(coded.column(column), int(coded.widths[column]))
        if len(self._believed) > 1:
            cells, _, cell_of_row = combinations(
                [coded.column(each) for each in self._believed], coded.widths[self._believed]
            )
            self._model.offer(cell_of_row, cells.shape[1])
        return self._model

    def _extend_model(self, column: int, trust: float) -> None:
        model, coded = self.model, self.sample[0]
        before, codes, width = model.information, coded.column(column), int(coded.widths[column])
        model.offer(codes, width)
        # One term for a pair, with the chosen column that it most clearly interacts with.
        others, key = np.array(self.columns[:-1]), Key.of(model.outcome, self.classes, codes, width)
        beside, alone = (coded.information(others, each, chance=True) for each in (key, self._sample_key))
        synergy = (beside.gain - beside.chance - alone.gain + alone.chance).round(12)
        if synergy.max() > 0.7 * beside.chance[synergy.argmax()]:
            partner = others[synergy.argmax()]
            model.offer(coded.column(partner).astype(np.uint32) * width + codes, int(coded.widths[partner]) * width)
        self._advance(before, model.information, trust)
        self.standing = Standing(coded, Key.of(model.outcome, self.classes, *model.states()), exact=False)


def _thinned(hashes: np.ndarray, wanted: int) -> np.ndarray:
    """About `wanted` positions, by their hashes alone, and an even share of rows that hash alike."""
    limit = np.uint32((1 << 32) * wanted // len(hashes))
    buckets = tally_codes((hashes >> np.uint32(16))[np.newaxis], 0, 1 << 16, None)[0]
    if buckets.max() <= 50 + 3 * len(hashes) / (1 << 16):
        return np.flatnonzero(hashes < limit)
    return np.sort(np.argsort(hashes)[np.linspace(0, len(hashes) - 1, wanted).astype(np.int64)])
