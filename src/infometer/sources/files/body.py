"""The rows of data in a delimited text, and the lines among them that do not fit the table."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from infometer.errors import InputError
from infometer.sources.files.content import Content
from infometer.sources.files.layout import Row
from infometer.sources.files.options import option
from infometer.sources.files.records import NO_SEPARATOR, records, stripped, text_lines
from infometer.sources.files.spellings import COMMENT_MARKS
from infometer.sources.files.wording import counted, lines

PIECE_BYTES = 32 << 20
WIDE_COLUMNS = 50_000
# Polars reports bad text in all of these ways.
POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


@dataclass(frozen=True)
class Body:
    content: Content
    separator: str
    width: int
    lines_above: int
    lines_before: int = 0
    """For a piece of a file, the file's lines before the content."""
    misfits: list[Row] | None = None
    """For a piece of a file, where to put the rows that are set aside, so that they are reported together."""

    @property
    def is_wide(self) -> bool:
        """Polars returns such rows a few to a chunk, and a column's chunk costs as much as fifty numbers."""
        return self.width > WIDE_COLUMNS

    def piece_bodies(self, misfits: list[Row]) -> Iterator["Body"]:
        """Each of `pieces` as a body of its own."""
        above = self.lines_above
        for source, skipped in self.pieces():
            yield Body(Content(source), self.separator, self.width, skipped, above - skipped, misfits)
            if isinstance(source, bytes):
                above += source.count(b"\n") - skipped

    def set_aside(self, misfits: list[Row], kept: int, notes: list[str]) -> None:
        if self.misfits is None:
            report_misfits(misfits, kept, self.width, notes)
        else:
            self.misfits.extend(row for row in misfits if row.filled)

    def pieces(self) -> Iterator[tuple[str | bytes, int]]:
        """Runs of whole records, each with the number of lines to skip at its start.

        Polars keeps all of a file resident while it reads, which can be several times the table.
        """
        source = self.content.source
        if (isinstance(source, bytes) and not self.is_wide) or (size := self.content.size) < 2 * PIECE_BYTES:
            yield source, self.lines_above
            return
        with self.content.open() as stream:
            start = sum(map(len, islice(stream, self.lines_above)))
            while start < size:
                stream.seek(start + PIECE_BYTES)
                end = stream.tell() + len(stream.readline())
                # Starting at a line end keeps Polars from taking a first cell for a signature.
                skipped = min(start, 1)
                stream.seek(start - skipped)
                piece = stream.read(end - start + skipped)
                if b'"' in piece and piece.count(b'"') % 2:
                    piece += _through_closing_quote(stream)
                start += len(piece) - skipped
                if len(piece) <= skipped:
                    return
                yield piece, skipped


def _through_closing_quote(stream: Iterator[bytes]) -> bytes:
    taken = []
    for line in stream:
        taken.append(line)
        if line.count(b'"') % 2:
            break
    return b"".join(taken)


def _numbered_lines(body: Body) -> Iterator[pl.LazyFrame]:
    for piece in body.piece_bodies([]):
        text = pl.scan_lines(piece.content.source, glob=False).slice(piece.lines_above)
        yield text.with_row_index("number", offset=body.lines_before + piece.lines_before + piece.lines_above + 1)


def without_misfits(body: Body, notes: list[str], is_readable: bool) -> Body:
    """Drop comments and ragged rows. Returns `body` itself if it was readable and has only blank lines."""
    separator = f"\\x{ord(body.separator):02x}"
    line = pl.col("line")
    unquoted = line.str.replace_all(f'(^|{separator})"(?:[^"]|"")*"', "${1}\0")
    is_misfit = unquoted.str.count_matches(body.separator, literal=True) != body.width - 1
    # Such a line may be part of a record, or hold a stray quote: only a real parser can tell.
    is_tangled = unquoted.str.contains(f'"|\\x00[^{separator}]')
    try:
        odd = pl.concat(
            text.filter(is_misfit | is_tangled).with_columns(tangled=is_tangled).collect(engine="streaming")
            for text in _numbered_lines(body)
        )
    except POLARS_FAILURES:
        return rewritten(body, notes)
    if odd["tangled"].any():
        return rewritten(body, notes)
    misfits = [
        stripped(Row(number, number, cells.split(body.separator)))
        for number, cells in odd.filter(line.str.strip_chars() != "").select("number", line).iter_rows()
    ]
    if odd.is_empty() or (is_readable and not misfits):
        return body
    output = _new_text()
    kept = 0
    for text in _numbered_lines(body):
        fitting = text.filter(~pl.col("number").is_in(odd["number"].implode())).select(line).collect()
        fitting.write_csv(output, quote_style="never", include_header=False)
        kept += fitting.height
    body.set_aside(misfits, kept, notes)
    return replace(body, content=Content(output.getvalue()), lines_above=1)


def _new_text() -> io.BytesIO:
    """A buffer that starts with one line to skip, for the reason given in `Body.pieces`."""
    output = io.BytesIO()
    output.write(b"\n")
    return output


def rewritten(body: Body, notes: list[str]) -> Body:
    """The rows that fit the table, parsed with care and written again as regular CSV."""
    output = _new_text()
    stream = io.TextIOWrapper(output, encoding="utf-8", newline="")
    writer = csv.writer(stream, delimiter=NO_SEPARATOR, lineterminator="\n")
    misfits = []
    kept = 0
    with text_lines(body.content) as text:
        for row in records(islice(text, body.lines_above, None), body.separator, body.lines_before + body.lines_above):
            if len(row.cells) == body.width:
                writer.writerow(row.cells)
                kept += 1
            elif row.cells:
                misfits.append(stripped(row))
    body.set_aside(misfits, kept, notes)
    stream.flush()
    return replace(body, content=Content(output.getvalue()), separator=NO_SEPARATOR, lines_above=1)


def report_misfits(misfits: list[Row], kept: int, width: int, notes: list[str]) -> None:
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
