"""The source over chunks: one pass learns how to encode some columns, and each later pass counts them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from infometer.errors import InputError
from infometer.estimators.counting import Tables
from infometer.parallel import thread_map
from infometer.sources.checks import check_total_weight
from infometer.sources.chunks import passes
from infometer.sources.chunks.chunk import ChunkRows, Chunks, Selection
from infometer.sources.chunks.coding import POOLED, Coder, RowsChanged, coder_of
from infometer.sources.chunks.merging import DENSE_CELLS, Cells, merge_each
from infometer.sources.chunks.parsing import Parser, parser_for
from infometer.sources.chunks.summaries import MOST_LEVELS, LevelSummary
from infometer.sources.source import Against, Columns, Joint, Outcome, Request, Source
from infometer.sources.storage import PolarsStorage, in_groups
from infometer.sources.table import Table

_COLUMNS_PER_PASS = 128


@dataclass(frozen=True)
class CodedJoint(Joint):
    coders: list[Coder]


@dataclass
class _Learned:
    """What passes over one choice of rows have shown, kept for every later call."""

    rows: int | None = None
    coders: dict[str, Coder] = field(default_factory=dict)
    narrower: dict[str, "_Learned"] = field(default_factory=dict)
    """The same for the rows in which a column is present."""


@dataclass(frozen=True)
class ChunkSource(Source):
    chunks: Chunks
    request: Request
    required: tuple[str, ...] = ()
    coarse: Mapping[str, Coder] = field(default_factory=dict)
    learned: _Learned = field(default_factory=_Learned)
    parsers: dict[str, Parser | None] = field(default_factory=dict)
    """For each text column that has been judged, how to read it if it is not really text."""

    @property
    def drop_missing(self) -> bool:  # type: ignore[override]
        return self.request.drop_missing

    @property
    def names(self) -> list[str]:  # type: ignore[override]
        return self.chunks.names

    @property
    def notes(self) -> list[str]:  # type: ignore[override]
        return self.request.notes

    @property
    def rows(self) -> int:  # type: ignore[override]
        if self.learned.rows is None and not self.required and self.request.weights is None:
            self.learned.rows = self.chunks.rows
        if self.learned.rows is None:
            self.fold([], partial(passes.summarise, []))
        assert self.learned.rows is not None
        return self.learned.rows

    def _changed(self) -> InputError:
        return InputError(f"The rows changed between two passes over the table. {self.chunks.if_changed}")

    def fold(self, names: Sequence[str], work: Callable[[ChunkRows], passes.Found]) -> passes.Found:
        """One pass: what `work` finds in each chunk of these columns, merged by key."""
        weights = self.request.weights
        selection = Selection(self.request.reading, self.chunks.parse_text, weights, self.required)
        needed = selection.needs(names) or self.names[:1]
        selection = replace(selection, parsers={name: parser for name in needed if (parser := self.parsers.get(name))})
        try:
            found = self.chunks.fold(needed, partial(passes.on_rows, selection, work), merge_each)
        except RowsChanged:
            raise self._changed() from None
        total = 0 if found is None else found.pop(passes.TOTAL).value
        if self.learned.rows not in (None, total):
            raise self._changed()
        if found is not None and weights is not None:
            check_total_weight(weights, total)
        if found is None or not total:
            raise InputError("The table has no rows.")
        self.learned.rows = total
        return found

    def _learn(self, names: list[str]) -> None:
        reading, again = self.request.reading, []
        for name, summary in self.fold(names, partial(passes.summarise, names)).items():
            may_parse = self.chunks.parse_text and name not in reading.text_columns
            is_text = isinstance(summary, LevelSummary) and summary.is_text
            if may_parse and is_text and name not in self.parsers:
                self.parsers[name] = parser_for(name, summary, reading, self.notes)
                if self.parsers[name]:
                    again.append(name)
                    continue
            self.learned.coders[name] = coder = coder_of(name, summary)
            if coder.pools and not coder.fine.identifiers[0]:
                self.notes.append(
                    f"{name!r} has about {coder.fine.profiles['distinct'][0]:,} levels. The {MOST_LEVELS:,} commonest "
                    f"were counted apart, and the rest together as {POOLED!r}."
                )
        if again:
            self._learn(again)

    def coders(self, names: Sequence[str]) -> list[Coder]:
        known = self.learned.coders
        new = [name for name in dict.fromkeys(names) if name not in known and name not in self.coarse]
        for batch in in_groups(new, _COLUMNS_PER_PASS):
            self._learn(batch)
        return [self.coarse.get(name) or known[name] for name in names]

    def joint(self, names: Sequence[str]) -> CodedJoint:
        coders = self.coders(names)
        if len(names) == 1 and coders[0].sizes is not None and names[0] not in self.coarse:
            sizes = np.append(coders[0].sizes, self.rows - coders[0].sizes.sum())
            codes, counts = np.flatnonzero(sizes)[np.newaxis], sizes[sizes > 0]
        else:
            together = self.fold(names, partial(passes.count_together, coders))[passes.RESULT]
            codes, counts = together.codes, together.counts
        return CodedJoint([coder.described() for coder in coders], codes, counts, coders)

    def _batches(self, names: Sequence[str], target_codes: int) -> Iterator[dict[str, Coder]]:
        """As many columns as one pass has room to count."""
        for group in in_groups(list(names), _COLUMNS_PER_PASS):
            batch: dict[str, Coder] = {}
            cells = 0
            for name, coder in zip(group, self.coders(group), strict=True):
                size = coder.span * target_codes
                own = size if size <= DENSE_CELLS else min(size, self.rows)
                if batch and cells + own > self.chunks.most_cells:
                    yield batch
                    batch, cells = {}, 0
                batch[name], cells = coder, cells + own
            yield batch

    def scan(
        self,
        names: Sequence[str],
        against: Against,
        work: Callable[[Columns, Tables], Outcome],
    ) -> Iterator[tuple[Columns, Outcome]]:
        joint, span = against.joint, against.strata * (int(against.axis["bins"][0]) + 1)
        assert isinstance(joint, CodedJoint)
        lookup = passes.TargetLookup.of(joint.coders, joint.codes, against.codes, span)
        totals, keys = np.bincount(against.codes, joint.counts, span), [each.names[0] for each in joint.columns]

        def one_column(counted: tuple[Coder, Cells]) -> tuple[Columns, Outcome]:
            coder, (places, counts) = counted[0], counted[1].occupied()
            y, x = (each.astype(np.uint32) for each in np.divmod(places, coder.span))
            if (np.bincount(y, counts, span) != totals).any():
                raise self._changed()
            columns = coder.described()
            tables = Tables(x, y, counts, np.array([0, len(x)]), columns.axes, against.axis.copy())
            return columns, work(columns, tables.without_missing() if self.request.drop_missing else tables)

        for batch in self._batches(names, span):
            found = self.fold([*keys, *batch], partial(passes.count_against, batch, lookup))
            yield from thread_map(one_column, [(batch[name], found.pop(name)) for name in batch], self.request.threads)

    def where_present(self, name: str) -> "ChunkSource":
        if self.chunks.parse_text:  # What is missing depends on whether its text is numbers.
            self.coders([name])
        learned = self.learned.narrower.setdefault(name, _Learned())
        return replace(self, required=(*self.required, name), learned=learned)

    def coarsened(self, groups: Mapping[str, np.ndarray]) -> "ChunkSource":
        coders = zip(groups, self.coders(list(groups)), strict=True)
        return replace(self, coarse={**self.coarse, **{name: coder.coarsened(groups[name]) for name, coder in coders}})

    def sample(self, names: Sequence[str], rows: int) -> pl.DataFrame:
        if self.chunks.parse_text:
            self.coders(names)
        return self.fold(names, partial(passes.draw, list(names), rows))[passes.RESULT].frame

    def repeated_share(self, names: Sequence[str]) -> float:
        if self.request.weights is not None:
            return 0.0
        copies = self.fold(names, partial(passes.find_copies, list(names)))[passes.RESULT]
        return 1.0 - len(copies.counts) / copies.counts.sum()

    def loaded(self, purpose: str) -> Table:
        request = self.request
        storage = PolarsStorage(self.chunks.whole(purpose))
        table = Table((storage,), request.reading, request.drop_missing, request.threads, False, request.notes)
        if request.weights is not None:
            from infometer.sources.opening import weighted

            table = weighted(table, request.weights)
        for name in self.required:
            table = table.where_present(name)
        return table
