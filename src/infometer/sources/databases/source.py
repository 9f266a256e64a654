"""A table in a database, as a source of counts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from infometer.errors import InputError
from infometer.estimators.counting import Tables, combinations
from infometer.sources.chunks.coding import Coder
from infometer.sources.databases import coding, origins, profiling
from infometer.sources.databases.connection import Session
from infometer.sources.databases.fields import BATCH, Field, field_of, sqlite_kinds
from infometer.sources.databases.profiling import Profiled
from infometer.sources.databases.queries import PACKED_BITS, Queries
from infometer.sources.source import Against, Columns, Joint, Outcome, Request, Source
from infometer.sources.storage import in_groups

_MOST_SQL = 2_000_000
_MOST_CELLS = 8_000_000
_MOST_SELECTED = 1600
_BLOCKS = 128
_CELLS_OF_COLUMN = _BLOCKS**2
_THINNED_FROM_ROWS = 8 * _CELLS_OF_COLUMN


@dataclass(frozen=True)
class DatabaseSource(Source):
    session: Session
    request: Request
    kinds: dict[str, str]
    queries: Queries
    encoding: str
    names: list[str]
    notes: list[str]
    rows: int
    drop_missing: bool = False
    profiled: dict[str, Profiled] = field(default_factory=dict)
    coarse: dict[str, Coder] = field(default_factory=dict)
    """The columns that are not counted on their own fine codes."""
    origins: dict[str, int] = field(default_factory=dict)
    """What is subtracted from a column before it is profiled and counted."""
    _counted: dict[str, np.ndarray] = field(default_factory=dict)
    """Joint counts, by their query."""

    def fields(self, names: Sequence[str]) -> dict[str, Field]:
        for batch in in_groups([name for name in names if not self.kinds[name]], BATCH):
            self.kinds.update(sqlite_kinds(self.session, batch, self.request))
        return {name: field_of(self.session.dialect, name, self.kinds[name], self.request) for name in names}

    def _counted_fields(self, names: Sequence[str]) -> dict[str, Field]:
        dialect, fields = self.session.dialect, self.fields(names)
        return fields | {
            name: origins.measured_from(dialect, name, own, self.origins[name])
            for name, own in fields.items()
            if name in self.origins and own.is_number and own.time_type is None
        }

    def _find_origins(self, fields: dict[str, Field]) -> None:
        """Give an origin to each of these columns in which that tells more values apart."""
        lowest = origins.origins_of(self.session, self.queries, fields)
        moved = replace(self, origins=lowest)._counted_fields(list(fields))
        for name, own in profiling.number_profiles(self.session, self.queries, self.rows, moved).items():
            if len(own.masses) > len(self.profiled[name].masses):
                self.profiled[name], self.origins[name] = own, lowest[name]
                self.notes.append(f"{name!r} is too large for doubles, so its values are shown less {lowest[name]}.")

    def measured_from(self, given: dict[str, int]) -> "DatabaseSource":
        """The same table, with these origins."""
        kept = {name: own for name, own in self.profiled.items() if name not in given}
        return replace(self, origins=self.origins | given, profiled=kept)

    def coders(self, names: Sequence[str]) -> list[Coder]:
        """Columns are profiled once, a batch in each scan."""
        fields = self._counted_fields([name for name in dict.fromkeys(names) if name not in self.profiled])
        for batch in in_groups([name for name in fields if fields[name].is_number], BATCH):
            own = {name: fields[name] for name in batch}
            self.profiled.update(profiling.number_profiles(self.session, self.queries, self.rows, own))
            if large := [
                name for name in batch if name not in self.origins and origins.may_be_rounded(self.profiled[name])
            ]:
                self._find_origins(self.fields(large))
        for batch in in_groups([name for name in fields if not fields[name].is_number], BATCH):
            own, na_values = {name: fields[name] for name in batch}, self.request.reading.na_values
            self.profiled.update(profiling.level_profiles(self.session, self.queries, own, self.encoding, na_values))
        return [self.coarse.get(name) or self.profiled[name].coder for name in names]

    def _code(self, name: str, blocks: int | None = None, offset: int = 0) -> str:
        (coder,), own, dialect = self.coders([name]), self._counted_fields([name])[name], self.session.dialect
        codes = coding.fine_codes(coder)
        if coder.fine.edges is None:
            return coding.level_code(dialect, own, self.profiled[name], coder, codes + offset, self.encoding)
        if blocks and self._is_continuous(name):
            codes = coding.thinned(self.profiled[name].masses, blocks)
        return coding.bin_code(dialect, own.value, coder.fine.edges[0], codes + offset)

    def _is_continuous(self, name: str) -> bool:
        return name not in self.coarse and bool(self.coders([name])[0].fine.axes["unresolved"][0])

    def _check_size(self, cells: float, names: Sequence[str]) -> None:
        if min(cells, self.rows) > _MOST_CELLS:
            raise InputError(
                f"Counting {', '.join(map(repr, names))} together could fetch over {_MOST_CELLS:,} counts. "
                "Give fewer columns, round the given ones in a query, or use fewer rows."
            )

    def joint(self, names: Sequence[str]) -> Joint:
        coders = self.coders(names)
        spans = [coder.span for coder in coders]
        if not self.coarse:  # A caller that coarsens columns has kept the table small.
            self._check_size(np.prod(spans, dtype=np.float64), names)
        query = self.queries.joint([self._code(name) for name in names])
        if query not in self._counted:
            self._counted[query] = np.array(self.session.rows(query), np.int64).T.copy()
        found = self._counted[query]
        order = np.lexsort(found[-2::-1])
        if found[-1].sum() != self.rows:
            raise self._changed()
        return Joint([coder.described() for coder in coders], found[:-1].take(order, 1), found[-1, order])

    def _changed(self) -> InputError:
        return InputError(
            "The rows changed while they were being counted. A query must give the same rows each time, with no "
            "random numbers or unordered LIMIT, and a transaction of your own must be REPEATABLE READ."
        )

    def _cells(self, codes: list[str], keys: list[str]) -> np.ndarray:
        """A row for each key, then the codes and the counts."""
        if self.session.dialect.name != "postgres":
            return np.array(self.session.rows(self.queries.counts(codes, keys)), np.int64).reshape(-1, len(keys) + 2).T
        packed = self.session.rows(self.queries.packed_counts(codes, keys))
        *own_keys, runs, masks = np.array([each[:-1] for each in packed], np.int64).reshape(-1, len(keys) + 2).T
        row, bit = np.nonzero(np.unpackbits(masks.astype("<u4").view(np.uint8).reshape(-1, 4), 1, bitorder="little"))
        counts = np.array(" ".join(each[-1] for each in packed).split(), np.int64)
        return np.array([*(each[row] for each in own_keys), (runs[row] << PACKED_BITS) + bit, counts])

    def _batches(self, names: Sequence[str], blocks: int | None, width: int) -> Iterator[list[tuple[str, str, int]]]:
        """Columns, the SQL of their codes and the lowest of those, within limits on a query and on its answer."""
        batch: list[tuple[str, str, int]] = []
        offset = length = cells = 0
        for name, coder in zip(names, self.coders(names), strict=True):
            if len(batch) == BATCH or length > _MOST_SQL or cells > _MOST_CELLS:
                yield batch
                batch, offset, length, cells = [], 0, 0, 0
            batch.append((name, self._code(name, blocks, offset), offset))
            own = width * (min(blocks, coder.span) if blocks and self._is_continuous(name) else coder.span)
            offset, length, cells = offset + coder.span, length + len(batch[-1][1]), cells + min(own, self.rows)
        if batch:
            yield batch

    def scan(
        self, names: Sequence[str], against: Against, work: Callable[[Columns, Tables], Outcome]
    ) -> Iterator[tuple[Columns, Outcome]]:
        joint, known = against.joint, [each.names[0] for each in against.joint.columns]
        width, blocks, target_blocks = len(joint.counts), None, None
        if constant := bool((against.codes == against.codes[0]).all()):
            width, known = 1, []
        elif len(known) == 1 and self.rows > _THINNED_FROM_ROWS:
            if against.axis["ordered"][0] and self._is_continuous(known[0]):
                width = target_blocks = _BLOCKS
            blocks = max(_BLOCKS, _CELLS_OF_COLUMN // width) if width * profiling.QUANTILES > _CELLS_OF_COLUMN else None
        for name, coder in zip(names, self.coders(names), strict=True):
            self._check_size(width * min(blocks or coder.span, coder.span), [name, *known])
        keys = [self._code(name, target_blocks) for name in known]
        for batch in self._batches(names, blocks, width):
            *found, x, counts = self._cells([code for _, code, _ in batch], keys)
            if counts.sum() != self.rows * len(batch):
                raise self._changed()
            y = against.codes[np.zeros(len(x), np.int64) if constant else self._combinations(joint, np.array(found))]
            offsets = np.array([offset for _, _, offset in batch])
            column = np.searchsorted(offsets, x, "right") - 1
            order = np.lexsort((x, y, column))
            for (name, _, offset), own in zip(batch, np.split(order, np.cumsum(np.bincount(column))), strict=False):
                described = self.coders([name])[0].described()
                cells = (x[own] - offset).astype(np.uint32), y[own].astype(np.uint32), counts[own]
                tables = Tables(*cells, np.array([0, len(own)]), described.axes.copy(), against.axis.copy())
                yield described, work(described, tables.without_missing() if self.drop_missing else tables)

    def _combinations(self, joint: Joint, codes: np.ndarray) -> np.ndarray:
        """The place of each column of `codes` among the joint's combinations."""
        spans = [int(each.axes["bins"][0]) + 1 for each in joint.columns]
        cells, _, places = combinations(np.hstack([joint.codes, codes]), spans)
        if cells.shape[1] != len(joint.counts):
            raise self._changed()
        return places[len(joint.counts) :]

    def where_present(self, name: str) -> "DatabaseSource":
        (coder,), own = self.coders([name]), self.fields([name])[name]
        if (present := int(coder.fine.profiles["present"][0])) == self.rows:
            return self
        blank = [self.session.dialect.bytes_literal(each) for each, label in self.profiled[name].spellings if not label]
        condition = f"{own.value} NOT IN ({', '.join(blank)})" if blank else f"{own.value} IS NOT NULL"
        queries = replace(self.queries, conditions=(*self.queries.conditions, condition))
        return replace(self, queries=queries, rows=present, profiled={name: self.profiled[name]})

    def recoded(self, coders: Mapping[str, Coder]) -> "DatabaseSource":
        """The same table, counted on these bins and levels."""
        return replace(self, coarse={**self.coarse, **coders}, _counted={})

    def coarsened(self, groups: Mapping[str, np.ndarray]) -> "DatabaseSource":
        coders = zip(groups, self.coders(list(groups)), strict=True)
        return self.recoded({name: coder.coarsened(groups[name]) for name, coder in coders})

    def sample(self, names: Sequence[str], rows: int) -> pl.DataFrame:
        """A column that has been profiled comes as it is counted, from its origin."""
        fields, step = self._counted_fields(list(dict.fromkeys(names))), max(self.rows / rows, 1)
        columns = []
        for batch in in_groups(list(fields), _MOST_SELECTED - 2):  # The weight and the row's number take two places.
            found = self.session.rows(self.queries.sampled([fields[name].value for name in batch], step))
            if self.queries.weight:
                found = [row for row in found for _ in range(round(row[-1] / round(step)))]
            columns += [self._series(name, fields[name], [row[at] for row in found]) for at, name in enumerate(batch)]
        return pl.DataFrame(columns)

    def _series(self, name: str, own: Field, values: list[Any]) -> pl.Series:
        if not own.is_number:
            na_values = self.request.reading.na_values
            labels = [each and profiling.label_of(bytes(each), own, self.encoding, na_values) for each in values]
            return pl.Series(name, [label or None for label in labels], pl.String)
        numbers = pl.Series(name, values, pl.Float64)
        if own.time_type is None:
            return numbers
        return numbers.cast(pl.Int64, strict=False).cast(pl.Series(np.zeros(0, own.time_type)).dtype)
