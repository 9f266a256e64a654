"""A table in memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from infometer.estimators.counting import Tables, combinations, count_tables
from infometer.estimators.encoding import Encoded, encode_levels, encode_numbers
from infometer.parallel import thread_count, thread_map
from infometer.sources import cleaning
from infometer.sources.files.options import ReadOptions
from infometer.sources.source import Against, Columns, Joint, Outcome, Source
from infometer.sources.storage import Storage
from infometer.sources.values import Column, Levels, Numbers

# A batch of this many values keeps its working arrays in the processor's cache.
_BATCH_VALUES = 1 << 17
_WORKING_BYTES_PER_VALUE = 24
_WORKING_BYTES = 1 << 29
_ROWS_COMPARED = 4000


@dataclass(frozen=True)
class RowJoint(Joint):
    combination_of_row: np.ndarray


@dataclass(frozen=True)
class Table(Source):
    storages: tuple[Storage, ...]
    reading: ReadOptions
    drop_missing: bool = False
    threads: int | None = None
    parse_text: bool = True
    """Whether text may still be numbers, which is not so for a file that was read here."""
    notes: list[str] = field(default_factory=list)
    kept: np.ndarray | None = None
    """The positions of the rows in use; None for all."""
    weights: np.ndarray | None = None
    """How often each row in use counts."""

    @cached_property
    def _places(self) -> dict[str, tuple[Storage, int]]:
        return {name: (storage, at) for storage in self.storages for at, name in enumerate(storage.names)}

    @cached_property
    def names(self) -> list[str]:  # type: ignore[override]
        return list(self._places)

    @property
    def length(self) -> int:
        """The number of rows in use, whatever their weights."""
        return self.storages[0].rows if self.kept is None else len(self.kept)

    @cached_property
    def rows(self) -> int:  # type: ignore[override]
        return self.length if self.weights is None else int(self.weights.sum())

    def _in_use(self, values: np.ndarray) -> np.ndarray:
        return values if self.kept is None else np.take(values, self.kept, axis=-1)

    def _numbers(self, values: np.ndarray) -> np.ndarray:
        return cleaning.without_codes(self._in_use(values), cleaning.numeric_codes(self.reading.na_values))

    def column(self, name: str) -> Column:
        """The values of the rows in use."""
        storage, position = self._places[name]
        column, declared = storage.column(position), name in self.reading.text_columns
        if isinstance(column, Levels) and column.is_text and self.parse_text and not declared:
            column = cleaning.retyped(name, column, self.reading, self.notes)
        if isinstance(column, Levels):
            column = replace(column, codes=self._in_use(column.codes))
            may_be_missing = self.reading.na_values or (self.parse_text and column.is_text)
            return cleaning.without_labels(column, self.reading.na_values) if may_be_missing else column
        values = self._numbers(column.values) if column.time_type is None else self._in_use(column.values)
        column = replace(column, values=values)
        return cleaning.as_levels(column) if declared else column

    def batches(self, names: Sequence[str]) -> list[list[str]]:
        """Plain numbers that are stored alike go together; any other column goes alone."""
        alike, batches = defaultdict(list), []
        declared = set(self.reading.text_columns)
        for name in names:
            storage, position = self._places[name]
            if (key := storage.number_types[position]) is None or name in declared:
                batches.append([name])
            else:
                alike[id(storage), key].append(name)
        size = max(1, _BATCH_VALUES // self.length)
        return batches + [group[at : at + size] for group in alike.values() for at in range(0, len(group), size)]

    def encode(self, batch: list[str]) -> tuple[Columns, np.ndarray]:
        """One of `batches`, described, and as codes with one row for each column."""
        storage = self._places[batch[0]][0]
        if len(batch) > 1:
            values = self._numbers(storage.numbers([self._places[name][1] for name in batch]))
            return _described(batch, encode_numbers(values, self.weights))
        column = self.column(batch[0])
        if isinstance(column, Numbers):
            encoded = encode_numbers(column.values[np.newaxis], self.weights)
            return _described(batch, encoded, time_type=column.time_type)
        labels = column.labels
        encoded, used = encode_levels(
            column.codes, len(labels), lambda raw: raw[labels.gather(raw).arg_sort().to_numpy()], self.weights
        )
        return _described(batch, encoded, labels=lambda: labels.gather(used).to_list(), problem=column.problem)

    def map_batches(
        self, batches: list[list[str]], work: Callable[[list[str]], Outcome], *, heavy: bool = False
    ) -> Iterator[Outcome]:
        """`work` on each batch, on as many threads as pay. `heavy` work pays even on a small table."""
        columns = sum(map(len, batches))
        # On very long tables each thread needs several copies of a column, so fewer may run.
        affordable = max(2, columns // 8, _WORKING_BYTES // (_WORKING_BYTES_PER_VALUE * self.length))
        worthwhile = columns if heavy else 1 + columns * self.length // _BATCH_VALUES
        return thread_map(work, batches, min(thread_count(self.threads), affordable, worthwhile))

    def joint(self, names: Sequence[str]) -> RowJoint:
        columns, codes = zip(*(self.encode([name]) for name in names), strict=True)
        spans = [int(each.axes["bins"][0]) + 1 for each in columns]
        cells, counts, cell_of_row = combinations([each[0] for each in codes], spans, self.weights)
        return RowJoint(list(columns), cells, counts, cell_of_row)

    def scan(
        self,
        names: Sequence[str],
        against: Sequence[Against],
        work: Callable[[Columns, list[Tables]], Outcome],
    ) -> Iterator[tuple[Columns, Outcome]]:
        counters = [self._counter(each) for each in against]

        def one_batch(batch: list[str]) -> tuple[Columns, Outcome]:
            columns, codes = self.encode(batch)
            return columns, work(columns, [count(codes, columns.axes) for count in counters])

        return self.map_batches(self.batches(names), one_batch)

    def _counter(self, against: Against) -> Callable[[np.ndarray, np.ndarray], Tables]:
        assert isinstance(against.joint, RowJoint)
        target = np.take(against.codes.astype(np.uint32), against.joint.combination_of_row)
        order, weights = None, self.weights
        if against.strata > 1:
            order = np.argsort(target)
            target, weights = target[order], None if weights is None else weights[order]

        def count(codes: np.ndarray, axes: np.ndarray) -> Tables:
            grouped = codes if order is None else np.take(codes, order, axis=1)
            return count_tables(grouped, axes, target, against.axis, against.strata, weights, self.drop_missing)

        return count

    def where(self, wanted: np.ndarray) -> "Table":
        """The same table with only the rows in use for which `wanted` is true."""
        if wanted.all():
            return self
        kept = np.flatnonzero(wanted) if self.kept is None else self.kept[wanted]
        return replace(self, kept=kept, weights=None if self.weights is None else self.weights[wanted])

    def expanded(self) -> "Table":
        """The same table with each row repeated in place of its weight."""
        if self.weights is None:
            return self
        kept = np.arange(self.length) if self.kept is None else self.kept
        return replace(self, kept=np.repeat(kept, self.weights), weights=None)

    def where_present(self, name: str) -> "Table":
        column = self.column(name)
        return self.where(column.values == column.values if isinstance(column, Numbers) else column.codes >= 0)

    def repeated_share(self, names: Sequence[str]) -> float:
        if self.weights is not None:
            return 0.0

        def plain(name: str) -> np.ndarray:
            column = self.column(name)
            return column.values if isinstance(column, Numbers) else column.codes

        # A row's copies share its first value, so one slice of those values holds them all.
        first = plain(names[0])
        sample = np.sort(first[:: max(1, self.length // _ROWS_COMPARED)])
        sample = sample[sample == sample]
        reach = max(1, len(sample) * _ROWS_COMPARED // self.length)
        rows = np.flatnonzero(first >= sample[-min(reach, len(sample))])[: 8 * _ROWS_COMPARED]
        kinds = np.zeros(len(rows), np.int64)
        for name in names:
            codes = np.unique(plain(name)[rows], return_inverse=True)[1]
            kinds = np.unique(kinds * len(rows) + codes, return_inverse=True)[1]
            if kinds.max() + 1 >= 0.98 * len(rows):
                break
        return 1.0 - (kinds.max() + 1) / len(rows)


def _described(names: list[str], encoded: Encoded, **more: object) -> tuple[Columns, np.ndarray]:
    return Columns(names, encoded.axes, encoded.profiles, encoded.edges, **more), encoded.codes  # type: ignore[arg-type]
