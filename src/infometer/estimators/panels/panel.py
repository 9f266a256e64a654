"""A growing panel: what it knows of each row, what a candidate would add, and what it holds in all."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infometer.estimators.counting import Tables, combinations
from infometer.estimators.ladder.scoring import belief, score_tables
from infometer.estimators.panels.coded import Key
from infometer.estimators.panels.labelled import Cells, Labelled, LabelledRows, plain_axes
from infometer.estimators.panels.model import PanelModel
from infometer.estimators.pooled import score_strata
from infometer.measures.prediction import fano_error

_ROWS_PER_CELL = 10
_MOST_CELLS = 1 << 14


@dataclass(frozen=True)
class Standing:
    """What a panel knows: a state for each row of `table`, which may be a sample."""

    table: Labelled
    key: Key
    exact: bool
    """Whether the states are the panel's own combinations, and not a model's summary of them."""

    def gains(self, columns: np.ndarray) -> np.ndarray:
        """What each column adds, less what chance would."""
        found = self.table.coded.information(columns, self.key, chance=True)
        return found.gain - found.chance

    def p_value(self, *columns: int) -> float:
        """Against these columns, taken together, being noise."""
        return float(score_strata(self.table.tables(columns, self.key))["p_value"][0])


class Panel:
    """`total` is in nats. `sparse` says that it is a held-out lower bound."""

    def __init__(self, table: Labelled, modelled_rows: int, *, always_exact: bool) -> None:
        self.table, self.modelled_rows, self.always_exact = table, modelled_rows, always_exact
        self.columns: list[int] = []
        self.total, self.high, self.sparse, self.determined = 0.0, 0.0, False, False
        self.standing = self.exact_standing = Standing(table, table.key, exact=True)
        shares = table.key.totals[table.key.totals > 0] / table.coded.rows
        self.entropy = float(-shares @ np.log(shares))
        self._entropy_variance = float(shares @ np.log(shares) ** 2 - self.entropy**2) / table.coded.rows
        self._cells: Cells | None = None
        self._counted = self._discount = 0.0
        self._believed: list[int] = []
        self._model: PanelModel | None = None

    @cached_property
    def sample(self) -> LabelledRows:
        return self.table.sample(self.modelled_rows)

    @property
    def is_settled(self) -> bool:
        """Whether the panel leaves no doubt about any row."""
        by_key, by_state = self.exact_standing.key.sums
        return self.determined or (not self.sparse and bool(self.columns) and by_key >= by_state)

    def error_floor(self) -> float:
        """Fano's, from the upper limit of the information and the lower limit of the target's entropy."""
        doubt = math.hypot(self.high - self._counted, 2 * math.sqrt(max(self._entropy_variance, 0.0)))
        return fano_error(max(self.entropy - self._counted - doubt, 0.0), self.table.classes)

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
        cells, classes, rows = self.table.refined(self._cells, column), self.table.classes, self.table.coded.rows
        table, sizes = cells.table, cells.table.sum(axis=1)
        # A cell with one class has nothing left to explain, so all of those make one state for each class.
        mixed = np.count_nonzero(table, axis=1) > 1
        thin = sizes[sizes == 1].sum() > 0.02 * rows or len(sizes) > min(rows / _ROWS_PER_CELL, _MOST_CELLS)
        if thin and not self.sparse and len(self.columns) > 1:
            self.sparse, self._discount = True, 0.0
        if self.sparse and not self.always_exact:
            return
        self._cells = cells
        state = np.where(mixed, classes + np.cumsum(mixed) - 1, table.argmax(axis=1)).astype(np.uint32)
        key = self.table.key_of_cells(cells, state, classes + int(mixed.sum()))
        self.exact_standing = Standing(self.table, key, exact=True)
        if self.sparse:
            return
        self.standing = self.exact_standing
        x, y = (each.astype(np.uint32) for each in np.nonzero(table))
        score = score_tables(Tables(x, y, table[x, y], np.array([0, len(x)]), *map(plain_axes, table.shape)))[0]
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
        coded = self.sample.coded
        self._model = PanelModel(self.sample.outcome, self.sample.classes)
        for column in self._believed:
            self._model.offer(coded.column(column), int(coded.widths[column]))
        if len(self._believed) > 1:
            cells, _, cell_of_row = combinations(
                [coded.column(each) for each in self._believed], coded.widths[self._believed]
            )
            self._model.offer(cell_of_row, cells.shape[1])
        return self._model

    def _extend_model(self, column: int, trust: float) -> None:
        model, coded = self.model, self.sample.coded
        before, codes, width = model.information, coded.column(column), int(coded.widths[column])
        model.offer(codes, width)
        # One term for a pair, with the chosen column that it most clearly interacts with.
        others, key = np.array(self.columns[:-1]), self.sample.key_with(column)
        beside, alone = (coded.information(others, each, chance=True) for each in (key, self.sample.key))
        synergy = (beside.gain - beside.chance - alone.gain + alone.chance).round(12)
        if synergy.max() > 0.7 * beside.chance[synergy.argmax()]:
            partner = others[synergy.argmax()]
            model.offer(coded.column(partner).astype(np.uint32) * width + codes, int(coded.widths[partner]) * width)
        self._advance(before, model.information, trust)
        self.standing = Standing(self.sample, Key.of(model.outcome, self.sample.classes, *model.states()), exact=False)
