"""Coarse columns of a table that stays where it is: every question becomes a request for counts."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from infometer.errors import InputError
from infometer.estimators.counting import Tables, combinations
from infometer.estimators.panels.coded import Coded, Key
from infometer.estimators.panels.labelled import Cells, Labelled, LabelledRows, plain_axes
from infometer.estimators.panels.sums import table_sums
from infometer.parallel import Crew
from infometer.sources.coarse import Coarseness, CoarseTable, Piece, gathered
from infometer.sources.source import Against, Columns, Joint, Source

_MOST_CELLS = 1 << 22


@dataclass(frozen=True)
class JointKey(Key):
    """Here `codes` has an entry for each combination of `joint`, whose last column may be the target."""

    joint: Joint
    names: list[str]

    @property
    def against(self) -> Against:
        return Against(self.joint, self.codes, plain_axes(len(self.totals)))


@dataclass(frozen=True)
class CountedCoded(Coded):
    source: Source
    names: list[str]

    def _sums(self, columns: np.ndarray, key: Key, chance: bool, alone: bool) -> np.ndarray:
        assert isinstance(key, JointKey)

        def work(batch: Columns, tables: Tables) -> np.ndarray:
            sums, cells = np.empty((len(batch.names), 3)), (tables.x, tables.y, tables.counts, tables.offsets)
            table_sums(*cells, tables.x_axes["bins"] + 1, key.totals, key.classes, chance, sums)
            return sums

        wanted = [self.names[column] for column in columns]
        scanned = self.source.scan(wanted, key.against, work) if wanted else ()
        found = dict(chain.from_iterable(zip(batch.names, sums, strict=True) for batch, sums in scanned))
        return np.array([found[name] for name in wanted]).reshape(-1, 3)


def _run_numbers(codes: np.ndarray) -> np.ndarray:
    """The number of each combination's beginning, among the beginnings that occur."""
    return np.cumsum(np.append(False, (codes[:, 1:] != codes[:, :-1]).any(axis=0)))


class LabelledCounts(Labelled):
    coded: CountedCoded

    def __init__(self, coded: CountedCoded, target: str, classes: int, sample: Callable[[int], LabelledRows]) -> None:
        self.coded, self._target, self._sample = coded, target, sample
        joint = coded.source.joint([target])
        self.key = self._key(joint, [target], joint.codes[0], classes, 1)

    @staticmethod
    def _key(joint: Joint, names: list[str], codes: np.ndarray, classes: int, states: int) -> JointKey:
        totals = np.bincount(codes, joint.counts, states * classes).astype(np.int64)
        return JointKey(codes, totals, classes, joint, names)

    def key_with(self, column: int, *, target: bool = True) -> Key:
        names, classes = [self.coded.names[column], *[self._target] * target], self.classes if target else 1
        joint = self.coded.source.joint(names)
        codes = joint.codes[0] * classes + joint.codes[-1] * target
        return self._key(joint, names, codes, classes, int(self.coded.widths[column]))

    def refined(self, cells: Cells | None, column: int) -> Cells:
        if cells is not None and cells.table.size * self.coded.widths[column] > _MOST_CELLS:
            raise InputError(
                'The joint table has grown too large to fetch. Use a smaller k, or a criterion other than "cmi".'
            )
        names = [*(cells.membership[1][:-1] if cells else []), self.coded.names[column], self._target]
        joint = self.coded.source.joint(names)
        cell = _run_numbers(joint.codes[:-1])
        key = self._key(joint, names, cell * self.classes + joint.codes[-1], self.classes, int(cell[-1]) + 1)
        return Cells(key.totals.reshape(-1, self.classes), (joint, names, cell))

    def key_of_cells(self, cells: Cells, state_of_cell: np.ndarray, states: int) -> Key:
        joint, names, cell = cells.membership
        return self._key(joint, names, state_of_cell[cell] * self.classes + joint.codes[-1], self.classes, states)

    def tables(self, columns: tuple[int, ...], key: Key) -> Tables:
        assert isinstance(key, JointKey)
        joint, known = (
            self.coded.source.joint([*key.names, *(self.coded.names[each] for each in columns)]),
            len(key.names),
        )
        cells, _, x = combinations(joint.codes[known:], self.coded.widths[list(columns)])
        y, offsets = key.codes[_run_numbers(joint.codes[:known])], np.array([0, len(x)])
        axes = plain_axes(cells.shape[1]), plain_axes(key.classes)
        return Tables(x.astype(np.uint32), y.astype(np.uint32), joint.counts.astype(np.int64), offsets, *axes).grouped()

    def sample(self, rows: int) -> LabelledRows:
        return self._sample(rows)


def counted_table(
    source: Source, names: list[str], coarseness: Coarseness, target: Joint, classes: np.ndarray
) -> CoarseTable:
    """As `coarse_table`. `classes` is the group of each of the target's codes."""

    def sizes_of(batch: Columns, tables: Tables) -> np.ndarray:
        span = int(batch.axes["bins"].max()) + 1
        sizes = np.bincount(tables.table_of_cell * span + tables.x, tables.counts, len(batch.names) * span)
        return sizes.astype(np.int64).reshape(-1, span)

    scanned = list(source.scan(names, Against(target, np.zeros_like(target.codes[0]), plain_axes(2)), sizes_of))
    varied = any(batch.kind == "numeric" and batch.axes["bins"].max() > coarseness.exact_up_to for batch, _ in scanned)
    exact_up_to = 0 if varied else coarseness.exact_up_to
    pieces = [Piece(batch, sizes, coarseness.merged(batch, sizes, exact_up_to)) for batch, sizes in scanned]
    groups = {
        name: own[: bins + 1].astype(np.int64)
        for piece in pieces
        for name, own, bins in zip(piece.columns.names, piece.groups, piece.columns.axes["bins"], strict=True)
    }
    coarse = source.coarsened(groups | {target.columns[0].names[0]: classes.astype(np.int64)})
    return gathered(
        pieces, source.rows, lambda ordered, sizes, _: CountedCoded(source.rows, sizes, Crew(1), coarse, ordered)
    )
