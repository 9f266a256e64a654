"""Delimited text as records: the separator, the first rows, and the lines that do not fit the table."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

import polars as pl

from infometer.errors import InputError
from infometer.sources.files.content import Content
from infometer.sources.files.layout import SAMPLE_ROWS, Row, usual_width
from infometer.sources.files.options import ReadOptions, option
from infometer.sources.files.spellings import COMMENT_MARKS, is_value
from infometer.sources.files.wording import counted, lines

# In order of preference: commas also turn up inside numbers and prose.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_SAMPLE_CHARACTERS = 1 << 17
_FEWEST_SAMPLE_ROWS = 12
_LONGEST_FIELD = 2**31 - 1


@dataclass(frozen=True)
class Sample:
    separator: str
    rows: list[Row]
    needs_rewriting: bool
    """Whether the text has padding that Polars would misread."""


@dataclass(frozen=True)
class Body:
    """The rows of data in a delimited text."""

    content: Content
    separator: str
    width: int
    lines_above: int


@contextmanager
def _text_lines(content: Content) -> Iterator[Iterator[str]]:
    usual_limit = csv.field_size_limit(_LONGEST_FIELD)
    try:
        with io.TextIOWrapper(content.open(), encoding="utf-8-sig", newline="\n") as stream:
            yield stream
    finally:
        csv.field_size_limit(usual_limit)


def _records(text: Iterable[str], separator: str, lines_above: int) -> Iterator[Row]:
    """Split lines into records, forgiving a quote inside a field but not one that never closes."""
    current = ""

    def remembered() -> Iterator[str]:
        nonlocal current
        for line in text:
            current = (line.strip() if separator == " " else line.rstrip("\r\n")).replace("\r", " ") + "\n"
            yield current
        current = ""

    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        line = lines_above + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if not current or lines_above + reader.line_num > line:
                raise _UnclosedQuote(
                    f'A quote (") opens on line {line} and does not close. The file may be cut short; '
                    "if not, close or remove that quote."
                ) from None
            cells = next(csv.reader([current], delimiter=separator, skipinitialspace=True))
        yield Row(line, lines_above + reader.line_num, cells)


class _UnclosedQuote(InputError):
    pass


def take_sample(content: Content, options: ReadOptions) -> Sample:
    lines_above = options.skip_rows or 0
    head: list[str] = []
    with _text_lines(content) as text:
        rows = characters = 0
        for line in islice(text, min(lines_above, 2**62), None):
            head.append(line)
            if line.strip() and not line.startswith("#"):
                rows += 1
            characters += len(line)
            if rows >= SAMPLE_ROWS or (rows >= _FEWEST_SAMPLE_ROWS and characters > _SAMPLE_CHARACTERS):
                break
        separator = options.separator
        if head and (declared := re.fullmatch(r'"?sep=([\t -~])"?\W*', head[0])) and declared[1] != '"':
            separator, head, lines_above = separator or declared[1], head[1:], lines_above + 1
        joined = "".join(head)
        candidates = separator or [candidate for candidate in _SEPARATORS if candidate in joined]
        splits = {candidate: _sample_rows(head, candidate, lines_above) for candidate in candidates}
        separator = separator or _best_separator(splits, head)
        sample = splits.get(separator) or _sample_rows(head, separator, lines_above)
    if not any(row.filled for row in sample) and '"' in joined:
        # A quote swallowed the whole sample: either it never closes, or the first field is very long.
        with _text_lines(content) as text:
            records = _records(islice(text, lines_above, None), separator, lines_above)
            sample = [_stripped(row) for row in islice(records, SAMPLE_ROWS)]
    return Sample(separator, sample, separator == " " or f'{separator} "' in joined)


def _stripped(row: Row) -> Row:
    return Row(row.line, row.last_line, list(map(str.strip, row.cells)))


def _sample_rows(head: list[str], separator: str, lines_above: int) -> list[Row]:
    rows = []
    try:
        for row in _records(head, separator, lines_above):
            rows.append(_stripped(row))
    except _UnclosedQuote:
        pass  # The sample may end inside a field. A quote that never closes is found in the full text.
    return rows


def _best_separator(splits: dict[str, list[Row]], head: list[str]) -> str:
    widths = {separator: usual_width(rows) for separator, rows in splits.items()}
    agreeing = {separator: count for separator, (width, count) in widths.items() if width > 1}
    best = max(agreeing, key=agreeing.__getitem__, default=None)
    if best == "," and _is_one_column_of_decimals(head):
        return _NO_SEPARATOR
    return best or (" " if _is_spaced(head) else _NO_SEPARATOR)


def _is_spaced(head: list[str]) -> bool:
    """Whether spaces separate fields, and are not just the spaces in one column of text."""
    rows = [row for row in _sample_rows(head, " ", 0) if row.filled and not row.is_comment]
    width, count = usual_width(rows)
    if width < 2 or count < max(2, len(rows) - 1) or len(rows[0].cells) < max(2, width - 1):
        return False
    return 2 * sum(map(is_value, rows[-1].cells)) >= width or '" "' in head[0]


def _is_one_column_of_decimals(head: list[str]) -> bool:
    return "," not in head[0] and all(re.fullmatch(r"-?\d*(,\d+)?\s*", line) for line in head[1:])


def without_misfits(body: Body, notes: list[str], is_readable: bool) -> Body:
    """Drop comments and ragged rows. Returns `body` itself if it was readable and has only blank lines."""
    separator = f"\\x{ord(body.separator):02x}"
    line = pl.col("line")
    unquoted = line.str.replace_all(f'(^|{separator})"(?:[^"]|"")*"', "${1}\0")
    is_misfit = unquoted.str.count_matches(body.separator, literal=True) != body.width - 1
    # Such a line may be part of a record, or hold a stray quote: only a real parser can tell.
    is_tangled = unquoted.str.contains(f'"|\\x00[^{separator}]')
    is_odd = is_misfit | is_tangled
    text = pl.scan_lines(body.content.source, row_index_name="number", row_index_offset=1, glob=False)
    text = text.filter(pl.col("number") > body.lines_above)
    try:
        odd = text.filter(is_odd).select("number", line, tangled=is_tangled).collect(engine="streaming")
    except pl.exceptions.PolarsError:
        return rewritten(body, notes)
    if odd["tangled"].any():
        return rewritten(body, notes)
    misfits = [
        _stripped(Row(number, number, cells.split(body.separator)))
        for number, cells in odd.filter(line.str.strip_chars() != "").select("number", line).iter_rows()
    ]
    if odd.is_empty() or (is_readable and not misfits):
        return body
    kept = text.filter(~pl.col("number").is_in(odd["number"].implode())).select(line).collect()
    _report(misfits, kept.height, body.width, notes)
    output = io.BytesIO()
    kept.write_csv(output, quote_style="never")
    return Body(Content(output.getvalue()), body.separator, body.width, 1)


def rewritten(body: Body, notes: list[str]) -> Body:
    """The rows that fit the table, parsed with care and written again as regular CSV."""
    output = io.BytesIO()
    stream = io.TextIOWrapper(output, encoding="utf-8", newline="")
    writer = csv.writer(stream, delimiter=_NO_SEPARATOR, lineterminator="\n")
    stream.write("\n")  # Keeps Polars from taking the first cell for a compression signature.
    misfits = []
    kept = 0
    with _text_lines(body.content) as text:
        for row in _records(islice(text, body.lines_above, None), body.separator, body.lines_above):
            if len(row.cells) == body.width:
                writer.writerow(row.cells)
                kept += 1
            else:
                misfits.append(_stripped(row))
    _report(misfits, kept, body.width, notes)
    stream.flush()
    return Body(Content(output.getvalue()), _NO_SEPARATOR, body.width, 1)


def _report(misfits: list[Row], kept: int, width: int, notes: list[str]) -> None:
    misfits = [row for row in misfits if row.filled]
    if comments := [row.line for row in misfits if row.cells[0].startswith(COMMENT_MARKS)]:
        notes.append(f"Set aside {counted(len(comments), 'comment')}: {lines(comments)}.")
    ragged = [row for row in misfits if not row.cells[0].startswith(COMMENT_MARKS)]
    if not ragged:
        return
    fields = counted(len(ragged[0].cells), "field")
    example = f"line {ragged[0].line} has {fields} where the table has {width}"
    if len(ragged) > max(3, kept / 4) or not kept:
        raise InputError(
            f"{len(ragged):,} of {len(ragged) + kept:,} rows do not fit: {example}. "
            f"Give {option('separator')} or {option('skip_rows')}, "
            "or put quotes around values that hold the separator."
        )
    which = f" ({lines([row.line for row in ragged])})" if len(ragged) > 1 else ""
    notes.append(f"Set aside {counted(len(ragged), 'ragged row')}{which}: {example}.")
