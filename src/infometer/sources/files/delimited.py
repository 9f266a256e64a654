"""CSV and its kin. Plain numbers are parsed as they are read; whatever else a column holds stays text."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import polars as pl

from infometer.limits import EXACT_IN_FLOAT64
from infometer.sources.files.body import POLARS_FAILURES, Body, rewritten, without_misfits
from infometer.sources.files.content import CHUNK_BYTES, Content
from infometer.sources.files.layout import Layout, find_layout
from infometer.sources.files.options import ReadOptions
from infometer.sources.files.raw import RawTable, positions
from infometer.sources.files.records import take_sample
from infometer.sources.files.spellings import missing_among_values

# A column's sampled cells are matched in one go, each followed by a line break.
_INTEGERS = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,17})\n)+")
_FLOATS = re.compile(r"(?:(?:-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|-?[iI]nf)\n)+")
_MAYBE_THOUSANDS = re.compile(r"(?:-?(?:[0-9]+|[1-9][0-9]{0,2}\.[0-9]{3})\n)+")


@dataclass
class _Guess:
    """Types that fit the first rows. Polars checks them against every row."""

    schema: dict[str, Any] = field(default_factory=dict)
    decimal: str | None = None
    null_values: dict[str, str] | None = None
    code_widths: dict[str, int] = field(default_factory=dict)
    """Integer columns with one number of digits so far: codes, if leading zeros turn up later."""

    def named(self, dtype: Any) -> list[str]:
        return [name for name, guessed in self.schema.items() if guessed is dtype]


@dataclass(frozen=True)
class Plan:
    """What the first rows say about a file."""

    layout: Layout
    body: Body
    guess: _Guess
    needs_rewriting: bool
    notes: list[str]

    def read(self, body: Body) -> tuple[RawTable, bool]:
        """The whole body or a piece of it, and whether any row contradicted the guess."""
        guess, notes, names = self.guess, self.notes, self.layout.names
        if self.needs_rewriting:
            body = rewritten(body, notes)
        frame = _try_reading(body, guess)
        # Polars pads a short row in silence, which leaves a null in the last column.
        if not self.needs_rewriting and (frame is None or frame.to_series(-1).has_nulls()):
            fitting = without_misfits(body, notes, is_readable=frame is not None)
            if fitting is not body:
                body, frame = fitting, None  # Frees the first attempt before the second.
                frame = _try_reading(body, guess)
        surprised = frame is None
        if frame is None:
            try:
                frame = _read_past_surprises(body, guess)
            except POLARS_FAILURES:
                body = rewritten(body, notes)
                frame = _read_past_surprises(body, guess)
        if late_codes := _shorter_than_written(frame, guess):
            frame = frame.with_columns(_read_text(body, names, late_codes))
        as_text = partial(_read_text, body, names)
        return RawTable(frame, self.layout.header, self.body.separator, guess.decimal, as_text), surprised


def plan_delimited(content: Content, options: ReadOptions, notes: list[str]) -> Plan:
    sample = take_sample(content, options)
    layout = find_layout(sample.rows, options, notes)
    body = Body(content, sample.separator, len(layout.names), layout.lines_above)
    rows = [row.cells for row in sample.rows if row.line > body.lines_above and len(row.cells) == body.width]
    return Plan(layout, body, _guess_types(layout.names, rows, body, options), sample.needs_rewriting, notes)


def read_delimited(content: Content, options: ReadOptions, notes: list[str]) -> RawTable:
    plan = plan_delimited(content, options, notes)
    return plan.read(plan.body)[0]


def _guess_types(names: list[str], rows: list[list[str]], body: Body, options: ReadOptions) -> _Guess:
    guess = _Guess(dict.fromkeys(names, pl.String))
    missing = missing_among_values(options)
    text_columns = set(options.text_columns)
    spellings: Counter[str] = Counter()
    by_mark: dict[str, list[str]] = {".": [], ",": []}
    undecided: dict[str, list[str]] = {".": [], ",": []}
    for name, cells in zip(names, zip(*rows, strict=True), strict=False):
        distinct = set(cells)
        values = distinct - missing
        if name in text_columns or not values:
            continue
        text = "\n".join(values) + "\n"
        mark = "," if "," in text else "."
        if _INTEGERS.fullmatch(text):
            guess.schema[name] = pl.Int64
            widths = set(map(len, values))
            if len(widths) == 1 and min(widths) > 1:
                guess.code_widths[name] = min(widths)
        elif (mark == "." or "." not in text) and _FLOATS.fullmatch(text := text.replace(",", ".")):
            (undecided if _MAYBE_THOUSANDS.fullmatch(text) else by_mark)[mark].append(name)
        else:
            continue
        if len(values) < len(distinct):
            spellings.update(distinct - values - {""})
    commas_seen = bool(by_mark[","]) or options.decimal == ","
    if not commas_seen:
        guess.decimal = "." if by_mark["."] else None
        # 1.234 is plainly a decimal where nothing in the file points the other way.
        quoted_commas = any("," in cell and cell[-1].isdigit() for row in rows[:20] for cell in row[:200])
        settled = options.decimal or by_mark["."] or (body.separator != ";" and not quoted_commas)
        guess.schema.update(dict.fromkeys(by_mark["."] + (undecided["."] if settled else []), pl.Float64))
    elif by_mark[","] and body.separator != "," and not _has_thousands_points(body.content):
        guess.decimal = ","
        settled = not by_mark["."] and options.decimal != "."
        guess.schema.update(dict.fromkeys(by_mark[","] + (undecided[","] if settled else []), pl.Float64))
    if spellings:
        # By column, since in a text column the same spelling may be a real value.
        commonest = max(sorted(spellings), key=spellings.__getitem__)
        guess.null_values = dict.fromkeys(guess.named(pl.Int64) + guess.named(pl.Float64), commonest) or None
    return guess


def _has_thousands_points(content: Content) -> bool:
    """Polars would read 1.234 as a fraction even among decimal commas."""
    with content.open() as stream:
        while chunk := stream.read(CHUNK_BYTES) + stream.readline():
            if re.search(rb"\.[0-9]{3}(?![0-9])", chunk):
                return True
    return False


def _read(body: Body, schema: dict[str, Any], names: list[str] | None = None, **settings: Any) -> pl.DataFrame:
    frames: list[pl.DataFrame] = []
    for source, skipped in body.pieces():
        scan = pl.scan_csv(
            source,
            has_header=False,
            separator=body.separator,
            skip_lines=skipped,
            schema=schema,
            glob=False,
            **settings,
        )
        frames.append((scan if names is None else scan.select(positions(list(schema), names))).collect())
        if body.is_wide and len(frames) > 1:
            frames[0] = frames[0].rechunk().extend(frames.pop())
    return pl.concat(frames, rechunk=False) if frames else pl.DataFrame(schema=schema).select(names or pl.all())


def _try_reading(body: Body, guess: _Guess) -> pl.DataFrame | None:
    try:
        return _read(body, guess.schema, null_values=guess.null_values, decimal_comma=guess.decimal == ",")
    except POLARS_FAILURES:
        return None


def _read_text(body: Body, all_names: list[str], names: list[str]) -> pl.DataFrame:
    return _read(body, dict.fromkeys(all_names, pl.String), names)


def _read_past_surprises(body: Body, guess: _Guess) -> pl.DataFrame:
    """Read a body whose later rows contradict the guess, taking as text only the columns in doubt."""
    names = list(guess.schema)
    integers = guess.named(pl.Int64)
    # A late 1.234 needs the whole file's evidence before it counts as a fraction.
    widened = dict.fromkeys(integers if guess.decimal else [], pl.Float64)
    numeric = integers + guess.named(pl.Float64)
    if not numeric:
        return _read_text(body, names, names)
    frame = _read(body, guess.schema | widened, numeric, decimal_comma=guess.decimal == ",", ignore_errors=True)
    doubtful = {column.name for column in frame if column.has_nulls()}
    if widened and frame.height:
        column = positions(numeric, integers)
        whole = frame.select((column == column.floor()).all()).row(0, named=True)
        exact = frame.select((column.abs() < EXACT_IN_FLOAT64).all()).row(0, named=True)
        doubtful.update(name for name in integers if not exact[name])
        if narrowed := [name for name in integers if whole[name] and name not in doubtful]:
            frame = frame.with_columns(positions(numeric, narrowed).cast(pl.Int64))
    columns = {column.name: column for column in frame if column.name not in doubtful}
    if text := [name for name in names if name not in columns]:
        columns.update(_read_text(body, names, text).to_dict())
    return pl.DataFrame([columns[name] for name in names])


def _shorter_than_written(frame: pl.DataFrame, guess: _Guess) -> list[str]:
    """Columns of equally long integers in which a smaller one may have been written with leading zeros."""
    shorter = []
    for name, width in guess.code_widths.items():
        column = frame.get_column(name)
        least: Any = column.min() if column.dtype == pl.Int64 else None
        if least is not None and 0 <= least < 10 ** (width - 1):
            shorter.append(name)
    return shorter
