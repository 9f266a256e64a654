"""A table in memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, starmap
from typing import Any

import numpy as np

from infometer.estimators.counting import Tables, combinations
from infometer.estimators.encoding import Encoded, Narrow, beyond_floats, encode, prepare_levels, prepare_numbers
from infometer.estimators.sparse import Scattered, prepare_sparse
from infometer.parallel import thread_count, thread_map
from infometer.sources import cleaning
from infometer.sources.files.options import ReadOptions
from infometer.sources.rows import RowCounter, RowJoint
from infometer.sources.source import Against, Columns, Outcome, Source
from infometer.sources.sparse import SparseStorage
from infometer.sources.storage import Storage, in_groups
from infometer.sources.values import FEW_LEVELS, Column, Levels, Numbers, with_gaps

# A batch of this many values keeps its working arrays in the processor's cache.
_BATCH_VALUES = 1 << 17
_LONG_BATCH_VALUES = 1 << 25
_WORKING_BYTES_PER_VALUE = 24
_WORKING_BYTES = 1 << 29
_ROWS_COMPARED = 4000

# Some columns on their way to codes, and how to describe them then.
Part = tuple[Encoded | Narrow | Scattered, Callable[[Encoded], Columns]]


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

    def codes_would_merge(self, values: np.ndarray) -> bool:
        """Putting NaN for a missing-value code makes floats of huge integers, so those go a column at a time."""
        return bool(self.reading.na_values) and beyond_floats(values)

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
        if column.time_type is not None:
            column = replace(column, values=self._in_use(column.values))
        elif self.codes_would_merge(column.exact) or (column.integers is not None and self.kept is not None):
            missing = np.isnan(self._in_use(column.values)) | np.isnan(self._numbers(column.exact))
            column = with_gaps(self._in_use(column.exact), missing)
        elif column.integers is None:
            column = replace(column, values=self._numbers(column.values))
        return cleaning.as_levels(column) if declared else column

    def batches(self, names: Sequence[str], values: int = _BATCH_VALUES) -> list[list[str]]:
        """Plain numbers go with those stored alike, and the other columns with each other."""
        alike, batches = defaultdict(list), []
        for name in names:
            alike[self._places[name][0], self._number_type(name)].append(name)
        for (storage, number_type), group in alike.items():
            if number_type is not None:
                groups = storage.batches([self._places[name][1] for name in group], values)
                batches += [[storage.names[position] for position in positions] for positions in groups]
            else:  # Python's share of a batch of categories is large, and holds up the other threads.
                least = min(len(group) // 4 + 1, 16, _LONG_BATCH_VALUES // self.length + 1)
                batches += in_groups(group, max(values // self.length, least))
        return batches

    def _number_type(self, name: str) -> object:
        storage, position = self._places[name]
        return None if name in self.reading.text_columns else storage.number_types[position]

    def prepare(self, batch: list[str]) -> Iterator[Part]:
        """One of `batches` on its way to codes, in parts of one kind."""
        if len(batch) > 1 and self._number_type(batch[0]) is not None:
            storage, positions = self._places[batch[0]][0], [self._places[name][1] for name in batch]
            if isinstance(storage, SparseStorage):
                yield self._prepare_sparse(batch, storage.block(positions))
                return
            if not self.codes_would_merge(block := storage.numbers(positions)):
                yield self._prepare_numbers(batch, Numbers(self._numbers(block)))
                return
        few_levels, alike = {}, defaultdict[tuple, dict[str, np.ndarray]](dict)
        for name in batch:
            column = self.column(name)
            if isinstance(column, Numbers) and len(batch) > 1 and self.length < _BATCH_VALUES // 2:
                alike[column.values.dtype, column.time_type][name] = column.values
            elif isinstance(column, Numbers):
                yield self._prepare_numbers([name], column)
            elif len(column.labels) > FEW_LEVELS or column.problem:
                yield _prepare_levels({name: column})
            else:
                few_levels[name] = column
        for (_, time_type), group in alike.items():
            yield self._prepare_numbers(list(group), Numbers(np.array(list(group.values())), time_type))
        if few_levels:
            yield _prepare_levels(few_levels)

    def _prepare_numbers(self, names: list[str], numbers: Numbers) -> Part:
        def describe(encoded: Encoded) -> Columns:
            return Columns(names, encoded.axes, encoded.profiles, encoded.edges, time_type=numbers.time_type)

        # A far date, such as 9999-12-31, is no key.
        are_ticks = numbers.time_type is not None and numbers.values.dtype == np.int64
        values = numbers.values.astype(np.float64) if are_ticks else numbers.values
        return prepare_numbers(np.atleast_2d(values), self.weights), describe

    def _prepare_sparse(self, names: list[str], block: Any) -> Part:
        block, codes = block if self.kept is None else block[self.kept], cleaning.numeric_codes(self.reading.na_values)
        block = type(block)((cleaning.without_codes(block.data, codes), block.indices, block.indptr), block.shape)
        scattered = prepare_sparse(block, np.nan if 0 in codes else 0.0, self.weights)
        return scattered, lambda encoded: Columns(names, encoded.axes, encoded.profiles, encoded.edges)

    def encode(self, batch: list[str]) -> Iterator[tuple[Columns, np.ndarray | Scattered]]:
        """The parts of one of `batches`, described, and as codes with one row for each column."""
        for prepared, describe in self.prepare(batch):
            if isinstance(prepared, Scattered):
                yield describe(prepared.encoded), prepared
            else:
                encoded = encode(prepared, self.weights)
                yield describe(encoded), encoded.codes

    def encode_column(self, name: str) -> tuple[Columns, np.ndarray]:
        ((column, codes),) = self.encode([name])
        assert isinstance(codes, np.ndarray)
        return column, codes[0]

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
        columns, codes = zip(*map(self.encode_column, names), strict=True)
        spans = [int(each.axes["bins"][0]) + 1 for each in columns]
        cells, counts, cell_of_row = combinations(codes, spans, self.weights)
        return RowJoint(list(columns), cells, counts, cell_of_row)

    def scan(
        self,
        names: Sequence[str],
        against: Against,
        work: Callable[[Columns, Tables], Outcome],
    ) -> Iterator[tuple[Columns, Outcome]]:
        counter = RowCounter(against, self.weights)

        def one_part(prepared: Any, describe: Callable[[Encoded], Columns]) -> tuple[Columns, Outcome]:
            encoded, tables = counter.count(prepared)
            columns = describe(encoded)
            return columns, work(columns, tables.without_missing() if self.drop_missing else tables)

        parts = self.map_batches(self.batches(names), lambda batch: list(starmap(one_part, self.prepare(batch))))
        return chain.from_iterable(parts)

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


def _prepare_levels(columns: dict[str, Levels]) -> Part:
    def describe(encoded: Encoded) -> Columns:
        assert encoded.levels is not None
        labels = [(column.labels, used) for column, used in zip(columns.values(), encoded.levels, strict=True)]
        problem = next(iter(columns.values())).problem
        return Columns(list(columns), encoded.axes, encoded.profiles, labels=labels, problem=problem)

    return prepare_levels(
        [each.codes for each in columns.values()], [each.order() for each in columns.values()]
    ), describe
