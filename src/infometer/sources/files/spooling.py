"""Large delimited text, read a piece at a time by the usual rules and kept as temporary Parquet files."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import polars as pl

from infometer.errors import InputError
from infometer.sources.files.body import POLARS_FAILURES, report_misfits
from infometer.sources.files.column_types import assign_types
from infometer.sources.files.content import Content
from infometer.sources.files.delimited import Plan, plan_delimited
from infometer.sources.files.formats import is_plain_delimited
from infometer.sources.files.layout import Row, no_rows
from infometer.sources.files.options import ReadOptions
from infometer.sources.files.parts import Part, Parts
from infometer.sources.files.piece_types import TextColumns
from infometer.sources.files.raw import positions
from infometer.sources.files.read import blamed_on, without_nan
from infometer.sources.files.tidying import Tidier
from infometer.sources.files.wording import first_line

_MOST_MISFITS = 1_000_000


class _Folder:
    """Removed when nothing refers to it any more."""

    def __init__(self) -> None:
        self.path, self._numbers = tempfile.mkdtemp(prefix="infometer-"), count()
        weakref.finalize(self, _remove, self.path, os.getpid())

    def write(self, frame: pl.DataFrame) -> Part:
        path = os.path.join(self.path, f"{next(self._numbers)}.parquet")
        try:
            frame.write_parquet(path, compression="lz4", statistics=False, row_group_size=max(frame.height, 1))
        except POLARS_FAILURES as error:
            raise InputError(
                f"No typed copy of the table could be kept in {os.path.dirname(self.path)} ({first_line(error)}). "
                "Set TMPDIR to a folder with as much room as the file takes."
            ) from None
        return Part(path)


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must leave it.
        shutil.rmtree(folder, ignore_errors=True)


def _taken(part: Part) -> pl.DataFrame:
    frame = part.read(list(part.schema))
    os.remove(part.path)
    return frame


def plan_text(files: dict[str, Content], options: ReadOptions) -> dict[str, Plan]:
    """Empty unless all the files are delimited UTF-8 text with the same columns."""
    plans = {}
    for label, content in files.items():
        with blamed_on(label):
            if not is_plain_delimited(content, options):
                return {}
            plans[label] = plan_delimited(content, options, [])
    return plans if len({frozenset(plan.layout.names) for plan in plans.values()}) == 1 else {}


def _first_reading(plan: Plan, folder: _Folder) -> tuple[list[Part], set[str]]:
    """Each piece with the types that fit it, and the columns that the whole file leaves as text."""
    misfits: list[Row] = []
    parts, gappy, any_surprise = [], set(), False
    for body in plan.body.piece_bodies(misfits):
        table, surprised = plan.read(body)
        parts.append(folder.write(table.frame))
        gappy |= {column.name for column in table.frame if column.has_nulls()}
        any_surprise |= surprised
        if len(misfits) > _MOST_MISFITS:
            report_misfits(misfits, sum(part.rows for part in parts), body.width, [])
    report_misfits(misfits, sum(part.rows for part in parts), plan.body.width, plan.notes)
    text = {name for part in parts for name, dtype in part.schema.items() if dtype == pl.String}
    return parts, text | gappy if any_surprise else text


def _with_text(plan: Plan, parts: list[Part], text: set[str]) -> Iterator[pl.DataFrame]:
    """The pieces again. Those that had typed a column of `text` are read afresh."""
    stale = [any(part.schema[name] != pl.String for name in text) for part in parts]
    bodies = plan.body.piece_bodies([]) if any(stale) else [None] * len(parts)
    for part, is_stale, body in zip(parts, stale, bodies, strict=True):
        frame = _taken(part)
        yield plan.read(body)[0].with_text(text) if is_stale and body else frame


def _tidied(plan: Plan, parts: list[Part], text: list[str], seen: TextColumns, folder: _Folder) -> list[Part]:
    tidier, kept = Tidier(plan.layout.header, seen.options, plan.notes), list[Part]()
    frames = _with_text(plan, parts, set(text))
    for number, frame in enumerate(frames):
        if number < len(parts) - 2:
            frame = tidier.early(frame)
        else:  # A footer may straddle the last two pieces.
            frame = tidier.last(pl.concat([frame, *frames], how="vertical_relaxed"), [part.scan for part in kept])
        if text:
            seen.see(frame.select(positions(frame.columns, text)))
        kept.append(folder.write(without_nan(frame)))
    return kept


def _typed(
    parts: list[Part], seen: TextColumns, separator: str, decimals: set[str], folder: _Folder, notes: list[str]
) -> list[Part]:
    plain = [name for name in seen.kinds if seen.type_of(name) is not None]
    irregular, whole = [name for name in seen.kinds if name not in plain], pl.DataFrame()
    if irregular:
        decimals = decimals | {"." for name in plain if seen.type_of(name) == pl.Float64}
        whole = assign_types(
            pl.concat(part.read(irregular) for part in parts), seen.options, separator, decimals, notes
        )
    typed, start = [], 0
    for part in parts:
        frame = _taken(part)
        columns = seen.typed(frame.select(positions(frame.columns, plain))) if plain else []
        typed.append(folder.write(frame.with_columns(*columns, *whole.slice(start, part.rows))))
        start += part.rows
    return typed


def spool(plans: dict[str, Plan], options: ReadOptions, notes: list[str]) -> Parts:
    """The table that `read_file` would give."""
    folder, seen, first = _Folder(), TextColumns(options), next(iter(plans.values()))
    pieces, text, parts = {}, set[str](), list[Part]()
    for label, plan in plans.items():
        with blamed_on(label):
            pieces[label], own_text = _first_reading(plan, folder)
        text |= own_text
    names = first.layout.names
    for label, plan in plans.items():
        with blamed_on(label):
            parts += _tidied(plan, pieces[label], [name for name in names if name in text], seen, folder)
        notes += [note if len(plans) == 1 else f"{label}: {note}" for note in plan.notes]
    if not (parts := [part for part in parts if part.rows]):
        raise InputError(f"{next(iter(plans))}: {no_rows(options)}")
    if text:
        decimals = {plan.guess.decimal for plan in plans.values() if plan.guess.decimal}
        parts = _typed(parts, seen, first.body.separator, decimals, folder, notes)
    schema = pl.concat((pl.DataFrame(schema=part.schema) for part in parts), how="diagonal_relaxed").schema
    table = Parts(parts, dict(schema), seen.missing(notes), folder)
    unnamed = [name for name, written in zip(names, first.layout.header, strict=True) if not written]
    blank = {name for name in unnamed if not any(table.read(part, 0, part.rows, [name])[0].count() for part in parts)}
    return replace(table, schema={name: schema[name] for name in schema if name not in blank} or table.schema)
